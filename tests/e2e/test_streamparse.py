"""streamparse, as it comes from PyPI, submits, lists, inspects and kills its own quickstart project."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness.cluster import running
from harness.system import read_text

SPARSE = Path(sys.executable).parent / "sparse"

# The generated spout never ends and gives no ids, and the generated bolt keeps its counts to itself.
SPOUT = """
from streamparse import Spout

class WordSpout(Spout):
    outputs = ["word"]

    def initialize(self, conf, context):
        self.words = list(enumerate(["dog", "cat", "zebra", "elephant"] * 103, 1))

    def next_tuple(self):
        if self.words:
            number, word = self.words.pop()
            self.emit([word], tup_id=number)

    def ack(self, number):
        self.logger.info("outcome: ack")

    def fail(self, number):
        self.logger.info("outcome: fail")
"""
EMIT = "        self.emit([word, self.counter[word]])"
REPORT = '        self.logger.info(f"count: {self.task_id} {word} {self.counter[word]}")\n'

# The commands that use the REST API ask Leiningen for nothing but the version of Storm.
LEIN = """#!/bin/sh
echo '[org.apache.storm/storm-core "2.8.3"]'
"""


@pytest.fixture
def bora(new_bora):
    """One of its own, since other topologies would change the table's columns."""
    with running(new_bora()) as cluster:
        yield cluster


def only_row(table):
    """By column. The table is so narrow that every cell is wrapped."""

    def cells(block):
        lines = [line.split("|") for line in block.splitlines() if line.startswith("|")]
        return ["".join(map(str.strip, column)) for column in zip(*lines, strict=True)]

    return dict(zip(*map(cells, re.split(r"\+=[=+]*", table)), strict=True))


def rows_of(output):
    """The cells of every line of its tables."""
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in output.splitlines() if "|" in line]


def check_reports(sparse):
    """`stats`, `slot_usage` and `worker_uptime` read the REST API."""
    cluster = rows_of(sparse("stats"))
    assert ["2.8.3", "MISSING", "1", "4", "1", "3", "4", "4"] in cluster  # nor has Storm 2 a nimbusUptime

    topology = rows_of(sparse("stats", "-n", "wordcount"))
    assert [row[1:3] + row[4:] for row in topology if row[0] == "All time"] == [["824", "412", "412", "0"]]
    spout = rows_of(sparse("stats", "-n", "wordcount", "-c", "word_spout"))
    assert [row[:3] + row[4:] for row in spout if row[0] == "default"] == [
        ["default", "412", "412", "412", "0"]
    ]

    assert rows_of(sparse("slot_usage")) == [["Host", "wordcount"], ["localhost", "1 (3)"]]
    workers = rows_of(sparse("worker_uptime"))
    assert [row[1] for row in workers if row[0] == "localhost"] == ["[2-2]", "[3-3]", "[4-4]"]


@pytest.mark.slow
def test_the_quickstart_counts_words(bora, tmp_path):
    lein = tmp_path / "bin" / "lein"

    def sparse(*arguments, cwd=tmp_path / "wordcount"):
        environment = bora.environment | {"LEIN_ROOT": "1"}  # or it refuses to run as root
        environment["PATH"] = f"{lein.parent}{os.pathsep}{environment['PATH']}"
        result = subprocess.run(
            [SPARSE, *arguments],
            cwd=cwd,
            env=environment,
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )
        assert result.returncode == 0, result.stderr
        return result.stdout

    sparse("quickstart", "wordcount", cwd=tmp_path)
    project, logs = tmp_path / "wordcount", tmp_path / "logs"
    logs.mkdir()
    config = json.loads((project / "config.json").read_text())
    config["envs"]["prod"] |= {
        "nimbus": f"127.0.0.1:{bora.port}",
        "ui.port": bora.ui_port,
        "use_ssh_for_nimbus": False,
        "use_virtualenv": False,
    }
    config["envs"]["prod"]["log"]["path"] = str(logs)
    (project / "config.json").write_text(json.dumps(config))
    (project / "src/spouts/words.py").write_text(SPOUT)
    bolt = project / "src/bolts/wordcount.py"
    bolt.write_text(bolt.read_text().replace(EMIT, REPORT + EMIT))
    shutil.copytree(project / "src", tmp_path / "resources")
    jar = shutil.make_archive(str(tmp_path / "wordcount-jar"), "zip", tmp_path, "resources")

    def logged(pattern):
        return re.findall(pattern, "".join(read_text(log) for log in logs.iterdir()))

    sparse("submit", "-j", jar)
    try:
        bora.wait_for("412 outcomes", lambda: len(logged(r"outcome: (\w+)\n")) >= 412)
        row = only_row(sparse("list"))
        lein.parent.mkdir()
        lein.write_text(LEIN)
        lein.chmod(0o755)
        check_reports(sparse)
    finally:
        sparse("kill", "-n", "wordcount", "--wait", "0")

    assert logged(r"outcome: (\w+)") == ["ack"] * 412
    counts = {(int(task), word): int(count) for task, word, count in logged(r"count: (\d+) (\w+) (\d+)")}
    assert counts == {(2, "elephant"): 103, (3, "dog"): 1030, (3, "cat"): 103, (3, "zebra"): 103}
    assert [row[column] for column in ("status", "num_tasks", "num_executors", "num_workers")] == [
        "ACTIVE",
        "4",
        "4",
        "1",
    ]
    assert "No topologies found" in sparse("list")
