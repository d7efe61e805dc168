"""A pystorm bolt. It fails the number 3 and labels the rest, reading its fields by name."""

from pystorm import Bolt


class Label(Bolt):
    auto_ack = False

    def process(self, tup):
        if tup.values.n == 3:
            self.fail(tup)
        else:
            self.emit([tup.values.n, tup.values.text, tup.component])
            self.ack(tup)


Label().run()
