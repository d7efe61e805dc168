"""Types, hashes and exact values, from one real child into Java and into other children."""

import json
from decimal import Decimal

import pytest

from deployment import VECTORS
from harness.bora import BoraCluster
from harness.cluster import running

# The vector without values has no fields to group by.
LINES = {
    line: vector
    for line, vector in enumerate(map(json.loads, VECTORS.read_bytes().splitlines()))
    if vector["types"]
}
# Storm relays these as null and "?". Bora relays them as they came.
LOST_BY_STORM = {"[1e400]", '["\\ud83d"]'}


@pytest.fixture(
    scope="module",
    params=[pytest.param("stock", marks=[pytest.mark.stock, pytest.mark.slow]), "C.UTF-8", "C"],
)
def topology(request, new_bora, deploy):
    if request.param == "stock":
        with deploy(request.getfixturevalue("stock"), "Vectors") as topology:
            yield topology
    else:
        with running(new_bora(LC_ALL=request.param)) as cluster, deploy(cluster, "Vectors") as topology:
            yield topology


@pytest.fixture(scope="module")
def described(topology):
    assert topology.await_outcomes(len(LINES), "vectors") == (list(LINES), [])
    return {record["line"]: record for record in topology.records("described")}


def exact(text, vector, select=lambda parsed: parsed):
    """A spelling in which 1 differs from 1.0, 0.0 from -0.0, and a decimal keeps all its digits."""
    parse_float = Decimal if "BigDecimal" in vector["types"] else float
    return json.dumps(select(json.loads(text, parse_float=parse_float)), sort_keys=True, default=repr)


def expected_values(lossless):
    return {
        line: exact(vector["json" if lossless and vector["json"] in LOST_BY_STORM else "relayed"], vector)
        for line, vector in LINES.items()
    }


def frames(topology, component):
    return {json.loads(record["text"])["tuple"][0]: record for record in topology.records("frame", component)}


def test_java_sees_storms_types_and_hashes(described):
    seen = {line: (record["types"], record["hash"], record["index"]) for line, record in described.items()}
    assert seen == {line: (v["types"], v["hash"], v["index_of_7"]) for line, v in LINES.items()}


def test_java_sees_exact_values(described):
    seen = {line: exact(record["json"], LINES[line]) for line, record in described.items()}
    assert seen == expected_values(lossless=True)


@pytest.mark.usefixtures("described")
def test_fields_between_children_follow_storms_hashes(topology):
    chosen = {line: record["index"] for line, record in frames(topology, "child").items()}
    assert chosen == {line: vector["index_of_7"] for line, vector in LINES.items()}


@pytest.mark.usefixtures("described")
@pytest.mark.parametrize("component", ["child", "behind-java"])
def test_a_child_sees_exact_values(topology, component):
    seen = {
        line: exact(record["text"], LINES[line], select=lambda message: message["tuple"][1:])
        for line, record in frames(topology, component).items()
    }
    assert seen == expected_values(lossless=isinstance(topology.cluster, BoraCluster))


def test_java_values_reach_a_child(topology):
    [record] = topology.await_records(1, "frame", "from-java")
    [[*values, long_text]] = json.loads(record["text"])["tuple"]
    assert values == [-1, 2, -(2**63), 0.1, "é😀\nend\n", None, [1, 2], ["a"], {"k": [True]}]
    assert (len(long_text), set(long_text)) == (300_000, {"x"})
