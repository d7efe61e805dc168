"""Event loggers and metrics consumers as tasks, the event log's switches, and topology.debug."""

import re
import time

import pytest

from harness.cluster import running
from harness.kills import workers_of
from harness.multi import Plan
from harness.system import kill_and_wait, read_text
from nimbus import Nimbus

slow = pytest.mark.slow

EMITTERS = ["java-judge", "java-source", "shell-judge", "shell-source"]
CONSUMER = "__metrics_e2e.scenarios.Watched$Consumer"
LOGGERS = {
    "topology.eventlogger.executors": 3,
    "topology.event.logger.register": [
        {"class": "e2e.scenarios.Watched$Logger", "arguments": {"colour": "red"}},
        {"class": "org.apache.storm.metric.FileBasedEventLogger"},
    ],
}
CONF = LOGGERS | {
    "topology.debug": True,
    "topology.metrics.consumer.register": [
        {"class": "e2e.scenarios.Watched$Consumer", "argument": "blue", "parallelism.hint": 1}
    ],
    "topology.fall.back.on.java.serialization": True,  # or a child's event ends a Storm worker
}


@pytest.fixture(scope="module", params=[1, pytest.param(2, marks=slow)])
def topology(cluster, deploy, request):
    with deploy(cluster, "Watched", CONF | {"topology.workers": request.param}) as topology:
        for source in ("java-source", "shell-source"):
            topology.await_records(3, "ack", source)
            topology.await_records(1, "fail", source)
        yield topology


@pytest.fixture(scope="module")
def nimbus(cluster):
    return Nimbus(cluster.port, origin=cluster.place)


def events(topology, source):
    return [event for event in topology.records("event") if event["source"] == source]


def numbers(topology, source):
    return [int(event["values"][0]) for event in events(topology, source)]


def await_more_events(topology, source, count=8):
    goal = len(events(topology, source)) + count
    topology.wait_for(f"events from {source}", lambda: len(events(topology, source)) >= goal)


def await_silence(topology, source):
    """Of a judge, whose source is still logged."""
    upstream = source.replace("judge", "source")
    topology.wait_for(
        f"the events of {source} to stop",
        lambda: numbers(topology, upstream)[-1] > numbers(topology, source)[-1] + 25,
    )


@pytest.fixture(scope="module")
def logged(topology, nimbus):
    assert topology.records("event") == []
    nimbus("debug", topology.name, "", True, 100.0)
    for source in EMITTERS:
        await_more_events(topology, source)
    return topology


def page(nimbus, topology, component=None, with_system=False):
    topology_id = nimbus("getTopologyInfoByName", topology.name)[1]
    if component is None:
        return nimbus("getTopologyPageInfo", topology_id, ":all-time", with_system)
    return nimbus("getComponentPageInfo", topology_id, component, ":all-time", with_system)


# ---- topology.debug ----


@pytest.mark.parametrize("language", ["java", "shell"])
def test_debug_logs_storms_lines(topology, language):
    source, judge = f"{language}-source", f"{language}-judge"

    def given(n):
        return rf"source: {source}:\d+, stream: default, id: {{-?\d+=-?\d+}}, \[{n}\]"

    for line in [
        rf"Emitting Tuple: taskId=\d+ componentId={source} stream=default values=\[2\]",
        rf"TRANSFERRING tuple \[dest: \d+ tuple: source: {source}:\d+, stream: default, .*\[2\]",
        rf"Processing received TUPLE: {given(2)}.* for TASK: \d+",
        rf"Emitting Tuple: taskId=\d+ componentId={judge} stream=default values=\[2\]",
        rf"BOLT ack TASK: \d+ TIME: -?\d+ TUPLE: {given(2)}",
        rf"Execute done TUPLE {given(2)}.* TASK: \d+ DELTA: -?\d+",
        rf"BOLT fail TASK: \d+ TIME: -?\d+ TUPLE: {given(3)}",
    ]:
        topology.wait_for(line, lambda line=line: re.search(line, topology.log()))
        assert len(re.findall(line, topology.log())) == 1, line

    def root(n):
        return re.search(given(n).replace(r"{-?\d+", r"{(-?\d+)"), topology.log())[1]

    topology.await_log_line(f"SPOUT Acking message {root(2)} ", "id-2")
    topology.await_log_line(
        f"SPOUT Failing {root(3)} : TupleInfo[", "id-3", "values=[3]", "REASON: FAIL-STREAM"
    )


def test_debug_logs_direct_emits_and_spares_a_component_that_turns_it_off(topology):
    topology.await_log_line("Emitting direct: ", "; java-judge chosen [0]")
    assert not re.search(r"Processing received TUPLE: source: \w+-judge:\d+, stream: default", topology.log())


# ---- The event log ----


def test_each_logger_task_prepares_the_registered_loggers(topology):
    loggers = topology.await_records(3, "logger", "__eventlogger")
    assert [logger["arguments"] for logger in loggers] == [{"colour": "red"}] * 3


@pytest.mark.parametrize("source", EMITTERS)
def test_every_emit_is_an_event_at_100_percent(logged, source):
    seen = events(logged, source)
    first, last = seen[0]["values"][0], seen[-1]["values"][0]
    is_spout = source.endswith("source")
    expected = [n for n in range(first, last + 1) if is_spout or n % 4 != 3]
    assert [(e["values"], e["id"]) for e in seen] == [
        ([n], f"id-{n}" if is_spout else None) for n in expected
    ]
    assert all(abs(event["millis"] / 1000 - time.time()) < 600 for event in seen)


def test_a_components_events_are_in_the_file_that_its_page_names(logged, nimbus):
    for source in EMITTERS:
        event = events(logged, source)[0]
        line = f",{source},{event['source_task']},{event['id'] or ''},{event['values']}\n"
        pattern = f"workers-artifacts/{logged.name}-*/{page(nimbus, logged, source)[13]}/events.log"
        [file] = logged.cluster.log_dir.glob(pattern)
        logged.wait_for(f"{line} in {file}", lambda line=line, file=file: line in read_text(file))


def test_components_are_shared_out_among_the_loggers_by_name(logged):
    first = min(logger["task"] for logger in logged.records("logger"))
    places = {source: {event["task"] - first for event in events(logged, source)} for source in EMITTERS}
    assert places == {"java-judge": {1}, "java-source": {0}, "shell-judge": {0}, "shell-source": {1}}


def test_a_components_switch_overrides_the_topologys_and_pages_show_both(logged, nimbus):
    nimbus("debug", logged.name, "shell-judge", False, 0.0)
    nimbus("debug", logged.name, "java-judge", False, 0.0)
    await_silence(logged, "shell-judge")
    await_silence(logged, "java-judge")

    before = {judge: len(numbers(logged, judge)) for judge in ("java-judge", "shell-judge")}
    for judge in before:
        nimbus("debug", logged.name, judge, True, 40.0)
    for judge, count in before.items():
        await_more_events(logged, judge, 20)
        sample = numbers(logged, judge)[count:]
        assert len(sample) < sum(n % 4 != 3 for n in range(sample[0], sample[-1] + 1))

    assert page(nimbus, logged)[14] == {1: True, 2: 100.0}
    assert page(nimbus, logged, "java-judge")[14] == {1: True, 2: 40.0}
    assert 14 not in page(nimbus, logged, "sink")
    assert len(nimbus("getTopologyInfoByName", logged.name)[7]) == 3


# ---- System components ----


def test_pages_show_system_components_only_on_request(logged, nimbus):
    def bolts(with_system):
        return {name.decode(): totals for name, totals in page(nimbus, logged, None, with_system)[10].items()}

    logged.await_records(1, "consumer")
    logged.wait_for(
        "the logger's counts", lambda: bolts(True).get("__eventlogger", {}).get(3, {}).get(1, {}).get(3)
    )
    logged.wait_for("the consumer's row", lambda: CONSUMER in bolts(True))
    assert sorted(bolts(False)) == ["java-judge", "shell-judge", "sink"]


def test_a_consumer_is_a_task_with_errors_of_its_own(topology, nimbus):
    [consumer] = topology.await_records(1, "consumer", CONSUMER)
    assert consumer["argument"] == "blue"
    [error] = topology.wait_for("its error", lambda: page(nimbus, topology, CONSUMER, True).get(11))
    assert b"the consumer's complaint" in error[1]
    if topology.cluster.name == "Bora":
        topology.await_log_line(f"{CONSUMER}:{consumer['task']}: ", "the consumer is ready")


# ---- Only on Bora ----


def switches(cluster, *arguments):
    _, *rows = cluster.bora("eventlog", *arguments).stdout.splitlines()
    return {row.split()[0]: row.split()[1] for row in rows}


@slow
@pytest.mark.parametrize("key", ["topology.metrics.consumer.register", "topology.event.logger.register"])
def test_a_missing_class_is_named_with_its_remedy(bora, deploy, key):
    with deploy(
        bora,
        "ShellOnly",
        {"topology.eventlogger.executors": 1, key: [{"class": "no.Such", "parallelism.hint": 1}]},
    ) as topology:
        error = topology.await_error("__system" if "metrics" in key else "__eventlogger")
        assert "the class no.Such is not in the topology's jar: add it" in error


@slow
def test_the_command_explains_what_it_cannot_do(bora, deploy):
    with deploy(bora, "ShellOnly") as topology:
        for arguments, status, words in [
            (["on"], 5, "submit it with topology.eventlogger.executors"),
            (["off", "--component", "midle"], 4, "choose from"),
            (["on", "--percent", "101"], 2, "up to 100"),
            (["up"], 2, "expected on or off"),
            (["--percent", "5"], 2, "need on or off"),
        ]:
            result = bora.bora("eventlog", topology.name, *arguments, check=False)
            assert (result.returncode, words in result.stderr) == (status, True), result.stderr


@slow
def test_a_topology_without_java_gets_a_jvm_for_the_default_logger(bora, deploy):
    with deploy(bora, "ShellOnly", {"topology.eventlogger.executors": 1}) as topology:
        bora.bora("eventlog", topology.name, "on", "--percent", "100")
        topology.await_outcomes(12, "source")
        kill_and_wait(*workers_of(bora, topology.name))  # its successor starts with the switch on

        def text():
            return "".join(
                map(read_text, bora.log_dir.glob(f"workers-artifacts/{topology.name}-*/*/events.log"))
            )

        topology.wait_for("the first event", lambda: re.search(r",source,\d+,0,\[0\]\n", text()))


@slow
def test_an_event_that_kryo_refuses_goes_as_text(bora, deploy):
    conf = LOGGERS | {"topology.testing.always.try.serialize": True}
    with deploy(bora, "Watched", conf) as topology:
        topology.raise_flag("odd-ids")
        topology.await_records(1, "start", "java-source")
        workers = workers_of(bora, topology.name)
        bora.bora("eventlog", topology.name, "on", "--component", "java-source", "--percent", "100")
        await_more_events(topology, "java-source")
        event = events(topology, "java-source")[-1]
        assert event["values"] == [event["id"].removeprefix("id-")]
        assert topology.log().count("events go to their logger as text") == 1
        assert workers_of(bora, topology.name) == workers


@slow
@pytest.mark.parametrize("master", ["bora", pytest.param("storm", marks=pytest.mark.stock)])
def test_switches_reach_a_clusters_workers_and_outlast_its_master(new_multi, deploy, master):
    with (
        running(new_multi(Plan(nimbus=master, supervisor="bora"), Plan(supervisor="bora"))) as cluster,
        deploy(cluster, "Watched", LOGGERS | {"topology.workers": 2}) as topology,
    ):
        topology.await_records(3, "logger")
        cluster.bora("eventlog", topology.name, "on", "--percent", "100")
        for source in EMITTERS:
            await_more_events(topology, source)
        shown = switches(cluster, topology.name, "off", "--component", "shell-judge")
        assert shown == dict.fromkeys([*EMITTERS, "sink"], "100%") | {"shell-judge": "0%"}
        await_silence(topology, "shell-judge")

        cluster.hosts[0].nimbus.terminate()
        cluster.hosts[0].install("nimbus", master).start()
        topology.wait_for(
            "a master", lambda: cluster.bora("eventlog", topology.name, check=False).returncode == 0
        )
        assert switches(cluster, topology.name) == shown
