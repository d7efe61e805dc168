"""What a suite is made of."""

import contextlib
import itertools
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from bench.rest import Rest
from harness.bora import BoraCluster
from harness.cluster import Cluster, Settings
from harness.jars import add_boras_api, build_jar
from harness.multi import Runtime
from harness.paths import ROOT
from harness.stock import StockCluster
from harness.system import HarnessError, is_running, read_text

SOURCES = Path(__file__).parent
EXCHANGE = ROOT / "examples" / "exchange" / "java"
Report = Mapping[str, Any]
UNTUNED: Mapping[str, Settings] = {"defaults": {}}
LONGEST_WARMUP_SECONDS = 45  # in bursts; twice what Storm's worker needs on two cores
LEAD_IN_SECONDS = 1  # of full load before a window, for code that is compiled already

BATCHING: Settings = {
    "topology.producer.batch.size": 1000,
    "topology.transfer.batch.size": 400,
    "topology.stats.sample.rate": 0.0005,
    "topology.disable.loadaware.messaging": True,
}
# What Bora chooses for its own JVM, and any Storm user could.
JVM_OPTIONS = ["-XX:+UseParallelGC", "-XX:+UseTransparentHugePages"]
PARALLEL: Settings = {**BATCHING, "topology.worker.gc.childopts": " ".join(JVM_OPTIONS)}
STORM_TUNINGS: Mapping[str, Settings] = {
    "defaults": {},
    "batching": BATCHING,
    "batching, parallel": PARALLEL,
    "batching, parallel, one acker": {**PARALLEL, "topology.acker.executors": 1},
    "short parks": {
        "topology.spout.wait.strategy": "org.apache.storm.policy.WaitStrategyPark",
        "topology.bolt.wait.strategy": "org.apache.storm.policy.WaitStrategyPark",
    },
    "no spout sleep": {"topology.spout.wait.progressive.level3.sleep.millis": 0},
}


class WrongResultError(HarnessError):
    """A topology lost, repeated or changed tuples, so its speed means nothing."""


@dataclass(frozen=True)
class Metric:
    """One row of the results. `target` bounds Bora's figure: divided by Storm's, unless `absolute`."""

    label: str
    template: str
    target: float | None
    higher_is_better: bool = True
    strict: bool = False
    absolute: bool = False

    def best(self, figures: Sequence[float]) -> float:
        return max(figures) if self.higher_is_better else min(figures)

    def is_met(self, ratio: float) -> bool:
        if self.target is None:
            return True
        if ratio == self.target:
            return not self.strict
        return (ratio > self.target) == self.higher_is_better

    def describe_target(self) -> str:
        if self.target is None:
            return "-"
        bound = self.template.format(self.target) if self.absolute else f"{self.target:.3g}"
        return f"{'>' if self.higher_is_better else '<'}{'' if self.strict else '='} {bound}"


@dataclass(frozen=True)
class Program:
    """What submits a topology. Its first argument is the topology's name."""

    jar: Path
    main_class: str


@dataclass
class Bench:
    """What the workloads of one invocation share."""

    scratch: Path
    warmup_seconds: float
    window_seconds: float
    serial_numbers: Iterator[int] = field(default_factory=itertools.count)
    figures: dict[str, object] = field(default_factory=dict)  # what the plots are drawn from, by workload
    in_bursts: bool = False  # the warm-up but for its lead-in, which then lasts only while the JIT works
    rest: Rest | None = None  # with one, a Java topology is not ended, and the next submission resumes it

    @cached_property
    def jar(self) -> Path:
        return add_boras_api(build_jar(self.scratch / "bench.jar", [SOURCES / "java" / "bench", EXCHANGE]))

    def without_jit(self) -> "Bench":
        """For code that is compiled beforehand, and so has only its buffers and tables to fill."""
        return self.warm_within(LEAD_IN_SECONDS)

    def warm_within(self, seconds: float) -> "Bench":
        """For what is known to be steady by then, under full load."""
        return replace(self, warmup_seconds=min(self.warmup_seconds, seconds), in_bursts=False)

    def run(self, cluster: Cluster, shape: Sequence[str | Path], conf: Settings) -> Report:
        """Runs one topology to its end, and returns its meter's report once its worker is gone."""
        with self.finished(cluster, shape, conf) as report:
            return report

    @contextlib.contextmanager
    def finished(self, cluster: Cluster, shape: Sequence[str | Path], conf: Settings) -> Iterator[Report]:
        """The same, but the drained topology lives until the block ends."""
        name = self.submit(cluster, shape, conf)
        report = self.await_report(cluster, name)
        yield report
        self.end(cluster, name, report)

    def end(self, cluster: Cluster, name: str, report: Report) -> None:
        if self.rest and self.rest.topology == name:
            (self.scratch / name).unlink()
            self.rest.begin(cluster)
            return
        cluster.bora("kill", name, "-w", "0")  # `storm kill` would start a JVM
        cluster.wait_for("the worker to end", lambda: not is_running(report["pid"]))

    def submit(
        self, cluster: Cluster, shape: Sequence[str | Path], conf: Settings, program: Program | None = None
    ) -> str:
        """Returns the topology's name."""
        program = program or Program(self.jar, "bench.Submit")
        if self.rest and self.rest.topology:
            return self.rest.resume(cluster, self.scratch, conf)
        name, meter = self.new_topology()
        if self.rest:
            meter = {**meter, **self.rest.adopt(cluster, name)}
        cluster.submit(program.jar, program.main_class, name, *shape, conf={**meter, **conf})
        return name

    def new_topology(self) -> tuple[str, Settings]:
        """A name, and the settings of its meter."""
        name = f"bench{next(self.serial_numbers)}"
        bursts = max(0, self.warmup_seconds - LEAD_IN_SECONDS) if self.in_bursts else 0
        return name, {
            "bench.report": str(self.scratch / name),
            "bench.bursts.millis": round(bursts * 1000),
            "bench.warmup.millis": round((self.warmup_seconds - bursts) * 1000),
            "bench.window.millis": round(self.window_seconds * 1000),
            "bench.deliveries.per.root": 1,
        }

    def await_report(self, cluster: Cluster, name: str, extra_seconds: float = 0, suffix: str = "") -> Report:
        seconds = self.warmup_seconds + self.window_seconds + extra_seconds
        if self.rest and self.rest.topology == name:
            self.await_meter(cluster, name, "flowing")
            self.rest.note_start(cluster)
        report: Report = json.loads(self._await_file(cluster, name, "the report", name + suffix, seconds))
        return report

    def await_meter(self, cluster: Cluster, name: str, event: str) -> None:
        self._await_file(cluster, name, f"the topology to be {event}", f"{name}.{event}", self.warmup_seconds)

    def await_pid(self, cluster: Cluster, name: str, component: str) -> int:
        """Of the worker in which one of the chain's components starts."""
        return int(self._await_file(cluster, name, f"{component} to start", f"{name}.{component}", 0))

    def _await_file(self, cluster: Cluster, name: str, what: str, file: str, seconds: float) -> str:
        try:
            return cluster.wait_for(what, lambda: read_text(self.scratch / file), seconds + 90)
        except HarnessError as error:
            raise HarnessError(f"{error}\n{cluster.worker_log(name)[-4000:]}") from error


def one_machine(runtime: Runtime, directory: Path, settings: Settings) -> Cluster:
    return (BoraCluster if runtime == "bora" else StockCluster)(directory, settings)


Measure = Callable[[Bench, Cluster, Settings], Sequence[float]]


@dataclass(frozen=True)
class Peer:
    """A program that does a workload's job with no cluster. `target` bounds Bora's first figure over its."""

    name: str
    kind: str  # what --only calls it
    measure: Callable[[Bench, Settings], Sequence[float]]
    tunings: Mapping[str, Settings] = field(default_factory=lambda: UNTUNED)
    target: float | None = None


@dataclass(frozen=True)
class Baseline:
    """Bora itself on a smaller job. `target` bounds the workload's first figure over this one's."""

    name: str
    measure: Measure
    target: float | None


@dataclass(frozen=True)
class Workload:
    """`measure` runs with the given topology settings and returns one figure for each metric."""

    name: str
    metrics: Sequence[Metric]
    measure: Measure
    storm_cluster_settings: Settings = field(default_factory=dict)
    storm_tunings: Sequence[str] = ("defaults", "batching", "batching, parallel")  # none: Bora alone
    rounds: int = 1
    new_cluster: Callable[[Runtime, Path, Settings], Cluster] = one_machine
    storm_measure: Measure | None = None  # another workload's, where Storm cannot run this one
    rivals: Sequence[Peer | Baseline] = ()
    keeps_storm: bool = True  # false where its worker is slower after a rest, so each round needs a new one


@dataclass(frozen=True)
class Suite:
    """Workloads, and how they are run unless the command line says otherwise."""

    workloads: Sequence[Workload]
    minutes: int
    warmup_seconds: float = 8
    window_seconds: float = 8
    rounds: int | None = None  # or else each workload's own
    keeps_warm: bool = False  # a Java worker warms up in bursts, and then rests between its rounds
