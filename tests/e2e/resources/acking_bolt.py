"""Acks each input. The first child to get e2e.poison raises an error instead."""

from wire import Child, send

child = Child()
for received in child.tuples():
    if received["tuple"] == [child.conf.get("e2e.poison")] and child.life == 1:
        raise ValueError("poisoned")
    send("ack", id=received["id"])
