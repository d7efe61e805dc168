"""Metrics of both APIs, through reporters and consumers, in two workers."""

import collections
import contextlib
import json
import re
import socket
import time

import pytest

from deployment import PATIENCE_SECONDS
from harness.kills import workers_of
from harness.stock import StockCluster
from harness.system import HarnessError, kill_and_wait, read_text, wait_for

REPORTERS = "org.apache.storm.metrics2.reporters"
OWN_REPORTER = {"class": "e2e.kit.Observers$Reporter"}
LATEST = {"class": "e2e.kit.Observers$Latest", "parallelism.hint": 1, "max.retain.metric.tuples": 0}
EVERY_SECOND = {"report.period": 1, "report.period.units": "SECONDS"}
V2_TICK = {"topology.enable.v2.metrics.tick": True, "topology.v2.metrics.tick.interval.seconds": 1}
LONG_NAME = re.compile(
    r"storm\.(?P<scope>worker|topology)\.[^.]+\.[^.]+\.(?P<component>[^.]+)\.(?:(?P<stream>[a-z_]+)\.)?"
    r"(?P<task>-?\d+)\.\d+-(?P<name>.*)"
)
# Of Storm's ackers, ticks, queues and Netty, which Bora lacks; or of the consumers' own traffic.
STORMS_ALONE = re.compile(
    r"__ack_|__metrics|-__system|iconnection|doHeartbeat|worker-transfer-queue|__backpressure-last"
    r"|-overflow|-insert_failures|-dropped_messages"
)


def recorder(kind, **options):
    return {**LATEST, "class": "e2e.kit.Observers$Recorder", "argument": kind, **options}


def only(expression):
    return {"filter": {"class": "org.apache.storm.metrics2.filters.RegexFilter", "expression": expression}}


@pytest.fixture(scope="module")
def topology(cluster, deploy, tmp_path_factory):
    csv = tmp_path_factory.mktemp("csv")
    counter = EVERY_SECOND | only(".*v2.counter")
    conf = V2_TICK | {
        "topology.workers": 2,
        "topology.stats.sample.rate": 1.0,
        "topology.builtin.metrics.bucket.size.secs": 3,
        "topology.auto-credentials": ["e2e.scenarios.Measured$Plugin"],
        "topology.worker.metrics": {
            "v1.worker": "e2e.scenarios.Measured$WorkerV1",
            "other": "e2e.scenarios.Measured$WorkerV2",
        },
        "topology.metrics.reporters": [
            OWN_REPORTER,
            {"class": f"{REPORTERS}.CsvStormReporter", "csv.log.dir": str(csv), **counter},
            {"class": f"{REPORTERS}.ConsoleStormReporter", "report.dimensions.enabled": True, **counter}
            | {"report.period": 3},
            {"class": f"{REPORTERS}.JmxStormReporter", "jmx.domain": "e2e", **only(".*__emit-count-odd")},
        ],
        "topology.metrics.consumer.register": [
            LATEST,
            recorder("whole", whitelist=["v1\\..*"]),
            recorder("expanded", blacklist=["^(?!v1.parity).*", "v1.parity/even"], expandMapType=True)
            | {"metricNameSeparator": "/", "parallelism.hint": 2},
        ],
    }
    if isinstance(cluster, StockCluster):  # or its first data point for another worker ends the worker
        conf["topology.kryo.register"] = ["java.util.Collections$EmptyMap"]
    with deploy(cluster, "Measured", conf) as deployment:
        deployment.csv = csv
        deployment.await_records(1, "consumer")
        deployment.await_outcomes(24, "shell-spout")
        yield deployment


def snapshots(topology, kind):
    return [json.loads(path.read_text()) for path in topology.directory.glob(f"{kind}-*.json")]


def reported(topology):
    """By component and name, the value at each task, as the reporter has them."""
    metrics = collections.defaultdict(dict)
    for snapshot in snapshots(topology, "reported"):
        for long_name, value in snapshot["values"].items():
            if parts := LONG_NAME.fullmatch(long_name):
                metrics[parts["component"]].setdefault(parts["name"], []).append(value)
    return metrics


def consumed(topology):
    """The same, as a consumer has them."""
    metrics = collections.defaultdict(dict)
    for snapshot in snapshots(topology, "consumed"):
        for key, value in snapshot.items():
            component, _task, name = key.split(" ", 2)
            metrics[component].setdefault(name, []).append(value)
    return metrics


def await_equal(probe, expected):
    with contextlib.suppress(HarnessError):
        wait_for("the expected metrics", lambda: probe() == expected, PATIENCE_SECONDS, poll_seconds=0.3)
        return
    assert probe() == expected


def counts(metrics):
    """The built-in counts of users' streams and of errors, summed over tasks."""
    wanted = re.compile(r"__(\w+-count-(?!__)[\w:-]+|reported-error-count)")
    return {
        name: sum(values)
        for name, values in metrics.items()
        if wanted.fullmatch(name) and not STORMS_ALONE.search(name)
    }


@pytest.mark.parametrize("source", [reported, consumed])
@pytest.mark.parametrize("host", ["java", "shell"])
def test_the_built_in_counts_are_exact(topology, source, host):
    spout = {
        "__emit-count-default": 24,
        "__transfer-count-default": 24,
        "__emit-count-odd": 12,
        "__transfer-count-odd": 36,
        "__ack-count-default": 20,
        "__fail-count-default": 4,
        "__reported-error-count": 0,
    }
    bolt = {
        f"__execute-count-{host}-spout:default": 24,
        f"__ack-count-{host}-spout:default": 20,
        f"__fail-count-{host}-spout:default": 4,
        f"__execute-count-{host}-spout:odd": 36,
        f"__ack-count-{host}-spout:odd": 36,
        "__emit-count-seen": 20,
        "__transfer-count-seen": 20,
        "__reported-error-count": 4,
    }
    await_equal(lambda: counts(source(topology)[f"{host}-spout"]), spout)
    await_equal(lambda: counts(source(topology)[f"{host}-bolt"]), bolt)


def with_rates(*names):
    return {name + suffix for name in names for suffix in ("", ".m1_rate")}


QUEUE = {
    f"receive-queue-{name}"
    for name in ("capacity", "population", "pct_full", "arrival_rate_secs", "sojourn_time_ms")
}
NAMES = {
    "numbers": {"__complete-latency-default"}
    | with_rates("__emit-count-default", "__transfer-count-default", "__ack-count-default")
    | with_rates("__skipped-max-spout-ms", "__skipped-inactive-ms", "__skipped-backpressure-ms")
    | with_rates("__reported-error-count"),
    "java-sink": {"__capacity", "__execute-latency-java-bolt:seen", "__process-latency-java-bolt:seen"}
    | with_rates("__execute-count-java-bolt:seen", "__ack-count-java-bolt:seen", "__reported-error-count")
    | QUEUE,
    "shell-clock": {"__capacity", "__execute-latency-__system:__tick", "__process-latency-__system:__tick"}
    | with_rates("__execute-count-__system:__tick", "__ack-count-__system:__tick", "__reported-error-count")
    | QUEUE,
}


@pytest.mark.parametrize("component", NAMES)
def test_the_built_in_names_are_storms(topology, component):
    def names():
        ours = {n for n in reported(topology)[component] if "__tick" in n or not STORMS_ALONE.search(n)}
        return ours - QUEUE if component == "numbers" else ours  # a Storm spout queues its acks

    await_equal(names, NAMES[component])


def test_long_names_have_storms_parts(topology):
    def parts():
        names = (name for snapshot in snapshots(topology, "reported") for name in snapshot["values"])
        found = (LONG_NAME.fullmatch(name) for name in names)
        return {m.group("scope", "component", "stream", "name") for m in found if m}

    expected = {
        ("worker", "java-spout", "odd", "__emit-count-odd"),
        ("worker", "shell-bolt", "odd", "__execute-latency-shell-spout:odd"),
        ("worker", "own", "default", "__capacity"),
        ("worker", "own", None, "receive-queue-population"),
        ("topology", "own", None, "v2.counter"),
        ("topology", "__system", None, "uptimeSecs"),
    }
    await_equal(lambda: parts() & expected, expected)


def test_latencies_are_in_milliseconds(topology):
    def times():
        metrics = reported(topology)
        own = [
            metrics["own"].get(f"__{kind}-latency-numbers:default", [0]) for kind in ("execute", "process")
        ]
        return [*own[0], *own[1], *metrics["numbers"].get("__complete-latency-default", [0])]

    topology.wait_for("latencies of 20 ms or more", lambda: all(19 <= t < 19_000 for t in times()))
    topology.wait_for("capacities", lambda: all(0 < c <= 1 for c in reported(topology)["own"]["__capacity"]))


def test_a_stalled_spout_and_a_waiting_queue_show(topology):
    def value(component, name):
        return reported(topology)[component].get(name, [0])[0]

    topology.wait_for("a second of stalling", lambda: value("limited", "__skipped-max-spout-ms") > 1000)
    assert value("limited", "__skipped-inactive-ms") == 0
    topology.wait_for("the tuples behind the first", lambda: value("stuck", "receive-queue-population") >= 4)
    assert 0 < value("stuck", "receive-queue-pct_full") < 0.1
    topology.raise_flag("release")
    await_equal(lambda: value("limited", "__ack-count-default"), 8)
    await_equal(lambda: value("stuck", "receive-queue-population"), 0)


def test_each_worker_has_its_jvms_metrics_and_the_users(topology):
    names = ["uptimeSecs", "startTimeSecs", "newWorkerEvent", "workerCpuUsage", "v2.worker", "v2.plugin"]
    names += ["memory.heap.used", "memory.non-heap.max", "GC.Copy.count", "GC.Copy.time", "threads.count"]
    await_equal(lambda: [len(reported(topology)["__system"].get(n, [])) for n in names], [2] * 11)
    assert reported(topology)["__system"]["v2.worker"] == [-1, -1]
    await_equal(lambda: consumed(topology)["__system"].keys() & names, set(names))


def test_users_v2_metrics_reach_a_reporter(topology):
    values = {"counter": 45, "meter": 20, "timer": 10, "histogram": 10}
    values |= {"gauge": 2.5, "text": "no number", "set.member": 7}
    await_equal(
        lambda: {name: value for name, value in reported(topology)["own"].items() if name[:3] == "v2."},
        {f"v2.{name}": [value, value] for name, value in values.items()},
    )


def test_the_v2_tick_takes_them_to_consumers(topology):
    spread = ["min", "max", "mean", "p50", "p75", "p95", "p98", "p99", "p999"]
    values = {"counter": 45, "gauge": 2.5, "set.member": 7, "meter.count": 20}
    for name, millis in (("timer", 4), ("histogram", 3)):
        values |= {f"{name}.{part}": millis for part in spread} | {f"{name}.count": 10, f"{name}.stddev": 0}
    rates = {f"v2.{name}.{span}_rate" for name in ("meter", "timer") for span in ("m1", "m5", "m15", "mean")}

    def points():
        return {n: v for n, v in consumed(topology)["own"].items() if n[:3] == "v2." and n not in rates}

    await_equal(points, {f"v2.{n}": pytest.approx([v, v], abs=1e-6) for n, v in values.items()})
    assert rates <= consumed(topology)["own"].keys()


def test_the_csv_reporter_writes_what_its_filter_admits(topology):
    def last_counts():
        return [read_text(path).rstrip().rpartition(",")[2] for path in topology.csv.rglob("*.csv")]

    await_equal(last_counts, ["45", "45"])


def test_the_console_reporter_gives_dimensions(topology):
    topology.await_log_line("componentId : own")
    topology.await_log_line("count = 45")


def test_the_jmx_reporter_has_metrics_that_appear_late(topology):
    def beans():
        return [bean for snapshot in snapshots(topology, "reported") for bean in snapshot["beans"]]

    await_equal(lambda: ["__emit-count-odd" in bean for bean in beans()], [True] * 4)


def points(topology, kind, name):
    return [record for record in topology.records(kind) if record["name"] == name]


def sums(topology, kind, name):
    totals = collections.Counter()
    for record in points(topology, kind, name):
        totals[record["source"], record["source_task"]] += record["value"]
    return sorted((source, total) for (source, _task), total in totals.items())


def test_v1_metrics_are_read_and_reset_on_their_tasks_own_thread(topology):
    await_equal(lambda: sums(topology, "whole", "v1.count"), [("own", 10), ("own", 10)])
    assert {record["value"] for record in points(topology, "whole", "v1.on-lane")} == {True}


def test_each_bucket_has_its_interval_and_the_whitelist_holds(topology):
    expected = {("own", "v1.count", 1), ("own", "v1.on-lane", 1), ("own", "v1.parity", 2)}
    expected |= {("child-spout", "v1.child", 1), ("child-bolt", "v1.child", 1), ("__system", "v1.worker", 3)}
    await_equal(
        lambda: {(r["source"], r["name"], r["interval"]) for r in topology.records("whole")},
        expected,
    )
    assert all(abs(record["time"] - time.time()) < 600 for record in topology.records("whole"))


def test_maps_are_expanded_on_request_and_then_blacklisted(topology):
    await_equal(lambda: sums(topology, "expanded", "v1.parity/odd"), [("own", 25), ("own", 25)])
    assert {record["name"] for record in topology.records("expanded")} == {"v1.parity/odd"}
    await_equal(lambda: sum(r["value"].get("even", 0) for r in points(topology, "whole", "v1.parity")), 40)


def test_one_consumer_hears_of_every_worker(topology):
    def workers():
        return {(r["source_task"], r["port"], r["value"]) for r in points(topology, "whole", "v1.worker")}

    topology.wait_for("both workers' metrics", lambda: len(workers()) == 2)
    tasks, ports, pids = zip(*workers(), strict=True)
    assert (tasks, len(set(ports)), len(set(pids))) == ((-1, -1), 2, 2)
    assert "{unit=pid}" in points(topology, "whole", "v1.worker")[0]["text"]


def test_children_update_shell_metrics(topology):
    await_equal(lambda: sums(topology, "whole", "v1.child"), [("child-bolt", 10), ("child-spout", 10)])


@pytest.mark.slow
def test_a_value_that_kryo_refuses_is_left_out_and_a_consumers_death_is_outlived(bora, deploy):
    conf = {"topology.workers": 2, "topology.metrics.consumer.register": [recorder("whole")]}
    with deploy(bora, "Measured", conf) as topology:

        def sources(name, since=0):
            return {r["source_task"] for r in topology.records("whole")[since:] if r["name"] == name}

        topology.wait_for("both tasks' metrics", lambda: len(sources("v1.count")) == 2)
        topology.raise_flag("unsendable")
        topology.await_log_line('the metric "v1.unsendable" cannot go to', "java.util.UUID is not registered")
        consumer = topology.records("whole")[-1]["pid"]
        [survivor] = set(workers_of(bora, topology.name)) - {consumer}
        kill_and_wait(consumer)
        since = len(topology.records("whole"))
        topology.wait_for("both tasks' metrics again", lambda: len(sources("v1.count", since)) == 2)
        topology.wait_for("the local task's value", lambda: len(sources("v1.unsendable", since)) == 1)
        assert survivor in workers_of(bora, topology.name)


@pytest.mark.slow
def test_a_topology_without_java_reports_to_graphite_and_to_a_consumer(bora, deploy):
    with socket.create_server(("127.0.0.1", 0)) as graphite:
        graphite.settimeout(60)
        address = {"graphite.host": "127.0.0.1", "graphite.port": graphite.getsockname()[1]}
        reporter = {"class": f"{REPORTERS}.GraphiteStormReporter", **address, **EVERY_SECOND}
        conf = V2_TICK | {
            "storm.metrics.reporters": [reporter],
            "topology.metrics.consumer.register": [LATEST],
        }
        with deploy(bora, "MeasuredChildren", conf) as topology:

            def hears_of_the_acks():
                with graphite.accept()[0] as connection, connection.makefile() as lines:
                    return "-__ack-count-default.count 4 " in lines.read()

            topology.wait_for("the spout's acks at Graphite", hears_of_the_acks)
            await_equal(lambda: consumed(topology)["child-spout"].get("__ack-count-default"), [4])
            warnings = [line for line in topology.log().splitlines() if "metrics are ignored" in line]
            assert ['"v1.child"' in line for line in warnings] == [True, True]


MISSING = "the class no.Such is not in the topology's jar"
MISTAKES = [
    ("topology.metrics.reporters", [{"class": "no.Such"}], MISSING),
    ("topology.metrics.reporters", [OWN_REPORTER | {"filter": {"class": "no.Such"}}], MISSING),
    ("topology.metrics.consumer.register", [LATEST | {"class": "no.Such"}], MISSING),
    ("topology.worker.metrics", {"mine": "java.lang.String"}, "java.lang.String must implement"),
]
BAD_UNIT = (
    "topology.metrics.reporters",
    [{"class": f"{REPORTERS}.ConsoleStormReporter", "report.period.units": "FORTNIGHTS"}],
    "a reporter did not start",
)


@pytest.mark.slow
@pytest.mark.parametrize(("key", "value", "complaint"), [*MISTAKES[::2], BAD_UNIT])
def test_a_wrong_entry_is_named_with_its_setting(bora, deploy, key, value, complaint):
    with deploy(bora, "MeasuredChildren", {key: value}) as topology:
        assert f"{key}: {complaint}" in topology.await_error("__system")


@pytest.mark.slow
def test_bora_check_finds_them_before_submission(bora, jar, tmp_path):
    conf = {key: value for key, value, _ in MISTAKES}
    spout = {"id": "words", "className": "org.apache.storm.testing.TestWordSpout"}
    (flux := tmp_path / "wrong.yaml").write_text(json.dumps({"config": conf, "spouts": [spout]}))
    result = bora.bora("check", flux, "--jar", jar, check=False)
    assert result.returncode != 0
    assert all(f"{key}: {complaint}" in result.stdout + result.stderr for key, _, complaint in MISTAKES)
