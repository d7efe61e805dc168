"""Runs each workload on Apache Storm and then on Bora, and compares the figures with their targets."""

import argparse
import os
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench import engine
from bench.workload import STORM_TUNINGS, Bench, Metric, Workload
from harness.bora import BoraCluster
from harness.cluster import Cluster, Settings, running
from harness.stock import StockCluster
from harness.system import HarnessError, unwind_on_termination

SUITES: Mapping[str, Sequence[Workload]] = {"engine": engine.WORKLOADS}
ROW = "{:<34}{:>14}{:>14}{:>8}{:>10}  {}"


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
    def failed(self) -> bool:
        return self.broken or (self.ratio is not None and not self.metric.is_met(self.ratio))

    def __str__(self) -> str:
        storm, bora = ("-" if x is None else self.metric.template.format(x) for x in (self.storm, self.bora))
        ratio, verdict = "-", "FAILED" if self.broken else ""
        if self.ratio is not None:
            ratio, verdict = f"{self.ratio:.2f}", "MISSED" if self.failed else "met"
        return ROW.format(self.metric.label, storm, bora, ratio, self.metric.describe_target(), verdict)


def best_figures(
    bench: Bench, workload: Workload, cluster: Cluster, tunings: Mapping[str, Settings]
) -> list[float]:
    """Returns each metric's best figure among the tunings. The cluster is up only while this runs."""
    runs = []
    with running(cluster):
        for name, tuning in tunings.items():
            print(f"{workload.name} on {cluster.name}, {name}: ", end="", file=sys.stderr, flush=True)
            figures = workload.measure(bench, cluster, tuning)
            shown = (metric.template.format(x) for metric, x in zip(workload.metrics, figures, strict=True))
            print(", ".join(shown), file=sys.stderr)
            runs.append(figures)
    return [metric.best([run[index] for run in runs]) for index, metric in enumerate(workload.metrics)]


def compare(bench: Bench, workload: Workload, only: str | None) -> list[Result]:
    storm: Sequence[float | None] = [None] * len(workload.metrics)
    bora = storm
    broken = False
    try:
        if only != "bora":
            stock = StockCluster(bench.scratch / f"storm-{workload.name}", workload.storm_cluster_settings)
            tunings = {name: STORM_TUNINGS[name] for name in workload.storm_tunings}
            storm = best_figures(bench, workload, stock, tunings)
        if only != "storm":
            cluster = BoraCluster(bench.scratch / f"bora-{workload.name}")
            bora = best_figures(bench, workload, cluster, {"defaults": {}})
    except HarnessError as error:
        print(f"FAILED: {error}", file=sys.stderr)
        broken = True
    return [Result(*row, broken) for row in zip(workload.metrics, storm, bora, strict=True)]


def seconds(text: str) -> float:
    if not 0 < float(text) <= 3600:
        raise argparse.ArgumentTypeError("must be above 0 and at most 3600")
    return float(text)


def parse_arguments() -> tuple[argparse.Namespace, list[Workload]]:
    listing = "; ".join(f"{name}: {', '.join(w.name for w in suite)}" for name, suite in SUITES.items())
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__, epilog=f"Workloads of {listing}.")
    parser.add_argument("suite", nargs="?", default="engine", choices=SUITES, help="default: %(default)s")
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help="default: all of the suite")
    parser.add_argument("--only", choices=["storm", "bora"], help="run one side, without judging targets")
    parser.add_argument("--warmup", type=seconds, default=8, metavar="SECONDS", help="default: %(default)s")
    parser.add_argument("--window", type=seconds, default=8, metavar="SECONDS", help="default: %(default)s")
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
        results = [result for workload in workloads for result in compare(bench, workload, arguments.only)]
    print("", ROW.format("Workload", "Storm", "Bora", "Ratio", "Target", ""), *results, sep="\n")
    return int(any(result.failed for result in results))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
