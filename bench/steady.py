"""A steady, noisy load on two machines must see no move. A real shift afterwards shows that it could have."""

import json
import random
import statistics
import time
from collections.abc import Sequence
from pathlib import Path

from bench.workload import Bench, Metric, Workload, WrongResultError
from harness.cluster import Cluster, Settings
from harness.multi import MultiCluster, Plan, Runtime
from harness.pipelines import Pipelines
from harness.surge import build_surge

CORES = 0.5  # that each machine declares
STEADY, HEAVY, LIGHT = 0.42, 0.7, 0.04  # of those, for the bolts. Spouts, links and checkpoints add to it
NOISE = 0.5  # each second, each bolt's rate is drawn from within this much of its mean
WINDOWS = 60  # the watch lasts so many of the suite's
LOOK_SECONDS = 10
SPINS = dict.fromkeys(["one", "two", "three", "four"], 2000)
MOVABLE: Settings = {"bora.placement.movable": "all"}
CONFS: Sequence[Settings] = [MOVABLE, {**MOVABLE, "bora.recovery.mode": "passive"}]


def two_machines(runtime: Runtime, directory: Path, settings: Settings) -> Cluster:
    """With no cool-down to speak of, so that none of the watch is spared."""
    own = {"bora.supervisor.cores": CORES, "bora.placement.cooldown.secs": 1}
    return MultiCluster(directory, [Plan(runtime, runtime), Plan(None, runtime)], {**settings, **own})


class Weather:
    """Drives the bolts of some topologies, by the machines that they began on."""

    def __init__(self, topologies: Sequence[Pipelines]) -> None:
        self.topologies = topologies
        self.bolts = [(each, bolt, host) for each in topologies for bolt, host in each.hosts().items()]
        self.hosts = sorted({host for _, _, host in self.bolts})
        self.random = random.Random(1)
        if len(self.hosts) != 2:
            raise WrongResultError("the bolts are not on both machines")

    def blow(self, uses: Sequence[float]) -> None:
        """For one second."""
        for topology, bolt, host in self.bolts:
            n_sharing = sum(other == host for _, _, other in self.bolts)
            mean = CORES * uses[self.hosts.index(host)] / n_sharing
            topology.load(bolt, mean * self.random.uniform(1 - NOISE, 1 + NOISE))
        time.sleep(1)

    def count_moves(self) -> int:
        return sum(len(each.moves()) for each in self.topologies)


def look(cluster: Cluster) -> float | None:
    """How busy the fuller machine is, or None if the master lacks what it needs to move anything."""
    machines = json.loads(cluster.bora("plan", "--json").stdout)["machines"]
    return (
        None if any("doubt" in each for each in machines) else max(m["load"] / m["cores"] for m in machines)
    )


def watch(cluster: Cluster, weather: Weather, seconds: float) -> list[float | None]:
    looks = []
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        for _ in range(LOOK_SECONDS):
            weather.blow([STEADY, STEADY])
        looks.append(look(cluster))
    return looks


def measure(bench: Bench, cluster: Cluster, _tuning: Settings) -> list[float]:
    assert isinstance(cluster, MultiCluster)
    program = build_surge(bench.scratch / "steady")
    topologies = [Pipelines(cluster, bench.scratch / bench.new_topology()[0], program, SPINS) for _ in CONFS]
    for topology, conf in zip(topologies, CONFS, strict=True):
        topology.place(conf)
    weather = Weather(topologies)
    for topology in topologies:
        topology.activate()

    def is_measured() -> bool:
        weather.blow([STEADY, STEADY])
        return look(cluster) is not None

    def has_moved() -> bool:
        weather.blow([HEAVY, LIGHT])
        return weather.count_moves() > n_moves

    cluster.wait_for("a whole window to be measured", is_measured, 120)
    began = time.monotonic()
    looks = watch(cluster, weather, WINDOWS * bench.window_seconds)
    shifted, n_moves = time.monotonic(), weather.count_moves()
    cluster.wait_for("a move after the shift", has_moved, 180)
    reaction = time.monotonic() - shifted
    for topology in topologies:
        cluster.bora("kill", topology.name, "-w", "0")
    cluster.wait_for("the workers to end", lambda: not cluster.worker_processes())
    uses = [use for use in looks if use is not None]
    return [n_moves, (shifted - began) / 60, len(uses) / len(looks), statistics.fmean(uses or [0]), reaction]


METRICS = [
    Metric("Steady load: moves", "{:.0f}", 0, higher_is_better=False, absolute=True),
    Metric("Steady load: watched for", "{:.1f} min", 10, absolute=True),
    Metric("Steady load: looks at which the master could have moved", "{:.0%}", 0.95, absolute=True),
    Metric("Steady load: the fuller machine", "{:.0%}", None),
    Metric("A shift afterwards: until a move", "{:.0f} s", 60, higher_is_better=False, absolute=True),
]
WORKLOADS = [Workload("steady", METRICS, measure, storm_tunings=[], new_cluster=two_machines)]
