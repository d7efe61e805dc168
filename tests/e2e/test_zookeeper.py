"""The ZooKeeper that `bora up` and `bora run` start for Trident."""

import contextlib
import os
import re
import shutil
import signal
import socket
from pathlib import Path

import pytest

import feed
from conftest import QUICK_JVM
from deployment import RESOURCES
from harness.cluster import running
from harness.kills import workers_of
from harness.system import is_running, kill_and_wait, processes_in, read_text, wait_for
from harness.zookeeper import ZooKeeper
from test_run import FLUX, Run

pytestmark = pytest.mark.slow

SERVING = re.compile(r"zookeeper: serving on 127\.0\.0\.1:(\d+), pid (\d+)")


@pytest.fixture(scope="module")
def bora(new_bora):
    cluster = new_bora()
    cluster.settings |= {
        "bora.zookeeper.childopts": "-Dzookeeper.snapCount=20",
        "supervisor.worker.timeout.secs": 5,
    }
    with running(cluster):
        yield cluster
    assert not servers(cluster)


def servers(cluster):
    return processes_in(cluster.local_dir / "zookeeper")


def txids(topology):
    return [record["txid"] for record in topology.records("success")]


def await_commits(topology, count=5):
    topology.await_records(len(txids(topology)) + count, "success")


def await_server(topology, but=None):
    """The port and the pid of the server that the daemon has announced last."""

    def latest():
        found = SERVING.findall(read_text(topology.cluster.log_dir / "bora.out"))
        return found and int(found[-1][1]) != but and tuple(map(int, found[-1]))

    return topology.wait_for("a ZooKeeper to serve", latest)


def listening_addresses(pid):
    sockets = {str(link.readlink()) for link in Path(f"/proc/{pid}/fd").iterdir() if link.exists()}
    rows = [
        row.split()
        for name in ("tcp", "tcp6")
        for row in read_text(Path(f"/proc/{pid}/net/{name}")).splitlines()
    ]
    return [row[1] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in sockets]


def test_only_a_topology_that_needs_it_starts_it(new_bora, deploy, tmp_path):
    own = ZooKeeper(tmp_path)
    with running(new_bora()) as bora, contextlib.ExitStack() as stack:
        stack.callback(own.kill)
        own.start()
        with deploy(bora, "TridentCount", feed.conf(100) | own.settings) as topology:
            await_commits(topology)
            assert topology.records("zookeeper")[0]["port"] is None
        with deploy(bora, "ZeroAckers") as topology:
            topology.wait_for("the topology to run", topology.journal)
        assert not (bora.local_dir / "zookeeper").exists()

        with deploy(bora, "ZeroAckers", {"bora.zookeeper.embedded": True}) as topology:
            port, pid = await_server(topology)
            assert listening_addresses(pid) == [f"0100007F:{port:04X}"]
        bora.wait_for("the server to stop", lambda: not is_running(pid))


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP], ids=["dead", "hung"])
def test_it_is_replaced_on_the_same_port_and_purged(bora, deploy, number):
    def snapshots():
        return set((bora.local_dir / "zookeeper" / "version-2").glob("snapshot.*"))

    with deploy(bora, "TridentCount", feed.conf(100)) as topology:
        await_commits(topology)
        port, pid = await_server(topology)
        old = topology.wait_for("six snapshots", lambda: len(snapshots()) >= 6 and snapshots())
        os.kill(pid, number)
        assert await_server(topology, but=pid)[0] == port
        assert len(old & snapshots()) <= 3
        await_commits(topology)
        errors = bora.bora("errors", topology.name).stdout

    assert "the embedded ZooKeeper has failed" in errors
    assert ("signal 9" if number == signal.SIGKILL else "no heartbeat") in errors
    assert str(bora.log_dir / "zookeeper.log") in errors
    assert [(record["servers"], record["port"]) for record in topology.records("zookeeper")] == [
        (["127.0.0.1"], port)
    ] * 2
    assert txids(topology) == list(range(1, len(txids(topology)) + 1))


def test_transactions_go_on_through_the_daemons_crash_and_restart(bora, deploy):
    with deploy(bora, "TridentCount", feed.conf(300)) as topology:
        await_commits(topology)
        port, _ = await_server(topology)
        workers = workers_of(bora, topology.name)
        bora.crash()
        await_commits(topology)

        bora.start()
        same_port, successor = await_server(topology)
        await_commits(topology)
        assert (same_port, servers(bora), workers_of(bora, topology.name)) == (port, [successor], workers)

        bora.stop()
        assert not servers(bora)
        bora.start()
        await_commits(topology)
        assert txids(topology) == sorted(txids(topology))
        assert len(feed.noted(topology, "count")) == 3 * len(set(feed.WORDS))


def test_it_ends_with_the_last_worker_of_a_dead_daemon(bora, deploy):
    with deploy(bora, "TridentCount", feed.conf(100)) as topology:
        await_commits(topology)
        bora.crash()
        kill_and_wait(*workers_of(bora, topology.name))
        wait_for("the server to end", lambda: not servers(bora))
        bora.start()


def test_an_adopted_worker_whose_port_is_taken_is_restarted(bora, deploy):
    with deploy(bora, "TridentCount", feed.conf(100)) as topology:
        await_commits(topology)
        port, pid = await_server(topology)
        bora.crash()
        kill_and_wait(pid)
        with socket.create_server(("127.0.0.1", port)):
            bora.start()
            new_port, _ = await_server(topology)
            await_commits(topology)
    assert topology.records("zookeeper")[-1]["port"] == new_port != port
    assert txids(topology) == sorted(txids(topology))


def test_it_starts_afresh_when_its_directory_is_removed(bora, deploy):
    with deploy(bora, "TridentCount", feed.conf(100)) as topology:
        await_commits(topology)
        directory = bora.local_dir / "zookeeper"
        shutil.rmtree(directory.rename(directory.with_name("removed")))
        with deploy(bora, "TridentCount", feed.conf(100)) as newcomer:
            await_commits(newcomer)
        assert f"{directory} was removed" in bora.bora("errors", topology.name).stdout
        topology.wait_for("the first transaction again", lambda: txids(topology).count(1) > 1)


# ---- bora run ----


@pytest.fixture
def start(tmp_path, jar):
    runs = []

    def launch(**settings):
        directory = tmp_path / str(len(runs))
        directory.mkdir()
        conf = feed.conf(100, worker_childopts=QUICK_JVM, transactional_zookeeper_root="/same", **settings)
        options = [word for key, value in conf.items() for word in ("-c", f"{key}={value}")]
        runs.append(Run(directory, [*options, jar, "e2e.Submit", "counting", "TridentCount"]))
        return runs[-1]

    yield launch
    for run in runs:
        run.process.terminate()
        run.process.wait()


def test_two_runs_share_nothing_and_leave_nothing(start):
    stopped, killed = runs = start(), start()
    for run in runs:
        await_commits(run)
        assert txids(run)[0] == 1
        assert "[WARN] zookeeper" not in run.log()
    [(first_port, first_pid), (second_port, second_pid)] = (
        SERVING.search(run.log()).groups() for run in runs
    )
    assert first_port != second_port
    assert stopped.finish(signal.SIGINT) == 0
    assert not is_running(int(first_pid))
    killed.process.kill()
    wait_for("the server to end", lambda: not is_running(int(second_pid)))


def test_runs_with_one_directory_take_turns_and_resume(start, tmp_path):
    first = start(bora_zookeeper_dir=tmp_path / "kept")
    await_commits(first)
    rival = start(bora_zookeeper_dir=tmp_path / "kept")
    assert rival.finish() == 1
    assert f"another bora is using {tmp_path / 'kept'}" in rival.log()
    assert first.finish(signal.SIGINT) == 0

    second = start(bora_zookeeper_dir=tmp_path / "kept")
    await_commits(second)
    assert txids(second)[0] >= txids(first)[-1]


def test_a_server_that_cannot_start_says_why(start, tmp_path):
    (tmp_path / "broken").mkdir()
    (tmp_path / "broken" / "version-2").touch()
    bad_data, bad_option = (
        start(bora_zookeeper_dir=tmp_path / "broken"),
        start(bora_zookeeper_childopts="-Xnonsense"),
    )
    assert (bad_data.finish(), bad_option.finish()) == (1, 1)
    assert re.search("the embedded ZooKeeper has failed: .*broken/version-2", bad_data.log())
    assert "Unrecognized option: -Xnonsense" in bad_option.log()
    assert not bad_data.journal() + bad_option.journal()


def test_a_server_without_memory_names_the_setting(start):
    run = start(bora_zookeeper_childopts="-Xms4m -Xmx4m -Dzookeeper.nio.directBufferBytes=0")
    wait_for("the failure", lambda: "the embedded ZooKeeper has failed" in run.log())
    assert "raise -Xmx in bora.zookeeper.childopts" in run.log()


def test_a_run_takes_the_directory_from_its_topology(tmp_path):
    conf = f"config: {{bora.zookeeper.embedded: true, bora.zookeeper.dir: {tmp_path / 'kept'}}}"
    (tmp_path / "pair.yaml").write_text(FLUX + conf)
    run = Run(tmp_path, ["--resources", RESOURCES, tmp_path / "pair.yaml"])
    try:
        wait_for("the server", lambda: SERVING.search(run.log()))
    finally:
        run.finish(signal.SIGINT)
    assert list((tmp_path / "kept" / "version-2").glob("snapshot.*"))
