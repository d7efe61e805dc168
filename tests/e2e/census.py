"""A topology of c/census.c's components, whose counts show whether its state has stayed exact."""

import contextlib
import re
import shlex
import shutil
import subprocess
from pathlib import Path

from commands import ask
from harness.sdk import edge, vertex, write_topology
from harness.system import read_text

N_KEYS = 50
FIELDS = ["key", "round", "end"]
EXACT = {
    "bora.recovery.precision": "exact",
    "bora.recovery.components": {"rounds": {"state": "snapshot"}},
    "bora.recovery.interval.millis": 200,
}


class Census:
    """A topology's generations. Each has a folder of its own, and carries the library in its jar."""

    def __init__(self, cluster, directory, library):
        self.cluster, self.directory, self.library = cluster, directory, library
        self.name = directory.name

    def write(self, generation, counters=None, gate=None, conf=EXACT, spout="rounds"):
        """`counters` are the counting bolts' numbers of tasks, and `gate` the arguments of one more."""
        counters = {"count": 2} if counters is None else counters
        folder, file = self.directory / str(generation), f"./{Path(self.library).name}"
        (folder / "resources").mkdir(parents=True, exist_ok=True)
        shutil.copy(self.library, folder / "resources")
        bolts = [vertex(bolt, [file, "count", self.directory / bolt], (), n) for bolt, n in counters.items()]
        edges = [edge("rounds", bolt, "FIELDS", "key") for bolt in counters]
        if gate is not None:
            bolts.append(vertex("gate", [file, "gate", *gate], (), 2))
            edges.append(edge("rounds", "gate", "ALL"))
        own = {"topology.workers": 2, "e2e.generation": generation, "e2e.end": str(self.directory / "end")}
        spouts = [vertex("rounds", [file, spout], FIELDS)]
        return write_topology(folder / f"{self.name}.yaml", spouts, bolts, edges, own | conf)

    def status(self):
        return ask(self.cluster, "status", self.name, check=False)

    def row(self):
        return next((row for row in ask(self.cluster, "list") if row["name"] == self.name), None)

    def submit(self, *arguments):
        result = self.cluster.bora("submit", *arguments)
        self.await_load()
        return result

    def await_load(self):
        def is_loaded():
            status = self.status()
            counted = sum(each["executed"] for each in status["components"] if each["id"] == "count")
            return status["health"] == "healthy" and counted > 100 * N_KEYS

        self.cluster.wait_for("tuples to be counted", is_loaded, timeout=30)

    def kill(self):
        self.cluster.bora("kill", self.name, "-w", "0", check=False)
        self.cluster.wait_for("its workers to end", lambda: not self.cluster.worker_processes())

    def report(self, bolt):
        """Ends the input. Returns the number of rounds, and the sum and counts that every key agrees on."""
        (self.directory / "end").touch()

        def read():
            lines = read_text(self.directory / bolt).split("\n")[:-1]
            return lines if len(lines) >= N_KEYS else None

        rows = [tuple(map(int, line.split())) for line in self.cluster.wait_for("the report", read, 30)]
        assert sorted(row[0] for row in rows) == list(range(N_KEYS))
        [(n_rounds, total, *counts)] = {row[1:] for row in rows}
        return n_rounds, total, counts

    def check_exact(self, generations):
        """That `count` has each round once, and that just those generations did the counting."""
        n_rounds, total, counts = self.report("count")
        assert (sum(counts), total) == (n_rounds, sum(range(n_rounds)))
        assert [generation for generation, count in enumerate(counts) if count > 0] == generations
        return counts

    @contextlib.contextmanager
    def updating(self, flux):
        """Yields the command once the new code has been submitted, and the commands that it has printed."""
        before = self.row()["id"]
        notes = self.directory / "notes"
        with notes.open("w") as sink:
            command = self.cluster.bora_command("update", self.name, flux)
            process = subprocess.Popen(command, env=self.cluster.environment, stderr=sink)
        try:
            self.cluster.wait_for("the new code", lambda: (self.row() or {}).get("id", before) != before)
            yield process, [shlex.split(words) for words in re.findall("with: bora (.*)", read_text(notes))]
        finally:
            process.kill()
            process.wait()
