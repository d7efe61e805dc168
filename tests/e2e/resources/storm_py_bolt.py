"""A bolt on Storm's own storm.py. It fails the number 1 and labels the rest."""

import storm
from journal import Journal


class Label(storm.Bolt):
    def initialize(self, conf, context):
        self.journal = Journal(conf, context)

    def process(self, tup):
        if tup.values[0] == 1:
            storm.fail(tup)
        else:
            self.journal.write("emitted", tasks=storm.emit([*tup.values, tup.component], anchors=[tup]))
            storm.ack(tup)


Label().run()
