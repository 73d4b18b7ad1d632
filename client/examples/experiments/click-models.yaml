# Two click models. Epsilon decays, and the experiment stops after 100,000 decisions.
name: click-models
arms:
  - {name: A, payload: "model-a:v7"}  # The first arm is the fallback.
  - {name: B, payload: "model-b:v1"}
reward: {kind: CLICK, window: 24h}
policy:
  epsilon_greedy:
    decay: {max_metric: 0.01, practical_difference: 0.001, c: 5}
stopping: {epsilon_below: 0.01}
