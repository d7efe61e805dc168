"""Remote lanes and `bora drain`, on three hosts under load. c/census.c has the components."""

import json
import os
import signal

import pytest

from audit import ENDLESS, Audit
from c_ways import SOURCES
from census import EXACT, Census
from commands import NOT_FOUND, REFUSED, ask, fails
from harness.cluster import running, write_settings
from harness.multi import Plan, elections_won
from harness.sdk import build_components
from harness.system import free_ports
from nimbus import Nimbus

N_SHARDS = 8
SETTINGS = {"bora.supervisor.cores": 1, "storm.zookeeper.session.timeout": 2000}


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return f"{build_components(SOURCES / 'census.c', tmp_path_factory.mktemp('c'))}.so"


@pytest.fixture(scope="module")
def cluster(new_multi, tmp_path_factory):
    plans = [Plan("bora", "bora"), Plan("bora", "bora"), Plan(None, "bora")]
    cluster = new_multi(*plans, settings=SETTINGS)
    cluster.environment["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("home"))
    with running(cluster):
        yield cluster


def place_of(worker):
    return f"{worker.host.address}:{worker.port}"


def host_of(place):
    return place.partition(":")[0]


def leader_of(cluster):
    [address] = [each["host"] for each in ask(cluster, "nodes")["masters"] if each["leader"]]
    return next(host for host in cluster.hosts if host.address == address)


class Borrower(Census):
    """`count` is one executor, which wants more than a core while it is burdened."""

    def start(self, n_workers, conf=None, n_executors=1):
        own = {
            "topology.workers": n_workers,
            "topology.executor.receive.buffer.size": 4096,
            "bora.elastic.components": {"count": N_SHARDS},
            "e2e.lull": str(self.directory / "lull"),
            "e2e.burden": str(self.directory / "burden"),
        }
        self.submit(
            self.write(0, {"count": n_executors}, gate=["/"], conf=own | (EXACT if conf is None else conf))
        )

    def start_remote(self, conf=None):
        """Returns the worker that is the shards' home."""
        self.burden(False)
        self.start(3, EXACT | {"bora.elastic.remote": ["count"]} | (conf or {}))
        [home] = self.await_shards("to start", lambda places: len(places) == 1)
        return home

    def burden(self, is_on):
        """Without it the load is light, so that even a busy machine has room for it."""
        (self.directory / ("burden" if is_on else "lull")).touch()
        (self.directory / ("lull" if is_on else "burden")).unlink(missing_ok=True)

    def tasks(self):
        report = ask(self.cluster, "recovery", self.name, check=False)
        return [task for task in report["tasks"] if task["running"]]

    def await_shards(self, what, condition):
        def probe():
            places = [task["worker"] for task in self.tasks() if task["component"] == "count"]
            return set(places) if len(places) == N_SHARDS and condition(set(places)) else None

        return self.cluster.wait_for(f"the shards {what}", probe, timeout=60)

    def starts(self):
        return {task["task"]: (task["worker"], task["starts"]) for task in self.tasks()}

    def executed_abroad(self):
        answer = json.loads(
            Nimbus.on(self.cluster, leader_of(self.cluster))("boraRecovery", 2, self.row()["id"], "{}")
        )
        tasks = [task for worker in answer["workers"] for task in worker.get("recovery", {}).get("tasks", [])]
        return sum(task["executed"] for task in tasks if not task["at_home"])

    def worker_at(self, place):
        return next(each for each in self.cluster.workers() if place_of(each) == place)


@pytest.fixture
def census(cluster, tmp_path, library):
    census = Borrower(cluster, tmp_path, library)
    yield census
    census.kill()
    for node in ask(cluster, "nodes")["supervisors"]:
        cluster.bora("drain", "--undo", node["id"])


def masters_log(cluster):
    return "".join(host.nimbus.log() for host in cluster.hosts[:2])


def replace_leader(cluster):
    old = leader_of(cluster)
    [new] = [host for host in cluster.hosts[:2] if host != old]
    won = elections_won(new.nimbus)
    old.nimbus.kill()
    cluster.wait_for("a new leader", lambda: elections_won(new.nimbus) > won)
    old.nimbus.start()


# ---- Remote lanes ----


@pytest.mark.slow
def test_an_overloaded_executor_borrows_cores_and_gives_them_back_under_another_leader(cluster, census):
    home = census.start_remote()
    before, workers = census.starts(), cluster.workers()
    census.burden(True)
    census.await_shards("to spread", lambda places: len(places) > 1)
    assert f"from {host_of(home)} to " in masters_log(cluster)
    moved = {task for task, start in census.starts().items() if start != before[task]}
    assert 0 < len(moved) < N_SHARDS

    cluster.wait_for("a borrowed lane to work", lambda: census.executed_abroad() > 1000)
    census.burden(False)
    replace_leader(cluster)
    assert census.await_shards("to be found", bool) != {home}
    census.await_shards("to come home", lambda places: places == {home})
    assert "since their home has room again" in masters_log(cluster)
    others = {task["task"] for task in census.tasks() if task["component"] != "count"}
    after = census.starts()
    unmoved = {task for task in before if after[task] == before[task]}
    assert others < unmoved
    assert cluster.workers() == workers
    census.check_exact([0])


@pytest.mark.slow
def test_shards_that_are_child_processes_borrow_cores_too(census):
    census.library = census.library.removesuffix(".so")
    census.start_remote({"bora.recovery.state": "snapshot"})
    census.burden(True)
    census.await_shards("to spread", lambda places: len(places) > 1)
    census.burden(False)
    census.check_exact([0])


@pytest.mark.slow
@pytest.mark.parametrize("victim", ["home", "lender"])
def test_killing_either_side_of_a_move_loses_nothing(cluster, census, victim):
    home = census.start_remote()
    n_lines = masters_log(cluster).count("since the cores of")
    census.burden(True)
    cluster.wait_for(
        "a move to be ordered", lambda: masters_log(cluster).count("since the cores of") > n_lines
    )
    order = next(
        line
        for line in reversed(masters_log(cluster).splitlines())
        if f"{census.name}-" in line and "since the cores of" in line
    )
    lender = next(each for each in cluster.workers() if f"to {each.host.address}," in order)
    place = home if victim == "home" else place_of(lender)
    for _ in range(2):  # as the shards leave, and again once they have arrived
        pid = census.worker_at(place).pid
        os.kill(pid, signal.SIGKILL)
        cluster.wait_for(
            "a new worker", lambda pid=pid: len({each.pid for each in cluster.workers()} - {pid}) == 3
        )
        census.await_shards("to spread", lambda places: {home, place} <= places and len(places) > 1)
    census.burden(False)
    census.check_exact([0])


# ---- Draining ----


def marks(cluster):
    return [line.split()[1] for line in cluster.bora("nodes").stdout.splitlines() if "(" in line]


def await_empty(cluster, address):
    cluster.wait_for(
        "its workers to end", lambda: all(each.host.address != address for each in cluster.workers())
    )


def restart_supervisor(host, settings):
    host.supervisor.kill()
    write_settings(host.conf_dir, host.settings | settings)
    host.supervisor.start()


@pytest.mark.parametrize("n_workers", [3, pytest.param(2, marks=pytest.mark.slow)])
def test_drain_empties_a_node_and_keeps_exact_state(cluster, census, n_workers):
    census.start(n_workers)
    [address] = map(host_of, census.await_shards("to start", bool))
    staying = {each for each in cluster.workers() if each.host.address != address}
    notes = cluster.bora("drain", address).stderr
    assert "has left\n" in notes
    assert notes.endswith(f"drained {address}\n")
    assert marks(cluster) == ["(drained)"]
    await_empty(cluster, address)

    def has_come_back():
        tasks = census.tasks()
        return len(tasks) == N_SHARDS + 3 and all(task["at_home"] for task in tasks)

    cluster.wait_for("the tasks to come back to their worker", has_come_back)
    assert staying < set(cluster.workers())
    census.check_exact([0])
    cluster.bora("drain", "--undo", address)
    assert marks(cluster) == []


@pytest.mark.slow
def test_a_lender_is_drained_with_the_shards_that_it_has(cluster, census):
    home = census.start_remote()
    census.burden(True)
    lender = min(census.await_shards("to spread", lambda places: len(places) > 1) - {home})
    cluster.bora("drain", host_of(lender))
    await_empty(cluster, host_of(lender))
    census.burden(False)
    census.check_exact([0])


@pytest.mark.slow
@pytest.mark.parametrize("role", ["twin", "primary"])
def test_drain_takes_either_side_of_an_active_standby(cluster, tmp_path_factory, role):
    library = f"{build_components(SOURCES / 'audit.c', tmp_path_factory.mktemp('c'))}.so"
    audit = Audit(cluster, tmp_path_factory.mktemp("audit"), library)
    twin = {"count": {"mode": "active", "deterministic": True}}
    with audit.counting(3, twin, {"bora.recovery.mode": "passive"}, parallelism=1):
        audit.allow(ENDLESS)
        audit.await_load("recount")
        pid = audit.tasks("count", role)[0]["pid"]
        [address] = [each.host.address for each in cluster.workers() if each.pid == pid]
        try:
            cluster.bora("drain", address)
            await_empty(cluster, address)
        finally:
            cluster.bora("drain", "--undo", address)
        audit.await_peace()
        audit.await_load("recount")
        audit.stop_soon()
        audit.assert_exact()
    audit.await_end()


@pytest.mark.slow
def test_the_next_leader_finishes_a_drain_that_had_nowhere_to_go(cluster, census):
    census.start(5, n_executors=2)
    hosts = sorted(cluster.hosts, key=lambda host: len(host.workers()))
    drained = hosts[-1].address
    result = cluster.bora("drain", drained, check=False)
    assert result.returncode == REFUSED
    assert f"{drained} still has 1 worker with nowhere to go: add a supervisor" in result.stderr
    assert marks(cluster) == ["(draining)"]
    census.await_load()

    replace_leader(cluster)
    roomier = hosts[0]
    ports = roomier.settings["supervisor.slots.ports"]
    restart_supervisor(roomier, {"supervisor.slots.ports": [*ports, *free_ports(1)]})
    await_empty(cluster, drained)
    census.check_exact([0])
    census.kill()
    restart_supervisor(roomier, {})


@pytest.mark.slow
def test_a_recovering_topology_with_one_worker_is_restarted_from_a_savepoint(cluster, census):
    census.start(1)
    [before] = cluster.workers()
    assert "restarts from a savepoint" in cluster.bora("drain", before.host.address).stderr
    [after] = cluster.workers()
    assert after.host != before.host
    census.await_load()
    census.check_exact([0])


@pytest.mark.slow
def test_other_topologies_move_and_are_told_what_they_lose(cluster, census):
    assert "see `bora nodes`" in fails(cluster, NOT_FOUND, "drain", "nowhere")
    census.start(1, conf={})
    [before] = cluster.workers()
    assert "what it held in memory is lost" in cluster.bora("drain", before.host.address).stderr
    await_empty(cluster, before.host.address)
    census.await_load()
