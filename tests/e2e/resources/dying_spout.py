"""Emits one tuple in each life, and ends its first life with that tuple pending."""

import sys

from wire import Child, emit

child = Child()
for step in child.one_turn_each(["emit", "exit"]):
    if step == "emit":
        emit([child.life], id=f"life {child.life}")
    elif child.life == 1:
        sys.exit(1)
