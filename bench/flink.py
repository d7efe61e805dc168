"""Apache Flink as a peer: the jobs of bench/peers/flink, in a local cluster."""

import functools
import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from bench import yahoo
from bench.engine import WORDS_PER_SENTENCE, check_chain, check_words, make_sentences, rate, write_sentences
from bench.programs import read_report, run_together
from bench.workload import JVM_OPTIONS, SOURCES, Bench, Peer, Report
from harness.cluster import Settings
from harness.jars import API, build_jar, library
from harness.paths import java_tool

SETTINGS: Settings = {
    "pipeline.object-reuse": True,
    "pipeline.generic-types": False,  # a job that would fall back on Kryo is refused
    "rest.bind-address": "127.0.0.1",
    "rest.bind-port": 0,
    "jobmanager.bind-host": "127.0.0.1",
    "taskmanager.bind-host": "127.0.0.1",
}
TUNINGS: Mapping[str, Settings] = {f"parallelism {count}": {"parallelism.default": count} for count in (1, 2)}
WARMUP_SECONDS = 8
SHARED_SOURCES = [SOURCES / "java" / "bench" / f"{name}.java" for name in ("Ads", "Counter", "Meter")]


@functools.cache
def class_path(scratch: Path) -> Path:
    """Storm's shaded libraries are there for the JSON parser that both sides use."""
    folder = scratch / "flink"
    folder.mkdir()
    for jar in [*library("flink").glob("*.jar"), *API.glob("storm-shaded-deps-*.jar")]:
        (folder / jar.name).symlink_to(jar)
    build_jar(scratch / "jobs.jar", [SOURCES / "peers" / "flink", *SHARED_SOURCES], api=folder).replace(
        folder / "jobs.jar"
    )
    return folder / "*"


def run(bench: Bench, shape: Sequence[str | Path], conf: Settings) -> Report:
    name, meter = bench.warm_within(WARMUP_SECONDS).new_topology()
    options = [*JVM_OPTIONS, f"-Djava.io.tmpdir={bench.scratch}", "-cp", str(class_path(bench.scratch))]
    settings = json.dumps({**meter, **SETTINGS, **conf})
    run_together(bench, [[java_tool("java"), *options, "bench.FlinkJobs", settings, *shape]])
    return read_report(bench.scratch / name)


def chain(bench: Bench, tuning: Settings) -> list[float]:
    return [rate(check_chain(run(bench, ["chain"], tuning), acked=False))]


def words(bench: Bench, tuning: Settings) -> list[float]:
    conf = {**tuning, "bench.deliveries.per.root": WORDS_PER_SENTENCE}
    report = run(bench, ["words", write_sentences(bench)], conf)
    return [rate(check_words(report, make_sentences(), acked=False))]


def ads(bench: Bench, tuning: Settings) -> list[float]:
    """It is timed by the views that reach the windows."""
    report = run(bench, ["yahoo", *yahoo.write_data(bench)], tuning)
    return [rate(yahoo.check_windows(report, report["sources"], acked=False)) * len(yahoo.EVENT_TYPES)]


CHAIN, WORDS, YAHOO = (Peer("Flink", "flink", measure, TUNINGS) for measure in (chain, words, ads))
