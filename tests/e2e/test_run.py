"""`bora run`: one topology in the foreground."""

import contextlib
import json
import os
import pty
import re
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from deployment import RESOURCES, Deployment
from harness.paths import BORA
from harness.system import is_running, read_text, wait_for

COUNT = 50
WRAPPERS = "org.apache.storm.flux.wrappers"
FLUX = f"""
name: pair
spouts:
  - id: numbers
    className: {WRAPPERS}.spouts.FluxShellSpout
    constructorArgs: [["{sys.executable}", counting_spout.py], [n]]
bolts:
  - id: sink
    className: {WRAPPERS}.bolts.FluxShellBolt
    constructorArgs: [["{sys.executable}", acking_bolt.py]]
streams:
  - {{from: numbers, to: sink, grouping: {{type: FIELDS, args: [n]}}}}
"""


class Run(Deployment):
    """A `bora run` with a temporary directory of its own, seen through its output and its journal."""

    def __init__(self, directory, arguments, terminal=None, **environment):
        super().__init__(SimpleNamespace(wait_for=wait_for), "run", directory)
        self.tmp = directory / "tmp"
        self.tmp.mkdir(exist_ok=True)
        settings = ["-c", f"e2e.directory={directory}", "-c", f"e2e.count={COUNT}"]
        with (directory / "out").open("wb") as out, (directory / "err").open("wb") as err:
            self.process = subprocess.Popen(
                [BORA, "run", *settings, *arguments],
                env=os.environ
                | {"TMPDIR": str(self.tmp), "STORM_CONF_DIR": str(directory), "TERM": "xterm"}
                | {"PYTHONDONTWRITEBYTECODE": "1", **environment},
                stdin=subprocess.DEVNULL,
                stdout=terminal or out,
                stderr=terminal or err,
            )

    def output(self):
        return read_text(self.directory / "out")

    def log(self):
        return read_text(self.directory / "err")

    def processes(self):
        return {pid for r in self.records("start") for pid in (r.get("pid"), r.get("worker")) if pid}

    def finish(self, number=None):
        """Returns the exit status, having checked that nothing is left."""
        if number:
            self.process.send_signal(number)
        status = self.process.wait(timeout=60)
        assert not any(map(is_running, self.processes()))
        assert not list(self.tmp.glob("bora*"))
        return status

    def totals(self):
        return {component["id"]: component for component in json.loads(self.output())["components"]}


@pytest.fixture
def start(tmp_path):
    runs = []

    def launch(*arguments, flux=FLUX, **options):
        directory = tmp_path / str(len(runs))
        directory.mkdir()
        if flux:
            (directory / "pair.yaml").write_text(flux)
            arguments = [*arguments, "--resources", RESOURCES, directory / "pair.yaml"]
        runs.append(Run(directory, arguments, **options))
        return runs[-1]

    yield launch
    for run in runs:
        run.process.terminate()
        run.process.wait()


def has_network_socket(pid):
    tables = "".join(read_text(Path(f"/proc/{pid}/net/{name}")) for name in ("tcp", "tcp6", "udp", "udp6"))
    inodes = {f"socket:[{row.split()[9]}]" for row in tables.splitlines()}
    links = set()
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            links.add(str(descriptor.readlink()))
    return bool(inodes & links)


def test_several_run_at_once_with_no_port_and_no_jvm(start):
    runs = [start("--json", JAVA_HOME="/no/java", PATH="/no/programs") for _ in range(3)]
    for run in runs:
        assert run.await_outcomes(COUNT, "numbers") == (list(range(COUNT)), [])
        assert not any(map(has_network_socket, {run.process.pid, *run.processes()}))
    for run, number in zip(runs, (signal.SIGINT, signal.SIGTERM, signal.SIGINT), strict=True):
        assert run.finish(number) == 0, run.log()
        numbers, sink = run.totals()["numbers"], run.totals()["sink"]
        assert [numbers["emitted"], numbers["acked"], sink["executed"], sink["acked"]] == [COUNT] * 4


def test_a_line_for_each_component_is_printed_while_it_runs(start):
    run = start()
    rows = rf"numbers +1 +- +{COUNT} +{COUNT} +0 .*\nsink +1 +{COUNT} +0 +{COUNT} +0 "
    run.wait_for("the counts", lambda: re.search(rows, run.output()))
    assert run.finish(signal.SIGINT) == 0
    assert "\033" not in run.output()


def test_a_terminal_gets_one_table_redrawn_below_the_log(start):
    near, far = pty.openpty()
    run = start("-c", "topology.debug=true", terminal=far)
    os.close(far)
    seen = ""
    while not re.search(rf"\033\[3A.*sink +1 +{COUNT} ", seen, re.DOTALL):
        seen += os.read(near, 65536).decode()
    run.process.send_signal(signal.SIGINT)
    with contextlib.suppress(OSError):  # the end of a terminal's input
        while True:
            seen += os.read(near, 65536).decode()
    os.close(near)
    assert run.finish() == 0

    screen = []
    for line in re.sub(r"\033\[\?7[lh]", "", seen).split("\r\n"):
        if erased := re.match(r"\033\[(\d+)A\r\033\[J(.*)", line):
            screen[-int(erased[1]) :] = [erased[2]]
        else:
            screen.append(line)
    assert sum("Emitting Tuple: taskId=2 componentId=numbers" in line for line in screen) == COUNT
    assert [line.split()[0] for line in screen[-4:-1]] == ["COMPONENT", "numbers", "sink"]
    assert sum("COMPONENT" in line for line in screen) == 1


def test_it_stops_by_itself_when_its_time_is_up(start):
    run = start("--for", "200ms", "--json")
    assert run.finish() == 0
    assert json.loads(run.output())["failure"] is None


def test_its_time_also_runs_out_if_the_worker_never_starts(start):
    run = start("--for", "200ms", "--keep-going", "--json", flux=FLUX.replace(sys.executable, "no-python"))
    assert run.finish() == 1
    totals = json.loads(run.output())
    assert totals["components"] == []
    assert "'no-python' is not on the PATH" in totals["failure"]


def test_tmpdir_may_be_relative(start, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = start("--for", "1ms", TMPDIR="0/tmp")
    assert run.finish() == 0, run.log()


def test_it_ends_with_its_reader(start):
    near, far = os.pipe()
    run = start("--json", terminal=far)
    os.close(far)
    run.await_outcomes(COUNT, "numbers")
    os.close(near)
    assert run.finish() == 0


def test_totals_that_cannot_be_written_are_a_failure(start):
    with Path("/dev/full").open("wb") as full:
        assert start("--for", "1ms", "--json", terminal=full).finish() == 1


def test_a_failing_child_ends_the_run_with_its_cause(start):
    run = start("-c", "e2e.poison=3")
    assert run.finish() == 1
    last_line = run.log().splitlines()[-1]
    assert re.fullmatch(r"bora: the component 'sink' failed: .* status 1: ValueError: poisoned", last_line)


def test_keep_going_restarts_the_child_and_still_fails(start):
    run = start("-c", "e2e.poison=3", "--keep-going", "--json")
    acked, failed = run.await_outcomes(COUNT, "numbers")
    assert (acked[:3], failed[0]) == ([0, 1, 2], 3)
    run.await_records(2, "start", "sink")
    assert run.finish(signal.SIGINT) == 1
    assert run.totals()["sink"]["restarts"] == 1


def test_nothing_outlives_a_run_that_is_killed(start):
    run = start()
    run.await_outcomes(COUNT, "numbers")
    run.process.kill()
    run.process.wait()
    run.wait_for("the worker to end", lambda: not any(map(is_running, run.processes())))
    assert start("--for", "1ms", TMPDIR=str(run.tmp)).finish() == 0
    assert not list(run.tmp.iterdir())


@pytest.mark.slow
def test_a_jar_is_deactivated_and_cleaned_up(start, jar):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    run = start(jar, "e2e.Submit", "life", "LifeCycle", flux=None, PATH=path)
    run.wait_for("a turn", lambda: any(call["name"] == "next" for call in run.records("call", "spout")))
    run.await_records(1, "start", "bolt")
    assert run.finish(signal.SIGINT) == 0, run.log()
    assert [call["name"] for call in run.records("call", "spout")] == [
        "activate",
        "next",
        "deactivate",
        "close",
    ]
    assert [call["name"] for call in run.records("call", "bolt")] == ["cleanup"]


@pytest.mark.slow
def test_a_java_exception_ends_the_run_with_its_cause(start):
    spout = "{id: words, className: org.apache.storm.testing.TestWordSpout}"
    bolt = "{id: sum, className: org.apache.storm.testing.TestAggregatesCounter}"
    stream = "{from: words, to: sum, grouping: {type: SHUFFLE}}"
    run = start(flux=f"{{name: short, spouts: [{spout}], bolts: [{bolt}], streams: [{stream}]}}")
    assert run.finish() == 1
    assert re.match(r"bora: the component 'sum' failed: .*IndexOutOfBounds", run.log().splitlines()[-1])


@pytest.mark.parametrize(
    ("arguments", "flux", "status", "message"),
    [
        ([], None, 2, "expected FILE.yaml, or FILE.jar"),
        (["--for", "soon"], FLUX, 2, "--for takes a time such as 500ms, 10s, 5m or 1h, not 'soon'"),
        ([], FLUX.replace("args: [n]", "args: [m]"), 1, "'m'"),
        (["--jar", "a:b.jar"], FLUX, 1, "Java cannot load a jar with a colon in its path"),
    ],
    ids=["nothing", "time", "field", "colon"],
)
def test_bad_input_is_refused(start, arguments, flux, status, message):
    run = start(*arguments, flux=flux)
    assert run.finish() == status
    assert message in run.log()
