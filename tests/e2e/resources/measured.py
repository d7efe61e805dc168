"""A spout of 1 to 4 and a bolt, which each add every number to the metric "v1.child"."""

from wire import Child, emit, send

child = Child()
if child.context["componentid"].endswith("spout"):
    for n in child.one_turn_each(range(1, 5)):
        send("metrics", name="v1.child", params=n)
        emit([n], id=n)
else:
    for message in child.tuples():
        send("metrics", name="v1.child", params=message["tuple"][0])
        send("ack", id=message["id"])
