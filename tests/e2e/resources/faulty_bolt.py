"""Squares numbers, with the fault that its component is named after."""

import itertools
import os
import signal
import sys
import time

from wire import Child, emit, send

BATCH = 4
BACKLOG = 200
child = Child()
fault = child.journal.component


def square(message):
    n = message["tuple"][0]
    values = {"too-few": [n], "too-many": [n, n * n, "extra"]}.get(fault, [n, n * n])
    if fault == "printer":
        print(f"debugging {n}", flush=True)
    if fault == "flooder":
        sys.stderr.write(f"{'flood ' * 20}\n" * 5000)
    emit(values, anchors=["12345" if fault == "bad-anchor" else message["id"]])
    send("ack", id=message["id"])
    if fault == "double-acker":
        send("ack", id=message["id"])


def die_holding_all_but_the_first(inputs):
    square(next(inputs))
    list(itertools.islice(inputs, BATCH - 1))
    if fault == "crasher":
        os.kill(os.getpid(), signal.SIGKILL)
    if fault == "hanger":
        signal.pause()
    sys.exit(0)


def work_silently_through_the_backlog(inputs):
    """For longer than the time-out, only answers to heartbeats show that this child is alive."""
    pause = 1.5 * child.conf["topology.subprocess.timeout.secs"] / BACKLOG
    held = []
    for message in itertools.islice(inputs, BACKLOG):
        time.sleep(pause)
        held.append(message)
    for message in held:
        square(message)


inputs = child.tuples()
if fault == "crash-looper":
    sys.exit(1)
if fault in ("crasher", "quitter", "hanger") and child.life == 1:
    die_holding_all_but_the_first(inputs)
if fault == "backlogged":
    work_silently_through_the_backlog(inputs)
for message in inputs:
    square(message)
