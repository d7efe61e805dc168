"""Exact figures for finite topologies, as Storm's Java client reads them."""

import os
import signal
import subprocess

import pytest

from figures import (
    ALL_TIME,
    BOLT,
    HOSTS,
    SINK,
    SPOUT,
    await_counts,
    counts,
    counts_by_key,
    figures,
    on_both_hosts,
    rows_of,
    take_report,
)

WINDOWS = ["600", "10800", "86400", ALL_TIME]
EXACT = {"topology.stats.sample.rate": 1.0}  # so that Storm counts every tuple too


@pytest.fixture(scope="module")
def counted(cluster, deploy):
    with deploy(cluster, "Counted", EXACT) as topology:
        for host in HOSTS:
            topology.await_outcomes(24, f"{host}-spout")
            topology.await_records(2, "tick", f"{host}-clock")
        yield topology


@pytest.fixture(scope="module")
def report(counted, jar):
    return await_counts(counted, jar, on_both_hosts(spout=SPOUT, bolt=BOLT, sink=SINK))


def test_the_topology_counts_all_emits_and_the_spouts_outcomes(report):
    totals = report["page"]["topology_stats"]
    for name, count in {"emitted": 112, "transferred": 160, "acked": 40, "failed": 8}.items():
        assert totals[f"window_to_{name}"] == dict.fromkeys(WINDOWS, count)
    assert all(totals["window_to_complete_latencies_ms"][window] > 0 for window in WINDOWS)


@pytest.mark.parametrize("host", HOSTS)
def test_a_component_is_counted_by_window_and_by_stream(report, host):
    spout, bolt = (report["components"][f"{host}-{role}"] for role in ("spout", "bolt"))
    assert counts_by_key(spout["window_to_stats"]) == dict.fromkeys(WINDOWS, SPOUT)
    assert counts_by_key(bolt["window_to_stats"]) == dict.fromkeys(WINDOWS, BOLT)
    assert counts_by_key(spout["sid_to_output_stats"]) == {
        "default": {"emitted": 24, "transferred": 24, "acked": 20, "failed": 4},
        "odd": {"emitted": 12, "transferred": 36},
    }
    assert counts_by_key(bolt["gsid_to_input_stats"]) == {
        f"{host}-spout/default": {"executed": 24, "acked": 20, "failed": 4},
        f"{host}-spout/odd": {"executed": 36, "acked": 36},
    }
    assert counts_by_key(bolt["sid_to_output_stats"]) == {"seen": {"emitted": 20, "transferred": 20}}


@pytest.mark.parametrize("host", HOSTS)
def test_an_executor_counts_all_of_its_tasks(report, host):
    executors = [each for each in report["info"]["executors"] if each["component_id"] == f"{host}-bolt"]
    executors.sort(key=lambda executor: executor["executor_info"]["task_start"])
    executed = [executor["stats"]["specific"]["bolt"]["executed"][ALL_TIME] for executor in executors]
    assert [streams[f"{host}-spout/odd"] for streams in executed] == [24, 12]
    on_page = [counts(row["stats"])["executed"] for row in report["components"][f"{host}-bolt"]["exec_stats"]]
    assert sorted(on_page) == sorted(sum(streams.values()) for streams in executed)


@pytest.mark.parametrize("host", HOSTS)
def test_ticks_are_an_input(counted, report, host):
    [(source, ticks)] = counts_by_key(report["components"][f"{host}-clock"]["gsid_to_input_stats"]).items()
    assert source == "__system/__tick"
    counted.await_records(ticks["executed"], "tick", f"{host}-clock")


@pytest.mark.parametrize("host", HOSTS)
def test_a_bolt_shows_its_times_errors_and_resources(cluster, report, host):
    row = rows_of(report["page"])[f"{host}-bolt"]
    if cluster.name == "Bora":  # Storm measures in whole milliseconds
        assert all(figures(row)[key] > 0 for key in ("execute_latency_ms", "process_latency_ms", "capacity"))
    assert "too small" in row["last_error"]["error"]
    assert "too small" in report["components"][f"{host}-bolt"]["errors"][0]["error"]
    assert figures(row)["resources_map"] == {
        "onheap.memory.mb": 100,
        "offheap.memory.mb": 20,
        "cpu.pcore.percent": 25,
    }


def test_system_components_show_only_on_request(report):
    assert rows_of(report["system_page"]).keys() - rows_of(report["page"]).keys() == {"__acker"}


def test_the_summaries_agree_on_what_is_assigned(report):
    summary = report["summary"]
    assert (summary["num_executors"], summary["num_tasks"], summary["replication_count"]) == (11, 15, 1)
    assert (summary["requested_memonheap"], summary["assigned_memoffheap"]) == (4 * 100 + 7 * 48, 4 * 20)
    workers = report["supervisor"]["worker_summaries"]
    [worker] = [each for each in workers if each["topology_id"] == summary["id"]]
    assert worker["component_to_num_tasks"] == on_both_hosts(spout=2, bolt=3, clock=1, sink=1)
    assert worker["assigned_cpu"] == summary["assigned_cpu"] == 4 * 25 + 7 * 10
    [owner] = [each for each in report["owners"] if each["owner"] == summary["owner"]]
    assert owner["total_tasks"] >= summary["num_tasks"]


@pytest.mark.usefixtures("report")
def test_storm_monitor_follows_a_stream(cluster, counted):
    options = ["-m", "shell-spout", "-s", "odd", "-w", "transferred", "-i", "1"]
    command = cluster.storm_command("monitor", counted.name, *options)
    with subprocess.Popen(command, env=cluster.environment, stdout=subprocess.PIPE, text=True) as monitor:
        try:
            rows = (line.split("\t") for line in monitor.stdout if line.startswith(counted.name))
            first, second = next(rows), next(rows)
        finally:
            monitor.kill()
    assert (first[1:4], first[5], second[5]) == (["shell-spout", "1", "odd"], "36", "0")


@pytest.mark.slow
def test_without_ackers_nothing_is_acked_or_failed(bora, deploy, jar):
    """Storm cannot run this: it acks inside the emit, which hangs a child that waits for task ids."""
    with deploy(bora, "Counted", {"topology.acker.executors": 0}) as topology:
        topology.await_records(40, "received")
        spout = {"emitted": 36, "transferred": 60}
        bolt = {"emitted": 20, "transferred": 20, "executed": 60}
        await_counts(topology, jar, on_both_hosts(spout=spout, bolt=bolt, sink={"executed": 20}))


@pytest.mark.slow
def test_a_time_out_is_a_fail(bora, deploy, jar):
    with deploy(bora, "Unanswered", {"topology.message.timeout.secs": 1}) as topology:
        topology.await_records(20, "fail")
        spout = {"emitted": 10, "transferred": 10, "failed": 10}
        await_counts(topology, jar, on_both_hosts(spout=spout) | {"deaf": {"executed": 20}})


@pytest.mark.slow
def test_a_stopped_worker_still_has_pages(bora, deploy, jar):
    with deploy(bora, "Unanswered") as topology:
        topology.await_records(20, "dropped")
        [start] = topology.records("start", "java-spout")
        os.kill(start["pid"], signal.SIGSTOP)
        try:
            report = take_report(topology, jar)
        finally:
            os.kill(start["pid"], signal.SIGCONT)
    assert rows_of(report["page"]).keys() == {"java-spout", "shell-spout", "deaf"}
    assert not counts_by_key(rows_of(report["page"]))
    assert not any("stats" in executor for executor in report["info"]["executors"])
