"""/metrics, /healthz and the sample alerts."""

import contextlib
import os
import re
import signal

import pytest

from commands import ask
from figures import BOLT, HOSTS, SPOUT
from harness.paths import ROOT
from harness.sdk import edge, vertex, write_topology
from harness.system import resident_bytes
from harness.web import Web
from scrapes import AWKWARD, SAMPLES, Scrape, await_scrape, health, promtool, write_chain

MANUAL = (ROOT / "docs" / "monitoring.md").read_text()


def names_in(text):
    """Of the families."""
    found = re.findall(r"\b(?:bora|process)_[a-z_]+", text)
    return {
        re.sub(r"_(bucket|count|sum)$", "", name) for name in found if not name.startswith("bora_metric_")
    }


@contextlib.contextmanager
def submitted(cluster, flux):
    cluster.bora("submit", flux)
    try:
        yield flux.stem
    finally:
        cluster.bora("kill", flux.stem, "-w", "0", check=False)


def await_fresh(topology):
    def is_fresh(scrape):
        return scrape.by("topology", "bora_user_metrics_age_seconds").get(topology.name) == 0

    return await_scrape(topology.cluster, Web.of(topology.cluster), "Java's metrics", is_fresh)


def test_the_sample_configuration_and_alerts_pass_promtool():
    promtool("check", "config", SAMPLES / "prometheus.yml")
    promtool("check", "rules", SAMPLES / "alerts.yml")
    promtool("test", "rules", SAMPLES / "alerts_test.yml")
    alerts = set(re.findall(r"- alert: (\w+)", (SAMPLES / "alerts.yml").read_text()))
    assert alerts == set(re.findall(r"alertname: (\w+)", (SAMPLES / "alerts_test.yml").read_text()))
    assert alerts == set(re.findall(r"`(Bora[A-Z]\w+)`", MANUAL))


@pytest.fixture(scope="class")
def topology(bora, deploy):
    with deploy(bora, "Scraped") as topology:
        yield topology


@pytest.fixture(scope="class")
def scrape(bora, topology):
    for host in HOSTS:
        topology.await_outcomes(24, f"{host}-spout")
    topology.await_outcomes(10, "numbers")

    def is_complete(scrape):
        acked = scrape.by("component", "bora_bolt_acked_total", topology=topology.name)
        is_fresh = scrape.by("topology", "bora_user_metrics_age_seconds").get(topology.name) == 0
        return (
            is_fresh
            and acked["own.bolt"] == 10
            and all(acked[f"{host}-bolt"] == BOLT["acked"] for host in HOSTS)
        )

    return await_scrape(bora, Web.of(bora), "the final counts", is_complete).check()


class TestJavaAndMultilang:
    def test_the_manual_and_the_alerts_name_just_what_is_exposed(self, scrape):
        # The tests of a cluster and of shedding find these two.
        exposed = scrape.types | {"bora_zookeeper_connected": "gauge", "bora_bolt_shed_total": "counter"}
        assert names_in(MANUAL) == exposed.keys()
        assert dict(re.findall(r"^\| `((?:bora|process)_\w+)` \| (\w+) \|", MANUAL, re.MULTILINE)) == exposed
        assert names_in((SAMPLES / "alerts.yml").read_text()) <= exposed.keys()

    @pytest.mark.parametrize("host", HOSTS)
    def test_counts_are_exact(self, topology, scrape, host):
        spout, bolt = (
            {"topology": topology.name, "component": f"{host}-{role}"} for role in ("spout", "bolt")
        )
        for labels, prefix, counts in ((spout, "bora_spout", SPOUT), (bolt, "bora_bolt", BOLT)):
            for key, count in counts.items():
                family = "bora_component" if key in ("emitted", "transferred") else prefix
                assert scrape.one(f"{family}_{key}_total", **labels) == count
        assert scrape.one("bora_spout_complete_latency_seconds_count", **spout) == SPOUT["acked"]
        samples = scrape.one("bora_bolt_process_latency_seconds_count", **bolt)
        assert 0 < samples <= BOLT["acked"] if host == "java" else samples == BOLT["acked"]
        assert scrape.one("bora_component_errors_total", **bolt) > 0

    def test_a_java_bolts_latencies_fall_in_their_buckets(self, topology, scrape):
        buckets = scrape.by(
            "le", "bora_bolt_process_latency_seconds_bucket", topology=topology.name, component="own.bolt"
        )
        assert buckets["0.01"] == 0 < buckets["100"] == buckets["+Inf"]

    def test_the_topology_and_its_processes_are_described(self, bora, topology, scrape):
        own = {"topology": topology.name}
        assert [
            key for key, value in scrape.by("health", "bora_topology_health", **own).items() if value
        ] == ["healthy"]
        assert [
            key for key, value in scrape.by("status", "bora_topology_status", **own).items() if value
        ] == ["active"]
        [worker] = ask(bora, "status", topology.name)["worker_list"]
        memory = scrape.one("bora_worker_resident_memory_bytes", port=str(worker["port"]), **own)
        assert 0.5 < memory / resident_bytes(worker["pid"]) < 2
        assert (
            0
            < scrape.one("bora_worker_heap_used_bytes", **own)
            < scrape.one("bora_worker_heap_max_bytes", **own)
        )
        assert scrape.one("process_start_time_seconds") <= scrape.one("bora_worker_start_time_seconds", **own)
        assert health(Web.of(bora)) == (200, "ok: this master leads")

    def test_users_metrics_keep_their_names_and_need_no_reporter(self, topology, scrape):
        own = {"topology": topology.name, "component": "own.bolt"}
        values = scrape.by("name", "bora_user_value", **own)
        assert values.pop("readings") >= 1
        assert values == {"counter": 30, "a.b": 2.5, "a_b": 1, 'q"b\\n\né} 1': 3, "twin?": 4}
        assert scrape.one("bora_user_metrics_dropped", topology=topology.name) == 1
        assert scrape.one("bora_user_events_total", name="meter", **own) == 20
        for family, value in (("bora_user_duration_seconds", 0.004), ("bora_user_distribution", 7)):
            assert scrape.by("quantile", family, **own) == dict.fromkeys(["0.5", "0.95", "0.99"], value)
            assert scrape.one(f"{family}_count", **own) == 10

    def test_a_gauge_is_read_only_by_scrapes_and_one_that_throws_is_reported_once(
        self, bora, topology, scrape
    ):
        def readings():
            return await_fresh(topology).one("bora_user_value", topology=topology.name, name="readings")

        def skips_none():
            """On a loaded machine, it can take more than one scrape to get a fresh reading."""
            before = readings()
            bora.bora("status", topology.name, check=False)
            return readings() == before + 1

        topology.wait_for("two readings in a row", skips_none)
        assert topology.log().count('the metric "throws" threw') == 1
        assert scrape.one("bora_worker_failures_total", topology=topology.name) == 0

    def test_a_gauge_that_hangs_makes_only_users_metrics_stale(self, bora, topology, scrape):
        own = {"topology": topology.name}
        topology.raise_flag("hang")
        stale = await_scrape(bora, Web.of(bora), "an answer", lambda now: now.total("bora_worker_up", **own))
        topology.raise_flag("release")
        assert stale.one("bora_user_metrics_age_seconds", **own) > 0
        assert stale.one("bora_user_value", name="a.b", **own) == scrape.one(
            "bora_user_value", name="a.b", **own
        )
        await_fresh(topology)

    @pytest.mark.usefixtures("scrape")
    def test_users_metrics_are_bounded(self, bora, topology):
        own = {"topology": topology.name}
        topology.raise_flag("flood")
        flooded = await_scrape(
            bora, Web.of(bora), "the flood", lambda now: now.total("bora_user_metrics_dropped", **own) > 500
        )
        assert 1990 < len(flooded.find("bora_user_value", **own)) <= 2000


def test_a_c_components_metrics_are_exposed(bora, specimens, tmp_path):
    spout = vertex("numbers", [f"{specimens}.so", "numbers"], ["n", "pid"])
    sink = vertex("sink", ["bora:jsonl", tmp_path / "out.jsonl"])
    flux = write_topology(
        tmp_path / "summed.yaml", [spout], [sink], [edge("numbers", "sink")], {"e2e.count": 100}
    )
    with submitted(bora, flux) as name:
        labels = {"topology": name, "component": "numbers", "name": "acked_sum"}
        scrape = await_scrape(
            bora, Web.of(bora), "the sum", lambda now: now.total("bora_user_value", **labels) == 4950
        )
        assert not scrape.find("bora_worker_heap_max_bytes", topology=name)


def test_a_slow_bolt_shows_in_queues_back_pressure_and_percentiles(bora, loads, tmp_path):
    conf = {"topology.executor.receive.buffer.size": 256}
    with submitted(bora, write_chain(tmp_path, loads, conf)) as name:
        spout, bolt = {"topology": name, "component": "words"}, {"topology": name, "component": AWKWARD}

        def is_pressed(scrape):
            return (
                scrape.total("bora_spout_backpressure_seconds_total", **spout) > 0.1
                and scrape.total("bora_component_backpressured_tasks", **spout) == 1
                and scrape.total("bora_bolt_queued_tuples", **bolt) > 100
            )

        scrape = await_scrape(bora, Web.of(bora), "back-pressure", is_pressed).check()
        buckets = scrape.by("le", "bora_bolt_process_latency_seconds_bucket", **bolt)
        assert buckets["0.001"] == 0 < buckets["+Inf"]
        assert scrape.one("bora_component_busy_seconds_total", **bolt) > 0.1

        def step():
            found = ask(bora, "status", name, check=False)["components"][1]
            return found if found["latency_p50_ms"] else None

        figures = bora.wait_for("percentiles", step)
        assert 1 < figures["latency_p50_ms"] <= figures["latency_p95_ms"] <= figures["latency_p99_ms"]
        assert figures["acked_per_second"] > 0 == figures["failed_per_second"]


def test_a_silent_worker_loses_its_series_and_lowers_no_other(bora, loads, tmp_path):
    with submitted(bora, write_chain(tmp_path, loads, {"topology.workers": 2})) as name:

        def executed(scrape):
            return scrape.by("port", "bora_bolt_executed_total", topology=name)

        before = await_scrape(
            bora, Web.of(bora), "both workers", lambda now: sum(map(bool, executed(now).values())) == 2
        )
        silent, other = ask(bora, "status", name, check=False)["worker_list"]
        os.kill(silent["pid"], signal.SIGSTOP)
        try:
            during = Scrape(Web.of(bora))
        finally:
            os.kill(silent["pid"], signal.SIGCONT)
        port = str(other["port"])
        assert during.by("port", "bora_worker_up", topology=name) == {str(silent["port"]): 0, port: 1}
        assert during.one("bora_topology_workers_up", topology=name) == 1
        assert executed(during).keys() == {port}
        assert executed(during)[port] >= executed(before)[port]
