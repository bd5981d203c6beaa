"""pystorm components. The first argument names the class."""

import os
import signal
import sys
import time

from pystorm import BatchingBolt, Bolt, ReliableSpout, Spout, TicklessBatchingBolt


def first_time(component, name="marker"):
    """True for only one of the children that share the test's directory."""
    try:
        open(os.path.join(component.storm_conf["scratch"], name), "x").close()
    except FileExistsError:
        return False
    return True


class Numbers(Spout):
    """Emits `count` numbers, logs what becomes of each, and exits."""

    def initialize(self, conf, context):
        self.left = list(range(conf["count"]))
        self.pending = 0

    def next_tuple(self):
        if self.left:
            number = self.left.pop(0)
            self.pending += 1
            self.emit([number], tup_id={"number": number, "large": 2**100})
        elif not self.pending:
            sys.exit(0)

    def ack(self, tup_id, outcome="acked"):
        assert tup_id["large"] == 2**100
        self.pending -= 1
        self.log(f"{outcome} {tup_id['number']}")

    def fail(self, tup_id):
        self.ack(tup_id, "failed")


class Reliable(ReliableSpout):
    def initialize(self, conf, context):
        self.left = list(range(conf["count"]))

    def next_tuple(self):
        if self.left:
            number = self.left.pop(0)
            self.emit([number], tup_id=number)
        elif not self.unacked_tuples:
            sys.exit(0)


class CrashingSpout(Numbers):
    def next_tuple(self):
        if len(self.left) == 5 and first_time(self):
            raise ValueError("the spout broke")
        super().next_tuple()


class HangingSpout(Numbers):
    def next_tuple(self):
        if len(self.left) == 5 and first_time(self):
            time.sleep(600)
        super().next_tuple()


class Hooks(Spout):
    def activate(self):
        self.emit(["activate"])

    def deactivate(self):
        self.log("deactivated")

    def next_tuple(self):
        pass


class Echo(Bolt):
    def process(self, tup):
        self.emit(tup.values)


class Split(Bolt):
    def process(self, tup):
        for word in tup.values.line.split():
            self.emit([word])
            self.report_metric("words", 1)


class Describe(Bolt):
    def process(self, tup):
        origin = [tup.component, tup.stream, tup.task, tup.values._asdict()]
        self.emit([self.storm_conf, self.context, origin, os.environ["GREETING"]])


class Route(Bolt):
    def process(self, tup):
        (number,) = tup.values
        names = self.context["task->component"]
        readers = sorted(int(task) for task in names if names[task] == "chosen")
        self.emit([number], stream="direct", direct_task=readers[number % len(readers)])
        tasks = self.emit([number], stream="spread", need_task_ids=True)
        self.emit([number, sorted(tasks)])


class Sign(Bolt):
    def process(self, tup):
        self.emit([tup.values[0], self.component_name, self.task_id])


class Sum(BatchingBolt):
    def group_key(self, tup):
        return tup.values[0] % 2

    def process_batch(self, key, tups):
        self.emit([key, sum(tup.values[0] for tup in tups)])


class TicklessSum(TicklessBatchingBolt, Sum):
    secs_between_batches = 0.1


class Ticks(Bolt):
    def process(self, tup):
        pass

    def process_tick(self, tup):
        self.emit([tup.task, tup.values[0]])


class FailOnce(Echo):
    def process(self, tup):
        super().process(tup)
        if tup.values[0] % 10 == 3 and first_time(self, str(tup.values[0])):
            self.fail(tup)


class FailThenEmit(Bolt):
    def process(self, tup):
        self.fail(tup)
        self.emit(tup.values)


class Freeze(Echo):
    """The first child to hold ten tuples is stopped."""

    auto_ack = False

    def initialize(self, conf, context):
        self.held = []

    def process(self, tup):
        if os.path.exists(os.path.join(self.storm_conf["scratch"], "marker")):
            super().process(tup)
            self.ack(tup)
            return
        self.held.append(tup)
        if len(self.held) == 10 and first_time(self):
            self.log(f"freezing {os.getpid()}")
            os.kill(os.getpid(), signal.SIGSTOP)


class SlowStart(Echo):
    def initialize(self, conf, context):
        self.log("initializing")
        time.sleep(3)


class Noisy(Echo):
    def process(self, tup):
        print("hello", flush=True)
        print("{no newline", end="", flush=True)
        if tup.values[0] == 0:
            sys.stderr.write("x" * 1_000_000 + "\nthe last of it\n")
        super().process(tup)


class Poisoned(Echo):
    """Emits first, so that a second try would show."""

    def process(self, tup):
        self.emit(tup.values, anchors=None if self.storm_conf["anchors"] else [])
        if tup.values[0] == 7:
            raise ValueError("seven is bad")
        if tup.values[0] == 11:
            os.kill(os.getpid(), signal.SIGKILL)
        if tup.values[0] == 15 and first_time(self):
            os._exit(3)
        if tup.values[0] == 17 and first_time(self, "failed"):
            self.fail(tup)


class Hoard(Bolt):
    auto_ack = False

    def process(self, tup):
        self.emit(tup.values)


class Flood(Bolt):
    def process(self, tup):
        for number in range(tup.values[0]):
            self.emit([number])


if __name__ == "__main__":
    globals()[sys.argv[1]]().run()
