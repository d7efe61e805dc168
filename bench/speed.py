"""The speed suite: every headline target in one run, with the peers and the limits beside it."""

from dataclasses import replace

from bench import alone, cluster, engine, flink, limits, native, timely
from bench.engine import PER_SECOND, PROMPT_SCHEDULING
from bench.keys import FEWER_KEYS, FEWER_TASKS, MANY_KEYS, MANY_TASKS
from bench.workload import LONGEST_WARMUP_SECONDS, Baseline, Measure, Metric, Peer, Suite, Workload

JSON_TUPLE_BYTES = 128  # about what a relay's emit and ack take
NUMBER_TUPLE_BYTES = 32  # a number, a root, an edge and an address
AT_MOST_TWICE_THE_TIME = 0.5
FLAT = 0.9


def without_storm(name: str, label: str, measure: Measure, *rivals: Peer | Baseline) -> Workload:
    return Workload(name, [Metric(label, PER_SECOND, None)], measure, storm_tunings=[], rivals=rivals)


def scaled(name: str, label: str, measure: Measure, smaller: str, its_measure: Measure) -> Workload:
    return without_storm(name, label, measure, Baseline(smaller, its_measure, AT_MOST_TWICE_THE_TIME))


def lengthened(name: str, label: str, measure: Measure, short: Measure) -> Workload:
    metrics = [
        Metric(f"{label}, ten times as long", PER_SECOND, None),
        Metric(f"{label}: peak memory", "{:.1f} MB", None, higher_is_better=False),
        native.growth(f"{label}: its growth"),
    ]
    return Workload(name, metrics, measure, storm_tunings=[], rivals=[Baseline("one window", short, FLAT)])


WORKLOADS = [
    engine.CHAIN,
    replace(native.CHAIN, name="c-chain", rivals=[timely.CHAIN, limits.C_CHAIN]),
    engine.WORDS,
    lengthened("length", "Java words", native.long_java_words, engine.words),
    replace(
        engine.UNACKED_CHAIN,
        storm_tunings=["batching, parallel"],
        keeps_storm=False,
        rivals=[flink.CHAIN, limits.JAVA_CHAIN],
    ),
    Workload(
        "unacked-words",
        [Metric("Java words, unacked (sentences)", PER_SECOND, None)],
        engine.unacked_words,
        PROMPT_SCHEDULING,
        rivals=[replace(flink.WORDS, target=1), limits.JAVA_WORDS],
    ),
    without_storm(
        "c-unacked-words",
        "C words, unacked (sentences)",
        native.unacked_words,
        replace(timely.WORDS, target=2),
        timely.WORDS_WITH_MIMALLOC,
        limits.C_WORDS,
    ),
    replace(engine.MULTILANG, rivals=[alone.C_RELAY, limits.raw_pipes(JSON_TUPLE_BYTES)]),
    without_storm(
        "pystorm", "Chain with a pystorm relay", engine.pystorm, replace(alone.PYSTORM, target=0.9)
    ),
    engine.LATENCY,
    replace(cluster.SPREAD_CHAIN, name="two-workers", rivals=[limits.raw_socket(NUMBER_TUPLE_BYTES)]),
    scaled("keys", "Java, 1,000,000 keys", MANY_KEYS.in_java, "100,000 keys", FEWER_KEYS.in_java),
    scaled("c-keys", "C, 1,000,000 keys", MANY_KEYS.in_c, "100,000 keys", FEWER_KEYS.in_c),
    scaled("tasks", "Java, 200 tasks", MANY_TASKS.in_java, "20 tasks", FEWER_TASKS.in_java),
    scaled("c-tasks", "C, 200 tasks", MANY_TASKS.in_c, "20 tasks", FEWER_TASKS.in_c),
    lengthened("c-length", "C words", native.long_c_words, native.words),
]
SUITE = Suite(
    WORKLOADS, minutes=45, warmup_seconds=LONGEST_WARMUP_SECONDS, window_seconds=2, rounds=5, keeps_warm=True
)
