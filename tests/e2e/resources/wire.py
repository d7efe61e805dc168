"""The multilang protocol with no safeguards, for children that must see or send exact bytes."""

import json
import os
import sys
import time
from pathlib import Path

from journal import Journal


def read_frame():
    lines = []
    while (line := sys.stdin.buffer.readline()) != b"end\n":
        if not line:
            sys.exit()
        lines.append(line)
    return b"".join(lines).decode("utf-8")


def send_frame(text):
    sys.stdout.buffer.write(text.encode("utf-8") + b"\nend\n")
    sys.stdout.buffer.flush()


def send(command, **details):
    send_frame(json.dumps({"command": command, **details}))


def emit(values, **details):
    send("emit", tuple=values, need_task_ids=False, **details)


class Child:
    """Creating one answers the handshake."""

    def __init__(self):
        handshake = json.loads(read_frame())
        self.conf, self.context = handshake["conf"], handshake["context"]
        self.journal = Journal(self.conf, self.context)
        self.life = self.journal.next_life()
        self.frame = None
        Path(handshake["pidDir"], str(os.getpid())).touch()
        send_frame(json.dumps({"pid": os.getpid()}))
        self.journal.write("start", worker=os.getppid(), seconds=time.monotonic())

    def tuples(self):
        """Yields a bolt's inputs and answers its heartbeats."""
        while True:
            self.frame = read_frame()
            message = json.loads(self.frame)
            if message["stream"] == "__heartbeat":
                send("sync")
            else:
                yield message

    def turns(self):
        """Yields a spout's commands, records its acks and fails, and ends each turn."""
        while True:
            message = json.loads(read_frame())
            if message["command"] in ("ack", "fail"):
                self.journal.write(message["command"], id=message["id"])
            yield message["command"]
            send("sync")

    def one_turn_each(self, items):
        """Yields one of `items` for each `next` command, then idles for ever."""
        remaining = list(items)
        for command in self.turns():
            if command == "next" and remaining:
                yield remaining.pop(0)
            elif command == "next":
                time.sleep(0.02)

    def tasks_of(self, component):
        return sorted(
            int(task) for task, name in self.context["task->component"].items() if name == component
        )
