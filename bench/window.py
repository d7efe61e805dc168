"""A sliding window whose every result is anchored to all the tuples in it."""

from bench.engine import ACKED, PER_SECOND, PROMPT_SCHEDULING, expect, rate
from bench.workload import Bench, Metric, Report, Workload, WrongResultError
from harness.cluster import Cluster, Settings

LENGTH = 1000
SLIDE = 100


def check_window(report: Report) -> Report:
    if report["window_completed"] == 0:
        raise WrongResultError("no tuple completed while measuring")
    expect("failed tuples", report["failed"], 0)
    expect("sums at the sink", report["received"], report["emitted"] // SLIDE)
    expect("wrong sums", report["wrong_sums"], 0)
    # The last window is never acked, nor need those be that have left it since it was summed.
    expect("acked tuples", report["acked"], report["emitted"] - LENGTH, may_lack=SLIDE - 1)
    return report


def sliding_sum(bench: Bench, cluster: Cluster, tuning: Settings) -> list[float]:
    report = bench.run(cluster, ["sliding-sum", str(LENGTH), str(SLIDE)], {**ACKED, **tuning})
    return [rate(check_window(report))]


WORKLOAD = Workload(
    "window",
    [Metric("Sliding window, acked", PER_SECOND, 1)],
    sliding_sum,
    PROMPT_SCHEDULING,
)
