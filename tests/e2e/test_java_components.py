"""The forms of Java component, and what they may do with their collectors."""

import pytest


@pytest.fixture(scope="module")
def topology(cluster, deploy):
    with deploy(cluster, "Components") as topology:
        yield topology


def test_lambdas(topology):
    topology.await_records(5, "received", "lambda-sink")
    assert topology.values("lambda-sink") == [[0], [10], [20], [30], [40]]


def test_a_basic_bolt_anchors_acks_and_fails_by_itself(topology):
    assert topology.await_outcomes(6, "basic-source") == ([0, 2], [1, 3, 4, 5])


def test_java_objects_are_built_from_their_arguments(topology):
    assert topology.await_outcomes(2, "object-source") == ([0, 1], [])
    assert topology.values("object-sink") == [[n, ["text", 1 << 40, True, 0.5]] for n in range(2)]


def test_other_threads_may_emit_and_ack(topology):
    assert topology.await_outcomes(4, "thread-source") == ([0, 1, 2, 3], [])
    received = topology.values("thread-sink")
    for thread in range(4):
        assert [n for sender, n in received if sender == thread] == list(range(250))


def test_values_pass_by_reference_and_need_no_serializer(topology):
    assert [record["same"] for record in topology.await_records(2, "identity")] == [True, True]


def test_a_bolt_may_emit_in_prepare(topology):
    topology.await_records(1, "received", "early-sink")
    assert topology.values("early-sink") == [["from prepare"]]


def test_ticks_reach_each_task_of_the_bolt_that_asked(topology):
    def ticks_of(index):
        return [record for record in topology.records("received", "ticked") if record["index"] == index]

    topology.wait_for("two ticks at each task", lambda: len(ticks_of(0)) >= 2 and len(ticks_of(1)) >= 2)
    ticks = [record for record in topology.records("received") if record["stream"] == "__tick"]
    assert {(t["component"], t["source"], t["source_task"], *t["values"]) for t in ticks} == {
        ("ticked", "__system", -1, 1)
    }
