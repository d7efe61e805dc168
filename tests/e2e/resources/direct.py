#!/usr/bin/env python3
"""As a spout or as a bolt, sends the number n directly to target n modulo the number of targets."""

import sys

from wire import Child, send

child = Child()


def emit_direct(n, component, **details):
    targets = child.tasks_of(component)
    # need_task_ids is left on: a direct emit gets no reply, and this child would choke on one.
    send("emit", stream="chosen", task=targets[n % len(targets)], tuple=[n], **details)


if sys.argv[1] == "spout":
    for n in child.one_turn_each(range(12)):
        emit_direct(n, "middle", id=n)
else:
    for message in child.tuples():
        emit_direct(message["tuple"][0], "last", anchors=message["id"])
        send("ack", id=message["id"])
