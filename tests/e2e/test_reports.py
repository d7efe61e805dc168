"""What the master and the commands say of a topology that has several workers, on several hosts."""

import json
import os
import re
import signal

import pytest

from commands import NOT_FOUND, REFUSED, UNHEALTHY, Topology, ask, fails, following
from figures import ALL_TIME, BOLT, SINK, SPOUT, await_counts, on_both_hosts
from harness.cluster import running
from harness.multi import Plan, elections_won

BOTH = Plan(nimbus="bora", supervisor="bora")


def address(worker):
    return f"{worker['host']}:{worker['port']}"


def spread(cluster, directory, n_workers, **conf):
    """A spout and two bolt executors, of which the first gets every tuple."""
    topology = Topology(cluster, directory, {"topology.workers": n_workers, **conf}, [])
    topology.status = topology.await_status("good health", lambda status: status["health"] == "healthy")
    return topology


def leader_first(cluster):
    masters = [host for host in cluster.hosts if hasattr(host, "nimbus")]
    return sorted(masters, key=lambda host: not elections_won(host.nimbus))


@pytest.fixture(scope="module")
def pair(new_multi):
    """Sessions outlast every pause of these tests."""
    cluster = new_multi(BOTH, BOTH, settings={"topology.min.replication.count": 2})
    with running(cluster):
        yield cluster


@pytest.fixture
def talking(pair, tmp_path_factory):
    topology = spread(pair, tmp_path_factory.mktemp("talking"), 3, **{"e2e.count": 20})
    topology.await_outcomes(20, "source")
    yield topology
    topology.kill()


@pytest.mark.slow
def test_storms_client_reads_exact_counts_summed_over_workers(pair, deploy, jar):
    with deploy(pair, "Counted", {"topology.workers": 3}) as topology:
        report = await_counts(topology, jar, on_both_hosts(spout=SPOUT, bolt=BOLT, sink=SINK))
        workers = pair.workers(topology.name)
        homes = {task: (w.host.address, w.port) for w in workers for task in topology.tasks_of(w)}
        nodes = ask(pair, "nodes")["supervisors"]

    summary, totals = report["summary"], report["page"]["topology_stats"]
    assert (summary["num_workers"], summary["num_tasks"], summary["replication_count"]) == (3, 17, 2)
    assert [totals[f"window_to_{name}"][ALL_TIME] for name in ("emitted", "acked", "failed")] == [112, 40, 8]
    assert "sched_status" not in report["page"]

    said = {
        task: (e["host"], e["port"])
        for e in report["info"]["executors"]
        for task in range(e["executor_info"]["task_start"], e["executor_info"]["task_end"] + 1)
    }
    assert len(homes) >= 4
    assert homes.items() <= said.items()
    rows = report["page"]["workers"]
    assert {(row["host"], row["port"]) for row in rows} == {(w.host.address, w.port) for w in workers}
    for node in nodes:
        own = [row for row in rows if row["supervisor_id"] == node["id"]]
        assert (node["used_slots"], node["used_cpu_percent"]) == (
            len(own),
            sum(r["assigned_cpu"] for r in own),
        )
    assert sum(node["used_cpu_percent"] for node in nodes) == summary["requested_cpu"]


def test_any_master_leads_to_the_leader(pair):
    leader, standby = leader_first(pair)
    nodes = ask(pair, "nodes", "--nimbus", standby.address)
    assert {m["host"]: m["leader"] for m in nodes["masters"]} == {
        leader.address: True,
        standby.address: False,
    }
    assert [node["host"] for node in nodes["supervisors"]] == [host.address for host in pair.hosts]


def test_status_sums_the_workers_and_lists_them(pair, talking):
    status = ask(pair, "status", talking.name)
    counts = {c["id"]: (c["counted_tasks"], c["executed"], c["acked"]) for c in status["components"]}
    assert (counts, status["complete"]) == ({"source": (1, 0, 20), talking.sink: (2, 20, 20)}, True)
    listed = {(w["host"], w["port"], w["pid"]) for w in status["worker_list"]}
    assert listed == {(w.host.address, w.port, w.pid) for w in pair.workers(talking.name)}
    for worker in status["worker_list"]:
        assert [link["up"] for link in worker["links"]] == [True, True]

    [error] = talking.wait_for("an error", lambda: ask(pair, "errors", talking.name))
    assert (
        talking.sink in next(w for w in status["worker_list"] if address(w) == address(error))["components"]
    )


def test_logs_are_merged_by_time_and_say_whose_they_are(pair, talking):
    def entries(*options):
        return [
            json.loads(line)
            for line in pair.bora("logs", "--json", talking.name, *options).stdout.splitlines()
        ]

    names = [address(worker) for worker in talking.status["worker_list"]]
    talking.await_records(3, "start")
    everything = talking.wait_for(
        "greetings", lambda: str(found := entries()).count("life 1 begins") == 2 and found
    )
    assert {address(entry) for entry in everything} == set(names)
    for name in names:
        own = [entry for entry in everything if address(entry) == name]
        assert entries("--worker", name)[: len(own)] == own
    assert "choose from" in fails(pair, NOT_FOUND, "logs", talking.name, "--worker", "nowhere")

    # Lines of known times, in slots that the topology has left.
    lines = []
    for n in range(10):
        host = pair.hosts[n % 3 % 2]
        slot = host.log_dir / "workers-artifacts" / talking.id / "1"
        slot.mkdir(exist_ok=True)
        line = f"2031-01-31 12:00:0{n}.000 [INFO] past:1: {n}\n    more\n"
        with (slot / "worker.log").open("a") as log:
            log.write(line)
        lines.append(f"{host.address}:1 | {line}")
    assert pair.bora("logs", talking.name, "--component", "past").stdout == "".join(lines)
    assert pair.bora("logs", talking.name, "--worker", "1", "-n", "4").stdout == "".join(lines[-4:])


@pytest.mark.slow
def test_a_silent_supervisor_is_named_and_never_counted_as_zero(pair, talking):
    [spouts] = [worker for worker in talking.status["worker_list"] if "source" in worker["components"]]
    [host] = [host for host in pair.hosts if host.address == spouts["host"]]
    host.supervisor.pause()
    try:
        result = pair.bora("status", "--json", talking.name, check=False)
        logs = pair.bora("logs", talking.name)
    finally:
        host.supervisor.resume()
    status = json.loads(result.stdout)
    assert (result.returncode, status["health"], status["complete"]) == (UNHEALTHY, "unreachable", False)
    assert re.search(rf"the supervisor at {host.address}:\d+ did not answer", status["remark"])
    [source] = [component for component in status["components"] if component["id"] == "source"]
    assert (source["counted_tasks"], source["acked"]) == (0, None)
    assert {w["health"] for w in status["worker_list"] if w["host"] != host.address} == {"healthy"}
    assert f"lines may be missing: the supervisor at {host.address}" in logs.stderr
    assert logs.stdout


def test_a_tap_spans_workers_and_status_names_a_link_that_is_down(bora, tmp_path):
    topology = spread(bora, tmp_path, 3, **{"bora.link.timeout.millis": 1000})
    try:
        taken = ask(bora, "tap", topology.name, topology.sink, "-n", "1")
        assert (taken["component"], taken["values"]["big"]) == ("source", 10**30)

        stopped = next(w for w in topology.status["worker_list"] if "source" not in w["components"])
        os.kill(stopped["pid"], signal.SIGSTOP)
        try:
            down = f"the link to {address(stopped)} is down: "
            topology.wait_for(
                "both links to be down",
                lambda: bora.bora("status", topology.name, check=False).stdout.count(down) >= 2,
            )
        finally:
            os.kill(stopped["pid"], signal.SIGKILL)
        status = topology.await_status("good health", lambda status: status["health"] == "healthy")
        assert {address(w): w["failures"] for w in status["worker_list"] if w["failures"]} == {
            address(stopped): 1
        }
        assert all(component["per_second"] >= 0 for component in status["components"])
    finally:
        topology.kill()


@pytest.mark.slow
def test_commands_outlast_the_leader_and_follow_a_worker_to_another_host(new_multi, tmp_path):
    master, node = Plan(nimbus="bora"), Plan(supervisor="bora", slots=1)
    settings = {"storm.zookeeper.session.timeout": 4000, "topology.min.replication.count": 2}
    with running(new_multi(master, master, node, node, node, settings=settings)) as cluster:
        topology = spread(cluster, tmp_path, 2)
        with (
            following(topology, "tap", "--json", topology.name, "source", "-s", "default") as tap,
            following(topology, "logs", "-f", "-n", "1000", "--json", topology.name) as logs,
        ):
            topology.wait_for("output", lambda: tap.lines() and logs.lines())
            leader, standby = leader_first(cluster)
            leader.nimbus.kill()
            waited = cluster.bora("deactivate", topology.name)
            assert "waiting for the masters to elect a leader" in waited.stderr
            cluster.bora("activate", topology.name)
            assert [(m["host"], m["leader"]) for m in ask(cluster, "nodes")["masters"]] == [
                (standby.address, True)
            ]

            used = {worker["host"]: worker for worker in topology.status["worker_list"]}
            [spare] = [host for host in cluster.hosts[2:] if host.address not in used]
            [doomed] = [h for h in cluster.hosts if "source" in used.get(h.address, {}).get("components", {})]
            doomed.crash()
            topology.wait_for("the tap to move", lambda: f"tapping again on {spare.address}" in tap.notes())
            seen = len(tap.lines())
            topology.wait_for("more tuples", lambda: len(tap.lines()) > seen)
            assert f"lines may be missing: the supervisor at {doomed.address}" in logs.notes()

            cluster.bora("rebalance", topology.name, "-w", "0", "-n", "1")
            topology.await_status("one worker", lambda s: (s["health"], s["workers"]) == ("healthy", 1))
            topology.kill()
            assert (tap.process.wait(timeout=60), logs.process.wait(timeout=60)) == (NOT_FOUND, 0)

        survivors = [line for line in logs.lines() if json.loads(line)["host"] != doomed.address]
        afterwards = cluster.bora("logs", "--json", topology.name).stdout.splitlines()
        assert sorted(survivors) == sorted(afterwards)
        assert {json.loads(line)["host"] for line in logs.lines()} == {spare.address, *used}


@pytest.mark.slow
@pytest.mark.stock
def test_a_stock_nimbus_gives_workers_and_counts_but_no_logs_or_taps(new_multi, tmp_path):
    with running(new_multi(Plan(nimbus="storm", supervisor="bora"), Plan(supervisor="bora"))) as cluster:
        topology = Topology(cluster, tmp_path, {"topology.workers": 2, "e2e.count": 20}, [])
        status = topology.await_status(
            "the counts",
            lambda status: status["complete"] and [c["acked"] for c in status["components"]] == [20, 20],
        )
        listed = {(worker["host"], worker["port"]) for worker in status["worker_list"]}
        assert listed == {(worker.host.address, worker.port) for worker in cluster.workers(topology.name)}
        # Storm's master takes these from the supervisors' next heartbeats.
        cluster.wait_for(
            "two used slots",
            lambda: sum(node["used_slots"] for node in ask(cluster, "nodes")["supervisors"]) == 2,
        )
        for command in (["logs", topology.name], ["tap", topology.name, "source"]):
            assert "needs Bora's master" in fails(cluster, REFUSED, *command)
