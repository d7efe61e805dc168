"""The engine suite: one worker's throughput, latency and start-up."""

import random
import statistics
import string
import subprocess
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from bench.workload import SOURCES, Bench, Metric, Report, Workload, WrongResultError
from harness.cluster import Cluster, Settings
from harness.stock import StockCluster

ACKED: Settings = {"topology.max.spout.pending": 5000}
UNACKED: Settings = {"topology.acker.executors": 0}
# Only shortens the wait for a worker, which is over before the warm-up begins.
PROMPT_SCHEDULING: Settings = {"nimbus.monitor.freq.secs": 2}

WORDS_PER_SENTENCE = 8
PACE_PER_SECOND = 10_000
STARTUP_SAMPLES = 3
STORM_SCHEDULING_SECONDS = 10


def expect(what: str, actual: int, expected: int, may_lack: int = 0) -> None:
    if not expected - may_lack <= actual <= expected:
        raise WrongResultError(f"{what}: {actual}, expected {expected}")


def check_totals(
    report: Report, *, acked: bool = True, deliveries_per_root: int = 1, may_strand: int = 0
) -> None:
    if report["window_completed"] == 0:
        raise WrongResultError("no tuple completed while measuring")
    expect("failed tuples", report["failed"], 0)
    expect("acked tuples", report["acked"], report["emitted"] if acked else 0, may_strand)
    expect("tuples at the sinks", report["received"], report["emitted"] * deliveries_per_root, may_strand)


def check_chain(report: Report, *, acked: bool = True, may_strand: int = 0) -> Report:
    check_totals(report, acked=acked, may_strand=may_strand)
    expect("tuples out of sequence", report["out_of_sequence"], 0)
    return report


def check_words(report: Report, sentences: Sequence[Sequence[str]]) -> Report:
    check_totals(report, deliveries_per_root=WORDS_PER_SENTENCE)
    rounds, remainder = divmod(report["emitted"], len(sentences))
    expected: Counter[str] = Counter()
    for index, sentence in enumerate(sentences):
        for word in sentence:
            expected[word] += rounds + (index < remainder)
    first, second = report["counts_0"], report["counts_1"]
    expect("words that reached both counters", len(first.keys() & second.keys()), 0)
    counted: Counter[str] = Counter(first) + Counter(second)
    expect("words with a wrong count", len((counted - expected) + (expected - counted)), 0)
    return report


def rate(report: Report) -> float:
    return float(report["window_completed"] / report["window_nanos"] * 1e9)


def make_sentences() -> list[list[str]]:
    generator = random.Random(1)
    vocabulary = [
        "".join(generator.choices(string.ascii_lowercase, k=generator.randint(2, 9))) for _ in range(1000)
    ]
    return [generator.choices(vocabulary, k=WORDS_PER_SENTENCE) for _ in range(1000)]


def chain(bench: Bench, cluster: Cluster, tuning: Settings) -> list[float]:
    return [rate(check_chain(bench.run(cluster, ["chain"], {**ACKED, **tuning})))]


def write_sentences(bench: Bench) -> Path:
    text = bench.scratch / "sentences.txt"
    text.write_text("".join(" ".join(sentence) + "\n" for sentence in make_sentences()))
    return text


def submit_words(bench: Bench, cluster: Cluster, tuning: Settings) -> str:
    conf = {**ACKED, **tuning, "bench.deliveries.per.root": WORDS_PER_SENTENCE}
    return bench.submit(cluster, ["words", write_sentences(bench)], conf)


def finish_words(bench: Bench, cluster: Cluster, name: str) -> Report:
    report = bench.await_report(cluster, name)
    bench.end(cluster, name, report)
    return check_words(report, make_sentences())


def words(bench: Bench, cluster: Cluster, tuning: Settings) -> list[float]:
    return [rate(finish_words(bench, cluster, submit_words(bench, cluster, tuning)))]


def unacked(bench: Bench, cluster: Cluster, tuning: Settings) -> list[float]:
    return [rate(check_chain(bench.run(cluster, ["unacked-chain"], {**UNACKED, **tuning}), acked=False))]


def multilang(bench: Bench, cluster: Cluster, tuning: Settings) -> list[float]:
    relay = bench.scratch / "relay"
    subprocess.run(["gcc", "-O2", "-Wall", "-Wextra", "-o", relay, SOURCES / "relay.c"], check=True)
    return shell_chain(bench, cluster, tuning, [relay])


def shell_chain(bench: Bench, cluster: Cluster, tuning: Settings, relay: Sequence[str | Path]) -> list[float]:
    report = bench.run(cluster, ["shell-chain", *relay], {**ACKED, **tuning})
    # With batching on, Storm never flushes the last batch of a ShellBolt's reader thread. Refusing that run
    # would take away Storm's better figure. Bora runs without the setting, and so without the allowance.
    batch_size = int(str(tuning.get("topology.producer.batch.size", 0)))
    return [rate(check_chain(report, may_strand=batch_size))]


def latency(bench: Bench, cluster: Cluster, tuning: Settings) -> list[float]:
    report = check_chain(bench.run(cluster, ["paced-chain", str(PACE_PER_SECOND)], {**ACKED, **tuning}))
    return [report["p99_nanos"] / 1e6, report["window_cpu_nanos"] / report["window_nanos"]]


def startup(bench: Bench, cluster: Cluster, tuning: Settings) -> list[float]:
    conf = {**ACKED, **tuning, "bench.warmup.millis": 0, "bench.window.millis": 1500}
    seconds = []
    origin = time.monotonic()
    for sample in range(STARTUP_SAMPLES):
        if isinstance(cluster, StockCluster) and sample:
            # Back-to-back submissions would fall in step with Storm's scheduler: spread them over its period.
            phase = sample * STORM_SCHEDULING_SECONDS / STARTUP_SAMPLES
            time.sleep((origin + phase - time.monotonic()) % STORM_SCHEDULING_SECONDS)
        report = check_chain(bench.run(cluster, ["paced-chain", str(PACE_PER_SECOND)], conf))
        seconds.append(report["first_tuple_millis"] / 1000)
    return [statistics.median(seconds)]


PER_SECOND = "{:,.0f}/s"
WORKLOADS = [
    Workload("chain", [Metric("Java chain, acked", PER_SECOND, 2.5)], chain, PROMPT_SCHEDULING),
    Workload("words", [Metric("Java words, acked (sentences)", PER_SECOND, 2)], words, PROMPT_SCHEDULING),
    Workload("unacked", [Metric("Java chain, unacked", PER_SECOND, 1)], unacked, PROMPT_SCHEDULING),
    Workload(
        "multilang", [Metric("Chain with a C multilang relay", PER_SECOND, 4)], multilang, PROMPT_SCHEDULING
    ),
    Workload(
        "latency",
        [
            Metric("Chain at 10,000/s: p99 latency", "{:.2f} ms", 1, higher_is_better=False, strict=True),
            Metric("Chain at 10,000/s: CPU", "{:.2f} cores", 1, higher_is_better=False, strict=True),
        ],
        latency,
        rounds=5,  # one stall of a virtual machine decides a single p99
    ),
    Workload(
        "startup",
        [Metric("Submit to first tuple", "{:.2f} s", 0.25, higher_is_better=False)],
        startup,
        storm_tunings=["defaults"],
    ),
]
