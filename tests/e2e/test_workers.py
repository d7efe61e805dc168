"""A worker's life: activation, a kill, its own death, and where it finds Storm's jars."""

import os
import shutil
import signal
from pathlib import Path

import pytest

from harness.cluster import running
from harness.paths import STORM_HOME
from harness.system import is_running

NUMBERS = [0, 1, 2, 3, 4]


@pytest.mark.slow
def test_components_are_told_of_deactivation_activation_and_the_kill(bora, deploy):
    with deploy(bora, "LifeCycle") as topology:

        def calls(component):
            return [record["name"] for record in topology.records("call", component)]

        def expect_of_both_spouts(*expected):
            for spout in ("spout", "child"):
                topology.await_records(len(expected), "call", spout)
                assert calls(spout) == list(expected)

        expect_of_both_spouts("activate", "next")
        bora.storm("deactivate", topology.name)
        expect_of_both_spouts("activate", "next", "deactivate")
        assert bora.topologies()[topology.name][0] == "INACTIVE"
        bora.storm("activate", topology.name)
        expect_of_both_spouts("activate", "next", "deactivate", "activate", "next")

        bora.kill(topology.name)
        pids = [record["pid"] for record in topology.records("start")]
        topology.wait_for("the worker and its child to end", lambda: not any(map(is_running, pids)))
        assert calls("spout")[5:] in (["close"], ["deactivate", "close"])
        assert calls("bolt") == ["cleanup"]
        assert calls("hook") == ["start", "shutdown"]
        topology.wait_for("the topology to leave the list", lambda: topology.name not in bora.topologies())


@pytest.mark.slow
def test_a_slow_cleanup_gets_the_time_that_the_settings_allow(new_bora, deploy):
    bora = new_bora()
    bora.settings["supervisor.worker.shutdown.sleep.secs"] = 20
    conf = {"topology.worker.childopts": "-De2e.cleanup.millis=3000"}
    with running(bora), deploy(bora, "LifeCycle", conf) as topology:
        topology.await_records(2, "call", "child")
        bora.kill(topology.name)
        topology.wait_for("the worker to end", lambda: not bora.worker_processes())
        assert [record["name"] for record in topology.records("call", "bolt")] == ["cleanup"]


def first_worker(topology):
    assert topology.await_outcomes(5, "source") == (NUMBERS, [])
    [start] = topology.records("start", "source")
    return start["pid"]


def assert_replaced(topology, worker):
    """The new worker runs the topology from the start, and nothing is left of the old one."""
    assert topology.await_outcomes(10, "source") == (sorted(NUMBERS * 2), [])
    old_child, new_child = topology.records("start", "child")
    assert old_child["worker"] == worker != new_child["worker"]
    assert not is_running(worker)
    topology.wait_for("the old child to end", lambda: not is_running(old_child["pid"]))


@pytest.mark.slow
def test_a_java_exception_is_reported_and_restarts_the_worker(bora, deploy):
    with deploy(bora, "Restarts") as topology:
        worker = first_worker(topology)
        topology.raise_flag(f"throw-{worker}")
        assert_replaced(topology, worker)
        error = topology.await_error("thrower")
        assert "java.lang.IllegalStateException: asked to throw" in error
        assert "Restarts.throwOnRequest" in error
        assert "asked to throw" in topology.log()


def test_a_killed_worker_is_restarted(bora, deploy):
    with deploy(bora, "Restarts") as topology:
        worker = first_worker(topology)
        assert worker in bora.worker_processes()
        os.kill(worker, signal.SIGKILL)
        assert_replaced(topology, worker)


def test_storm_home_supplies_the_jars_and_names_survive_the_c_locale(new_bora, deploy, tmp_path):
    shutil.copytree(STORM_HOME / "lib-worker", tmp_path / "lib-worker")
    with running(new_bora(STORM_HOME=str(tmp_path), LC_ALL="C")) as bora, deploy(bora, "Context") as topology:
        assert topology.await_outcomes(2, "Source") == ([0], [1])
        assert Path(topology.records("context")[0]["seen"]["storm_jar"]).parent == tmp_path / "lib-worker"
        assert topology.values("żółć") == [[0]]


@pytest.mark.parametrize("locale", ["C", "xx_XX.UTF-8"], ids=["c", "not-installed"])
def test_paths_beyond_ascii_work_in_an_ascii_locale(new_bora, deploy, tmp_path, locale):
    shutil.copytree(STORM_HOME / "lib-worker", tmp_path / "żółć" / "lib-worker")
    bora = new_bora(STORM_HOME=str(tmp_path / "żółć"), LC_ALL=locale)
    with running(bora), deploy(bora, "Context") as topology:
        assert topology.await_outcomes(2, "Source") == ([0], [1])


def test_a_relative_storm_home_starts_from_the_daemons_directory(new_bora, deploy):
    bora = new_bora(STORM_HOME="home")
    (bora.directory / "home").symlink_to(STORM_HOME)
    with running(bora), deploy(bora, "Context") as topology:
        assert topology.await_outcomes(2, "Source") == ([0], [1])


@pytest.mark.parametrize(
    ("conf", "heap_mb"),
    [
        ({"topology.worker.childopts": "-Xmx160m"}, 160),
        ({"worker.heap.memory.mb": 160}, 160),
        ({"topology.component.resources.onheap.memory.mb": 32}, 768),
    ],
    ids=["childopts", "chosen-outright", "small-requests"],
)
def test_other_ways_to_set_the_heap(bora, deploy, conf, heap_mb):
    """In the last two cases Storm gives the sum of the executors' requests instead."""
    with deploy(bora, "Context", conf) as topology:
        assert topology.await_records(1, "context")[0]["seen"]["heap_mb"] == heap_mb
