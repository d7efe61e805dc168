"""Logical time on real workers. c/timed.c has the components."""

import collections
import os
import shutil
import signal

import pytest

from c_ways import SOURCES
from commands import ask
from harness.sdk import build_components, edge, vertex, write_topology
from harness.system import read_text

N_EPOCHS, N_NUMBERS = 20, 300
INPUTS = {"bora.time.inputs": {"numbers": "code"}}
LOOP = {"bora.time.loops": {"halving": {"bolts": ["round", "halve"], "feedback": {"halve": "again"}}}}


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
        for name, task, *time, count in self.lines("complete"):
            if name == component:
                assert latest.get(task, []) < time
                latest[task] = time
                counts[tuple(time)] += count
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
