"""The multilang half of the scenario Watched."""

import itertools
import sys
import time

from wire import Child, emit, send

child = Child()
if sys.argv[1] == "spout":
    numbers = itertools.count()
    for command in child.turns():
        if command == "next":
            n = next(numbers)
            emit([n], id=f"id-{n}")
            time.sleep(0.02)
else:
    for received in child.tuples():
        if received["tuple"][0] % 4 == 3:
            send("fail", id=received["id"])
        else:
            emit(received["tuple"], anchors=[received["id"]])
            send("ack", id=received["id"])
