"""Moves while a topology runs, and `bora plan`, on two hosts that each declare part of a core."""

import os
import shlex
from pathlib import Path

import pytest

from c_ways import SOURCES
from census import EXACT, Census
from commands import NOT_FOUND, ask, fails
from harness.cluster import running
from harness.multi import Plan
from harness.pipelines import Pipelines
from harness.sdk import build_components
from harness.surge import build_surge

CORES = 0.4
SETTINGS = {
    "bora.supervisor.cores": CORES,
    "bora.supervisor.fairness": False,
    "bora.placement.window.secs": 6,
    "bora.placement.cooldown.secs": 1,
}
SPINS = dict.fromkeys(["one", "two", "three"], 2000)
ALL = {"bora.placement.movable": "all"}


def pin(pid, core):
    """The workers that a supervisor starts inherit this."""
    for thread in Path(f"/proc/{pid}/task").iterdir():
        os.sched_setaffinity(int(thread.name), {core})


@pytest.fixture(scope="module")
def cluster(new_multi):
    with running(new_multi(Plan("bora", "bora"), Plan(None, "bora"), settings=SETTINGS)) as cluster:
        cores = sorted(os.sched_getaffinity(0))
        for host, core in zip(cluster.hosts, (cores[0], cores[-1]), strict=True):
            pin(host.supervisor.pid, core)
        yield cluster


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build_surge(tmp_path_factory.mktemp("c"))


@pytest.fixture
def place(cluster, tmp_path, program):
    """Returns the pipelines, inactive, and two bolts that share a machine."""
    made = []

    def make(conf, spins=SPINS):
        made.append(Pipelines(cluster, tmp_path / tmp_path.name, program, spins))
        made[-1].place(conf)
        return made[-1], made[-1].crowds()[0]

    yield make
    for pipelines in made:
        pipelines.kill()


def crowd(pipelines, bolts):
    for bolt in bolts[:2]:
        pipelines.load(bolt, 0.38 * CORES)
    pipelines.activate()


def plan_of(cluster, name):
    [topology] = ask(cluster, "plan", name)["topologies"]
    return topology


def await_parting(pipelines, bolts):
    """Returns the master's reason, once both take tuples again."""
    cluster = pipelines.cluster
    reason = cluster.wait_for("a move", pipelines.moves, timeout=90)[0]
    hosts = pipelines.hosts()
    assert hosts[bolts[0]] != hosts[bolts[1]]

    def is_measured_apart():
        steps = plan_of(cluster, pipelines.name).get("path", {}).get("steps", [])
        return steps and all(hosts.get(step["component"], step["host"]) == step["host"] for step in steps)

    cluster.wait_for("the new workers", is_measured_apart)
    before = pipelines.read()
    cluster.wait_for("tuples", lambda: all(pipelines.since(before)[bolt].count for bolt in bolts[:2]))
    return reason


def await_obstacle(cluster, name, kind):
    """Returns the move that has only this in its way, and the reason."""

    def probe():
        moves = plan_of(cluster, name)["moves"]
        return [move for move in moves if [each["kind"] for each in move["obstacles"]] == [kind]]

    move = cluster.wait_for(f"a move that lacks only {kind}", probe, timeout=60)[0]
    return move, move["obstacles"][0]["reason"]


def test_a_shift_that_lasts_moves_an_executor_to_the_lighter_machine(cluster, place):
    pipelines, bolts = place(ALL)
    assert "nothing would move, since it is not active" in cluster.bora("plan").stdout
    crowd(pipelines, bolts)
    heavy = pipelines.hosts()[bolts[0]]
    assert f"which restarts both workers, since {heavy} has been " in await_parting(pipelines, bolts)


def test_plan_shows_the_machines_and_refuses_an_unknown_name(cluster):
    machines = ask(cluster, "plan")["machines"]
    assert {each["host"]: (each["cores"], each["free_slots"]) for each in machines} == {
        host.address: (CORES, 2) for host in cluster.hosts
    }
    assert "nothing" in fails(cluster, NOT_FOUND, "plan", "nothing")


@pytest.mark.slow
def test_what_would_lose_state_stays_and_plan_gives_the_line_that_allows_it(cluster, place):
    pipelines, bolts = place({"bora.placement.movable": ["one"]})
    workers = cluster.workers()
    crowd(pipelines, bolts)
    move, reason = await_obstacle(cluster, pipelines.name, "consent")
    assert (move["cause"], move["component"] in bolts, move["live"]) == ("shift", True, False)
    assert "as it would lose its memory" in reason
    text = cluster.bora("plan", pipelines.name).stdout
    assert "would not move: " in text
    assert "its critical path takes" in text

    before = pipelines.read()
    cluster.wait_for("two more rounds", lambda: pipelines.since(before)[bolts[0]].count > 400)
    assert (pipelines.moves(), cluster.workers()) == ([], workers)

    pipelines.kill()
    option = shlex.split(reason.partition("submit the topology with ")[2])
    cluster.bora("submit", *option, pipelines.write({"topology.workers": 2}))
    cluster.wait_for("its workers", lambda: len(cluster.workers()) == 2)
    for bolt in SPINS:
        pipelines.load(bolt, 0)
    crowd(pipelines, bolts := pipelines.crowds()[0])
    await_parting(pipelines, bolts)


@pytest.mark.slow
def test_a_topology_can_switch_moves_off(cluster, place):
    pipelines, bolts = place(ALL | {"bora.placement.moves": False})
    crowd(pipelines, bolts)
    assert "false in the topology's settings" in await_obstacle(cluster, pipelines.name, "switch")[1]
    assert pipelines.moves() == []


@pytest.mark.slow
def test_a_whole_worker_moves_to_a_free_slot(cluster, place, tmp_path, program):
    """Another topology, which may not be moved, crowds its machine."""
    others, _ = place({})
    lone = Pipelines(cluster, tmp_path / "lone", program, {"only": 2000})
    lone.place(ALL | {"topology.workers": 1})
    try:
        [before] = cluster.workers(lone.name)
        neighbour = next(bolt for bolt, host in others.hosts().items() if host == before.host.address)
        for pipelines, bolt in ((others, neighbour), (lone, "only")):
            pipelines.load(bolt, 0.36 * CORES)
            pipelines.activate()
        [line] = cluster.wait_for("a move", lone.moves, timeout=90)
        assert f"moving the worker on {before.host.address}:{before.port} to " in line
        cluster.wait_for(
            "it to arrive",
            lambda: [each.host != before.host for each in cluster.workers(lone.name)] == [True],
        )
        counts = lone.read()
        cluster.wait_for("tuples", lambda: lone.since(counts)["only"].count)
    finally:
        cluster.bora("kill", lone.name, "-w", "0", check=False)


@pytest.mark.slow
def test_an_executor_on_the_critical_path_leaves_the_core_that_it_waits_for(place):
    """Their machine is not crowded, but each tuple of the one comes together with one of the other."""
    pipelines, bolts = place(ALL, dict.fromkeys(SPINS, 12_500))
    pipelines.load(bolts[0], 0.05)
    pipelines.load(bolts[1], 0.15)
    pipelines.activate()
    assert "since the critical path would fall from" in await_parting(pipelines, bolts)


@pytest.mark.slow
def test_under_recovery_modes_a_move_is_live_and_keeps_exact_state(cluster, place, tmp_path):
    """Another topology, which may not be moved, crowds one of its machines."""
    pipelines, bolts = place({})
    for bolt in bolts[:2]:
        pipelines.load(bolt, 0.1)
    pipelines.activate()
    heavy = pipelines.hosts()[bolts[0]]

    census = Census(cluster, tmp_path / "counting", f"{build_components(SOURCES / 'census.c', tmp_path)}.so")
    flags = {f"e2e.{flag}": "/" for flag in ("lull", "burden")}
    try:
        census.submit(census.write(0, {"count": 2, "recount": 2}, conf=EXACT | flags))
        workers = cluster.workers()

        def guests():
            tasks = ask(cluster, "recovery", census.name, check=False)["tasks"]
            return [task for task in tasks if task["running"] and not task["at_home"]]

        moved = cluster.wait_for("a task to move", guests, timeout=90)
        assert all(not task["worker"].startswith(f"{heavy}:") for task in moved)
        assert f", live, since {heavy} has been " in cluster.daemon_log()
        assert (cluster.workers(), pipelines.moves()) == (workers, [])
        census.check_exact([0])
        assert census.report("recount") == census.report("count")
    finally:
        cluster.bora("kill", census.name, "-w", "0", check=False)


@pytest.mark.slow
def test_plan_foresees_a_rebalance_by_measured_costs(cluster, place):
    pipelines, bolts = place({"bora.placement.profile.secs": 4})
    crowd(pipelines, bolts)
    workers = cluster.workers()

    def foreseen():
        rebalance = plan_of(cluster, pipelines.name).get("rebalance", {"workers": []})
        hosts = {bolt: each["host"] for each in rebalance["workers"] for bolt in each["components"]}
        return hosts and hosts[bolts[0]] != hosts[bolts[1]]

    cluster.wait_for("a placement that parts them", foreseen, timeout=60)
    text = cluster.bora("plan", pipelines.name).stdout
    assert "`bora rebalance` would place its tasks thus" in text
    assert cluster.workers() == workers


def test_plan_says_what_a_topology_lacks(cluster, tmp_path, program):
    pipelines = Pipelines(cluster, tmp_path / "greedy", program, SPINS)
    cluster.bora("submit", pipelines.write({"topology.component.resources.map": {"gpu.count": 1}}))
    try:
        text = cluster.bora("plan", pipelines.name).stdout
        assert "Waiting for resources" in text
        assert "gpu.count" in text
    finally:
        pipelines.kill()
