"""Seeded random graphs for the RandomGraphs scenario, and a model of what each must do.

A tuple is a key and the path that it has come by. Every choice that a component makes is a checksum of that
path, so only the task that a shuffle picks and the order among senders are left to the runtime.
"""

import random
import zlib
from collections import defaultdict, deque
from dataclasses import dataclass, field

LOOSE_GROUPINGS = ["shuffle", "local-or-shuffle", "none", "partial-key"]
GROUPINGS = [*LOOSE_GROUPINGS, "by-key", "by-path", "by-both", "all", "global", "custom"]
ROOTS_PER_TASK = 12
MAX_HOPS = 5
GATHERED = 3
DELIVERIES = range(100, 1200)


def roll(text, sides):
    return zlib.crc32(text.encode()) % sides


def java_hash(values):
    def of(value):
        return value if isinstance(value, int) else fold(map(ord, value), 0)

    def fold(parts, result):
        for part in parts:
            result = (31 * result + part + 2**31) % 2**32 - 2**31
        return result

    return fold(map(of, values), 1)


def make_component(rng, name):
    tasks = rng.randint(1, 4)
    streams = [
        {
            "id": stream,
            "direct": rng.random() < 0.2,
            "anchored": rng.random() < 0.8,
            "most": rng.randint(1, 3),
        }
        for stream in ["default", "left", "right"][: rng.randint(1, 3)]
    ]
    return {"id": name, "tasks": tasks, "executors": rng.randint(1, tasks), "streams": streams, "inputs": []}


def subscribe(rng, bolt, source, groupings):
    stream = rng.choice(source["streams"])
    if all((given["source"], given["stream"]) != (source["id"], stream["id"]) for given in bolt["inputs"]):
        grouping = "direct" if stream["direct"] else rng.choice(groupings)
        bolt["inputs"].append({"source": source["id"], "stream": stream["id"], "grouping": grouping})


def draw(rng, prefix):
    """A gathering bolt waits for all of its input, so its graph has neither replays nor feedback."""
    may_gather = rng.random() < 0.5
    spouts = [make_component(rng, f"{prefix}s{n}") for n in range(rng.randint(1, 2))]
    graph = [spout | {"roots": ROOTS_PER_TASK, "replays": not may_gather} for spout in spouts]
    for n in range(rng.randint(2, 5)):
        bolt = make_component(rng, f"{prefix}b{n}") | {"fails_one_in": rng.choice([0, 8, 40])}
        if may_gather and rng.random() < 0.4:
            bolt |= {"tasks": 1, "executors": 1, "gathers": 0}
        for _ in range(rng.randint(1, 3)):
            subscribe(
                rng, bolt, rng.choice(graph), [g for g in GROUPINGS if "gathers" not in bolt or g != "custom"]
            )
        graph.append(bolt)
    if not may_gather and rng.random() < 0.6:
        subscribe(rng, graph[len(spouts)], rng.choice(graph[len(spouts) :]), GROUPINGS)
    return graph


@dataclass
class Model:
    """Runs a graph on paper. It also tells each gathering bolt how many tuples to wait for."""

    graph: list
    deliveries: list = field(default_factory=list)  # bolt, task index (-1: any), source, stream, path
    roots: list = field(default_factory=list)
    failed: set = field(default_factory=set)
    queue: deque = field(default_factory=deque)
    gathered: dict = field(default_factory=lambda: defaultdict(list))

    def run(self):
        for spout in (component for component in self.graph if "roots" in component):
            for index in range(spout["tasks"]):
                for n in range(spout["roots"]):
                    self.start(spout, f"{spout['id']}.{index}-{n}")
        self.drain()
        for spout, root in [(spout, root) for spout, root in self.roots if root in self.failed]:
            if spout["replays"]:
                self.start(spout, f"{root}!")
        self.drain()
        for bolt in (component for component in self.graph if "gathers" in component):
            held = sorted(self.gathered[bolt["id"]], key=lambda item: item[0])
            bolt["gathers"] = len(held)
            for first in range(0, len(held), GATHERED):
                group = held[first : first + GATHERED]
                self.answer(bolt, group[0][0], frozenset().union(*(roots for _, roots in group)))
            self.drain()
        return self

    def start(self, spout, root):
        stream = spout["streams"][roll(root, len(spout["streams"]))]
        if stream["anchored"]:
            self.roots.append((spout, root))
        self.emit(spout, stream, root, frozenset([root] if stream["anchored"] else []), is_root=True)

    def emit(self, source, stream, path, roots, is_root=False):
        inputs = [
            (bolt, given["grouping"])
            for bolt in self.graph
            for given in bolt["inputs"]
            if (given["source"], given["stream"]) == (source["id"], stream["id"])
        ]
        if stream["direct"]:
            if is_root and roots and not inputs:
                self.roots.pop()  # there is no task to name
            inputs = [inputs[roll(path, len(inputs))]] if inputs else []
        for bolt, grouping in inputs:
            for index in choose(grouping, bolt["tasks"], roll(path, 1000), path):
                self.queue.append((bolt, (bolt["id"], index, source["id"], stream["id"], path), roots))

    def drain(self):
        while self.queue and len(self.deliveries) < DELIVERIES.stop:
            bolt, delivery, roots = self.queue.popleft()
            self.deliveries.append(delivery)
            path = f"{delivery[-1]}/{bolt['id']}.{delivery[1]}"
            if "gathers" in bolt:
                self.gathered[bolt["id"]].append((path, roots))
            else:
                self.answer(bolt, path, roots)

    def answer(self, bolt, path, roots):
        for stream in bolt["streams"] if path.count("/") < MAX_HOPS else []:
            for n in range(roll(path + stream["id"], stream["most"] + 1)):
                self.emit(
                    bolt, stream, f"{path}:{stream['id']}{n}", roots if stream["anchored"] else frozenset()
                )
        if bolt["fails_one_in"] and roll(path, bolt["fails_one_in"]) == 0:
            self.failed |= roots


def choose(grouping, tasks, key, path):
    keys = {"by-key": [key], "by-path": [path], "by-both": [path, key]}
    if grouping in keys:
        return [java_hash(keys[grouping]) % tasks]
    chosen = {"all": range(tasks), "global": [0], "custom": range(key % (tasks + 1)), "direct": [key % tasks]}
    return chosen.get(grouping, [-1])


def model_of(seed):
    """The first graph of the seed that is neither idle nor huge."""
    rng = random.Random(seed)
    while len((model := Model(draw(rng, f"g{seed}")).run()).deliveries) not in DELIVERIES:
        pass
    return model
