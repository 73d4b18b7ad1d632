# Maximises revenue net of refunds, watches complaints, and measures the gain over always showing boots.
name: shop
arms:
  - {name: boots, prior: {selections: 12500, reward_sum: 3100}}
  - name: hats
reward: {kind: REVENUE, window: 7d, min: -1000, cap: 500}
metrics:
  - {name: complaint, lower_is_better: true}
holdout: {share: 0.1, arm: boots}
