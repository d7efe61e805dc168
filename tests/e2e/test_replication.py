"""Masters copy each other's blobs, so that any of them can take over."""

import contextlib
import gzip
import hashlib
import io
import json
import os
import shutil
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.multi import Plan, elections_won
from nimbus import Nimbus, RefusalError

FILES = ("stormjar.jar", "stormcode.ser", "stormconf.ser")
ODD_KEY = "tab\tżółć"  # ZooKeeper forbids a tab


def new_jar():
    """Several chunks long, and like no other."""
    jar = io.BytesIO()
    with zipfile.ZipFile(jar, "w") as archive:
        archive.writestr("noise", os.urandom(300_000))
    return jar.getvalue()


@contextlib.contextmanager
def masters(new_multi, *runtimes, session_millis=10_000):
    """Only the first is started, so that it leads."""
    plans = [Plan(nimbus=runtime) for runtime in runtimes]
    settings = {"storm.zookeeper.session.timeout": session_millis}
    cluster = new_multi(*plans, settings=settings, loopback="storm" not in runtimes)
    try:
        cluster.prepare()
        cluster.zookeeper.start()
        cluster.hosts[0].nimbus.start()
        await_lead(cluster, cluster.hosts[0])
        yield cluster
    finally:
        cluster.stop()


def await_lead(cluster, host):
    def leads():
        with contextlib.suppress(RefusalError):
            return elections_won(host.nimbus) and Nimbus.on(cluster, host)("getTopologySummaries") is not None

    cluster.wait_for(f"{host} to lead", leads)


def join(cluster, host):
    def is_registered():
        names = cluster.zookeeper.ephemerals("/storm/nimbuses")
        return host.address in [name.partition(":")[0] for name in names]

    host.nimbus.start()
    cluster.wait_for(f"{host} to register", is_registered)


def await_log(cluster, host, phrase):
    cluster.wait_for(f"{host} to log {phrase!r}", lambda: phrase in host.nimbus.log())


def keys_of(nimbus, name):
    topology_id = nimbus("getTopologySummaryByName", name)[1].decode()
    return [f"{topology_id}-{file}" for file in FILES]


def served(nimbus, keys):
    """Each blob's version, ACL and contents."""
    metas = [nimbus("getBlobMeta", key) for key in keys]
    return [(meta[2], meta[1][1], nimbus.blob(key)) for key, meta in zip(keys, metas, strict=True)]


def await_served(cluster, host, keys):
    def probe():
        with contextlib.suppress(RefusalError):
            return served(Nimbus.on(cluster, host), keys)

    return cluster.wait_for(f"{host} to serve {keys}", probe)


def stored_files(host):
    return [path for path in (host.local_dir / "nimbus").glob("*/*") if "inbox" not in path.parent.name]


def copy_of(host, contents):
    return host.local_dir / "nimbus" / "replicas" / hashlib.sha256(contents).hexdigest()


@pytest.mark.slow
def test_what_was_acknowledged_outlives_the_leader_and_what_has_gone_is_dropped(new_multi):
    with masters(new_multi, "bora", "bora", session_millis=4000) as cluster:
        first, second = cluster.hosts
        leader, successor = (Nimbus.on(cluster, host) for host in cluster.hosts)
        join(cluster, second)

        jar = new_jar()
        leader.submit("kept", jar)
        assert copy_of(second, jar).read_bytes() == jar
        keys = [*keys_of(leader, "kept"), ODD_KEY, "empty"]
        holders = [f"{host.address}:{cluster.port}:0-1" for host in cluster.hosts]
        assert cluster.zookeeper.ephemerals(f"/storm/blobstore/{keys[0]}") == holders
        assert leader("getBlobReplication", keys[0]) == 2

        leader.put_blob("empty", b"")
        leader.put_blob(ODD_KEY, b"old")
        leader.put_blob(ODD_KEY, b"new")
        before = served(leader, keys)
        assert served(successor, keys) == before

        leader.submit("changed", new_jar())
        leader("rebalance", "changed", (3, None, None, None, '{"topology.max.spout.pending": 77}'))
        first.nimbus.kill()
        await_lead(cluster, second)
        assert served(successor, keys) == before
        conf_key = keys_of(successor, "changed")[2]

        def is_rebalanced(nimbus):
            with contextlib.suppress(RefusalError):
                return (
                    json.loads(gzip.decompress(nimbus.blob(conf_key))).get("topology.max.spout.pending") == 77
                )

        cluster.wait_for("the pending rebalance", lambda: is_rebalanced(successor))

        successor.put_blob(ODD_KEY, b"missed")
        join(cluster, first)
        cluster.wait_for("the old leader to catch up", lambda: is_rebalanced(leader))
        assert await_served(cluster, first, keys) == served(successor, keys)

        for name in ("kept", "changed"):
            successor("killTopologyWithOpts", name, (0,))
        for key in (ODD_KEY, "empty"):
            successor("deleteBlob", key)
        cluster.wait_for("every copy to go", lambda: not any(map(stored_files, cluster.hosts)))


@pytest.mark.slow
def test_a_master_without_the_files_lets_one_that_has_them_lead(new_multi):
    with masters(new_multi, "bora", "bora", "bora") as cluster:
        first, lacking, holder = cluster.hosts
        join(cluster, lacking)
        await_log(cluster, lacking, "is a standby")  # and so is next in the queue
        join(cluster, holder)
        jar = new_jar()
        copy_of(lacking, jar).mkdir()  # in the way, as a failing disk might be
        leader = Nimbus.on(cluster, first)
        leader.submit("wanted", jar, {"topology.max.replication.wait.time.sec": 1})
        keys = keys_of(leader, "wanted")
        assert "is accepted with copies on " in first.nimbus.log()
        before = served(leader, keys)
        cluster.wait_for("two copies", lambda: min(leader("getBlobReplication", key) for key in keys) >= 2)
        await_log(cluster, lacking, f"the blob '{keys[0]}' cannot be copied")

        first.nimbus.terminate()
        await_lead(cluster, holder)
        assert not elections_won(lacking.nimbus)
        assert "declines to lead: this master has yet to copy blobs" in lacking.nimbus.log()

        # With no better master it leads after all, and gets the jar when one comes back.
        holder.nimbus.terminate()
        await_lead(cluster, lacking)
        with pytest.raises(RefusalError, match="start a master that has one"):
            Nimbus.on(cluster, lacking).blob(keys[0])
        copy_of(lacking, jar).rmdir()
        join(cluster, first)
        assert await_served(cluster, lacking, keys) == before


@pytest.mark.slow
def test_a_submission_waits_for_the_copies_that_it_asks_for(new_multi):
    with masters(new_multi, "bora", "bora") as cluster, ThreadPoolExecutor() as pool:
        first, second = cluster.hosts
        leader = Nimbus.on(cluster, first)

        def submit(name, copies, seconds):
            conf = {
                "topology.min.replication.count": copies,
                "topology.max.replication.wait.time.sec": seconds,
            }
            submission = pool.submit(leader.submit, name, new_jar(), conf)
            cluster.wait_for(f"{name} to be stored", lambda: not leader("isTopologyNameAllowed", name))
            return submission

        patient = submit("patient", 2, -1)
        submit("hasty", 2, 1).result()
        assert "with 1 of the 2 copies that topology.min.replication.count asks for" in first.nimbus.log()
        assert not patient.done()
        join(cluster, second)
        patient.result()
        assert served(Nimbus.on(cluster, second), keys_of(leader, "patient"))

        hopeless = submit("hopeless", 3, -1)
        assert first.nimbus.terminate() == 0
        with pytest.raises((RefusalError, ConnectionError)):
            hopeless.result()


@pytest.mark.slow
def test_copies_outlast_zookeeper_and_a_damaged_one_does_not_spread(new_multi):
    with masters(new_multi, "bora", "bora", session_millis=4000) as cluster:
        first, second = cluster.hosts
        join(cluster, second)
        Nimbus.on(cluster, first).put_blob("key", b"contents")
        before = [sorted(stored_files(host)) for host in cluster.hosts]
        sessions = cluster.zookeeper.sessions()

        cluster.zookeeper.kill()
        second.nimbus.kill()
        second.nimbus.start()
        await_log(cluster, first, "session has expired")
        assert [sorted(stored_files(host)) for host in cluster.hosts] == before
        cluster.zookeeper.start()
        cluster.wait_for("new sessions", lambda: not sessions & cluster.zookeeper.sessions())
        cluster.wait_for(
            "two holders", lambda: len(cluster.zookeeper.ephemerals("/storm/blobstore/key")) == 2
        )

        second.nimbus.terminate()
        await_lead(cluster, first)
        shutil.rmtree(second.local_dir)
        copy_of(first, b"contents").write_bytes(b"damaged!")
        join(cluster, second)
        await_log(cluster, second, "not those that the leader listed")
        assert len(cluster.zookeeper.ephemerals("/storm/blobstore/key")) == 1


@pytest.mark.slow
@pytest.mark.stock
def test_storms_masters_and_boras_copy_from_each_other(new_multi):
    with masters(new_multi, "storm", "bora") as cluster:
        storms, boras = cluster.hosts
        storm, bora = (Nimbus.on(cluster, host) for host in cluster.hosts)
        join(cluster, boras)
        storm.put_blob("from-storm", b"old")
        storm("createStateInZookeeper", "from-storm")
        await_served(cluster, boras, ["from-storm"])
        storm.put_blob("from-storm", b"new")
        storm("createStateInZookeeper", "from-storm")
        cluster.wait_for("the update", lambda: await_served(cluster, boras, ["from-storm"])[0][2] == b"new")

        storms.nimbus.kill()
        await_lead(cluster, boras)
        assert bora.blob("from-storm") == b"new"

        join(cluster, storms)
        contents = new_jar()
        bora.submit("from-bora", contents)
        key = keys_of(bora, "from-bora")[0]
        cluster.wait_for("Storm's copy", lambda: bora("getBlobReplication", key) == 2)
        boras.nimbus.terminate()
        assert storm.blob(key) == contents
