"""A spout or a bolt, by what it is sent, for the serializer of e2e.scenarios.OwnSerializer."""

import os
import sys
from pathlib import Path

from journal import Journal


def send(command, message_id="", anchor="", value=""):
    print(command, message_id, anchor, value, sep="\t", flush=True)


sys.stdin.reconfigure(encoding="utf-8")
sys.stdout.reconfigure(encoding="utf-8")
lines = (line.rstrip("\n").split("\t") for line in sys.stdin)
pid_dir, directory, component, task = next(lines)
journal = Journal({"e2e.directory": directory}, {"componentid": component, "taskid": int(task)})
Path(pid_dir, str(os.getpid())).touch()
send(os.getpid())

words = ["one", "żółć", "refused"]
for kind, message_id, value in lines:
    if kind == "default" and value == "refused":
        send("fail", message_id)
    elif kind == "default":
        send("emit", anchor=message_id, value=value.upper())
        send("ack", message_id)
    else:
        if kind == "next" and words:
            word = words.pop(0)
            send("emit", word, value=word)
        elif kind in {"ack", "fail"}:
            journal.write(kind, id=message_id)
        send("sync")
