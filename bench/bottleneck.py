"""Three bolts in two workers take turns at being the bottleneck, under one supervisor's budget."""

import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial

from bench.operations import at_most
from bench.stages import Stage, computing, millis, note, run_stages
from bench.workload import Bench, Metric, Report, Workload, WrongResultError, one_machine
from harness.cluster import Cluster, Settings

BOLTS = ("a", "b", "c")
PER_SECOND = 1000
SHARDS = 32
TWO_WORKERS: Settings = {"topology.workers": 2}
GRANT = re.compile(r"^(\S+ \S+) .*\b(\w+):\d+-\d+: \d+ -> (\d+) lanes?\b", re.MULTILINE)

Allocation = tuple[int, ...]
Timeline = Mapping[str, Sequence[tuple[float, int]]]  # each bolt's changes, as (seconds, lanes)


@dataclass(frozen=True)
class Setup:
    name: str
    heavy_micros: int
    light_micros: int
    lanes: int | None  # the budget when costs are waits; otherwise they are computed, on the real cores

    def costs(self, heavy: str) -> list[int]:
        return [self.heavy_micros if bolt == heavy else self.light_micros for bolt in BOLTS]

    def allocations(self, heavy: str) -> list[Allocation]:
        """Every way to spend the lanes in which each bolt keeps up. Real cores limit no threads."""
        least = [micros * PER_SECOND // 1_000_000 + 1 for micros in self.costs(heavy)]
        if self.lanes is None:
            return [tuple(least), tuple(n + (bolt == heavy) for bolt, n in zip(BOLTS, least, strict=True))]
        choices = itertools.product(*(range(n, self.lanes) for n in least))
        return [choice for choice in choices if sum(choice) == self.lanes]


def run_phases(
    bench: Bench,
    cluster: Cluster,
    setup: Setup,
    executors: Allocation,
    phases: Sequence[Stage],
    conf: Settings,
) -> Report:
    """It warms up at full speed with no costs, for the JVMs to compile, and then with the last phase's."""
    # On real cores, a compiler that was still at work would count against the fixed allocations' short runs.
    compiling = millis(bench.warmup_seconds * (1 / 4 if setup.lanes else 3 / 4))
    warm_up = [
        Stage(compiling, window=100, micros=[0] * len(BOLTS), drains=True),
        replace(phases[-1], millis=millis(bench.warmup_seconds / 8)),
    ]
    conf = {**TWO_WORKERS, **({} if setup.lanes else computing(bench.jar)), **conf}
    report = run_stages(bench, cluster, ["pipeline", *executors], [*warm_up, *phases], conf)
    return {**report, "stages": report["stages"][len(warm_up) :]}


def read_timeline(log: str, start_millis: int) -> Timeline:
    changes: dict[str, list[tuple[float, int]]] = {bolt: [] for bolt in BOLTS}
    for stamp, bolt, lanes in GRANT.findall(log):
        seconds = datetime.fromisoformat(stamp).timestamp() - start_millis / 1000
        changes[bolt].append((round(seconds, 3), int(lanes)))
    return changes


def lanes_at(timeline: Timeline, seconds: float) -> Allocation:
    return tuple(next((n for at, n in reversed(timeline[bolt]) if at <= seconds), 1) for bolt in BOLTS)


def best_fixed(bench: Bench, cluster: Cluster, setup: Setup, heavy: str) -> tuple[float, Allocation]:
    """Each allocation is measured in its steady state, and pays nothing for getting there."""
    phase = Stage(millis(bench.window_seconds / 2), PER_SECOND, micros=setup.costs(heavy))
    tried = [
        (run_phases(bench, cluster, setup, executors, [phase], {})["stages"][0]["mean_millis"], executors)
        for executors in setup.allocations(heavy)
    ]
    note(f"(fixed: {', '.join(f'{executors} {mean:.2f} ms' for mean, executors in tried)})")
    return min(tried)


def measure(setup: Setup, bench: Bench, cluster: Cluster, _tuning: Settings) -> list[float]:
    seconds = bench.window_seconds
    phase = Stage(millis(seconds), PER_SECOND, settling_millis=millis(seconds / 8))
    phases = [replace(phase, micros=setup.costs(heavy)) for heavy in BOLTS]
    conf = {"bora.elastic.components": dict.fromkeys(BOLTS, SHARDS)}
    report = run_phases(bench, cluster, setup, (1,) * len(BOLTS), phases, conf)
    if len({bench.await_pid(cluster, report["name"], bolt) for bolt in BOLTS}) != 2:
        raise WrongResultError("the bolts were not in two workers")
    timeline = read_timeline(cluster.worker_log(report["name"]), report["stages"][0]["start_millis"])

    whole, settled, followed = [], [], 0
    for number, (heavy, stage) in enumerate(zip(BOLTS, report["stages"], strict=True)):
        lanes = lanes_at(timeline, (number + 0.5) * seconds)
        if setup.lanes and sum(lanes) > setup.lanes:
            raise WrongResultError(f"the bolts had {lanes} lanes, with a budget of {setup.lanes}")
        followed += sorted(lanes)[-2] < lanes[number]
        mean, later = stage["mean_millis"], stage["settled_mean_millis"]
        note(f"({heavy} is heavy: lanes {lanes}, {mean:.2f} ms, settled {later:.2f} ms)")
        best, _ = best_fixed(bench, cluster, setup, heavy)
        whole.append(mean / best)
        settled.append(later / best)
    bench.figures[setup.name] = {"budget": setup.lanes, "phase_seconds": seconds, "lanes": timeline}
    return [followed, max(whole), max(settled)]


def workload(setup: Setup, label: str) -> Workload:
    budget: Settings = {"bora.supervisor.max.lanes": setup.lanes} if setup.lanes else {}
    return Workload(
        setup.name,
        [
            Metric(f"{label}: phases that grants follow", "{:.0f}", len(BOLTS), absolute=True),
            at_most(f"{label}: latency / best fixed", "{:.2f}x", 1.1),
            at_most(f"{label}: the same, once settled", "{:.2f}x", 1.1),
        ],
        partial(measure, setup),
        storm_tunings=[],
        new_cluster=lambda runtime, directory, _: one_machine(runtime, directory, budget),
    )


WORKLOADS = [
    workload(Setup("moving", 6000, 1200, lanes=12), "12 emulated cores"),
    workload(Setup("moving-cpu", 1100, 50, lanes=None), "Real cores"),
]
