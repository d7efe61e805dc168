"""As much of Storm's multilang protocol as this example needs."""

import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Message = dict[str, Any]


def send(**message: object) -> None:
    print(json.dumps(message), "end", sep="\n", flush=True)


def emit(*values: object, **options: object) -> None:
    send(command="emit", tuple=values, need_task_ids=False, **options)


def _read() -> Iterator[Message]:
    text = b""
    for line in sys.stdin.buffer:
        if line == b"end\n":
            yield json.loads(text)
            text = b""
        else:
            text += line


def messages() -> Iterator[Message]:
    """What the worker sends after the handshake."""
    for message in _read():
        if "pidDir" in message:
            Path(message["pidDir"], str(os.getpid())).touch()
            send(pid=os.getpid())
        else:
            yield message


def tuples() -> Iterator[Message]:
    """A bolt's input. Each tuple is acked when the loop asks for the next."""
    for message in messages():
        if message["stream"] == "__heartbeat":
            send(command="sync")
        else:
            yield message
            send(command="ack", id=message["id"])
