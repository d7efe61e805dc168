"""The Java components of e2e.scenarios.Counted, over again. The component's name says which one to be."""

import time

import storm
from journal import Journal


def run_spout(journal):
    remaining = list(range(12))
    while True:
        command = storm.readCommand()
        if command["command"] in ("ack", "fail"):
            journal.write(command["command"], id=command["id"])
        elif command["command"] == "next" and remaining:
            n = remaining.pop(0)
            if n % 2 == 1:
                storm.emitSpout([n], stream="odd")
                storm.readTaskIds()
            storm.emitSpout([n], id=n)
            storm.readTaskIds()
        else:
            time.sleep(0.02)
        storm.sync()


def run_bolt(journal):
    while True:
        tup = storm.readTuple()
        if tup.is_heartbeat_tuple():
            storm.sync()
        elif tup.stream == "__tick":
            journal.write("tick")
            storm.ack(tup)
        elif tup.stream == "odd":
            storm.ack(tup)
        elif tup.values[0] < 2:
            storm.reportError("too small")
            storm.fail(tup)
        else:
            storm.emitBolt(tup.values, stream="seen", anchors=[tup])
            storm.readTaskIds()
            storm.ack(tup)


conf, context = storm.initComponent()
(run_spout if context["componentid"].endswith("spout") else run_bolt)(Journal(conf, context))
