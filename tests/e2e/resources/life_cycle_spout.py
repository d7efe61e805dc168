"""Records each change of command."""

import itertools
import time

from wire import Child

child = Child()
for command, repeats in itertools.groupby(child.turns()):
    child.journal.write("call", name=command)
    for _ in repeats:
        time.sleep(0.02)
