"""`bora top`, in a pseudo-terminal and without one."""

import contextlib
import os
import pty
import re
import signal
import subprocess
import termios
from pathlib import Path

import pytest

from commands import NOT_FOUND, UNREACHABLE, USAGE, fails
from harness.cluster import running
from harness.sdk import edge, vertex, write_topology
from harness.system import HarnessError, free_ports, wait_for

SLOW = "slow\x1b[2J漢字"
SHOWN = "slow\\x1b[2J漢字"
PATTERN = re.escape(SHOWN)
TAKEN, RETURNED = "\x1b[?1049h", "\x1b[?25h\x1b[?1049l"


class Top:
    def __init__(self, cluster, arguments):
        self.outside, self.inside = pty.openpty()
        os.set_blocking(self.outside, False)
        self.modes = termios.tcgetattr(self.inside)
        self.height = 24
        termios.tcsetwinsize(self.inside, (self.height, 120))
        self.received = b""
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *cluster.bora_command("top", "--delay", "1", *arguments)],
            env=cluster.environment | {"TERM": "xterm"},
            stdin=self.inside,
            stdout=self.inside,
            stderr=self.inside,
        )

    def output(self):
        with contextlib.suppress(BlockingIOError):
            while True:
                self.received += os.read(self.outside, 65536)
        return self.received.decode(errors="replace")

    def screen(self):
        """The rows of the latest whole drawing, with > before one that is inverse."""
        for drawing in reversed(self.output().split("\x1b[1;1H")[1:]):
            rows = re.findall(r"\x1b\[K(\x1b\[[17]m)?([^\x1b]*)\x1b\[m", drawing)
            if len(rows) == self.height:
                return [(">" if look == "\x1b[7m" else "") + text for look, text in rows]
        return []

    def await_screen(self, pattern):
        try:
            return wait_for(pattern, lambda: re.search(pattern, "\n".join(self.screen()))).string.split("\n")
        except HarnessError as error:
            raise AssertionError("\n".join([str(error), *self.screen()])) from None

    def press(self, keys):
        os.write(self.outside, keys.encode())

    def resize(self, height, width):
        self.height = height
        termios.tcsetwinsize(self.inside, (height, width))

    def is_restored(self):
        return self.output().endswith(RETURNED) and termios.tcgetattr(self.inside) == self.modes

    def await_exit(self):
        wait_for("its exit", lambda: self.output() and self.process.poll() is not None)
        wait_for("the terminal", self.is_restored)
        return self.process.returncode


@contextlib.contextmanager
def watching(cluster, *arguments):
    top = Top(cluster, arguments)
    try:
        top.await_screen("q quit")
        yield top
    finally:
        top.process.kill()
        top.process.wait()
        os.close(top.outside)
        os.close(top.inside)


@pytest.fixture(scope="module")
def cluster(new_bora, loads, tmp_path_factory):
    """The topology "busy" has a bottleneck, and "still" emits nothing."""
    folder = tmp_path_factory.mktemp("top")
    spout = vertex("words", [f"{loads}.so", "keys", 0, "the"], ["word"])
    bolts = [
        vertex(name, [f"{loads}.so", "step", micros], ["word"])
        for name, micros in (("quick", 0), (SLOW, 3000))
    ]
    edges = [edge("words", "quick"), edge("quick", SLOW)]
    conf = {"topology.max.spout.pending": 200}
    (folder / "empty").touch()
    lines = vertex("lines", ["bora:lines", folder / "empty"], ["line"])
    with running(new_bora()) as cluster:
        cluster.bora("submit", write_topology(folder / "busy.yaml", [spout], bolts, edges, conf))
        cluster.bora("submit", write_topology(folder / "still.yaml", [lines], [], []))
        yield cluster


def test_keys_choose_sort_open_and_quit(cluster):
    with watching(cluster) as top:
        top.await_screen(rf"2 topologies.*\nTOPOLOGY.*\n>busy +ACTIVE .* m?s .*{PATTERN}\nstill +ACTIVE +0 ")
        top.press("\x1b[C\x1b[Cr")
        top.await_screen(r"by EMIT/S, reversed.*\n.*\n>still.*\nbusy")
        top.press("\x1b[B\r")
        top.await_screen(rf"busy: ACTIVE.*\nCOMPONENT(.*\n)+{PATTERN} .*<--\n(.*\n)*bottleneck: {PATTERN}")
        top.press("<<<<")
        top.await_screen(rf"by BUSY.*\n.*\n>{PATTERN}")
        top.press("\x1b")
        top.await_screen(r"\nstill.*\n>busy")
        top.press("\x1b[15~\0xq")
        assert top.await_exit() == 0
        assert "\x1b[2J" not in top.output()


def test_a_small_terminal_keeps_what_matters_and_scrolls(cluster):
    with watching(cluster, "busy") as top:
        top.resize(4, 30)
        rows = top.await_screen(r"\nCOMPONENT +EMIT/S +BUSY\n>")
        assert max(len(row.lstrip(">")) for row in rows) <= 30
        top.press("jjjj")
        top.await_screen(r"BUSY\nslow.*\n>words")
        top.resize(1, 1)
        top.await_screen(r"^b$")
        top.resize(30, 200)
        top.await_screen("TASKS +LANES")


@pytest.mark.parametrize(
    "number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP], ids=lambda number: number.name
)
def test_a_signal_restores_the_terminal(cluster, number):
    with watching(cluster) as top:
        assert termios.tcgetattr(top.inside) != top.modes
        top.process.send_signal(number)
        assert top.await_exit() == -number


def test_a_stopped_job_gives_the_terminal_back_until_it_resumes(cluster):
    with watching(cluster) as top:
        top.press("\x1a")
        wait_for("the stop", lambda: "State:\tT" in Path(f"/proc/{top.process.pid}/status").read_text())
        wait_for("the terminal", top.is_restored)
        top.process.send_signal(signal.SIGCONT)
        wait_for("the screen", lambda: top.output().count(TAKEN) == 2)
        top.press("q")
        assert top.await_exit() == 0


def test_without_a_terminal_it_prints_one_table(cluster):
    heading, *rows = cluster.bora("top").stdout.splitlines()
    assert (heading.split()[:3], [row.split()[0] for row in rows]) == (
        ["TOPOLOGY", "STATUS", "EMIT/S"],
        ["busy", "still"],
    )
    text = cluster.bora("top", "busy").stdout
    assert SHOWN in text
    assert "\x1b" not in text


def test_what_is_wrong_at_the_start_is_an_ordinary_error(cluster):
    assert "no topology 'nothing'" in fails(cluster, NOT_FOUND, "top", "nothing")
    assert "--delay" in fails(cluster, USAGE, "top", "--delay", "0")
    [port] = free_ports(1)
    assert str(port) in fails(cluster, UNREACHABLE, "top", "--nimbus", f"127.0.0.1:{port}")


def test_it_outlasts_its_master_and_its_topology(cluster):
    with watching(cluster, "still") as top:
        cluster.stop()
        top.await_screen(r"^>No news since .*\nCOMPONENT.*\n>lines")
        cluster.start()
        top.await_screen("^still: ACTIVE")
        cluster.bora("kill", "still", "-w", "0")
        top.await_screen("^still: gone")
        top.press("\x7f")
        top.await_screen("^1 topology.*\n.*\n>busy")


@pytest.mark.slow
def test_keys_work_while_the_master_hangs(cluster):
    [master] = cluster.daemon_processes()
    with watching(cluster) as top:
        os.kill(master, signal.SIGSTOP)
        try:
            top.await_screen("^>No news since")
            top.press("\r")
            top.await_screen("\nCOMPONENT")
            top.press("q")
            assert top.await_exit() == 0
        finally:
            os.kill(master, signal.SIGCONT)
