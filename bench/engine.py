"""The engine suite: one worker's throughput, latency and start-up."""

import functools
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
from harness.paths import BUILD, ROOT
from harness.stock import StockCluster

ACKED: Settings = {"topology.max.spout.pending": 5000}
UNACKED: Settings = {"topology.acker.executors": 0}
# These only shorten the waits for a worker to start and to end, which are outside the warm-up and the window.
PROMPT_SCHEDULING: Settings = {"nimbus.monitor.freq.secs": 1, "supervisor.worker.shutdown.sleep.secs": 1}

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


def check_words(report: Report, sentences: Sequence[Sequence[str]], *, acked: bool = True) -> Report:
    check_totals(report, acked=acked, deliveries_per_root=WORDS_PER_SENTENCE)
    rounds, remainder = divmod(report["emitted"], len(sentences))
    expected: Counter[str] = Counter()
    for index, sentence in enumerate(sentences):
        for word in sentence:
            expected[word] += rounds + (index < remainder)
    check_counts(report, expected)
    return report


def counters(report: Report) -> list[Report]:
    """What each task of a counting bolt has reported."""
    return [counts for key, counts in report.items() if key.startswith("counts_")]


def check_counts(report: Report, expected: Counter[str]) -> None:
    counted: Counter[str] = sum(map(Counter, counters(report)), Counter())
    expect("keys that reached two counters", sum(map(len, counters(report))) - len(counted), 0)
    expect("keys with a wrong count", len((counted - expected) + (expected - counted)), 0)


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


def unacked_words(bench: Bench, cluster: Cluster, tuning: Settings) -> list[float]:
    conf = {**UNACKED, **tuning, "bench.deliveries.per.root": WORDS_PER_SENTENCE}
    report = bench.run(cluster, ["unacked-words", write_sentences(bench)], conf)
    return [rate(check_words(report, make_sentences(), acked=False))]


def c_relay(bench: Bench) -> list[str | Path]:
    relay = bench.scratch / "relay"
    if not relay.exists():
        subprocess.run(["gcc", "-O2", "-Wall", "-Wextra", "-o", relay, SOURCES / "relay.c"], check=True)
    return [relay]


@functools.cache
def pystorm_relay() -> list[str | Path]:
    subprocess.run([ROOT / "scripts" / "setup", "--pystorm"], check=True)
    return [BUILD / "pystorm-venv" / "bin" / "python", SOURCES / "peers" / "pystorm_relay.py"]


def multilang(bench: Bench, cluster: Cluster, tuning: Settings) -> list[float]:
    return shell_chain(bench, cluster, tuning, c_relay(bench))


def pystorm(bench: Bench, cluster: Cluster, tuning: Settings) -> list[float]:
    return shell_chain(bench, cluster, tuning, pystorm_relay())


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
CHAIN = Workload("chain", [Metric("Java chain, acked", PER_SECOND, 5)], chain, PROMPT_SCHEDULING)
WORDS = Workload("words", [Metric("Java words, acked (sentences)", PER_SECOND, 4)], words, PROMPT_SCHEDULING)
UNACKED_CHAIN = Workload(
    "unacked", [Metric("Java chain, unacked", PER_SECOND, 2)], unacked, PROMPT_SCHEDULING
)
MULTILANG = Workload(
    "multilang", [Metric("Chain with a C multilang relay", PER_SECOND, 10)], multilang, PROMPT_SCHEDULING
)
LATENCY = Workload(
    "latency",
    [
        Metric("Chain at 10,000/s: p99 latency", "{:.2f} ms", 0.5, higher_is_better=False),
        Metric("Chain at 10,000/s: CPU", "{:.2f} cores", 0.5, higher_is_better=False),
    ],
    latency,
    PROMPT_SCHEDULING,
    rounds=5,  # one stall of a virtual machine decides a single p99
)
STARTUP = Workload(
    "startup",
    [Metric("Submit to first tuple", "{:.2f} s", 0.25, higher_is_better=False)],
    startup,
    storm_tunings=["defaults"],
)
WORKLOADS = [CHAIN, WORDS, UNACKED_CHAIN, MULTILANG, LATENCY, STARTUP]
