"""What a custom grouping hears of its targets in other workers, as that changes."""

import pytest

from harness.cluster import SLOTS

pytestmark = pytest.mark.slow

WORKERS = SLOTS - 1


@pytest.fixture(scope="module")
def neighbour(bora, deploy):
    """Holds a slot that the topology would like."""
    with deploy(bora, "IdleShellSpout") as topology:
        yield topology


@pytest.fixture(scope="module")
def topology(bora, deploy, neighbour):
    with deploy(bora, "Placement", {"topology.workers": SLOTS, "topology.acker.executors": 0}) as topology:
        yield topology


def test_only_a_target_that_is_behind_has_a_load(topology):
    def is_heard():
        return any(survey["loads"] == [1, 0, 0] for survey in topology.records("survey", "flood"))

    topology.wait_for("a full load on the first target alone", is_heard)


def test_a_worker_that_goes_on_learns_where_tasks_have_moved(bora, topology, neighbour):
    def slots_by_worker():
        return {survey["pid"]: survey["slots"] for survey in topology.records("survey", "witness")}

    topology.wait_for("every survey", lambda: len(slots_by_worker()) == WORKERS)
    before = slots_by_worker()
    assert set(before.values()) == {WORKERS}
    bora.bora("kill", neighbour.name, "-w", "0")
    bora.bora("rebalance", topology.name, "-w", "0")
    topology.wait_for(
        "news in an old worker", lambda: any(slots_by_worker()[pid] > WORKERS for pid in before)
    )
