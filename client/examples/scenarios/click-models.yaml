# Two click models under the decay rule, which stops after exactly 100,000 decisions.
decisions: 100000
duration: 24h
experiment:
  policy:
    epsilon_greedy:
      decay: {max_metric: 0.01, practical_difference: 0.001, c: 5}
  stopping: {epsilon_below: 0.01}
world:
  arms: [{name: A, ctr: 0.005}, {name: B, ctr: 0.007}]
