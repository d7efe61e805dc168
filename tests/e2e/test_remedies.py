"""What stops a topology gets one message with a remedy: in the log, `storm get-errors` and the status."""

import contextlib
import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from harness.bora import BoraCluster
from harness.cluster import running
from harness.system import read_text

FULL = "No space left on device: free some space on that disk"


def worker_status(topology):
    status = json.loads(topology.cluster.bora("status", topology.name, "--json", check=False).stdout)
    return next(iter(status["worker_list"]), None)


def await_failure(topology):
    """Returns the component that the status blames, and the cause."""

    def failed_worker():
        worker = worker_status(topology)
        return worker if worker and worker["failure"] else None

    worker = topology.wait_for("a failure in the status", failed_worker)
    assert "\n" not in worker["failure"]
    return worker["failed_component"], worker["failure"]


def assert_explained(topology, component, *phrases):
    blamed, cause = await_failure(topology)
    assert blamed == component
    error = topology.await_error(component or "__system")
    for text in (cause, error, topology.log() + topology.cluster.daemon_log()):
        assert all(phrase in text for phrase in phrases), text


@pytest.mark.parametrize(
    ("lacks", "problem", "remedy"),
    [
        ("interpreter", "'no-such-python' is not on the PATH", "install it"),
        ("script", "the script 'absent.py' is missing", "put it in the topology's resources/"),
        ("class", "the class e2e.Absent is not in the topology's jar", "add it to the jar"),
    ],
    ids=["interpreter", "script", "class"],
)
def test_a_component_lacks_something(bora, deploy, lacks, problem, remedy):
    with deploy(bora, "Lacking", {"e2e.lacks": lacks}) as topology:
        assert_explained(topology, "source", problem, remedy)


def test_there_is_no_jvm(bora, deploy, tmp_path):
    with deploy(bora, "Restarts", {"topology.environment": {"JAVA_HOME": str(tmp_path)}}) as topology:
        assert_explained(topology, None, "there is no JVM at", "set JAVA_HOME")


def test_what_a_jvm_says_as_it_exits_is_logged(bora, deploy):
    with deploy(bora, "Restarts", {"topology.worker.childopts": "-Xmx1k"}) as topology:
        topology.await_log_line("[WARN] worker: output: Too small maximum heap")
        assert "exited with status 1" in await_failure(topology)[1]


@pytest.mark.slow
def test_a_silent_worker_is_blamed_and_a_healthy_life_ends_the_series(new_bora, deploy):
    bora = new_bora()
    bora.settings["supervisor.worker.timeout.secs"] = 10
    with running(bora), deploy(bora, "ShellOnly") as topology:
        os.kill(topology.await_records(1, "start")[0]["worker"], signal.SIGSTOP)
        assert_explained(topology, None, "it sent no heartbeat for 10 s")
        topology.wait_for("the series to end", lambda: worker_status(topology)["failures_in_a_row"] == 0)
        assert worker_status(topology)["failures"] == 1


class CrampedCluster(BoraCluster):
    """Its topologies' code and its workers' logs are on small disks that only it sees."""

    def disks(self):
        return self.local_dir / "supervisor" / "stormdist", self.log_dir / "workers-artifacts"

    def inside(self, path):
        return Path(f"/proc/{self.daemon_processes()[0]}/root{path}")

    def _launch(self, name, command):
        for disk in self.disks():
            disk.mkdir(parents=True)
        script = 'for i in 1 2; do mount -t tmpfs -o size=4m tmpfs "$1" || exit; shift; done; exec "$@"'
        return super()._launch(name, ["unshare", "-rm", "sh", "-c", script, "sh", *self.disks(), *command])


@pytest.mark.slow
def test_a_disk_is_full(deploy, tmp_path):
    if subprocess.run(["unshare", "-rm", "mount", "-t", "tmpfs", "tmpfs", tmp_path], check=False).returncode:
        pytest.skip("this system gives no private mounts")
    with running(CrampedCluster(tmp_path)) as bora:
        code, logs = (bora.inside(disk) for disk in bora.disks())
        for disk in (code, logs):
            with contextlib.suppress(OSError):
                (disk / "filler").write_bytes(bytes(8 << 20))

        with deploy(bora, "ShellOnly") as topology:
            assert_explained(topology, None, FULL)

            (code / "filler").unlink()
            assert topology.await_outcomes(12, "source") == (list(range(12)), [])
            topology.wait_for("word of the log", lambda: "being dropped" in topology.await_error("__system"))

            (logs / "filler").unlink()
            bora.bora("deactivate", topology.name)
            [log] = logs.glob("*/*/worker.log")
            topology.wait_for("the log to resume", lambda: "entries could not be written" in read_text(log))
