"""Each `storm` command, through Storm's own class for it. Most share a JVM."""

import json
import random
import re
import subprocess
import sys
import zipfile

import pytest

from harness.bora import BoraCluster
from harness.cluster import running
from harness.stock import StockCluster
from harness.system import free_ports

CLASSES = {
    "list": "ListTopologies",
    "kill": "KillTopology",
    "activate": "Activate",
    "deactivate": "Deactivate",
    "rebalance": "Rebalance",
    "get-errors": "GetErrors",
    "blobstore": "Blobstore",
    "set_log_level": "SetLogLevel",
    "upload-credentials": "UploadCredentials",
}


class Commands:
    """Talks to e2e.Commands."""

    def __init__(self, cluster, process, directory):
        self.cluster = cluster
        self.process = process
        self.directory = directory

    def _run(self, ending, command, arguments):
        main_class = f"org.apache.storm.command.{CLASSES[command]}" if command in CLASSES else command
        print(main_class, *arguments, sep="\t", file=self.process.stdin, flush=True)
        output = ""
        while (line := self.process.stdout.readline()) not in ("== returned\n", "== threw\n", ""):
            output += line
        assert line == f"== {ending}\n", output
        return output

    def __call__(self, command, *arguments):
        return self._run("returned", command, arguments)

    def refusal(self, command, *arguments):
        return self._run("threw", command, arguments)

    def ask(self, question, name="-"):
        return json.loads(re.search("^answer: (.*)", self("e2e.Ask", question, name), re.MULTILINE)[1])

    def conf(self, extra=None):
        return json.dumps({"e2e.directory": str(self.directory), **(extra or {})})

    def status(self, name):
        row = re.search(rf"^{name} +(\w+)", self("list"), re.MULTILINE)
        return row and row[1]

    def await_status(self, name, status):
        self.cluster.wait_for(f"{name} to be {status}", lambda: self.status(name) == status)

    def await_executors(self, name, executors):
        self.cluster.wait_for(f"executors {executors}", lambda: self.ask("executors", name) == executors)

    def blobs(self, *keys):
        """The version and the ACL, by key."""
        rows = re.findall(r" - (\S+) (\d+) \[(.*)\]$", self("blobstore", "list", *keys), re.MULTILINE)
        return {key: (int(version), acl) for key, version, acl in rows}

    def put_blob(self, verb, key, contents, *options):
        (self.directory / "upload").write_bytes(contents)
        self("blobstore", verb, "-f", self.directory / "upload", *options, key)

    def blob(self, key):
        self("blobstore", "cat", "-f", self.directory / "download", key)
        return (self.directory / "download").read_bytes()


@pytest.fixture(
    scope="module", params=[pytest.param("stock", marks=[pytest.mark.stock, pytest.mark.slow]), "bora"]
)
def cluster(request, tmp_path_factory):
    """Storm's supervisor can die under short-lived topologies, so this Storm has no slot for those."""
    if request.param == "bora":
        yield request.getfixturevalue("bora")
        return
    settings = {"supervisor.slots.ports": free_ports(1), "nimbus.monitor.freq.secs": 1}
    with running(StockCluster(tmp_path_factory.mktemp("stock"), settings)) as stock:
        yield stock


@pytest.fixture(scope="module")
def storm(cluster, jar, tmp_path_factory):
    with subprocess.Popen(
        cluster.storm_command("jar", jar, "e2e.Commands", "--storm-server-classpath"),
        env=cluster.environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    ) as process:
        yield Commands(cluster, process, tmp_path_factory.mktemp("commands"))


@pytest.fixture(scope="module", autouse=True)
def name(storm):
    """Of a topology that each test leaves inactive."""
    storm("e2e.SubmitInactive", "shared", storm.conf())
    yield "shared"
    storm("kill", "shared", "-w", "0")


def test_list_shows_the_submitted_status_and_its_changes(storm, name):
    assert storm.status(name) == "INACTIVE"
    storm("activate", name)
    assert storm.status(name) == "ACTIVE"
    storm("deactivate", name)
    assert storm.status(name) == "INACTIVE"


@pytest.mark.parametrize("command", ["activate", "deactivate", "rebalance", "kill", "upload-credentials"])
def test_an_unknown_topology_is_not_alive(storm, command):
    assert "NotAliveException" in storm.refusal(command, "nobody")


def test_get_errors_names_the_topology(storm, name):
    output = storm("get-errors", name)
    assert json.loads(output[output.index("{") :]) == {"Topology Name": name, "Comp-Errors": {}}
    assert "No topologies running with name nobody" in storm("get-errors", "nobody")


def test_rebalance_changes_executors_resources_and_conf_but_no_task(storm, name):
    fixed = {"1-1": "__acker", "2-2": "source"}
    storm.await_executors(name, fixed | {"3-6": "wide"})
    resources = json.dumps({"source": {"topology.component.cpu.pcore.percent": 35}})
    storm(
        "rebalance",
        name,
        "-w",
        "1",
        "-n",
        "1",
        "-e",
        "wide=3",
        "-r",
        resources,
        "-t",
        '{"e2e.colour": "blue"}',
    )
    storm.await_status(name, "INACTIVE")
    storm.await_executors(name, fixed | {"3-4": "wide", "5-5": "wide", "6-6": "wide"})
    assert storm.ask("conf", name)["e2e.colour"] == "blue"
    source = storm.ask("component-confs", name)["source"]
    assert source["topology.component.resources.map"]["cpu.pcore.percent"] == 35


@pytest.mark.parametrize("executors", ["nobody=2", "wide=0"])
def test_an_impossible_rebalance_is_refused(storm, name, executors):
    assert "InvalidTopologyException" in storm.refusal("rebalance", name, "-e", executors)
    assert storm.status(name) == "INACTIVE"


def test_a_kill_overtakes_a_rebalance_and_a_longer_kill(storm):
    storm("e2e.SubmitInactive", "brief", storm.conf())
    storm("rebalance", "brief", "-w", "600")
    assert storm.status("brief") == "REBALANCING"
    storm.refusal("activate", "brief")
    storm.refusal("rebalance", "brief")
    storm("kill", "brief", "-w", "600")
    assert storm.status("brief") == "KILLED"
    storm("kill", "brief", "-w", "0")
    storm.await_status("brief", None)
    storm.cluster.wait_for(
        "its history", lambda: any(id_.startswith("brief-") for id_ in storm.ask("history"))
    )


def test_set_log_level_adds_and_removes(storm, name):
    storm("set_log_level", name, "-l", "ROOT=WARN:600", "-l", "e2e.kit=DEBUG")
    assert storm.ask("log-levels", name) == {"ROOT": ["WARN", True], "e2e.kit": ["DEBUG", False]}
    storm("set_log_level", name, "-r", "ROOT")
    assert storm.ask("log-levels", name) == {"e2e.kit": ["DEBUG", False]}


def test_upload_credentials_checks_the_owner(storm, name):
    assert "Uploaded new creds" in storm("upload-credentials", name, "second", "uploaded-secret")
    assert "AuthorizationException" in storm.refusal("upload-credentials", name, "-u", "a-stranger", "k", "v")
    if isinstance(storm.cluster, BoraCluster):
        assert "-secret" not in storm.cluster.daemon_log() + storm.cluster.worker_log(name)


def test_the_topology_is_served_with_storms_system_components(storm):
    consumer = {"class": "org.apache.storm.metric.LoggingMetricsConsumer", "parallelism.hint": 2}
    conf = {"topology.eventlogger.executors": 1, "topology.metrics.consumer.register": [consumer]}
    storm("e2e.SubmitInactive", "wired", storm.conf(conf))
    wiring, expected = storm.ask("wiring", "wired"), storm.ask("storms-wiring", "wired")
    storm("kill", "wired", "-w", "0")
    assert len(wiring) == 6
    assert wiring == expected


def test_a_blob_is_created_read_updated_and_deleted(storm):
    large = random.Random(1).randbytes(300_000)
    storm.put_blob("create", "life.bin", large)
    assert storm.blob("life.bin") == large
    assert "KeyAlreadyExistsException" in storm.refusal("blobstore", "create", "-f", __file__, "life.bin")
    version, _ = storm.blobs()["life.bin"]

    storm.put_blob("update", "life.bin", b"")
    assert storm.blob("life.bin") == b""
    assert storm.blobs("life.bin")["life.bin"][0] != version

    storm("blobstore", "delete", "life.bin")
    assert "life.bin" not in storm.blobs()
    for command in (["cat"], ["delete"], ["update", "-f", __file__], ["set-acl", "-s", "o::r"]):
        assert "KeyNotFoundException" in storm.refusal("blobstore", *command, "life.bin")


def test_a_blob_keeps_its_acl_and_has_one_copy(storm):
    storm.put_blob("create", "guarded", b"x", "-a", "u:ada:rw-")
    assert storm.blobs()["guarded"][1] == "u:ada:rw-, o::rwa"
    storm("blobstore", "set-acl", "-s", "u:ops:r--,o::---", "guarded")
    storm.put_blob("update", "guarded", b"y")
    assert storm.blobs()["guarded"][1] == "u:ops:r--, o::rwa"
    assert "AuthorizationException" in storm.refusal("blobstore", "set-acl", "-s", "u:a:r,u:a:w", "guarded")

    assert "factor 1" in storm("blobstore", "replication", "--read", "guarded")
    if isinstance(storm.cluster, BoraCluster):  # Storm's local blob store fails
        assert "set to 1" in storm("blobstore", "replication", "--update", "-r", "3", "guarded")


def test_a_topologys_own_blobs_can_be_read_but_not_deleted(storm, name, jar):
    code, conf, packed = sorted(key for key in storm.blobs() if key.startswith(f"{name}-"))
    assert [key.split("-")[-1] for key in (code, conf, packed)] == [
        "stormcode.ser",
        "stormconf.ser",
        "stormjar.jar",
    ]
    assert storm.blob(packed) == jar.read_bytes()
    assert "IllegalStateException" in storm.refusal("blobstore", "delete", packed)


def test_jar_uploads_dependencies_and_holds_on_to_its_blobs(storm, jar, tmp_path):
    conf = storm.conf({"topology.blobstore.map": {"needed": {"localname": "here"}}})
    assert "InvalidTopologyException" in storm.refusal("e2e.SubmitInactive", "needy", conf)

    storm.put_blob("create", "needed", b"x")
    library = tmp_path / "library.jar"
    with zipfile.ZipFile(library, "w") as archive:
        archive.writestr("note.txt", "from the library")
    storm.cluster.storm("jar", jar, "e2e.SubmitInactive", "needy", conf, "--jars", library)
    (dependency,) = (key for key in storm.blobs() if key.startswith("dep-library-"))
    assert storm.blob(dependency) == library.read_bytes()
    assert "IllegalStateException" in storm.refusal("blobstore", "delete", "needed")

    storm("kill", "needy", "-w", "0")
    storm.await_status("needy", None)
    if isinstance(storm.cluster, BoraCluster):  # Storm takes five minutes
        assert dependency not in storm.blobs()
    storm("blobstore", "delete", "needed")


def test_shell_uploads_a_folder_and_tells_the_command_where(cluster, tmp_path):
    (tmp_path / "resources").mkdir()
    (tmp_path / "resources" / "note.txt").touch()
    (tmp_path / "submit.py").write_text("import sys\nprint('told:', *sys.argv[1:])\n")
    output = cluster.storm("shell", tmp_path / "resources", sys.executable, tmp_path / "submit.py").stdout
    host, port, location = re.search("^told: (.*)", output, re.MULTILINE)[1].split()
    assert (host, int(port)) == ("localhost", cluster.port)
    with zipfile.ZipFile(location) as uploaded:
        assert any(entry.endswith("resources/note.txt") for entry in uploaded.namelist())
