"""Components on Storm's own storm.py. The first argument names the class."""

import sys

import storm


class Lines(storm.Spout):
    def initialize(self, conf, context):
        self.left = dict(enumerate(conf["lines"]))
        self.pending = {}

    def nextTuple(self):
        if self.left:
            key, line = self.left.popitem()
            self.pending[key] = line
            storm.log(f"sent to {storm.emit([line], id=key)}")
        elif not self.pending:
            sys.exit(0)

    def ack(self, id):
        del self.pending[id]


class Split(storm.BasicBolt):
    def process(self, tup):
        for word in tup.values[0].split():
            storm.emit([word])


if __name__ == "__main__":
    globals()[sys.argv[1]]().run()
