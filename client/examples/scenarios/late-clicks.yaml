# Clicks come late, the base rate swings through the day, and the best arm wears out halfway.
decisions: 500000
duration: 24h
world:
  arms: [{name: A, ctr: 0.005}, {name: B, ctr: 0.009}, {name: C, ctr: 0.007}]
  click_delay_mean: 10m
  base_rate_swing: {amplitude: 0.6, period: 8h}
  changes: [{at: 0.5, arm: B, ctr: 0.0045}]
