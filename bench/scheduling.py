"""The scheduling suite: overload, fairness and placement."""

from bench import placement, shares, shedding, steady
from bench.workload import Suite

SUITE = Suite(
    [*shedding.WORKLOADS, *shares.WORKLOADS, *steady.WORKLOADS, *placement.WORKLOADS],
    minutes=20,
    warmup_seconds=4,
    window_seconds=10,
)
