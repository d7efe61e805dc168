"""One C source among Java components: in the worker, over each pipe, and on Storm. All must agree."""

import re
from collections import Counter
from pathlib import Path

import pytest

from c_ways import SOURCES, WAYS, WORDCOUNT, conf_for
from harness.jars import build_jar
from harness.sdk import build_components

COUNT = 6
N_KEYS = 100


@pytest.fixture(scope="module")
def c_jar(tmp_path_factory, specimens):
    folder = tmp_path_factory.mktemp("jar")
    programs = [specimens, build_components(WORDCOUNT / "wordcount.c", folder)]
    resources = [*programs, *(Path(f"{program}.so") for program in programs), WORDCOUNT / "input.txt"]
    kit = Path(__file__).parent / "java" / "e2e"
    return build_jar(folder / "c.jar", [SOURCES / "java", kit / "kit", kit / "Submit.java"], resources)


@pytest.fixture(
    scope="module",
    params=[
        *WAYS,
        pytest.param("storm", marks=[pytest.mark.stock, pytest.mark.slow]),
        pytest.param("library-spread", marks=pytest.mark.slow),
        pytest.param("binary-spread", marks=pytest.mark.slow),
    ],
)
def topology(request, deploy, c_jar):
    way, _, is_spread = request.param.partition("-")
    cluster = request.getfixturevalue("stock" if way == "storm" else "bora")
    conf = {"e2e.way": way, **conf_for(way)}
    if is_spread:
        conf |= {"topology.workers": 3, "topology.fall.back.on.java.serialization": True}
    with deploy(cluster, "Specimens", conf, jar=c_jar) as deployment:
        yield deployment


def received(topology, count, sink):
    return [record["values"] for record in topology.await_records(count, "received", sink)]


def test_the_word_count_example_counts_each_word(topology):
    counts = Counter(re.findall(r"\w+", (WORDCOUNT / "input.txt").read_text()))
    expected = [[word, n + 1] for word, count in counts.items() for n in range(count)]
    assert sorted(received(topology, len(expected), "after-count")) == sorted(expected)


def test_equal_keys_reach_the_same_task_from_c_and_java(topology):
    records = topology.await_records(2 * N_KEYS, "received", "by-key")
    from_c, from_java = (
        {repr(r["values"]): r["index"] for r in records if r["source"] == source}
        for source in ("c-keys", "java-keys")
    )
    assert len(from_c) == N_KEYS
    assert from_c == from_java
    assert set(from_c.values()) == {0, 1, 2}


def test_each_type_is_read_and_written(topology):
    [[readings]] = received(topology, 1, "after-reader")
    assert readings == [True, False, 2**63 - 1, 0.5, 9, 254, 6, {"found": "value"}]


def test_a_task_knows_its_place_and_its_settings(topology):
    assert sorted(received(topology, 2, "after-placed")) == [
        [["placed", index, 2, "two words", "hello", "values", "typed"]] for index in (0, 1)
    ]


def test_emits_are_anchored_to_the_input_unless_told_otherwise(topology):
    assert topology.await_outcomes(COUNT, "for-echo") == ([0, 1, 2, 3, 4], [5])
    assert topology.await_outcomes(COUNT, "for-pairs") == ([0, 1, 4, 5], [2, 3])
    assert topology.await_outcomes(COUNT, "for-loose") == ([0, 1, 2, 3, 4, 5], [])


def test_streams_and_direct_emits(topology):
    assert topology.await_outcomes(COUNT, "numbers") == (list(range(COUNT)), [])
    assert {r["values"][0]: r["index"] for r in topology.records("received", "hands")} == {
        n: n % 3 for n in range(COUNT)
    }
    assert topology.values("odds") == [[1], [3], [5]]


def test_timers_ring_no_sooner_than_they_are_due_and_ticks_come(topology):
    rung = received(topology, COUNT, "after-alarms")
    assert [n for n, _ in rung] == list(range(COUNT))
    assert all(waited >= 20 * n for n, waited in rung)
    ticks = len(topology.values("ticks"))
    assert received(topology, ticks + 2, "ticks")[-1] == [0]


def test_a_mistake_is_named_and_fails_only_its_input(topology):
    assert topology.await_outcomes(COUNT, "for-careless") == ([5], [0, 1, 2, 3, 4])
    assert topology.values("after-careless") == [[5]]
    for error in (
        "careless: the field 'n' should be text, but is 0",
        "careless: there is no field 'm': the stream 'default' of 'for-careless' has [n]",
        "careless: the stream 'default' has the fields [n], so it takes 1 value",
        "careless: 100% wrong",
        "careless: the stream 'nowhere' is not declared",
    ):
        topology.await_log_line(error)


def test_what_is_printed_or_logged_is_in_the_log(topology):
    topology.await_log_line("printed 5")
    topology.await_log_line("WARN", "logged 5")


@pytest.mark.slow
def test_a_lane_that_has_run_a_java_grouping_leaves_the_jvm_when_it_is_retired(bora, deploy, c_jar):
    with deploy(bora, "Attached", jar=c_jar) as deployment:
        deployment.await_records(1, "ended")
