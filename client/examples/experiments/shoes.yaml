# Two ads whose clicks banditd redirects and counts, when it runs with --track.
name: shoes
arms:
  - {name: boots, payload: "Boots for spring", url: "https://shop.example/boots?d={decision_id}"}
  - {name: sandals, payload: "Sandals for summer", url: "https://shop.example/sandals?d={decision_id}"}
