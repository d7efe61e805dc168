"""The speed suite: every headline target in one run, with the peers and the limits beside it."""

from dataclasses import replace

from bench import alone, cluster, engine, native
from bench.engine import PER_SECOND, PROMPT_SCHEDULING
from bench.workload import Metric, Suite, Workload

WORKLOADS = [
    engine.CHAIN,
    replace(native.CHAIN, name="c-chain"),
    engine.WORDS,
    engine.UNACKED_CHAIN,
    Workload(
        "unacked-words",
        [Metric("Java words, unacked (sentences)", PER_SECOND, None)],
        engine.unacked_words,
        PROMPT_SCHEDULING,
    ),
    Workload(
        "c-unacked-words",
        [Metric("C words, unacked (sentences)", PER_SECOND, None)],
        native.unacked_words,
        storm_tunings=[],
    ),
    replace(engine.MULTILANG, rivals=[alone.C_RELAY]),
    Workload(
        "pystorm",
        [Metric("Chain with a pystorm relay", PER_SECOND, None)],
        engine.pystorm,
        storm_tunings=[],
        rivals=[replace(alone.PYSTORM, target=0.9)],
    ),
    engine.LATENCY,
    replace(cluster.SPREAD_CHAIN, name="two-workers"),
]
SUITE = Suite(WORKLOADS, minutes=25, warmup_seconds=6, window_seconds=2, rounds=5, keeps_storm=True)
