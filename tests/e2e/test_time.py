"""Logical time on real workers. c/timed.c has the components."""

import collections
import os
import re
import shutil
import signal
import time

import pytest

from c_ways import SOURCES
from commands import REFUSED, ask, fails
from deployment import RESOURCES
from harness.jars import add_boras_api
from harness.paths import STORM_PY
from harness.sdk import build_components, edge, vertex, write_topology
from harness.system import read_text

N_EPOCHS, N_NUMBERS = 20, 300
INPUTS = {"bora.time.inputs": {"numbers": "code"}}
LOOP = {"bora.time.loops": {"halving": {"bolts": ["round", "halve"], "feedback": {"halve": "again"}}}}
EXACT = {
    "bora.recovery.precision": "exact",
    "bora.recovery.mode": "passive",
    "bora.recovery.interval.millis": 100,
    "bora.recovery.components": {"numbers": {"state": "snapshot"}},
}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build_components(SOURCES / "timed.c", tmp_path_factory.mktemp("c"))


class Timed:
    def __init__(self, cluster, directory, program):
        self.cluster, self.directory, self.name = cluster, directory, directory.name
        (directory / "resources").mkdir()
        for file in (program, program.with_suffix(".so")):
            shutil.copy(file, directory / "resources")

    def write(self, bolts, edges, conf, n_epochs=N_EPOCHS):
        spouts = [vertex("numbers", ["./timed.so", "numbers", n_epochs, N_NUMBERS], ["n"], 2)]
        own = {"e2e.journal": str(self.directory / "journal")}
        return write_topology(self.directory / f"{self.name}.yaml", spouts, bolts, edges, own | conf)

    def write_loop(self, conf, halve=("./timed.so", "halve"), n_epochs=N_EPOCHS):
        """`round` counts what goes through `halve`, and `out` what leaves."""
        bolts = [
            vertex("round", ["./timed.so", "tally", "on"], ["n"], 2),
            vertex("halve", halve, {"default": ["n"], "again": ["n"]}, 2),
            vertex("out", ["./timed.so", "tally"]),
        ]
        edges = [
            edge("numbers", "round"),
            edge("round", "halve"),
            edge("halve", "round", stream="again"),
            edge("halve", "out"),
        ]
        return self.write(bolts, edges, conf, n_epochs)

    def lines(self, kind):
        rows = [line.split() for line in read_text(self.directory / "journal").split("\n")[:-1]]
        return [(row[1], *map(int, row[2:])) for row in rows if row[0] == kind]

    def completed(self, component):
        """The counts by time. Each task must have heard of each time once, and in order."""
        counts, latest = collections.Counter(), {}
        for name, task, *moment, count in self.lines("complete"):
            if name == component:
                assert latest.get(task, []) < moment
                latest[task] = moment
                counts[tuple(moment)] += count
        return counts

    def check_loop(self):
        assert self.completed("out") == {(epoch, 0): 2 * N_NUMBERS for epoch in range(N_EPOCHS)}
        assert self.completed("round") == {
            (epoch, turn): 2 * (N_NUMBERS - 2**turn + 1)
            for epoch in range(N_EPOCHS)
            for turn in range(N_NUMBERS.bit_length())
        }


@pytest.fixture
def timed(bora, tmp_path, program):
    yield Timed(bora, tmp_path, program)
    bora.bora("kill", tmp_path.name, "-w", "0", check=False)


@pytest.mark.parametrize(
    ("halve", "conf"),
    [
        (["./timed.so", "halve"], {"bora.elastic.components": {"round": 8, "halve": 8}}),
        (["./timed", "halve"], {"bora.multilang.binary": False}),
    ],
    ids=["elastic", "multilang"],
)
def test_an_ordinary_bolt_in_a_loop_keeps_every_round_exact(timed, halve, conf):
    timed.cluster.bora("run", timed.write_loop(INPUTS | LOOP | conf, halve))
    timed.check_loop()


def test_so_it_does_over_three_workers(timed):
    timed.cluster.bora("submit", timed.write_loop(INPUTS | LOOP | {"topology.workers": 3}))
    last = (N_EPOCHS - 1, N_NUMBERS.bit_length() - 1)
    timed.cluster.wait_for(
        "the last epoch",
        lambda: (
            len(timed.completed("out")) == N_EPOCHS
            and timed.completed("round")[last] == 2 * (N_NUMBERS - 255)
        ),
    )
    timed.check_loop()


def test_without_recovery_a_lost_worker_starts_them_all_afresh(timed):
    timed.cluster.bora("submit", timed.write_loop(INPUTS | LOOP | {"topology.workers": 2}, n_epochs=1))

    def outputs():
        return [line[2:] for line in timed.lines("complete") if line[0] == "out"]

    timed.cluster.wait_for("the epoch", outputs)
    os.kill(ask(timed.cluster, "status", timed.name)["worker_list"][0]["pid"], signal.SIGKILL)
    timed.cluster.wait_for("the epoch again", lambda: len(outputs()) > 1)
    assert set(outputs()) == {(0, 0, 2 * N_NUMBERS)}
    assert "logical time cannot go on without it" in timed.cluster.worker_log(timed.name)


@pytest.mark.slow
@pytest.mark.parametrize("n_workers", [3, 1])
def test_with_recovery_every_epoch_is_exact_across_kills(timed, n_workers):
    end = timed.directory / "end"
    conf = INPUTS | LOOP | EXACT | {"topology.workers": n_workers, "e2e.end": str(end)}
    timed.cluster.bora("submit", timed.write_loop(conf))

    def totals():
        return [(line[2], line[4]) for line in timed.lines("total") if line[0] == "out"]

    def await_progress():
        latest = max(totals(), default=(0, 0))[0]
        timed.cluster.wait_for("more epochs", lambda: max(totals(), default=(0, 0))[0] > latest + 30)

    for place in range(n_workers):
        await_progress()
        workers = timed.cluster.wait_for("every worker", lambda: healthy_workers(timed))
        os.kill(workers[place]["pid"], signal.SIGKILL)
    await_progress()
    seen = set(totals())
    assert seen == {(epoch, (epoch + 1) * 2 * N_NUMBERS) for epoch in range(max(seen)[0] + 1)}
    assert "starts from checkpoint" in timed.cluster.worker_log(timed.name)
    end.touch()
    timed.cluster.wait_for("the end", lambda: all(each["time"] is None for each in frontiers(timed).values()))


def healthy_workers(timed):
    status = ask(timed.cluster, "status", timed.name, check=False)
    return status["health"] == "healthy" and status["worker_list"]


def frontiers(timed):
    progress = ask(timed.cluster, "status", timed.name, check=False)["time"]
    return (
        {each["id"]: each for each in progress["frontiers"]} if progress else {"": {"time": "", "reason": ""}}
    )


def test_what_cannot_roll_back_with_the_rest_is_refused(timed):
    flux = timed.write_loop(INPUTS | LOOP | {"bora.recovery.mode": "passive"})
    refusal = fails(timed.cluster, REFUSED, "submit", flux)
    assert "'numbers' would not know which epoch it had reached" in refusal


@pytest.mark.parametrize(
    ("middle", "reason"),
    [
        ("halve", r"numbers:\d,\d has not advanced past epoch 0"),
        ("hoard", r"middle:\d has not acked an input of 0"),
    ],
)
def test_status_names_the_task_that_holds_a_frontier_back(timed, middle, reason):
    bolts = [
        vertex("middle", ["./timed.so", middle], {"default": ["n"], "again": ["n"]}),
        vertex("out", ["./timed.so", "tally"]),
    ]
    stall = {"e2e.end": "/nowhere", "e2e.rest.millis": 600_000} if middle == "halve" else {}
    edges = [edge("numbers", "middle"), edge("middle", "out")]
    timed.cluster.bora("submit", timed.write(bolts, edges, INPUTS | stall | {"topology.workers": 2}))

    def is_named():
        out = frontiers(timed).get("out")
        return out and re.fullmatch(reason, out["reason"]) and out["still_ms"] > 0

    timed.cluster.wait_for("the holder to be named", is_named)
    assert re.search(rf"^out +0 +\d+s +{reason}$", timed.cluster.bora("status", timed.name).stdout, re.M)


def test_java_components_advance_are_notified_and_go_round_a_loop_unchanged(bora, deploy, jar, tmp_path):
    loop = {"bora.time.loops": {"halving": {"bolts": ["halve"], "feedback": {"halve": "again"}}}}
    sums = [sum(n // (n & -n) for n in range(100 * epoch + 1, 100 * epoch + 101)) for epoch in range(10)]
    bundled = add_boras_api(shutil.copy(jar, tmp_path / jar.name))
    with deploy(bora, "Epochs", INPUTS | loop | {"topology.workers": 2}, jar=bundled) as topology:
        outputs = topology.await_records(11, "sum", "out")
        assert topology.await_outcomes(1000, "numbers") == (list(range(1000)), [])
        assert [(each["epoch"], each["sum"]) for each in topology.records("sum", "sum")] == [*enumerate(sums)]
        past, thread = (each["message"] for each in topology.records("refusal"))
    assert [each["sum"] for each in outputs] == [a + b for a, b in zip([0, *sums], [*sums, 0], strict=True)]
    assert past.startswith("sum: it cannot send at 0, which is in the past")
    assert "only within the calls that Bora makes of it" in thread


def test_rounds_go_by_with_no_tuples(timed):
    bolts = [vertex("rounds", ["./timed.so", "rounds", 5000], {"again": ["n"]}, 2)]
    edges = [edge("rounds", "rounds", stream="again")]
    loops = {"bora.time.loops": {"barrier": {"bolts": ["rounds"], "feedback": {"rounds": "again"}}}}
    timed.cluster.bora("run", timed.write(bolts, edges, INPUTS | loops, n_epochs=0))
    assert sorted(timed.lines("complete")) == [("rounds", task, 0, 5000, 0) for task in (0, 1)]


def shifted(timed, *arguments):
    bolts = [
        vertex("shift", ["./timed.so", "shift", *arguments], ["n"]),
        vertex("out", ["./timed.so", "tally"]),
    ]
    flux = timed.write(bolts, [edge("numbers", "shift"), edge("shift", "out")], INPUTS, n_epochs=2)
    return timed.cluster.bora("run", flux, check=False)


def test_a_bolt_may_send_into_the_future(timed):
    assert shifted(timed).returncode == 0
    assert timed.completed("out") == {(2, 0): 2 * N_NUMBERS, (3, 0): 2 * N_NUMBERS}


def test_sending_into_the_past_is_an_error_that_names_the_component(timed):
    result = shifted(timed, "back")
    assert "shift: bora_send_at: it cannot send at 0, which is in the past" in result.stderr
    assert timed.completed("out") == {(0, 0): 2 * N_NUMBERS}


def test_a_cycle_with_no_feedback_is_refused(timed):
    result = timed.cluster.bora("submit", timed.write_loop(INPUTS), check=False)
    assert result.returncode != 0
    assert "' is in a cycle that has no feedback stream" in result.stderr


def test_epochs_may_go_by_the_clock(timed):
    """The spout is in Python, and knows nothing of them."""
    for script in (STORM_PY, RESOURCES / "tallying.py"):
        shutil.copy(script, timed.directory / "resources")
    (timed.directory / "gate").write_bytes(b"." * 200)
    conf = {"e2e.gate": str(timed.directory / "gate"), "e2e.journal": str(timed.directory / "journal")}
    flux = write_topology(
        timed.directory / f"{timed.name}.yaml",
        [vertex("numbers", ["python3", "tallying.py", "numbers"], ["key", "n"])],
        [vertex("out", ["./timed.so", "tally"])],
        [edge("numbers", "out")],
        conf | {"bora.time.inputs": {"numbers": 20}},
    )
    began = time.time()
    timed.cluster.bora("submit", flux)
    timed.cluster.wait_for("every number", lambda: timed.completed("out").total() == 200)
    epochs = [epoch for epoch, _ in timed.completed("out")]
    assert began - 1 < min(epochs) * 0.02 < max(epochs) * 0.02 < time.time() + 1
