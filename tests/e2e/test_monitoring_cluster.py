"""/metrics and /healthz on two masters and two supervisors."""

import json
import shutil

import pytest

from harness.cluster import running
from harness.daemon import Daemon
from harness.multi import Plan
from harness.system import free_ports
from harness.web import Web, escape
from scrapes import AWKWARD, SAMPLES, Scrape, await_scrape, health, prometheus_tool, write_chain


@pytest.fixture(scope="module")
def cluster(new_multi):
    plans = [Plan(nimbus="bora", supervisor="bora", slots=1)] * 2
    with running(new_multi(*plans)) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def masters(cluster):
    """The leader first."""
    webs = [Web.of(cluster, host) for host in range(2)]
    cluster.wait_for("both masters", lambda: all(health(web)[0] == 200 for web in webs))
    return sorted(webs, key=lambda web: "leads" not in health(web)[1])


@pytest.fixture(scope="module")
def supervisors(cluster):
    return [
        Web(host.settings["bora.supervisor.http.port"], host.address, cluster.network.hub)
        for host in cluster.hosts
    ]


@pytest.fixture(scope="module")
def name(cluster, masters, loads, tmp_path_factory):
    flux = write_chain(tmp_path_factory.mktemp("chain"), loads, {"topology.workers": 2})
    cluster.bora("submit", flux)
    await_scrape(
        cluster,
        masters[0],
        "health",
        lambda now: now.total("bora_topology_health", health="healthy") == 1,
    )
    return flux.stem


def test_each_figure_has_one_source(cluster, masters, supervisors, name):
    leader, standby, *nodes = (Scrape(web).check() for web in (*masters, *supervisors))
    common = {family for family in standby.types if family.startswith("process_")} | {
        "bora_build_info",
        "bora_leader_known",
    }
    assert standby.types.keys() - common == {"bora_master_leading"}
    assert (leader.one("bora_master_leading"), standby.one("bora_master_leading")) == (1, 0)
    assert all(scrape.one("bora_leader_known") == 1 for scrape in (leader, standby))
    assert leader.by("host", "bora_node_slots_used") == {host.address: 1 for host in cluster.hosts}
    assert (leader.one("bora_cluster_masters"), leader.one("bora_topology_workers", topology=name)) == (
        2,
        2,
    )
    for node in nodes:
        assert node.types.keys() & leader.types.keys() == common
        assert node.one("bora_zookeeper_connected") == node.one("bora_worker_up", topology=name) == 1
    assert sum(node.total("bora_component_tasks") for node in nodes) == 3


def test_a_standby_is_healthy_and_names_the_leader(cluster, masters):
    assert health(masters[1]) == (
        200,
        f"ok: this master stands by for {masters[0].address}:{cluster.port}",
    )


@pytest.mark.slow
def test_prometheus_scrapes_every_daemon_and_evaluates_the_alerts(
    cluster, masters, supervisors, name, tmp_path
):
    targets = ", ".join(f"'{web.address}:{web.port}'" for web in (*masters, *supervisors))
    sample = (SAMPLES / "prometheus.yml").read_text().replace("15s", "2s")
    (tmp_path / "prometheus.yml").write_text(sample[: sample.index("targets:")] + f"targets: [{targets}]\n")
    shutil.copy(SAMPLES / "alerts.yml", tmp_path)
    web = Web(*free_ports(1), place=cluster.network.hub)
    options = [
        f"--web.listen-address=127.0.0.1:{web.port}",
        "--config.file=prometheus.yml",
        "--storage.tsdb.path=data",
    ]
    command = [*web.place.prefix, prometheus_tool("prometheus"), *options]
    prometheus = Daemon("Prometheus", command, [tmp_path / "prometheus.log"], "Server is ready")

    def query(expression):
        return [
            float(each["value"][1])
            for each in web.get(f"/api/v1/query?query={escape(expression)}")["data"]["result"]
        ]

    def rules():
        return [rule for group in web.get("/api/v1/rules")["data"]["groups"] for rule in group["rules"]]

    try:
        prometheus.start()
        cluster.wait_for("four targets", lambda: query("sum(up)") == [4])
        labels = f"topology='{name}', component={json.dumps(AWKWARD)}"
        buckets = f"bora_bolt_process_latency_seconds_bucket{{{labels}}}"
        median = f"histogram_quantile(0.5, sum by (le) (rate({buckets}[1m]))) > 0.001"
        cluster.wait_for("a median", lambda: query(median))
        assert query("sum(bora_component_tasks)") == [3]
        assert query("sum(bora_cluster_topologies)") == [1]
        cluster.wait_for("the rules", lambda: all(rule["health"] == "ok" for rule in rules()))
        cluster.wait_for("calm", lambda: not query("ALERTS{severity='critical'}"))
    finally:
        prometheus.kill()


@pytest.mark.slow
def test_without_zookeeper_every_daemon_fails_and_the_workers_are_still_exposed(
    cluster, masters, supervisors, name
):
    cluster.wait_for(
        "the leader", lambda: health(supervisors[0]) == (200, "ok: this supervisor is registered")
    )
    cluster.zookeeper.kill()
    everyone = [*masters, *supervisors]
    cluster.wait_for("failure", lambda: all(health(web)[0] == 503 for web in everyone))
    assert "knows of no leader" in health(masters[0])[1]
    assert "ZooKeeper cannot be used" in health(supervisors[0])[1]
    assert masters[0].request("GET", "/api/v1/topology/summary").status == 503
    master, node = Scrape(masters[0]), Scrape(supervisors[0])
    assert master.one("bora_master_leading") == master.one("bora_leader_known") == 0
    assert (node.one("bora_zookeeper_connected"), node.one("bora_worker_up", topology=name)) == (0, 1)
    cluster.zookeeper.start()
    cluster.wait_for("recovery", lambda: all(health(web)[0] == 200 for web in everyone))
