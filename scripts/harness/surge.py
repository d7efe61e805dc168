"""A topology of surge.c's components, whose load is turned up and down from outside."""

import array
import itertools
import mmap
import operator
import shutil
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.cluster import Cluster, Settings
from harness.sdk import Vertex, build_components, edge, vertex, write_topology

FIELDS = ["number", "due", "priority", "key"]
N_PRIORITIES, WINDOW_SIZE, N_BUCKETS = 10, 50, 4096
N_FIGURES = 4 + N_PRIORITIES + 2 * N_BUCKETS


def build_surge(folder: Path) -> Path:
    """The program. The library is beside it, with .so added."""
    return build_components(Path(__file__).with_suffix(".c"), folder)


@dataclass(frozen=True)
class Counts:
    """One component's board at a moment, or with `-` between two."""

    figures: Sequence[int]
    seconds: float

    def __sub__(self, earlier: "Counts") -> "Counts":
        return Counts(list(map(operator.sub, self.figures, earlier.figures)), self.seconds - earlier.seconds)

    @property
    def count(self) -> int:
        return self.figures[1]

    @property
    def acked(self) -> int:
        return self.figures[2]

    @property
    def failed(self) -> int:
        return self.figures[3]

    @property
    def per_second(self) -> float:
        return self.count / self.seconds

    @property
    def by_priority(self) -> Sequence[int]:
        return self.figures[4 : 4 + N_PRIORITIES]

    @property
    def by_window(self) -> Sequence[int]:
        return self.figures[-N_BUCKETS:]

    def latency_ms(self, share: float) -> int:
        """Rounded up. N_BUCKETS stands for that or more."""
        buckets = self.figures[-2 * N_BUCKETS : -N_BUCKETS]
        wanted = share * sum(buckets)
        return 1 + next(ms for ms, seen in enumerate(itertools.accumulate(buckets)) if seen >= wanted)


class Surge:
    """Add the components, and submit. The spouts emit nothing until they are given a rate."""

    def __init__(self, cluster: Cluster, directory: Path, program: Path) -> None:
        self.cluster, self.directory, self.name = cluster, directory, directory.name
        self.program = program.name
        (directory / "resources").mkdir(parents=True, exist_ok=True)
        for file in (program, program.with_suffix(".so")):
            shutil.copy(file, directory / "resources")
        self.boards: dict[str, memoryview] = {}
        self.spouts: list[Vertex] = []
        self.bolts: list[Vertex] = []
        self.edges: list[Vertex] = []

    def add_spout(self, name: str) -> None:
        self._add_board(name)
        self.spouts.append(vertex(name, [f"./{self.program}.so", "source"], FIELDS))

    def add_bolt(
        self, name: str, source: str, kind: str, *, spin: int = 0, sleep: int = 0, is_child: bool = False
    ) -> None:
        """`spin` and `sleep` are microseconds for each tuple."""
        self._add_board(name)
        command = [f"./{self.program}{'' if is_child else '.so'}", kind, str(spin), str(sleep)]
        self.bolts.append(vertex(name, command, FIELDS if kind == "relay" else ()))
        self.edges.append(edge(source, name, "FIELDS", "key"))

    def write(self, conf: Settings) -> Path:
        own = {"surge.dir": str(self.directory), **conf}
        return write_topology(self.directory / f"{self.name}.yaml", self.spouts, self.bolts, self.edges, own)

    def submit(self, conf: Settings) -> None:
        """Returns once tuples have reached every bolt."""
        self.cluster.bora("submit", self.write(conf))
        self.offer(100)
        self.cluster.wait_for("the first tuples", lambda: all(each.count for each in self.read().values()))

    def offer(self, per_second: float, *spouts: str) -> None:
        """To each of those spouts, or of all."""
        for name in spouts or [str(each["id"]) for each in self.spouts]:
            self.boards[name][0] = round(per_second)

    def read(self) -> dict[str, Counts]:
        now = time.monotonic()
        return {name: Counts(array.array("q", board.tobytes()), now) for name, board in self.boards.items()}

    def since(self, earlier: dict[str, Counts]) -> dict[str, Counts]:
        return {name: counts - earlier[name] for name, counts in self.read().items()}

    def drain(self) -> dict[str, Counts]:
        """Stops the spouts, and returns the totals once every tree has ended."""
        self.offer(0)

        def ended() -> dict[str, Counts] | None:
            before, after = self.read(), self.read()
            spouts = [(before[str(each["id"])], after[str(each["id"])]) for each in self.spouts]
            return after if all(one.acked + one.failed == other.count for one, other in spouts) else None

        return self.cluster.wait_for("every tree to end", ended)

    def kill(self) -> None:
        self.cluster.bora("kill", self.name, "-w", "0", check=False)
        self.cluster.wait_for("its workers to end", lambda: not self.cluster.worker_processes())

    def _add_board(self, name: str) -> None:
        with (self.directory / name).open("w+b") as file:
            file.truncate(8 * N_FIGURES)
            self.boards[name] = memoryview(mmap.mmap(file.fileno(), 0)).cast("q")
