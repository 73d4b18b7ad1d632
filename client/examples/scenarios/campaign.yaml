# A month of a campaign with 300 creatives, of which a tenth are replaced each day.
decisions: 10000000
duration: 30d
world:
  random_arms: {count: 300, ctr: 0.005, spread: 0.3, replace_every: 24h, replace_share: 0.1}
