"""Takes a millisecond for each tuple."""

import time

from wire import Child, send

child = Child()
for count, message in enumerate(child.tuples(), start=1):
    time.sleep(0.001)
    send("ack", id=message["id"])
    if count % 500 == 0:
        child.journal.write("progress", count=count)
