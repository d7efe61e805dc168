"""`child.py spout` emits one tuple and then idles. `child.py sink FILE` writes its time of arrival."""

import json
import os
import sys
import time
from collections.abc import Iterator
from typing import Any


def messages() -> Iterator[Any]:
    text = ""
    for line in sys.stdin:
        if line == "end\n":
            yield json.loads(text)
            text = ""
        else:
            text += line


def send(**message: object) -> None:
    sys.stdout.write(f"{json.dumps(message)}\nend\n")
    sys.stdout.flush()


def spout(commands: Iterator[Any]) -> None:
    emitted = False
    for command in commands:
        if command["command"] == "next" and not emitted:
            send(command="emit", id=1, tuple=[1], need_task_ids=False)
            emitted = True
        send(command="sync")


def sink(tuples: Iterator[Any]) -> None:
    for received in tuples:
        if received["stream"] == "__heartbeat":
            send(command="sync")
            continue
        with open(sys.argv[2], "w") as arrival:
            arrival.write(str(time.monotonic()))
        send(command="ack", id=received["id"])


incoming = messages()
open(os.path.join(next(incoming)["pidDir"], str(os.getpid())), "w").close()
send(pid=os.getpid())
(spout if sys.argv[1] == "spout" else sink)(incoming)
