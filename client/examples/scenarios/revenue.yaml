# The arm that is clicked most is not the one that earns most.
decisions: 200000
world:
  arms:
    - {name: bargain, ctr: 0.02, revenue: {min: 1, max: 3}}
    - {name: premium, ctr: 0.006, revenue: {min: 5, max: 15}}
