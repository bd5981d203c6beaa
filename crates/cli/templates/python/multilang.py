"""Enough of Storm's multilang protocol for a plain bolt, with the names that pystorm has."""

import json
import os
import sys
import traceback
from collections import namedtuple
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple


class Tuple(NamedTuple):
    id: str
    component: str
    stream: str
    task: int
    values: Any


def receive() -> Iterator[Any]:
    lines: list[bytes] = []
    for line in sys.stdin.buffer:
        if line == b"end\n":
            yield json.loads(b"".join(lines))
            lines.clear()
        else:
            lines.append(line)


def send(**message: Any) -> None:
    sys.stdout.write(json.dumps(message, allow_nan=False) + "\nend\n")
    sys.stdout.flush()


class Bolt:
    """An input is acked when `process` returns, and fails if that raises."""

    def initialize(self, conf: dict[str, Any], context: dict[str, Any]) -> None:
        pass

    def process(self, tup: Tuple) -> None:
        raise NotImplementedError

    def process_tick(self, tup: Tuple) -> None:
        pass

    def emit(self, values: Sequence[Any], stream: str = "default") -> None:
        send(command="emit", tuple=values, stream=stream, anchors=[self._id], need_task_ids=False)

    def log(self, message: object) -> None:
        send(command="log", msg=str(message))

    def run(self) -> None:
        messages = receive()
        handshake = next(messages)
        open(os.path.join(handshake["pidDir"], str(os.getpid())), "w").close()
        send(pid=os.getpid())
        self.initialize(handshake["conf"], handshake["context"])
        types: dict[tuple[str, str], Any] = {
            (source, stream): namedtuple("Values", fields, rename=True)
            for source, streams in handshake["context"]["source->stream->fields"].items()
            for stream, fields in streams.items()
        }
        for message in messages:
            self._id, source, stream = message["id"], message["comp"], message["stream"]
            if stream == "__heartbeat":
                send(command="sync")
                continue
            named = types.get((source, stream))
            values = named(*message["tuple"]) if named else tuple(message["tuple"])
            process = self.process_tick if stream == "__tick" else self.process
            try:
                process(Tuple(self._id, source, stream, message["task"], values))
            except Exception:  # noqa: BLE001
                send(command="error", msg=traceback.format_exc())
                send(command="fail", id=self._id)
            else:
                send(command="ack", id=self._id)
