"""Load shedding on real workers. Bolts sleep where they can, so that a busy machine changes little."""

import collections
import os
import re

import pytest

from commands import ask
from harness.cluster import running
from harness.multi import Plan
from harness.surge import WINDOW_SIZE, Surge, build_surge
from harness.web import Web

BOUND = {"bora.shedding.latency.millis": 400}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build_surge(tmp_path_factory.mktemp("c"))


class Topology(Surge):
    def shedding(self):
        return ask(self.cluster, "status", self.name, check=False)["shedding"] or {}

    def await_shedding(self, what, condition):
        def probe():
            shedding = self.shedding()
            return shedding if shedding and condition(shedding) else None

        return self.cluster.wait_for(what, probe, 60)

    def await_count(self, component, more):
        before = self.read()
        self.cluster.wait_for("more tuples", lambda: self.since(before)[component].count >= more)
        return self.since(before)


def dropped(shedding):
    return collections.Counter({bolt["id"]: bolt["shed"] for bolt in shedding["bolts"]})


@pytest.fixture
def surge(bora, tmp_path, program):
    surge = Topology(bora, tmp_path, program)
    surge.add_spout("source")
    yield surge
    surge.kill()


def test_each_rule_drops_its_way_and_every_drop_is_acked_counted_and_shown(surge):
    for bolt in ("random", "valued", "windowed"):
        surge.add_bolt(bolt, "source", "sink", sleep=2000)
    surge.add_bolt("child", "source", "sink", sleep=2000, is_child=True)
    surge.add_bolt("quick", "source", "sink")
    drops = {
        "valued": {"by": "value", "field": "priority"},
        "windowed": {"by": "window", "field": "number", "size": WINDOW_SIZE},
        "quick": {"by": "never"},
    }
    surge.submit(BOUND | {"bora.shedding.drops": drops})
    surge.offer(1500)
    surge.await_shedding("drops", lambda each: len(dropped(each)) == 4 and each["level"] == "local")
    priorities = surge.await_count("valued", 400)["valued"].by_priority
    assert sum(priorities[:4]) * 10 < sum(priorities[6:])
    text = surge.cluster.bora("status", surge.name).stdout
    assert "shedding, to keep latency within 400 ms: workers drop what they cannot take" in text
    assert re.search(r"^BOLT +DROPPED +PER SEC +KEPT\nchild +[\d,]+ +[\d,]+ +\d+%$", text, re.MULTILINE)

    totals = surge.drain()
    emitted = totals.pop("source")
    assert (emitted.acked, emitted.failed) == (emitted.count, 0)
    lost = collections.Counter({bolt: emitted.count - each.count for bolt, each in totals.items()})
    assert dropped(surge.await_shedding("an end", lambda each: each["level"] == "none")) == lost
    assert lost["quick"] == 0
    windows = totals["windowed"].by_window[: emitted.count // WINDOW_SIZE]
    assert set(windows) == {0, WINDOW_SIZE}
    assert re.search(
        rf'^bora_bolt_shed_total{{.*component="random".*}} {lost["random"]}$',
        Web.of(surge.cluster).request("GET", "/metrics").text,
        re.MULTILINE,
    )
    assert "dropping tuples, to keep latency within 400 ms" in surge.cluster.worker_log(surge.name)


@pytest.mark.slow
def test_lanes_come_before_drops_and_a_split_task_sheds_too(surge):
    surge.add_bolt("keyed", "source", "keyed-sink", sleep=4000)
    surge.submit({"bora.shedding.latency.millis": 2000, "bora.elastic.max.lanes": 8})
    surge.offer(500)
    surge.await_count("keyed", 750)
    assert surge.shedding()["shed"] == 0

    surge.offer(20_000)
    surge.await_shedding("drops", lambda each: each["shed"] > 0)
    components = ask(surge.cluster, "status", surge.name)["components"]
    assert [each["lanes"] for each in components if each["id"] == "keyed"] == [8]
    totals = surge.drain()
    assert (
        totals["source"].acked == totals["source"].count == totals["keyed"].count + surge.shedding()["shed"]
    )


def test_a_neighbour_drops_what_the_next_worker_could_not_take(surge):
    surge.add_bolt("first", "source", "relay")
    surge.add_bolt("second", "first", "sink", sleep=2000)
    surge.submit(BOUND | {"topology.workers": 2})
    workers = ask(surge.cluster, "status", surge.name)["worker_list"]
    assert not any({"first", "second"} <= set(each["components"]) for each in workers)
    surge.offer(2000)
    surge.await_shedding(
        "the drops to move upstream",
        lambda each: each["level"] == "neighbours" and dropped(each)["first"] > 2 * dropped(each)["second"],
    )
    surge.offer(100)
    surge.await_shedding("an end", lambda each: each["level"] == "none")
    assert surge.drain()["source"].failed == 0


@pytest.mark.slow
def test_a_bolt_that_may_not_drop_is_reported_with_what_it_lacks(surge):
    surge.add_bolt("first", "source", "relay")
    surge.add_bolt("audit", "first", "sink", sleep=2000)
    surge.submit(BOUND | {"bora.shedding.drops": {"audit": {"by": "never"}}})
    surge.offer(1000)
    shedding = surge.await_shedding("a complaint", lambda each: each["late"])
    assert (shedding["shed"], shedding["late"]) == (0, [{"id": "audit", "drops": "never", "lacks": "lanes"}])
    text = surge.cluster.bora("status", surge.name).stdout
    assert "audit cannot keep the bound: it lacks lanes, and may drop nothing." in text


def test_a_wrong_rule_is_refused_at_submission(surge):
    surge.add_bolt("sink", "source", "sink")
    flux = surge.write(BOUND | {"bora.shedding.drops": {"sink": {"by": "value", "field": "rank"}}})
    result = surge.cluster.bora("submit", flux, check=False)
    assert result.returncode != 0
    assert "drop by field 'rank', which stream 'default' of 'source' does not have" in result.stderr


@pytest.mark.slow
def test_java_bolts_drop_by_fields_that_come_by_reference_and_by_kryo(bora, deploy):
    drops = {
        "ranked": {"by": "value", "field": "tier", "keep": ["gold", "tin"]},
        "windowed": {"by": "window", "field": "n", "size": 8},
    }
    with deploy(bora, "Shed", BOUND | {"topology.workers": 2, "bora.shedding.drops": drops}) as topology:
        assert topology.await_outcomes(4000, "source") == (list(range(4000)), [])
        records = topology.records("received")
    assert all(r["values"] == [n := r["values"][0], n // 8, "tin" if n % 4 else "gold"] for r in records)
    by_task = collections.defaultdict(list)
    for record in records:
        by_task[record["component"], record["task"], record["pid"]].append(record["values"])
    assert len({(component, pid) for component, _, pid in by_task}) == 4
    for (component, _, _), tuples in by_task.items():
        assert len(tuples) < 2000
        if component == "ranked":
            tiers = collections.Counter(tier for _, _, tier in tuples)
            assert tiers["gold"] > tiers["tin"]
        else:
            assert set(collections.Counter(pane for _, pane, _ in tuples).values()) == {8}


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="each host needs a core of its own")
def test_the_master_plans_across_two_machines_and_shedding_outlives_it(new_multi, tmp_path, program):
    """One chain is cheap on the first host and dear on the second, and the other the reverse. No worker's own
    plan then fills both."""
    with running(new_multi(Plan("bora", "bora"), Plan(None, "bora"))) as cluster:
        for host, core in zip(cluster.hosts, sorted(os.sched_getaffinity(0)), strict=False):
            os.sched_setaffinity(host.supervisor.pid, {core})
        surge = Topology(cluster, tmp_path, program)
        for chain, first, second in (("a", 500, 2500), ("b", 2000, 200)):
            surge.add_spout(f"source-{chain}")
            surge.add_bolt(f"{chain}1", f"source-{chain}", "relay", spin=first)
            surge.add_bolt(f"{chain}2", f"{chain}1", "sink", spin=second)
        surge.submit(BOUND | {"topology.workers": 2, "bora.placement.moves": False})
        workers = ask(cluster, "status", surge.name)["worker_list"]
        assert any({"a1", "b1"} <= set(each["components"]) for each in workers)
        surge.offer(1000)
        surge.await_shedding("the master's plan", lambda each: each["level"] == "global")

        cluster.hosts[0].nimbus.kill()
        surge.offer(2000)
        counts = surge.await_count("source-a", 4000)
        totals = surge.drain()
        assert counts["a2"].count + counts["b2"].count > 0
        assert totals["a2"].count < totals["source-a"].acked / 2
        assert totals["source-a"].failed == totals["source-b"].failed == 0
