# Thirty posts, whose viewing time depends on four traits of the viewer. Figures are for the last
# 1,000 decisions.
decisions: 1400
warm_up: 400
world:
  viewing_time: {arms: 30, bits: 4, noise: 0.1}
