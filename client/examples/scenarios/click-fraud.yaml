# A bot clicks the worst ad for the first tenth of a day. A fraud filter retracts its clicks two hours
# later. A tenth of the traffic is held out, and purchases are counted beside the clicks.
decisions: 500000
experiment:
  holdout: {share: 0.1}
world:
  arms:
    - {name: boots, ctr: 0.03, metrics: [{name: purchase, rate: 0.002, revenue: {min: 20, max: 120}}]}
    - {name: hats, ctr: 0.02, metrics: [{name: purchase, rate: 0.001, revenue: {min: 10, max: 40}}]}
    - {name: socks, ctr: 0.01, bot: {ctr: 0.1, until: 0.1, retracted_after: 2h}}
