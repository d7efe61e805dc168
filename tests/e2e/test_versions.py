"""Other releases of Storm, for the workers and for the client, and another Java."""

import contextlib
import functools
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from deployment import DEFAULT_CONF, RESOURCES, Deployment
from harness.cluster import running
from harness.jars import build_jar, library
from harness.paths import BORA, STORM, STORM_HOME, java_tool

slow = pytest.mark.slow
OLDEST = "2.4.0"
NEWEST = (STORM_HOME / "RELEASE").read_text().strip()
BETWEEN = [pytest.param(version, marks=slow) for version in ("2.5.0", "2.6.0", "2.7.0", "2.8.0")]
JAVA = Path(__file__).parent / "java" / "e2e"
KIT = ["Graph", "Journal", "Json", "Scenario", "Sink", "Source", "Step", "Streams"]
NUMBERS = list(range(12))
BROAD = {
    "topology.workers": 2,
    "topology.kryo.register": ["e2e.scenarios.Broad$Parcel", "org.apache.storm.spout.CheckPointState$Action"],
    "topology.metrics.consumer.register": [{"class": "e2e.scenarios.Broad$Consumer", "parallelism.hint": 1}],
    "topology.builtin.metrics.bucket.size.secs": 1,
    "topology.enable.v2.metrics.tick": True,
    "topology.v2.metrics.tick.interval.seconds": 1,
    "topology.eventlogger.executors": 1,
    "topology.state.checkpoint.interval.ms": 200,
}


def client(version):
    return STORM_HOME / "lib-worker" if version == NEWEST else library(f"storm-client-{version}")


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """Makes a Storm home that has a release's client jars, and its `storm jar`."""

    @functools.cache
    def make(version):
        folder = tmp_path_factory.mktemp("storm")
        (folder / "lib-worker").symlink_to(client(version))
        (folder / "bin").mkdir()
        shutil.copy(STORM, folder / "bin")
        return folder

    return make


@pytest.fixture(scope="module")
def built_with(tmp_path_factory):
    @functools.cache
    def build(version):
        sources = ["Submit", "scenarios/Broad", *(f"kit/{name}" for name in KIT)]
        return build_jar(
            tmp_path_factory.mktemp("jar") / "broad.jar",
            [JAVA / f"{name}.java" for name in sources],
            [RESOURCES / name for name in ("probe_bolt.py", "wire.py", "journal.py")],
            api=client(version),
        )

    return build


def options(directory):
    conf = DEFAULT_CONF | BROAD | {"e2e.directory": str(directory)}
    return [word for key, value in conf.items() for word in ("-c", f"{key}={json.dumps(value)}")]


@contextlib.contextmanager
def broad(bora, jar, directory, storm_home=None):
    """Submits with that home's `storm jar`, or else with `bora submit`."""
    name = "broad"
    with running(bora):
        if storm_home:
            command = [storm_home / "bin" / "storm", "jar", jar, "e2e.Submit", name, "Broad"]
            subprocess.run([*command, *options(directory)], env=bora.environment, timeout=120, check=True)
        else:
            submitted = bora.bora("submit", *options(directory), jar, "e2e.Submit", name, "Broad")
            assert "WARNING" not in submitted.stderr
        yield Deployment(bora, name, directory)


def assert_works(topology, storm, java=None):
    def column(count, kind, key):
        return [record[key] for record in topology.await_records(count, kind)]

    assert topology.await_outcomes(8, "source") == (NUMBERS[:8], [])  # the last window holds the rest
    assert topology.await_outcomes(12, "state-source") == (NUMBERS, [])
    assert sorted(column(24, "parcel", "number")) == sorted(2 * NUMBERS)
    assert column(3, "window", "sum") == [6, 22, 38]
    assert column(12, "total", "total")[-1] == 66
    assert topology.await_outcomes(12, "spout1") == (NUMBERS, [])
    assert topology.values("bolt1") == [["doubled", 2 * n] for n in NUMBERS]
    assert {r["word"]: r["count"] for r in topology.await_records(3, "counted")} == {"a": 2, "b": 1}
    assert len(topology.await_records(24, "hooked")) == 24
    assert len(set(column(2, "worker", "port"))) == 2
    topology.wait_for("the metric", lambda: sum(r["value"] for r in topology.records("metric")) == 24)

    # Each release's own JSON library decides the class of a small number.
    number = "Long" if storm < "2.6" else "Integer"
    assert set(column(12, "class", "name")) == {number}
    for platform in topology.await_records(2, "platform"):
        assert (platform["storm"], platform["number"]) == (storm, number)
        assert java in (None, platform["java"])
    log = topology.log()
    assert "e2e.scenarios.Broad: a line through SLF4J" in log
    assert not re.findall(r".*(?:WARNING|\[ERROR\]|VM warning).*", log)


# ---- The user's own storm-client ----


@pytest.mark.parametrize("version", [OLDEST, *BETWEEN])
def test_the_bridge_links(jar, version):
    """Only a class that is named after a later release may refer to what this one lacks."""
    ours = [str(BORA.parent / name) for name in ("bora-api.jar", "bora-bridge.jar", "bora-tools.jar")]
    class_path = os.pathsep.join([*ours, f"{client(version)}/*", str(jar)])
    command = [java_tool("java"), "-XX:TieredStopAtLevel=1", "-cp", class_path, "e2e.Linkage", *ours]
    faults = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines()

    def is_excused(fault):
        since = re.match(r"[\w/]+\$Since2_(\d+)", fault)
        return since and int(since[1]) > int(version.split(".")[1])

    assert [fault for fault in faults if not is_excused(fault)] == []
    if version == OLDEST:
        assert any("IMetric.getDimensions" in fault for fault in faults), "the check has gone blind"


@slow
@pytest.mark.parametrize("version", [OLDEST, *BETWEEN])
def test_workers_and_tools_use_the_users_release(new_bora, home, built_with, tmp_path, version):
    with broad(new_bora(STORM_HOME=str(home(version))), built_with(OLDEST), tmp_path) as topology:
        assert_works(topology, version)


@slow
def test_a_flux_file_is_checked_alike(new_bora, home, jar):
    """The file has most of what Flux can say."""
    arguments = ["check", "--jar", jar, "--env-filter", "--filter", "values.properties", "everything.yaml"]
    oldest, newest = (
        new_bora(STORM_HOME=str(home(version))).bora(*arguments, cwd=JAVA.parents[1] / "flux", check=False)
        for version in (OLDEST, NEWEST)
    )
    assert "Exception" not in newest.stdout + newest.stderr
    assert (oldest.stdout, oldest.stderr) == (newest.stdout, newest.stderr)


# ---- Topologies from earlier releases ----


@slow
@pytest.mark.parametrize("version", ["2.0.0", "2.1.0", "2.2.0", "2.3.0", OLDEST])
def test_an_earlier_client_submits(new_bora, home, built_with, tmp_path, version):
    with broad(new_bora(), built_with(version), tmp_path, home(version)) as topology:
        assert_works(topology, NEWEST)


@slow
def test_the_newest_client_submits_an_old_jar(new_bora, built_with, tmp_path):
    with broad(new_bora(), built_with("2.0.0"), tmp_path, STORM_HOME) as topology:
        assert_works(topology, NEWEST)


@slow
def test_the_class_path_map_gives_a_topology_its_release(new_bora, home, built_with, tmp_path):
    bora = new_bora()
    bora.settings["supervisor.worker.version.classpath.map"] = {"2.4": f"{client(OLDEST)}/*"}
    with broad(bora, built_with("2.3.0"), tmp_path, home("2.3.0")) as topology:
        assert_works(topology, OLDEST)


# ---- Releases that are not supported ----


@pytest.mark.parametrize(
    ("path", "version"),
    [("lib-worker/storm-client", "2.3.1"), ("lib/storm-core", "1.2.4"), ("lib-worker/storm-client", "3.0.0")],
)
def test_an_unsupported_home_is_named_at_once(new_bora, jar, tmp_path, path, version):
    file = tmp_path / f"{path}-{version}.jar"
    file.parent.mkdir()
    file.touch()
    message = f"holds Storm {version}, and Bora runs Java components with the jars of Storm 2.4 to 2.8"
    with running(new_bora(STORM_HOME=str(tmp_path))) as bora:
        assert message in bora.daemon_log()
        for command in ("check", "run", "submit"):
            result = bora.bora(command, jar, "e2e.Submit", "name", "Broad", check=False)
            assert result.returncode != 0
            assert message in result.stdout + result.stderr


def test_a_topology_from_another_major_release_is_refused(bora, jar):
    result = bora.storm("jar", jar, "e2e.SubmitAs", "1.2.4", check=False)
    assert result.returncode != 0
    assert (
        "built with Storm 1.2.4, and Bora runs Java components that were built with Storm 2.0 to 2.8"
        in result.stdout
    )


# ---- Java 25 ----


@slow
@pytest.mark.parametrize("version", [OLDEST, NEWEST])
def test_java_25(new_bora, home, built_with, java_25, tmp_path, version):
    bora = new_bora(STORM_HOME=str(home(version)), JAVA_HOME=java_25)
    del bora.settings["worker.childopts"]  # Storm's default is written for Java 8
    with broad(bora, built_with(OLDEST), tmp_path) as topology:
        assert_works(topology, version, java=25)
        assert "WARNING" not in bora.daemon_log()
