"""The elastic suite: what one setting does for an unchanged topology, and how fast lanes follow the load."""

import json
import subprocess
import sys

from bench import bottleneck, rebalance, steps
from bench.engine import PER_SECOND, PROMPT_SCHEDULING
from bench.operations import at_most
from bench.stages import Stage, check_state, computing, millis, note, run_stages
from bench.workload import BATCHING, Bench, Metric, Workload
from harness.cluster import Cluster, Settings
from harness.paths import BUILD
from harness.stock import StockCluster

ELASTIC: Settings = {"bora.elastic.components": {"count": 64}}
SKEW = 0.5
COMPUTED_MICROS = 200
WAITED_MICROS = 1000
# Threads beyond the cores even out the skew. Batches of a thousand would starve them, with 2,000 pending.
HAND_TUNINGS: list[tuple[int, Settings]] = [
    (2, {}),
    (4, {}),
    (8, {}),
    (4, {**BATCHING, "topology.producer.batch.size": 50}),
]


def keyed_rate(bench: Bench, cluster: Cluster, executors: int, micros: int, conf: Settings) -> float:
    stages = [Stage(millis(bench.warmup_seconds / 2)), Stage(millis(bench.window_seconds * 3 / 4))]
    shape = ["keyed", executors, "fields", micros, SKEW, 2]
    conf = {"topology.max.spout.pending": 2000, **conf}
    return float(check_state(run_stages(bench, cluster, shape, stages, conf))["stages"][1]["per_second"])


def compute(bench: Bench, cluster: Cluster, _tuning: Settings) -> list[float]:
    conf = computing(bench.jar)
    if not isinstance(cluster, StockCluster):
        return [keyed_rate(bench, cluster, 1, COMPUTED_MICROS, {**conf, **ELASTIC})] * 2
    rates = []
    for executors, tuning in [(1, {}), *HAND_TUNINGS]:
        rates.append(keyed_rate(bench, cluster, executors, COMPUTED_MICROS, {**conf, **tuning}))
        note(f"({executors} executors{', batching' if tuning else ''}: {rates[-1]:,.0f}/s)")
    return [rates[0], max(rates)]


def wait(bench: Bench, cluster: Cluster, _tuning: Settings) -> list[float]:
    return [
        keyed_rate(bench, cluster, 1, WAITED_MICROS, {} if isinstance(cluster, StockCluster) else ELASTIC)
    ]


def costs(_bench: Bench, _cluster: Cluster, _tuning: Settings) -> list[float]:
    subprocess.run(
        ["make", "--silent", "--directory", BUILD, "bench/elastic_costs"], stdout=sys.stderr, check=True
    )
    figures = json.loads(subprocess.check_output([BUILD / "bench" / "elastic_costs"]))
    note(f"({figures})")
    return [figures["round_p99_ms"], figures["pause_p99_ms"], figures["pause_max_ms"]]


WORKLOADS = [
    Workload(
        "compute",
        [
            Metric("200 us of CPU, one executor", PER_SECOND, 1.7),
            Metric("200 us of CPU, Storm tuned by hand", PER_SECOND, 0.95),
        ],
        compute,
        PROMPT_SCHEDULING,
        storm_tunings=["defaults"],
    ),
    Workload(
        "wait",
        [Metric("1 ms of waiting, one executor", PER_SECOND, 10)],
        wait,
        PROMPT_SCHEDULING,
        storm_tunings=["defaults"],
    ),
    *bottleneck.WORKLOADS,
    steps.WORKLOAD,
    rebalance.WORKLOAD,
    Workload(
        "costs",
        [
            at_most("Round of 1,000 executors, p99", "{:.2f} ms", 5),
            at_most("A moved shard's pause, p99", "{:.3f} ms", 1),
            at_most("A moved shard's pause, longest", "{:.3f} ms", 1),
        ],
        costs,
        storm_tunings=[],
    ),
]
