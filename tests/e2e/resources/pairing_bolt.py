"""Emits one tuple for each two inputs, anchored to both."""

from wire import Child, emit, send

inputs = Child().tuples()
for first, second in zip(inputs, inputs, strict=True):
    emit(first["tuple"], anchors=[first["id"], second["id"]])
    send("ack", id=first["id"])
    send("ack", id=second["id"])
