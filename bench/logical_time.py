"""The timely suite: logical time beside the timely crate, and a monitor through a partition."""

import json
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from statistics import mean

from bench import timely
from bench.operations import at_most
from bench.programs import run_together
from bench.workload import SOURCES, Bench, Metric, Peer, Report, Suite, Workload, WrongResultError
from harness.cluster import Cluster, Settings
from harness.monitor import Monitor, after_undoing, build_monitor
from harness.multi import MultiCluster, Plan, Runtime
from harness.paths import ROOT
from harness.sdk import Vertex, build_components, edge, vertex, write_topology
from harness.system import HarnessError, read_text

THREADS = 2
NODES, EDGES = 500_000, 1_000_000
SWAPS, EPOCHS = 500, 21  # a swap is a deletion and an insertion
NUMBERS = 20_000  # from each task, in each round
BOUND_SECONDS, PARTITION_SECONDS = 2, 10
REPORT = ["nanos", "sum"]
WORD = 2**64 - 1


@cache
def library(source: Path, scratch: Path) -> Path:
    return build_components(source, scratch / source.stem, ["-O3"]).with_suffix(".so")


def edge_at(index: int) -> tuple[int, int]:
    bits = (index + 1) * 0x9E3779B97F4A7C15 & WORD
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 & WORD
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB & WORD
    return (bits >> 32) * NODES >> 32, (bits & 0xFFFFFFFF) * NODES >> 32


@cache
def sum_of_labels(first_edge: int) -> int:
    """By union-find."""
    parents = list(range(NODES))

    def root(node: int) -> int:
        while parents[node] != node:
            parents[node] = parents[parents[node]]
            node = parents[node]
        return node

    for index in range(first_edge, first_edge + EDGES):
        low, high = sorted(map(root, edge_at(index)))
        parents[high] = low
    return sum(map(root, range(NODES)))


def read_reports(text: str) -> list[Report]:
    return [json.loads(line) for line in text.split("\n")[:-1]]


def write_timed(
    bench: Bench, source: Vertex, bolts: Sequence[Vertex], edges: Sequence[Vertex], conf: Settings
) -> Path:
    """The first bolt is a loop of its own. The last one's reports go beside the file."""
    name, _ = bench.new_topology()
    flux = bench.scratch / name / f"{name}.yaml"
    (flux.parent / "resources").mkdir(parents=True)
    feedback = {"loop": "exchange" if len(bolts) > 1 else "next"}
    return write_topology(
        flux,
        [source],
        [*bolts, vertex("print", ["bora:jsonl", flux.with_name("reports")])],
        [*edges, edge("lines", "loop"), edge(str(bolts[-1]["id"]), "print")],
        {
            "bora.time.inputs": {"lines": "code"},
            "bora.time.loops": {"loop": {"bolts": ["loop"], "feedback": feedback}},
            **conf,
        },
    )


@dataclass(frozen=True)
class Loop:
    """A job of rounds_in_time.c, and of the peer."""

    name: str
    sizes: Sequence[int]
    work: int  # in the unit of its figure
    expected_sum: Callable[[], int]
    is_packed: bool = True

    def rate(self, reports: Sequence[Report]) -> list[float]:
        if len(reports) != THREADS or sum(each["sum"] for each in reports) != self.expected_sum():
            raise WrongResultError(f"{self.name} has the wrong result: {reports}")
        return [self.work * 1e9 / max(each["nanos"] for each in reports)]

    def write(self, bench: Bench, n_tasks: int, conf: Settings) -> Path:
        code = library(SOURCES / "rounds_in_time.c", bench.scratch)
        command: list[str | Path] = [code, self.name if self.is_packed else "singly", *map(str, self.sizes)]
        grouping = ["DIRECT"] if self.is_packed else ["FIELDS", "item"]
        return write_timed(
            bench,
            vertex("lines", [code, "nothing"], ["item"]),
            [vertex("loop", command, {"default": REPORT, "next": ["item"]}, n_tasks)],
            [edge("loop", "loop", *grouping, stream="next")],
            conf,
        )

    def on_bora(self, bench: Bench, cluster: Cluster, _tuning: Settings) -> list[float]:
        flux = self.write(bench, THREADS, {})
        cluster.bora("run", flux)
        return self.rate(read_reports(read_text(flux.with_name("reports"))))

    def on_timely(self, bench: Bench, tuning: Settings) -> list[float]:
        peer = timely.program(str(tuning["features"]), "timely-rounds")
        return self.rate(
            read_reports(run_together(bench, [[peer, str(THREADS), self.name, *map(str, self.sizes)]]))
        )


def exchange(n_rounds: int, *, is_packed: bool) -> Loop:
    total = n_rounds * THREADS * sum(range(NUMBERS))
    return Loop("exchange", [n_rounds, NUMBERS], n_rounds * THREADS * NUMBERS, lambda: total, is_packed)


def beside_timely(name: str, label: str, loop: Loop, target: float | None) -> Workload:
    tunings: Mapping[str, Settings] = {"glibc": {"features": ""}, "mimalloc": {"features": "mimalloc"}}
    peer = Peer("timely", "timely", loop.on_timely, tunings, target)
    return Workload(
        name, [Metric(label, "{:,.0f}/s", None)], loop.on_bora, storm_tunings=[], rounds=5, rivals=[peer]
    )


def incremental(bench: Bench, cluster: Cluster, _tuning: Settings) -> list[float]:
    code = library(SOURCES / "changing_graph.c", bench.scratch)
    flow = library(ROOT / "examples" / "time" / "components.c", bench.scratch)
    streams = {"default": ["epoch", "node", "component", "change"], "exchange": ["stage", "changes"]}
    flux = write_timed(
        bench,
        vertex("lines", [code, "changes", *map(str, [NODES, EDGES, SWAPS, EPOCHS])], ["line"]),
        [
            vertex("loop", [flow, "components"], streams, THREADS),
            vertex("timer", [code, "timer", str(EPOCHS)], REPORT),
        ],
        [edge("loop", "loop", "DIRECT", stream="exchange"), edge("loop", "timer")],
        {},
    )
    cluster.bora("run", flux)
    reports = read_reports(read_text(flux.with_name("reports")))
    for epoch in (0, EPOCHS - 1):
        if sum(range(NODES)) - reports[epoch]["sum"] != sum_of_labels(epoch * SWAPS):
            raise WrongResultError(f"the components of epoch {epoch} are wrong")
    whole, change = reports[0]["nanos"] / 1e6, mean(each["nanos"] for each in reports[1:]) / 1e6
    return [whole, change, 100 * change / whole]


def count_updates(bench: Bench, cluster: Cluster, *, accumulates: bool) -> tuple[int, int]:
    n_tasks = 2 * THREADS
    conf = {"topology.workers": 2, "bora.time.accumulate": accumulates}
    flux = exchange(50, is_packed=False).write(bench, n_tasks, conf)
    cluster.bora("submit", flux)
    cluster.wait_for(
        "the last round", lambda: len(read_reports(read_text(flux.with_name("reports")))) == n_tasks
    )
    figures = json.loads(cluster.bora("status", "--json", flux.stem).stdout)["time"]
    cluster.bora("kill", flux.stem, "-w", "0")
    return figures["updates_sent"], figures["messages_sent"]


def accumulation(bench: Bench, cluster: Cluster, _tuning: Settings) -> list[float]:
    each, summed = (count_updates(bench, cluster, accumulates=choice) for choice in (False, True))
    return [each[0], summed[0], each[0] / summed[0], each[1] / summed[1]]


def two_hosts(runtime: Runtime, directory: Path, settings: Settings) -> Cluster:
    return MultiCluster(directory, [Plan(runtime, runtime), Plan(None, runtime)], settings)


class Freshness:
    """The longest that a screen has gone without a new epoch. A correction of an old one does not count."""

    def __init__(self, monitor: Monitor) -> None:
        self.monitor, self.epoch, self.seen_at, self.longest_pause = monitor, -1, time.monotonic(), 0.0

    def watch(self, until: Callable[[], bool]) -> None:
        while not until():
            time.sleep(0.01)
            epoch = max(line["epoch"] for line in self.monitor.lines("screen") if "notice" not in line)
            self.longest_pause = max(self.longest_pause, time.monotonic() - self.seen_at)
            if epoch > self.epoch:
                self.epoch, self.seen_at = epoch, time.monotonic()


def has_passed(moment: float) -> bool:
    return time.monotonic() > moment


def partition(bench: Bench, cluster: Cluster, _tuning: Settings) -> list[float]:
    if not isinstance(cluster, MultiCluster):
        raise HarnessError("a partition needs several hosts")
    monitor = Monitor(
        cluster, bench.scratch / bench.new_topology()[0], build_monitor(bench.scratch / "monitor")
    )
    conf = {
        "bora.availability.delay.millis": 1000 * BOUND_SECONDS,
        "monitor.period.millis": 100,
        "topology.workers": 2,
    }
    cluster.bora("submit", monitor.write(conf))
    monitor.await_stable(20)
    monitor.check_sensors_are_apart()
    freshness, places = Freshness(monitor), [host.place for host in cluster.hosts]
    cluster.network.separate(*places)
    freshness.watch(partial(has_passed, time.monotonic() + PARTITION_SECONDS))
    cluster.network.heal(*places)
    healed, late = time.monotonic(), freshness.epoch
    freshness.watch(lambda: len(monitor.lines("archive")) > late or has_passed(healed + 60))
    catching_up = time.monotonic() - healed
    freshness.watch(partial(has_passed, time.monotonic() + BOUND_SECONDS))
    monitor.kill()
    count, screen = len(monitor.lines("archive")) - 1, monitor.lines("screen")
    if count <= late or not monitor.lines("archive")[:count] == after_undoing(screen)[
        :count
    ] == monitor.undisturbed(count):
        raise WrongResultError("the stable output differs from that of a run with no failure")
    return [freshness.longest_pause, sum(bool(line.get("tentative")) for line in screen), catching_up]


N_BARRIERS = 500_000

SUITE = Suite(
    [
        beside_timely(
            "barrier",
            "Barrier rounds",
            Loop("barrier", [N_BARRIERS], N_BARRIERS, lambda: THREADS * N_BARRIERS),
            1,
        ),
        beside_timely("exchange", "Exchange, packed", exchange(10_000, is_packed=True), 1),
        beside_timely(
            "exchange-singly", "Exchange, a tuple for each number", exchange(500, is_packed=False), None
        ),
        beside_timely(
            "components",
            "Connected components, edges",
            Loop("components", [NODES, EDGES], EDGES, lambda: sum_of_labels(0)),
            1,
        ),
        Workload(
            "incremental",
            [
                Metric("Components as a flow: from scratch", "{:,.0f} ms", None, higher_is_better=False),
                Metric(
                    "Components as a flow: changing 0.1% of the edges",
                    "{:,.1f} ms",
                    None,
                    higher_is_better=False,
                ),
                at_most("Components as a flow: that over from scratch", "{:.2f}%", 5),
            ],
            incremental,
            storm_tunings=[],
            rounds=3,
        ),
        Workload(
            "accumulation",
            [
                Metric("Progress updates, each sent at once", "{:,.0f}", None, higher_is_better=False),
                Metric("Progress updates, accumulated", "{:,.0f}", None, higher_is_better=False),
                Metric("Accumulation cuts the updates by", "{:.1f}", 10, absolute=True),
                Metric("Accumulation cuts the messages by", "{:.1f}", 10, absolute=True),
            ],
            accumulation,
            storm_tunings=[],
            rounds=3,
        ),
        Workload(
            "partition",
            [
                at_most("Partition: the longest wait for a new result", "{:.2f} s", BOUND_SECONDS),
                Metric("Partition: tentative results", "{:,.0f}", None, higher_is_better=False),
                Metric(
                    "Partition: from its end until all is corrected", "{:.2f} s", None, higher_is_better=False
                ),
            ],
            partition,
            storm_tunings=[],
            rounds=3,
            new_cluster=two_hosts,
        ),
    ],
    minutes=3,
)
