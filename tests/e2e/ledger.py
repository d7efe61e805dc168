"""The Ledger scenario on a cluster of several hosts: where its components run, and what became of each id."""

import json
from collections import Counter

from deployment import Deployment

ROLES = ("spout", "relay", "sink")
STRETCH = 100  # ids; more than the bolts hold


class Ledger(Deployment):
    def __init__(self, deployment):
        super().__init__(deployment.cluster, deployment.name, deployment.directory)
        self._records = []
        self._bytes_read = 0
        self._mark = 0

    def journal(self):
        """It grows without end, so only its new lines are parsed."""
        path = self.directory / "journal.jsonl"
        if path.exists():
            with path.open("rb") as file:
                file.seek(self._bytes_read)
                *lines, _unfinished = file.read().split(b"\n")
            self._bytes_read += sum(len(line) + 1 for line in lines)
            self._records += map(json.loads, lines)
        return self._records

    def mark(self):
        """From now on, `recent` and `fails` leave out what has happened so far."""
        self._mark = len(self.journal())

    def recent(self, kind):
        return [record for record in self.journal()[self._mark :] if record["kind"] == kind]

    def fails(self):
        """How often each id has failed since the mark."""
        return Counter(record["id"] for record in self.recent("fail"))

    def ids(self, kind):
        return {record["id"] for record in self.records(kind)}

    def placement(self):
        """The worker in which each component last started, if that still runs."""
        running = {worker.pid: worker for worker in self.cluster.workers(self.name)}
        pids = {record["component"]: record["pid"] for record in self.records("start")}
        return {role: running[pid] for role, pid in pids.items() if pid in running}

    def await_placement(self):
        self.wait_for("every component to start", lambda: len(self.placement()) == len(ROLES))
        return self.placement()

    def await_successor(self, role, worker):
        self.wait_for(f"a new {role}", lambda: self.placement().get(role, worker) != worker)
        return self.placement()[role]

    def await_fails(self):
        self.wait_for("a tree to fail", self.fails)

    def settle(self, stretch=STRETCH):
        """Waits until every id so far, and `stretch` new ones, are acked. The sink must have them all."""
        end = max(self.ids("emit"), default=0) + stretch
        self.wait_for(f"acks of all ids below {end}", lambda: self.ids("ack").issuperset(range(end)))
        acked = self.ids("ack")
        assert acked - self.ids("received") == set(), "acked, but lost"
