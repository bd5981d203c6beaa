"""A streamparse topology. As a program, it prints the Flux that `sparse run` would."""

import sys
from collections import Counter
from itertools import count

from ruamel.yaml import YAML
from streamparse import Bolt, Grouping, ReliableSpout, Stream, Topology


class Words(ReliableSpout):
    outputs = (Stream(fields=["word"], name="animals"),)

    def initialize(self, conf, context):
        self.ids = count()

    def next_tuple(self):
        number = next(self.ids)
        self.emit([["dog", "cat"][number % 2]], tup_id=number, stream="animals")


class Count(Bolt):
    def initialize(self, conf, context):
        self.counts = Counter()

    def process(self, tup):
        word = tup.values.word
        self.counts[word] += 1
        if self.counts[word] == self.storm_conf["milestone"]:
            self.log(f"{word} has come {self.counts[word]} times")


if __name__ == "__main__":
    import words as module

    class WordCount(Topology):
        words = module.Words.spec()
        count = module.Count.spec(
            inputs={words["animals"]: Grouping.fields("word")}, par=2, config={"milestone": 100}
        )

    yaml = YAML(typ="safe", pure=True)
    yaml.default_flow_style = False
    yaml.dump(WordCount.to_flux_dict("words"), sys.stdout)
