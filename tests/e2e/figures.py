"""What Storm's Java client reads of a topology, and what it should read of the scenario Counted."""

import json

ALL_TIME = ":all-time"
COUNTS = ["emitted", "transferred", "executed", "acked", "failed"]
HOSTS = ["java", "shell"]

# Two spout tasks emit 12 numbers each, and the odd ones again to all 3 bolt tasks. The bolt fails 0 and 1.
SPOUT = {"emitted": 36, "transferred": 60, "acked": 20, "failed": 4}
BOLT = {"emitted": 20, "transferred": 20, "executed": 60, "acked": 56, "failed": 4}
SINK = {"executed": 20, "acked": 20}


def on_both_hosts(**rows):
    return {f"{host}-{role}": row for host in HOSTS for role, row in rows.items()}


def figures(totals):
    """A row of a page as one flat dictionary."""
    [specific] = totals["specific_stats"].values()
    return totals["common_stats"] | specific


def counts(totals):
    return {key: count for key, count in figures(totals).items() if key in COUNTS and count}


def counts_by_key(rows):
    return {key: counts(totals) for key, totals in rows.items() if counts(totals)}


def rows_of(page):
    return page["id_to_spout_agg_stats"] | page["id_to_bolt_agg_stats"]


def take_report(topology, jar):
    return json.loads(topology.cluster.storm("jar", jar, "e2e.Report", topology.name).stdout.splitlines()[-1])


def await_counts(topology, jar, expected):
    """Returns the first report with these counts on its page. They may trail the journal."""
    seen = {}

    def settled():
        report = take_report(topology, jar)
        seen.update({name: counts(row) for name, row in rows_of(report["page"]).items() if name in expected})
        return report if seen == expected else None

    try:
        return topology.wait_for("the counts to settle", settled)
    finally:
        assert seen == expected
