"""What the REST API reports. Fields, types and the order of windows are those of Storm 2.8.3's UI."""

import re
import time

import pytest

from harness.cluster import running
from harness.multi import Plan
from harness.web import Web, escape
from nimbus import Nimbus
from rest_specimen import API, BOLT, ERROR, SPOUT, STREAM, Specimen, refusal, specimen

NAME = "a <b> 5%+é'\""
SETTINGS = {
    "nimbus.seeds": ["127.0.0.1", "127.0.0.9"],
    "supervisor.resources.map": {"gpu.count": 4, "disks": 1.5},
    "logviewer.port": 8123,
    "scheduler.display.resource": True,
    "ui.central.logging.url": "http://logs.example/",
    "ui.project.bugtracker.url": "http://bugs.example/",
    "ui.disable.spout.lag.monitoring": False,
    "e2e.secret": "the daemon's",
}
CONF = {
    "db.password": "the topology's",
    "topology.version": "7",
    "topology.component.resources.map": {"gpu.count": 0.5},
}

DECIMALS = re.compile(r"\d+\.\d{3}")
DURATION = re.compile(r"((\d+m )?\d+s)?")
UPTIME = {"uptime": DURATION, "uptimeSeconds": int}
WINDOWS = {"600": "10m 0s", "10800": "3h 0m 0s", "86400": "1d 0h 0m 0s", ":all-time": "All time"}
COMPONENT_WINDOWS = ["10800", "86400", ":all-time", "600"]
DISPLAY = {"schedulerDisplayResource": True}
SITES = {"central-log-url": "http://logs.example/", "bugtracker-url": "http://bugs.example/", "user": None}
VIEWER = {"logviewerScheme": "http", "logviewerPort": 8123}
PLAIN_STREAM = "_s_nd_____s.t-r"

OUTCOMES = {"acked": 8, "failed": 2}
SPOUT_FIGURES = OUTCOMES | {"emitted": 10, "transferred": 10, "completeLatency": DECIMALS}
BOLT_INPUT = OUTCOMES | {"executed": 10, "executeLatency": DECIMALS, "processLatency": DECIMALS}
BOLT_FIGURES = BOLT_INPUT | {"emitted": 8, "transferred": 0, "capacity": DECIMALS}
SPOUT_SIZE = {"executors": 1, "tasks": 1, "requestedMemOnHeap": 48.0, "requestedMemOffHeap": 0.0}
SPOUT_SIZE |= {"requestedCpu": 10.0}
BOLT_SIZE = {"executors": 1, "tasks": 2, "requestedMemOnHeap": 100.0, "requestedMemOffHeap": 20.5}
BOLT_SIZE |= {"requestedCpu": 25.0}
STOCK = {"slotsTotal": 4, "slotsUsed": 1, "slotsFree": 3, "totalMem": 4096.0, "availMem": 3879.5}
STOCK |= {"totalCpu": 400.0, "availCpu": 355.0}


def check(actual, expected, path="reply"):
    """Stricter than ==, to which 1 is 1.0 and True. An expected type or pattern stands for any such value."""
    if isinstance(expected, dict):
        assert actual.keys() == expected.keys(), path
        for key, member in expected.items():
            check(actual[key], member, f"{path}.{key}")
    elif isinstance(expected, list):
        assert len(actual) == len(expected), path
        for index, member in enumerate(expected):
            check(actual[index], member, f"{path}[{index}]")
    elif isinstance(expected, re.Pattern):
        assert expected.fullmatch(actual), path
    elif isinstance(expected, type):
        assert type(actual) is expected, path
    else:
        assert (type(actual), actual) == (type(expected), expected), path


@pytest.fixture(scope="module")
def bora(new_bora):
    """One of its own, since other topologies would change its totals."""
    cluster = new_bora()
    cluster.settings |= SETTINGS
    with running(cluster):
        yield cluster


@pytest.fixture(scope="module")
def topology(bora):
    with specimen(bora, NAME, CONF) as submitted:
        [worker] = submitted.nimbus("getTopologyPageInfo", submitted.id)[16]
        submitted.node, submitted.port = worker[1].decode(), worker[3]
        file = escape(f"{submitted.id}/{submitted.port}/worker.log")
        submitted.log_link = f"http://localhost:8123/api/v1/log?file={file}"
        yield submitted


@pytest.fixture(scope="module")
def web(topology):
    return topology.web


def summary_of(topology):
    resources = {"MemOnHeap": 196.0, "MemOffHeap": 20.5, "TotalMem": 216.5, "Cpu": 45.0}
    resources |= {"GenericResources": "gpu.count=1.5"}
    return UPTIME | {
        "id": topology.id,
        "encodedId": escape(topology.id),
        "name": NAME,
        "owner": str,
        "status": "ACTIVE",
        "schedulerInfo": None,
        "topologyVersion": "7",
        "stormVersion": None,
        "workersTotal": 1,
        "executorsTotal": 3,
        "tasksTotal": 4,
        "replicationCount": 1,
        **{kind + key: value for kind in ("requested", "assigned") for key, value in resources.items()},
    }


def worker_of(topology):
    return UPTIME | {
        "supervisorId": topology.node,
        "host": "localhost",
        "port": topology.port,
        "topologyId": topology.id,
        "topologyName": NAME,
        "owner": str,
        "executorsTotal": 3,
        "assignedMemOnHeap": 196.0,
        "assignedMemOffHeap": 20.5,
        "assignedCpu": 45.0,
        "componentNumTasks": {SPOUT: 1, BOLT: 2},
        "workerLogLink": topology.log_link,
    }


def error_of(topology):
    place = {"errorHost": "localhost", "errorPort": topology.port, "errorWorkerLogLink": topology.log_link}
    return place | {"errorTime": int, "errorLapsedSecs": int}


def message(number):
    return f"Shell Process Exception: {number}: {ERROR}"


def by_window(order, figures):
    return [figures | {"window": window, "windowPretty": WINDOWS[window]} for window in order]


# ---- The cluster ----


def test_the_clusters_summary(web):
    unknown = dict.fromkeys(["revision", "branch", "date", "srcChecksum"], "Unknown")
    expected = {
        "stormVersion": "2.8.3",
        "stormVersionInfo": unknown | {"version": "2.8.3"},
        "supervisors": 1,
        "topologies": 1,
        "executorsTotal": 3,
        "tasksTotal": 4,
        "memAssignedPercentUtil": "5.286",
        "cpuAssignedPercentUtil": "11.250",
        "totalGenerics": "disks=1.5 gpu.count=4.0",
        "availGenerics": "disks=1.5 gpu.count=2.5",
        "fragmentedMem": 0.0,
        "fragmentedCpu": 0.0,
    }
    check(web.get(f"{API}/cluster/summary"), expected | STOCK | DISPLAY | SITES)


def test_a_seed_that_is_no_master_is_offline(bora, web):
    def master(host, **fields):
        return {
            "host": host,
            "nimbusLogLink": f"http://{host}:8123/api/v1/daemonlog?file=nimbus.log",
            **fields,
        }

    alive = {"version": "2.8.3", "nimbusUpTime": DURATION, "nimbusUpTimeSeconds": int}
    masters = [
        master("localhost", port=bora.port, status="Leader", **alive),
        master("127.0.0.9", port=str(bora.port), status="Offline", **dict.fromkeys(alive, "Not applicable")),
    ]
    check(web.get(f"{API}/nimbus/summary"), {"nimbuses": masters})


def test_supervisors_and_their_workers(topology, web):
    supervisor = {
        "id": topology.node,
        "host": "localhost",
        "version": str,
        "blacklisted": False,
        "usedMem": 216.5,
        "usedCpu": 45.0,
        "totalGenericResources": "disks=1.5 gpu.count=4.0",
        "usedGenericResources": "gpu.count=1.5",
        "availGenericResources": "disks=1.5 gpu.count=2.5",
        "logLink": "http://localhost:8123/api/v1/daemonlog?file=supervisor.log",
    }
    summary = {"supervisors": [supervisor | STOCK | UPTIME]} | DISPLAY | VIEWER
    check(web.get(f"{API}/supervisor/summary"), summary)
    for query in (f"id={topology.node}", "host=localhost"):
        check(web.get(f"{API}/supervisor?{query}"), summary | {"workers": [worker_of(topology)]})
    [worker] = web.get(f"{API}/supervisor?host=localhost&sys=true")["workers"]
    assert worker["componentNumTasks"] == {SPOUT: 1, BOLT: 2, "__acker": 1}


def test_topologies_and_their_history(topology, web):
    check(web.get(f"{API}/topology/summary"), {"topologies": [summary_of(topology)]} | DISPLAY)
    check(web.get(f"{API}/history/summary"), {"topo-history": [topology.id]})


def test_owners(topology, web):
    name = topology.get()["owner"]
    guarantees = ["memoryGuarantee", "memoryGuaranteeRemaining", "cpuGuarantee", "cpuGuaranteeRemaining"]
    owner = dict.fromkeys(guarantees, "N/A") | {"owner": name, "isolatedNodes": -1}
    usage = {"totalTopologies": 1, "totalWorkers": 1, "totalExecutors": 3, "totalTasks": 4}
    usage |= {"totalMemoryUsage": 216.5, "totalCpuUsage": 45.0, "totalReqMem": 216.5, "totalReqCpu": 45.0}
    usage |= {"totalReqOnHeapMem": 196.0, "totalReqOffHeapMem": 20.5}
    usage |= {"totalAssignedOnHeapMem": 196.0, "totalAssignedOffHeapMem": 20.5}
    check(web.get(f"{API}/owner-resources"), {"owners": [owner | usage]} | DISPLAY)
    own = {"topologies": [summary_of(topology)]}
    check(web.get(f"{API}/owner-resources/{escape(name)}"), owner | usage | own | DISPLAY)
    nothing = {key: type(value)() for key, value in usage.items()} | {"owner": "no/one", "topologies": []}
    check(web.get(f"{API}/owner-resources/no%2Fone"), owner | nothing | DISPLAY)


def test_secrets_are_masked(bora, topology, web):
    daemons, its_own = web.get(f"{API}/cluster/configuration"), topology.get()["configuration"]
    assert (daemons["e2e.secret"], daemons["ui.port"]) == ("********", bora.ui_port)
    assert (its_own["db.password"], its_own["e2e.stream"]) == ("********", STREAM)


# ---- A topology ----


@pytest.mark.parametrize("rest", ["", "/metrics"])
def test_a_topologys_page(topology, rest):
    generics = {"requestedGenericResourcesComp": "gpu.count=0.5"}
    spout = {"spoutId": SPOUT, "encodedSpoutId": escape(SPOUT), "lastError": "", "errorHost": ""}
    spout |= {"errorWorkerLogLink": "", "errorPort": None, "errorTime": None, "errorLapsedSecs": None}
    bolt = {"boltId": BOLT, "encodedBoltId": escape(BOLT), "lastError": message(1)[:200]}
    memory = {"RegularOnHeap": 196.0, "RegularOffHeap": 20.5, "SharedOnHeap": 0.0, "SharedOffHeap": 0.0}
    expected = {
        "window": ":all-time",
        "windowHint": "All time",
        "topologyStats": by_window(["10800", "600", "86400", ":all-time"], SPOUT_FIGURES | {"emitted": 18}),
        "spouts": [spout | SPOUT_SIZE | SPOUT_FIGURES | generics],
        "bolts": [bolt | BOLT_SIZE | BOLT_FIGURES | generics | error_of(topology)],
        "workers": [worker_of(topology)],
        "configuration": dict,
        "msgTimeout": 600,
        "debug": False,
        "samplingPct": 10.0,
        "visualizationTable": [],
        **{f"{kind}{key}Mem": value for kind in ("requested", "assigned") for key, value in memory.items()},
    }
    check(topology.get(rest), expected | summary_of(topology) | DISPLAY | SITES)


def test_the_window_and_the_system_components_are_chosen(topology):
    for window, hint in WINDOWS.items():
        for page in (topology.get(f"?window={window}"), topology.component(BOLT, f"?window={window}")):
            assert (page["window"], page["windowHint"]) == (window, hint)
    for words, more in ((["1", "true", "TRUE"], ["__acker"]), (["0", "false", ""], [])):
        for word in words:
            assert [row["boltId"] for row in topology.get(f"?sys={word}")["bolts"]] == [BOLT, *more]


def test_where_a_topology_runs(topology, web):
    places = {"hostPortList": [{"host": "localhost", "port": topology.port}]}
    check(web.get(f"{API}/topology-workers/{escape(topology.id)}"), places | VIEWER)


def test_a_kafka_spouts_lag_is_an_error_and_not_nothing(topology):
    entry = {"spoutId": SPOUT, "spoutType": "KAFKA", "errorInfo": re.compile(".*kafka-consumer-groups.*")}
    check(topology.get("/lag"), {SPOUT: entry})


def test_the_graph(topology):
    def node(name, stream, transferred):
        counts = {window: {stream: transferred} for window in WINDOWS}
        executor = {":host": "localhost", ":port": topology.port, ":uptime_secs": int, ":transferred": counts}
        link = f"/component.html?id={escape(name)}&topology_id={escape(topology.id)}"
        return {":link": link, ":latency": float, ":transferred": transferred, ":stats": [executor]}

    def edge(source, stream, plain, grouping):
        return {":component": source, ":stream": stream, ":sani-stream": plain, ":grouping": grouping}

    acks = ["__ack_ack", "__ack_fail", "__ack_reset_timeout"]
    spout = {
        ":type": "spout",
        ":capacity": 0,
        ":inputs": [edge("__acker", s, f"_s{s}", "direct") for s in acks],
    }
    bolt = {":type": "bolt", ":capacity": float, ":inputs": [edge(SPOUT, STREAM, PLAIN_STREAM, "fields")]}
    expected = {SPOUT: spout | node(SPOUT, PLAIN_STREAM, 10), BOLT: bolt | node(BOLT, "default", 0)}
    check(topology.get("/visualization"), expected)
    assert topology.get("/visualization?sys=true").keys() == {SPOUT, BOLT, "__acker"}

    boxes = [{"stream": STREAM, "sani-stream": PLAIN_STREAM, "checked": True}]
    boxes += [{"stream": s, "sani-stream": f"_s{s}", "checked": False} for s in sorted([*acks, "__ack_init"])]
    check(topology.get("/visualization-init?sys=true"), {"visualizationTable": [boxes[:4], boxes[4:]]})


def test_a_topology_that_runs_nowhere_has_every_page(new_bora):
    with running(new_bora()) as cluster:
        web, too_much = Web.of(cluster), {"topology.component.resources.onheap.memory.mb": 10000}
        topology = Specimen(cluster, Nimbus(cluster.port), web, "homeless", too_much)
        cluster.wait_for("the scheduler's reason", lambda: topology.get()["schedulerInfo"])
        [summary] = web.get(f"{API}/topology/summary")["topologies"]
        assert (summary["requestedTotalMem"], summary["assignedTotalMem"]) == (20120.5, 0)
        assert topology.get()["workers"] == []
        assert topology.component(SPOUT)["executorStats"] == topology.component(BOLT)["executorStats"] == []
        assert [node[":stats"] for node in topology.get("/visualization").values()] == [[], []]
        assert web.get(f"{API}/topology-workers/{topology.id}")["hostPortList"] == []


# ---- A component ----


def page_of(topology, name, tasks, figures):
    executor = {"id": tasks, "encodedId": escape(tasks), "host": "localhost", "port": topology.port}
    return DISPLAY | {
        "id": name,
        "encodedId": escape(name),
        "name": NAME,
        "topologyId": topology.id,
        "encodedTopologyId": escape(topology.id),
        "topologyStatus": "ACTIVE",
        "window": ":all-time",
        "windowHint": "All time",
        "requestedGenericResources": "gpu.count=0.5",
        "executorStats": [executor | UPTIME | figures | {"workerLogLink": topology.log_link}],
        "debug": False,
        "samplingPct": 10.0,
        "profilingAndDebuggingCapable": False,
        "profileActionEnabled": False,
        "profilerActive": [],
        "user": None,
    }


def test_a_spouts_page(topology):
    own = {
        "componentType": "spout",
        "spoutSummary": by_window(
            COMPONENT_WINDOWS, SPOUT_FIGURES | {"completeLatency": float, "lastError": ""}
        ),
        "outputStats": [SPOUT_FIGURES | {"stream": STREAM}],
        "componentErrors": [],
    }
    check(topology.component(SPOUT), page_of(topology, SPOUT, "[4-4]", SPOUT_FIGURES) | SPOUT_SIZE | own)


def test_a_bolts_page(topology):
    own = {
        "componentType": "bolt",
        "boltStats": by_window(COMPONENT_WINDOWS, BOLT_FIGURES),
        "inputStats": [
            BOLT_INPUT | {"component": SPOUT, "encodedComponentId": escape(SPOUT), "stream": STREAM}
        ],
        "outputStats": [{"stream": "default", "emitted": 8, "transferred": 0}],
        "componentErrors": [error_of(topology) | {"error": message(number)} for number in (0, 1)],
    }
    before = int(time.time())
    page = topology.component(BOLT)
    check(page, page_of(topology, BOLT, "[1-2]", BOLT_FIGURES) | BOLT_SIZE | own)
    for error in page["componentErrors"]:
        assert before <= error["errorTime"] + error["errorLapsedSecs"] <= time.time()


def test_a_components_name_may_be_escaped_as_java_does_it(topology):
    assert topology.get("/component/" + escape(SPOUT).replace("%20", "+"))["id"] == SPOUT


# ---- Refusals ----


@pytest.mark.parametrize(
    ("rest", "status", "words"),
    [
        ("?window=60", 400, "choose 600, 10800, 86400 or :all-time"),
        ("/visualization?window=%3Cb%3E", 400, "no window '<b>'"),
        ("/component/__acker?window=", 400, "no window ''"),
        ("/component/__acker?sys=yes", 400, "give true or false"),
        ("/component/%3Cnone%3E", 404, "no component '<none>'"),
        ("/profiling/start/localhost:6700/10", 501, "use jcmd"),
        ("/profiling/dumpjstack/localhost:6700", 501, "use jcmd"),
        ("/profiling/restartworker/localhost:6700", 501, "use jcmd"),
    ],
)
def test_a_bad_question_is_refused_with_a_remedy(topology, web, rest, status, words):
    actual, text = refusal(web, "GET", topology.path + rest)
    assert (actual, words in text) == (status, True), text


def test_what_does_not_exist_is_not_found(web):
    pages = ["", "/metrics", "/lag", "/visualization", "/visualization-init", "/component/c", "/logconfig"]
    for path in [*(f"topology/gone{page}" for page in pages), "topology-workers/gone", "supervisor?id=gone"]:
        status, text = refusal(web, "GET", f"{API}/{path}")
        assert (status, "gone" in text) == (404, True), path


def test_another_sites_script_cannot_read(web):
    response = web.request("GET", f"{API}/history/summary?callback=steal")
    assert response.json().keys() == {"topo-history"}
    assert response.headers["Content-Type"] == "application/json;charset=utf-8"
    assert not [name for name in response.headers if name.lower().startswith("access-control")]


# ---- Several hosts ----


@pytest.mark.slow
def test_every_master_answers_for_the_leader(new_multi):
    both = Plan(nimbus="bora", supervisor="bora")
    with running(new_multi(both, both)) as cluster:
        webs = [Web.of(cluster, host) for host in (0, 1)]
        statuses = {row["host"]: row["status"] for row in webs[0].get(f"{API}/nimbus/summary")["nimbuses"]}
        assert sorted(statuses.values()) == ["Leader", "Not a Leader"]
        standby, leader = sorted(webs, key=lambda web: statuses[web.address] == "Leader")
        nimbus = Nimbus(cluster.port, leader.address, cluster.network.hub)
        topology = Specimen(cluster, nimbus, standby, "spread").await_end()

        topology.post("/rebalance/0", {"rebalanceOptions": {"numWorkers": 2}})
        cluster.wait_for("two workers", lambda: len(cluster.workers("spread")) == 2)
        expected = sorted((worker.host.address, worker.port) for worker in cluster.workers("spread"))
        for web in webs:
            places = web.get(f"{API}/topology-workers/{topology.id}")["hostPortList"]
            assert sorted((place["host"], place["port"]) for place in places) == expected
            assert web.get(f"{API}/cluster/summary")["slotsUsed"] == 2
