"""A word count on pystorm. Each component notes its progress in a file of its own."""

import random
import string
import sys
import time
from collections import Counter
from itertools import count
from typing import Any

from pystorm import Bolt, Component, ReliableSpout, Tuple

NOTE_EVERY = 1000


def note(component: Component, words: int) -> None:
    if words % NOTE_EVERY == 0:
        name = f"{component.component_name}-{component.task_id}"
        with open(f"{component.storm_conf['progress']}/{name}", "a") as file:
            file.write(f"{time.monotonic()} {words}\n")


class Sentences(ReliableSpout):
    def initialize(self, conf: Any, context: Any) -> None:
        draw = random.Random(1)
        letters = string.ascii_lowercase
        words = ["".join(draw.choices(letters, k=draw.randint(3, 10))) for _ in range(10_000)]
        self.sentences = [" ".join(draw.choices(words, k=10)) for _ in range(65_536)]
        self.ids, self.words = count(), 0

    def next_tuple(self) -> None:
        number = next(self.ids)
        self.emit([self.sentences[number % len(self.sentences)]], tup_id=number)

    def ack(self, tup_id: int) -> None:
        super().ack(tup_id)
        self.words += 10
        note(self, self.words)


class Split(Bolt):
    def process(self, tup: Tuple) -> None:
        for word in tup.values.sentence.split():
            self.emit([word])


class Count(Bolt):
    def initialize(self, conf: Any, context: Any) -> None:
        self.counts: Counter[str] = Counter()
        self.words = 0

    def process(self, tup: Tuple) -> None:
        word = tup.values.word
        self.counts[word] += 1
        self.emit([word, self.counts[word]])
        self.words += 1
        note(self, self.words)


if __name__ == "__main__":
    globals()[sys.argv[1]]().run()
