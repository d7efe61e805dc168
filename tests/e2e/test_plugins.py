"""What a topology plugs into its workers: credentials, variables, class paths and multilang code in Java."""

import contextlib
import json
import shutil
import subprocess
import zipfile

import pytest

from commands import write_flux
from deployment import Deployment
from harness.paths import ROOT, STORM_HOME

CREDENTIALS = {"topology.auto-credentials": ["e2e.scenarios.Plugged$Plugin"], "e2e.realm": "realm"}
FIRST = "realm/first"


@pytest.fixture(scope="module")
def shelf(tmp_path_factory):
    """Two folders and a jar, each with a file that the topology's jar has too."""
    shelf = tmp_path_factory.mktemp("shelf")
    for name in ("before", "after"):
        (shelf / name / "resources").mkdir(parents=True)
        (shelf / name / "resources" / "wire.py").touch()
    with zipfile.ZipFile(shelf / "starred.jar", "w") as jar:
        jar.writestr("resources/wire.py", "")
    return shelf


@pytest.fixture(scope="module")
def topology(cluster, deploy, shelf):
    conf = {
        "topology.environment": {"E2E_VARIABLE": "two wörds", "LD_LIBRARY_PATH": "/own/libraries"},
        "topology.classpath": [f"{shelf}/after", f"{shelf}/*"],
        "topology.classpath.beginning": f"{shelf}/before",
        "task.credentials.poll.secs": 1,
    }
    with deploy(cluster, "Plugged", CREDENTIALS | conf) as topology:
        assert topology.await_outcomes(6, "source") == (list(range(6)), [])
        yield topology


@pytest.fixture(scope="module")
def worker(topology):
    return topology.await_records(1, "worker")[0]


def child_variable(topology, component):
    return topology.await_records(1, "surroundings", component)[0]["variable"]


def subjects(topology):
    return {record["where"]: record["held"] for record in topology.await_records(4, "subject")}


def test_the_environment_reaches_java_and_children(topology, worker):
    assert worker["variable"] == child_variable(topology, "plain") == "two wörds"
    assert worker["libraries"].endswith(":/own/libraries")


def test_the_class_path_has_a_beginning_and_an_end(worker, shelf):
    places = [f"{shelf}/before/", "/stormjar.jar!", f"{shelf}/after/", f"{shelf}/starred.jar!"]
    assert [place in copy for place, copy in zip(places, worker["copies"], strict=True)] == [True] * 4
    assert worker["classes"].index(f"{shelf}/before") < worker["classes"].index("storm-client")


def test_an_inherited_override_of_execute_runs(topology):
    assert topology.values("odd-sink") == [[1], [3], [5]]


def test_a_spouts_override_of_fail_runs(topology):
    assert topology.await_outcomes(10, "watched") == (list(range(10)), [])
    assert [record["id"] for record in topology.records("forgiven")] == [3]


def test_credentials_are_in_force_before_any_component_is_made(topology, worker):
    assert worker["credentials"]["token"] == child_variable(topology, "listening") == FIRST
    assert subjects(topology) == {
        where: [FIRST] for where in ("readObject", "a grouping's prepare", "prepare", "own thread")
    }
    assert [record["held"] for record in topology.records("chosen")] == [[FIRST]] * 6


@pytest.mark.slow
def test_uploaded_credentials_arrive_though_the_first_update_fails(cluster, topology, worker, jar, tmp_path):
    """The command runs the plug-in too, and so needs its class."""
    shutil.copytree(ROOT / "scripts" / "storm-home" / "bin", tmp_path / "bin")
    (tmp_path / "lib").symlink_to(STORM_HOME / "lib")
    topology.raise_flag("down")
    subprocess.run(
        [
            *cluster.place.prefix,
            tmp_path / "bin" / "storm",
            "upload-credentials",
            topology.name,
            "key",
            "value",
        ],
        env=cluster.environment | {"STORM_EXT_CLASSPATH": str(jar), "E2E_TOKEN": "second"},
        timeout=120,
        check=True,
    )
    for component in ("source", "probe"):
        [told] = topology.await_records(1, "told", component)
        assert told["credentials"] == {"token": "realm/second", "key": "value"}
        assert (told["held"], told["pid"]) == (["realm/second"], worker["pid"])
    assert len(topology.records("refused")) == 1


@pytest.mark.slow
def test_a_serializer_of_the_users_speaks_to_the_children(cluster, deploy):
    conf = {"topology.multilang.serializer": "e2e.scenarios.OwnSerializer$Tabbed"}
    with deploy(cluster, "OwnSerializer", conf) as topology:
        assert topology.await_outcomes(3, "words") == (["one", "żółć"], ["refused"])
        assert topology.values("sink") == [["ONE"], ["ŻÓŁĆ"]]


@contextlib.contextmanager
def started(bora, command, directory, arguments):
    conf = CREDENTIALS | {"e2e.directory": str(directory)}
    options = [word for key, value in conf.items() for word in ("-c", f"{key}={json.dumps(value)}")]
    with subprocess.Popen(bora.bora_command(command, *options, *arguments), env=bora.environment) as process:
        try:
            yield Deployment(bora, directory.name, directory)
        finally:
            if command == "run":
                process.terminate()
            process.wait()
            bora.bora("kill", directory.name, "-w", "0", check=False)


@pytest.mark.parametrize(
    ("command", "source"),
    [
        ("submit", "flux"),
        *(
            pytest.param(*case, marks=pytest.mark.slow)
            for case in [("run", "flux"), ("submit", "jar"), ("run", "jar")]
        ),
    ],
)
def test_boras_commands_gather_credentials(bora, jar, tmp_path_factory, command, source):
    directory = tmp_path_factory.mktemp("gathered")
    arguments = (
        ["--jar", jar, write_flux(directory)]
        if source == "flux"
        else [jar, "e2e.Submit", directory.name, "Plugged"]
    )
    with started(bora, command, directory, arguments) as topology:
        assert topology.await_records(1, "populateSubject")[0]["token"] == FIRST


def test_a_missing_credentials_class_stops_the_submission(bora, tmp_path):
    flux = write_flux(tmp_path, {"topology.auto-credentials": ["e2e.Absent"]})
    result = bora.bora("submit", flux, check=False)
    assert result.returncode != 0
    assert "topology.auto-credentials: the class e2e.Absent is not in the topology's jar" in result.stderr


@pytest.mark.slow
def test_a_plugin_that_cannot_fill_the_subject_is_named_with_its_stack_trace(bora, deploy):
    with deploy(bora, "Plugged", CREDENTIALS | {"e2e.faulty": True}) as topology:
        error = topology.await_error("__system")
        assert "the token has expired" in error
        assert "topology.auto-credentials" in error
        assert "Plugged$Plugin.populateSubject(" in topology.log()


@pytest.mark.slow
def test_the_subject_on_java_25(bora, deploy, java_25):
    """From Java 23 on, a thread no longer inherits it."""
    with deploy(bora, "Plugged", CREDENTIALS | {"topology.environment": {"JAVA_HOME": java_25}}) as topology:
        assert subjects(topology) == {
            "readObject": [FIRST],
            "a grouping's prepare": [FIRST],
            "prepare": [FIRST],
            "own thread": None,
        }
