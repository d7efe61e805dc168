"""Emits eight numbers, each with a text and with itself as the message id."""

from wire import Child, emit

for n in Child().one_turn_each(range(8)):
    emit([n, f"né {n}"], id=n)
