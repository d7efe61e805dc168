"""Trident's counts in a real Redis, while its workers are killed, or its bolts made afresh."""

import json

import pytest

import feed
from harness.kills import kill_repeatedly, workers_of
from harness.redis import redis_beside
from harness.system import HarnessError, kill_and_wait

EXACT = ["transactional", "opaque"]
STREAMS = [*EXACT, "control"]
LEAD = 1000


class Counting:
    def __init__(self, topology, redis):
        self.topology = topology
        self.redis = redis
        self.length = LEAD

    def counts(self, stream):
        """Transactional and opaque values are lists that start with a txid."""
        flat = self.redis.call("HGETALL", stream)
        values = {key.decode(): json.loads(text) for key, text in zip(flat[::2], flat[1::2], strict=True)}
        return {word: value[1] if stream in EXACT else value for word, value in values.items()}

    def progress(self):
        """That of the slowest stream. It keeps the feed ahead of the fastest."""
        totals = [sum(self.counts(stream).values()) for stream in STREAMS]
        self.length = max(self.length, max(totals) // feed.BATCH * feed.BATCH + LEAD)
        feed.lengthen(self.topology, self.length)
        return min(totals)

    def kill_during_commits(self):
        topology = self.topology
        topology.wait_for("the first commits", lambda: self.progress() > 0)
        topology.raise_flag("hold")

        def all_hold():
            self.progress()
            return {record["stream"] for record in topology.records("holding")} == set(STREAMS)

        topology.wait_for("a commit of each stream", all_hold)
        for pid in workers_of(topology.cluster, topology.name):
            kill_and_wait(pid)
        (topology.directory / "hold").unlink()


def assert_counts_are_exact(cluster, deploy, jar, workers, kills):
    with redis_beside(cluster) as redis:
        conf = feed.conf(
            LEAD, topology_workers=workers, e2e_redis_host=redis.place.address, e2e_redis_port=redis.port
        )
        # Only this frees a batch that waited for its commit in the worker that died.
        conf["topology.message.timeout.secs"] = 3
        with deploy(cluster, "TridentInRedis", conf, jar=jar) as topology:
            counting = Counting(topology, redis)
            counting.kill_during_commits()
            try:
                kill_repeatedly(
                    cluster, topology.name, counting.progress, kills=kills, step=300, workers=workers
                )
            except HarnessError as error:
                raise AssertionError(f"{error}\n{topology.log()[-5000:]}") from None
            feed.await_dry(topology, STREAMS)

        expected = feed.counts(counting.length)
        assert {stream: counting.counts(stream) for stream in EXACT} == dict.fromkeys(EXACT, expected)
        assert sum(counting.counts("control").values()) > counting.length


@pytest.mark.slow
@pytest.mark.parametrize("kills", [1, 6])
def test_counts_are_exact_after_kills_of_either_worker(bora, deploy, redis_jar, kills):
    assert_counts_are_exact(bora, deploy, redis_jar, 2, kills)


@pytest.mark.slow
def test_counts_are_exact_after_kills_of_the_only_worker(cluster, deploy, redis_jar):
    """Storm is killed only during the held commits: docs/trident.md has the moments that spoil its counts."""
    assert_counts_are_exact(cluster, deploy, redis_jar, 1, 0 if cluster.name == "Storm" else 2)


@pytest.mark.slow
def test_counts_are_exact_through_live_rebalances_and_wait_for_no_time_out(bora, deploy, redis_jar):
    with redis_beside(bora) as redis:
        conf = feed.conf(LEAD, e2e_redis_host=redis.place.address, e2e_redis_port=redis.port)
        with deploy(bora, "TridentInRedis", conf, jar=redis_jar) as topology:
            counting = Counting(topology, redis)
            topology.wait_for("the first commits", lambda: counting.progress() > 0)
            workers = workers_of(bora, topology.name)
            status = json.loads(bora.bora("status", topology.name, "--json").stdout)
            bolts = [component["id"] for component in status["components"] if component["tasks"] == 2]
            for turn in range(8):
                bora.bora(
                    "rebalance", topology.name, *(f"--executor={bolt}={1 + turn % 2}" for bolt in bolts)
                )
                goal = counting.progress() + LEAD
                topology.wait_for("more commits", lambda goal=goal: counting.progress() >= goal)
            feed.await_dry(topology, STREAMS)
            assert workers_of(bora, topology.name) == workers
            assert topology.log().count("made afresh") == 8 * len(bolts) > 0

        expected = feed.counts(counting.length)
        assert {stream: counting.counts(stream) for stream in EXACT} == dict.fromkeys(EXACT, expected)
