"""The shapes suite: large tuples, many keys, long and wide graphs, and the Yahoo benchmark's shape."""

import itertools
from dataclasses import replace
from functools import partial

from bench import cluster as cluster_suite
from bench import flink, limits, native, yahoo
from bench.engine import ACKED, PER_SECOND, PROMPT_SCHEDULING, check_chain, rate
from bench.keys import MANY_KEYS, MANY_TASKS
from bench.native import LIBRARY
from bench.workload import LONGEST_WARMUP_SECONDS, Bench, Measure, Metric, Suite, Workload
from harness.cluster import Cluster, Settings
from harness.sdk import edge, vertex

PAYLOAD_BYTES = 1024
COMPONENTS = 50


def payloads(bench: Bench, cluster: Cluster, tuning: Settings) -> list[float]:
    return [rate(check_chain(bench.run(cluster, ["payloads"], {**ACKED, **tuning})))]


def c_payloads(bench: Bench, cluster: Cluster, _tuning: Settings) -> list[float]:
    fields = ["number", "payload"]
    name = native.submit(
        bench.without_jit(),
        cluster,
        vertex("source", [LIBRARY, "payloads"], fields),
        [vertex("relay", [LIBRARY, "payload-relay"], fields), vertex("sink", [LIBRARY, "payload-sink"])],
        [edge("source", "relay"), edge("relay", "sink")],
    )
    return native.finish_chain(bench, cluster, name)


def components(bench: Bench, cluster: Cluster, tuning: Settings) -> list[float]:
    return [rate(check_chain(bench.run(cluster, ["long-chain", str(COMPONENTS)], {**ACKED, **tuning})))]


def c_components(bench: Bench, cluster: Cluster, _tuning: Settings) -> list[float]:
    relays = [f"relay{number}" for number in range(COMPONENTS - 2)]
    name = native.submit(
        bench.without_jit(),
        cluster,
        vertex("source", [LIBRARY, "source"], ["number"]),
        [
            *(vertex(relay, [LIBRARY, "relay"], ["number"]) for relay in relays),
            vertex("sink", [LIBRARY, "sink"]),
        ],
        [edge(*pair) for pair in itertools.pairwise(["source", *relays, "sink"])],
    )
    return native.finish_chain(bench, cluster, name)


def rate_of(label: str) -> list[Metric]:
    return [Metric(label, PER_SECOND, None)]


def twins(name: str, label: str, java: Measure, c: Measure) -> list[Workload]:
    return [
        Workload(name, rate_of(f"{label}, Java"), java, PROMPT_SCHEDULING),
        Workload(f"c-{name}", rate_of(f"{label}, C"), c, PROMPT_SCHEDULING, storm_measure=java),
    ]


WORKLOADS = [
    *twins("payloads", "1 KB payloads", payloads, c_payloads),
    *twins("keys", f"{MANY_KEYS.keys:,} keys", MANY_KEYS.in_java, MANY_KEYS.in_c),
    *twins("components", f"{COMPONENTS} components", components, c_components),
    *twins("tasks", f"{MANY_TASKS.tasks} tasks", MANY_TASKS.in_java, MANY_TASKS.in_c),
    Workload("yahoo", rate_of("Yahoo's shape, Java"), yahoo.measure, PROMPT_SCHEDULING, rivals=[flink.YAHOO]),
    replace(
        cluster_suite.SPREAD_CHAIN,
        name="two-workers",
        metrics=rate_of("1 KB payloads over two workers, Java"),
        measure=partial(cluster_suite.chain, shape="payloads"),
        rivals=[limits.raw_socket(PAYLOAD_BYTES)],
    ),
]
SUITE = Suite(
    WORKLOADS, minutes=25, warmup_seconds=LONGEST_WARMUP_SECONDS, window_seconds=2, rounds=5, keeps_warm=True
)
