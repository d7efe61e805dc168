"""A pystorm spout, with objects as message ids."""

import time

from journal import Journal
from pystorm import Spout


class Numbers(Spout):
    def initialize(self, conf, context):
        self.journal = Journal(conf, context)
        self.remaining = list(range(10))

    def next_tuple(self):
        if self.remaining:
            n = self.remaining.pop(0)
            self.journal.write(
                "emitted", tasks=self.emit([n, "żółć 😀"], tup_id={"n": [n]}, need_task_ids=True)
            )
        else:
            time.sleep(0.02)

    def ack(self, tup_id):
        self.journal.write("ack", id=tup_id)

    def fail(self, tup_id):
        self.journal.write("fail", id=tup_id)


Numbers().run()
