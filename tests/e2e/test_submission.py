"""What the master refuses, and with which of Storm's exceptions."""

import pytest

from deployment import Deployment
from harness.bora import BoraCluster

# Each mistake, with the names that Storm's message gives. Bora's always gives the component too.
MISTAKES = {
    "unknown-component": ["culprit", "nobody"],
    "unknown-stream": ["culprit", "nowhere"],
    "unknown-field": ["culprit", "nothing"],
    "reserved-component": ["__culprit"],
    "reserved-stream": ["__hidden"],
    "duplicate-id": ["culprit"],
    "spout-with-input": [],
}


@pytest.fixture(scope="module")
def refusals(cluster, jar, tmp_path_factory):
    """The message of each InvalidTopologyException."""
    directory = tmp_path_factory.mktemp("invalid")
    cluster.submit(jar, "e2e.SubmitInvalid", conf={"e2e.directory": str(directory)})
    assert not MISTAKES.keys() & cluster.topologies().keys()
    return {
        record["name"]: record["message"]
        for record in Deployment(cluster, None, directory).records("refused")
    }


@pytest.mark.parametrize("mistake", MISTAKES)
def test_an_invalid_topology_is_refused_by_name(cluster, refusals, mistake):
    message = refusals[mistake]
    for name in MISTAKES[mistake] + (["culprit"] if isinstance(cluster, BoraCluster) else []):
        assert name in message


def test_a_name_in_use_is_refused(cluster, deploy, jar):
    with deploy(cluster, "Restarts") as topology:
        checked_first = cluster.storm("jar", jar, "e2e.Submit", topology.name, "Restarts", check=False)
        assert checked_first.returncode != 0
        assert "already exists" in checked_first.stdout

        unchecked = cluster.storm("jar", jar, "e2e.SubmitAgain", topology.name, check=False)
        assert unchecked.returncode != 0
        assert "AlreadyAliveException" in unchecked.stdout


def test_an_unknown_name_cannot_be_killed(cluster):
    result = cluster.storm("kill", "nobody", check=False)
    assert result.returncode == 1
    assert "NotAliveException" in result.stdout
