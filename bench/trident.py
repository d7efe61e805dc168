"""Trident's word count. Both ZooKeepers are Storm's own server, and sync each write to the same disk."""

from bench.engine import (
    PER_SECOND,
    PROMPT_SCHEDULING,
    WORDS_PER_SENTENCE,
    check_words,
    make_sentences,
    rate,
    write_sentences,
)
from bench.workload import Bench, Metric, Workload
from harness.cluster import Cluster, Settings

# With the default of a batch in 500 ms, both sides would only wait.
UNTHROTTLED: Settings = {
    "topology.trident.batch.emit.interval.millis": 1,
    "topology.max.spout.pending": 16,
    "bench.deliveries.per.root": WORDS_PER_SENTENCE,
}


def trident_words(bench: Bench, cluster: Cluster, tuning: Settings) -> list[float]:
    report = bench.run(cluster, ["trident-words", write_sentences(bench)], {**UNTHROTTLED, **tuning})
    return [rate(check_words(report, make_sentences()))]


WORKLOAD = Workload(
    "trident", [Metric("Trident word count (sentences)", PER_SECOND, 1)], trident_words, PROMPT_SCHEDULING
)
