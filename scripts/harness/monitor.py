"""The monitor of examples/time, on a cluster. Its sensors never stall by themselves."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from harness.cluster import Cluster, Settings
from harness.paths import ROOT
from harness.sdk import build_components, edge, vertex, write_topology
from harness.system import HarnessError, read_text

Line = Mapping[str, Any]
SENSORS = ("east", "west")


def build_monitor(folder: Path) -> Path:
    return build_components(ROOT / "examples" / "time" / "monitor.c", folder).with_suffix(".so")


def after_undoing(screen: Sequence[Line]) -> list[Line]:
    """What a sink that follows the notices is left with, tentative results included."""
    kept: list[Line] = []
    n_stable = 0
    for line in screen:
        if "notice" not in line:
            kept.append(line)
        elif line["notice"] == "tentative":
            n_stable = len(kept)
        elif line["notice"] == "undo":
            del kept[n_stable:]
    return kept


class Monitor:
    """`screen` takes tentative results, and `archive` does not."""

    def __init__(self, cluster: Cluster, directory: Path, library: Path) -> None:
        self.cluster, self.directory, self.library, self.name = cluster, directory, library, directory.name
        (directory / "resources").mkdir(parents=True)

    def write(self, conf: Settings, outage: Sequence[str] = ()) -> Path:
        streams = {"default": ["epoch", "sensors", "total", "tentative"], "corrections": ["notice", "epoch"]}
        return write_topology(
            self.directory / f"{self.name}.yaml",
            [
                vertex("east", [self.library, "sensor"], ["reading"]),
                vertex("west", [self.library, "sensor", *outage], ["reading"]),
            ],
            [
                vertex("total", [self.library, "total"], streams),
                *(vertex(sink, ["bora:jsonl", self.directory / sink]) for sink in ("screen", "archive")),
            ],
            [
                *(edge(sensor, "total") for sensor in SENSORS),
                edge("total", "screen"),
                edge("total", "screen", "ALL", stream="corrections"),
                edge("total", "archive"),
            ],
            {
                "bora.time.inputs": dict.fromkeys(SENSORS, "code"),
                "bora.availability.bolts": {"total": 2},
                **conf,
            },
        )

    def lines(self, sink: str) -> list[Line]:
        return [json.loads(line) for line in read_text(self.directory / sink).split("\n")[:-1]]

    def await_stable(self, n_more: int) -> int:
        """Returns how many epochs the archive then has."""
        wanted = len(self.lines("archive")) + n_more
        self.cluster.wait_for("stable results", lambda: len(self.lines("archive")) >= wanted)
        return wanted

    def replicas(self) -> list[Line]:
        status = json.loads(self.cluster.bora("status", "--json", self.name, check=False).stdout)
        return list(status["replicas"] or [])

    def check_sensors_are_apart(self) -> None:
        if len({each["host"] for each in self.replicas() if each["id"] in SENSORS}) != len(SENSORS):
            raise HarnessError("both sensors are on one host")

    def undisturbed(self, n_epochs: int) -> list[Line]:
        """The archive of another run, with no failure."""
        other = Monitor(self.cluster, self.directory / "undisturbed", self.library)
        conf = {
            "bora.availability.delay.millis": 600_000,
            "monitor.period.millis": 0,
            "monitor.epochs": n_epochs,
        }
        self.cluster.bora("run", other.write(conf))
        return other.lines("archive")

    def kill(self) -> None:
        self.cluster.bora("kill", self.name, "-w", "0", check=False)
