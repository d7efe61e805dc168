"""Acks everything, and complains of the first tuples. With `e2e.crash` it dies instead."""

from wire import Child, send

child = Child()
if child.conf.get("e2e.crash"):
    raise KeyError("no such word")
send("log", msg=f"life {child.life} begins\nin \x1b[31mred")
for message in child.tuples():
    n = message["tuple"][0]
    if n < 2:
        send("error", msg=f"cannot digest {n}\n\x1b[2J")
    send("ack", id=message["id"])
