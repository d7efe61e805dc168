"""Two saturated topologies on one machine: the CPU time that each gets, as the kernel counts it."""

import contextlib
import json
import math
import os
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

from bench.operations import at_most
from bench.stages import PATIENT, Stage, computing, kill, millis, note
from bench.workload import SOURCES, Baseline, Bench, Metric, Workload
from harness.bora import BoraCluster
from harness.cluster import Cluster, Settings, running
from harness.kills import workers_of
from harness.sdk import build_components, edge, vertex, write_topology
from harness.system import cpu_seconds, read_text

LIGHT, HEAVY = 1, 3
MICROS = 200
CORES = len(os.sched_getaffinity(0))
PENDING: Settings = {"topology.max.spout.pending": 250 * CORES}
SETTLING_SECONDS = 3
LONGEST_WINDOW_SECONDS = 4
# A share has come back once its topology gets this much of it, through one look.
NEARLY = 0.9
LOOK_SECONDS = 0.2

Submit = Callable[[Bench, Cluster, float], str]


@dataclass(frozen=True)
class Outcome:
    light: float
    heavy: float

    @property
    def error(self) -> float:
        """In percent of the ratio of the weights."""
        return 100 * abs(self.heavy / self.light * LIGHT / HEAVY - 1)

    @property
    def use(self) -> float:
        return 100 * (self.light + self.heavy) / CORES


def silencer(bench: Bench, name: str) -> Path:
    return bench.scratch / f"{name}.silence"


def submit_c(
    bench: Bench,
    cluster: Cluster,
    weight: float,
    *,
    executors: int,
    bolt: str = "burner",
    apart: bool = False,
) -> str:
    program = bench.scratch / "burners" / "burners"
    if not program.exists():
        build_components(SOURCES / "burners.c", program.parent)
    name, _ = bench.new_topology()
    flux = write_topology(
        program.with_name(f"{name}.yaml"),
        [vertex("numbers", [f"{program}.so", "numbers", silencer(bench, name)], ["number"])],
        [vertex("burn", [program if apart else f"{program}.so", bolt, str(MICROS)], (), executors)],
        [edge("numbers", "burn", "FIELDS", "number")],
        {**PATIENT, **PENDING, "bora.fairness.weight": weight},
    )
    cluster.bora("submit", flux)
    return name


def submit_java(bench: Bench, cluster: Cluster, weight: float) -> str:
    conf = {
        **PATIENT,
        **PENDING,
        **computing(bench.jar),
        "bora.fairness.weight": weight,
        "bench.stages": [asdict(Stage(millis(3600)))],
    }
    return bench.submit(cluster, list(map(str, ["keyed", 2 * CORES, "fields", MICROS, 0, 2])), conf)


NATIVE: Submit = partial(submit_c, executors=2 * CORES)
CROWDED: Submit = partial(submit_c, executors=16 * CORES)
ELASTIC: Submit = partial(submit_c, executors=1, bolt="keyed-burner")
MULTILANG: Submit = partial(submit_c, executors=2 * CORES, apart=True)


def used_seconds(cluster: Cluster, name: str) -> float:
    """By its workers and their children."""
    workers = workers_of(cluster, name)
    lists = [file for worker in workers for file in Path(f"/proc/{worker}/task").glob("*/children")]
    children = [int(pid) for file in lists for pid in read_text(file).split()]
    return sum(map(cpu_seconds, workers + children))


def cores_used(cluster: Cluster, names: Sequence[str], seconds: float) -> list[float]:
    began, before = time.monotonic(), [used_seconds(cluster, name) for name in names]
    time.sleep(seconds)
    after = [used_seconds(cluster, name) for name in names]
    return [(end - start) / (time.monotonic() - began) for start, end in zip(before, after, strict=True)]


def await_work(cluster: Cluster, name: str) -> None:
    """A JVM is busy for seconds before its topology is."""

    def acked() -> int:
        status = json.loads(cluster.bora("status", "--json", name, check=False).stdout)
        return sum(each["acked"] or 0 for each in status["components"] if each["spout"])

    cluster.wait_for(f"{name} to be at work", lambda: acked() > 1000)


@contextlib.contextmanager
def pair(
    bench: Bench, cluster: Cluster, light: Submit, heavy: Submit, *, heavy_first: bool = False
) -> Iterator[list[str]]:
    """The names of the light topology and the heavy one, each of which has been at work for a while."""
    names: dict[int, str] = {}
    for weight, submit in sorted([(LIGHT, light), (HEAVY, heavy)], reverse=heavy_first):
        name = names[weight] = submit(bench, cluster, weight)
        await_work(cluster, name)
    time.sleep(SETTLING_SECONDS)
    yield [names[LIGHT], names[HEAVY]]
    for name in names.values():
        kill(cluster, name)


def observe(bench: Bench, cluster: Cluster, names: Sequence[str]) -> Outcome:
    outcome = Outcome(*cores_used(cluster, names, min(bench.window_seconds, LONGEST_WINDOW_SECONDS)))
    note(f"({outcome.light:.3f} and {outcome.heavy:.3f} cores: 1 to {outcome.heavy / outcome.light:.2f})")
    return outcome


def seconds_until(cluster: Cluster, name: str, cores: float) -> float:
    began = time.monotonic()
    while time.monotonic() - began < 30:
        if cores_used(cluster, [name], LOOK_SECONDS)[0] >= cores:
            return time.monotonic() - began
    return math.inf


def both_orders(bench: Bench, cluster: Cluster, _tuning: Settings) -> list[float]:
    with pair(bench, cluster, NATIVE, NATIVE, heavy_first=True) as names:
        second = observe(bench, cluster, names)
    with pair(bench, cluster, NATIVE, NATIVE) as (light, heavy):
        first = observe(bench, cluster, [light, heavy])
        silencer(bench, heavy).touch()
        lent = seconds_until(cluster, light, NEARLY * CORES)
        time.sleep(SETTLING_SECONDS)
        silencer(bench, heavy).unlink()
        returned = seconds_until(cluster, heavy, NEARLY * CORES * HEAVY / (LIGHT + HEAVY))
    return [first.heavy / first.light, first.error, second.error, min(first.use, second.use), lent, returned]


def unfairly(bench: Bench, cluster: Cluster, _tuning: Settings) -> list[float]:
    """The given cluster stays idle, since the switch is a supervisor's."""
    folder = cluster.directory.with_name(f"{cluster.directory.name}-off")
    with (
        running(BoraCluster(folder, {"bora.supervisor.fairness": False})) as unfair,
        pair(bench, unfair, NATIVE, NATIVE) as names,
    ):
        outcome = observe(bench, unfair, names)
    return [outcome.heavy / outcome.light]


def variant(name: str, label: str, light: Submit, heavy: Submit) -> Workload:
    def measure(bench: Bench, cluster: Cluster, _tuning: Settings) -> list[float]:
        with pair(bench, cluster, light, heavy) as names:
            outcome = observe(bench, cluster, names)
        return [outcome.error, outcome.use]

    return Workload(name, [error_metric(label), use_metric(label)], measure, storm_tunings=[])


def error_metric(label: str) -> Metric:
    return at_most(f"{label}: off the ratio by", "{:.1f}%", 10)


def use_metric(label: str) -> Metric:
    return Metric(f"{label}: the machine's use", "{:.0f}%", 90, absolute=True)


WORKLOADS = [
    Workload(
        "shares",
        [
            Metric("Weights 1 and 3: the ratio of their CPU time", "{:.2f}", None),
            error_metric("The light one first"),
            error_metric("The heavy one first"),
            use_metric("In either order"),
            Metric("An unused share is lent in", "{:.1f} s", None, higher_is_better=False),
            Metric("A lent share is back in", "{:.1f} s", None, higher_is_better=False),
        ],
        both_orders,
        storm_tunings=[],
        rivals=[Baseline("Fairness off", unfairly, None)],
    ),
    variant("shares-threads", "The light one with 8 times the threads", CROWDED, NATIVE),
    variant("shares-elastic", "Elastic bolts", ELASTIC, ELASTIC),
    variant("shares-java", "Java", submit_java, submit_java),
    variant("shares-multilang", "Multilang", MULTILANG, MULTILANG),
]
