"""Task hooks, for Java and multilang tasks, and worker hooks."""

import pytest

from harness.cluster import running
from harness.multi import Plan

slow = pytest.mark.slow

JUDGING_MILLIS = 5
AUTO_HOOK = {"topology.auto.task.hooks": ["e2e.scenarios.Watched$Hook"]}
ONE_IN_FOUR = {"topology.stats.sample.rate": 0.25}
COUNT = 16


@pytest.fixture(scope="module", params=[1, pytest.param(2, marks=slow)])
def topology(cluster, deploy, request):
    """It has been killed, after its first COUNT numbers."""
    with deploy(
        cluster, "Watched", AUTO_HOOK | ONE_IN_FOUR | {"topology.workers": request.param}
    ) as topology:
        for source in ("java-source", "shell-source"):
            topology.wait_for(
                f"the outcomes of {source}",
                lambda source=source: len(calls(topology, source, "spoutAck", "spoutFail")) == COUNT,
            )
    topology.wait_for(
        "the hooks to clean up",
        lambda: len([r for r in users_records(topology) if r["call"] == "cleanup"]) == 5,
    )
    return topology


def users_records(topology, kind="auto"):
    return [record for record in topology.records(kind) if not record["component"].startswith("__")]


def calls(topology, component, *names, kind="auto"):
    return [r for r in topology.records(kind, component) if r["call"] in names and r["n"] < COUNT]


@pytest.mark.parametrize("language", ["java", "shell"])
def test_a_hook_hears_every_call(topology, language):
    def heard(component, call):
        found = calls(topology, f"{language}-{component}", call)
        assert all(record["by"] == record["task"] for record in found)
        return sorted(record["n"] for record in found if record.get("stream", "default") == "default")

    everything = list(range(COUNT))
    passed, failed = [n for n in everything if n % 4 != 3], everything[3::4]
    assert heard("source", "emit") == heard("judge", "boltExecute") == everything
    assert heard("judge", "emit") == heard("judge", "boltAck") == heard("source", "spoutAck") == passed
    assert heard("judge", "boltFail") == heard("source", "spoutFail") == failed


def test_an_emit_names_its_targets_and_is_heard_before_its_execution(topology):
    emits = [(r["n"], r["stream"], r["targets"]) for r in calls(topology, "java-judge", "emit")]
    assert emits[:4] == [
        (0, "chosen", ["sink"]),
        (0, "default", ["sink"]),
        (1, "chosen", [None]),
        (1, "default", ["sink"]),
    ]
    for n in range(COUNT):
        story = [
            r["call"] for r in users_records(topology) if r["component"][:4] == "java" and r.get("n") == n
        ]
        assert story[0] == "emit"


def test_latencies_come_at_the_sample_rate(topology):
    for component, names, unsampled in [
        ("java-judge", ["boltExecute"], -1),
        ("java-judge", ["boltAck", "boltFail"], -1),
        ("java-source", ["spoutAck", "spoutFail"], None),
    ]:
        sampled = [r for r in calls(topology, component, *names) if r["millis"] != unsampled]
        assert sorted(record["n"] // 4 for record in sampled) == list(range(COUNT // 4))
        least = JUDGING_MILLIS if component == "java-judge" else 0
        assert all(least <= record["millis"] < 600_000 for record in sampled)


def test_a_hook_that_a_component_adds_hears_the_same(topology):
    def story(kind):
        return [record | {"kind": None} for record in topology.records(kind, "java-judge")]

    topology.wait_for("its clean-up", lambda: story("added")[-1]["call"] == "cleanup")
    assert story("added") == story("auto")
    assert story("added")[0]["call"] == "prepare"


def test_one_component_may_have_topology_debug_alone(topology):
    emitters = {
        line.split("componentId=")[1].split()[0]
        for line in topology.log().splitlines()
        if "Emitting Tuple" in line
    }
    assert emitters == {"java-judge"}


def hooks_told(topology, call, count=2):
    return [record["name"] for record in topology.await_records(count, call, "hook")]


@slow
@pytest.mark.parametrize("runtime", ["bora", pytest.param("storm", marks=pytest.mark.stock)])
def test_worker_hooks_run_in_order_and_share_their_resources(new_multi, deploy, runtime):
    """Storm's worker takes longer than the default of this setting to get to their shutdown."""
    settings = {"supervisor.worker.shutdown.sleep.secs": 15}
    with running(new_multi(Plan(runtime, runtime), settings=settings)) as cluster:
        with deploy(cluster, "WorkerHooks") as topology:
            assert topology.await_records(1, "resource")[0]["value"] == "null, first, second"
        assert hooks_told(topology, "start") == hooks_told(topology, "shutdown") == ["first", "second"]


@slow
def test_a_worker_hook_that_cannot_start_is_named(bora, deploy):
    with deploy(bora, "WorkerHooks", {"e2e.faulty": "start"}) as topology:
        topology.await_log_line("[ERROR]", "the worker hook e2e.scenarios.WorkerHooks$Hook", "no start today")
        assert "no start today" in topology.await_error("__system")
        assert topology.records("start", "source") == []


@slow
def test_a_worker_hook_that_throws_does_not_keep_the_next_from_shutting_down(bora, deploy):
    with deploy(bora, "WorkerHooks", {"e2e.faulty": "shutdown"}) as topology:
        topology.await_records(1, "resource")
    assert hooks_told(topology, "shutdown") == ["first", "second"]
    topology.await_log_line("[ERROR]", "no shutdown today")


@slow
@pytest.mark.stock
def test_worker_hooks_run_in_a_worker_to_which_storms_nimbus_gives_only_an_acker(new_multi, deploy):
    with running(new_multi(Plan(nimbus="storm", supervisor="bora"))) as cluster:
        with deploy(
            cluster, "WorkerHooks", {"topology.workers": 2, "topology.acker.executors": 1}
        ) as topology:
            assert len({record["pid"] for record in topology.await_records(4, "start", "hook")}) == 2
        assert len(hooks_told(topology, "shutdown", 4)) == 4
