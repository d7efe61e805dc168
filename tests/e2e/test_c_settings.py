"""What Storm's settings and methods do to a C component."""

import re

from c_ways import run_to_end
from harness.sdk import edge, vertex, write_topology
from shop import submitted


def write_sum(folder, spout, conf=None):
    sink = vertex("sink", ["bora:jsonl", "/dev/null"])
    return write_topology(
        folder / "sum.yaml", [spout], [sink], [edge("numbers", "sink")], {"e2e.count": 100, **(conf or {})}
    )


def test_a_library_is_refused_an_environment_of_its_own(specimens, tmp_path):
    spout = vertex("numbers", [f"{specimens}.so", "numbers"], ["n", "pid"])
    spout["configMethods"].append({"name": "setEnv", "args": [{"COLOUR": "blue"}]})
    assert "use topology.environment, not setEnv" in run_to_end(write_sum(tmp_path, spout), status=1)[1]


def test_its_metrics_reach_reporters_and_consumers(bora, specimens, tmp_path):
    reporter = "org.apache.storm.metrics2.reporters.ConsoleStormReporter"
    consumer = "org.apache.storm.metric.LoggingMetricsConsumer"
    conf = {
        "topology.enable.v2.metrics.tick": True,
        "topology.v2.metrics.tick.interval.seconds": 1,
        "topology.metrics.reporters": [
            {"class": reporter, "report.period": 1, "report.period.units": "SECONDS"}
        ],
        "topology.metrics.consumer.register": [{"class": consumer, "parallelism.hint": 1}],
    }
    flux = write_sum(tmp_path, vertex("numbers", [f"{specimens}.so", "numbers"], ["n", "pid"]), conf)
    with submitted(bora, flux):
        for pattern in (r"acked_sum.*\n.*value = 4950", r"MetricsConsumer.*acked_sum\s+4950"):
            bora.wait_for(
                pattern,
                lambda sought=pattern: re.search(sought, bora.bora("logs", "sum", check=False).stdout),
            )
