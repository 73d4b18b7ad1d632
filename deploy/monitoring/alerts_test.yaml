# Each alert is quiet at first, and then fires.
rule_files: [alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="banditd", instance="a"}', values: '1x5 0x10'}
    alert_rule_test:
      - {alertname: BanditdDown, eval_time: 5m}
      - alertname: BanditdDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, job: banditd, instance: a}
            exp_annotations: {summary: 'a is not answering.'}
  - interval: 1m
    input_series:
      - {series: 'banditd_refresh_age_seconds{instance="a"}', values: '0x5 60+60x5'}
    alert_rule_test:
      - {alertname: BanditdStoreUnreachable, eval_time: 5m}
      - alertname: BanditdStoreUnreachable
        eval_time: 9m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations: {summary: 'a is serving from a stale plan. Mend the store; do not restart it.'}
  - interval: 1m
    input_series:
      - {series: 'banditd_rewards_total{outcome="APPLIED"}', values: '0+1000x30'}
      - {series: 'banditd_rewards_total{outcome="UNAVAILABLE"}', values: '0+1x10 100+100x20'}
    alert_rule_test:
      - {alertname: BanditdRefusingRewards, eval_time: 10m}
      - alertname: BanditdRefusingRewards
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: 'Over 1% of rewards are refused, as the store is down, full or overloaded.'}
  - interval: 1m
    input_series:
      - {series: 'banditd_decisions_total', values: '0+10000x70'}
      - {series: 'banditd_rewards_total{outcome="APPLIED"}', values: '0+50x20 1000x50'}
    alert_rule_test:
      - {alertname: BanditdNoRewards, eval_time: 30m}
      - alertname: BanditdNoRewards
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: 'Decisions flow, and no reward has been counted for half an hour.'}
  - interval: 1m
    input_series:
      - {series: 'banditd_decision_log_dropped_total{instance="a", kind="decisions"}', values: '0x10 5x10'}
    alert_rule_test:
      - {alertname: BanditdDecisionLogDropping, eval_time: 10m}
      - alertname: BanditdDecisionLogDropping
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: 'The decision log of a is dropping lines.'}
  - interval: 1m
    input_series:
      - {series: 'up{job="banditd", instance="a"}', values: '1x5 stale'}
    alert_rule_test:
      - {alertname: BanditdMissing, eval_time: 5m}
      - alertname: BanditdMissing
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, job: banditd}
            exp_annotations: {summary: 'Prometheus finds no banditd to scrape.'}
  - interval: 1m
    input_series:
      - {series: 'banditd_clock_in_doubt{instance="a"}', values: '0x3 1 0 1x10'}
    alert_rule_test:
      - {alertname: BanditdClockInDoubt, eval_time: 6m}
      - alertname: BanditdClockInDoubt
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: "The clock of a is wrong, or the database's is."}
  - interval: 1m
    input_series:
      - {series: 'banditd_rewards_total{outcome="APPLIED"}', values: '0+1000x50'}
      - {series: 'banditd_rewards_total{outcome="EXPIRED"}', values: '0+10x20 400+200x30'}
    alert_rule_test:
      - {alertname: BanditdRewardsExpiring, eval_time: 20m}
      - alertname: BanditdRewardsExpiring
        eval_time: 45m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: 'Over 5% of rewards come after their window, and are not counted.'}
  - interval: 1m
    input_series:
      - {series: 'banditd_experiments_damaged{instance="a"}', values: '0x3 1x3 0x20'}
      - {series: 'banditd_rewards_total{outcome="DATA_LOSS"}', values: '0x14 3x12'}
    alert_rule_test:
      - {alertname: BanditdStoreDamaged, eval_time: 2m}
      - alertname: BanditdStoreDamaged
        eval_time: 5m
        exp_alerts: &damaged
          - exp_labels: {severity: critical}
            exp_annotations: {summary: Part of the store is damaged. Run banditd check.}
      - {alertname: BanditdStoreDamaged, eval_time: 12m}
      - {alertname: BanditdStoreDamaged, eval_time: 18m, exp_alerts: *damaged}
  - interval: 1m
    input_series:
      - {series: 'banditd_tracked_total{instance="a", kind="click", result="forged"}', values: '0+50x10'}
      - {series: 'banditd_tracked_total{instance="a", kind="click", result="dropped"}', values: '0x5 7x5'}
    alert_rule_test:
      - {alertname: BanditdTrackedClicksDropped, eval_time: 4m}
      - alertname: BanditdTrackedClicksDropped
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations: {summary: a is losing tracked clicks.}
  - interval: 1m
    input_series:
      - {series: 'banditd_experiment_decisions_total{experiment="broken", instance="a"}', values: '0+1000x150'}
      - {series: 'banditd_experiment_rewards_total{experiment="broken", instance="a"}', values: '0+10x60 600x90'}
      - {series: 'banditd_experiment_decisions_total{experiment="broken", instance="b"}', values: '0+1000x150'}
      - {series: 'banditd_experiment_rewards_total{experiment="broken", instance="b"}', values: '0+10x60 600x90'}
      - {series: 'banditd_experiment_decisions_total{experiment="unwired", instance="a"}', values: '0+10x150'}
      - {series: 'banditd_experiment_rewards_total{experiment="unwired", instance="a"}', values: '0x150'}
      - {series: 'banditd_experiment_decisions_total{experiment="rare", instance="a"}', values: '90000+100x150'}
      - {series: 'banditd_experiment_rewards_total{experiment="rare", instance="a"}', values: '9x150'}
    alert_rule_test:
      - {alertname: BanditdExperimentGetsNoRewards, eval_time: 100m}
      - alertname: BanditdExperimentGetsNoRewards
        eval_time: 145m
        exp_alerts:
          - exp_labels: {severity: warning, experiment: broken}
            exp_annotations: {summary: 'broken makes decisions, and has had no reward for an hour.'}
          - exp_labels: {severity: warning, experiment: unwired}
            exp_annotations: {summary: 'unwired makes decisions, and has had no reward for an hour.'}
