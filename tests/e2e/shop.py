"""Topologies of c/orders.c, for the dashboard to show."""

import contextlib
import json

from harness.sdk import edge, vertex, write_topology

FIELDS = ["customer", "order"]
HOT_CUSTOMER = "acme"
COMPLAINT = "the card was declined\n\tat charge (payments.c:41)\n\tat audit (orders.c:58)"


def write_shop(
    path, program, rate=400, enrich_micros=0, hot=HOT_CUSTOMER, complaint=COMPLAINT, audit="audit", conf=None
):
    library = f"{program}.so"
    bolts = [
        vertex("parse", [library, "step", "0"], FIELDS),
        vertex("enrich", [library, "step", enrich_micros], FIELDS),
        vertex(audit, [library, "audit", max(rate // 20, 1), complaint, hot], parallelism=2),
        vertex("store", [library, "sink"]),
    ]
    edges = [
        edge("orders", "parse"),
        edge("parse", "enrich", "FIELDS", "customer"),
        edge("parse", audit),
        edge("enrich", "store"),
    ]
    return write_topology(
        path, [vertex("orders", [library, "orders", rate, hot], FIELDS)], bolts, edges, conf
    )


def write_wide(path, program):
    """50 components: two spouts, and six stages of eight bolts that cross. One near the end is too slow."""
    library = f"{program}.so"
    spouts = [vertex(name, [library, "orders", 200, HOT_CUSTOMER], FIELDS) for name in ("web", "mobile")]
    bolts, edges = [], []
    for stage, verb in enumerate(["decode", "validate", "enrich", "score", "aggregate", "publish"]):
        for row in range(8):
            name = f"{verb}-{row}"
            bolts.append(vertex(name, [library, "step", 50000 if name == "aggregate-6" else 0], FIELDS))
            sources = [spouts[row % 2]] if stage == 0 else [bolts[(stage - 1) * 8 + row]]
            if stage > 0 and (row + stage) % 4 == 0:
                sources.append(bolts[(stage - 1) * 8 + (row + 1) % 8])
            edges += [edge(source["id"], name) for source in sources]
    conf = {"topology.max.spout.pending": 100}
    return write_topology(path, spouts, bolts, edges, conf)


@contextlib.contextmanager
def submitted(cluster, flux, *options):
    """Gives the topology's id."""
    topology = json.loads(cluster.bora("submit", "--json", *options, flux).stdout)
    try:
        yield topology["id"]
    finally:
        cluster.bora("kill", "-w", "0", "--", topology["name"], check=False)
