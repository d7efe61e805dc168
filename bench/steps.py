"""How soon a lane comes after a step in load, and goes after it, as the bolt's own code sees it."""

import math
import statistics
from collections.abc import Sequence

from bench.operations import at_most
from bench.stages import Stage, computing, millis, note, run_stages
from bench.workload import Bench, Workload
from harness.cluster import Cluster, Settings

MICROS = 1000
HIGH = Stage(200, 1500, poisson=False, micros=[MICROS])
LOW = Stage(3400, 10, poisson=False, micros=[MICROS])  # much more, and a second lane is worth keeping
LINGERING_SECONDS = 3  # the longest that the governor keeps a spare lane

Threads = Sequence[Sequence[int]]  # when each first executed a tuple, and when it ended


def millis_to_new_thread(threads: Threads, rise: int) -> float:
    """Infinite if none began during the step."""
    waits = ((first - rise) / 1e6 for first, _ in threads)
    return min((wait for wait in waits if 0 <= wait < HIGH.millis), default=math.inf)


def seconds_to_one_thread(threads: Threads, fall: int) -> float:
    """Infinite if several lasted until the next step."""
    ends = sorted(end for first, end in threads if first < fall < end)
    seconds = (max(ends[:-1], default=fall) - fall) / 1e9
    return seconds if seconds < LOW.millis / 1000 else math.inf


def time_steps(bench: Bench, cluster: Cluster, conf: Settings) -> list[float]:
    warm_up = [Stage(millis(bench.warmup_seconds / 8), window=100, micros=[0], drains=True), LOW]
    count = math.ceil(bench.window_seconds)
    conf = {**conf, "bench.traced": True, "bora.elastic.components": {"a": 64}}
    report = run_stages(bench, cluster, ["pipeline", 1], [*warm_up, *[HIGH, LOW] * count], conf)
    starts = [stage["start_nanos"] for stage in report["stages"][len(warm_up) :]]
    arrivals = [millis_to_new_thread(report["threads"], rise) for rise in starts[::2]]
    returns = [seconds_to_one_thread(report["threads"], fall) for fall in starts[1::2]]
    note(
        f"({', '.join(f'{x:.1f}' for x in arrivals)} ms; back in {', '.join(f'{x:.1f}' for x in returns)} s)"
    )
    return [statistics.median(arrivals), max(arrivals), statistics.median(returns)]


def measure(bench: Bench, cluster: Cluster, _tuning: Settings) -> list[float]:
    return [*time_steps(bench, cluster, {}), *time_steps(bench, cluster, computing(bench.jar))]


WORKLOAD = Workload(
    "step",
    [
        metric
        for kind in ("Waiting", "Computing")
        for metric in (
            at_most(f"{kind}: step to new lane, median", "{:.1f} ms", 20),
            at_most(f"{kind}: step to new lane, longest", "{:.1f} ms", 20),
            at_most(f"{kind}: fall to one lane, median", "{:.2f} s", LINGERING_SECONDS),
        )
    ],
    measure,
    storm_tunings=[],
)
