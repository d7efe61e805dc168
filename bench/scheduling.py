"""The scheduling suite: overload, fairness and placement."""

from bench import shedding
from bench.workload import Suite

SUITE = Suite([*shedding.WORKLOADS], minutes=6, warmup_seconds=4, window_seconds=10)
