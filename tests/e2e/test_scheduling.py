"""How `bora up` shares its slots and resources among topologies."""

import pytest

from commands import Topology, ask
from harness.cluster import running
from harness.system import free_ports

MEMORY = "topology.component.resources.offheap.memory.mb"


@pytest.fixture
def bora(new_bora):
    cluster = new_bora()
    cluster.settings |= {"supervisor.slots.ports": free_ports(3), "supervisor.memory.capacity.mb": 1000}
    with running(cluster):
        yield cluster


@pytest.fixture
def submit(bora, tmp_path_factory):
    """Each topology has three executors."""
    return lambda name, conf: Topology(bora, tmp_path_factory.mktemp(name), conf, ())


def await_pids(topology, count):
    def pids(status):
        return {worker["pid"] for worker in status["worker_list"] if worker["health"] == "healthy"}

    return pids(topology.await_status(f"{count} workers", lambda status: len(pids(status)) == count))


def test_a_topology_short_of_slots_spreads_when_it_is_rebalanced(bora, submit):
    neighbour = submit("neighbour", {})
    topology = submit("wide", {"topology.workers": 3})
    assert f"{topology.id}: Running on 2 of 3 workers: add a supervisor" in bora.daemon_log()
    before = await_pids(topology, 2)

    neighbour.kill()
    assert f"{topology.id}: Running on 2 of 3 workers: rebalance it" in bora.daemon_log()
    bora.crash()
    bora.start()
    assert await_pids(topology, 2) == before

    bora.bora("rebalance", topology.name, "-w", "0")
    topology.wait_for("one worker to go on", lambda: len(await_pids(topology, 3) & before) == 1)
    spread = await_pids(topology, 3)
    bora.bora("rebalance", topology.name, "-w", "0", "-n", "2")
    topology.wait_for("one worker to go on", lambda: len(await_pids(topology, 2) & spread) == 1)


def test_a_topology_waits_for_the_memory_that_it_reserves(bora, submit):
    first = submit("first", {MEMORY: 200})
    second = submit("second", {MEMORY: 150})
    assert [first.row()["workers"], second.row()["workers"]] == [1, 0]
    assert "reserves 150 of memory.mb" in str(ask(bora, "status", second.name, check=False))
    first.kill()
    await_pids(second, 1)
