# Three days of a page with three slots. Traffic swings fivefold over a day, and clicks take ten minutes.
decisions: 600000
duration: 3d
start_time: 2027-03-01T00:00:00+01:00
experiment:
  name: home
  time_zone: Europe/Berlin
  arms:
    - {name: boots, group: acme, bid: 0.40, frequency_cap: {limit: 3, period: 24h}}
    - {name: sandals, group: acme, bid: 0.40}
    - {name: flights, bid: 0.60}
    - {name: bank, bid: 0.25, end_time: 2027-03-04T00:00:00+01:00}
    - {name: sale, bid: 0.50, start_time: 2027-03-02T09:00:00+01:00, end_time: 2027-03-02T21:00:00+01:00}
    - {name: games, bid: 0.20}
    - {name: house, bid: 0.05}
  budgets:
    - {group: acme, spend: 500, period: DAILY, pacing: EVEN}
    - {arm: flights, spend: 1500}
    - {arm: bank, selections: 200000, pacing: EVEN}
world:
  slots: [1, 0.5, 0.25]
  visitors: 30000
  traffic: [1, 1, 2, 4, 4, 4, 5, 3]
  click_delay_mean: 10m
  arms:
    - {name: boots, ctr: 0.030}
    - {name: sandals, ctr: 0.020}
    - {name: flights, ctr: 0.015}
    - {name: bank, ctr: 0.004}
    - {name: sale, ctr: 0.040}
    - {name: games, ctr: 0.020}
    - {name: house, ctr: 0.030}
