from test_groupings import *
from three_workers import *


def test_shuffle_is_a_round_robin(topology):
    """Without regard to load it goes round every worker, while a local-or-shuffle stays at home."""
    chosen = destinations(topology, "shuffle")
    assert chosen == chosen[:3] * (len(NUMBERS) // 3)
    assert sorted(chosen[:3]) == [[0], [1], [2]]
    [source] = topology.records("start", "source")
    assert {record["pid"] for record in topology.records("received", "local-or-shuffle")} == {source["pid"]}
