"""Records its surroundings and its inputs, and relays all but ticks."""

import os
import sys

from wire import Child, emit, send

child = Child()
child.journal.write(
    "surroundings",
    context=child.context,
    setting=child.conf.get("e2e.setting"),
    variable=os.environ.get("E2E_VARIABLE"),
    arguments=sys.argv[1:],
    in_resources=os.path.exists("storm.py"),
)
send("log", msg=f"greetings from {child.journal.component}", level=3)
if child.journal.component == "raw":
    send("error", msg="reported, not fatal")

for message in child.tuples():
    child.journal.write("received", values=message["tuple"], message=message)
    if message["stream"] != "__tick":
        emit(message["tuple"], anchors=[message["id"]])
    send("ack", id=message["id"])
