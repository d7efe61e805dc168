"""Tentative results, corrections and replicas, on real workers."""

import contextlib
import json
import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from commands import REFUSED, ask, fails
from deployment import RESOURCES
from harness.cluster import running
from harness.jars import build_jar
from harness.monitor import Monitor, after_undoing, build_monitor
from harness.multi import Plan
from harness.paths import STORM_PY
from harness.sdk import edge, vertex

QUICK = {"bora.availability.delay.millis": 200, "monitor.period.millis": 20}
PATIENT = QUICK | {"bora.availability.delay.millis": 600_000}


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return build_monitor(tmp_path_factory.mktemp("monitor"))


@pytest.fixture
def monitor(bora, tmp_path, library):
    made = Monitor(bora, tmp_path, library)
    yield made
    made.kill()


def pid_at(monitor, port):
    workers = ask(monitor.cluster, "status", monitor.name, check=False)["worker_list"]
    return next(each["pid"] for each in workers if each["port"] == port)


@contextlib.contextmanager
def stopped(pid, then=signal.SIGCONT):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, then)


def notices(monitor):
    return [line["notice"] for line in monitor.lines("screen") if "notice" in line]


def assert_all_is_corrected(monitor):
    count = monitor.await_stable(10)

    def shown():
        return after_undoing(monitor.lines("screen"))[:count]

    monitor.cluster.wait_for("the screen", lambda: len(shown()) == count and not shown()[-1]["tentative"])
    assert monitor.lines("archive")[:count] == shown() == monitor.undisturbed(count)
    is_tentative = False
    for line in monitor.lines("screen"):
        is_tentative = line["notice"] == "tentative" if "notice" in line else is_tentative
        assert is_tentative or not line.get("tentative")


def test_a_partition_gives_tentative_results_and_then_the_same_as_no_failure(new_multi, tmp_path, library):
    cluster = new_multi(Plan("bora", "bora"), Plan(None, "bora"), settings={"bora.link.timeout.millis": 1000})
    with running(cluster):
        if not cluster.network.is_private:
            pytest.skip("a partition needs network namespaces")
        monitor = Monitor(cluster, tmp_path, library)
        cluster.bora("submit", monitor.write(QUICK | {"topology.workers": 2}))
        monitor.await_stable(5)
        monitor.check_sensors_are_apart()
        places = [host.place for host in cluster.hosts]
        cluster.network.separate(*places)
        before = len(monitor.lines("screen"))

        def n_partial():
            return sum(line.get("sensors") == 1 for line in monitor.lines("screen")[before:])

        cluster.wait_for("results that outlast the link", lambda: n_partial() > 75)
        cluster.network.heal(*places)
        assert_all_is_corrected(monitor)
        assert notices(monitor)[:3] == ["tentative", "undo", "done"]


def test_a_sink_switches_replica_and_a_restarted_one_takes_the_others_state(monitor):
    cluster = monitor.cluster
    cluster.bora("submit", monitor.write(PATIENT | {"topology.workers": 4, "topology.acker.executors": 4}))
    monitor.await_stable(5)
    replicas = monitor.replicas()
    ports = [each["port"] for each in replicas if each["id"] == "total"]
    lone = next(port for port in ports if [each["port"] for each in replicas].count(port) == 1)
    victim = ports.index(lone)

    def taken():
        return next(each["sources"][0]["taken"] for each in monitor.replicas() if each["id"] == "archive")

    with stopped(pid_at(monitor, lone), then=signal.SIGKILL):
        monitor.await_stable(20)
    cluster.wait_for(
        "its successor", lambda: "takes another replica's state" in cluster.worker_log(monitor.name)
    )
    assert taken()[1 - victim] >= 10
    later = monitor.await_stable(5)

    def stable_replicas():
        return [
            each
            for each in monitor.replicas()
            if each["id"] == "total" and int(each["stable_before"]) > later
        ]

    cluster.wait_for("both replicas to go on", lambda: len(stable_replicas()) == 2)
    assert_all_is_corrected(monitor)
    assert notices(monitor) == []


def test_a_full_buffer_is_reported_and_status_names_the_stalled_input(monitor):
    conf = QUICK | {"monitor.period.millis": 0, "bora.availability.buffer.mb": 1}
    flux = monitor.write(conf)
    topology = json.loads(flux.read_text())
    stalled = {"name": "addComponentConfig", "args": ["monitor.period.millis", 600_000]}
    topology["spouts"][1]["configMethods"].append(stalled)
    flux.write_text(json.dumps(topology))
    monitor.cluster.bora("submit", flux)
    said = "it has reached the 1 MB of bora.availability.buffer.mb, and pauses until total:"
    monitor.cluster.wait_for(
        "the report", lambda: said in monitor.cluster.bora("errors", monitor.name).stdout
    )
    by_id = {each["id"]: each for each in monitor.replicas()}
    assert by_id["east"]["remark"] == "its buffer is full"
    assert 1 <= by_id["east"]["held_bytes"] / 2**20 < 1.5
    assert by_id["total"]["state"] == "tentative"
    assert f"waits for west:{by_id['west']['task']}" in monitor.cluster.bora("status", monitor.name).stdout


def write_tally(monitor, host, conf):
    """An ordinary bolt takes the place of `total`. Returns the arguments that submit it."""
    flux = monitor.write(conf)
    topology = json.loads(flux.read_text())
    options = []
    if host == "java":
        classes = Path(__file__).parent / "java/e2e/recovery"
        options = ["--jar", build_jar(monitor.directory / "tally.jar", classes)]
        tally = {"id": "tally", "className": "e2e.recovery.Tally"}
    else:
        for script in (STORM_PY, RESOURCES / "tallying.py"):
            shutil.copy(script, monitor.directory / "resources")
        tally = topology["bolts"][0] | vertex(
            "tally", ["python3", "tallying.py", "tally"], ["number", "count"]
        )
    topology["bolts"] = [tally, topology["bolts"][2]]
    for spout in topology["spouts"]:
        spout["configMethods"][0]["args"][1] = ["number"]
    topology["streams"] = [edge("east", "tally"), edge("west", "tally"), edge("tally", "archive")]
    topology["config"] |= {"bora.availability.bolts": {"tally": 2}, "bora.recovery.state": "snapshot"}
    flux.write_text(json.dumps(topology))
    return [*options, flux]


def assert_counts_are_exact(monitor, n_epochs):
    numbers = [(epoch + ord(first)) % 10 for epoch in range(n_epochs) for first in "ew"]
    assert [(line["number"], line["count"]) for line in monitor.lines("archive")[: len(numbers)]] == [
        (number, numbers[: place + 1].count(number)) for place, number in enumerate(numbers)
    ]


@pytest.mark.parametrize("host", ["python", pytest.param("java", marks=pytest.mark.slow)])
def test_an_ordinary_bolt_with_snapshots_is_rolled_back_too(monitor, host):
    cluster = monitor.cluster
    cluster.bora("submit", *write_tally(monitor, host, QUICK | {"topology.workers": 4}))
    monitor.await_stable(10)
    [port] = [each["port"] for each in monitor.replicas() if each["id"] == "west"]
    with stopped(pid_at(monitor, port)):
        cluster.wait_for(
            "it to go on", lambda: any(each["state"] == "tentative" for each in monitor.replicas())
        )
    assert_counts_are_exact(monitor, monitor.await_stable(200) // 2)


@pytest.mark.slow
@pytest.mark.parametrize("host", ["python", "java"])
def test_its_replicas_keep_its_state_when_each_dies_in_turn(monitor, host):
    cluster = monitor.cluster
    cluster.bora("submit", *write_tally(monitor, host, PATIENT | {"topology.workers": 4}))
    monitor.await_stable(20)
    for turn, port in enumerate(each["port"] for each in monitor.replicas() if each["id"] == "tally"):
        pid = pid_at(monitor, port)
        if host == "python":
            [pid] = [
                int(each)
                for file in Path(f"/proc/{pid}/task").glob("*/children")
                for each in file.read_text().split()
            ]
        elif turn > 0:
            break  # that worker has a spout too, whose epochs would start again
        os.kill(pid, signal.SIGKILL)
        cluster.wait_for(
            "its state",
            lambda n=turn: cluster.worker_log(monitor.name).count("takes another replica's state") > n,
        )
        count = monitor.await_stable(40)
    assert_counts_are_exact(monitor, count // 2)


@pytest.mark.slow
def test_a_tracked_spout_may_go_by_the_clock_and_a_java_sink_reads_the_notices(monitor):
    cluster, gate = monitor.cluster, monitor.directory / "gate"
    gate.write_bytes(b"." * 100)
    for script in (STORM_PY, RESOURCES / "tallying.py"):
        shutil.copy(script, monitor.directory / "resources")
    conf = {
        "e2e.gate": str(gate),
        "topology.workers": 4,
        "topology.max.spout.pending": 10,
        "bora.time.inputs": {"east": 20, "west": 20},
    }
    flux = monitor.write(QUICK | conf)
    topology = json.loads(flux.read_text())
    for spout in topology["spouts"]:
        spout.update(vertex(spout["id"], ["python3", "tallying.py", "numbers"], ["key", "reading"]))
    topology["bolts"][1] = {"id": "screen", "className": "org.apache.storm.flux.wrappers.bolts.LogInfoBolt"}
    flux.write_text(json.dumps(topology))
    cluster.bora("submit", flux)

    def await_total(total):
        cluster.wait_for("the total", lambda: total in [line["total"] for line in monitor.lines("archive")])

    def await_log(pattern):
        cluster.wait_for(pattern, lambda: re.search(pattern, cluster.worker_log(monitor.name), re.DOTALL))

    await_total(2 * sum(range(100)))
    [port] = [each["port"] for each in monitor.replicas() if each["id"] == "west"]
    with stopped(pid_at(monitor, port)):
        gate.write_bytes(b"." * 200)
        await_log(rf",{sum(range(100)) + sum(range(200))},true\]")
    await_total(2 * sum(range(200)))
    await_log(r"\Wtentative\W+\d+\].*,true\].*\Wundo\W+\d+\].*\Wdone\W+\d+\]")


@pytest.mark.parametrize(
    ("conf", "refusal"),
    [
        ({"bora.availability.delay.millis": None}, "a delay bound needs both"),
        ({"bora.availability.bolts": {"east": 1}}, "names 'east', which is none of the topology's bolts"),
        ({"bora.availability.bolts": {"total": 9}}, "its number of replicas, from 1 to 4"),
        ({"bora.availability.bolts": {"total": 1, "screen": 1}}, "'screen' takes the stream `corrections`"),
        ({"bora.time.inputs": {"east": "code"}}, "'west' needs epochs"),
        ({"topology.tick.tuple.freq.secs": 1}, "'total' could not repeat its ticks"),
        (
            {"bora.elastic.components": {"archive": 2}},
            "give 'archive' a fields, global, all or direct grouping",
        ),
    ],
)
def test_what_replicas_could_not_agree_on_is_refused(monitor, conf, refusal):
    assert refusal in fails(monitor.cluster, REFUSED, "submit", monitor.write(QUICK | conf))
