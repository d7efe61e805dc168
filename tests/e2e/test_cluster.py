"""No id is lost on three hosts, whatever fails.

One topology runs under load with its spout, relay and sink on a host each. Its message time-out is far longer
than any test, so every replay is the work of fast failure.
"""

import contextlib
import os
import signal
import time

import pytest

from harness.cluster import running
from harness.multi import Plan
from harness.system import is_running
from ledger import ROLES, Ledger
from nimbus import Nimbus, RefusalError

HOSTS = 3
SESSION_SECONDS = 3
SETTINGS = {
    "storm.zookeeper.session.timeout": SESSION_SECONDS * 1000,
    "supervisor.worker.timeout.secs": 6,
    "bora.link.timeout.millis": 2000,
    "topology.min.replication.count": 2,
}
STOCK_NIMBUS_SETTINGS = {
    "storm.zookeeper.session.timeout": 6000,
    "nimbus.task.timeout.secs": 12,
    "nimbus.task.launch.secs": 20,
    "topology.min.replication.count": 1,
    "blacklist.scheduler.tolerance.count": 1000,
}
# A tree fails when its link is lost, and its replay may be caught by the loss of a second link.
MOST_FAILS = 2

slow = pytest.mark.slow


class Stage:
    """Hands one cluster and one topology from test to test, for as long as they are fit."""

    def __init__(self, new_cluster, deploy):
        self._new_cluster = new_cluster
        self._deploy = deploy
        self._cluster_exit = contextlib.ExitStack()
        self._topology_exit = contextlib.ExitStack()
        self._cluster = None
        self._ledger = None

    def ledger(self):
        if not self._cluster:
            self._cluster = self._cluster_exit.enter_context(running(self._new_cluster()))
        if not self._ledger or not is_spread(self._ledger.placement()):
            self._topology_exit.close()
            self._cluster.wait_for("the slots to empty", lambda: not self._cluster.workers())
            deployment = self._deploy(self._cluster, "Ledger", {"topology.workers": len(ROLES)})
            self._ledger = Ledger(self._topology_exit.enter_context(deployment))
            assert is_spread(self._ledger.await_placement())
            self._ledger.settle()
        self._ledger.mark()
        return self._ledger

    def close(self):
        self._cluster_exit.close()  # first, since a broken cluster is slow to kill a topology
        self._topology_exit.close()
        self._cluster = self._ledger = None


def is_spread(placement):
    return len({worker.host for worker in placement.values()}) == len(ROLES)


@pytest.fixture(
    scope="module",
    params=[
        "bora",
        pytest.param("loopback", marks=slow),
        pytest.param("stock-nimbus", marks=[slow, pytest.mark.stock]),
    ],
)
def arrangement(request):
    return request.param


@pytest.fixture(scope="module")
def stage(arrangement, new_multi, deploy):
    def new_cluster():
        if arrangement == "stock-nimbus":
            settings = SETTINGS | STOCK_NIMBUS_SETTINGS
            return new_multi(*[Plan(None, "bora")] * HOSTS, Plan("storm"), settings=settings)
        return new_multi(
            *[Plan("bora", "bora")] * HOSTS, settings=SETTINGS, loopback=arrangement == "loopback"
        )

    with contextlib.closing(Stage(new_cluster, deploy)) as stage:
        yield stage


@pytest.fixture
def ledger(stage, request):
    failures = request.session.testsfailed
    try:
        yield stage.ledger()
    except BaseException:
        stage.close()
        raise
    if request.session.testsfailed > failures:  # its fault may still be there
        stage.close()


@pytest.fixture
def network(ledger):
    if not ledger.cluster.network.is_private:
        pytest.skip("a partition needs network namespaces")
    return ledger.cluster.network


@pytest.fixture
def _bora_masters(arrangement):
    if arrangement == "stock-nimbus":
        pytest.skip("there is one stock Nimbus, and it exits when it loses ZooKeeper")


def masters(cluster):
    return [host for host in cluster.hosts if hasattr(host, "nimbus")]


def await_leader(cluster):
    """Returns the host whose master says that it leads."""

    def leads(host):
        with contextlib.suppress(OSError, RefusalError):
            return Nimbus.on(cluster, host)("getLeader")[1].decode() == host.address

    return cluster.wait_for("a leader", lambda: next(filter(leads, masters(cluster)), None))


def assert_in_command(ledger):
    """The leader's orders reach the spout."""

    def order(method):
        with contextlib.suppress(OSError, RefusalError):
            Nimbus.on(ledger.cluster, await_leader(ledger.cluster))(method, ledger.name)
            return True

    for method in ("deactivate", "activate"):
        count = len(ledger.records(method))
        ledger.wait_for(f"the leader to {method}", lambda method=method: order(method))
        ledger.await_records(count + 1, method)


def assert_undisturbed(ledger, placement):
    ledger.settle()
    assert ledger.placement() == placement
    assert not ledger.fails()


def assert_recovered(ledger, placement, lost):
    """Only the `lost` role cost trees, and their replays waited. `placement` is what should now run."""
    ledger.settle()
    assert ledger.placement() == placement
    fails = ledger.fails()
    assert max(fails.values(), default=0) <= MOST_FAILS
    assert fails or lost == "spout"
    if lost == "relay":
        assert [number for number in fails if number % 2] == [], "these never visited the relay"


def revive(ledger, host):
    for daemon in host.daemons():
        daemon.start()
    ledger.cluster.await_supervisors(HOSTS)


@pytest.mark.parametrize("role", ROLES)
def test_a_killed_worker(ledger, role):
    before = ledger.placement()
    os.kill(before[role].pid, signal.SIGKILL)
    successor = ledger.await_successor(role, before[role])
    assert (successor.host, successor.port) == (before[role].host, before[role].port)
    assert_recovered(ledger, before | {role: successor}, lost=role)
    if role == "spout":
        emits = ledger.records("emit")
        by_pid = [{r["id"] for r in emits if r["pid"] == worker.pid} for worker in (before[role], successor)]
        assert set.intersection(*by_pid), "the successor had nothing to replay"


@slow
def test_two_workers_killed_together(ledger):
    before = ledger.placement()
    for role in ("relay", "sink"):
        os.kill(before[role].pid, signal.SIGKILL)
    successors = {role: ledger.await_successor(role, before[role]) for role in ("relay", "sink")}
    assert_recovered(ledger, before | successors, lost="both")


@pytest.mark.parametrize("role", ["relay", pytest.param("sink", marks=slow)])
def test_a_stopped_worker_that_continues(ledger, role):
    before = ledger.placement()
    os.kill(before[role].pid, signal.SIGSTOP)
    ledger.await_fails()
    os.kill(before[role].pid, signal.SIGCONT)
    assert_recovered(ledger, before, lost=role)


@slow
@pytest.mark.parametrize("role", ["sink", "spout"])
def test_a_stopped_worker_that_is_replaced(ledger, role):
    before = ledger.placement()
    os.kill(before[role].pid, signal.SIGSTOP)
    successor = ledger.await_successor(role, before[role])
    assert not is_running(before[role].pid)
    assert_recovered(ledger, before | {role: successor}, lost=role)


@pytest.mark.parametrize("ending", ["kill", pytest.param("terminate", marks=slow)])
def test_a_restarted_supervisor_adopts_its_worker(ledger, ending):
    before = ledger.placement()
    supervisor = before["relay"].host.supervisor
    getattr(supervisor, ending)()
    ledger.settle()
    supervisor.start()
    assert_undisturbed(ledger, before)

    os.kill(before["relay"].pid, signal.SIGKILL)
    successor = ledger.await_successor("relay", before["relay"])
    assert successor.host == before["relay"].host
    assert_recovered(ledger, before | {"relay": successor}, lost="relay")


@pytest.mark.usefixtures("_bora_masters")
def test_a_killed_leader(ledger):
    before = ledger.placement()
    leader = await_leader(ledger.cluster)
    leader.nimbus.kill()
    ledger.settle()
    assert await_leader(ledger.cluster) != leader
    assert_in_command(ledger)
    leader.nimbus.start()
    assert_undisturbed(ledger, before)


def test_workers_run_and_restart_while_every_master_is_down(ledger):
    before = ledger.placement()
    for host in masters(ledger.cluster):
        host.nimbus.kill()
    assert_undisturbed(ledger, before)

    os.kill(before["sink"].pid, signal.SIGKILL)
    after = before | {"sink": ledger.await_successor("sink", before["sink"])}
    assert_recovered(ledger, after, lost="sink")

    ledger.mark()
    for host in masters(ledger.cluster):
        host.nimbus.start()
    assert_in_command(ledger)
    assert_undisturbed(ledger, after)


@pytest.mark.usefixtures("_bora_masters")
def test_a_zookeeper_restart(ledger):
    before = ledger.placement()
    ledger.cluster.zookeeper.kill()
    ledger.settle()
    ledger.cluster.zookeeper.start()
    assert_in_command(ledger)
    assert_undisturbed(ledger, before)


@slow
@pytest.mark.usefixtures("_bora_masters")
def test_a_zookeeper_outage_that_outlasts_every_session(ledger):
    cluster, before = ledger.cluster, ledger.placement()
    sessions = cluster.zookeeper.sessions()
    cluster.zookeeper.kill()
    end = time.monotonic() + 2.5 * SESSION_SECONDS  # a daemon gives its session up after two time-outs
    while time.monotonic() < end:
        ledger.settle()
    cluster.zookeeper.start()
    cluster.wait_for("the old sessions to expire", lambda: not sessions & cluster.zookeeper.sessions())
    cluster.await_supervisors(HOSTS)
    assert_in_command(ledger)
    assert_undisturbed(ledger, before)


@pytest.mark.parametrize("other", ["sink", pytest.param("spout", marks=slow)])
def test_a_partition_between_two_workers_that_heals(ledger, network, other):
    before = ledger.placement()
    places = [before[role].host.place for role in ("relay", other)]
    network.separate(*places)
    ledger.await_fails()
    network.heal(*places)
    assert_recovered(ledger, before, lost="a link" if other == "sink" else "relay")


@slow
@pytest.mark.parametrize("role", ["spout", "relay"])
def test_a_worker_that_was_cut_off_and_replaced_cannot_disturb_its_successor(ledger, network, role):
    before = ledger.placement()
    old = before[role]
    old.host.supervisor.pause()  # or it would end the old worker as soon as it heard of the new one
    network.partition(old.host.place)
    after = before | {role: ledger.await_successor(role, old)}
    assert after[role].host != old.host
    assert_recovered(ledger, after, lost=role)

    ledger.mark()
    network.heal(old.host.place)
    ledger.await_log_line("tasks have been given to another")
    assert_undisturbed(ledger, after)
    assert is_running(old.pid)
    assert old.pid not in {record["sender"] for record in ledger.recent("received")}

    old.host.supervisor.resume()
    ledger.wait_for("the old worker to end", lambda: not is_running(old.pid))
    ledger.cluster.await_supervisors(HOSTS)
    assert_undisturbed(ledger, after)


@pytest.mark.parametrize("role", ["relay", pytest.param("spout", marks=slow)])
def test_a_lost_machine(ledger, role):
    before = ledger.placement()
    host = before[role].host
    host.crash()
    after = before | {role: ledger.await_successor(role, before[role])}
    assert after[role].host != host
    assert_recovered(ledger, after, lost=role)

    ledger.mark()
    revive(ledger, host)
    ledger.wait_for("the revived machine to drop its old work", lambda: not host.workers())
    assert_undisturbed(ledger, after)
