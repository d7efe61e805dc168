"""Fixtures that make another module's tests run on Bora with their topologies in three workers."""

import pytest

pytestmark = pytest.mark.slow

# These scenarios were written for one worker, and register nothing.
CONF = {"topology.workers": 3, "topology.fall.back.on.java.serialization": True}


@pytest.fixture(scope="module")
def cluster(bora):
    return bora


@pytest.fixture(scope="module")
def deploy(deploy):
    def submit(cluster, scenario, conf=None, options=()):
        return deploy(cluster, scenario, CONF | (conf or {}), options)

    return submit
