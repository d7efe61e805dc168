"""Placement by declared and by measured costs, on two hosts with one core and three."""

import re

import pytest

from c_ways import SOURCES
from commands import REFUSED, ask, fails
from harness.cluster import running
from harness.multi import Plan
from harness.sdk import build_components, edge, vertex, write_topology

COSTS = "bora.placement.costs"
MICROS = 1000  # that `heavy` really takes


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return f"{build_components(SOURCES / 'loads.c', tmp_path_factory.mktemp('c'))}.so"


@pytest.fixture(scope="module")
def cluster(new_multi):
    small = {"bora.supervisor.cores": 1, "bora.supervisor.rack": "near"}
    large = {"bora.supervisor.cores": 3, "supervisor.scheduler.meta": {"rack": "far"}}
    plans = [Plan("bora", "bora", settings=small), Plan(None, "bora", settings=large)]
    with running(new_multi(*plans, settings={"bora.placement.window.secs": 6})) as cluster:
        yield cluster


class Job:
    """A spout that keeps four executors of `heavy` busy for a part of one core."""

    def __init__(self, cluster, directory, library):
        self.cluster, self.directory, self.library = cluster, directory, library
        self.name = directory.name
        self.id = None

    def write(self, conf):
        spout = vertex("words", [self.library, "slow-keys", 0, "the"], ["word"])
        bolt = vertex("heavy", [self.library, "toil", MICROS], (), 4)
        own = {"topology.workers": 2, "topology.max.spout.pending": 1, "bora.placement.moves": False}
        edges = [edge("words", "heavy", "FIELDS", "word")]
        return write_topology(self.directory / f"{self.name}.yaml", [spout], [bolt], edges, own | conf)

    def submit(self, conf):
        self.id = self.cluster.bora("submit", self.write(conf)).stdout.strip()

    def kill(self):
        self.cluster.bora("kill", self.name, "-w", "0", check=False)

    def await_heavies(self):
        """The executors of `heavy` on the small host and on the large one, once tuples flow."""

        def probe():
            status = ask(self.cluster, "status", self.name, check=False)
            is_working = any(each["id"] == "heavy" and each["executed"] for each in status["components"])
            return status["worker_list"] if is_working and status["health"] == "healthy" else None

        workers = self.cluster.wait_for("tuples to flow", probe, timeout=30)
        return [
            sum(each["components"].get("heavy", 0) for each in workers if each["host"] == host.address)
            for host in self.cluster.hosts
        ]

    def reasons(self):
        found = re.search(f"{re.escape(self.id)}: (placed by its costs.*)", self.cluster.daemon_log())
        return found and found[1]


@pytest.fixture
def job(cluster, tmp_path, library):
    job = Job(cluster, tmp_path, library)
    yield job
    job.kill()


def test_declared_costs_follow_the_cores_and_a_lack_of_them_is_reported(cluster, job):
    refusal = fails(cluster, REFUSED, "submit", job.write({COSTS: {"heavvy": {"cpu.micros": 1}}}))
    assert "names 'heavvy', which is none of the topology's components" in refusal

    job.submit({COSTS: {"words": {"rate": 6000}, "heavy": {"cpu.micros": MICROS}}})
    assert job.await_heavies() == [1, 3]
    assert "2 machines with 4.0 cores to spare" in job.reasons()
    assert "75% in their rack" in job.reasons()
    shortfall = ask(cluster, "status", job.name)["shortfall"]
    assert shortfall.startswith("Short of cores: the declared rates need 6.0, and it has 4.0 on 2 machines")


@pytest.mark.slow
def test_the_next_run_is_placed_by_what_the_last_one_cost(cluster, job):
    job.submit({"bora.placement.profile.secs": 2})
    assert job.await_heavies() == [2, 2]
    assert job.reasons() is None
    stored = f"stored what {job.id} costs"
    cluster.wait_for("a profile", lambda: stored in cluster.daemon_log(), timeout=60)
    job.kill()

    job.submit({"bora.placement.profile.secs": 0})
    assert job.await_heavies() == [2, 2]
    job.kill()

    job.submit({COSTS: {"words": {"rate": 10_000}}})
    assert job.await_heavies() == [1, 3]
    assert "measured for 2" in job.reasons()
    need = float(re.search(r"usual rates need ([\d.]+)", job.reasons())[1])
    assert need >= 0.5 * 10_000 * MICROS / 1e6
