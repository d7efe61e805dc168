"""The longest pause in acks while `storm rebalance -e` changes two bolts' executors."""

import ctypes
import mmap

from bench.engine import ACKED, PROMPT_SCHEDULING, expect
from bench.operations import at_most
from bench.stages import kill, note
from bench.workload import Bench, Workload
from harness.cluster import Cluster, Settings
from harness.stock import StockCluster

PER_SECOND = 2000
TASKS = 8
EXECUTORS = (2, 4, 1, 3, 1)


class Gauges(ctypes.Structure):
    """What `Pulse` keeps in a mapped file."""

    _fields_ = tuple(
        (name, ctypes.c_int64)
        for name in (
            "acked",
            "failed",
            "out_of_sequence",
            "relays_prepared",
            "last_ack_nanos",
            "longest_gap_nanos",
        )
    )


def await_acks(cluster: Cluster, gauges: Gauges, seconds: float) -> None:
    goal = gauges.acked + seconds * PER_SECOND
    cluster.wait_for("acks", lambda: gauges.acked >= goal)


def pause_millis(cluster: Cluster, name: str, gauges: Gauges, executors: int) -> float:
    """`count` is elastic and keeps its tasks. Those of `relay` are made afresh, which shows the change."""
    prepared = gauges.relays_prepared
    gauges.longest_gap_nanos = 0
    cluster.storm("rebalance", name, "-w", "0", "-e", f"relay={executors}", "-e", f"count={executors}")
    cluster.wait_for("the new executors", lambda: gauges.relays_prepared >= prepared + TASKS)
    await_acks(cluster, gauges, 0.5)
    return float(gauges.longest_gap_nanos / 1e6)


def measure(bench: Bench, cluster: Cluster, tuning: Settings) -> list[float]:
    is_storm = isinstance(cluster, StockCluster)
    path = bench.scratch / f"gauges-{next(bench.serial_numbers)}"
    path.write_bytes(bytes(Gauges()))
    with path.open("r+b") as file:
        gauges = Gauges.from_buffer(mmap.mmap(file.fileno(), 0))
    conf = {**ACKED, **tuning, "bench.gauges": str(path), "bora.elastic.components": {"count": TASKS}}
    name = bench.submit(cluster, ["pulse", str(PER_SECOND), str(TASKS)], conf)
    await_acks(cluster, gauges, bench.warmup_seconds / 4)
    pauses = [pause_millis(cluster, name, gauges, count) for count in EXECUTORS[: 1 if is_storm else None]]
    note(f"({', '.join(f'{pause:,.1f}' for pause in pauses)} ms)")
    if not is_storm:  # whose new worker starts from nothing
        expect("failed tuples", gauges.failed, 0)
        expect("tuples out of their key's order", gauges.out_of_sequence, 0)
    kill(cluster, name)
    return [max(pauses)]


WORKLOAD = Workload(
    "rebalance",
    [at_most("Rebalance: longest pause in acks", "{:,.1f} ms", 50)],
    measure,
    PROMPT_SCHEDULING,
    storm_tunings=["defaults"],
)
