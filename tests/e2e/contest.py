"""Saturated topologies of bench/burners.c, under a daemon with one core, so that they contend anywhere."""

import contextlib
import os

from harness.cluster import running
from harness.sdk import edge, vertex, write_topology

WEIGHT = "bora.fairness.weight"


@contextlib.contextmanager
def on_one_core(cluster):
    allowed = os.sched_getaffinity(0)
    with contextlib.ExitStack() as stack:
        os.sched_setaffinity(0, {max(allowed)})
        try:
            stack.enter_context(running(cluster))
        finally:
            os.sched_setaffinity(0, allowed)
        yield cluster


def submit(bora, burners, folder, name, conf, suffix=".so", bolt="burner", executors=4):
    """Returns the file that would silence it."""
    silencer = folder / f"{name}.silence"
    spout = vertex("numbers", [f"{burners}.so", "numbers", silencer], ["number"])
    burner = vertex("burn", [f"{burners}{suffix}", bolt, 200], (), executors)
    edges = [edge("numbers", "burn", "FIELDS", "number")]
    conf = {"topology.max.spout.pending": 200, **conf}
    bora.bora("submit", write_topology(folder / f"{name}.yaml", [spout], [burner], edges, conf))
    return silencer
