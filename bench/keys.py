"""A count by key, in Java and in C, over any number of keys and tasks."""

from dataclasses import dataclass

from bench import native
from bench.engine import ACKED, check_totals, counters, expect, rate
from bench.native import LIBRARY
from bench.workload import Bench, Report
from harness.cluster import Cluster, Settings
from harness.sdk import edge, vertex

STRIDE = 7_368_787  # as in Keys.java: a prime, so that tuple n has key n * STRIDE, and each key has its turn


def check_keys(report: Report, keys: int) -> Report:
    """Each counter reports its number of keys, the sum of its counts' squares, and that of key times count.

    The first shows that no key reached two counters. The second is at its least only if the counts are as
    even as can be, and the third then tells which keys have the extra one.
    """
    check_totals(report)
    rounds, remainder = divmod(report["emitted"], keys)
    expected = {
        "keys": min(report["emitted"], keys),
        "squares": remainder * (rounds + 1) ** 2 + (keys - remainder) * rounds**2,
        "weighted": rounds * keys * (keys - 1) // 2 + sum(n * STRIDE % keys for n in range(remainder)),
    }
    for name, total in expected.items():
        expect(f"the counters' sum of {name!r}", sum(counter[name] for counter in counters(report)), total)
    return report


@dataclass(frozen=True)
class Keyed:
    keys: int
    tasks: int  # half are relays, and half counters

    def in_java(self, bench: Bench, cluster: Cluster, tuning: Settings) -> list[float]:
        report = bench.run(cluster, ["keys", str(self.keys), str(self.tasks // 2)], {**ACKED, **tuning})
        return [rate(check_keys(report, self.keys))]

    def in_c(self, bench: Bench, cluster: Cluster, _tuning: Settings) -> list[float]:
        half = self.tasks // 2
        name = native.submit(
            bench.without_jit(),
            cluster,
            vertex("source", [LIBRARY, "keys"], ["word"]),
            [
                vertex("relay", [LIBRARY, "relay"], ["word"], parallelism=half),
                vertex("count", [LIBRARY, "key-count"], parallelism=half),
            ],
            [edge("source", "relay"), edge("relay", "count", "FIELDS", "word")],
            {**ACKED, "bench.keys": self.keys},
        )
        source, *sums = native.collect(bench, cluster, name, *(f"count.{index}" for index in range(half)))
        counts = {f"counts_{index}": each for index, each in enumerate(sums)}
        received = sum(each.get("received", 0) for each in sums)
        return [rate(check_keys({**source, **counts, "received": received}, self.keys))]


FEWER_KEYS, MANY_KEYS = Keyed(100_000, 4), Keyed(1_000_000, 4)
FEWER_TASKS, MANY_TASKS = Keyed(10_000, 20), Keyed(10_000, 200)
