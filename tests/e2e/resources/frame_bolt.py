"""Records the text of each input."""

from wire import Child, send

child = Child()
for message in child.tuples():
    child.journal.write(
        "frame",
        text=child.frame,
        index=child.tasks_of(child.journal.component).index(child.context["taskid"]),
    )
    send("ack", id=message["id"])
