# Two equal segments with opposite best arms. Age carries no signal.
decisions: 100000
world:
  features:
    - {name: device, categories: [phone, desktop]}
    - {name: age, min: 18, max: 80}
  arms:
    - {name: short, ctr: 0.03, when: [{feature: device, is: phone, ctr: 0.04}]}
    - {name: long, ctr: 0.03, when: [{feature: device, is: desktop, ctr: 0.04}]}
