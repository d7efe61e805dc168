"""Each kind of code keeps exact counts when its worker or its child is killed.

A spout counts up as far as a gate lets it, and a bolt says of each number how many it has had with the same
last digit. So every line that the sink writes shows whether anything before it was lost or taken twice.
"""

import contextlib
import json
import os
import re
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest

from audit import Audit
from c_ways import SOURCES, WAYS, conf_for, file_for, run_command, run_environment
from deployment import RESOURCES, Deployment
from harness.jars import build_jar
from harness.paths import API_JAR, BORA, STORM_PY
from harness.sdk import build_components, edge, vertex, write_topology
from harness.system import is_running, kill_and_wait, read_text

STRETCH = 600
NUMBERS = ["key", "number"]
COUNTS = ["number", "count"]
SAVED = {"mode": "passive", "state": "snapshot"}
slow = pytest.mark.slow


@pytest.fixture(scope="module")
def tallies(tmp_path_factory):
    return build_components(SOURCES / "tallies.c", tmp_path_factory.mktemp("tallies"))


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    return build_jar(
        tmp_path_factory.mktemp("jar") / "tallies.jar", Path(__file__).parent / "java/e2e/recovery"
    )


def in_java(name, simple_name):
    return {"id": name, "className": f"e2e.recovery.{simple_name}"}


def in_python(name, word, fields):
    return vertex(name, ["python3", "tallying.py", word], fields)


def describe(folder, spout, bolt, conf=None, between=(), edges=(), n_sinks=1, **protections):
    (folder / "resources").mkdir()
    for script in (STORM_PY, RESOURCES / "tallying.py"):
        shutil.copy(script, folder / "resources")
    (folder / "gate").write_bytes(b"." * STRETCH)
    settings = {
        "e2e.gate": str(folder / "gate"),
        "topology.message.timeout.secs": 600,
        "bora.recovery.interval.millis": 50,
        "bora.recovery.components": {"numbers": SAVED, "tally": SAVED} | protections,
    }
    names = ["numbers", *(each["id"] for each in between), "tally", "sink"]
    return write_topology(
        folder / f"{re.sub('[^a-z0-9]', '', folder.name)}.yaml",
        [spout],
        [*between, bolt, vertex("sink", ["bora:jsonl", folder / "counts.jsonl"]) | {"numTasks": n_sinks}],
        [*map(edge, names, names[1:]), *edges],
        settings | (conf or {}),
    )


class Counting(Deployment):
    def lines(self):
        """Less any that a kill has torn."""
        text = read_text(self.directory / "counts.jsonl")
        return [json.loads(line) for line in text.splitlines() if line.endswith("}")]

    def await_numbers(self, count):
        self.wait_for(f"{count} numbers", lambda: len({line["number"] for line in self.lines()}) >= count)

    def survive(self, *find_victims, strike=kill_and_wait):
        """Strikes each in the middle of a stretch, and waits for the end of the last."""
        for stretches, find_victim in enumerate(find_victims, 1):
            self.await_numbers(stretches * STRETCH)
            victim = self.wait_for("a process to kill", find_victim)
            os.truncate(self.directory / "gate", (stretches + 1) * STRETCH)
            self.await_numbers(stretches * STRETCH + STRETCH // 4)
            strike(victim)
        self.await_numbers((len(find_victims) + 1) * STRETCH)

    def workers(self):
        started = map(int, re.findall(r"worker: starting .* as pid (\d+)", self.log()))
        return list(filter(is_running, started))

    def survive_both_workers(self):
        def workers():
            found = self.workers()
            return found if len(found) == 2 else None

        first, second = self.wait_for("two workers", workers)
        self.survive(lambda: first, lambda: workers() and second)

    def audit(self, n_workers):
        audit = Audit(self.cluster, self.directory, None)
        audit.name, audit.n_workers = self.name, n_workers
        return audit

    def worker_of(self, component, n_workers):
        """Its primary's, once every worker has joined and every twin is running."""

        def find():
            audit = self.audit(n_workers)
            audit.await_peace()
            return audit.tasks(component).get(0, {}).get("pid")

        return find

    def child_of(self, component):
        return lambda: int(re.findall(rf"{component}:\d+: started .* as pid (\d+)", self.log())[-1])

    def survive_both_children(self):
        self.survive(self.child_of("tally"), self.child_of("numbers"))

    def check_exact(self, *restored):
        assert [line for line in self.lines() if line["count"] != line["number"] // 10 + 1] == []
        assert not re.search("fatal error|malformed", self.log())
        for pattern in restored:
            assert re.search(pattern, self.log())


@contextlib.contextmanager
def counting(bora, topology, *options):
    bora.bora("submit", *options, topology)
    try:
        yield Counting(bora, topology.stem, topology.parent)
    finally:
        bora.bora("kill", topology.stem, "-w", "0", check=False)


TWO_WORKERS = {"topology.workers": 2}
POSITION = r"restored the position [1-9]"
TALLY = r"restored [1-9]\d* numbers"
TWIN = SAVED | {"mode": "active", "deterministic": True}


def pair_in(language):
    """The spout and the bolt."""
    if language == "java":
        return in_java("numbers", "Numbers"), in_java("tally", "Tally")
    return in_python("numbers", "numbers", NUMBERS), in_python("tally", "tally", COUNTS)


def test_python_children_keep_their_state_as_json(bora, tmp_path):
    spout, bolt = in_python("numbers", "numbers", NUMBERS), in_python("tally", "tally", COUNTS)
    with counting(bora, describe(tmp_path, spout, bolt)) as topology:
        topology.survive_both_children()
        topology.check_exact(POSITION, TALLY)


@slow
@pytest.mark.parametrize("way", ["binary", "json"])
def test_c_programs_keep_their_state(bora, tmp_path, tallies, way):
    spout, bolt = (
        vertex("numbers", [tallies, "numbers", "1000"], NUMBERS),
        vertex("tally", [tallies, "tally"], COUNTS),
    )
    with counting(bora, describe(tmp_path, spout, bolt, conf_for(way))) as topology:
        topology.survive_both_children()
        topology.check_exact(POSITION)


@slow
@pytest.mark.parametrize("way", WAYS)
def test_c_components_outlive_their_workers(bora, tmp_path, tallies, way):
    code = file_for(way, tallies)
    spout, bolt = (
        vertex("numbers", [code, "numbers", "1000"], NUMBERS),
        vertex("tally", [code, "tally"], COUNTS),
    )
    with counting(bora, describe(tmp_path, spout, bolt, conf_for(way) | TWO_WORKERS)) as topology:
        topology.survive_both_workers()
        topology.check_exact(POSITION)


@slow
def test_a_split_bolt_outlives_its_workers(bora, tmp_path, tallies):
    spout = vertex("numbers", [f"{tallies}.so", "numbers", "500"], NUMBERS)
    bolt = vertex("tally", [f"{tallies}.so", "tally", "3000"], COUNTS)
    with counting(bora, describe(tmp_path, spout, bolt, TWO_WORKERS)) as topology:
        topology.survive_both_workers()
        topology.check_exact(POSITION, r"tally:\d+: splits into")


@slow
@pytest.mark.parametrize("mode", ["passive", "active"])
def test_java_components_outlive_their_workers(bora, tmp_path, classes, mode):
    """One of the two jars has its own copy of the interfaces."""
    jar = shutil.copy(classes, tmp_path)
    with zipfile.ZipFile(jar, "a") as archive, zipfile.ZipFile(API_JAR) as api:
        for name in api.namelist():
            if mode == "active" and name.endswith(".class"):
                archive.writestr(name, api.read(name))
    spout, bolt = in_java("numbers", "Numbers"), in_java("tally", "Tally")
    flux = describe(tmp_path, spout, bolt, TWO_WORKERS, tally=SAVED | {"mode": mode, "deterministic": True})
    with counting(bora, flux, "--jar", jar) as topology:
        topology.survive_both_workers()
        topology.check_exact(TALLY, "a checkpoint has failed, .* these changes are lost")


@slow
def test_a_lone_java_worker_passes_objects_and_starts_again_from_its_disk(bora, tmp_path, classes):
    flux = describe(tmp_path, in_java("numbers", "Numbers"), in_java("tally", "Tally"))
    with counting(bora, flux, "--jar", classes) as topology:
        topology.survive(lambda: topology.workers()[0])
        topology.check_exact(TALLY)


@slow
def test_java_bolts_and_their_threads_roll_back_with_a_child_that_feeds_them(bora, tmp_path, classes):
    spout, bolt = in_python("numbers", "numbers", NUMBERS), in_java("tally", "Tally")
    flux = describe(tmp_path, spout, bolt, between=[in_java("courier", "Courier")], courier={"state": "none"})
    with counting(bora, flux, "--jar", classes) as topology:
        topology.survive(*2 * [topology.child_of("numbers")])
        topology.check_exact(POSITION, TALLY)


@slow
def test_a_spout_that_only_hears_of_acks_loses_nothing(bora, tmp_path, classes):
    spout, bolt = in_java("numbers", "Offsets"), in_java("tally", "Tally")
    with counting(
        bora, describe(tmp_path, spout, bolt, TWO_WORKERS, numbers={}), "--jar", classes
    ) as topology:
        topology.survive_both_workers()
        topology.wait_for(
            "a state with every number", lambda: topology.lines()[-1]["distinct"] == 3 * STRETCH
        )
        topology.wait_for("every ack", lambda: (tmp_path / "committed").stat().st_size == 3 * STRETCH)


@slow
@pytest.mark.parametrize("conf", [{}, {"e2e.emits.sets": True}], ids=["faithful", "unfaithful"])
def test_a_durable_java_spout_emits_only_what_its_log_gives_back(bora, tmp_path, classes, conf):
    spout, bolt = in_java("numbers", "Numbers"), in_java("tally", "Tally")
    flux = describe(tmp_path, spout, bolt, conf, numbers={"durable": True})
    with counting(bora, flux, "--jar", classes) as topology:
        if conf:
            topology.await_log_line("cannot go into its durable log", "a value of class java.util.")
        else:
            topology.await_numbers(STRETCH)
            topology.check_exact()


@slow
@pytest.mark.parametrize("language", ["java", "python"])
def test_an_update_keeps_their_state(bora, tmp_path, classes, language):
    flux = describe(tmp_path, *pair_in(language), TWO_WORKERS)
    with counting(bora, flux, "--jar", classes) as topology:
        topology.survive(
            lambda: tmp_path / "first",
            lambda: tmp_path / "second",
            strike=lambda kept: bora.bora("update", topology.name, "--keep", kept, "--jar", classes, flux),
        )
        topology.check_exact(TALLY)
        assert len(topology.lines()) == 3 * STRETCH


@slow
@pytest.mark.parametrize("language", ["java", "python"])
def test_a_twin_shuffles_as_its_primary_did(bora, tmp_path, classes, language):
    """Each component has a worker to itself, so no sink dies. With many sinks, a twin that is out of step
    seldom happens to agree with its primary on who has had which tuples."""
    flux = describe(tmp_path, *pair_in(language), {"topology.workers": 3}, n_sinks=13, tally=TWIN)
    with counting(bora, flux, "--jar", classes) as topology:
        topology.survive(*2 * [topology.worker_of("tally", 3)])
        topology.check_exact("a twin until now, takes over")
        assert len(topology.lines()) == 3 * STRETCH
        assert "expected tuple" not in topology.log()


@slow
def test_a_lone_java_worker_keeps_what_enters_and_goes_round_a_cycle(bora, tmp_path, classes):
    between, edges = [in_java("loop", "Loop") | {"parallelism": 2}], [edge("loop", "loop", stream="again")]
    flux = describe(tmp_path, *pair_in("java"), between=between, edges=edges, loop={"state": "none"})
    with counting(bora, flux, "--jar", classes) as topology:
        topology.survive(*2 * [lambda: topology.workers()[0]])
        topology.wait_for("the last number", lambda: topology.lines()[-1]["distinct"] == 3 * STRETCH)
        assert max(line["count"] for line in topology.lines()) == 3 * STRETCH // 10
        assert re.search(TALLY, topology.log())


WATCHERS = {
    "topology.eventlogger.executors": 1,
    "topology.metrics.consumer.register": [{"class": "e2e.recovery.Listener", "parallelism.hint": 1}],
    "topology.enable.v2.metrics.tick": True,
    "topology.v2.metrics.tick.interval.seconds": 1,
}


@slow
@pytest.mark.parametrize(("language", "tally"), [("java", SAVED), ("java", TWIN), ("python", TWIN)])
def test_event_loggers_and_metrics_consumers_go_on_after_kills(bora, tmp_path, classes, language, tally):
    flux = describe(tmp_path, *pair_in(language), TWO_WORKERS | WATCHERS, tally=tally)
    with counting(bora, flux, "--jar", classes) as topology:
        bora.bora("eventlog", topology.name, "on", "--percent", "50")
        topology.survive_both_workers()
        topology.audit(2).await_peace()
        os.truncate(tmp_path / "gate", 4 * STRETCH)
        topology.await_numbers(4 * STRETCH)
        topology.check_exact(TALLY)

        def has_late_event(pattern):
            files = bora.log_dir.glob(f"workers-artifacts/{topology.name}-*/*/events.log")
            return any(int(n) >= 3 * STRETCH for file in files for n in re.findall(pattern, read_text(file)))

        topology.wait_for("the spout's events", lambda: has_late_event(r",numbers,.*\[\d, ?(\d+)\]\n"))
        topology.wait_for("the bolt's events", lambda: has_late_event(r",tally,.*\[(\d+),"))
        for report in ["a report from numbers", "a report from tally"]:
            before = topology.log().count(report)
            topology.wait_for(report, lambda r=report, n=before: topology.log().count(r) > n + 1)
        assert "expected tuple" not in topology.log()


# Code that cannot keep its mode


def refusal_of(topology, *options):
    result = subprocess.run([BORA, "check", *options, topology], capture_output=True, text=True, check=False)
    assert result.returncode == 1
    return result.stdout + result.stderr


def last_words_of(topology):
    command, environment = run_command(topology), run_environment(topology)
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60, check=False)
    assert result.returncode == 1
    return result.stdout + result.stderr


def test_a_library_with_hidden_state_is_refused_before_it_runs(tmp_path, tallies):
    spout = vertex("numbers", [f"{tallies}.so", "numbers"], NUMBERS)
    said = refusal_of(describe(tmp_path, spout, vertex("tally", [f"{tallies}.so", "hoarder"], COUNTS)))
    assert "'tally': its recovery mode needs a `snapshot` and a `restore`" in said
    assert "1 error" in said


@slow
def test_a_class_without_the_interface_is_refused_before_it_runs(tmp_path, classes):
    bolt = {"id": "tally", "className": "org.apache.storm.testing.TestWordCounter"}
    flux = describe(tmp_path, in_java("numbers", "Numbers"), bolt)
    assert "TestWordCounter does not implement bora.api.Snapshots" in refusal_of(flux, "--jar", classes)


def test_a_program_with_hidden_state_ends_its_worker(tmp_path, tallies):
    spout, bolt = (
        vertex("numbers", [tallies, "numbers"], NUMBERS),
        vertex("tally", [tallies, "hoarder"], COUNTS),
    )
    assert "since its code has a `data_size`" in last_words_of(describe(tmp_path, spout, bolt))


@slow
def test_a_child_that_knows_nothing_of_snapshots_ends_its_worker(tmp_path):
    spout, bolt = in_python("numbers", "numbers", NUMBERS), in_python("tally", "forgetful", COUNTS)
    assert "have it answer `snapshot` and `restore`" in last_words_of(describe(tmp_path, spout, bolt))
