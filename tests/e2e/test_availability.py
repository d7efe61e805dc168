"""Tentative results, corrections and replicas, on real workers."""

import json
import os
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
from harness.sdk import vertex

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
    [lone] = [port for port in ports if [each["port"] for each in replicas].count(port) == 1][:1]
    victim = ports.index(lone)

    def taken():
        return next(each["sources"][0]["taken"] for each in monitor.replicas() if each["id"] == "archive")

    [pid] = [
        each["pid"] for each in ask(cluster, "status", monitor.name)["worker_list"] if each["port"] == lone
    ]
    os.kill(pid, signal.SIGSTOP)
    try:
        monitor.await_stable(20)
    finally:
        os.kill(pid, signal.SIGKILL)
    cluster.wait_for(
        "its successor", lambda: "takes another replica's state" in cluster.worker_log(monitor.name)
    )
    before = taken()
    assert before[1 - victim] >= 20
    cluster.wait_for("the successor to be read", lambda: taken()[victim] > before[victim])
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


@pytest.mark.parametrize("host", ["python", pytest.param("java", marks=pytest.mark.slow)])
def test_an_ordinary_bolt_with_snapshots_is_rolled_back_too(monitor, host):
    flux = monitor.write(QUICK | {"monitor.epochs": 40}, outage=["5", "30"])
    topology = json.loads(flux.read_text())
    options = []
    if host == "java":
        options = [
            "--jar",
            build_jar(monitor.directory / "t.jar", Path(__file__).parent / "java/e2e/recovery"),
        ]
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
    topology["streams"] = [
        {"from": source, "to": target, "grouping": {"type": "GLOBAL"}}
        for source, target in [("east", "tally"), ("west", "tally"), ("tally", "archive")]
    ]
    topology["config"] |= {"bora.availability.bolts": {"tally": 1}, "bora.recovery.state": "snapshot"}
    flux.write_text(json.dumps(topology))
    log = monitor.cluster.bora("run", *options, flux).stderr
    numbers = [(epoch + ord(first)) % 10 for epoch in range(40) for first in "ew"]
    assert [(line["number"], line["count"]) for line in monitor.lines("archive")] == [
        (number, numbers[: place + 1].count(number)) for place, number in enumerate(numbers)
    ]
    assert "it has corrected its results" in log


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
