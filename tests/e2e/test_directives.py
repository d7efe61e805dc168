"""What reaches a running worker, and what it leaves in its log. The tests share one topology."""

import os
import re
import shutil
import zipfile
from pathlib import Path

import pytest

from harness.cluster import running
from harness.system import is_running, read_text

ENTRY = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d{3} \[[A-Z]+\] (worker|[a-z]+:\d+): ")
CONF = {
    "topology.auto-credentials": ["e2e.scenarios.Operated$Plugin"],
    "topology.blobstore.map": {
        "model": {"localname": "unpacked", "uncompress": True, "workerRestart": True},
        "words": {},
    },
    "topology.worker.childopts": "-De2e.hook.millis=1500",
}


def put_blob(bora, verb, key, text):
    source = bora.directory / key
    source.mkdir(exist_ok=True)
    (source / "text").write_text(text)
    path = shutil.make_archive(source, "gztar", source) if key == "model" else source / "text"
    bora.storm("blobstore", verb, "--file", path, key)


@pytest.fixture(scope="module")
def bora(new_bora):
    cluster = new_bora()
    cluster.settings |= {"supervisor.worker.shutdown.sleep.secs": 60, "logviewer.cleanup.interval.secs": 1}
    with running(cluster):
        yield cluster


@pytest.fixture(scope="module")
def topology(bora, deploy):
    put_blob(bora, "create", "words", "one")
    put_blob(bora, "create", "model", "old")
    library = bora.directory / "library.jar"
    with zipfile.ZipFile(library, "w") as archive:
        archive.writestr("library.txt", "")
    with deploy(bora, "Operated", CONF, ["--jars", library]) as topology:
        topology.raise_flag("more")
        topology.await_outcomes(10, "source")
        yield topology


def latest_turn(topology):
    return topology.records("turn")[-1]


def worker_dir(topology):
    return Path(f"/proc/{latest_turn(topology)['pid']}/cwd").resolve()


def test_every_line_names_its_task_and_none_can_be_forged(topology):
    for task in {record["task"] for record in topology.records("turn")}:
        topology.await_log_line(f"[INFO] talker:{task}: e2e.talk: logged by {task}")
        topology.await_log_line(f"[INFO] talker:{task}: stdout: printed by {task}")
        topology.await_log_line(f"[WARN] talker:{task}: stderr: grumbled by {task}")
        topology.await_log_line(f"[WARN] talker:{task}: e2e.talk: a thread of {task}")
    topology.await_log_line("[WARN] worker: output: written directly")
    entries = [line for line in topology.log().splitlines() if not line.startswith("    ")]
    assert [line for line in entries if not ENTRY.match(line) or line.startswith("2031")] == []


@pytest.mark.slow
def test_a_logger_that_was_serialized_with_its_bolt_is_heard(topology):
    for task in {record["task"] for record in topology.await_records(2, "turn")}:
        topology.await_log_line(f"[INFO] talker:{task}: e2e.carried: logged by {task}")


def test_the_logs_are_in_storms_layout_and_old_ones_go(bora, topology):
    artifacts = (worker_dir(topology) / "artifacts").resolve()
    assert read_text(artifacts / "worker.pid") == str(latest_turn(topology)["pid"])
    assert f'worker-id: "{worker_dir(topology).name}"' in read_text(artifacts / "worker.yaml")

    old = bora.directory / "gone-1-1" / "6700" / "worker.log"
    old.parent.mkdir(parents=True)
    old.touch()
    os.utime(old, (0, 0))
    moved = old.parents[1].rename(artifacts.parents[1] / "gone-1-1")
    topology.wait_for("the old logs to go", lambda: not moved.exists())


def test_log_levels_are_set_and_reset(bora, topology):
    assert "detail" not in topology.log()
    bora.storm("set_log_level", topology.name, "-l", "e2e=DEBUG", "-l", "child=DEBUG")
    topology.await_log_line("[DEBUG] talker:", "e2e.talk: a detail")
    topology.await_log_line("[DEBUG] talker:", "e2e.carried: a detail")
    topology.await_log_line("[DEBUG] child:", "a child's detail")
    bora.storm("set_log_level", topology.name, "-r", "e2e")
    topology.wait_for("the level to be reset", lambda: not latest_turn(topology)["debug"])


def test_credentials_come_before_prepare_and_on_each_change(bora, jar, topology):
    bora.storm("jar", jar, "e2e.scenarios.Operated", topology.name)
    first, second = topology.await_records(2, "credentials")
    assert (first["when"], first["credentials"], first["subject"]) == (
        "before prepare",
        {"token": "first-secret"},
        ["first-secret"],
    )
    assert (second["credentials"]["token"], second["subject"]) == ("second-secret", ["second-secret"])
    assert first["thread"] == second["thread"] == f"watcher:{first['task']}"

    files = [
        *bora.log_dir.rglob("*"),
        *worker_dir(topology).iterdir(),
        *bora.local_dir.glob("supervisor/**/*"),
    ]
    files += [Path(f"/proc/{first['pid']}/{name}") for name in ("cmdline", "environ")]
    assert [file for file in files if file.is_file() and b"-secret" in file.read_bytes()] == []


def test_dependencies_follow_the_jar_on_the_class_path(topology):
    *_, jar, dependency = map(Path, latest_turn(topology)["class_path"].split(":"))
    assert jar.name == "stormjar.jar"
    assert zipfile.ZipFile(dependency).namelist() == ["library.txt"]


def test_a_blob_is_updated_under_the_running_worker(bora, topology):
    before = latest_turn(topology)
    assert set(before["blobs"]) == {"words", "unpacked"}
    assert read_text(worker_dir(topology) / "words") == "one"
    put_blob(bora, "update", "words", "two")
    topology.wait_for("a new version", lambda: latest_turn(topology)["blobs"] != before["blobs"])
    assert read_text(worker_dir(topology) / "words") == "two"
    assert latest_turn(topology)["pid"] == before["pid"]


def await_clean_restart(topology, before):
    topology.wait_for("another worker", lambda: latest_turn(topology)["pid"] != before)
    topology.wait_for("it to prepare", lambda: topology.records("credentials")[-1]["pid"] != before)
    assert not is_running(before)
    assert [call["name"] for call in topology.records("call") if call["pid"] == before] == ["cleanup", "hook"]


@pytest.mark.slow
def test_a_blob_can_ask_for_a_restart_which_waits_for_slow_shutdown_hooks(bora, topology):
    before = latest_turn(topology)["pid"]
    assert read_text(worker_dir(topology) / "unpacked" / "text") == "old"
    put_blob(bora, "update", "model", "new")
    await_clean_restart(topology, before)
    assert read_text(worker_dir(topology) / "unpacked" / "text") == "new"


@pytest.mark.slow
def test_a_rebalance_that_is_pending_at_a_crash_restarts_the_adopted_worker(bora, topology):
    before = latest_turn(topology)["pid"]
    bora.storm("rebalance", topology.name, "-w", "1", "-t", '{"e2e.colour": "blue"}')
    bora.crash()
    bora.start()
    await_clean_restart(topology, before)
