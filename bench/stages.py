"""Runs a topology whose spout offers one load after another."""

import functools
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from bench.engine import expect
from bench.workload import Bench, Report, WrongResultError
from harness.cluster import Cluster, Settings
from harness.kills import workers_of
from harness.paths import java_tool

# An overloaded baseline is to be slow, not to fail.
PATIENT: Settings = {"topology.message.timeout.secs": 120}


@dataclass(frozen=True)
class Stage:
    millis: int
    per_second: int = 0  # in an open loop; 0 is as fast as the topology takes them
    poisson: bool = True  # or else evenly spaced
    window: int = 0  # the most pending tuples at full speed, if not `topology.max.spout.pending`
    shift_millis: int = 0  # the keys' frequencies change at the start, and then this often
    settling_millis: int = 0  # left out of `settled_mean_millis`
    micros: Sequence[int] = ()  # what a tuple costs in each bolt of a pipeline
    drains: bool = False  # the next stage waits until nothing is pending


def millis(seconds: float) -> int:
    return round(seconds * 1000)


def note(text: str) -> None:
    """Adds a line of detail to the progress report."""
    print(f"\n  {text} ", end="", file=sys.stderr, flush=True)


@functools.cache
def computing(jar: Path) -> Settings:
    """Makes costs arithmetic instead of waits. It is timed once, so that all runs do the same work."""
    speed = subprocess.check_output([java_tool("java"), "-cp", jar, "bench.Cost"], text=True)
    return {"bench.rounds.per.micro": round(float(speed), 1)}


def check_stages(report: Report) -> Report:
    if not report["emitted"]:
        raise WrongResultError("no tuple was emitted")
    expect("failed tuples", report["failed"], 0)
    expect("acked tuples", report["acked"], report["emitted"])
    return report


def check_state(report: Report) -> Report:
    expect("tuples out of their key's order", report["out_of_sequence"], 0)
    expect("keys with a wrong state", report["wrong_keys"], 0)
    return report


def kill(cluster: Cluster, name: str) -> None:
    cluster.bora("kill", name, "-w", "0")  # it starts no JVM, and these suites kill dozens
    cluster.wait_for("the workers to end", lambda: not workers_of(cluster, name))


def run_stages(
    bench: Bench, cluster: Cluster, shape: Sequence[object], stages: Sequence[Stage], conf: Settings
) -> Report:
    """Returns the spout's report, with the topology's `name`, once its workers are gone."""
    conf = {**PATIENT, **conf, "bench.stages": [asdict(stage) for stage in stages]}
    name = bench.submit(cluster, list(map(str, shape)), conf)
    report = bench.await_report(cluster, name, 2 * sum(stage.millis for stage in stages) / 1000)
    kill(cluster, name)
    return check_stages({**report, "name": name})
