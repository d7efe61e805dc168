"""storm-kafka-client's spouts, bolt and Trident state, against a real broker."""

import contextlib
import functools
import itertools
import re
from collections import Counter

import pytest

from harness.kafka import kafka_beside
from harness.kills import kill_repeatedly
from harness.system import kill_and_wait

TOPIC_NUMBERS = itertools.count()
AN_HOUR_IN_MILLIS = 3_600_000


@pytest.fixture(scope="module")
def new_topic():
    """`new_topic(cluster, count)` has that many numbers in 4 partitions, on the cluster's broker."""
    with contextlib.ExitStack() as brokers:
        broker_of = functools.cache(lambda cluster: brokers.enter_context(kafka_beside(cluster)))

        def make(cluster, count):
            topic = broker_of(cluster).new_topic(f"numbers{next(TOPIC_NUMBERS)}")
            topic.append(count)
            return topic

        yield make


@pytest.fixture(scope="module")
def deploy_on(deploy, kafka_jar):
    def submit(cluster, scenario, topic, conf=None):
        common = {
            "e2e.broker": topic.broker.address,
            "e2e.topic": topic.name,
            "e2e.commit.millis": 1000,
            "topology.max.spout.pending": 100,
        }
        return deploy(cluster, scenario, common | (conf or {}), jar=kafka_jar)

    return submit


def ids(topology, kind, component=None):
    return sorted(record["id"] for record in topology.records(kind, component))


def await_commit(topology, topic, group="readers"):
    ends = [topic.appended // topic.partitions] * topic.partitions
    topology.wait_for(f"{group} to commit {ends}", lambda: topic.committed(group) == ends)


def outputs(topic, *writers):
    return {writer: topic.broker.new_topic(f"{topic.name}-{writer}", partitions=1) for writer in writers}


def check_reading(topology, topic, numbers):
    await_commit(topology, topic)
    assert ids(topology, "retry") == [n for n in numbers if n % 100 == 0]
    assert ids(topology, "ack") == list(numbers)
    received = sorted(topology.values("judge"), key=lambda values: int(values[-1]))
    assert received == [[topic.name, n % 4, n // 4, str(n), str(n)] for n in numbers]


def test_the_spout_replays_what_fails_and_commits_the_rest(cluster, new_topic, deploy_on):
    topic = new_topic(cluster, 1000)
    with deploy_on(cluster, "KafkaReading", topic) as topology:
        check_reading(topology, topic, range(1000))
        assert topology.records("received")[0]["fields"] == ["topic", "partition", "offset", "key", "value"]
        assert sorted(record["partitions"] for record in topology.records("assigned")) == [[0, 2], [1, 3]]


@pytest.mark.slow
def test_offsets_are_committed_on_deactivation_and_on_a_kill_for_a_successor(cluster, new_topic, deploy_on):
    topic = new_topic(cluster, 1000)
    with deploy_on(cluster, "KafkaReading", topic, {"e2e.commit.millis": AN_HOUR_IN_MILLIS}) as topology:
        topology.await_records(1000, "ack")
        cluster.storm("deactivate", topology.name)
        topology.await_records(2, "deactivated")
        assert topic.committed("readers") == [250] * 4

        topic.append(500)
        cluster.storm("activate", topology.name)
        topology.await_records(1500, "ack")
        for task in {record["task"] for record in topology.records("activated")}:
            kinds = [record["kind"] for record in topology.journal() if record["task"] == task]
            assert kinds[kinds.index("deactivated") + 1] == "activated"
        assert topic.committed("readers") == [250] * 4

        # Storm's worker may be halted before it has closed its spouts, so it gets time to deactivate them.
        cluster.storm("kill", topology.name, "-w", "0" if cluster.name == "Bora" else "5")
        check_reading(topology, topic, range(1500))

    topic.append(500)
    with deploy_on(cluster, "KafkaReading", topic) as successor:
        check_reading(successor, topic, range(1500, 2000))


@pytest.mark.slow
class TestPipes:
    COUNT = 200

    @pytest.fixture(scope="class")
    @classmethod
    def topic(cls, cluster, new_topic):
        return new_topic(cluster, cls.COUNT)

    @pytest.fixture(scope="class")
    @classmethod
    def written(cls, topic):
        return outputs(topic, "async", "sync", "forgetful")

    @pytest.fixture(scope="class")
    @classmethod
    def topology(cls, cluster, deploy_on, topic, written):
        conf = {"topology.metrics.reporters": [{"class": "e2e.kafka.OffsetReporter"}]}
        with deploy_on(cluster, "KafkaPipes", topic, conf) as topology:
            yield topology

    def test_a_record_is_given_up_at_the_retry_limit(self, topology, topic):
        await_commit(topology, topic, "limited")
        assert ids(topology, "seen", "limited-judge") == sorted([*range(self.COUNT), 7, 7])
        assert ids(topology, "abandoned", "limited") == [7]

    @pytest.mark.parametrize(("spout", "tracked"), [("at-most-once", True), ("no-guarantee", False)])
    def test_the_weaker_guarantees_commit_and_replay_nothing(self, topology, topic, spout, tracked):
        await_commit(topology, topic, spout)
        seen = topology.await_records(self.COUNT, "seen", f"{spout}-judge")
        assert sorted((r["id"], r["tracked"]) for r in seen) == [(n, tracked) for n in range(self.COUNT)]

    def test_the_spout_registers_its_offsets_as_gauges(self, topology, topic):
        await_commit(topology, topic, "limited")
        topology.raise_flag("report")
        values = topology.await_records(1, "gauges")[0]["values"]
        pattern = rf"storm\.topology\.{topology.name}-\S+\.limited\.\d+\.\d+-kafkaOffset\.{topic.name}/(.+)"
        gauges = {match[1]: value for name, value in values.items() if (match := re.fullmatch(pattern, name))}
        assert len(gauges) == 6 * (1 + topic.partitions), values
        assert (gauges["totalSpoutLag"], gauges["totalLatestCompletedOffset"]) == (0, self.COUNT)
        assert gauges["partition_3/recordsInPartition"] == self.COUNT // 4

    @pytest.mark.parametrize("mode", ["async", "sync"])
    def test_the_bolt_acks_what_the_broker_took_and_fails_what_it_refused(self, topology, written, mode):
        *taken, refused = range(self.COUNT)
        assert topology.await_outcomes(self.COUNT, mode) == (taken, [refused])
        assert written[mode].read() == taken
        assert "RecordTooLargeException" in topology.await_error(f"{mode}-writer")

    def test_the_asynchronous_bolt_answers_from_the_producers_thread(self, topology):
        threads = {record["thread"] for record in topology.await_records(self.COUNT, "completed")}
        assert {thread.split()[0] for thread in threads} == {"kafka-producer-network-thread"}

    def test_the_bolt_that_fires_and_forgets_acks_everything(self, topology, written):
        assert topology.await_outcomes(self.COUNT, "forgetful") == (list(range(self.COUNT)), [])
        taken = list(range(self.COUNT - 1))
        topology.wait_for("the records to be written", lambda: written["forgetful"].read() == taken)


@pytest.mark.slow
@pytest.mark.parametrize("spout", ["opaque", "transactional"])
def test_trident_copies_a_topic_exactly_through_a_failed_batch_and_a_worker_kill(
    cluster, new_topic, deploy_on, spout
):
    count, batch, failing, held = 1000, 100, 250, 650
    topic = new_topic(cluster, count)
    copy = outputs(topic, "copy")["copy"]
    conf = {
        "e2e.spout": spout,
        "topology.max.spout.pending": 1,
        "topology.trident.batch.emit.interval.millis": 10,
    }
    with deploy_on(cluster, "KafkaTrident", topic, conf) as topology:
        [holding] = topology.await_records(1, "holding")
        assert sorted(copy.read()) == list(range(held // batch * batch))
        kill_and_wait(holding["pid"])
        topology.raise_flag("pass")
        topology.await_records(2, "holding")
        topology.wait_for("the whole copy", lambda: len(copy.read()) >= count)

    copied = copy.read()
    assert sorted(copied) == list(range(count))
    assert [n // batch for n in copied] == [n // batch for n in range(count)]
    seen = topology.records("seen")
    assert {tuple(r["values"]) for r in seen} == {(topic.name, n % 4, n // 4, str(n), str(n)) for n in copied}
    times = Counter(record["id"] for record in seen)
    assert (times[failing], times[held]) == (2, 2)
    assert {n // batch for n in times if times[n] > 1} == {failing // batch, held // batch}


@pytest.mark.slow
@pytest.mark.parametrize("workers", [1, 2])
def test_no_record_is_lost_through_worker_kills_despite_a_retry_limit(bora, new_topic, deploy_on, workers):
    topic = new_topic(bora, 1000)
    with deploy_on(bora, "KafkaKills", topic, {"topology.workers": workers}) as topology:

        def progress():
            """Also keeps the topic well ahead of the spout."""
            done = len(set(ids(topology, "seen")))
            if topic.appended < done + 1000:
                topic.append(200)
            return done

        kill_repeatedly(bora, topology.name, progress, kills=4, step=500, workers=workers)
        await_commit(topology, topic)
        assert set(ids(topology, "seen")) == set(range(topic.appended))
        assert ids(topology, "abandoned") == []
        # The kills did harm: a successor read records again, and a survivor replayed its own.
        assert len(ids(topology, "emit")) > topic.appended
        assert bool(topology.records("retry")) == (workers > 1)
