"""Running Bora's own commands, on a small Flux topology that talks."""

import contextlib
import json
import shutil
import subprocess

from deployment import RESOURCES, Deployment
from harness.system import read_text

USAGE, UNREACHABLE, NOT_FOUND, REFUSED, UNHEALTHY = range(2, 7)
WRAPPERS = "org.apache.storm.flux.wrappers"


def write_flux(directory, conf=None):
    """The topology is named after the directory, and so is its bolt."""
    (directory / "resources").mkdir()
    for script in ("awkward_spout.py", "talking_bolt.py", "wire.py", "journal.py"):
        shutil.copy(RESOURCES / script, directory / "resources")
    sink = f"{directory.name}-sink"
    spout = {
        "id": "source",
        "className": f"{WRAPPERS}.spouts.FluxShellSpout",
        "constructorArgs": [["python3", "awkward_spout.py"], ["n", "text", "big"]],
        "configMethods": [{"name": "setNamedStream", "args": ["turns", ["turn"]]}],
    }
    bolt = {
        "id": sink,
        "className": f"{WRAPPERS}.bolts.FluxShellBolt",
        "constructorArgs": [["python3", "talking_bolt.py"]],
        "parallelism": 2,
    }
    flux = {
        "name": directory.name,
        "config": {"e2e.directory": str(directory), "topology.max.spout.pending": 1, **(conf or {})},
        "spouts": [spout],
        "bolts": [bolt],
        "streams": [{"from": "source", "to": sink, "grouping": {"type": "GLOBAL"}}],
    }
    (directory / "topology.yaml").write_text(json.dumps(flux))
    return directory / "topology.yaml"


class Topology(Deployment):
    def __init__(self, cluster, directory, conf, options):
        super().__init__(cluster, directory.name, directory)
        self.sink = f"{self.name}-sink"
        self.id = cluster.bora("submit", *options, write_flux(directory, conf)).stdout.strip()

    def row(self):
        return next((row for row in ask(self.cluster, "list") if row["name"] == self.name), None)

    def await_status(self, what, condition):
        def probe():
            status = ask(self.cluster, "status", self.name, check=False)
            return status if condition(status) else None

        return self.wait_for(what, probe)

    def kill(self):
        self.cluster.bora("kill", self.name, "-w", "0", check=False)


def ask(cluster, command, *arguments, check=True):
    return json.loads(cluster.bora(command, "--json", *arguments, check=check).stdout)


def fails(cluster, status, *arguments):
    """Returns the one line that the command says."""
    result = cluster.bora(*arguments, check=False)
    assert (result.returncode, result.stdout) == (status, ""), result.stderr
    [line] = result.stderr.splitlines()
    return line


class Follower:
    """A command that goes on printing."""

    def __init__(self, cluster, directory, arguments):
        self.files = [directory / f"{arguments[0]}.{stream}" for stream in ("out", "err")]
        with self.files[0].open("wb") as out, self.files[1].open("wb") as err:
            self.process = subprocess.Popen(
                cluster.bora_command(*arguments), env=cluster.environment, stdout=out, stderr=err
            )

    def lines(self):
        return read_text(self.files[0]).split("\n")[:-1]

    def notes(self):
        return read_text(self.files[1])


@contextlib.contextmanager
def following(topology, *arguments):
    follower = Follower(topology.cluster, topology.directory, arguments)
    try:
        yield follower
    finally:
        follower.process.kill()
        follower.process.wait()
