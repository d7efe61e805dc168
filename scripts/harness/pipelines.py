"""Independent pipelines in one topology, for loading one machine more than another."""

from collections import defaultdict
from collections.abc import Mapping
from json import loads
from pathlib import Path

from harness.cluster import Settings
from harness.multi import MultiCluster
from harness.surge import Surge


class Pipelines(Surge):
    """Each bolt has a spout of its own. Of three bolts in the usual two workers, two must share one."""

    cluster: MultiCluster

    def __init__(
        self, cluster: MultiCluster, directory: Path, program: Path, spins: Mapping[str, int]
    ) -> None:
        """`spins` are the bolts' microseconds for a tuple."""
        super().__init__(cluster, directory, program)
        self.spins = spins
        for bolt, spin in spins.items():
            self.add_spout(f"to-{bolt}")
            self.add_bolt(bolt, f"to-{bolt}", "sink", spin=spin)

    def place(self, conf: Settings) -> None:
        """Submits it inactive, so that the workers measure nothing until the loads have been chosen."""
        conf = {"topology.workers": 2, **conf}
        self.cluster.bora("submit", "--inactive", self.write(conf))
        self.cluster.wait_for(
            "its workers", lambda: len(self.cluster.workers(self.name)) == conf["topology.workers"]
        )

    def activate(self) -> None:
        self.cluster.bora("activate", self.name)

    def hosts(self) -> dict[str, str]:
        """By bolt, as the master has assigned them."""
        status = loads(self.cluster.bora("status", "--json", self.name, check=False).stdout)
        workers = status["worker_list"]
        return {bolt: each["host"] for each in workers for bolt in each["components"] if bolt in self.spins}

    def crowds(self) -> list[list[str]]:
        """The bolts of each machine, the most first."""
        by_host = defaultdict(list)
        for bolt, host in sorted(self.hosts().items()):
            by_host[host].append(bolt)
        return sorted(by_host.values(), key=len, reverse=True)

    def load(self, bolt: str, cores: float) -> None:
        self.offer(cores * 1e6 / self.spins[bolt], f"to-{bolt}")

    def moves(self) -> list[str]:
        """The lines of the masters' logs that tell of one."""
        lines = self.cluster.daemon_log().splitlines()
        return [line for line in lines if f" {self.name}-" in line and ": moving " in line]
