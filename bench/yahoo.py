"""The Yahoo streaming benchmark's shape: its data, and the counts that they must give."""

import functools
import json
import random
import uuid
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from bench.engine import ACKED, check_counts, expect, rate
from bench.workload import Bench, Report, WrongResultError
from harness.cluster import Cluster, Settings

CAMPAIGNS = 100
ADS_PER_CAMPAIGN = 10
AD_TYPES = ["banner", "modal", "sponsored-search", "mail", "mobile"]
EVENT_TYPES = ["view", "click", "purchase"]
EVENTS = 12_000  # which the spout repeats, with ever later times
EVENTS_PER_WINDOW = 120_000  # Ads.java's 12 a millisecond, for 10 s


@functools.cache
def make_data() -> tuple[Sequence[Mapping[str, str]], Mapping[str, str]]:
    """The events, of which exactly a third are views, and each ad's campaign."""
    generator = random.Random(1)

    def new_id() -> str:
        return str(uuid.UUID(int=generator.getrandbits(128)))

    campaigns = [new_id() for _ in range(CAMPAIGNS)]
    table = {new_id(): campaign for campaign in campaigns for _ in range(ADS_PER_CAMPAIGN)}
    ads = list(table)
    events = [
        {
            "user_id": new_id(),
            "page_id": new_id(),
            "ad_id": generator.choice(ads),
            "ad_type": generator.choice(AD_TYPES),
            "event_type": EVENT_TYPES[index % len(EVENT_TYPES)],
            "ip_address": f"192.0.2.{generator.randrange(256)}",
        }
        for index in range(EVENTS)
    ]
    generator.shuffle(events)
    return events, table


def write_data(bench: Bench) -> list[Path]:
    events, table = make_data()
    files = [bench.scratch / "events.jsonl", bench.scratch / "campaigns.txt"]
    files[0].write_text("".join(json.dumps(event) + "\n" for event in events))
    files[1].write_text("".join(f"{ad} {campaign}\n" for ad, campaign in table.items()))
    return files


def expected_counts(emitted: int) -> Counter[str]:
    """By campaign and window, for one source."""
    events, table = make_data()

    def views(count: int) -> Counter[str]:
        return Counter(table[event["ad_id"]] for event in events[:count] if event["event_type"] == "view")

    per_cycle = views(EVENTS)
    expected: Counter[str] = Counter()
    for window, start in enumerate(range(0, emitted, EVENTS_PER_WINDOW)):
        cycles, remainder = divmod(min(emitted - start, EVENTS_PER_WINDOW), EVENTS)
        rest = views(remainder)
        expected.update({f"{name} {window}": cycles * each + rest[name] for name, each in per_cycle.items()})
    return +expected


def check_windows(report: Report, sources: Sequence[int], *, acked: bool = True) -> Report:
    """`sources` has what each source has emitted."""
    if report["window_completed"] == 0:
        raise WrongResultError("no tuple completed while measuring")
    expect("failed tuples", report["failed"], 0)
    expect("acked tuples", report["acked"], report["emitted"] if acked else 0)
    check_counts(report, sum(map(expected_counts, sources), Counter()))
    return report


def measure(bench: Bench, cluster: Cluster, tuning: Settings) -> list[float]:
    conf = {**ACKED, **tuning, "bench.deliveries.per.root": 0}  # most events reach no sink
    report = bench.run(cluster, ["yahoo", *write_data(bench)], conf)
    return [rate(check_windows(report, [report["emitted"]]))]
