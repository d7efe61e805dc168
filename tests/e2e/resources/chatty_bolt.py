"""Relays tuples, logs a detail on each tick, and leaves a process behind in a session of its own."""

import subprocess

from wire import Child, emit, send

child = Child()
quiet = subprocess.DEVNULL
stray = subprocess.Popen(["sleep", "600"], stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)
child.journal.write("stray", stray=stray.pid)

for message in child.tuples():
    if message["stream"] == "__tick":
        send("log", msg="a child's detail", level=1)
    else:
        emit(message["tuple"], anchors=[message["id"]])
    send("ack", id=message["id"])
