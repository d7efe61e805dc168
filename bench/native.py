"""The native suite: C components on Bora, beside the engine suite's Java ones on Storm."""

import json
import re
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from bench import engine
from bench.engine import ACKED, PER_SECOND, PROMPT_SCHEDULING, UNACKED, check_chain, check_words, rate
from bench.workload import SOURCES, Bench, Metric, Report, Workload, WrongResultError
from harness.cluster import Cluster, Settings
from harness.kills import workers_of
from harness.sdk import Vertex, build_components, edge, vertex, write_topology
from harness.stock import StockCluster
from harness.system import read_text

LIBRARY = "./components.so"
LONG_RUN = 10


def program(bench: Bench) -> Path:
    built = bench.scratch / "resources" / "components"
    return built if built.exists() else build_components(SOURCES / "components.c", built.parent)


def submit(
    bench: Bench,
    cluster: Cluster,
    source: Vertex,
    bolts: Sequence[Vertex],
    edges: Sequence[Vertex],
    conf: Settings = ACKED,
) -> str:
    program(bench)
    name, meter = bench.new_topology()
    cluster.bora(
        "submit", write_topology(bench.scratch / f"{name}.yaml", [source], bolts, edges, {**meter, **conf})
    )
    return name


def collect(bench: Bench, cluster: Cluster, name: str, *sinks: str) -> list[Report]:
    """The source's report and then each sink's, which it writes as it closes."""
    report = bench.await_report(cluster, name, suffix=".source.0")
    bench.end(cluster, name, report)
    return [report, *(json.loads(read_text(bench.scratch / f"{name}.{sink}") or "{}") for sink in sinks)]


def chain(bench: Bench, cluster: Cluster, tuning: Settings) -> list[float]:
    name = submit(
        bench.without_jit(),
        cluster,
        vertex("source", [LIBRARY, "source"], ["number"]),
        [vertex("relay", [LIBRARY, "relay"], ["number"]), vertex("sink", [LIBRARY, "sink"])],
        [edge("source", "relay"), edge("relay", "sink")],
    )
    return finish_chain(bench, cluster, name)


def finish_chain(bench: Bench, cluster: Cluster, name: str) -> list[float]:
    source, sink = collect(bench, cluster, name, "sink.0")
    return [rate(check_chain({**source, "received": 0, **sink}))]


def submit_words(bench: Bench, cluster: Cluster, tuning: Settings) -> str:
    return submit(
        bench,
        cluster,
        vertex("source", [LIBRARY, "source", engine.write_sentences(bench)], ["sentence"]),
        [vertex("split", [LIBRARY, "split"], ["word"]), vertex("count", [LIBRARY, "count"], parallelism=2)],
        [edge("source", "split"), edge("split", "count", "FIELDS", "word")],
        {**ACKED, **tuning},
    )


def finish_words(bench: Bench, cluster: Cluster, name: str, *, acked: bool = True) -> Report:
    source, first, second = collect(bench, cluster, name, "count.0", "count.1")
    counts = {"received": sum([*first.values(), *second.values()]), "counts_0": first, "counts_1": second}
    return check_words({**source, **counts}, engine.make_sentences(), acked=acked)


def words(bench: Bench, cluster: Cluster, tuning: Settings) -> list[float]:
    return [rate(finish_words(bench, cluster, submit_words(bench.without_jit(), cluster, tuning)))]


def unacked_words(bench: Bench, cluster: Cluster, _tuning: Settings) -> list[float]:
    conf = {**UNACKED, "bench.deliveries.per.root": engine.WORDS_PER_SENTENCE}
    name = submit_words(bench.without_jit(), cluster, conf)
    return [rate(finish_words(bench, cluster, name, acked=False))]


def pipe(bench: Bench, cluster: Cluster, tuning: Settings) -> list[float]:
    return engine.shell_chain(bench, cluster, tuning, [program(bench), "relay"])


def peak_megabytes(pid: int) -> float:
    found = re.search(r"^VmHWM:\s*(\d+) kB", read_text(Path(f"/proc/{pid}/status")), re.MULTILINE)
    if not found:
        raise WrongResultError("the worker ended while measuring")
    return int(found[1]) * 1024 / 1e6


def lengthen(bench: Bench) -> Bench:
    return replace(bench, window_seconds=LONG_RUN * bench.window_seconds, rest=None)


def watch_memory(bench: Bench, cluster: Cluster, name: str, lead_seconds: float) -> list[float]:
    """The worker's peak after ten windows, and that over its peak after one."""
    [pid] = cluster.wait_for("the worker", lambda: workers_of(cluster, name))
    time.sleep(lead_seconds + bench.window_seconds)
    early = peak_megabytes(pid)
    time.sleep((LONG_RUN - 1) * bench.window_seconds)
    late = peak_megabytes(pid)
    return [late, late / early]


def long_c_words(bench: Bench, cluster: Cluster, tuning: Settings) -> list[float]:
    long = lengthen(bench.without_jit())
    name = submit_words(long, cluster, tuning)
    peaks = watch_memory(bench, cluster, name, long.warmup_seconds)
    return [rate(finish_words(long, cluster, name)), *peaks]


def long_java_words(bench: Bench, cluster: Cluster, tuning: Settings) -> list[float]:
    long = lengthen(bench)
    name = engine.submit_words(long, cluster, tuning)
    long.await_meter(cluster, name, "measuring")
    peaks = watch_memory(bench, cluster, name, 0)
    return [rate(engine.finish_words(long, cluster, name)), *peaks]


def memory(bench: Bench, cluster: Cluster, tuning: Settings) -> list[float]:
    return (long_java_words if isinstance(cluster, StockCluster) else long_c_words)(bench, cluster, tuning)[
        1:
    ]


def growth(label: str) -> Metric:
    return Metric(label, "{:.2f}", 1.1, higher_is_better=False, absolute=True)


CHAIN = Workload(
    "chain",
    [Metric("C chain in the worker, acked", PER_SECOND, 30)],
    chain,
    PROMPT_SCHEDULING,
    storm_measure=engine.chain,
)
WORKLOADS = [
    CHAIN,
    Workload(
        "words",
        [Metric("C words on keyed state (sentences)", PER_SECOND, 10)],
        words,
        PROMPT_SCHEDULING,
        storm_measure=engine.words,
    ),
    Workload("pipe", [Metric("Chain with a C program as relay", PER_SECOND, 20)], pipe, PROMPT_SCHEDULING),
    Workload(
        "memory",
        [
            Metric(
                "Words: peak resident memory",
                "{:.1f} MB",
                20,
                higher_is_better=False,
                strict=True,
                absolute=True,
            ),
            growth("Words: its growth in 10 times as long"),
        ],
        memory,
        PROMPT_SCHEDULING,
        storm_tunings=["defaults"],
    ),
]
