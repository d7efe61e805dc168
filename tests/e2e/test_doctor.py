"""`bora doctor` on machines that are well, and that have one fault each."""

import contextlib
import json
import os
import resource
import shutil
import socket
import subprocess
import threading

import pytest

from commands import USAGE, ask
from harness.paths import BORA, STORM_HOME
from harness.system import free_ports
from harness.zookeeper import ZooKeeper

PORT_KEYS = [
    *("nimbus.thrift.port", "supervisor.thrift.port", "storm.zookeeper.port", "ui.port"),
    *("drpc.port", "drpc.invocations.port", "drpc.http.port", "bora.supervisor.http.port"),
]
# What they find is this machine's own.
UNCONTROLLED = ("limits", "capacity", "kernel", "hostname")
CLUSTER = {"storm.zookeeper.servers": ["127.0.0.1"]}


class Patient:
    """Settings in which every port is a free one."""

    def __init__(self, directory):
        self.directory = directory
        slot, *ports = free_ports(len(PORT_KEYS) + 1)
        self.settings = dict(zip(PORT_KEYS, ports, strict=True)) | {
            "supervisor.slots.ports": [slot],
            "storm.local.dir": str(directory / "state"),
            "bora.bind.address": "127.0.0.1",
        }

    def run(self, *arguments, settings=None, variables=None, prefix=(), program=BORA, **options):
        (self.directory / "storm.yaml").write_text(json.dumps(self.settings | (settings or {})))
        environment = {key: value for key, value in os.environ.items() if not key.startswith("STORM_")}
        environment |= {"STORM_CONF_DIR": str(self.directory), **(variables or {})}
        command = [*prefix, program, "doctor", *arguments]
        return subprocess.run(
            command, env=environment, capture_output=True, text=True, check=False, **options
        )

    def report(self, *arguments, **options):
        result = self.run("--json", *arguments, **options)
        report = json.loads(result.stdout)
        assert (result.returncode, result.stderr) == (1 if report["failures"] else 0, "")
        for each in report["checks"]:
            assert (each["remedy"] is None) == (each["status"] == "ok")
        return report

    def faults(self, *arguments, about=None, **options):
        """Each as "status check: finding: remedy"."""
        return [
            "{status} {check}: {finding}: {remedy}".format(**each)
            for each in self.report(*arguments, **options)["checks"]
            if each["status"] != "ok"
            and (each["check"] == about if about else each["check"] not in UNCONTROLLED)
        ]


@pytest.fixture
def patient(tmp_path):
    return Patient(tmp_path)


@contextlib.contextmanager
def answering(port, answer):
    """A server that gives its first caller this answer."""

    def serve():
        with server.accept()[0] as connection:
            connection.recv(4)
            connection.sendall(answer)

    with socket.create_server(("127.0.0.1", port)) as server:
        threading.Thread(target=serve, daemon=True).start()
        yield


def test_a_fit_machine_passes_and_is_not_changed(patient, tmp_path):
    report = patient.report()
    assert (report["roles"], report["failures"], patient.faults()) == (["up"], 0, [])
    assert {each["check"] for each in report["checks"]} == {
        *("settings", "kernel", "capacity", "limits", "directories", "ports"),
        *("worker", "interpreters", "java", "bridge", "storm"),
    }
    assert [path.name for path in tmp_path.iterdir()] == ["storm.yaml"]


def test_a_warning_shows_its_remedy_and_fails_only_a_strict_check(patient):
    typo = {"topology.wokers": 2}
    result = patient.run(settings=typo)
    lines = [" ".join(line.split()) for line in result.stdout.splitlines()]
    assert result.returncode == 0
    assert lines[1].startswith("warning settings")
    assert lines[1].endswith("did you mean 'topology.workers'?")
    assert lines[2] == "remedy: correct or remove that setting"
    assert patient.run("--strict", settings=typo).returncode == 1


def test_a_wrong_setting_or_role_is_a_usage_error(patient):
    for result, words in [
        (patient.run(settings={"topology.workers": "many"}), "must be a whole number"),
        (patient.run("nimbu"), "'nimbu' is not a role"),
    ]:
        assert (result.returncode, result.stdout) == (USAGE, "")
        assert words in result.stderr


def test_a_name_stays_text(patient, tmp_path):
    result = patient.run(settings={"storm.local.dir": f"{tmp_path}/a\x1b[2J\nfailure"})
    assert (result.returncode, "\x1b" in result.stdout, "\nfailure" in result.stdout) == (0, False, False)


def test_low_limits_and_too_little_memory(patient):
    def lower():
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
        resource.setrlimit(resource.RLIMIT_NPROC, (2000, 2000))

    files, threads = patient.faults(about="limits", preexec_fn=lower)
    assert files.startswith("warning limits: only 256 open files: raise `ulimit -Hn`")
    assert threads.startswith("warning limits: only 2000 threads and processes: raise `ulimit -u`")
    [fault] = patient.faults(about="capacity", settings={"worker.heap.memory.mb": 2**31 - 1})
    assert "lower worker.heap.memory.mb" in fault


# ---- Directories ----


def test_a_directory_that_cannot_be_made(patient, tmp_path):
    [fault] = patient.faults(settings={"storm.log.dir": f"{tmp_path}/storm.yaml/logs"})
    assert fault.startswith("failure directories: cannot write to")
    assert "storm.yaml: Not a directory: set storm.log.dir" in fault


def test_the_state_of_storms_supervisor(patient, tmp_path):
    (tmp_path / "state/supervisor/localstate").mkdir(parents=True)
    [fault] = patient.faults()
    assert fault.endswith("an Apache Storm supervisor: give Bora a storm.local.dir of its own")


@pytest.mark.parametrize(
    ("options", "words"),
    [("noexec", "is on a noexec mount"), ("size=1m", "has only 1.0"), ("ro", "Read-only file system")],
)
def test_an_unfit_disk(patient, tmp_path, options, words):
    (tmp_path / "state").mkdir()
    mount = f'mount -t tmpfs -o {options} tmpfs "$0" && exec "$@"'
    prefix = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, tmp_path / "state"]
    if subprocess.run([*prefix, "true"], capture_output=True, check=False).returncode != 0:
        pytest.skip("needs a mount namespace")
    [fault] = patient.faults(prefix=prefix, settings={"storm.log.dir": str(tmp_path)})
    assert words in fault
    assert "storm.local.dir" in fault


# ---- Ports ----


def test_a_taken_port_and_who_has_it(patient):
    with socket.create_server(("127.0.0.1", port := patient.settings["drpc.port"])):
        [fault] = patient.faults()
        assert fault.startswith(f"failure ports: {port}, of drpc.port, is taken by ")
        assert fault.endswith(f"pid {os.getpid()}: stop that, or change drpc.port")
        assert patient.faults(settings={"bora.drpc.enabled": False}) == []
        assert patient.faults("drpc", settings={"bora.drpc.enabled": False}) == [fault]


def test_a_port_that_is_given_twice(patient):
    [fault] = patient.faults(settings={"ui.port": patient.settings["drpc.port"]})
    assert "is both in drpc.port and in ui.port" in fault


def test_the_ports_of_a_running_bora_are_in_order(bora, patient):
    findings = [each["finding"] for each in patient.report("up", settings=bora.settings)["checks"]]
    assert any(f"{bora.port}, of nimbus.thrift.port, is served by bora" in each for each in findings)
    assert patient.faults("up", settings=bora.settings) == []


# ---- Languages ----


def test_no_java_is_a_warning_unless_it_was_asked_for(patient, tmp_path):
    interpreters, java = patient.faults(variables={"PATH": str(tmp_path), "JAVA_HOME": ""})
    assert interpreters.startswith("warning interpreters: none of python3")
    assert java.startswith("warning java: there is no `java` on the PATH, so only C and multilang")
    [fault] = patient.faults(variables={"JAVA_HOME": str(tmp_path)})
    assert fault.startswith(f"failure java: {tmp_path} has no lib/server/libjvm.so")


def test_an_old_java(patient, tmp_path):
    (tmp_path / "release").write_text('IMPLEMENTOR="x"\nJAVA_VERSION="1.8.0_412"\n')
    [fault] = patient.faults(variables={"JAVA_HOME": str(tmp_path)})
    assert "is Java 1.8.0_412" in fault
    assert "install Java 17 or later" in fault


def test_a_storm_home_that_is_empty_or_too_old(patient, tmp_path):
    [fault] = patient.faults(variables={"STORM_HOME": str(tmp_path)})
    assert fault.startswith(f"failure storm: Storm's jars are not in {tmp_path}/lib-worker")
    (tmp_path / "lib-worker").mkdir()
    (tmp_path / "lib-worker/storm-client-2.3.0.jar").touch()
    [fault] = patient.faults(variables={"STORM_HOME": str(tmp_path)})
    assert "holds Storm 2.3.0" in fault
    mapped = {"supervisor.worker.version.classpath.map": {"2.3": f"{tmp_path}/lib-worker/*"}}
    [fault] = patient.faults(settings=mapped)
    assert "gives Storm 2.3.0 for 2.3" in fault


def test_a_program_that_has_left_its_files_behind(patient, tmp_path):
    alone = shutil.copy(BORA, tmp_path)
    faults = patient.faults(program=alone, variables={"STORM_HOME": str(STORM_HOME)})
    assert f"failure worker: {alone}-worker is missing" in faults[0]


# ---- A cluster ----


def test_a_client_finds_the_leader(cluster):
    report = ask(cluster, "doctor", "client", check=False)
    assert report["checks"][-1]["finding"].startswith("the leader answers at")


def test_settings_that_name_only_masters_are_a_clients(patient):
    assert patient.report(settings={"nimbus.seeds": ["127.0.0.1"]})["roles"] == ["client"]


def test_a_supervisor_needs_zookeeper_and_a_master(patient):
    assert patient.report(settings=CLUSTER)["roles"] == ["supervisor"]
    zookeeper, master = patient.faults(settings=CLUSTER)
    assert zookeeper.startswith(
        f"failure zookeeper: 127.0.0.1:{patient.settings['storm.zookeeper.port']} does not"
    )
    assert master.startswith(
        f"failure master: no master at localhost:{patient.settings['nimbus.thrift.port']}"
    )


def test_one_live_zookeeper_of_two_is_enough_for_a_master(patient, tmp_path):
    zookeeper = ZooKeeper(tmp_path / "zookeeper")
    zookeeper.start()
    try:
        assert patient.faults("nimbus", settings=zookeeper.settings) == []
        two = zookeeper.settings | {"storm.zookeeper.servers": ["127.0.0.1", "127.0.0.2"]}
        [fault] = patient.faults("nimbus", settings=two)
        assert fault.startswith("warning zookeeper: 127.0.0.2:")
    finally:
        zookeeper.kill()


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (b"This ZooKeeper instance is not currently serving requests\n", "runs, but has no quorum"),
        (b"HTTP/1.1 400 Bad Request\r\n\r\n", "does not answer as ZooKeeper does"),
    ],
)
def test_a_zookeeper_that_does_not_serve(patient, answer, words):
    with answering(patient.settings["storm.zookeeper.port"], answer):
        [fault] = patient.faults("nimbus", settings=CLUSTER)
    assert words in fault
