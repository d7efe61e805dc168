"""What `bora status` and `bora run` say of a bottleneck. The bolts wait instead of computing."""

import contextlib
import json
import os
import shlex
import signal
import subprocess

import pytest

from c_ways import SOURCES, run_command, run_environment
from commands import ask
from deployment import Deployment
from harness.sdk import build_components, edge, vertex, write_topology
from harness.system import read_text, wait_for

SHARDS = "bora.elastic.components"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build_components(SOURCES / "loads.c", tmp_path_factory.mktemp("loads"))


def write_chain(folder, program, conf, counter=None, hot=(0, "the"), grouping=("FIELDS", "word")):
    """An endless spout, a quick bolt, and a slow one."""
    library = f"{program}.so"
    spout = vertex("words", [library, "keys", *hot], ["word"])
    bolts = [
        vertex("relay", [library, "step", "0"], ["word"]),
        vertex("count", [counter or library, "step", "5000"], ["word"]),
    ]
    edges = [edge("words", "relay"), edge("relay", "count", *grouping)]
    return write_topology(folder / f"{folder.name}.yaml", [spout], bolts, edges, conf)


@contextlib.contextmanager
def submitted(bora, flux, *options):
    name = json.loads(bora.bora("submit", "--json", *options, flux).stdout)["name"]
    try:
        yield Deployment(bora, name, flux.parent)
    finally:
        bora.bora("kill", name, "-w", "0", check=False)


def await_verdict(topology, verdict):
    """Returns the bottleneck, and the components by id."""

    def probe():
        status = ask(topology.cluster, "status", topology.name, check=False)
        return status if (status["bottleneck"] or {}).get("verdict") == verdict else None

    status = topology.wait_for(f"the verdict {verdict!r}", probe)
    return status["bottleneck"], {component["id"]: component for component in status["components"]}


@pytest.mark.slow
def test_the_printed_setting_relieves_a_java_bolt_until_one_key_is_the_limit(bora, deploy):
    with deploy(bora, "Saturated") as topology:
        found, _ = await_verdict(topology, "shards")
        assert (found["component"], found["option"]) == ("count", f"""-c '{SHARDS}={{"count":64}}'""")
    with deploy(bora, "Saturated", options=shlex.split(found["option"])) as topology:
        found, components = await_verdict(topology, "hot key")
        assert (found["component"], found["key"], found["option"]) == ("count", 'word="the"', None)
        assert (components["count"]["tasks"], components["count"]["elastic"]) == (64, True)
        assert components["count"]["lanes"] > 1


def test_a_hot_key_is_found_across_workers_and_printed_safely(bora, program, tmp_path):
    key = "\x1b[2J" + "x" * 500
    flux = write_chain(tmp_path, program, {"topology.workers": 3}, counter=program, hot=(100, key))
    with submitted(bora, flux) as topology:
        found, _ = await_verdict(topology, "hot key")
        assert (found["key"], found["key_share"]) == ('word="\\u001b[2J' + "x" * 54 + "...", 1)
        line = f"bottleneck: count has a hot key: {found['key']} is 100% of its tuples"
        topology.wait_for("the text", lambda: line in bora.bora("status", topology.name, check=False).stdout)


@pytest.mark.slow
def test_a_split_task_is_limited_by_a_key_with_a_fifth_of_its_tuples(bora, program, tmp_path):
    spout = vertex("words", [f"{program}.so", "keys", 20, "the"], ["word"])
    bolt = vertex("count", [f"{program}.so", "keyed-step", 2000], ["word"])
    flux = write_topology(
        tmp_path / "fifth.yaml", [spout], [bolt], [edge("words", "count", "FIELDS", "word")]
    )
    with submitted(bora, flux) as topology:
        found, _ = await_verdict(topology, "hot key")
        assert (found["key"], found["option"]) == ('word="the"', None)


@pytest.mark.slow
def test_a_shell_bolt_that_java_drives_is_advised_few_processes(bora, program, tmp_path):
    """The cores are the machine's to tell, not the topology's."""
    conf = {"topology.auto.task.hooks": ["org.apache.storm.hooks.BaseTaskHook"], "bora.supervisor.cores": 500}
    flux = write_chain(tmp_path, program, conf, counter=program)
    with submitted(bora, flux) as topology:
        found, _ = await_verdict(topology, "shards")
        assert found["option"] == f"""-c '{SHARDS}={{"count":4}}'"""
        assert "each a process" in found["remedy"]
        if len(os.sched_getaffinity(0)) < 4:
            assert "so more processes than that" in found["note"]


@pytest.mark.slow
def test_a_multilang_spouts_acks_count_as_its_work(bora, program, tmp_path):
    spout = vertex("words", [program, "slow-keys", 0, "the"], ["word"])
    bolt = vertex("count", [f"{program}.so", "step", 0], ["word"])
    conf = {"topology.max.spout.pending": 50}
    flux = write_topology(tmp_path / "acks.yaml", [spout], [bolt], [edge("words", "count")], conf)
    with submitted(bora, flux) as topology:
        assert await_verdict(topology, "input")[0]["component"] == "words"


@pytest.mark.slow
def test_a_bolt_may_subscribe_to_storms_own_components(bora, program, tmp_path):
    spout = vertex("words", [f"{program}.so", "keys", 0, "the"], ["word"])
    bolt = vertex("count", [f"{program}.so", "step", 5000], ["word"])
    edges = [edge("words", "count"), edge("__system", "count", "ALL", stream="__tick")]
    with submitted(bora, write_topology(tmp_path / "ticked.yaml", [spout], [bolt], edges)) as topology:
        assert await_verdict(topology, "shards")[0]["component"] == "count"


def test_run_shows_the_bottleneck_and_repeats_it_with_the_totals(program, tmp_path):
    flux = write_chain(tmp_path, program, {SHARDS: {"relay": 2}})
    output = tmp_path / "output"
    line = f"""    -c '{SHARDS}={{"count":64,"relay":2}}'\n"""
    with (
        output.open("wb") as file,
        subprocess.Popen(run_command(flux), env=run_environment(flux), stdout=file) as process,
    ):
        try:
            wait_for("the advice", lambda: line in read_text(output), timeout=60)
        finally:
            process.send_signal(signal.SIGINT)
            process.send_signal(signal.SIGTERM)
    assert " LANES\n" in read_text(output)
    assert line in read_text(output).rpartition("COMPONENT")[2]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("conf", "grouping", "verdict", "option"),
    [
        ({}, "GLOBAL", "indivisible", None),
        ({"topology.max.spout.pending": 1}, "SHUFFLE", "max pending", "-c topology.max.spout.pending=4"),
        (
            {SHARDS: {"count": 16}, "bora.elastic.max.lanes": 2},
            "SHUFFLE",
            "executor lanes",
            "-c bora.elastic.max.lanes=8",
        ),
    ],
)
def test_other_limits(bora, program, tmp_path, conf, grouping, verdict, option):
    with submitted(bora, write_chain(tmp_path, program, conf, grouping=[grouping])) as topology:
        assert await_verdict(topology, verdict)[0]["option"] == option


@pytest.mark.slow
def test_the_cluster_names_what_is_saturated_and_a_drained_topology_has_no_bottleneck(
    bora, program, tmp_path
):
    with submitted(bora, write_chain(tmp_path, program, {"topology.max.spout.pending": 100})) as topology:
        line = f"{topology.name}: count is saturated"
        topology.wait_for("the remark", lambda: line in bora.bora("status", check=False).stdout)
        bora.bora("deactivate", topology.name)
        await_verdict(topology, "none")
