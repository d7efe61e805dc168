"""Storm's Kafka spout reads a backlog from a broker of its own, into a sink that checks every record."""

import functools
import math
from pathlib import Path

from bench.engine import ACKED, PER_SECOND, PROMPT_SCHEDULING, expect, rate
from bench.workload import EXCHANGE, SOURCES, Bench, Metric, Program, Report, Workload
from harness.cluster import Cluster, Settings
from harness.jars import build_jar
from harness.kafka import kafka_beside

# The topic is filled beforehand, so that no producer takes the worker's cores. The warm-up and the window are
# therefore numbers of records: this many for each of their seconds.
RECORDS_PER_SECOND = 250_000
# Not timed: at the topic's end the spout blocks in its polls, and hears of acks late.
TAIL = 20_000
PARTITIONS = 4
GROUP = "bench"
SLOWEST_PER_SECOND = 20_000


@functools.cache
def program(scratch: Path) -> Program:
    """A jar apart, since Kafka's client would add 26 MB to every other workload's submission."""
    jar = build_jar(scratch / "kafka.jar", [SOURCES / "java", EXCHANGE], libraries=["kafka-client"])
    return Program(jar, "bench.KafkaToSink")


def records_for(seconds: float) -> int:
    return math.ceil(seconds * RECORDS_PER_SECOND / PARTITIONS) * PARTITIONS


def check_records(report: Report, total: int) -> Report:
    expect("failed records", report["failed"], 0)
    expect("records at the sink", report["received"], total)
    expect("records out of sequence", report["out_of_sequence"], 0)
    return report


def kafka_to_sink(bench: Bench, cluster: Cluster, tuning: Settings) -> list[float]:
    warmup, window = records_for(bench.warmup_seconds), records_for(bench.window_seconds)
    total = warmup + window + TAIL
    counts = {"bench.warmup.records": warmup, "bench.window.records": window, "bench.records": total}
    with kafka_beside(cluster) as broker:
        topic = broker.new_topic("numbers", PARTITIONS)
        topic.append(total)
        arguments = [broker.address, topic.name, str(PARTITIONS), GROUP]
        name = bench.submit(cluster, arguments, {**ACKED, **counts, **tuning}, program(bench.scratch))
        report = check_records(bench.await_report(cluster, name, total / SLOWEST_PER_SECOND), total)
        ends = [total // PARTITIONS] * PARTITIONS
        cluster.wait_for("every record's offset to be committed", lambda: topic.committed(GROUP) == ends)
        bench.end(cluster, name, report)
    return [rate(report)]


WORKLOAD = Workload(
    "kafka", [Metric("Kafka to a sink, acked", PER_SECOND, 1)], kafka_to_sink, PROMPT_SCHEDULING
)
