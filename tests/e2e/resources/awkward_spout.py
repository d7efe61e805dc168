"""Emits numbered tuples with awkward values: `e2e.count` of them, or for ever in bursts of `e2e.burst`."""

import itertools

from wire import Child, emit

child = Child()
burst = child.conf.get("e2e.burst", 1)
count = child.conf.get("e2e.count")
turns = itertools.count() if count is None else iter(range(count))
for command in child.turns():
    turn = next(turns, None) if command == "next" else None
    if turn is not None:
        for n in range(turn * burst, (turn + 1) * burst):
            emit([n, "red\x1b[31m\x9b", 10**30], id=n)
        emit([turn], stream="turns")
