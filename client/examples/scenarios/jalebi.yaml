# Three jalebi stalls. The best one's first plate is poor and the second best's is good, so a diner
# who never explores stays with the second best. Try: simulate --sweep epsilon
decisions: 200
experiment:
  reward: {kind: SCORE, min: 0, max: 10}
  policy: {epsilon_greedy: {constant: {epsilon: 0.1}}}
world:
  arms:
    - {name: best, score: {min: 8, max: 10}, first_rewards: [6]}
    - {name: second, score: {min: 6, max: 8}, first_rewards: [8]}
    - {name: third, score: {min: 3, max: 5}}
