"""Lanes follow the load, and nothing else changes."""

import contextlib
import re
from pathlib import Path

import pytest

from harness.cluster import running

SHARDS = 16
OWN_TASKS = 4
MACHINE_LANES = 8
CONF = {
    "bora.elastic.components": {"count": SHARDS},
    "topology.max.spout.pending": 300,
    "topology.tick.tuple.freq.secs": 1,
}


@pytest.fixture(scope="module")
def bora(new_bora):
    """The cores are stated, so that what else runs on this machine does not count."""
    cluster = new_bora()
    cluster.settings |= {"bora.supervisor.max.lanes": MACHINE_LANES, "bora.supervisor.cores": 64}
    with running(cluster):
        yield cluster


def threads(topology, component):
    [start] = topology.await_records(1, "start", "source")
    names = []
    for file in Path(f"/proc/{start['pid']}/task").glob("*/comm"):
        with contextlib.suppress(OSError):
            names.append(file.read_text())
    return sum(name.startswith(f"{component}:") for name in names)


def await_lanes(topology, count):
    topology.wait_for(f"{count} lanes", lambda: threads(topology, "count") == count)


def await_serving(topology, count):
    def serving():
        return {record["name"] for record in topology.records("thread")}

    topology.wait_for(f"tuples from {count} threads", lambda: len(serving()) >= count)


def drain(topology):
    """Returns how many tuples there were."""
    (topology.directory / "go").unlink()
    topology.raise_flag("report")
    [drained] = topology.await_records(1, "drained")
    assert topology.records("fault") == topology.records("fail") == []
    return drained["count"]


def test_lanes_come_with_the_load_and_go_with_it(bora, deploy):
    with deploy(bora, "Elastic", {**CONF, "bora.elastic.max.lanes": 6}) as topology:
        topology.raise_flag("go")
        await_serving(topology, 6)
        topology.await_log_line("elastic: count:", "lanes, since", "tuples wait")
        topology.await_log_line("elastic: count:", "moved", "since one of")
        assert len({tick["task"] for tick in topology.await_records(SHARDS, "tick")}) == SHARDS
        assert (threads(topology, "count"), threads(topology, "check")) == (6, 1)

        total = drain(topology)
        await_lanes(topology, 1)
        topology.await_log_line("-> 1 lane, since it no longer needs them")

        topology.raise_flag("go")
        await_lanes(topology, 6)
        bora.bora("kill", topology.name, "-w", "0")
        cleanups = topology.await_records(SHARDS, "cleanup")
        assert len({cleanup["task"] for cleanup in cleanups}) == len(cleanups) == SHARDS
        assert sum(cleanup["count"] for cleanup in cleanups) > total
        assert topology.records("fault") == []


@pytest.mark.slow
def test_workers_share_the_machines_lanes_through_a_supervisors_death(bora, deploy):
    with deploy(bora, "Elastic", CONF) as first, deploy(bora, "Elastic", CONF) as second:
        first.raise_flag("go")
        await_lanes(first, MACHINE_LANES - 1)
        second.raise_flag("go")
        for topology in (first, second):
            await_lanes(topology, MACHINE_LANES // 2)
        first.await_log_line("since other executors need them more", "limited by machine lanes")

        bora.crash()
        await_lanes(first, MACHINE_LANES)
        bora.start()
        for topology in (first, second):
            await_lanes(topology, MACHINE_LANES // 2)
        assert re.search("grants its own lanes.*grants lanes again", first.log(), re.DOTALL)
        assert drain(first) > 0
        await_lanes(second, MACHINE_LANES - 1)
        assert drain(second) > 0


def test_a_java_bolt_that_is_not_named_keeps_its_thread(bora, deploy):
    conf = {**CONF, "bora.elastic.components": {}}
    with deploy(bora, "Elastic", conf) as topology:
        topology.raise_flag("go")
        await_serving(topology, 1)
        topology.await_records(OWN_TASKS, "tick")
        assert drain(topology) > 0
        assert len({record["name"] for record in topology.records("thread")}) == 1
