"""One caller's DRPC round trips, through each runtime's own server and a topology of three steps."""

import json

from bench.engine import PROMPT_SCHEDULING, expect
from bench.workload import Bench, Metric, Workload
from harness.cluster import Cluster, Settings
from harness.drpc import serving_drpc
from harness.kills import workers_of

MEAN_GAP_MICROS = 5000


def round_trips(bench: Bench, cluster: Cluster, tuning: Settings) -> list[float]:
    with serving_drpc(cluster):
        name = bench.submit(cluster, ["drpc", "double"], tuning)
        times = [round(bench.warmup_seconds * 1000), round(bench.window_seconds * 1000), MEAN_GAP_MICROS]
        output = cluster.storm("jar", bench.jar, "bench.RoundTrips", "double", *map(str, times)).stdout
        cluster.kill(name)
        cluster.wait_for("the worker to end", lambda: not workers_of(cluster, name))
    report = json.loads(output.partition("report: ")[2].partition("\n")[0])
    expect("wrong results", report["wrong"], 0)
    return [report["steady_ns"] / 1e6, report["spaced_ns"] / 1e6]


WORKLOAD = Workload(
    "drpc",
    [
        Metric("DRPC round trip, back to back", "{:.3f} ms", 0.5, higher_is_better=False),
        Metric("DRPC round trip, 5 ms apart", "{:.3f} ms", 0.5, higher_is_better=False),
    ],
    round_trips,
    PROMPT_SCHEDULING,
    storm_tunings=("defaults", "short parks", "no spout sleep"),
)
