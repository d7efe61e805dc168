"""Flux, both ways: Storm's flux-core submitting to Bora, and Bora reading the same files."""

import json
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from harness.cluster import running
from harness.paths import FLUX_CORE, ROOT

FILES = Path(__file__).parent / "flux"
EXAMPLE = ROOT / "examples" / "shell"
COMPARED = ["everything", "stateful", "source"]


def words_of(command):
    """What a command's two words stand for, according to `env` itself."""
    if command[0] != "env":
        return command
    split = subprocess.check_output(["env", "-Sprintf '%s\\\\0' " + command[1].removeprefix("-S")], text=True)
    return split.split("\0")[:-1]


def comparable(topology):
    for component in [*topology["spouts"].values(), *topology["bolts"].values()]:
        if isinstance(component["code"], list):
            component["code"] = words_of(component["code"])
    del topology["conf"]["storm.id"], topology["conf"]["topology.name"]
    return topology


@pytest.fixture(scope="module")
def topologies(new_bora, jar, tmp_path_factory):
    """What a master holds once both readers have submitted each file. It has no slot to run them in."""
    cluster = new_bora()
    cluster.settings["supervisor.slots.ports"] = []
    output = tmp_path_factory.mktemp("flux") / "topologies.json"
    options = ["--jar", jar, "--env-filter", "--filter", "values.properties"]
    files = [f"{name}.yaml" for name in COMPARED]
    with running(cluster):
        for name, file in zip(COMPARED, files, strict=True):
            cluster.bora("submit", *options, "--name", f"our-{name}", file, cwd=FILES)
        compare = ["jar", jar, "e2e.flux.Compare", output, "values.properties", *files, "--jars", FLUX_CORE]
        subprocess.run(cluster.storm_command(*compare), cwd=FILES, env=cluster.environment, check=True)
    return {name: comparable(topology) for name, topology in json.loads(output.read_text()).items()}


@pytest.mark.parametrize("name", COMPARED)
def test_both_readers_make_the_same_topology(topologies, name):
    assert topologies[f"our-{name}"] == topologies[name]


def test_the_comparison_has_substance(topologies):
    everything = topologies["our-everything"]
    assert sorted(everything["bolts"]) == ["logger", "program", "recorder", "replaced", "windowed"]
    assert everything["spouts"]["script"]["code"] == ["python3", "-u", "spout.py", "it's a \\ $HOME # b", ""]
    assert "setLimit[java.lang.Double 3.0]" in everything["bolts"]["recorder"]["conf"]["e2e.calls"]
    assert everything["conf"]["e2e.greeting"] == "grüße"
    assert "$checkpointspout/$checkpoint" in topologies["our-stateful"]["bolts"]["relay"]["inputs"]


def counts_are_exact(log):
    """Whether every sentence in the log is acked and counted, and they hold all 27 words."""
    sentences = re.findall(r"([a-z][a-z ]+) sent to task ids", log)
    highest = Counter()
    for word, count in re.findall(r"LogInfoBolt.*\[([a-z]+), (\d+)\]", log):
        highest[word] = max(highest[word], int(count))
    is_acked = log.count("Received ack for") == len(sentences)
    return is_acked and len(highest) == 27 and highest == Counter(" ".join(sentences).split())


@pytest.mark.slow
def test_flux_core_submits_unchanged(bora):
    bora.submit(FLUX_CORE, "org.apache.storm.flux.Flux", FILES / "wrappers.yaml")
    try:
        last_words = ["moon", "away", "ago", "dwarfs", "nature"]
        bora.wait_for(
            "each sentence", lambda: all(f"[{w}, " in bora.worker_log("wrappers") for w in last_words)
        )
        bora.bora("deactivate", "wrappers")
        bora.wait_for("the spout to pause", lambda: "deactivating" in bora.worker_log("wrappers"))
        bora.wait_for("exact counts", lambda: counts_are_exact(bora.worker_log("wrappers")))
        assert "Received fail" not in bora.worker_log("wrappers")
    finally:
        bora.bora("kill", "wrappers", "-w", "0")


@pytest.mark.parametrize(
    "master", ["bora", pytest.param("stock", marks=[pytest.mark.stock, pytest.mark.slow])]
)
def test_shell_commands_of_any_length_run_without_java_to_submit(request, tmp_path, master):
    cluster = request.getfixturevalue(master)
    folder = Path(shutil.copytree(EXAMPLE, tmp_path / "example"))
    flux = folder / "topology.yaml"
    longer = flux.read_text().replace("[python3, split.py]", "[python3, -u, split.py, 'a ''b']")
    flux.write_text(longer.replace("[python3, count.py]", "[python3, -c, 'import count']"))
    environment = cluster.environment | {"JAVA_HOME": str(tmp_path / "no-java")}
    subprocess.run(cluster.bora_command("submit", "--name", "any-length", flux), env=environment, check=True)
    try:
        cluster.wait_for("a count", lambda: "the: 500" in cluster.worker_log("any-length"))
    finally:
        cluster.bora("kill", "any-length", "-w", "0")


def test_a_mixed_topology_needs_no_flux_core(bora, tmp_path):
    flux = tmp_path / "mixed.yaml"
    shell_count = re.search(
        r"  - id: count\n.*?parallelism: 2\n", (EXAMPLE / "topology.yaml").read_text(), re.S
    )
    java_count = "  - {id: count, className: org.apache.storm.flux.wrappers.bolts.LogInfoBolt}\n"
    flux.write_text(shell_count.string.replace(shell_count[0], java_count))
    bora.bora("submit", "--name", "mixed", "--resources", EXAMPLE / "resources", flux)
    try:
        bora.wait_for("a word", lambda: re.search(r"LogInfoBolt.*harbour", bora.worker_log("mixed")))
    finally:
        bora.bora("kill", "mixed", "-w", "0")
