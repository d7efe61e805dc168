# Sample alerts. Their thresholds are a start: set them by what your topologies promise.

groups:
  - name: bora-daemons
    rules:
      - alert: BoraDaemonDown
        expr: up{job="bora"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer."

      - alert: BoraNoLeader
        expr: max by (cluster) (bora_master_leading) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No master leads, so lost workers are not moved. Check ZooKeeper and the masters' logs.

      - alert: BoraZooKeeperLost
        expr: bora_zookeeper_connected == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The supervisor at {{ $labels.instance }} cannot use ZooKeeper."

  - name: bora-topologies
    rules:
      # A topology in trouble may pass through several states, so this asks only that it is not healthy.
      - alert: BoraTopologyUnhealthy
        expr: max by (cluster, topology) (bora_topology_health{health="healthy"}) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.topology }} is not running whole. `bora status` says why."

      - alert: BoraWorkersDying
        expr: sum by (cluster, topology) (increase(bora_worker_failures_total[15m])) > 2
        labels: {severity: warning}
        annotations:
          summary: "Workers of {{ $labels.topology }} keep dying. See `bora errors`."

      - alert: BoraChildrenDying
        expr: sum by (cluster, topology, component) (increase(bora_component_child_restarts_total[15m])) > 2
        labels: {severity: warning}
        annotations:
          summary: "Children of {{ $labels.component }} in {{ $labels.topology }} keep dying. See `bora logs`."

      - alert: BoraTuplesFailing
        expr: |
          sum by (cluster, topology) (rate(bora_spout_failed_total[5m]))
            > 0.05 * sum by (cluster, topology) (rate(bora_spout_failed_total[5m]) + rate(bora_spout_acked_total[5m]))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Over 5% of the tuple trees of {{ $labels.topology }} fail."

      - alert: BoraTopologyStalled
        expr: |
          sum by (cluster, topology) (bora_spout_pending_trees) > 0
            and sum by (cluster, topology) (rate(bora_spout_acked_total[5m])) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.topology }} has tuples in flight, and completes none."

      - alert: BoraLatencyHigh
        expr: |
          histogram_quantile(0.99, sum by (cluster, topology, le) (rate(bora_spout_complete_latency_seconds_bucket[5m]))) > 10
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over 1% of the tuple trees of {{ $labels.topology }} take more than 10 s."

      - alert: BoraBoltSaturated
        expr: |
          max by (cluster, topology, component) (
            rate(bora_component_busy_seconds_total[5m]) / bora_component_lanes > 0.9 and bora_bolt_queued_tuples > 0
          )
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.component }} limits {{ $labels.topology }}. `bora status` gives the remedy."

      - alert: BoraUserMetricsIncomplete
        expr: max by (cluster, topology) (bora_user_metrics_dropped > 0 or bora_user_metrics_age_seconds > 300)
        for: 5m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.topology }} has too many metrics of its own, or a gauge that hangs."
