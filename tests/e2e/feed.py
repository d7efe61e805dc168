"""The log that Trident's test spouts read, as e2e.kit.trident.Feed has it."""

import itertools
from collections import Counter

WORDS = "abacdabeéa"
BATCH = 100
PENDING = 3
_roots = itertools.count()


def word(n):
    return WORDS[n % len(WORDS)]


def counts(length):
    return dict(Counter(map(word, range(length))))


def conf(length, **more):
    """Each topology gets a root of its own, or it would resume the last one's transactions."""
    return {
        "e2e.length": length,
        "topology.spout.max.batch.size": BATCH,
        "topology.trident.batch.emit.interval.millis": 50,
        "topology.max.spout.pending": PENDING,
        "transactional.zookeeper.root": f"/feed{next(_roots)}",
        **{key.replace("_", "."): value for key, value in more.items()},
    }


def lengthen(topology, length):
    """To a multiple of 20, so that the partitions stay equal."""
    draft = topology.directory / "length.new"
    draft.write_text(str(length))
    draft.replace(topology.directory / "length")


def noted(topology, kind):
    return [record["values"] for record in topology.records(kind)]


def await_dry(topology, streams):
    """Waits for more empty batches in a row than can be in flight, so the earlier ones are committed."""
    earlier = {stream: len(topology.records(f"{stream} batch")) for stream in streams}

    def is_dry(stream):
        return noted(topology, f"{stream} batch")[earlier[stream] :][-2 * PENDING :] == [[0]] * 2 * PENDING

    topology.wait_for("every spout to run dry", lambda: all(map(is_dry, streams)))
