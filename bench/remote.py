"""Remote lanes, in simulation: the real policy, on machines that bench/remote.c only models."""

import json
import subprocess
import sys
from collections.abc import Mapping
from functools import cache, partial

from bench.workload import Bench, Metric, Workload
from harness.cluster import Cluster, Settings
from harness.paths import BUILD

PAPERS_KEYS = 10_000
MACHINES = (4, 8, 16, 32)
SCHEDULERS = {"bora": "Bora", "naive": "naive", "blind": "blind"}
FLOWS = {"moved_bytes": ("state moved", 5), "remote_bytes": ("remote traffic", 10)}  # with the paper's factor


@cache
def simulate(machines: int, keys: int, reshuffles: int) -> Mapping[str, Mapping[str, float]]:
    """Each scheduler's figures for one second."""
    subprocess.run(["make", "--silent", "--directory", BUILD, "bench/remote"], stdout=sys.stderr, check=True)
    command = [str(BUILD / "bench" / "remote"), str(machines), str(keys), str(reshuffles)]
    figures: Mapping[str, Mapping[str, float]] = json.loads(subprocess.check_output(command))
    return figures


def costs(keys: int, reshuffles: int, _bench: Bench, _cluster: Cluster, _tuning: Settings) -> list[float]:
    figures = simulate(MACHINES[-1], keys, reshuffles)
    rows = []
    for flow in FLOWS:
        rows += [figures[scheduler][flow] / 1000 for scheduler in SCHEDULERS]
        rows.append(figures["naive"][flow] / figures["bora"][flow])
    return rows


def costs_workload(name: str, keys: int, reshuffles: int) -> Workload:
    metrics = []
    for flow, factor in FLOWS.values():
        label = f"Simulated {name}: {flow}"
        metrics += [Metric(f"{label}, {each}", "{:,.1f} KB/s", None, False) for each in SCHEDULERS.values()]
        target = factor if keys == PAPERS_KEYS else None
        metrics.append(Metric(f"{label}, naive over Bora", "{:.1f}", target, absolute=True))
    return Workload(name, metrics, partial(costs, keys, reshuffles), storm_tunings=[])


def rates(keys: int, reshuffles: int, _bench: Bench, _cluster: Cluster, _tuning: Settings) -> list[float]:
    rows = []
    for machines in MACHINES:
        figures = simulate(machines, keys, reshuffles)
        rows += [figures[scheduler]["tuples"] for scheduler in ("bora", "naive", "none")]
        rows.append(figures["bora"]["ceiling_tuples"])
    return rows


def rates_workload(name: str, keys: int, reshuffles: int) -> Workload:
    metrics = [
        Metric(f"Simulated {name}: {machines} machines, {side}", "{:,.0f}/s", None)
        for machines in MACHINES
        for side in ("Bora", "naive", "no remote lanes", "perfect balance")
    ]
    return Workload(f"{name}-scaling", metrics, partial(rates, keys, reshuffles), storm_tunings=[])


WORKLOADS = [
    make(*scenario)
    for scenario in (("slow", PAPERS_KEYS, 2), ("fast", PAPERS_KEYS, 16), ("flat", 100_000, 2))
    for make in (costs_workload, rates_workload)
]
