"""The steps in docs/cluster.md take a running topology from Storm to Bora and back."""

import subprocess

import pytest

from harness.cluster import running
from harness.multi import Plan, elections_won
from harness.paths import BORA
from harness.system import kill_and_wait
from ledger import Ledger

pytestmark = [pytest.mark.slow, pytest.mark.stock]

SETTINGS = {"nimbus.code.sync.freq.secs": 1}
CONF = {"topology.workers": 2, "topology.message.timeout.secs": 10}  # Storm's only way to fail a tree


def local_dir_option(host):
    return ["-c", f"storm.local.dir={host.local_dir / 'bora'}"]


def install(host, role, runtime):
    daemon = host.install(role, runtime)
    daemon.command += local_dir_option(host) if runtime == "bora" else []
    return daemon


def swap_supervisors(ledger, hosts, runtime):
    cluster, before = ledger.cluster, ledger.placement()
    cluster.storm("deactivate", ledger.name)
    for host in hosts:
        host.supervisor.terminate()
        if runtime == "bora":
            for worker in host.workers():  # as `storm kill_workers` does, which the launcher here lacks
                kill_and_wait(worker.pid)
        else:
            command = [*host.place.prefix, BORA, "supervisor", "--stop-workers", *local_dir_option(host)]
            subprocess.run(command, env=host.environment, check=True)
    cluster.wait_for("the workers to end", lambda: not cluster.workers())
    cluster.await_supervisors(0)
    for host in hosts:
        install(host, "supervisor", runtime).start()
    cluster.await_supervisors(len(hosts))
    cluster.storm("rebalance", ledger.name, "-w", "0")
    cluster.wait_for("the rebalance", lambda: cluster.topologies()[ledger.name][0] == "INACTIVE")
    cluster.storm("activate", ledger.name)
    for role, worker in before.items():
        ledger.await_successor(role, worker)
    ledger.settle()


def swap_masters(ledger, old, new, runtime):
    cluster, before = ledger.cluster, ledger.placement()
    install(new, "nimbus", runtime).start()

    def copies(blob):
        key = f"{before['spout'].topology_id}-{blob}"
        return cluster.storm("blobstore", "replication", "--read", key).stdout

    for blob in ("stormjar.jar", "stormcode.ser", "stormconf.ser"):
        cluster.wait_for(f"two copies of {blob}", lambda blob=blob: "factor 2" in copies(blob))
    old.nimbus.terminate()
    cluster.wait_for("the new master to lead", lambda: elections_won(new.nimbus))
    assert cluster.topologies()[ledger.name][0] == "ACTIVE"
    ledger.settle()
    assert ledger.placement() == before


def test_from_storm_to_bora_and_back(new_multi, deploy):
    cluster = new_multi(Plan("storm", "storm"), Plan(None, "storm", is_seed=True), settings=SETTINGS)
    with running(cluster):
        if not cluster.network.is_private:
            pytest.skip("a master beside Storm's needs network namespaces")
        first, second = cluster.hosts
        with deploy(cluster, "Ledger", CONF) as deployment:
            ledger = Ledger(deployment)
            ledger.await_placement()
            ledger.settle()
            swap_supervisors(ledger, cluster.hosts, "bora")
            swap_masters(ledger, first, second, "bora")
            swap_masters(ledger, second, first, "storm")
            swap_supervisors(ledger, cluster.hosts, "storm")
