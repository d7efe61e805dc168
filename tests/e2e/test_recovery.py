"""What each recovery mode promises, through real deaths of workers under load."""

import json
import os
import random
import resource
import signal

import pytest

from audit import ENDLESS, N_KEYS, PAIR, WINDOW, Audit, tallies_of
from c_ways import SOURCES
from commands import ask
from harness.cluster import running
from harness.multi import Plan
from harness.sdk import build_components, edge, write_topology
from harness.system import kill_and_wait, read_text

slow = pytest.mark.slow
EXACT = {"bora.recovery.precision": "exact"}
PASSIVE = {"bora.recovery.mode": "passive"}
TWIN = {"mode": "active", "deterministic": True}
POSITION = {"numbers": {"state": "snapshot"}}


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return f"{build_components(SOURCES / 'audit.c', tmp_path_factory.mktemp('c'))}.so"


@pytest.fixture
def audit(bora, tmp_path_factory, library):
    return Audit(bora, tmp_path_factory.mktemp("audit"), library)


def chain(audit, components, middle="count", spout="numbers", conf=None):
    """spout -> middle -> sink, each in a worker of its own."""
    edges = [edge(spout, middle, "FIELDS", "key"), edge(middle, "sink")]
    own = (POSITION if spout == "numbers" else {}) | components
    return audit.running(audit.vertex(spout), [audit.vertex(middle), audit.sink()], edges, 3, own, conf)


def running_counts(limit):
    """What `count` emits."""
    return {(number % N_KEYS, number // N_KEYS + 1) for number in range(limit)}


def await_lines(audit, expected):
    audit.cluster.wait_for("the sink's lines", lambda: expected <= set(audit.lines()))


def errors_of(audit):
    return audit.cluster.bora("errors", audit.name, check=False).stdout


# The four modes


@pytest.mark.parametrize("workers", [3, pytest.param(1, marks=slow), pytest.param(2, marks=slow)])
def test_passive_standby_keeps_exact_counts(audit, workers):
    with audit.counting(workers, {}, PASSIVE):
        for component in ["count", "numbers"]:
            audit.kill_under_load(component, witness="recount")
        audit.assert_exact()


@slow
def test_amnesia_forgets_and_goes_on(audit):
    with chain(audit, {"count": {"mode": "amnesia"}}):
        audit.kill_under_load("count")
        audit.await_peace()
        audit.allow(audit.limit + 10 * N_KEYS)
        last = audit.cluster.wait_for("counts", lambda: audit.tallies("count") or None)
        assert sum(count for count, _ in last.values()) < audit.limit
        assert audit.opens().count(("count", "0")) == 2
        assert audit.opens().count(("numbers", "0")) == 1
        counts = {
            row["id"]: row["precision"] for row in ask(audit.cluster, "recovery", audit.name)["components"]
        }
        assert counts == {"numbers": "exact", "count": "gaps", "sink": "gaps"}


@slow
def test_upstream_backup_rebuilds_a_window_from_the_senders_log(audit):
    with chain(audit, {"window": {"mode": "upstream", "history.secs": 1}}, "window", conf={"e2e.pace": 5}):
        audit.allow(15_000)
        audit.await_lines(15_000)  # so that the log has been trimmed, and the replay is not from the start
        audit.kill_under_load("window")
        sums = {(n, sum(range(max(0, n - WINDOW + 1), n + 1))) for n in range(audit.limit)}
        await_lines(audit, sums)
        assert [number for number, _ in audit.lines()].count(0) == 1
        assert audit.opens().count(("numbers", "0")) == 1


def test_a_twin_takes_over_with_no_gap_and_no_duplicate(audit):
    with chain(audit, {"count": TWIN}):
        audit.kill_under_load("count")
        await_lines(audit, running_counts(audit.limit))
        assert len(audit.lines()) == audit.limit
        assert audit.opens().count(("numbers", "0")) == 1
        assert "a twin until now, takes over" in audit.cluster.worker_log(audit.name)


@slow
def test_twins_are_replaced_and_either_side_may_die_again_and_again(audit):
    with audit.counting(3, {"relay": TWIN, "count": TWIN}, PASSIVE):
        for component, role in [
            ("count", "primary"),
            ("count", "twin"),
            ("relay", "primary"),
            ("relay", "twin"),
        ]:
            audit.kill_under_load(component, role, witness="recount")
            audit.await_peace()
        audit.assert_exact()


@slow
def test_a_spout_that_starts_again_from_its_last_ack_loses_nothing(audit):
    with chain(audit, {"relay": {"mode": "upstream", "state": "none"}}, "relay", "queue"):
        for component in ["relay", "queue", "sink"]:
            audit.kill_under_load(component, witness="sink")
        await_lines(audit, {(number % N_KEYS, number) for number in range(audit.limit)})
        audit.cluster.wait_for("the last ack", lambda: audit.mark() == audit.limit)


@slow
def test_such_a_spout_replays_what_a_dead_bolt_held_at_its_checkpoint(audit):
    conf = {"topology.tick.tuple.freq.secs": 3, "topology.message.timeout.secs": 6, "e2e.pace": 2}
    with chain(audit, {"batcher": {"mode": "passive", "state": "none"}}, "batcher", "queue", conf):
        audit.allow(ENDLESS)
        audit.await_lines(1)
        audit.await_checkpoints()
        audit.kill_under_load("batcher", step=100)
        await_lines(audit, {(number % N_KEYS, number) for number in range(audit.limit)})


# Exactness, and who has to start again


@slow
def test_counts_after_100_random_kills_equal_those_of_a_run_with_none(audit, bora, library, tmp_path_factory):
    chance = random.Random(11)
    with audit.counting(3, {}, EXACT):
        for _ in range(100):
            audit.kill_under_load(
                chance.choice(["relay", "count", "recount"]), index=chance.randrange(2), witness="recount"
            )
        audit.assert_exact()
    calm = Audit(bora, tmp_path_factory.mktemp("calm"), library)
    with calm.counting(3, {}, EXACT | {"e2e.pace": 500}):
        calm.allow(audit.limit)
        calm.assert_exact()
    assert len(calm.opens()) == 7
    assert (audit.tallies("count"), audit.tallies("recount")) == (
        calm.tallies("count"),
        calm.tallies("recount"),
    )


@slow
def test_only_the_failed_task_and_those_that_depend_on_it_start_again(audit):
    """One task to a worker: numbers -> relay -> count, and numbers -> beside."""
    bolts = [audit.vertex("relay"), audit.vertex("count"), audit.vertex("beside", "count")]
    edges = [edge("numbers", "relay"), edge("relay", "count"), edge("numbers", "beside")]
    with audit.running(
        audit.vertex("numbers"), bolts, edges, 4, POSITION | {"relay": {"state": "none"}}, EXACT
    ):
        before = len(audit.opens())
        audit.kill_under_load("count", witness="count")
        audit.await_peace()
        assert {name for name, _ in audit.opens()[before:]} == {"count"}

        audit.kill_under_load("relay", witness="count")
        expected = tallies_of(range(audit.limit))
        assert audit.await_tallies("count", expected) == audit.await_tallies("beside", expected) == expected
        assert {name for name, _ in audit.opens()[before:]} == {"count", "relay"}


@slow
@pytest.mark.parametrize("workers", [1, 3])
def test_tuples_in_a_cycle_are_in_its_checkpoints_and_savepoints(audit, workers, tmp_path):
    bolts = [
        audit.vertex("loop", parallelism=2, streams={"default": PAIR, "again": [*PAIR, "laps"]}),
        audit.vertex("count"),
    ]
    edges = [
        edge("numbers", "loop"),
        edge("loop", "loop", stream="again"),
        edge("loop", "count", "FIELDS", "key"),
    ]
    conf = EXACT | {"e2e.pace": 2000, "bora.recovery.interval.millis": 100}
    with audit.running(
        audit.vertex("numbers"), bolts, edges, workers, POSITION | {"loop": {"state": "none"}}, conf
    ):
        for index in [0, 1, 0]:
            audit.kill_under_load("loop", index=index, witness="count", step=300_000)
        folders = (tmp_path / str(attempt) for attempt in range(1000))

        def save_in_flight():
            audit.allow(audit.limit + 300_000)
            folder = next(folders)
            audit.cluster.bora("savepoint", audit.name, folder)
            files = json.loads(read_text(folder / "manifest.json"))["files"]
            return folder if any(file["in_flight"] for file in files) else None

        saved = audit.cluster.wait_for("a savepoint with tuples in the cycle", save_in_flight)
    audit.await_end()
    with audit.running_again("--from", saved):
        expected = tallies_of(range(audit.limit))
        assert audit.await_tallies("count", expected) == expected


# With no master


@slow
@pytest.mark.parametrize("count", [{"mode": "passive"}, TWIN], ids=["passive", "active"])
def test_a_standby_takes_over_from_a_lost_machine_with_every_master_down(
    new_multi, tmp_path_factory, library, count
):
    plans = [Plan(nimbus="bora"), *(Plan(supervisor="bora", slots=1) for _ in range(3))]
    with running(new_multi(*plans)) as cluster:
        audit = Audit(cluster, tmp_path_factory.mktemp("audit"), library)
        with audit.counting(3, {"count": count}, PASSIVE):
            cluster.hosts[0].nimbus.kill()
            audit.allow(ENDLESS)
            audit.await_load("recount")
            pid = audit.tasks("count")[0]["pid"]
            [lost] = [worker.host for worker in cluster.workers() if worker.pid == pid]
            lost.crash()
            audit.await_load("recount")
            audit.stop_soon()
            audit.assert_exact()
            assert lost.workers() == []
            cluster.hosts[0].nimbus.start()


@slow
def test_a_worker_that_freezes_is_left_out_and_later_taken_back(audit):
    with audit.counting(3, {}, PASSIVE | {"bora.link.timeout.millis": 500}):
        audit.allow(ENDLESS)
        audit.await_load("recount")
        pid = audit.tasks("count")[0]["pid"]
        os.kill(pid, signal.SIGSTOP)
        try:
            audit.cluster.wait_for("the standby", lambda: len(audit.tasks("count")) == 2)
            audit.await_checkpoints()
        finally:
            os.kill(pid, signal.SIGCONT)
        audit.await_peace()
        assert audit.tasks("count")[0]["pid"] == pid
        audit.stop_soon()
        audit.assert_exact()


# A durable log


@slow
@pytest.mark.parametrize("workers", [1, 3])
def test_a_source_that_cannot_replay_is_replayed_from_its_durable_log(audit, workers):
    conf = EXACT | {"bora.recovery.interval.millis": 5000}
    with audit.counting(workers, {"sensor": {"durable": True}}, conf, spout="sensor"):
        for component in ["count", "sensor", "recount"]:
            audit.kill_under_load(component, witness="recount")
        audit.cluster.wait_for("the last reading", lambda: audit.mark() == audit.limit)

        def export():
            lines = audit.cluster.bora("export", audit.name, "sensor").stdout.splitlines()
            numbers = [json.loads(line)["values"]["number"] for line in lines]
            return numbers if audit.limit - 1 in numbers else None

        audit.cluster.wait_for("the last reading to be logged", export)
        audit.await_checkpoints(1)
        numbers = export()
        assert len(set(numbers)) == len(numbers)
        assert audit.limit - len(numbers) <= 3 * 2 * 20  # those that a dying spout had read and not sent
        audit.assert_exact(numbers)
        assert "starts from the end of its durable log" in audit.cluster.worker_log(audit.name)


@slow
def test_a_durable_log_keeps_within_its_limit(audit):
    conf = EXACT | {"bora.recovery.durable.max.mb": 1, "e2e.pace": 200}
    with audit.counting(1, {"sensor": {"durable": True}}, conf, spout="sensor"):
        audit.allow(200_000)
        audit.assert_exact()
        assert sum(file.stat().st_size for file in audit.files("*.log")) < 1.2 * 2**20


# Disks


@slow
@pytest.mark.parametrize("harm", ["torn", "corrupt"])
def test_a_damaged_checkpoint_is_reported_and_the_one_before_is_used(audit, harm):
    with audit.counting(1, {}, EXACT):
        audit.allow(20_000)
        audit.await_load("recount", 5000)
        audit.await_checkpoints(3)
        row = audit.tasks("count")[0]
        os.kill(row["pid"], signal.SIGSTOP)
        newest = max(audit.files(f"{row['task']}-*.checkpoint"))
        content = newest.read_bytes()
        newest.write_bytes(content[:-9] if harm == "torn" else content[:40] + b"damage" + content[46:])
        kill_and_wait(row["pid"])
        audit.allow(30_000)
        audit.assert_exact()
        assert f"{newest.name} cannot be used" in errors_of(audit)
        assert newest.with_suffix(".checkpoint.damaged").exists()


@slow
def test_a_disk_that_takes_no_more_fails_checkpoints_and_not_the_topology(audit):
    with audit.counting(2, {}, PASSIVE | {"bora.recovery.log.max.mb": 1, "e2e.pace": 200}):
        pid = audit.tasks("count")[0]["pid"]
        _, hard = resource.prlimit(pid, resource.RLIMIT_FSIZE)
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (100, hard))
        audit.allow(300_000)
        audit.cluster.wait_for("every tuple", lambda: audit.executed("recount") == audit.limit)
        audit.cluster.wait_for(
            "the report",
            lambda: "checkpoints fail" in audit.cluster.bora("status", audit.name, check=False).stdout,
        )
        assert all(answer["log_bytes"] <= 2 * 2**20 for answer in audit.answers().values())

        kill_and_wait(pid)  # the logs no longer reach back to a checkpoint, so the senders roll back too
        audit.assert_exact()
        assert not any("trouble" in answer for answer in audit.answers().values())


# Choosing and refusing


def test_a_precision_gets_the_cheapest_mode_and_a_mode_that_cannot_be_had_is_refused(audit):
    def check(components, conf):
        bolts = [audit.vertex("relay"), audit.vertex("count")]
        edges = [edge("numbers", "relay"), edge("relay", "count", "FIELDS", "key")]
        own = {"topology.workers": 2, "bora.recovery.components": components} | conf
        return write_topology(audit.directory / "t.yaml", [audit.vertex("numbers")], bolts, edges, own)

    chosen = audit.cluster.bora("check", check(POSITION | {"relay": {"state": "none"}}, EXACT))
    assert "a replay rebuilds all that it needs" in chosen.stdout + chosen.stderr
    refused = audit.cluster.bora("submit", check({}, EXACT), check=False)
    assert refused.returncode != 0
    assert "it depends on 'numbers', which starts again from its last ack" in refused.stderr
