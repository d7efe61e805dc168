"""Tuple trees, max.spout.pending, time-outs and running without ackers."""

import pytest

ACKED = ["ack", "join-ack-1", "join-ack-2", "leaf-ack", "unanchored-leaf-fail"]
FAILED = ["fail", "join-fail-1", "join-fail-2", "leaf-fail", "one-of-many-fails"]
SECOND = 10**9


@pytest.fixture(scope="module")
def topology(cluster, deploy):
    with deploy(cluster, "Acking") as topology:
        yield topology


def test_a_root_shares_the_fate_of_its_whole_tree(topology):
    assert topology.await_outcomes(10, "trees") == (ACKED, FAILED)

    # The held leaf's root went first, so had it not waited for its leaf, it would be among the above.
    topology.raise_flag("release")
    assert topology.await_outcomes(11, "trees") == (sorted([*ACKED, "held-leaf"]), FAILED)


def test_two_anchors_may_have_the_same_root(topology):
    assert topology.await_outcomes(1, "diamond") == ([0], [])
    assert topology.values("tip-leaf") == [["ack"]]


def test_max_spout_pending_is_reached_and_never_passed(topology):
    assert topology.await_outcomes(70, "limited") == (list(range(70)), [])
    assert max(record["count"] for record in topology.records("pending")) == 7


@pytest.mark.slow
def test_a_forgotten_tuple_times_out_unless_it_is_renewed(cluster, deploy):
    timeout = 3
    with deploy(cluster, "Timeouts", {"topology.message.timeout.secs": timeout}) as topology:
        emitted_at = {record["id"]: record["nanos"] for record in topology.await_records(2, "emitted")}
        [failure] = topology.await_records(1, "fail")
        assert failure["id"] == "dropped"
        # Storm's timer starts before the spout does, so its first period can be a little short.
        assert failure["nanos"] - emitted_at["dropped"] > (timeout - 1) * SECOND

        overdue = failure["nanos"] + timeout * SECOND
        topology.wait_for("another period", lambda: topology.records("renewal")[-1]["nanos"] > overdue)
        topology.raise_flag("release")
        assert topology.await_outcomes(2, "source") == (["renewed"], ["dropped"])


def test_without_ackers_a_tuple_is_acked_inside_emit(cluster, deploy):
    with deploy(cluster, "ZeroAckers", {"topology.acker.executors": 0}) as topology:
        topology.await_records(20, "received", "sink")
        topology.await_records(20, "emitted")
        assert topology.values("sink") == [[n] for n in range(20)]
        assert topology.await_outcomes(20, "source") == (list(range(20)), [])
        order = [(record["kind"], record["id"]) for record in topology.journal() if "id" in record]
        assert order == [(kind, n) for n in range(20) for kind in ("ack", "emitted")]
