"""Multilang libraries, unchanged, and the forms of shell component."""

from pathlib import Path

import pytest

from deployment import RESOURCES

MESSAGE_IDS = {
    "py-spout": lambda n: n,
    "js-spout": lambda n: f"id {n}",
    "pystorm-spout": lambda n: {"n": [n]},
}
REFUSED_NUMBER = {"py-bolt": 1, "js-bolt": 2, "pystorm-bolt": 3}
NUMBERS = range(10)
PROBED = range(12)


@pytest.fixture(scope="module")
def topology(cluster, deploy):
    with deploy(
        cluster, "Multilang", {"e2e.resources": str(RESOURCES), "e2e.setting": "topology"}
    ) as topology:
        yield topology


def surroundings(topology, component):
    [record] = topology.await_records(1, "surroundings", component)
    return record


def tasks_of(topology, *components):
    tasks = surroundings(topology, "raw")["context"]["task->component"]
    return sorted(int(task) for task, name in tasks.items() if name in components)


@pytest.mark.parametrize("spout", MESSAGE_IDS)
def test_a_spout_gets_its_own_ids_back(topology, spout):
    failed = sorted(REFUSED_NUMBER.values())
    acked = [n for n in NUMBERS if n not in failed]
    message_id = MESSAGE_IDS[spout]
    assert topology.await_outcomes(len(NUMBERS), spout) == (
        [*map(message_id, acked)],
        [*map(message_id, failed)],
    )


@pytest.mark.parametrize("bolt", REFUSED_NUMBER)
def test_a_bolt_hears_every_spout_in_order(topology, bolt):
    records = topology.await_records(
        len(MESSAGE_IDS) * len(REFUSED_NUMBER) * (len(NUMBERS) - 1), "received", "sink"
    )
    for spout in MESSAGE_IDS:
        values = [r["values"] for r in records if r["source"] == bolt and r["values"][2] == spout]
        assert values == [[n, "żółć 😀", spout] for n in NUMBERS if n != REFUSED_NUMBER[bolt]]


@pytest.mark.parametrize(
    ("component", "emits", "targets"),
    [*[(spout, 10, list(REFUSED_NUMBER)) for spout in MESSAGE_IDS], ("py-bolt", 27, ["sink"])],
)
def test_an_emit_is_answered_with_task_ids(topology, component, emits, targets):
    answers = [sorted(record["tasks"]) for record in topology.await_records(emits, "emitted", component)]
    assert answers == [tasks_of(topology, *targets)] * emits


def test_the_handshake_describes_the_task(topology):
    record = surroundings(topology, "raw")
    context = record["context"]
    assert record["setting"] == "component"
    assert context.pop("task->component")[str(context.pop("taskid"))] == "raw"
    assert sorted(context.pop("streams")) == ["default", "side"]
    assert context == {
        "componentid": "raw",
        "stream->outputfields": {"default": ["n"], "side": ["x", "y"]},
        "stream->target->grouping": {"default": {"custom": {"type": "CUSTOM_SERIALIZED"}}},
        "source->stream->grouping": {"source": {"default": {"type": "FIELDS", "fields": ["n"]}}},
        "source->stream->fields": {"source": {"default": ["n"]}},
    }


@pytest.mark.parametrize("bolt", ["raw", "with-env", "elsewhere", "overriding"])
def test_every_form_of_bolt_gets_whole_tuples(topology, bolt):
    assert topology.await_outcomes(len(PROBED), "source") == (list(PROBED), [])
    messages = [record["message"] for record in topology.records("received", bolt)]
    assert len({int(message.pop("id")) for message in messages}) == len(PROBED)
    [source] = tasks_of(topology, "source")
    assert messages == [{"comp": "source", "stream": "default", "task": source, "tuple": [n]} for n in PROBED]


def test_a_child_inherits_the_environment_and_starts_in_resources(topology):
    record = surroundings(topology, "raw")
    assert (record["variable"], record["in_resources"], record["arguments"]) == ("inherited", True, [])


def test_set_env_and_arguments_of_a_subclass(topology):
    record = surroundings(topology, "with-env")
    assert (record["variable"], record["arguments"]) == ("from setEnv", ["two words", ""])


def test_a_subclass_may_keep_the_workers_directory(topology):
    child = surroundings(topology, "elsewhere")["pid"]
    [start] = topology.records("start", "elsewhere")
    assert Path(f"/proc/{child}/cwd").samefile(f"/proc/{start['worker']}/cwd")


def test_an_overridden_prepare_runs(topology):
    assert surroundings(topology, "overriding")["setting"] == "from prepare"


def test_a_child_feeds_a_custom_grouping(topology):
    topology.await_outcomes(len(PROBED), "source")
    received = sorted(
        (record["values"][0], record["index"]) for record in topology.records("received", "custom")
    )
    assert received == [(n, index) for n in PROBED for index in range(n % 4)]


def test_a_child_anchors_to_several_tuples(topology):
    assert topology.await_outcomes(4, "pair-source") == ([0, 1], [2, 3])


def test_a_child_gets_ticks(topology):
    messages = [record["message"] for record in topology.await_records(2, "received", "ticked")]
    assert {(m["comp"], m["stream"], m["task"], *m["tuple"]) for m in messages} == {
        ("__system", "__tick", -1, 1)
    }


def test_a_childs_log_and_error_are_passed_on_and_end_nothing(topology):
    topology.await_log_line("WARN", "greetings from raw")
    assert "reported, not fatal" in topology.await_error("raw")
    assert len(topology.records("start", "raw")) == 1
