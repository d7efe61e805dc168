"""A spout on Storm's own storm.py, with numbers as message ids."""

import time

import storm
from journal import Journal


class Numbers(storm.Spout):
    def initialize(self, conf, context):
        self.journal = Journal(conf, context)
        self.remaining = list(range(10))

    def nextTuple(self):
        if self.remaining:
            n = self.remaining.pop(0)
            self.journal.write("emitted", tasks=storm.emit([n, "żółć 😀"], id=n))
        else:
            time.sleep(0.02)

    def ack(self, message_id):
        self.journal.write("ack", id=message_id)

    def fail(self, message_id):
        self.journal.write("fail", id=message_id)


Numbers().run()
