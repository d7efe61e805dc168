"""Trident's spouts, operations and state. Bora's half runs on the embedded ZooKeeper."""

import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

import feed
from drpc import execute
from feed import BATCH, PENDING, noted, word
from harness.drpc import serving_drpc

LENGTH = 600
RECORDS = range(LENGTH)
BATCHES = [range(start, start + BATCH) for start in range(0, LENGTH, BATCH)]
SEVENS = RECORDS[::7]
SPOUTS = ["batch", "transactional", "partitioned", "opaque", "plain"]


@pytest.fixture(scope="module", params=[pytest.param(1, marks=pytest.mark.slow), 2], ids="{} workers".format)
def workers(request):
    return request.param


@pytest.fixture(scope="module")
def operations(cluster, deploy, workers):
    """Ends once the batches that are committed are well past the feed, so nothing more can come."""
    with deploy(cluster, "TridentOperations", feed.conf(LENGTH, topology_workers=workers)) as topology:
        for coordinator in ("ranges", "questions"):
            topology.await_records(len(BATCHES) + PENDING, "success", f"$spoutcoord-spout-{coordinator}")
        topology.wait_for("the last timed window", lambda: total_of(topology, "timed") >= sum(RECORDS))
    assert len({record["pid"] for record in topology.journal()}) == workers
    return topology


def total_of(topology, kind):
    return sum(value for [value] in noted(topology, kind))


def places(topology, kind):
    """Each record's number, and the partition that it reached."""
    return sorted((record["values"][0], record["partition"]) for record in topology.records(kind))


def test_filter_each_map_and_flat_map(operations):
    labels = [f"{word(n)}{n * n}{mark}" for n in RECORDS[::3] for mark in ("", "!")]
    assert sorted(label for [label] in noted(operations, "functions")) == sorted(labels)


def test_repartitioning(operations):
    assert places(operations, "partitionBy") == [(n, (31 + ord(word(n))) % 3) for n in SEVENS]
    assert places(operations, "broadcast") == [(n, partition) for n in SEVENS for partition in (0, 1)]
    assert places(operations, "global") == [(n, 0) for n in SEVENS]
    by_batch = places(operations, "batchGlobal")
    assert [n for n, _ in by_batch] == list(SEVENS)
    assert len({(n // BATCH, partition) for n, partition in by_batch}) == len(BATCHES)


def test_aggregators_see_whole_batches(operations):
    assert sorted(noted(operations, "chained")) == [[BATCH, sum(batch)] for batch in BATCHES]
    assert sorted(noted(operations, "reduced")) == [[batch[-1]] for batch in BATCHES]


def test_group_by(operations):
    sums = [[[w, sum(n for n in batch if word(n) == w)] for w in set(feed.WORDS)] for batch in BATCHES]
    assert sorted(noted(operations, "grouped")) == sorted(pair for pairs in sums for pair in pairs)
    assert sorted(noted(operations, "first")) == [max(pairs, key=lambda pair: pair[1]) for pairs in sums]


def test_state_is_updated_in_the_order_of_the_batches(operations):
    for w, in_batch in feed.counts(BATCH).items():
        history = [count for key, count in noted(operations, "persisted") if key == w]
        assert history == [in_batch * (i + 1) for i in range(len(BATCHES))]
    totals = [total for [total] in noted(operations, "total")]
    assert totals[: len(BATCHES)] == [sum(range(batch.stop)) for batch in BATCHES]
    assert set(totals[len(BATCHES) :]) == {sum(RECORDS)}


def test_a_stream_queries_the_state_of_another(operations):
    answers = sorted(noted(operations, "queried"))
    assert [(n, w) for n, w, _ in answers] == [(n, word(n)) for n in RECORDS[::101]]
    for n, w, count in answers:
        assert count in [feed.counts(batch.stop)[w] for batch in BATCHES if batch.stop > n]


def test_merge_and_join(operations):
    fours, sixes = RECORDS[::4], RECORDS[::6]
    assert sorted(n for [n] in noted(operations, "merged")) == sorted([*fours, *sixes])
    assert sorted(noted(operations, "inner")) == [[n, word(n), n * n] for n in RECORDS[::12]]
    assert sorted(noted(operations, "outer")) == [
        [n, word(n) if n in fours else None, n * n if n in sixes else None] for n in sorted({*fours, *sixes})
    ]


def test_windows(operations):
    def sums(length, slide):
        return [[sum(range(max(end - length, 0), end))] for end in range(slide, LENGTH + 1, slide)]

    assert noted(operations, "tumbling") == sums(60, 60)
    assert noted(operations, "sliding") == sums(150, 50)
    assert total_of(operations, "timed") == sum(RECORDS)


@pytest.fixture(scope="module")
def replays(cluster, deploy, workers):
    with deploy(cluster, "TridentReplays", feed.conf(LENGTH, topology_workers=workers)) as topology:
        feed.await_dry(topology, SPOUTS)
    return topology


@pytest.mark.slow
@pytest.mark.parametrize("spout", SPOUTS)
def test_failed_batches_are_replayed_and_counted_once(replays, spout):
    phases = sorted(record["phase"] for record in replays.records("failed") if record["spout"] == spout)
    assert phases == (["processing"] if spout == "plain" else ["commit", "processing"])
    assert dict(noted(replays, spout)) == feed.counts(LENGTH)


@pytest.mark.slow
def test_a_plain_spout_is_acked_once_for_each_tuple(replays):
    assert Counter(record["id"] for record in replays.records("ack")) == Counter(RECORDS)


@pytest.mark.slow
def test_the_late_failure_of_a_replaced_attempt_loses_nothing(cluster, deploy):
    """On Storm it replays the second batch alone, with 20 records fewer than the third was to follow."""
    with deploy(cluster, "TridentLateFailure", feed.conf(LENGTH)) as topology:
        feed.await_dry(topology, ["opaque"])
    assert noted(topology, "total")[-1] == [LENGTH - 20 if cluster.name == "Storm" else LENGTH]


def test_a_batch_that_overtakes_another_loses_and_repeats_nothing(cluster, deploy):
    """On Storm two batches get the same records, or a replay leaves a gap."""
    streams = ["lost", "overtaken"]
    with deploy(cluster, "TridentDisorder", feed.conf(LENGTH)) as topology:
        feed.await_dry(topology, streams)
    totals = [noted(topology, f"{stream} total")[-1][0] for stream in streams]
    assert totals == ([LENGTH + BATCH, LENGTH - 20] if cluster.name == "Storm" else [LENGTH, LENGTH])


def test_a_success_is_announced_only_once_it_cannot_be_replayed(cluster, deploy):
    """On Storm a kill at that moment replays the batch, whose starting point the spout has just deleted."""
    with deploy(cluster, "TridentSuccess", feed.conf(LENGTH)) as topology:
        announced = topology.await_records(3, "announced")[:3]
    assert [record["txid"] for record in announced] == [1, 2, 3]
    assert [record["stored"] for record in announced] == (
        [None, 2, 3] if cluster.name == "Storm" else [2, 3, 4]
    )


@pytest.mark.slow
def test_a_commit_that_the_spout_refuses_is_replayed_by_the_same_worker(bora, deploy):
    with deploy(bora, "TridentRefusal", feed.conf(0)) as topology:
        commits = topology.await_records(2, "commit")[:2]
    assert [commit["attempt"] for commit in commits] == [[1, 0], [1, 1]]
    assert commits[0]["pid"] == commits[1]["pid"]


@pytest.mark.slow
def test_drpc_streams_query_the_state(cluster, deploy, workers):
    def ask(function, arguments=""):
        return sorted(json.loads(execute(cluster, function, arguments)))

    counts = feed.counts(LENGTH)
    with (
        serving_drpc(cluster),
        deploy(cluster, "TridentQueries", feed.conf(LENGTH, topology_workers=workers)) as topology,
    ):
        feed.await_dry(topology, ["feed"])
        assert ask("sum", "a é unknown a") == [[2 * counts["a"] + counts["é"]]]
        assert ask("sum", "unknown") == [[0]]
        assert ask("all") == sorted([w] for w in counts)
        with ThreadPoolExecutor(8) as callers:
            answers = callers.map(lambda times: ask("sum", " ".join("b" * times)), range(1, 41))
            assert list(answers) == [[[times * counts["b"]]] for times in range(1, 41)]
