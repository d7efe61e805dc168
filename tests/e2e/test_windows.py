"""Windowed bolts and JoinBolt, in one worker and in two."""

import re
from pathlib import Path

import pytest

from harness.cluster import running
from harness.system import is_running, read_text

TIMES = [1001 + 3 * (n ^ 1) for n in range(30)]
LAG = 5
CROWD = 10_000
FLOOD = 60_000


@pytest.fixture(scope="module", params=[pytest.param(1, marks=pytest.mark.slow), 2], ids="{}-workers".format)
def workers(request):
    return request.param


@pytest.fixture(scope="module")
def topology(cluster, deploy, workers):
    with deploy(cluster, "Windows", {"topology.workers": workers}) as topology:
        yield topology


def windows(topology, name, count):
    """What each holds, has gained and has lost."""
    return [record["values"][:3] for record in topology.await_records(count, "received", f"{name}-sink")]


def by_count(total, length, slide):
    def held(end):
        return set(range(max(0, end - length), end))

    steps = [(held(end - slide), held(end)) for end in range(slide, total + 1, slide)]
    return [[sorted(after), sorted(after - before), sorted(before - after)] for before, after in steps]


@pytest.mark.parametrize(
    ("name", "total", "length", "slide"),
    [("sliding", 12, 5, 2), ("tumbling", 14, 4, 4), ("limited", 100, 10, 5)],
)
def test_a_count_window_acks_what_leaves_it(topology, name, total, length, slide):
    """The spout "limited" may have no more pending than one window and one slide."""
    expected = by_count(total, length, slide)
    assert windows(topology, name, len(expected)) == expected
    expired = [n for _, _, lost in expected for n in lost]
    assert topology.await_outcomes(len(expired), name) == (expired, [])


def test_a_failed_result_fails_its_whole_window(topology):
    assert topology.await_outcomes(10, "refused") == ([0, 1, 2, 3, 8, 9], [4, 5, 6, 7])


def test_a_time_window_emits_and_acks_on_its_timer_thread(topology):
    topology.await_records(1, "received", "timed-sink")
    topology.raise_flag("timer-runs")
    assert topology.await_outcomes(40, "timed") == (list(range(40)), [])
    results = topology.values("timed-sink")
    assert [n for _, new, *_ in results for n in new if n >= 0] == list(range(40))
    assert {thread for *_, thread in results} == {"time-trigger-policy-0"}


@pytest.mark.parametrize(("name", "length"), [("stamped", 20), ("stamped-tumbling", 10)])
def test_event_time_windows_close_behind_the_watermark(topology, name, length):
    ends = range(1010, max(TIMES) - LAG + 1, 10)
    expected = [(end, [n for n, time in enumerate(TIMES) if end - length < time <= end]) for end in ends]
    topology.await_records(len(expected), "received", f"{name}-sink")
    assert [(end, held) for held, _, _, end, _ in topology.values(f"{name}-sink")] == expected
    expired = [n for n, time in enumerate(TIMES) if time <= ends[-1] - length]
    assert topology.await_outcomes(len(expired), name) == (expired, [])


def test_join_bolt_makes_inner_and_left_joins(topology):
    matched = [[0, "name-0"], [2, "name-2"], [4, "name-0"]]
    topology.await_records(3, "received", "inner-sink")
    topology.await_records(6, "received", "left-sink")
    assert sorted(topology.values("inner-sink")) == matched
    assert sorted(topology.values("left-sink")) == sorted([*matched, [1, None], [3, None], [5, None]])


def test_one_tuple_holds_back_twenty_thousand_trees(topology, workers):
    kept = topology.await_records(2, "kept")
    assert len({record["pid"] for record in kept}) == workers
    for record in kept:
        assert (record["sizes"], record["trees"]) == ([CROWD // 2, CROWD, CROWD, CROWD], 2 * CROWD)
    assert topology.records("acks") == []

    # How the expired half divides between the two tasks varies, and each rounds down to a hundred.
    def acks():
        return sum({record["task"]: record["count"] for record in topology.records("acks")}.values())

    topology.raise_flag("release")
    topology.wait_for("the acks of the expired tuples", lambda: acks() >= CROWD - 100)
    assert acks() <= CROWD + 1
    assert topology.records("fail", "crowd") == []


def test_a_late_tuple_goes_to_its_stream_whole(cluster, topology, workers):
    """This comes last, since it ends one of Storm's two workers."""
    [spout] = {record["task"] for record in topology.await_records(1, "start", "stamped")}
    topology.raise_flag("late")
    if cluster.name == "Storm" and workers == 2:
        topology.await_log_line("Class is not registered: org.apache.storm.tuple.TupleImpl")
        return
    records = topology.await_records(2, "late")
    assert len({record["pid"] for record in records}) == workers
    for late in records:
        assert (late["source"], late["source_task"], late["stream"]) == ("stamped", spout, "default")
        assert (late["n"], late["values"]) == (30, [30, -1])


@pytest.mark.slow
def test_a_window_may_hold_a_tuple_for_the_whole_time_out(bora, deploy):
    with deploy(bora, "FullWindow", {"topology.message.timeout.secs": 4}) as topology:
        assert topology.await_outcomes(20, "source") == (list(range(20)), [])
        assert topology.await_outcomes(1, "forgotten") == ([], [0])


def await_held_up(topology, life):
    """Returns the pid of the window's worker, once the timer thread sleeps in an emit."""
    pid = topology.await_records(life, "flooding")[-1]["pid"]

    def is_asleep():
        [timer] = (task for task in Path(f"/proc/{pid}/task").iterdir() if is_timer(task))
        return "State:\tS" in (timer / "status").read_text()

    def is_timer(task):
        return read_text(task / "comm").startswith("time-trigger")

    def emitted():
        return max((r["count"] for r in topology.records("emitted") if r["pid"] == pid), default=0)

    # An emit costs 10 units, and there are 8,192 of credit and 131,072 of overdraft.
    topology.wait_for("the timer thread to be held up", lambda: emitted() >= 13_000 and is_asleep())
    assert emitted() == 13_000
    return pid


def peak_megabytes(status):
    return int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) / 1024


@pytest.mark.slow
def test_a_timer_thread_is_held_up_and_survives_a_rebalance(new_bora, deploy):
    bora = new_bora()
    bora.settings["supervisor.worker.shutdown.sleep.secs"] = 20
    with running(bora), deploy(bora, "WindowFlood") as topology:
        pid = await_held_up(topology, 1)
        peak = peak_megabytes(read_text(Path(f"/proc/{pid}/status")))
        bora.storm("rebalance", topology.name, "-w", "0", "-n", "2")

        # The rest of the flood, 240 MB, has nowhere to go.
        [cleanup] = topology.await_records(1, "cleanup")
        assert peak_megabytes(cleanup["status"]) < peak + 100
        topology.wait_for("the worker to end", lambda: not is_running(pid))

        pid = await_held_up(topology, 2)
        topology.raise_flag("drain")
        [last] = topology.await_records(1, "last")
        assert (last["n"], last["executed"]) == (FLOOD, FLOOD)
        assert last["pid"] != pid
        bora.kill(topology.name)
        topology.await_records(2, "cleanup")
        assert "ERROR" not in topology.log()
