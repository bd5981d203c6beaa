"""What topologies/statuses.yaml does, on Bytewax, as fast as we know how to make it.

It has a process for each core, whole batches in each operator, counts that are combined before the
exchange, and no recovery. Its pattern finds every field, but the time stays text.
"""

import json
import os
import re
import socket
import time
from collections import Counter
from multiprocessing import Process

import bytewax.operators as op
from bytewax.dataflow import Dataflow
from bytewax.inputs import DynamicSource, StatelessSourcePartition
from bytewax.run import cli_main

BATCH_BYTES = 1 << 18
LINE = re.compile(
    r'(\S+) \S+ (\S+) \[([^]]+)\] "(\S+) (\S+) [^"]*" (\d{3}) (\S+) "([^"]*)" "([^"]*)"'
)


class Piece(StatelessSourcePartition[str]):
    """The lines that start in one worker's share of the file's bytes."""

    def __init__(self, path: str, worker: int, workers: int) -> None:
        size = os.path.getsize(path)
        self.file = open(path, "rb")  # noqa: SIM115 - it is read until the run ends
        self.end = size * (worker + 1) // workers
        if worker > 0:
            self.file.seek(size * worker // workers - 1)
            self.file.readline()

    def next_batch(self) -> list[str]:
        left = self.end - self.file.tell()
        if left <= 0:
            raise StopIteration
        block = self.file.read(min(left, BATCH_BYTES) - 1) + self.file.readline()
        return block.decode().splitlines()


class Log(DynamicSource[str]):
    def build(self, step_id: str, worker_index: int, worker_count: int) -> Piece:
        return Piece(os.environ["INPUT"], worker_index, worker_count)


def count_batch(lines: list[str]) -> list[tuple[str, int]]:
    requests = filter(None, map(LINE.match, lines))
    pages = (r for r in requests if r[4] == "GET" and not r[5].startswith("/static/"))
    return list(Counter(page[6] for page in pages).items())


def print_total(step_id: str, count: tuple[str, int]) -> None:
    # In one write, or the processes' lines would mix.
    line = json.dumps({"status": int(count[0]), "requests": count[1]}) + "\n"
    os.write(1, line.encode())


def work(process: int, addresses: list[str]) -> None:
    flow = Dataflow("statuses")
    counts = op.flat_map_batch("count", op.input("log", flow, Log()), count_batch)
    totals = op.reduce_final("total", counts, lambda a, b: a + b)
    op.inspect("print", totals, print_total)
    cli_main(flow, process_id=process, addresses=addresses)


def free_address() -> str:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"127.0.0.1:{listener.getsockname()[1]}"


def main() -> None:
    addresses = [free_address() for _ in range(os.cpu_count() or 1)]
    workers = [Process(target=work, args=(n, addresses)) for n in range(len(addresses))]
    for worker in workers:
        worker.start()
        # One that finds an earlier one not listening yet says so on standard output, and pauses.
        time.sleep(0.05)
    for worker in workers:
        worker.join()
    raise SystemExit(any(worker.exitcode for worker in workers))


if __name__ == "__main__":
    main()
