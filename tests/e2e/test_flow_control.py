"""Back pressure with no max.spout.pending to help."""

from pathlib import Path

import pytest


@pytest.mark.parametrize("ackers", [0, 1])
def test_a_saturated_cycle_finishes(bora, deploy, ackers):
    """Storm deadlocks on this."""
    roots, copies = 100_000, 8
    with deploy(bora, "Cycle", {"topology.acker.executors": ackers}) as topology:
        topology.await_records(1, "all-acked")
        totals = [(record["count"], record["sum"]) for record in topology.await_records(1, "total")]
        assert totals == [(roots * copies, sum(range(roots)) * copies)]
        assert topology.records("fail") == []
        assert len(topology.records("start")) == 1


def peak_resident_megabytes(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) / 1024


@pytest.mark.slow
def test_slow_bolts_hold_their_spouts_back(bora, deploy):
    """In the seconds that this takes, a spout left alone would emit gigabytes."""
    with deploy(bora, "SlowBolts", {"worker.heap.memory.mb": 192}) as topology:
        for bolt in ("java", "child"):
            topology.await_records(6, "progress", bolt)
            consumed = topology.records("progress", bolt)[-1]["count"]
            emitted = topology.records("progress", f"to-{bolt}")[-1]["count"]
            assert emitted - consumed < 100_000
        [start] = topology.records("start", "to-java")
        assert peak_resident_megabytes(start["pid"]) < 512
