"""Placement, in simulation: the real policies, on 100 machines that bench/estate only models."""

import json
import subprocess
import sys
from collections.abc import Mapping
from functools import cache, partial
from statistics import median

from bench.workload import Bench, Metric, Workload
from harness.cluster import Cluster, Settings
from harness.paths import BUILD

CLUSTERS = ("even", "tuned", "shared")
PERCENTS = (20, 50, 70)  # of all cores, that the usual rates take
SEEDS = (3, 4, 5)
PLACED = {"round_robin": "round robin", "largest_load": "largest load first", "rod": "Bora, no moves"}
SIDES = PLACED | {
    "round_robin_moving": "round robin with Bora's moves",
    "bora": "Bora",
    "floor": "with no hop and no wait for a core",
}
LATENCY_TARGET = 0.5
PLANNING_TARGET_MS = 100

Figures = Mapping[str, Mapping[str, float]]


@cache
def simulate(cluster: str, percent: int) -> list[Figures]:
    """Each side's figures, for each seed."""
    make = ["make", "--silent", "--directory", str(BUILD), "bench/placement"]
    subprocess.run(make, stdout=sys.stderr, check=True)
    command = [str(BUILD / "bench" / "placement"), cluster, str(percent)]
    return [json.loads(subprocess.check_output([*command, str(seed)])) for seed in SEEDS]


def typical(runs: list[Figures], side: str, figure: str) -> float:
    return median(run[side][figure] for run in runs)


def measure(name: str, _bench: Bench, _cluster: Cluster, _tuning: Settings) -> list[float]:
    rows = []
    for percent in PERCENTS:
        runs = simulate(name, percent)
        rows += [100 * typical(runs, side, "sustained") for side in PLACED]
        rows += [typical(runs, side, "mean_ms") for side in SIDES]
        rows.append(median(run["bora"]["mean_ms"] / run["round_robin"]["mean_ms"] for run in runs))
        rows.append(typical(runs, "bora", "moves"))
    every_run = [run for percent in PERCENTS for run in simulate(name, percent)]
    rows.append(max(run["planning"]["place_ms"] for run in every_run))
    rows.append(max(run["bora"]["round_ms"] for run in every_run))
    return rows


def workload(name: str) -> Workload:
    metrics = []
    for percent in PERCENTS:
        label = f"Simulated {name}, {percent}% busy"
        metrics += [Metric(f"{label}: mixes sustained, {side}", "{:.0f}%", None) for side in PLACED.values()]
        metrics += [Metric(f"{label}: latency, {side}", "{:,.2f} ms", None, False) for side in SIDES.values()]
        ratio = f"{label}: latency, Bora over round robin"
        metrics.append(Metric(ratio, "{:.2g}", LATENCY_TARGET, False, absolute=True))
        metrics.append(Metric(f"{label}: executors that Bora moves", "{:,.0f}", None, False))
    metrics += [
        Metric(
            f"Simulated {name}: {what}", "{:.0f} ms", PLANNING_TARGET_MS, False, strict=True, absolute=True
        )
        for what in ("slowest placing", "slowest round")
    ]
    return Workload(f"simulated-{name}", metrics, partial(measure, name), storm_tunings=[])


WORKLOADS = [workload(name) for name in CLUSTERS]
