"""A warm Java topology between its rounds, which must cost the other sides nothing."""

import contextlib
import json
import os
import signal
from collections.abc import Iterable
from pathlib import Path

from harness.cluster import Cluster, Settings

# A rest must time out neither a multilang child, nor the trees that Storm leaves in unsent batches.
STORM_PATIENCE: Settings = {"topology.message.timeout.secs": 3600, "topology.subprocess.timeout.secs": 3600}


def send(number: signal.Signals, pids: Iterable[int]) -> None:
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


class Rest:
    """Bora's worker only idles. Storm's spins even then, so it is stopped by signal.

    Storm's Nimbus and supervisors would replace such a worker, and they too use the CPU. So they are stopped
    first, and for good.
    """

    def __init__(self) -> None:
        self.topology: str | None = None

    def adopt(self, cluster: Cluster, topology: str) -> Settings:
        """Returns what to add to its settings."""
        self.topology = topology
        return {"bench.resumes": True, **(STORM_PATIENCE if cluster.name == "Storm" else {})}

    def note_start(self, cluster: Cluster) -> None:
        """Once all the workers run."""
        if cluster.name == "Storm":
            send(signal.SIGSTOP, cluster.managers())

    def begin(self, cluster: Cluster) -> None:
        if cluster.name == "Storm":
            send(signal.SIGSTOP, cluster.worker_processes())

    def resume(self, cluster: Cluster, scratch: Path, conf: Settings) -> str:
        assert self.topology
        draft = scratch / f"{self.topology}.resume.draft"
        draft.write_text(json.dumps(conf))
        draft.replace(draft.with_suffix(""))
        send(signal.SIGCONT, cluster.worker_processes())
        return self.topology
