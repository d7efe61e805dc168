"""What a daemon does with the workers of one that was killed."""

import contextlib
import json
import os
import re
import subprocess

import pytest

from harness.cluster import running
from harness.system import is_running, kill_and_wait, read_text


@pytest.fixture(scope="module")
def bora(new_bora):
    cluster = new_bora()
    cluster.settings |= {"bora.worker.log.max.size.mb": 1, "bora.worker.log.backups": 2}
    cluster.settings["supervisor.worker.shutdown.sleep.secs"] = 60
    with running(cluster):
        yield cluster


def family(topology, life=1):
    """The pids of a worker, its child, and what that left in a session of its own."""
    topology.await_records(life, "credentials")
    child = topology.await_records(life, "start", "child")[life - 1]
    return child["worker"], child["pid"], topology.await_records(life, "stray")[life - 1]["stray"]


def await_end(topology, pids):
    topology.wait_for(f"{pids} to end", lambda: not any(map(is_running, pids)))


@contextlib.contextmanager
def stubborn_leftover(bora):
    with subprocess.Popen(
        ["sh", "-c", "trap '' TERM; echo ready; read line"],
        env={"BORA_WORKER_DIR": str(bora.local_dir / "workers" / "gone")},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
    ) as process:
        process.stdout.readline()
        yield


def calls(topology):
    return [record["name"] for record in topology.records("call", "watcher")]


@pytest.mark.slow
def test_a_worker_carries_on_alone_is_adopted_and_finishes_a_pending_kill(bora, deploy):
    with deploy(bora, "Operated") as topology:
        pids = family(topology)
        bora.crash()
        topology.raise_flag("flood")
        topology.raise_flag("more")
        assert topology.await_outcomes(10, "source") == (list(range(10)), [])
        topology.await_log_line("the flags are obeyed")
        logs = sorted(bora.log_dir.glob(f"workers-artifacts/{topology.name}-*/*/worker.log*"))
        assert [log.name for log in logs] == ["worker.log", "worker.log.1", "worker.log.2"]
        assert all(log.stat().st_size <= 1 << 20 for log in logs)

        bora.start()
        assert "reported meanwhile" in topology.await_error("talker")
        assert all(map(is_running, pids))
        assert len(topology.records("start", "source")) == 1

        bora.storm("kill", topology.name, "-w", "2")
        bora.crash()
        bora.start()
        await_end(topology, pids)
        assert calls(topology) == ["cleanup", "hook"]
        topology.wait_for("its files to go", lambda: not any(bora.local_dir.glob("supervisor/stormdist/*")))


@pytest.mark.slow
def test_workers_that_cannot_be_adopted_are_replaced(bora, deploy):
    with deploy(bora, "Operated") as topology:
        topology.raise_flag("more")

        # It fails while no daemon runs.
        worker, *children = family(topology)
        bora.crash()
        topology.raise_flag(f"throw-{worker}")
        await_end(topology, [worker])
        bora.start()
        assert not any(map(is_running, children))
        assert "while no supervisor ran: java.lang.IllegalStateException: asked to throw" in bora.daemon_log()

        # It is of another version.
        pids = family(topology, 2)
        bora.crash()
        [manifest] = bora.local_dir.glob("workers/*/launch.json")
        manifest.write_text(json.dumps(json.loads(read_text(manifest)) | {"link_version": 99}))
        bora.start()
        assert not any(map(is_running, pids))
        assert calls(topology).count("cleanup") == 2

        # Its pid has gone to a stranger: this process.
        worker, *children = family(topology, 3)
        bora.crash()
        kill_and_wait(worker)
        [record] = bora.local_dir.glob("workers/*/process.json")
        record.write_text(json.dumps(json.loads(read_text(record)) | {"pid": os.getpid()}))
        bora.start()
        assert not any(map(is_running, children))

        # It is adopted, and then dies.
        pids = family(topology, 4)
        bora.crash()
        bora.start()
        assert re.search(rf"adopted a worker .* pid {pids[0]}\n", bora.daemon_log())
        kill_and_wait(pids[0])
        await_end(topology, pids)

        # It dies before the daemon has its first assignment, which a stubborn leftover holds up.
        pids = family(topology, 5)
        bora.crash()
        with stubborn_leftover(bora):
            bora.launch()
            topology.wait_for("the adoption", lambda: "adopted a worker" in bora.daemon_log())
            kill_and_wait(pids[0])
        await_end(topology, pids)
        family(topology, 6)
