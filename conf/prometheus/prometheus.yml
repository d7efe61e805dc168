# Scrapes Bora, and loads the sample alerts. docs/monitoring.md describes the metrics.

global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  # The alerts expect this name. For a second cluster, add a job with the same `job` label and another `cluster`.
  - job_name: bora
    static_configs:
      - labels:
          cluster: main
        targets:
          # `bora up` is one target. In a cluster, list every master's ui.port, standbys included,
          - localhost:8080
          # and every supervisor's bora.supervisor.http.port:
          # - node1.example.org:6629
