"""The Python twins of e2e.recovery.Numbers and Tally, on Storm's own library."""

import os
import sys
import time

import storm


class Numbers(storm.Spout):
    def run(self):
        storm.MODE = storm.Spout
        conf, _ = storm.initComponent()
        position = 0
        while True:
            message = storm.readCommand()
            if message["command"] == "snapshot":
                storm.sendMsgToParent({"command": "snapshot", "state": position})
            elif message["command"] == "restore":
                position = message["state"]
                storm.log(f"restored the position {position}")
            elif message["command"] == "next" and position < os.stat(conf["e2e.gate"]).st_size:
                time.sleep(0.001)
                storm.emit([position % 10, position], id=position)
                position += 1
            storm.sync()


class Forgetful(storm.BasicBolt):
    def initialize(self, conf, context):
        self.counts = {}

    def process(self, tup):
        key, number = tup.values[0], tup.values[-1]
        self.counts[str(key)] = self.counts.get(str(key), 0) + 1
        storm.emit([number, self.counts[str(key)]])


class Tally(Forgetful):
    def process(self, tup):
        if tup.stream == "__snapshot":
            storm.sendMsgToParent({"command": "snapshot", "state": self.counts})
        elif tup.stream == "__restore":
            self.counts = tup.values[0]
            storm.log(f"restored {sum(self.counts.values())} numbers")
        else:
            super().process(tup)


{"numbers": Numbers, "tally": Tally, "forgetful": Forgetful}[sys.argv[1]]().run()
