"""Seeded random graphs do what a model says, on Storm and on Bora.

Each topology holds many graphs. A component's name begins with its graph's seed, as in g17b2.
`GRAPHS_FIRST_SEED=1000` tries others.
"""

import os
from collections import defaultdict

import pytest

from random_graphs import GROUPINGS, model_of

FIRST_SEED = int(os.environ.get("GRAPHS_FIRST_SEED", "0"))
GRAPHS_PER_TOPOLOGY = 12


def models_of(batch):
    first = FIRST_SEED + batch * GRAPHS_PER_TOPOLOGY
    return [model_of(seed) for seed in range(first, first + GRAPHS_PER_TOPOLOGY)]


@pytest.fixture(
    scope="module",
    params=[
        pytest.param((0, 2), id="two-workers"),
        pytest.param((1, 1), id="one-worker", marks=pytest.mark.slow),
        pytest.param((2, 2), id="two-workers-more", marks=pytest.mark.slow),
    ],
)
def run(request, cluster, deploy):
    batch, workers = request.param
    models = models_of(batch)
    components = [component for model in models for component in model.graph]
    conf = {
        "e2e.components": components,
        "topology.workers": workers,
        "topology.worker.max.heap.size.mb": 4096,
    }
    with deploy(cluster, "RandomGraphs", conf) as topology:
        topology.await_records(sum(len(model.deliveries) for model in models), "received")
        n_roots = sum(len(model.roots) for model in models)
        topology.await_outcomes(n_roots, None)
        topology.wait_for(
            "each emit's record", lambda: paths(topology, "received") <= paths(topology, "sent")
        )
        assert len({record["pid"] for record in topology.journal()}) == workers
        yield models, topology


def paths(topology, kind):
    return {record["path"] for record in topology.records(kind)}


def test_every_tuple_reaches_the_tasks_that_its_groupings_choose(run):
    models, topology = run
    keys = ["component", "index", "source", "stream", "path"]
    delivered = sorted(tuple(record[key] for key in keys) for record in topology.records("received"))
    assert delivered == sorted(delivery for model in models for delivery in model.deliveries)


def test_a_root_fails_exactly_if_a_tuple_anchored_to_it_does(run):
    models, topology = run
    roots = sorted(root for model in models for _, root in model.roots)
    failed = set().union(*(model.failed for model in models))
    assert topology.await_outcomes(len(roots), None) == (
        [r for r in roots if r not in failed],
        sorted(failed),
    )


def test_emit_returns_the_tasks_that_get_the_tuple(run):
    _, topology = run
    receivers = defaultdict(list)
    for record in topology.records("received"):
        receivers[record["path"]].append(record["task"])
    promised = {
        record["path"]: sorted(record["tasks"]) for record in topology.records("sent") if record["tasks"]
    }
    assert promised == {path: sorted(tasks) for path, tasks in receivers.items()}


def test_tuples_between_two_tasks_keep_their_order_across_streams(run):
    _, topology = run
    serials = defaultdict(list)
    for record in topology.records("received"):
        serials[record["source_task"], record["task"]].append(record["serial"])
    assert [channel for channel, seen in serials.items() if seen != sorted(seen)] == []


def test_the_first_graphs_have_some_of_everything():
    models = [model_of(seed) for seed in range(GRAPHS_PER_TOPOLOGY)]
    bolts = [bolt for model in models for bolt in model.graph if bolt["inputs"]]
    inputs = [(bolt, given) for bolt in bolts for given in bolt["inputs"]]
    assert {given["grouping"] for _, given in inputs} == {*GROUPINGS, "direct"}
    assert any(bolt.get("gathers", 0) > 3 for bolt in bolts)
    assert any(bolt["id"] <= given["source"] < bolt["id"][:-2] + "s" for bolt, given in inputs), "no feedback"
    assert any(root.endswith("!") for model in models for root in model.failed), "no replay fails"
    assert any(len(model.failed) < len(model.roots) for model in models)
