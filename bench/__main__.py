"""Runs each workload on Apache Storm and then on Bora, and compares the figures with their targets."""

import argparse
import os
import statistics
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bench import api, elastic, engine, figures, native, operations, paper, watching
from bench import cluster as cluster_suite
from bench.workload import STORM_TUNINGS, Bench, Metric, Workload
from harness.cluster import Cluster, Settings, running
from harness.system import HarnessError, unwind_on_termination

SUITES: Mapping[str, Sequence[Workload]] = {
    "engine": engine.WORKLOADS,
    "operations": operations.WORKLOADS,
    "cluster": cluster_suite.WORKLOADS,
    "api": api.WORKLOADS,
    "native": native.WORKLOADS,
    "elastic": elastic.WORKLOADS,
    "paper": paper.WORKLOADS,
    "watching": watching.WORKLOADS,
}
ROW = "{:<46}{:>14}{:>14}{:>8}{:>12}  {}"


@dataclass(frozen=True)
class Result:
    metric: Metric
    storm: float | None = None
    bora: float | None = None
    broken: bool = False

    @property
    def ratio(self) -> float | None:
        return None if self.storm is None or self.bora is None else self.bora / self.storm

    @property
    def judged(self) -> float | None:
        if self.metric.target is None:
            return None
        return self.bora if self.metric.absolute else self.ratio

    @property
    def failed(self) -> bool:
        return self.broken or (self.judged is not None and not self.metric.is_met(self.judged))

    def __str__(self) -> str:
        storm, bora = ("-" if x is None else self.metric.template.format(x) for x in (self.storm, self.bora))
        ratio = "-" if self.ratio is None else f"{self.ratio:.3g}"
        verdict = (
            "FAILED" if self.broken else "" if self.judged is None else "MISSED" if self.failed else "met"
        )
        return ROW.format(self.metric.label, storm, bora, ratio, self.metric.describe_target(), verdict)


@dataclass
class Side:
    """One runtime's figures for one workload: for each tuning, those of every round."""

    workload: Workload
    tunings: Mapping[str, Settings]
    rounds: dict[str, list[Sequence[float]]] = field(default_factory=dict)

    def run_round(self, bench: Bench, cluster: Cluster) -> None:
        """The cluster is up only while this runs."""
        with running(cluster):
            for name, tuning in self.tunings.items():
                print(
                    f"{self.workload.name} on {cluster.name}, {name}: ", end="", file=sys.stderr, flush=True
                )
                figures = self.workload.measure(bench, cluster, tuning)
                shown = (m.template.format(x) for m, x in zip(self.workload.metrics, figures, strict=True))
                print(", ".join(shown), file=sys.stderr)
                self.rounds.setdefault(name, []).append(figures)

    def figure(self, index: int) -> float | None:
        """The best tuning's median for one metric."""
        medians = [statistics.median(run[index] for run in runs) for runs in self.rounds.values()]
        return self.workload.metrics[index].best(medians) if medians else None


def compare(bench: Bench, workload: Workload, only: str | None, rounds: int | None) -> list[Result]:
    storm = Side(workload, {name: STORM_TUNINGS[name] for name in workload.storm_tunings})
    bora = Side(workload, {"defaults": {}})
    broken = False
    try:
        for number in range(rounds or workload.rounds):
            folder = f"{workload.name}-{number}"
            if only != "bora" and storm.tunings:
                settings = workload.storm_cluster_settings
                storm.run_round(
                    bench, workload.new_cluster("storm", bench.scratch / f"storm-{folder}", settings)
                )
            if only != "storm":
                bora.run_round(bench, workload.new_cluster("bora", bench.scratch / f"bora-{folder}", {}))
    except HarnessError as error:
        print(f"FAILED: {error}", file=sys.stderr)
        broken = True
    return [
        Result(metric, storm.figure(i), bora.figure(i), broken) for i, metric in enumerate(workload.metrics)
    ]


def seconds(text: str) -> float:
    if not 0 < float(text) <= 3600:
        raise argparse.ArgumentTypeError("must be above 0 and at most 3600")
    return float(text)


def parse_arguments() -> tuple[argparse.Namespace, list[Workload]]:
    listing = "; ".join(f"{name}: {', '.join(w.name for w in suite)}" for name, suite in SUITES.items())
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__, epilog=f"Workloads of {listing}.")
    parser.add_argument("suite", nargs="?", default="engine", choices=SUITES, help="default: engine")
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help="default: all of the suite")
    parser.add_argument("--only", choices=["storm", "bora"], help="run one side, without judging ratios")
    parser.add_argument("--warmup", type=seconds, default=8, metavar="SECONDS", help="default: %(default)s")
    parser.add_argument("--window", type=seconds, default=8, metavar="SECONDS", help="default: %(default)s")
    parser.add_argument(
        "--rounds", type=int, choices=range(1, 100), metavar="N", help="take medians of N rounds, in turn"
    )
    parser.add_argument("--record", action="store_true", help="keep the figures that bench/plot draws")
    arguments = parser.parse_intermixed_args()
    suite = {workload.name: workload for workload in SUITES[arguments.suite]}
    if unknown := [name for name in arguments.workloads if name not in suite]:
        parser.error(f"no workload {unknown[0]!r} in {arguments.suite}: choose from {', '.join(suite)}")
    return arguments, [suite[name] for name in arguments.workloads or suite]


def main() -> int:
    arguments, workloads = parse_arguments()
    unwind_on_termination()
    cores, load = len(os.sched_getaffinity(0)), os.getloadavg()[0]
    print(f"{cores} cores, load average {load:.1f} before starting", file=sys.stderr)
    with tempfile.TemporaryDirectory(prefix="bora-bench-") as scratch:
        bench = Bench(Path(scratch), arguments.warmup, arguments.window)
        results = [
            result
            for workload in workloads
            for result in compare(bench, workload, arguments.only, arguments.rounds)
        ]
    print("", ROW.format("Workload", "Storm", "Bora", "Ratio", "Target", ""), *results, sep="\n")
    if arguments.record:
        figures.record(bench.figures)
    return int(any(result.failed for result in results))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
