"""Emits [0], [1], and so on, up to e2e.count."""

from wire import Child, emit

child = Child()
for n in child.one_turn_each(range(child.conf["e2e.count"])):
    emit([n], id=n)
