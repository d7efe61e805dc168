"""The Elasticutor paper's experiments: three ways to run a keyed bolt, all on Bora's engine.

Every core here is emulated: a thread that waits for as long as a tuple is meant to cost.
"""

import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from bench.stages import Stage, check_state, millis, note, run_stages
from bench.workload import Bench, Metric, Report, Workload, one_machine
from harness.cluster import Cluster, Settings

ELASTIC, STATIC, REPARTITIONED = APPROACHES = ("elastic", "static", "repartitioned")
CORES_PER_EXECUTOR = 8
SHARDS_PER_CORE = 8
EXCHANGE_LOADS = (0.4, 0.55, 0.7)
NEWS_MILLIS = 500  # as in the example
MINUTE_MILLIS = 60_000

Figures = Mapping[str, Mapping[str, Sequence[float]]]  # by approach and then by kind, one for each point


@dataclass(frozen=True)
class Machine:
    cores: int
    micros: int  # what a tuple costs
    pending: (
        int  # at saturation: enough to keep the cores busy. More would lengthen the repartitioner's drains
    )

    def saturated(self, length: int, shift_millis: int = 0) -> Stage:
        return Stage(length, window=self.pending, shift_millis=shift_millis)

    def paced(self, load: float, length: int, shift_millis: int = 0) -> Stage:
        return Stage(length, self.per_second(load), shift_millis=shift_millis, drains=True)

    def per_second(self, load: float) -> int:
        return round(load * self.cores * 1e6 / self.micros)

    def arrange(self, approach: str, bolt: str) -> tuple[list[object], Settings]:
        """The bolt's executors and grouping, and the settings. Each approach has at most `cores` threads."""
        shards = SHARDS_PER_CORE * self.cores
        if approach == ELASTIC:
            return [self.cores // CORES_PER_EXECUTOR, "fields"], {"bora.elastic.components": {bolt: shards}}
        if approach == REPARTITIONED:
            settings = {"shards": shards, "executors": self.cores}
            return [self.cores, "repartitioned"], {"bench.repartitioner": settings}
        return [self.cores, "fields"], {}


@dataclass(frozen=True)
class Experiment:
    machine: Machine
    shape: str
    bolt: str
    arguments: Sequence[object]
    saturated: Sequence[Stage]
    paced: Sequence[Stage]

    def run(self, bench: Bench, cluster: Cluster, approach: str) -> dict[str, list[float]]:
        placing, conf = self.machine.arrange(approach, self.bolt)
        warm_up = self.machine.saturated(millis(bench.warmup_seconds * 3 / 8))
        settling = replace(self.paced[0], millis=millis(bench.warmup_seconds / 8), shift_millis=0)
        *earlier, last = self.saturated
        stages = [warm_up, *earlier, replace(last, drains=True), settling, *self.paced]
        shape = [self.shape, *placing, *self.arguments]
        conf = {**conf, "exchange.check.micros": self.machine.micros}
        report = check_state(run_stages(bench, cluster, shape, stages, conf))
        saturated, paced = report["stages"][1 : 1 + len(self.saturated)], report["stages"][-len(self.paced) :]
        figures = {
            "per_second": [round(stage["per_second"]) for stage in saturated],
            "real_cores": [round(stage["cores"], 2) for stage in saturated],
            "mean_millis": [round(stage["mean_millis"], 2) for stage in paced],
            "p99_millis": [round(stage["p99_millis"], 2) for stage in paced],
        }
        note(f"({approach}: {'; '.join(f'{kind} {values}' for kind, values in figures.items())})")
        explain(report, approach, self.machine, saturated[0]["start_nanos"], paced[0]["start_nanos"])
        return figures

    def compare(self, bench: Bench, cluster: Cluster) -> Figures:
        return {approach: self.run(bench, cluster, approach) for approach in APPROACHES}


def explain(report: Report, approach: str, machine: Machine, saturated_nanos: int, paced_nanos: int) -> None:
    """Says what limits a baseline."""
    if approach == STATIC and "busiest_share" in report:
        busiest, hottest = (report[key] * machine.cores for key in ("busiest_share", "hottest_share"))
        note(
            f"(its busiest thread gets {busiest:.2f} times the mean, and the hottest key {hottest:.2f}: "
            f"perfect balance would gain {busiest / max(hottest, 1):.2f}x)"
        )
    if approach == REPARTITIONED:
        pauses = [pause for pause in report["pauses"] if pause["start_nanos"] >= saturated_nanos]
        for load, is_paced in (("saturated", False), ("paced", True)):
            if some := [pause for pause in pauses if (pause["start_nanos"] >= paced_nanos) == is_paced]:
                drain, move = (
                    statistics.mean(p[key] for p in some) / 1e6 for key in ("drain_nanos", "move_nanos")
                )
                note(f"({len(some)} pauses while {load}: {drain:.0f} ms to drain and {move:.1f} ms to move)")


def gains(figures: Figures) -> list[float]:
    """Elastic executors over each baseline, at the last point: the most reshuffles, or the highest load."""
    ours, baselines = figures[ELASTIC], [figures[STATIC], figures[REPARTITIONED]]
    return [
        *(ours["per_second"][-1] / theirs["per_second"][-1] for theirs in baselines),
        *(theirs["mean_millis"][-1] / ours["mean_millis"][-1] for theirs in baselines),
    ]


def reshuffled(per_minute: int, seconds: float) -> tuple[int, int]:
    """A stage's length and its period. It has whole periods: at least one, and about that many seconds."""
    if not per_minute:
        return millis(seconds), 0
    period = MINUTE_MILLIS // per_minute
    return period * max(1, round(millis(seconds) / period)), period


def micro(
    skew: float, rates: Sequence[int], load: float, machine: Machine, bench: Bench, cluster: Cluster
) -> dict[str, object]:
    spans = [reshuffled(rate, bench.window_seconds * (3 / 4 if rate else 1 / 2)) for rate in rates]
    saturated = [machine.saturated(*span) for span in spans]
    paced = [machine.paced(load, *span) for span in spans]
    experiment = Experiment(
        machine, "keyed", "count", [machine.micros, skew, machine.cores], saturated, paced
    )
    points = {"skew": skew, "reshuffles": rates, "offered": machine.per_second(load)}
    return {**points, **experiment.compare(bench, cluster)}


def exchange(machine: Machine, bench: Bench, cluster: Cluster) -> dict[str, object]:
    saturated = [machine.saturated(millis(bench.window_seconds), NEWS_MILLIS)]
    paced = [machine.paced(load, millis(bench.window_seconds / 2), NEWS_MILLIS) for load in EXCHANGE_LOADS]
    experiment = Experiment(machine, "trading", "match", [], saturated, paced)
    return {"offered": [stage.per_second for stage in paced], **experiment.compare(bench, cluster)}


def workload(
    name: str, label: str, machine: Machine, run: Callable[[Machine, Bench, Cluster], Report]
) -> Workload:
    def measure(bench: Bench, cluster: Cluster, _tuning: Settings) -> list[float]:
        figures = run(machine, bench, cluster)
        bench.figures[name] = {"cores": machine.cores, "micros": machine.micros, **figures}
        return gains(figures)

    budget = {"bora.supervisor.max.lanes": machine.cores}
    return Workload(
        name,
        [
            Metric(
                f"{label}, {machine.cores} emulated: {what} vs {baseline}", "{:.2f}x", target, absolute=True
            )
            for what, target in (("rate", 2), ("latency", 100))
            for baseline in ("static", "repart.")
        ],
        measure,
        storm_tunings=[],
        new_cluster=lambda runtime, directory, _: one_machine(runtime, directory, budget),
    )


SMALL = Machine(cores=32, micros=1000, pending=512)
# The paper's number of cores. Two real ones cannot wake threads 256,000 times a second, so time runs at an
# eighth of the speed: a tuple costs 8 ms, and 2 reshuffles a minute stand for 16.
LARGE = Machine(cores=256, micros=8000, pending=1024)

WORKLOADS = [
    workload("micro", "Micro", SMALL, partial(micro, 0.5, (0, 6, 12, 16), 0.7)),
    workload("cores", "Micro", LARGE, partial(micro, 0.5, (2,), 0.55)),
    workload("skew", "Zipf 0.8", SMALL, partial(micro, 0.8, (16,), 0.55)),
    workload("exchange", "Exchange", SMALL, exchange),
]
