# For `promtool test rules`. Each alert is quiet at first, and then fires for the one series that deserves it.

rule_files:
  - alerts.yml

tests:
  - interval: 1m
    input_series:
      - series: 'up{job="bora", instance="a"}'
        values: 1 0x9
      - series: 'up{job="bora", instance="b"}'
        values: 1x10
      - series: 'up{job="other"}'
        values: 0x10
    alert_rule_test:
      - {alertname: BoraDaemonDown, eval_time: 2m}
      - alertname: BoraDaemonDown
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, job: bora, instance: a}
            exp_annotations:
              summary: a does not answer.

  - interval: 1m
    input_series:
      - series: 'bora_master_leading{instance="a"}'
        values: 1x4 0x9
      - series: 'bora_master_leading{instance="standby"}'
        values: 0x14
    alert_rule_test:
      - {alertname: BoraNoLeader, eval_time: 4m}
      - alertname: BoraNoLeader
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No master leads, so lost workers are not moved. Check ZooKeeper and the masters' logs.

  - interval: 1m
    input_series:
      - series: 'bora_zookeeper_connected{instance="a"}'
        values: 1 0 1 0x9
    alert_rule_test:
      - {alertname: BoraZooKeeperLost, eval_time: 3m}
      - alertname: BoraZooKeeperLost
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: The supervisor at a cannot use ZooKeeper.

  - interval: 1m
    input_series:
      - series: 'bora_topology_health{topology="t", health="healthy", instance="old-leader"}'
        values: 0x2 stale
      - series: 'bora_topology_health{topology="t", health="healthy", instance="new-leader"}'
        values: _ _ _ 0x9
      - series: 'bora_topology_health{topology="well", health="healthy"}'
        values: 0 1x9
      - series: 'bora_topology_health{topology="well", health="starting"}'
        values: 1 0x9
    alert_rule_test:
      - {alertname: BoraTopologyUnhealthy, eval_time: 4m}
      - alertname: BoraTopologyUnhealthy
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, topology: t}
            exp_annotations:
              summary: t is not running whole. `bora status` says why.

  - interval: 1m
    input_series:
      - series: 'bora_worker_failures_total{topology="t"}'
        values: 0x15 1 1 2 3 4
    alert_rule_test:
      - {alertname: BoraWorkersDying, eval_time: 17m}
      - alertname: BoraWorkersDying
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, topology: t}
            exp_annotations:
              summary: Workers of t keep dying. See `bora errors`.

  - interval: 1m
    input_series:
      - series: 'bora_component_child_restarts_total{topology="t", component="c"}'
        values: 0x15 1 1 2 3 4
    alert_rule_test:
      - {alertname: BoraChildrenDying, eval_time: 17m}
      - alertname: BoraChildrenDying
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, topology: t, component: c}
            exp_annotations:
              summary: Children of c in t keep dying. See `bora logs`.

  - interval: 1m
    input_series:
      - series: 'bora_spout_failed_total{topology="t"}'
        values: 0+10x20
      - series: 'bora_spout_acked_total{topology="t"}'
        values: 0+90x20
      - series: 'bora_spout_failed_total{topology="well"}'
        values: 0+1x20
      - series: 'bora_spout_acked_total{topology="well"}'
        values: 0+99x20
    alert_rule_test:
      - {alertname: BoraTuplesFailing, eval_time: 3m}
      - alertname: BoraTuplesFailing
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, topology: t}
            exp_annotations:
              summary: Over 5% of the tuple trees of t fail.

  - interval: 1m
    input_series:
      - series: 'bora_spout_pending_trees{topology="t"}'
        values: 5x30
      - series: 'bora_spout_acked_total{topology="t"}'
        values: 0+10x10 100x20
      - series: 'bora_spout_pending_trees{topology="idle"}'
        values: 0x30
      - series: 'bora_spout_acked_total{topology="idle"}'
        values: 7x30
    alert_rule_test:
      - {alertname: BoraTopologyStalled, eval_time: 12m}
      - alertname: BoraTopologyStalled
        eval_time: 22m
        exp_alerts:
          - exp_labels: {severity: critical, topology: t}
            exp_annotations:
              summary: t has tuples in flight, and completes none.

  - interval: 1m
    input_series:
      - series: 'bora_spout_complete_latency_seconds_bucket{topology="t", le="10"}'
        values: 0+980x20
      - series: 'bora_spout_complete_latency_seconds_bucket{topology="t", le="25"}'
        values: 0+1000x20
      - series: 'bora_spout_complete_latency_seconds_bucket{topology="t", le="+Inf"}'
        values: 0+1000x20
      - series: 'bora_spout_complete_latency_seconds_bucket{topology="well", le="10"}'
        values: 0+995x20
      - series: 'bora_spout_complete_latency_seconds_bucket{topology="well", le="25"}'
        values: 0+1000x20
      - series: 'bora_spout_complete_latency_seconds_bucket{topology="well", le="+Inf"}'
        values: 0+1000x20
    alert_rule_test:
      - {alertname: BoraLatencyHigh, eval_time: 5m}
      - alertname: BoraLatencyHigh
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, topology: t}
            exp_annotations:
              summary: Over 1% of the tuple trees of t take more than 10 s.

  - interval: 1m
    input_series:
      - series: 'bora_component_busy_seconds_total{topology="t", component="c"}'
        values: 0+118x30
      - series: 'bora_component_lanes{topology="t", component="c"}'
        values: 2x30
      - series: 'bora_bolt_queued_tuples{topology="t", component="c"}'
        values: 900x30
      - series: 'bora_component_busy_seconds_total{topology="t", component="roomy"}'
        values: 0+118x30
      - series: 'bora_component_lanes{topology="t", component="roomy"}'
        values: 4x30
      - series: 'bora_bolt_queued_tuples{topology="t", component="roomy"}'
        values: 900x30
    alert_rule_test:
      - {alertname: BoraBoltSaturated, eval_time: 10m}
      - alertname: BoraBoltSaturated
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, topology: t, component: c}
            exp_annotations:
              summary: c limits t. `bora status` gives the remedy.

  - interval: 1m
    input_series:
      - series: 'bora_user_metrics_dropped{topology="t"}'
        values: 0x20
      - series: 'bora_user_metrics_age_seconds{topology="t"}'
        values: 0+60x20
    alert_rule_test:
      - {alertname: BoraUserMetricsIncomplete, eval_time: 5m}
      - alertname: BoraUserMetricsIncomplete
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: info, topology: t}
            exp_annotations:
              summary: t has too many metrics of its own, or a gauge that hangs.
