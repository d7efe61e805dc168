"""The watching suite: what the dashboard and Prometheus cost a topology."""

import re
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from bench import engine, native
from bench.workload import Bench, Metric, Workload, WrongResultError
from harness.cluster import Cluster, Settings
from harness.system import cpu_seconds
from harness.web import Web

PAIRS = 10
ATTENTION_SECS = 5  # for which the master goes on asking every second after a page has closed
MARGIN_SECS = 5
ACKED = re.compile(r"^bora_spout_acked_total\{.*\} (\d+)$", re.MULTILINE)


@dataclass
class Onlookers:
    """Prometheus, and four tabs: the cluster, and the topology's overview, logs and tuples."""

    web: Web
    topology: str
    spout: str
    seconds: int = 0
    since_ms: int = 0
    seen: Any = None
    tap: Any = None

    def spend_a_second(self) -> None:
        """Makes the requests that the pages do, as often."""
        began, page = time.monotonic(), f"/ui/topology/{self.topology}"
        self.web.request("GET", "/metrics").checked()
        self.web.get("/ui/cluster")
        since_ms = self.since_ms
        for _ in ("overview", "logs", "tuples"):
            for history in self.web.get(f"{page}?tier=0&since_ms={since_ms}")["histories"]:
                self.since_ms = max([self.since_ms, *history["time_ms"]])
            if self.seconds % 10 == 0:
                self.web.get(f"{page}/errors")
        if self.seconds % 2 == 0:
            self.seen = self.web.post(f"{page}/logs", {"seen": self.seen})["seen"]
        caught = self.web.post(
            f"{page}/tap", self.tap or {"component": self.spout, "inputs": False, "most": 20}
        )
        self.tap = caught["next"]
        self.seconds += 1
        time.sleep(max(began + 1 - time.monotonic(), 0))


@dataclass(frozen=True)
class Reading:
    time: float
    acked: int
    daemon_cpu: float
    worker_cpu: float

    @classmethod
    def take(cls, cluster: Cluster) -> "Reading":
        acked = sum(map(int, ACKED.findall(Web.of(cluster).request("GET", "/metrics").checked().text)))
        daemons, workers = cluster.daemon_processes(), cluster.worker_processes()
        return cls(time.monotonic(), acked, sum(map(cpu_seconds, daemons)), sum(map(cpu_seconds, workers)))

    def cost_since(self, start: "Reading") -> tuple[float, float]:
        """CPU seconds per tuple, of the daemon and the worker; and the daemon's cores."""
        if self.acked <= start.acked:
            raise WrongResultError("nothing was acked in a window")
        daemon = self.daemon_cpu - start.daemon_cpu
        return (daemon + self.worker_cpu - start.worker_cpu) / (self.acked - start.acked), daemon / (
            self.time - start.time
        )


def run_window(
    bench: Bench, cluster: Cluster, spend_a_second: Callable[[], None], lead_in: int
) -> tuple[float, float]:
    for _ in range(lead_in):
        spend_a_second()
    start = Reading.take(cluster)
    while time.monotonic() < start.time + bench.window_seconds:
        spend_a_second()
    return Reading.take(cluster).cost_since(start)


def outlasting(bench: Bench) -> Bench:
    """For a topology that runs for as long as `compare` needs it. Each window may run a second over."""
    pair_secs = 2 * (bench.window_seconds + 1) + ATTENTION_SECS / 2 + 1
    return replace(bench, window_seconds=PAIRS * pair_secs + ATTENTION_SECS + MARGIN_SECS)


def compare(bench: Bench, cluster: Cluster) -> list[float]:
    """Watched and unwatched windows of the one topology, in the order W U U W W U."""
    web = Web.of(cluster)
    cluster.wait_for("the first ack", lambda: Reading.take(cluster).acked)
    time.sleep(bench.warmup_seconds)
    topology = web.get("/ui/cluster")["topologies"][0]["id"]
    spout = next(each["id"] for each in web.get(f"/ui/topology/{topology}/graph") if each["spout"])
    onlookers = Onlookers(web, topology, spout)
    ratios, cores = [], []
    for pair in range(PAIRS):
        if pair % 2 == 0:
            watched = run_window(bench, cluster, onlookers.spend_a_second, 0 if pair else 1)
        alone = run_window(bench, cluster, lambda: time.sleep(1), ATTENTION_SECS if pair % 2 == 0 else 0)
        if pair % 2 == 1:
            watched = run_window(bench, cluster, onlookers.spend_a_second, 1)
        ratios.append(watched[0] / alone[0])
        cores.append(watched[1])
    print(f"({min(ratios):.3f} to {max(ratios):.3f}) ", end="", file=sys.stderr)
    return [statistics.median(ratios), 100 * statistics.median(cores)]


def java_words(bench: Bench, cluster: Cluster, tuning: Settings) -> list[float]:
    name = engine.submit_words(outlasting(bench), cluster, tuning)
    figures = compare(bench, cluster)
    engine.finish_words(outlasting(bench), cluster, name)
    return figures


def c_words(bench: Bench, cluster: Cluster, tuning: Settings) -> list[float]:
    name = native.submit_words(outlasting(bench), cluster, tuning)
    figures = compare(bench, cluster)
    native.finish_words(outlasting(bench), cluster, name)
    return figures


def paced(bench: Bench, cluster: Cluster, tuning: Settings) -> list[float]:
    long = outlasting(bench)
    name = long.submit(cluster, ["paced-chain", str(engine.PACE_PER_SECOND)], {**engine.ACKED, **tuning})
    figures = compare(bench, cluster)
    long.end(cluster, name, engine.check_chain(long.await_report(cluster, name)))
    return figures


def metrics(label: str) -> Sequence[Metric]:
    return [
        Metric(
            f"{label}: CPU per tuple, watched over not",
            "{:.3f}",
            1.03,
            higher_is_better=False,
            strict=True,
            absolute=True,
        ),
        Metric(f"{label}: watched daemon, of a core", "{:.2f}%", None, higher_is_better=False),
    ]


WORKLOADS = [
    Workload("words", metrics("Java words"), java_words, storm_tunings=()),
    Workload("c-words", metrics("C words"), c_words, storm_tunings=()),
    Workload("paced", metrics("10,000/s"), paced, storm_tunings=()),
]
