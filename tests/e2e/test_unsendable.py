"""Values that Kryo cannot carry to another worker, with Java's serialization as the fall-back."""

import pytest

from test_spread import CARGO, KRYO, is_bora

CONF = KRYO | {
    "topology.workers": 2,
    "topology.fall.back.on.java.serialization": True,
    "topology.kryo.register": [*KRYO["topology.kryo.register"], "no.such.Class"],
    "topology.skip.missing.kryo.registrations": True,
}


@pytest.fixture(scope="module")
def topology(cluster, deploy):
    with deploy(cluster, "Unsendable", CONF) as topology:
        yield topology


def await_outcomes(topology, ids):
    """The acked and the failed among `ids`."""

    def outcomes():
        return [[r["id"] for r in topology.records(kind) if r["id"] in ids] for kind in ("ack", "fail")]

    topology.wait_for(f"the outcomes of {ids}", lambda: sum(map(len, outcomes())) == len(ids))
    return tuple(map(sorted, outcomes()))


def named(topology, kind, name, key):
    return [record[key] for record in topology.records(kind) if record["name"] == name]


def test_the_fall_back_takes_only_what_is_serializable(topology):
    topology.raise_flag("fall-back")
    assert await_outcomes(topology, ["date"]) == (["date"], [])
    assert named(topology, "unloaded", "date", "type") == ["LocalDate"]
    assert named(topology, "unloaded", "date", "value") == ["2020-02-29"]
    [message] = named(topology, "refused", "stranger", "message")
    assert f"{CARGO}Stranger" in message


def test_an_emit_that_throws_reaches_no_task(cluster, topology):
    if not is_bora(cluster):
        pytest.skip("Storm delivers to some targets first")
    topology.raise_flag("unwritable")
    assert await_outcomes(topology, ["sound"]) == (["sound"], [])
    assert sorted(named(topology, "unloaded", "sound", "value")) == ["hello", "hello, stamped"]
    for name, cause in [
        ("loop", "class java.util.ArrayList contains itself"),
        ("blank", f"class {CARGO}Letter failed with java.lang.IllegalStateException: nothing to stamp"),
    ]:
        assert cause in named(topology, "refused", name, "message")[0]
        assert named(topology, "unloaded", name, "value") == []


def test_an_unreadable_tuple_fails_alone_where_storms_worker_exits(cluster, topology):
    topology.raise_flag("unreadable")
    if not is_bora(cluster):
        topology.wait_for("an exit", lambda: "terminating server" in topology.log())
        return
    evens, odds = list(range(0, 100, 2)), list(range(1, 100, 2))
    assert await_outcomes(topology, range(100)) == (evens, odds)
    assert named(topology, "unloaded", "mixed", "value") == evens
    heading = topology.await_error("dock").splitlines()[0]
    assert all(phrase in heading for phrase in ['"ship"', 'stream "abroad"', f"{CARGO}Unreadable"]), heading


def test_an_uncaught_refusal_is_reported_and_restarts_the_worker(cluster, topology):
    topology.raise_flag("uncaught")
    error = topology.await_error("ship")
    advice = ['"ship"', 'stream "abroad"', "is not Serializable"] if is_bora(cluster) else []
    assert all(phrase in error for phrase in [f"{CARGO}Stranger", *advice]), error
    assert len({record["pid"] for record in topology.await_records(2, "start", "ship")}) == 2
