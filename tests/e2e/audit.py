"""Topologies of the components in c/audit.c, and what they must come to."""

import collections
import contextlib
import json
import os
import socket
import struct

from harness.sdk import edge, vertex, write_topology
from harness.system import kill_and_wait, read_text

N_KEYS = 97
WINDOW = 50
ENDLESS = 1 << 40
PAIR = ["key", "number"]
CONF = {"bora.recovery.interval.millis": 200, "topology.tick.tuple.freq.secs": 1}


def tallies_of(numbers):
    """What `count` has once it has seen each of these once, by key."""
    tallies = collections.defaultdict(lambda: (0, 0))
    for number in numbers:
        count, total = tallies[number % N_KEYS]
        tallies[number % N_KEYS] = (count + 1, total + number)
    return dict(tallies)


def recount_of(tallies):
    """What a second `count` has, once it has seen each of the first one's running counts once."""
    return {key: (count, count * (count + 1) // 2) for key, (count, _) in tallies.items()}


class Audit:
    def __init__(self, cluster, directory, library):
        self.cluster, self.directory, self.library = cluster, directory, library
        self.name = directory.name
        self.limit = 0

    def vertex(self, name, code=None, parallelism=1, streams=PAIR):
        return vertex(name, [self.library, code or name], streams, parallelism)

    def sink(self):
        return vertex("sink", ["bora:jsonl", self.directory / "sink"])

    def write(self, spout, bolts, edges, workers, components, conf=None):
        own = {"e2e.dir": str(self.directory), "topology.workers": workers}
        own |= {"bora.recovery.components": components} | (conf or {})
        return write_topology(self.directory / f"{self.name}.yaml", [spout], bolts, edges, CONF | own)

    def running(self, spout, bolts, edges, workers, components, conf=None):
        self.n_workers = workers
        self.file = self.write(spout, bolts, edges, workers, components, conf)
        return self.running_again()

    @contextlib.contextmanager
    def running_again(self, *options):
        self.cluster.bora("submit", *options, self.file)
        try:
            self.await_peace()
            yield self
        finally:
            self.cluster.bora("kill", self.name, "-w", "0", check=False)

    def await_end(self):
        self.cluster.wait_for("the workers to end", lambda: not self.answers())
        for file in self.directory.glob("*count.*"):
            file.unlink()

    def counting(self, workers, components, conf=None, spout="numbers", parallelism=2):
        """spout -> relay -> count -> recount, with a shuffle and two fields groupings."""
        bolts = [
            self.vertex(name, code, parallelism)
            for name, code in [("relay", None), ("count", None), ("recount", "count")]
        ]
        edges = [
            edge(spout, "relay"),
            edge("relay", "count", "FIELDS", "key"),
            edge("count", "recount", "FIELDS", "key"),
        ]
        own = {"relay": {"state": "none"}} | (
            {"numbers": {"state": "snapshot"}} if spout == "numbers" else {}
        )
        merged = {name: own.get(name, {}) | components.get(name, {}) for name in own | components}
        return self.running(self.vertex(spout), bolts, edges, workers, merged, conf)

    # The input

    def allow(self, limit):
        self.limit = limit
        file = os.open(self.directory / "limit", os.O_WRONLY | os.O_CREAT)
        os.pwrite(file, struct.pack("q", limit), 0)
        os.close(file)

    def stop_soon(self, step=None):
        """Sets a limit that no instance of the spout has reached."""
        self.allow(0)
        self.allow(self._number("highest") + (step or 10_000))

    def _number(self, name):
        return struct.unpack("q", (self.directory / name).read_bytes() or bytes(8))[0]

    def mark(self):
        return self._number("mark")

    # The workers, asked directly, so that no master is needed

    def _folders(self):
        roots = [host.local_dir for host in getattr(self.cluster, "hosts", [self.cluster])]
        for launch in (path for root in roots for path in root.glob("workers/*/launch.json")):
            if f'"{self.name}-' in read_text(launch):
                yield launch.parent

    def answers(self):
        """Each worker's answer to the question "recovery", by its pid."""
        found = {}
        for folder in self._folders():
            with contextlib.suppress(OSError, ValueError), socket.socket(socket.AF_UNIX) as line:
                handle = os.open(folder, os.O_PATH)
                try:
                    line.settimeout(1)
                    line.connect(f"/proc/self/fd/{handle}/query.sock")
                finally:
                    os.close(handle)
                pid = struct.unpack("3i", line.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0]
                line.sendall(b'{"version": 1, "ask": "recovery"}\n')
                found[pid] = json.loads(line.makefile().readline())
        return found

    def tasks(self, component, role="primary"):
        """Its running tasks' rows with their workers' pids, by index."""
        rows = [
            row | {"pid": pid} for pid, answer in self.answers().items() for row in answer.get("tasks", [])
        ]
        return {
            r["index"]: r
            for r in rows
            if (r["component"], r["role"], r["running"]) == (component, role, True)
        }

    def executed(self, component):
        return sum(row["executed"] for row in self.tasks(component).values())

    def await_peace(self):
        """Until every task is at home with any twin, and a checkpoint has been taken since."""

        def is_at_peace():
            answers = list(self.answers().values())
            rows = [row for answer in answers for row in answer["tasks"]]
            active = {
                each["id"] for answer in answers for each in answer["components"] if each["mode"] == "active"
            }
            roles = collections.Counter(row["role"] for row in rows if row["component"] in active)
            return (
                len(answers) == self.n_workers
                and all(answer["fresh"] and answer["members"] == self.n_workers for answer in answers)
                and len({answer["view"] for answer in answers}) == 1
                and all(row["at_home"] or row["role"] == "twin" for row in rows)
                and roles["twin"] == roles["primary"]
            )

        self.cluster.wait_for(f"{self.name} to be at peace", is_at_peace)

    def await_checkpoints(self, count=2):
        seen = set()

        def has_seen_enough():
            seen.add(max((answer["epoch"] for answer in self.answers().values()), default=0))
            return len(seen - {0}) > count

        self.cluster.wait_for("checkpoints", has_seen_enough)

    def await_load(self, component, count=500):
        """A task's count starts again where it moves, so only its gains are added."""
        last, gained = {}, 0

        def has_gained_enough():
            nonlocal gained
            for index, row in self.tasks(component).items():
                gained += row["executed"] - last.get((index, row["pid"]), row["executed"])
                last[index, row["pid"]] = row["executed"]
            return gained >= count

        self.cluster.wait_for(f"{component} to execute", has_gained_enough)

    def kill_under_load(self, component, role="primary", index=0, witness=None, step=None):
        """Kills the worker of that task while tuples reach the witness, and leaves some more to come."""
        self.allow(ENDLESS)
        self.await_load(witness or component, step or 500)
        kill_and_wait(self.cluster.wait_for(component, lambda: self.tasks(component, role).get(index))["pid"])
        self.stop_soon(step)

    def files(self, pattern):
        return sorted(self.cluster.local_dir.glob(f"state/{self.name}-*/*/{pattern}"))

    def await_lines(self, count):
        self.cluster.wait_for("the sink's lines", lambda: len(self.lines()) >= count)

    # The results

    def opens(self):
        return [tuple(line.split()[:2]) for line in read_text(self.directory / "opens").splitlines()]

    def tallies(self, component):
        lines = [
            line.split()
            for file in self.directory.glob(f"{component}.*")
            for line in read_text(file).splitlines()
        ]
        return {int(key): (int(count), int(total)) for key, count, total in lines}

    def lines(self):
        whole = read_text(self.directory / "sink").split("\n")[:-1]
        return [
            (row["key"], row["number"]) for row in (json.loads(line) for line in whole if line.endswith("}"))
        ]

    def await_tallies(self, component, expected):
        """What it has two checkpoints after it has counted as many."""

        def total(tallies):
            return sum(count for count, _ in tallies.values())

        self.cluster.wait_for(
            f"{component}'s tallies", lambda: total(self.tallies(component)) >= total(expected)
        )
        self.await_checkpoints()
        for file in self.directory.glob(f"{component}.*"):
            file.unlink()
        self.cluster.wait_for(f"{component}'s tallies", lambda: len(self.tallies(component)) >= len(expected))
        return self.tallies(component)

    def assert_exact(self, numbers=None):
        expected = tallies_of(range(self.limit) if numbers is None else numbers)
        assert self.await_tallies("recount", expected) == recount_of(expected)
        assert self.tallies("count") == expected
