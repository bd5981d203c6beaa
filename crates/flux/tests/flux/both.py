"""The components of both.yaml. They note whatever does not depend on timing or on task numbers."""

import json
import sys
from collections import Counter

from pystorm import BatchingBolt, Bolt, Spout


def note(component, *words):
    with open(component.storm_conf["notes"], "a") as notes:
        notes.write(" ".join(map(str, words)) + "\n")


def tasks(context, name):
    return sorted(int(task) for task, of in context["task->component"].items() if of == name)


def index(component):
    return tasks(component.context, component.component_name).index(component.task_id)


def note_place(component):
    context = component.context
    for key in ["stream->outputfields", "stream->target->grouping"]:
        own = {stream: value for stream, value in context[key].items() if stream[:2] != "__"}
        note(component, component.component_name, key, json.dumps(own, sort_keys=True))
    for key in ["source->stream->grouping", "source->stream->fields"]:
        own = {source: value for source, value in context[key].items() if source[:2] != "__"}
        note(component, component.component_name, key, json.dumps(own, sort_keys=True))


class Lines(Spout):
    """Each line is emitted with the number of its try."""

    def initialize(self, conf, context):
        self.left, self.pending = list(range(conf["count"])), 0
        note(self, "name", conf["topology.name"])
        note_place(self)

    def send(self, number, attempt):
        self.pending += 1
        self.emit([f"rain é{number % 7} {number}", [number, attempt]], tup_id=f"{number}/{attempt}")

    def next_tuple(self):
        if self.left and self.pending < 1000:
            assert self.pending < self.storm_conf.get("topology.max.spout.pending", 1000)
            self.send(self.left.pop(), 0)

    def ack(self, tup_id):
        self.pending -= 1
        note(self, "ack", tup_id)
        if not self.pending and not self.left:
            note(self, "done")

    def fail(self, tup_id):
        self.pending -= 1
        note(self, "fail", tup_id)
        self.send(int(tup_id.split("/")[0]), 1)


class Split(Bolt):
    def initialize(self, conf, context):
        note_place(self)

    def process(self, tup):
        number, attempt = tup.values.n
        for word in tup.values.line.split():
            self.emit([word, number, attempt])
        chosen = tasks(self.context, "chosen")
        # Storm 2.8.3 dies of a task number that fits in 32 bits, and drops the higher ones.
        self.emit([number], stream="direct", direct_task=2**32 + chosen[number % 2])
        reached = self.emit([number, attempt], stream="numbers", need_task_ids=True)
        names = sorted(self.context["task->component"][str(task)] for task in reached)
        note(self, "reached", number, names)


class Count(Bolt):
    def initialize(self, conf, context):
        self.counts = Counter()
        note_place(self)

    def process(self, tup):
        self.counts[tup.values.word] += 1
        note(self, "word", tup.values.word, self.counts[tup.values.word])


class Sign(Bolt):
    def process(self, tup):
        note(self, self.component_name, index(self), tup.component, tup.stream, *tup.values)


class Judge(Bolt):
    auto_ack = False

    def process(self, tup):
        number, attempt = tup.values
        (self.fail if number % 10 == 0 and attempt == 0 else self.ack)(tup)


class Batch(BatchingBolt):
    ticks_between_batches = 0

    def process_batch(self, key, tups):
        for tup in tups:
            note(self, "batched", *tup.values)


if __name__ == "__main__":
    globals()[sys.argv[1]]().run()
