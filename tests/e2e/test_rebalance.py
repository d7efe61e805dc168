"""`storm rebalance -e` under running workers, and the shards of bora.elastic.components."""

import json
from collections import Counter

import pytest

from harness.cluster import running
from harness.multi import Plan
from nimbus import Nimbus
from test_metrics import V2_TICK, recorder
from test_nimbus import await_leader, places, summaries

SHARDS = "bora.elastic.components"
ELASTIC = {SHARDS: {"count": 16}}
SOURCES, RELAYS, CHILDREN = 4, 8, 4


def rebalance(topology, client="bora", **counts):
    """With the wait of 600 s that the message time-out gives, if there were one."""
    options = [word for item in counts.items() for word in ("-e", "{}={}".format(*item))]
    getattr(topology.cluster, client)("rebalance", topology.name, *options)


def await_progress(topology):
    before = len(topology.records("progress"))
    topology.await_records(before + SOURCES, "progress")


def executors(topology):
    """As the workers count them."""
    status = json.loads(topology.cluster.bora("status", topology.name, "--json").stdout)
    return {component["id"]: component["executors"] for component in status["components"]}


def await_executors(topology, **counts):
    topology.wait_for(f"executors {counts}", lambda: counts.items() <= executors(topology).items())


def pids(topology):
    return {record["pid"] for record in topology.journal()}


def assert_nothing_was_lost(topology):
    await_progress(topology)
    topology.raise_flag("stop")
    topology.await_records(SOURCES, "done")
    assert topology.records("disorder") == []
    assert topology.records("fail", "source") == []
    assert [record["tasks"] for record in topology.records("prepare", "count")] == [16] * 16


@pytest.fixture(scope="class")
def topology(new_bora, deploy):
    with running(new_bora()) as bora, deploy(bora, "Regrouped", ELASTIC) as topology:
        await_progress(topology)
        yield topology


class TestOneWorker:
    """The tests take turns with one topology."""

    def test_an_elastic_bolt_runs_on_and_another_is_made_afresh(self, topology):
        rebalance(topology, "storm", count=5, relay=4, child=1)
        fresh = topology.await_records(2 * RELAYS, "prepare", "relay")[RELAYS:]
        await_executors(topology, count=5, relay=4, child=1)

        assert {record["executed"] for record in fresh} == {0}
        assert sorted(Counter((r["thread"], r["executor"]) for r in fresh).values()) == [2] * 4
        for task in {record["task"] for record in fresh}:
            life = [record["kind"] for record in topology.journal() if record["task"] == task]
            assert life == ["prepare", "hook cleanup", "cleanup", "prepare"]
        assert topology.records("deactivate") == []
        topology.await_log_line("elastic", "count: 2 -> 5 executors", "keep their state")
        topology.await_log_line("elastic", "relay: 2 -> 4 executors", "afresh")

    def test_storms_pages_show_the_new_executors(self, topology):
        nimbus = Nimbus(topology.cluster.port)
        relays = [
            summary for summary in nimbus("getTopologyInfoByName", topology.name)[4] if summary[2] == b"relay"
        ]
        assert [summary[1][2] - summary[1][1] + 1 for summary in relays] == [2] * 4
        assert all(summary[7][1][b":all-time"] for summary in relays)

    def test_a_spout_hears_of_its_pending_tuples_before_it_is_replaced(self, topology):
        rebalance(topology, source=4)
        topology.await_records(2 * SOURCES, "start", "source")
        assert [record["pending"] for record in topology.records("close", "source")] == [0] * SOURCES
        assert len(topology.records("deactivate")) == SOURCES

    def test_what_a_replaced_instance_leaves_unfinished_fails_without_a_time_out(self, topology):
        topology.await_records(2, "received", "hoarder")
        rebalance(topology, hopeful=2)
        topology.await_records(4, "received", "hoarder")
        assert len(topology.records("fail", "hopeful")) == 2

        rebalance(topology, hoarder=2)
        topology.await_log_line("hoarder", "still uses its collector")
        topology.await_records(4, "fail", "hopeful")
        await_progress(topology)
        assert [record["is_own"] for record in topology.records("fail", "hopeful")] == [True] * 4

    def test_rebalances_may_come_faster_than_instances_start(self, topology):
        nimbus = Nimbus(topology.cluster.port)
        for count in (1, 8, 3, 7, 2, 6, 1, 5):
            nimbus(
                "rebalance", topology.name, (None, None, dict.fromkeys(["count", "relay", "source"], count))
            )
        await_executors(topology, count=5, relay=5, source=SOURCES)
        await_progress(topology)

    def test_a_restarted_daemon_adopts_the_worker(self, topology):
        topology.cluster.crash()
        topology.cluster.start()
        rebalance(topology, count=1, child=4)
        topology.await_log_line("count: 5 -> 1 executors")
        assert "restarting" not in topology.cluster.daemon_log()

    def test_through_it_all_no_process_restarted_and_nothing_was_lost(self, topology):
        assert_nothing_was_lost(topology)
        assert len(pids(topology)) == 1 + CHILDREN


def regroup_two_workers(topology):
    await_progress(topology)
    rebalance(topology, count=8, relay=4, child=4, source=4)
    topology.await_records(2 * RELAYS, "prepare", "relay")
    await_progress(topology)
    rebalance(topology, count=2, relay=2)
    topology.await_records(3 * RELAYS, "prepare", "relay")
    await_executors(topology, count=2, relay=2, child=4, source=4)
    assert_nothing_was_lost(topology)
    assert len(pids(topology)) == 2 + CHILDREN
    assert "lost the link" not in topology.log()


@pytest.mark.slow
def test_two_workers_keep_their_tasks_and_their_link(bora, deploy):
    with deploy(bora, "Regrouped", ELASTIC | {"topology.workers": 2}) as topology:
        regroup_two_workers(topology)

        # One executor cannot be in two workers.
        rebalance(topology, count=1)
        assert bora.topologies()[topology.name][0] == "REBALANCING"


@pytest.mark.slow
def test_the_same_under_bora_nimbus(new_multi, deploy):
    with (
        running(new_multi(Plan("bora", "bora"), Plan(None, "bora"))) as cluster,
        deploy(cluster, "Regrouped", ELASTIC | {"topology.workers": 2}) as topology,
    ):
        regroup_two_workers(topology)


@pytest.mark.slow
def test_an_inactive_topology_stays_so(bora, deploy):
    with deploy(bora, "Regrouped", ELASTIC) as topology:
        await_progress(topology)
        bora.bora("deactivate", topology.name)
        topology.await_records(SOURCES, "deactivate")
        rebalance(topology, relay=1, source=1)
        topology.await_records(2 * RELAYS, "prepare", "relay")
        assert bora.topologies()[topology.name][0] == "INACTIVE"
        bora.bora("activate", topology.name)
        assert_nothing_was_lost(topology)


@pytest.mark.slow
def test_without_time_outs_even_the_oldest_held_inputs_are_failed(bora, deploy):
    conf = {"topology.enable.message.timeouts": False, "topology.message.timeout.secs": 1, "hopes": 3500}
    with deploy(bora, "Regrouped", conf) as topology:
        topology.raise_flag("stop")
        topology.await_records(7000, "received", "hoarder")
        rebalance(topology, hoarder=2)
        topology.await_records(7000, "fail", "hopeful")


@pytest.mark.slow
def test_only_the_new_instances_metrics_are_read(bora, deploy):
    consumer = recorder("point", whitelist=["gauge", "metric", "only-in-.*"])
    with deploy(bora, "Regrouped", V2_TICK | {"topology.metrics.consumer.register": [consumer]}) as topology:

        def points(since):
            return {(record["name"], record["value"]) for record in topology.records("point")[since:]}

        def await_points(instances):
            since = len(topology.records("point"))
            expected = {(name, n) for n in instances for name in ("gauge", "metric", f"only-in-{n}")}
            topology.wait_for("every metric", lambda: points(since) >= expected)
            return points(since) - expected

        await_points(range(1, RELAYS + 1))
        rebalance(topology, relay=4)
        await_points(range(RELAYS + 1, 2 * RELAYS + 1))
        assert await_points(range(RELAYS + 1, 2 * RELAYS + 1)) == set()


@pytest.mark.slow
def test_a_stateful_topologys_bolts_are_replaced_between_checkpoints(bora, deploy):
    """Storm's state in memory never gets over a commit that was not prepared."""
    with deploy(bora, "Checkpoints", {"topology.state.checkpoint.interval.ms": 100}) as topology:

        def calls(name):
            return sum(record["name"] == name for record in topology.records("call", "counter"))

        topology.await_records(20, "ack", "source")
        topology.raise_flag("dawdle")
        for count in (1, 2, 1):
            prepared, started = calls("prepare"), calls("init")
            topology.wait_for("a checkpoint", lambda prepared=prepared: calls("prepare") > prepared)
            rebalance(topology, counter=count, relay=count)
            topology.wait_for("new states", lambda started=started: calls("init") == started + 2)
        topology.raise_flag("more")
        topology.await_records(40, "ack", "source")
        assert "Invalid prepared state" not in topology.log()
        assert len(pids(topology)) == 1


@pytest.mark.slow
@pytest.mark.stock
def test_storms_nimbus_takes_over_shards_and_regrouped_executors(new_multi, deploy):
    with running(new_multi(Plan("bora", "bora"), Plan("storm"))) as cluster:
        if not cluster.network.is_private:
            pytest.skip("Storm's Nimbus listens on every address, so a second master needs namespaces")
        first, second = cluster.hosts
        second.nimbus.terminate()
        await_leader(cluster, [first])
        boras, storms = Nimbus.on(cluster, first), Nimbus.on(cluster, second)
        with deploy(cluster, "Regrouped", ELASTIC) as topology:
            await_progress(topology)
            rebalance(topology, count=4)
            before = places(boras, topology.name)
            second.nimbus.start()
            cluster.wait_for("Storm's copies", lambda: summaries(boras)[topology.name][515] == 2)
            first.nimbus.terminate()
            await_leader(cluster, [second])
            assert places(storms, topology.name) == before

            cluster.storm("rebalance", topology.name, "-w", "0", "-e", "count=8")
            topology.await_log_line("count: 4 -> 8 executors")
            assert_nothing_was_lost(topology)
            assert len(pids(topology)) == 1 + CHILDREN


@pytest.mark.slow
@pytest.mark.stock
def test_storms_nimbus_gives_no_shards_but_its_rebalance_restarts_no_worker(new_multi, deploy):
    with running(new_multi(Plan("storm", "bora"))) as cluster:
        with deploy(cluster, "Regrouped", ELASTIC) as topology:
            assert "setNumTasks(16)" in topology.await_error("child")
            assert cluster.workers() == []

        with deploy(cluster, "Regrouped", {SHARDS: {"relay": RELAYS}}) as topology:
            await_progress(topology)
            cluster.storm("rebalance", topology.name, "-w", "0", "-e", "relay=4")
            topology.await_log_line("relay: 2 -> 4 executors", "keep their state")
            await_progress(topology)
            assert len(pids(topology)) == 1 + CHILDREN
            assert len(topology.records("prepare", "relay")) == RELAYS


@pytest.mark.parametrize(
    ("scenario", "shards", "complaint"),
    [
        ("Checkpoints", {"relay": 8}, "under which 'stateful-window' keeps its state in a.Provider"),
        pytest.param("TridentCount", {"b-1": 8}, "partitions of a Trident state", marks=pytest.mark.slow),
        pytest.param("TridentCount", {"spout-feed": 8}, "part of a Trident spout", marks=pytest.mark.slow),
    ],
)
def test_shards_that_would_orphan_state_are_refused(bora, jar, scenario, shards, complaint):
    options = ["-c", f"{SHARDS}={json.dumps(shards)}", "-c", "topology.state.provider=a.Provider"]
    refused = bora.bora("submit", jar, "e2e.Submit", "orphans", scenario, *options, check=False)
    assert complaint in refused.stderr
