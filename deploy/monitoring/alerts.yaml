groups:
  - name: banditd
    rules:
      - alert: BanditdDown
        expr: up{job="banditd"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is not answering."
      - alert: BanditdMissing
        expr: absent(up{job="banditd"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Prometheus finds no banditd to scrape.
      - alert: BanditdClockInDoubt
        expr: banditd_clock_in_doubt == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The clock of {{ $labels.instance }} is wrong, or the database's is."
      - alert: BanditdRewardsExpiring
        expr: |
          sum(rate(banditd_rewards_total{outcome="EXPIRED"}[10m]))
            > 0.05 * sum(rate(banditd_rewards_total[10m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of rewards come after their window, and are not counted.
      - alert: BanditdStoreUnreachable
        expr: banditd_refresh_age_seconds > 10
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is serving from a stale plan. Mend the store; do not restart it."
      - alert: BanditdRefusingRewards
        expr: |
          sum(rate(banditd_rewards_total{outcome=~"UNAVAILABLE|RESOURCE_EXHAUSTED"}[5m]))
            > 0.01 * sum(rate(banditd_rewards_total[5m]))
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Over 1% of rewards are refused, as the store is down, full or overloaded.
      - alert: BanditdNoRewards
        expr: |
          sum(increase(banditd_decisions_total[30m])) > 100000
            and sum(increase(banditd_rewards_total{outcome="APPLIED"}[30m])) == 0
        labels: {severity: warning}
        annotations:
          summary: Decisions flow, and no reward has been counted for half an hour.
      # Every replica counts all of an experiment's traffic, hence the max. At the experiment's own rate,
      # a silence of 15 rewards is under one in a million. One that has never had any gets 1,000 decisions.
      - alert: BanditdExperimentGetsNoRewards
        expr: |
          max by (experiment) (increase(banditd_experiment_rewards_total[1h])) == 0
            and max by (experiment) (
              increase(banditd_experiment_decisions_total[1h]) * banditd_experiment_rewards_total
                / banditd_experiment_decisions_total >= 15
              or (increase(banditd_experiment_decisions_total[1h]) > 0
                and banditd_experiment_decisions_total >= 1000 and banditd_experiment_rewards_total == 0))
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.experiment }} makes decisions, and has had no reward for an hour."
      - alert: BanditdStoreDamaged
        expr: |
          max(banditd_experiments_damaged) > 0
            or sum(increase(banditd_rewards_total{outcome="DATA_LOSS"}[10m])) > 0
        labels: {severity: critical}
        annotations:
          summary: Part of the store is damaged. Run banditd check.
      - alert: BanditdDecisionLogDropping
        expr: sum by (instance) (increase(banditd_decision_log_dropped_total[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "The decision log of {{ $labels.instance }} is dropping lines."
      - alert: BanditdTrackedClicksDropped
        expr: sum by (instance) (increase(banditd_tracked_total{kind="click", result="dropped"}[10m])) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is losing tracked clicks."
