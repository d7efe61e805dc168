"""Every grouping, named streams and direct emits."""

from collections import Counter, defaultdict

import pytest

NUMBERS = range(120)
STREAMS_PER_NUMBER = 4


@pytest.fixture(scope="module")
def topology(cluster, deploy):
    with deploy(cluster, "Groupings", {"topology.disable.loadaware.messaging": True}) as topology:
        topology.await_outcomes(STREAMS_PER_NUMBER * len(NUMBERS), "source")
        yield topology


@pytest.fixture(scope="module")
def emitted(topology):
    return topology.await_records(len(NUMBERS), "emitted")


def destinations(topology, component, by="index"):
    """For each number, the tasks of a component that received it."""
    records = topology.records("received", component)
    return [sorted(record[by] for record in records if record["values"][0] == n) for n in NUMBERS]


def test_every_root_is_acked_once(topology):
    streams = [
        [f"default {n}", f"chosen {n}", f"unheard {n}", f"{'odd' if n % 2 else 'even'} {n}"] for n in NUMBERS
    ]
    expected = sorted(message_id for ids in streams for message_id in ids)
    assert topology.await_outcomes(len(expected), "source") == (expected, [])


def test_fields_follow_the_java_hash_of_any_type(topology, emitted):
    assert destinations(topology, "fields") == [[record["key_hash"] % 7] for record in emitted]


def test_fields_are_hashed_in_the_groupings_order(topology, emitted):
    assert destinations(topology, "two-fields") == [[record["two_field_hash"] % 5] for record in emitted]


def test_global_picks_the_lowest_task(topology):
    assert destinations(topology, "global") == [[0]] * len(NUMBERS)


def test_all_reaches_every_task(topology):
    assert destinations(topology, "all") == [[0, 1, 2]] * len(NUMBERS)


@pytest.mark.parametrize("component", ["shuffle", "local-or-shuffle"])
def test_shuffle_is_a_round_robin(topology, component):
    chosen = destinations(topology, component)
    assert sorted(chosen[:3]) == [[0], [1], [2]]
    assert chosen == chosen[:3] * (len(NUMBERS) // 3)


def test_none_delivers_once_and_uses_every_task(topology):
    assert set(map(tuple, destinations(topology, "none"))) == {(0,), (1,)}


@pytest.mark.parametrize(("component", "modulus"), [("custom", 4), ("custom-object", 3)])
def test_custom_groupings_choose_any_number_of_tasks(topology, component, modulus):
    assert destinations(topology, component) == [list(range(n % modulus)) for n in NUMBERS]


def test_partial_key_matches_storms_class(topology, emitted):
    assert destinations(topology, "partial-key", by="task") == [
        record["partial_key_tasks"] for record in emitted
    ]


def test_direct_emits_reach_the_chosen_task(topology):
    assert destinations(topology, "direct") == [[n % 3] for n in NUMBERS]


def test_a_bolt_hears_only_its_streams(topology):
    assert topology.values("odd") == [[n] for n in NUMBERS if n % 2]


def test_streams_keep_their_fields_and_share_one_order(topology):
    heard = [
        (r["source"], r["stream"], r["fields"], r["values"]) for r in topology.records("received", "both")
    ]
    assert heard == [
        ("source", "odd", ["n"], [n]) if n % 2 else ("source", "even", ["half"], [n // 2]) for n in NUMBERS
    ]


def test_emit_returns_the_receiving_tasks(topology, emitted):
    receivers = defaultdict(Counter)
    for record in topology.records("received"):
        if record["stream"] == "default":
            receivers[record["values"][0]][record["task"]] += 1
    assert {record["n"]: Counter(record["tasks"]) for record in emitted} == receivers
    assert [record["unheard_tasks"] for record in emitted] == [[]] * len(NUMBERS)


def test_each_task_receives_in_the_order_emitted(topology):
    by_task = defaultdict(list)
    for record in topology.records("received"):
        if record["stream"] == "default":
            by_task[record["task"]].append(record["values"][0])
    assert by_task
    assert by_task == {task: sorted(numbers) for task, numbers in by_task.items()}
