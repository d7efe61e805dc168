"""Several workers of one topology on one node: each way to die is explained, and costs only that worker."""

import os
import signal
import socket

import pytest

from harness.cluster import running
from harness.system import is_running


@pytest.fixture(scope="module")
def bora(new_bora):
    cluster = new_bora()
    cluster.settings["supervisor.worker.timeout.secs"] = 8
    with running(cluster):
        yield cluster


@pytest.fixture(scope="module")
def topology(bora, deploy):
    conf = {"topology.workers": 3, "topology.worker.childopts": "-Xmx64m -XX:-HeapDumpOnOutOfMemoryError"}
    with deploy(bora, "Restarts", conf) as topology:
        topology.await_outcomes(5, "source")
        yield topology


def throwers_worker(topology):
    return topology.await_records(1, "turn", "thrower")[-1]["pid"]


def await_only_replacement(bora, topology, victim, *phrases):
    """The daemon's log has the phrases in one line, and the spout's worker has been left alone."""
    topology.wait_for("another worker", lambda: throwers_worker(topology) != victim)
    [line] = [line for line in bora.daemon_log().splitlines() if f"pid {victim}, " in line]
    assert [phrase for phrase in phrases if phrase not in line] == [], line
    assert not is_running(victim)
    [source] = topology.records("start", "source")
    assert is_running(source["pid"])


def test_a_signal_is_named_with_the_components_that_it_cost(bora, topology):
    victim = throwers_worker(topology)
    os.kill(victim, signal.SIGKILL)
    explanation = "was ended by signal 9 (Killed); it ran thrower on slot"
    await_only_replacement(bora, topology, victim, explanation)
    assert explanation in bora.bora("errors", topology.name).stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flag", "cause"), [("throw", "IllegalStateException: asked to throw"), ("hoard", "OutOfMemoryError")]
)
def test_a_component_that_brings_its_worker_down_is_named(bora, topology, flag, cause):
    victim = throwers_worker(topology)
    topology.raise_flag(f"{flag}-{victim}")
    await_only_replacement(bora, topology, victim, "thrower failed: ", cause)
    assert cause in topology.await_error("thrower")


@pytest.mark.slow
def test_a_stopped_worker_is_killed_and_replaced(bora, topology):
    victim = throwers_worker(topology)
    topology.await_records(len(topology.records("turn")) + 2, "turn")  # and so it has sent a heartbeat
    os.kill(victim, signal.SIGSTOP)
    await_only_replacement(bora, topology, victim, "sent no heartbeat for 8 s", "it ran thrower")


@pytest.mark.slow
def test_a_taken_slot_is_explained_and_used_once_it_is_free(new_bora, deploy):
    bora = new_bora()
    del bora.settings["supervisor.slots.ports"][2:]
    port = bora.settings["supervisor.slots.ports"][0]
    squatter = socket.create_server(("127.0.0.1", port))
    with squatter, running(bora), deploy(bora, "Restarts", {"topology.workers": 2}) as topology:
        error = topology.await_error("__system")
        assert f"port {port} " in error
        assert "stop the program that uses it, or change supervisor.slots.ports" in error
        squatter.close()
        topology.await_outcomes(5, "source")
