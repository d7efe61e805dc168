"""Task numbering, the TopologyContext, task hooks and the worker's JVM settings."""

import json
from pathlib import Path

import pytest

from harness.paths import STORM_HOME

SINK = "żółć"
TASKS = ["Source", "__acker", "b-10", "b-9", "b-9", "probe", "probe", "probe", "probe", SINK, SINK]
CONF = {
    "e2e.setting": "topology",
    "topology.auto.task.hooks": ["e2e.scenarios.Context$TaskHook"],
    "topology.worker.childopts": "-De2e.topology.option=set",
    "topology.component.resources.onheap.memory.mb": 96,
}


@pytest.fixture(scope="module")
def topology(cluster, deploy):
    with deploy(cluster, "Context", CONF) as topology:
        yield topology


@pytest.fixture(scope="module")
def probes(topology):
    """What each task of the probe saw, by task id."""
    return {record["task"]: record["seen"] for record in topology.await_records(4, "context")}


@pytest.fixture(scope="module")
def seen(probes):
    return probes[6]


def test_tasks_are_numbered_in_the_order_of_component_names(seen):
    assert seen["task_to_component"] == {str(task): name for task, name in enumerate(TASKS, start=1)}
    assert seen["probe_tasks"] == [6, 7, 8, 9]
    assert sorted(task for task in seen["worker_tasks"] if task > 0) == list(range(1, len(TASKS) + 1))


def test_components_see_the_topology_as_submitted(seen):
    assert seen["components"] == ["Source", "b-10", "b-9", "probe", SINK]
    assert seen["raw_bolts"] == ["b-10", "b-9", "probe", SINK]
    assert seen["streams"] == ["default", "side"]
    assert seen["output_fields"] == {"default": ["n"], "side": ["x", "y"]}
    assert seen["input_fields"] == {"Source": {"default": ["n"]}}


def test_sources_and_targets(seen):
    context = json.loads(seen["json"])
    assert context["source->stream->grouping"] == {"Source": {"default": {"type": "FIELDS", "fields": ["n"]}}}
    assert context["stream->target->grouping"] == {
        "default": {SINK: {"type": "FIELDS", "fields": []}},
        "side": {"b-10": {"type": "ALL"}, "b-9": {"type": "SHUFFLE"}},
    }


def test_tasks_of_an_executor_share_its_data_but_not_their_own(probes):
    assert {task: seen["index"] for task, seen in probes.items()} == {6: 0, 7: 1, 8: 2, 9: 3}
    assert {task: seen["first_in_executor"] for task, seen in probes.items()} == {6: 6, 7: 6, 8: 8, 9: 8}
    assert [seen["task_data"] for seen in probes.values()] == [None] * 4


def test_an_executor_keeps_one_thread(topology, probes):
    assert probes[6]["thread"] == probes[7]["thread"] != probes[8]["thread"] == probes[9]["thread"]
    for record in topology.await_records(2, "execute"):
        assert record["thread"] == probes[record["task"]]["thread"]


def test_the_worker_is_described(topology, seen):
    status, tasks, workers, _uptime, topology_id, *_ = topology.cluster.topologies()[topology.name]
    assert (status, tasks, workers) == ("ACTIVE", str(len(TASKS)), "1")
    assert seen["storm_id"] == topology_id
    assert seen["port"] in topology.cluster.settings["supervisor.slots.ports"]
    assert seen["has_resources"]
    assert seen["has_pid_file"]
    assert seen["context_loader_sees_jar"]


def test_settings_are_layered(topology, seen):
    assert seen["default_setting"] == 32768
    assert seen["topology_name"] == topology.name
    assert seen["message_timeout"] == 600
    assert seen["setting"] == "component"


def test_shared_resources(seen):
    assert seen["resource"] == "set before prepare"
    assert seen["shared_executor"] == "works"


def test_childopts_apply(seen):
    assert seen["cluster_option"] == f"port-{seen['port']}"
    assert seen["topology_option"] == "set"


def test_the_heap_is_the_sum_of_the_executors_requests(seen):
    executors = 9
    assert seen["heap_mb"] == 96 * executors


def test_storms_classes_come_from_the_fetched_copy(seen):
    assert Path(seen["storm_jar"]).parent.samefile(STORM_HOME / "lib-worker")


def test_task_hooks_hear_every_event(topology):
    expected = [
        ("Source", "emit", 0, [9]),
        ("Source", "emit", 1, [6]),
        ("Source", "spoutAck", 0, None),
        ("Source", "spoutFail", 1, None),
        ("probe", "boltAck", 0, None),
        ("probe", "boltExecute", 0, None),
        ("probe", "boltExecute", 1, None),
        ("probe", "boltFail", 1, None),
        ("probe", "emit", 0, [10]),
        (SINK, "boltAck", 0, None),
        (SINK, "boltExecute", 0, None),
    ]
    events = topology.await_records(len(expected), "hook")
    assert sorted((e["component"], e["event"], e["n"], e.get("tasks")) for e in events) == expected
