global:
  scrape_interval: 15s

rule_files: [alerts.yaml]

scrape_configs:
  - job_name: banditd
    dns_sd_configs:
      - {names: [banditd], type: A, port: 8080}
