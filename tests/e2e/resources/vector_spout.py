"""Emits the text of each hash vector unparsed, behind its line number."""

import json
from pathlib import Path

from wire import Child, send_frame

child = Child()
vectors = [json.loads(line) for line in Path("fields-hash.jsonl").read_bytes().splitlines()]
for line, vector in child.one_turn_each(enumerate(vectors)):
    if keys := len(vector["types"]):
        send_frame(
            f'{{"command":"emit","id":{line},"stream":"keys-{keys}","need_task_ids":false,'
            f'"tuple":[{line},{vector["json"][1:]}}}'
        )
