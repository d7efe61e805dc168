"""Load shedding at three times a machine's capacity, beside the same topology with no bound."""

import os
import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from bench.workload import Bench, Metric, Workload, WrongResultError
from harness.cluster import Cluster, Settings
from harness.surge import N_BUCKETS, WINDOW_SIZE, Counts, Surge, build_surge

BOUND_MS = 200
OVERLOAD, RELIEF = 3, 0.5  # of capacity
WATCH_SECONDS = 4
KEEPS_UP = 0.98


@dataclass(frozen=True)
class Output:
    micros: int
    weight: float


@dataclass(frozen=True)
class Job:
    """A parser that feeds every output."""

    parse_micros: int
    outputs: Mapping[str, Output]
    as_children: bool = False

    @property
    def capacity(self) -> float:
        """Tuples a second, if the bolts had every core to themselves."""
        return cores() * 1e6 / (self.parse_micros + sum(each.micros for each in self.outputs.values()))

    def best_output(self, offered: float, n_cores: float) -> float:
        """The optimum of the linear program. For each rate of the parser, that is a knapsack."""

        def output_at(parsed: float) -> float:
            spare, total = n_cores * 1e6 - parsed * self.parse_micros, 0.0
            for each in sorted(self.outputs.values(), key=lambda each: each.micros / each.weight):
                rate = max(min(parsed, spare / each.micros), 0)
                spare, total = spare - rate * each.micros, total + rate * each.weight
            return total

        return max(output_at(offered * step / 10_000) for step in range(10_001))

    def output(self, counts: Mapping[str, Counts]) -> float:
        return sum(each.weight * counts[name].per_second for name, each in self.outputs.items())

    def cores_at_work(self, counts: Mapping[str, Counts]) -> float:
        micros = {"parse": self.parse_micros} | {name: each.micros for name, each in self.outputs.items()}
        return sum(each * counts[name].per_second for name, each in micros.items()) / 1e6

    def p99(self, counts: Mapping[str, Counts]) -> float:
        return max(counts[name].latency_ms(0.99) for name in self.outputs)


JOBS = {
    # The best plan keeps all of the first output, and gives what is left to the second.
    "weights": Job(20, {"alerts": Output(100, 10), "scores": Output(200, 3), "archive": Output(300, 1)}),
    # Even the first does not fit, so the parser must drop.
    "upstream": Job(200, {"alerts": Output(200, 5), "archive": Output(200, 1)}),
    "children": Job(20, {"alerts": Output(100, 10), "archive": Output(500, 1)}, as_children=True),
}


def cores() -> int:
    return len(os.sched_getaffinity(0))


@cache
def program(scratch: Path) -> Path:
    return build_surge(scratch)


def start(job: Job, bench: Bench, cluster: Cluster, bound: Settings) -> Surge:
    surge = Surge(cluster, bench.scratch / bench.new_topology()[0], program(bench.scratch))
    surge.add_spout("source")
    surge.add_bolt("parse", "source", "relay", spin=job.parse_micros)
    for name, each in job.outputs.items():
        surge.add_bolt(name, "parse", "sink", spin=each.micros, is_child=job.as_children)
    shards = dict.fromkeys(["parse", *job.outputs], 2 * cores())
    surge.submit({"bora.elastic.components": shards, **bound})
    surge.offer(RELIEF * job.capacity)
    time.sleep(bench.warmup_seconds / 2)
    return surge


def overload(job: Job, bench: Bench, surge: Surge) -> dict[str, Counts]:
    """From its first moment, so that the time taken to react counts."""
    before = surge.read()
    surge.offer(OVERLOAD * job.capacity)
    time.sleep(bench.window_seconds)
    return surge.since(before)


def seconds_to_last_drop(job: Job, surge: Surge) -> float:
    """At most: when the last tuple that an output lacks was due, after the relief, and the bound."""
    rate, before = RELIEF * job.capacity, surge.read()
    surge.offer(rate)
    time.sleep(WATCH_SECONDS)
    totals = surge.drain()
    if totals["source"].failed:
        raise WrongResultError(f"{totals['source'].failed} trees failed")
    first, taken = before["source"].count, surge.since(before)
    lacking = [
        (window + 1) * WINDOW_SIZE
        for window in range(first // WINDOW_SIZE + 1, totals["source"].count // WINDOW_SIZE)
        if any(taken[name].by_window[window % N_BUCKETS] != WINDOW_SIZE for name in job.outputs)
    ]
    return (max(lacking, default=first) - first) / rate + BOUND_MS / 1000


def measure(job: Job, bench: Bench, cluster: Cluster, _tuning: Settings) -> list[float]:
    weights = {name: each.weight for name, each in job.outputs.items()}
    surge = start(
        job, bench, cluster, {"bora.shedding.latency.millis": BOUND_MS, "bora.shedding.weights": weights}
    )
    shed = overload(job, bench, surge)
    if shed["source"].per_second < KEEPS_UP * OVERLOAD * job.capacity:
        raise WrongResultError("the spout was held back")
    recovery = seconds_to_last_drop(job, surge)
    surge.kill()

    surge = start(job, bench, cluster, {})
    unshed = overload(job, bench, surge)
    surge.kill()
    best = job.best_output(OVERLOAD * job.capacity, job.cores_at_work(unshed))
    ideal = job.best_output(OVERLOAD * job.capacity, cores())
    outputs = [job.output(shed) / best, job.output(unshed) / best, job.output(shed) / ideal]
    return [job.p99(shed), job.p99(unshed), *outputs, recovery]


def metrics(name: str) -> list[Metric]:
    label = f"Shedding, {name}"
    return [
        Metric(f"{label}: p99", "{:,.0f} ms", BOUND_MS, higher_is_better=False, absolute=True),
        Metric(
            f"{label}: p99 with no bound, up to {N_BUCKETS:,}", "{:,.0f} ms", None, higher_is_better=False
        ),
        Metric(f"{label}: weighted output, of the best", "{:.1%}", 0.9, absolute=True),
        Metric(f"{label}: the same with no bound", "{:.1%}", None),
        Metric(f"{label}: weighted output, of the best with no overhead", "{:.1%}", None),
        Metric(
            f"{label}: last drop after the overload", "{:.2f} s", 1, higher_is_better=False, absolute=True
        ),
    ]


WORKLOADS = [
    Workload(f"shed-{name}", metrics(name), partial(measure, job), storm_tunings=[], rounds=3)
    for name, job in JOBS.items()
]
