"""A spout of 10 numbers, or a bolt that fails the first two with an error each and emits the others."""

from wire import Child, emit, send

child = Child()
stream = child.conf["e2e.stream"]
if not child.context["source->stream->grouping"]:
    for n in child.one_turn_each(range(10)):
        emit([n], id=n, stream=stream)
for message in child.tuples():
    [n] = message["tuple"]
    if n < 2:
        send("error", msg=f"{n}: {child.conf['e2e.error']}")
    else:
        emit([n])
    send("fail" if n < 2 else "ack", id=message["id"])
