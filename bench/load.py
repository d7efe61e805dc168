"""The load suite: the Java chain's latency at rates from a trickle to saturation."""

import math

from bench.engine import ACKED, PROMPT_SCHEDULING, check_chain, rate
from bench.workload import LONGEST_WARMUP_SECONDS, Bench, Metric, Report, Suite, Workload
from harness.cluster import Cluster, Settings

RATES = [1_000, 10_000, 100_000, 200_000, 400_000, 800_000, 1_600_000, 3_200_000]
PERCENTILES = ["p50", "p99"]
KEEPS_UP = 0.97


def latencies(report: Report, offered: int) -> list[float]:
    """A runtime that falls behind has no latency to speak of: it grows for as long as the load lasts."""
    keeps_up = rate(report) >= KEEPS_UP * offered
    return [report[f"{percentile}_nanos"] / 1e6 if keeps_up else math.inf for percentile in PERCENTILES]


def ramp(bench: Bench, cluster: Cluster, tuning: Settings) -> list[float]:
    """From the highest rate down, so that a worker's one warm-up is at full load."""
    figures: list[float] = []
    for offered in reversed(RATES):
        conf = {**ACKED, **tuning, "bench.per.second": offered}
        figures[:0] = latencies(check_chain(bench.run(cluster, ["paced-chain", str(offered)], conf)), offered)
    return figures


METRICS = [
    Metric(f"Chain at {per_second:,}/s: {percentile}", "{:.2f} ms", None, higher_is_better=False)
    for per_second in RATES
    for percentile in PERCENTILES
]
WORKLOADS = [Workload("chain", METRICS, ramp, PROMPT_SCHEDULING)]
SUITE = Suite(
    WORKLOADS, minutes=8, warmup_seconds=LONGEST_WARMUP_SECONDS, window_seconds=1, rounds=5, keeps_warm=True
)
