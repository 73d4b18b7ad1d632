# The best creative may differ by device and by age, so each request brings its context.
name: by-device
arms: [short, long]
features:
  - {name: device, categories: [phone, desktop]}
  - {name: age}
