"""The benchmarks run, and their checks can fail. Nothing here judges speed."""

import json
import math
import subprocess
import sys
from collections import Counter
from datetime import datetime
from functools import partial

import pytest

from bench import limits
from bench.alone import relay_alone
from bench.bottleneck import Setup, lanes_at, read_timeline
from bench.cluster import check_outages, check_placement
from bench.engine import check_chain, check_words
from bench.kafka import check_records
from bench.keys import STRIDE, check_keys
from bench.load import latencies
from bench.paper import APPROACHES, Machine, reshuffled
from bench.results import Result, as_markdown
from bench.rounds import Contest
from bench.stages import check_stages, check_state, run_stages
from bench.steps import millis_to_new_thread, seconds_to_one_thread
from bench.window import check_window
from bench.workload import Bench, Metric, Peer, Workload, WrongResultError
from bench.yahoo import EVENTS, EVENTS_PER_WINDOW, check_windows, make_data
from harness.paths import ROOT

CHAIN = {"window_completed": 2, "emitted": 3, "acked": 3, "failed": 0, "received": 3, "out_of_sequence": 0}
SENTENCES = [["a"] * 8, ["b"] * 8]
WORDS = {**CHAIN, "received": 24, "counts_0": {"a": 16}, "counts_1": {"b": 8}}


@pytest.mark.parametrize(
    "flaw",
    [{"window_completed": 0}, {"acked": 2}, {"failed": 1}, {"received": 4}, {"out_of_sequence": 1}],
    ids=str,
)
def test_a_wrong_chain_is_refused(flaw):
    check_chain(CHAIN)
    with pytest.raises(WrongResultError):
        check_chain(CHAIN | flaw)


@pytest.mark.parametrize(
    ("first", "second"),
    [({"a": 15}, {"b": 9}), ({"a": 15}, {"a": 1, "b": 8}), ({"a": 16}, {"c": 8})],
    ids=str,
)
def test_wrong_word_counts_are_refused(first, second):
    check_words(WORDS, SENTENCES)
    with pytest.raises(WrongResultError):
        check_words(WORDS | {"counts_0": first, "counts_1": second}, SENTENCES)


@pytest.mark.parametrize(
    "flaw", [{"acked": 1251}, {"acked": 1150}, {"failed": 1}, {"received": 21}, {"wrong_sums": 1}], ids=str
)
def test_a_wrong_window_is_refused(flaw):
    report = CHAIN | {"emitted": 2250, "acked": 1200, "received": 22, "wrong_sums": 0}
    check_window(report)
    with pytest.raises(WrongResultError):
        check_window(report | flaw)


@pytest.mark.parametrize(
    "flaw", [{"failed": 1}, {"received": 2}, {"received": 4}, {"out_of_sequence": 1}], ids=str
)
def test_a_wrong_reading_of_kafka_is_refused(flaw):
    check_records(CHAIN, 3)
    with pytest.raises(WrongResultError):
        check_records(CHAIN | flaw, 3)


def test_targets_are_judged_in_their_direction():
    rate = Metric("rate", "{}", 2.5)
    latency = Metric("latency", "{}", 1, higher_is_better=False, strict=True)
    assert [Result(rate, [10], [bora]).failed for bora in (24, 25, 26)] == [True, False, False]
    assert [Result(latency, [10], [bora]).failed for bora in (9, 10, 11)] == [False, True, True]
    assert (rate.best([1, 2]), latency.best([1, 2])) == (2, 1)
    start = Metric("start", "{}", 100, higher_is_better=False, absolute=True)
    assert [Result(start, [6000], [bora]).failed for bora in (100, 101)] == [False, True]
    assert Result(start, [], [101]).failed
    assert Result(rate, broken=True).failed


def keys_report(*counters):
    def sums(counts):
        return {
            "keys": len(counts),
            "squares": sum(count**2 for count in counts.values()),
            "weighted": sum(key * count for key, count in counts.items()),
        }

    totals = dict.fromkeys(["emitted", "acked", "received"], 6)
    return CHAIN | totals | {f"counts_{index}": sums(counts) for index, counts in enumerate(counters)}


@pytest.mark.parametrize(
    "counters",
    [
        ({0: 2, 1: 1}, {2: 2, 3: 1}),
        ({0: 1, 1: 3}, {2: 1, 3: 1}),
        ({0: 2, 1: 1, 3: 1}, {2: 1, 3: 1}),
    ],
    ids=["the extra one elsewhere", "uneven with the same weight", "a key in both"],
)
def test_wrong_key_counts_are_refused(counters):
    assert [number * STRIDE % 4 for number in range(6)] == [0, 3, 2, 1, 0, 3]
    check_keys(keys_report({0: 2, 1: 1}, {2: 1, 3: 2}), 4)
    with pytest.raises(WrongResultError):
        check_keys(keys_report(*counters), 4)


def test_wrong_campaign_windows_are_refused():
    events, campaigns = make_data()
    emitted = EVENTS_PER_WINDOW + EVENTS + 100
    counts = Counter(
        f"{campaigns[event['ad_id']]} {number // EVENTS_PER_WINDOW}"
        for number in range(emitted)
        if (event := events[number % EVENTS])["event_type"] == "view"
    )
    report = CHAIN | {"emitted": emitted, "acked": emitted, "counts_0": counts}
    check_windows(report, [emitted])
    first = next(iter(counts))
    late = {**counts, first: counts[first] - 1, first[:-1] + "1": counts[first[:-1] + "1"] + 1}
    for flaw in ({"counts_0": late}, {"counts_1": {first: 1}}, {"acked": emitted - 1}, {"failed": 1}):
        with pytest.raises(WrongResultError):
            check_windows(report | flaw, [emitted])


def test_a_child_that_acks_without_emitting_is_refused(tmp_path):
    code = "import sys\nfor line in sys.stdin:\n    if 'tuple' in line: print('\"ack\"', flush=True)"
    with pytest.raises(WrongResultError, match="emits"):
        relay_alone(Bench(tmp_path, 0, 0.01), [sys.executable, "-c", code])


def test_a_runtime_that_falls_behind_has_no_latency():
    report = {"window_completed": 990, "window_nanos": 10**9, "p50_nanos": 10**6, "p99_nanos": 2 * 10**6}
    assert latencies(report, 1000) == [1, 2]
    assert latencies(report, 1100) == [math.inf, math.inf]


def test_a_row_shows_its_median_and_range_and_survives_being_kept():
    result = Result(Metric("p99", "{:.1f} ms", 0.5, higher_is_better=False), [4, math.inf, 6], [3, 1, 2])
    kept = Result.from_record(json.loads(json.dumps(result.to_record(), allow_nan=False)))
    row = "| p99 | 2.0 ms (1.0 to 3.0) | Storm | 6.0 ms (4.0 to behind) | 0.333 | <= 0.5 | met |"
    assert as_markdown([kept]).splitlines()[-1] == row


def test_sides_take_turns_and_only_a_clearly_beaten_tuning_is_dropped(tmp_path):
    figures = {"slow": [5], "early": [10, 8, 8], "steady": [9, 9, 9], "shared": [1, 2, 3]}
    order = []

    def measure(_bench, tuning):
        order.append(tuning["name"])
        return [figures[tuning["name"]].pop(0)]

    def peer(*tunings):
        return Peer("peer", "flink", partial(measure), {name: {"name": name} for name in tunings})

    def workload(*rivals):
        return Workload("", [Metric("", "{}", None)], lambda *_: [], storm_tunings=[], rivals=rivals)

    shared = peer("shared")
    workloads = [workload(peer("slow", "early", "steady"), shared), workload(shared)]
    (_, first), (_, second) = Contest(Bench(tmp_path, 0, 0), ["flink"], []).run(workloads, 3)
    assert order == ["slow", *["early", "steady", "shared"] * 3]
    assert [(row.rival, row.theirs) for row in first] == [("peer, steady", [9, 9, 9]), ("peer", [1, 2, 3])]
    assert second[0].theirs == [1, 2, 3]


@pytest.mark.slow
def test_the_c_components_count_rightly_in_a_plain_loop(tmp_path):
    assert limits.c_words(Bench(tmp_path, 0, 0.05), {})[0] > 0


def test_a_chain_with_a_local_hop_is_refused():
    assert check_placement({"numbers": 1, "relay": 2, "sink": 1}) == "numbers + sink | relay"
    for relay, sink in ((1, 2), (2, 2)):
        with pytest.raises(WrongResultError):
            check_placement({"numbers": 1, "relay": relay, "sink": sink})


@pytest.mark.parametrize("flaw", [{"failed": 0}, {"victim": 1}], ids=str)
def test_a_kill_that_missed_is_refused(flaw):
    outages = [{"victim": pid, "failed": 7} for pid in (1, 2, 3)]
    check_outages({"outages": outages})
    with pytest.raises(WrongResultError):
        check_outages({"outages": [*outages[:2], outages[2] | flaw]})


@pytest.mark.parametrize(
    "flaw", [{"acked": 2}, {"failed": 1}, {"out_of_sequence": 1}, {"wrong_keys": 1}], ids=str
)
def test_a_wrong_keyed_state_is_refused(flaw):
    report = CHAIN | {"wrong_keys": 0}
    check_state(check_stages(report))
    with pytest.raises(WrongResultError):
        check_state(check_stages(report | flaw))


def test_a_step_is_timed_by_the_threads_that_serve():
    threads = [(0, 10**12), (17_000_000, 2_500_000_000), (30_000_000, 2_200_000_000)]
    assert millis_to_new_thread(threads, 10_000_000) == 7
    assert millis_to_new_thread(threads, 40_000_000) == math.inf
    assert seconds_to_one_thread(threads, 500_000_000) == 2
    assert seconds_to_one_thread([*threads, (1, 10**12)], 500_000_000) == math.inf


def test_grants_are_read_from_the_log():
    log = """\
2026-01-01 10:00:00.500 [INFO] elastic: b:34-65: 1 -> 7 lanes, since 9 tuples wait
2026-01-01 10:00:01.000 [INFO] elastic: b:34-65: moved 3 shards, since one of 7 lanes had work for 1.20
2026-01-01 10:00:02.000 [INFO] elastic: b:34-65: 7 -> 1 lane, since it no longer needs them
"""
    timeline = read_timeline(log, round(datetime(2026, 1, 1, 10).timestamp() * 1000))
    assert [lanes_at(timeline, seconds) for seconds in (0, 1.5, 3)] == [(1, 1, 1), (1, 7, 1), (1, 1, 1)]


def test_every_fixed_allocation_that_keeps_up_is_tried():
    assert Setup("", 6000, 1200, lanes=12).allocations("b") == [(2, 7, 3), (2, 8, 2), (3, 7, 2)]


def test_reshuffles_are_measured_in_whole_periods():
    assert [reshuffled(rate, 8) for rate in (0, 2, 16)] == [(8000, 0), (30_000, 30_000), (7500, 3750)]


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    return Bench(tmp_path_factory.mktemp("bench"), 0, 0)


@pytest.mark.slow
@pytest.mark.parametrize("approach", APPROACHES)
@pytest.mark.parametrize(("shape", "bolt"), [("keyed", "count"), ("trading", "match")])
def test_the_papers_experiments_keep_state_and_order(bench, bora, approach, shape, bolt):
    machine = Machine(cores=16, micros=1000, pending=256)
    placing, conf = machine.arrange(approach, bolt)
    stages = [machine.saturated(1000, 200), machine.paced(0.1, 200)]
    arguments = [machine.micros, 0.8, machine.cores] if shape == "keyed" else []
    report = check_state(run_stages(bench, bora, [shape, *placing, *arguments], stages, conf))
    assert report["stages"][1]["mean_millis"] >= 1


@pytest.mark.parametrize(
    ("suite", "workloads"),
    [
        ("native", ["words"]),
        ("engine", ["chain", "words", "unacked", "multilang", "latency"]),
        ("native", ["chain", "pipe"]),
        ("cluster", ["chain", "scheduling", "recovery", "failover"]),
        ("api", ["kafka"]),
        ("elastic", ["compute", "wait", "moving", "step", "rebalance"]),
        ("paper", ["skew", "exchange"]),
        ("speed", ["unacked-words", "c-unacked-words", "pystorm", "c-keys"]),
        ("shapes", ["c-payloads", "keys", "components", "c-tasks", "yahoo"]),
        ("load", ["chain"]),
        ("watching", ["c-words"]),
    ],
    ids=lambda value: value if isinstance(value, str) else value[0],
)
@pytest.mark.slow
def test_the_workloads_give_right_results_at_full_load(suite, workloads):
    options = ["--only", "bora", "--rounds", "1", "--warmup", "0.5", "--window", "1.5"]
    command = [ROOT / "bench" / "run", suite, *workloads, *options]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert "FAILED" not in result.stdout, result.stderr
    assert result.returncode == ("MISSED" in result.stdout), result.stderr
    assert [line.split()[0] for line in result.stderr.splitlines() if " on Bora" in line] == workloads


@pytest.mark.slow
@pytest.mark.parametrize("side", ["bora", pytest.param("storm", marks=pytest.mark.stock), "flink", "limits"])
def test_a_side_gives_right_results_in_round_after_round(side):
    options = ["--only", side, "--rounds", "2", "--warmup", "3", "--window", "1"]
    command = [ROOT / "bench" / "run", "speed", "unacked-words", *options]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    assert " to " in result.stdout
