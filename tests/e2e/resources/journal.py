"""The children's side of the journal that e2e.kit.Journal describes."""

import json
import os
from pathlib import Path


class Journal:
    def __init__(self, conf, context):
        self.path = Path(conf["e2e.directory"], "journal.jsonl")
        self.component = context["componentid"]
        self.author = {"component": self.component, "task": context["taskid"], "pid": os.getpid()}

    def write(self, kind, **details):
        with self.path.open("ab", buffering=0) as file:
            file.write(json.dumps({"kind": kind, **self.author, **details}).encode() + b"\n")

    def next_life(self):
        """Returns 1 in a task's first child, 2 in its successor, and so on."""
        with self.path.with_name(f"lives-{self.author['task']}").open("ab") as lives:
            lives.write(b".")
            return lives.tell()
