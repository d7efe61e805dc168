"""The recovery suite: what each mode costs, and how long results stop when a worker dies."""

import contextlib
import ctypes
import json
import mmap
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from bench.engine import ACKED, PER_SECOND, check_chain, expect, rate
from bench.stages import kill
from bench.workload import SOURCES, Baseline, Bench, Measure, Metric, Suite, Workload
from harness.cluster import Cluster, Settings
from harness.sdk import build_components, edge, vertex, write_topology
from harness.system import kill_and_wait

LIBRARY = "./accounts.so"
HOT_KEYS = 10_000
JAVA_WARMUP_SECONDS = 8
LARGE: Settings = {"bench.keys": 1_000_000, "bench.value.bytes": 100}
PACED: Settings = {"bench.per.millisecond": 100}
MODES: Mapping[str, Settings] = {
    "amnesia": {"mode": "amnesia"},
    "upstream": {"mode": "upstream", "history.secs": 1},
    "passive": {"mode": "passive"},
    "active": {"mode": "active", "deterministic": True},
}


class Gauges(ctypes.Structure):
    """As in accounts.c."""

    _fields_ = tuple(
        (name, ctypes.c_int64)
        for name in ("highest", "received", "wrong", "last_news_nanos", "longest_gap_nanos")
    )


@dataclass(frozen=True)
class Shape:
    """source -> count -> sink. With three workers, each has one of its own."""

    mode: str | None  # of `count`; none leaves recovery to the spout, as on Storm
    workers: int = 3
    conf: Settings = field(default_factory=dict)

    def settings(self) -> Settings:
        conf = {"topology.workers": self.workers, "bench.keys": HOT_KEYS, "bench.hot.keys": HOT_KEYS}
        if self.mode is None:
            return {**conf, **self.conf}
        others = MODES["amnesia"] if self.mode == "amnesia" else {}
        components = {
            "source": {"state": "snapshot", **others},
            "count": MODES[self.mode],
            "sink": {"state": "none", **others},
        }
        return {
            **conf,
            "bora.recovery.components": components,
            "bora.recovery.interval.millis": 1000,
            **self.conf,
        }


@dataclass(frozen=True)
class Run:
    cluster: Cluster
    name: str
    gauges: Gauges

    def ask(self, command: str) -> Any:
        return json.loads(self.cluster.bora(command, self.name, "--json", check=False).stdout)

    def pid_of(self, component: str) -> int:
        """Of the worker that is its home."""
        return int(
            next(each["pid"] for each in self.ask("status")["worker_list"] if component in each["components"])
        )

    def saved_bytes(self) -> int:
        return sum(
            task["saved_bytes"] for task in self.ask("recovery")["tasks"] if task["component"] == "count"
        )


@contextlib.contextmanager
def running(bench: Bench, cluster: Cluster, shape: Shape) -> Iterator[Run]:
    """From when every key has its state, and the warm-up has passed."""
    if not (bench.scratch / "resources" / "accounts").exists():
        build_components(SOURCES / "accounts.c", bench.scratch / "resources")
    name, _ = bench.new_topology()
    path = bench.scratch / f"{name}.gauges"
    path.write_bytes(bytes(Gauges()))
    with path.open("r+b") as file:
        gauges = Gauges.from_buffer(mmap.mmap(file.fileno(), 0))
    conf = {**shape.settings(), "bench.gauges": str(path)}
    bolts = [vertex("count", [LIBRARY, "count"], ["number", "count"]), vertex("sink", [LIBRARY, "sink"])]
    edges = [edge("source", "count", "FIELDS", "key"), edge("count", "sink")]
    source = vertex("source", [LIBRARY, "source"], ["key", "number"])
    cluster.bora("submit", write_topology(bench.scratch / f"{name}.yaml", [source], bolts, edges, conf))
    cluster.wait_for("every key", lambda: gauges.highest > int(str(conf["bench.keys"])))
    time.sleep(bench.warmup_seconds)
    yield Run(cluster, name, gauges)
    kill(cluster, name)


def expect_exact(gauges: Gauges) -> None:
    expect("wrong counts", gauges.wrong, 0)


def throughput(shape: Shape, bench: Bench, cluster: Cluster, _tuning: Settings) -> list[float]:
    with running(bench, cluster, shape) as run:
        before, began = run.gauges.highest, time.monotonic()
        time.sleep(bench.window_seconds)
        per_second = (run.gauges.highest - before) / (time.monotonic() - began)
    expect_exact(run.gauges)
    expect("results", run.gauges.received, run.gauges.highest)
    return [per_second]


def pause(shape: Shape, bench: Bench, cluster: Cluster, _tuning: Settings) -> list[float]:
    """The longest time without a new result: up to the first after the death, and until all is as before."""
    with running(bench, cluster, shape) as run:
        gauges, victim = run.gauges, run.pid_of("count")
        time.sleep(next(bench.serial_numbers) * 0.37 % 1)  # so that deaths fall all over the interval
        gauges.longest_gap_nanos = 0
        kill_and_wait(victim)
        goal = gauges.highest + 20_000
        cluster.wait_for("new results", lambda: gauges.highest > goal)
        first, gauges.longest_gap_nanos = gauges.longest_gap_nanos, 0
        time.sleep(bench.window_seconds)
        later = gauges.longest_gap_nanos
    if shape.mode in {"passive", "active"}:
        expect_exact(gauges)
    else:
        expect("runs whose state outlived its worker", int(gauges.wrong == 0), 0)
    return [first / 1e6, later / 1e6]


def written(shape: Shape, bench: Bench, cluster: Cluster, _tuning: Settings) -> list[float]:
    with running(bench, cluster, shape) as run:
        before, began = run.saved_bytes(), time.monotonic()
        time.sleep(bench.window_seconds)
        per_second = (run.saved_bytes() - before) / (time.monotonic() - began)
    expect_exact(run.gauges)
    return [per_second / 1e6]


def java_chain(conf: Settings, bench: Bench, cluster: Cluster, _tuning: Settings) -> list[float]:
    warmed = replace(bench, warmup_seconds=JAVA_WARMUP_SECONDS)
    return [rate(check_chain(warmed.run(cluster, ["positioned-chain"], {**ACKED, **conf})))]


def alone(name: str, metrics: Sequence[Metric], measure: Measure, *rivals: Baseline) -> Workload:
    return Workload(name, metrics, measure, storm_tunings=(), rivals=rivals)


UNPROTECTED = {workers: partial(throughput, Shape(None, workers)) for workers in (1, 3)}


def cost(name: str, label: str, shape: Shape, target: float | None = None) -> Workload:
    plain = (
        partial(throughput, Shape(None, shape.workers, shape.conf))
        if shape.conf
        else UNPROTECTED[shape.workers]
    )
    metric = Metric(f"{label}: rate", PER_SECOND, None)
    return alone(
        f"{name}-cost", [metric], partial(throughput, shape), Baseline("No recovery mode", plain, target)
    )


def java_cost(name: str, label: str, workers: int, position: str, target: float | None = None) -> Workload:
    plain = {"topology.workers": workers}
    modes = {
        "bora.recovery.mode": "passive",
        "bora.recovery.state": "none",
        "bora.recovery.components": {"numbers": {"state": position}},
        "bora.recovery.interval.millis": 1000,
    }
    metric = Metric(f"{label}: rate", PER_SECOND, None)
    rival = Baseline("No recovery mode", partial(java_chain, plain), target)
    return alone(f"{name}-cost", [metric], partial(java_chain, {**plain, **modes}), rival)


def death(name: str, label: str, shape: Shape, target: float | None = None) -> Workload:
    first = Metric(f"{label}: pause at a death", "{:,.0f} ms", target, higher_is_better=False, absolute=True)
    later = Metric(f"{label}: longest pause afterwards", "{:,.0f} ms", None, higher_is_better=False)
    return alone(
        f"{name}-death", [first, later], partial(pause, Shape(shape.mode, 3, {**shape.conf, **PACED}))
    )


def growth(name: str, label: str, conf: Settings) -> Workload:
    shape = Shape("passive", 3, {**LARGE, **PACED, **conf})
    return alone(
        name, [Metric(f"Checkpoints, {label}", "{:,.2f} MB/s", None, False)], partial(written, shape)
    )


WORKLOADS = [
    death("none", "No mode", Shape(None)),
    cost("amnesia", "Amnesia", Shape("amnesia")),
    death("amnesia", "Amnesia", Shape("amnesia")),
    cost("upstream", "Upstream backup", Shape("upstream")),
    death("upstream", "Upstream backup", Shape("upstream")),
    cost("passive", "Passive standby", Shape("passive"), 0.9),
    death("passive", "Passive standby", Shape("passive")),
    cost("large", "Passive standby, 100 MB", Shape("passive", 3, LARGE), 0.9),
    death("large", "Passive standby, 100 MB", Shape("passive", 3, LARGE), 1000),
    cost("active", "Active standby", Shape("active")),
    death("active", "Active standby", Shape("active"), 100),
    cost("single", "Checkpoints in one worker", Shape("passive", 1), 0.9),
    java_cost("java", "Java chain in one worker", 1, "snapshot", 0.9),
    java_cost("java-pair", "Java chain in two workers", 2, "snapshot", 0.9),
    java_cost("java-acks", "Java chain in one worker, acks held", 1, "none"),
    growth("written", "10,000 of 1,000,000 keys changing", {}),
    growth("written-small", "10,000 of 100,000", {"bench.keys": 100_000}),
    growth("written-hot", "100,000 of 1,000,000", {"bench.hot.keys": 100_000}),
]
SUITE = Suite(WORKLOADS, minutes=28, warmup_seconds=2.5, window_seconds=4, rounds=5)
