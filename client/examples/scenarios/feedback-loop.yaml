# The world of viewing-time.yaml, under a policy that only predicts. It serves what it has seen, so it
# sees only what it serves, and earns about half of what it could. Try: simulate --policy thompson
decisions: 1400
warm_up: 400
experiment:
  policy:
    epsilon_greedy: {constant: {epsilon: 0}, skip_first_tries: true}
world:
  viewing_time: {arms: 30, bits: 4, noise: 0.1}
