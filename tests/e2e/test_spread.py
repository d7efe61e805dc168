"""One topology in several workers: what crosses between them, and what each knows of the others."""

import math
from collections import Counter, defaultdict

import pytest

from harness.bora import BoraCluster

WORKERS = 3
NUMBERS = range(24)
CARGO = "e2e.kit.Cargo$"
KRYO = {
    "topology.kryo.register": [f"{CARGO}Bean", f"{CARGO}Unreadable", {f"{CARGO}Letter": f"{CARGO}Stamper"}],
    "topology.kryo.decorators": [f"{CARGO}Decorator"],
}
# Storm's executors poll, and this many of them would leave the others no time.
CALM = {f"topology.{who}.wait.progressive.level3.sleep.millis": 20 for who in ("spout", "bolt")} | {
    "topology.bolt.wait.progressive.level2.count": 1
}
# Several of Storm's workers take long to start.


def java_hash(numbers):
    result = 1
    for number in numbers:
        result = (31 * result + number) & 0xFFFFFFFF
    return result - (result >> 31 << 32)


def is_bora(cluster):
    return isinstance(cluster, BoraCluster)


@pytest.fixture(scope="module")
def topology(cluster, deploy):
    with deploy(cluster, "Spread", {"topology.workers": WORKERS, **KRYO, **CALM}) as topology:
        yield topology


@pytest.fixture(scope="module")
def workers(topology):
    """What each worker says of itself, by its process id."""
    workers = {record["pid"]: record for record in topology.await_records(WORKERS, "worker")}
    assert len(workers) == WORKERS
    return workers


@pytest.fixture(scope="module")
def worker_of(workers):
    """The process id of each task's worker."""
    return {task: pid for pid, worker in workers.items() for task in worker["tasks"] if task > 0}


def tasks_of(workers, component):
    components = next(iter(workers.values()))["components"]
    return sorted(int(task) for task, name in components.items() if name == component)


# Values

PLAIN_VALUES = {
    "null": (None, None),
    "boolean": ("Boolean", True),
    "byte": ("Byte", -3),
    "short": ("Short", 300),
    "char": ("Character", "x"),
    "int": ("Integer", -(2**31)),
    "long": ("Long", 2**63 - 1),
    "float": ("Float", 1.5),
    "double": ("Double", -math.inf),
    "text": ("String", "a\0é😀\ud800"),
    "bytes": ("byte[]", [0, 1]),
    "big": ("BigInteger", -(10**30)),
    "list": ("ArrayList", [1, ["a", None]]),
    "map": ("HashMap", {"k": 2}),
    "set": ("HashSet", [5]),
    "bean": ("Bean", "bean of 7"),
}
OTHER_VALUES = ["large", "letter", "parcel"]


@pytest.fixture(scope="module")
def docks(topology):
    """What each worker received, by name: the spout's own worker first."""
    names = sorted([*PLAIN_VALUES, *OTHER_VALUES])
    assert topology.await_outcomes(len(names), "ship") == (names, [])
    [ship] = topology.records("start", "ship")
    docks = defaultdict(dict)
    for record in topology.records("unloaded"):
        docks[record["pid"]][record["name"]] = (record["type"], record["value"])
    assert len(docks) == WORKERS
    return [docks.pop(ship["pid"]), *docks.values()]


def test_standard_and_registered_types_arrive_as_they_left(docks):
    assert [{name: dock[name] for name in PLAIN_VALUES} for dock in docks] == [PLAIN_VALUES] * WORKERS


@pytest.mark.parametrize(("name", "text"), [("letter", "hello"), ("parcel", "socks")])
def test_registered_and_decorated_serializers_run_only_between_workers(docks, name, text):
    stamped = (name.title(), f"{text}, stamped")
    assert [dock[name] for dock in docks] == [(name.title(), text), stamped, stamped]


def test_storm_serializes_for_each_target_and_bora_for_each_emit(cluster, topology):
    [stamps] = topology.await_records(1, "stamps")
    assert stamps["count"] == (2 if is_bora(cluster) else 2 * (WORKERS - 1))


def test_a_tuple_of_megabytes_arrives_whole(docks):
    size = 5_000_000
    expected = ("byte[]", [size, java_hash(n % 101 for n in range(size))])
    assert [dock["large"] for dock in docks] == [expected] * WORKERS


def test_emit_throws_for_an_unregistered_class_at_any_depth(cluster, topology, docks):
    refusals = {record["name"]: record["message"] for record in topology.records("refused")}
    assert sorted(refusals) == ["bare", "in a bean", "in a list", "in a map"]
    assert not any(name in dock for name in refusals for dock in docks)
    advice = ['"ship"', 'stream "abroad"', "topology.kryo.register"] if is_bora(cluster) else []
    for message in refusals.values():
        assert all(phrase in message for phrase in [f"{CARGO}Stranger", *advice]), message


# Groupings


@pytest.fixture(scope="module")
def received(topology):
    """The records of each sink of "numbers", which has a task in each worker."""
    acked, failed = topology.await_outcomes(WORKERS * 2 * len(NUMBERS), "numbers")
    assert (Counter(acked), failed) == (dict.fromkeys(range(2 * len(NUMBERS)), WORKERS), [])
    assert len({record["pid"] for record in topology.records("start", "numbers")}) == WORKERS
    records = defaultdict(list)
    for record in topology.records("received"):
        records[record["component"]].append(record)
    return records


@pytest.mark.parametrize(
    ("component", "indexes"),
    [
        ("fields", lambda n: [java_hash([ord("a") + n]) % 5]),
        ("global", lambda n: [0]),
        ("custom", lambda n: range(n % 4)),
        ("direct", lambda n: [n % WORKERS]),
    ],
)
def test_every_worker_routes_alike(received, component, indexes):
    arrivals = Counter((record["values"][0], record["index"]) for record in received[component])
    assert arrivals == {(n, index): WORKERS for n in NUMBERS for index in indexes(n)}


@pytest.mark.parametrize("component", ["near", "shuffle", "weighed"])
def test_shuffles_stay_in_a_worker_that_has_an_idle_target(received, workers, worker_of, component):
    assert Counter(record["values"][0] for record in received[component]) == dict.fromkeys(NUMBERS, WORKERS)
    targets = tasks_of(workers, component)
    for sender in tasks_of(workers, "numbers"):
        local = [task for task in targets if worker_of[task] == worker_of[sender]]
        used = {record["task"] for record in received[component] if record["source_task"] == sender}
        assert used == set(local or targets)


def test_order_holds_across_streams_and_workers(topology):
    assert len({record["pid"] for record in topology.await_records(WORKERS, "drained")}) == WORKERS
    assert topology.records("disorder") == []


# Trees, cycles and children


def test_a_leaf_in_any_worker_settles_every_root_that_it_is_anchored_to(topology):
    assert topology.await_outcomes(10, "roots") == ([6, 7, 8, 9], [0, 1, 2, 3, 4, 5])


def test_a_cycle_runs_through_every_worker(topology):
    assert topology.await_outcomes(len(NUMBERS), "runners") == (list(NUMBERS), [])
    for n in NUMBERS:
        laps = [record for record in topology.records("lap") if record["n"] == n]
        assert [record["laps"] for record in laps] == list(range(10))
        assert len({record["pid"] for record in laps}) == WORKERS


def test_children_send_and_receive_across_workers(topology, workers, worker_of):
    acked, failed = topology.await_outcomes(8, "child")
    assert (list(map(int, acked)), list(map(int, failed))) == ([0, *range(2, 8)], [1])
    assert {worker_of[task] for task in tasks_of(workers, "label")} == set(workers)

    def arrivals(component, count):
        return topology.await_records(count, "received", component)

    labelled = [[n, f"né {n}", source] for n in range(8) if n != 1 for source in ("child", "java")] * WORKERS
    assert sorted(record["values"] for record in arrivals("labelled", len(labelled))) == sorted(labelled)
    plain = [[n, f"né {n}"] for n in range(8)] * WORKERS
    assert sorted(record["values"] for record in arrivals("java-sink", len(plain))) == sorted(plain)
    chosen = [(n, index) for n in range(8) for index in range(n % 4)]
    assert sorted((r["values"][0], r["index"]) for r in arrivals("child-custom", len(chosen))) == chosen


# Contexts


def test_the_workers_share_out_the_tasks(workers):
    listed = sorted(task for worker in workers.values() for task in worker["tasks"] if task > 0)
    assert listed == sorted(int(task) for task in next(iter(workers.values()))["components"] if task != "-1")
    assert all(-1 in worker["tasks"] for worker in workers.values())


@pytest.mark.usefixtures("received")
def test_a_task_runs_in_the_worker_that_lists_it(topology, worker_of):
    assert all(worker_of[record["task"]] == record["pid"] for record in topology.records("received"))


def test_a_worker_makes_only_its_own_components(workers):
    counted = set(tasks_of(workers, "counted"))
    assert all(worker["copies"] == len(counted & set(worker["tasks"])) for worker in workers.values())


def test_a_hook_starts_once_in_each_worker(topology, workers):
    hooks = sorted((record["pid"], record["port"]) for record in topology.records("hook"))
    assert hooks == sorted((pid, worker["port"]) for pid, worker in workers.items())
    assert len({port for _, port in hooks}) == WORKERS


def latest_surveys(topology, source):
    return {record["pid"]: record for record in topology.records("survey", source)}


def test_a_grouping_knows_where_its_targets_are(topology, workers, worker_of):
    topology.wait_for("every survey", lambda: len(latest_surveys(topology, "witness")) == WORKERS)
    node = topology.records("hook")[0]["node"]
    expected = {str(task): (node, workers[worker_of[task]]["port"]) for task in tasks_of(workers, "counted")}
    for survey in latest_surveys(topology, "witness").values():
        assert {task: (node, port) for task, (node, _, port) in survey["places"].items()} == expected
        assert all(host for _, host, _ in survey["places"].values())
