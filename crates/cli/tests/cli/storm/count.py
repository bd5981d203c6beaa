"""The old job's bolt, which keeps its counts in SQLite."""

import atexit
import signal
import sqlite3
import sys
from pathlib import Path

from pystorm import Bolt


class Count(Bolt):
    def initialize(self, conf, context):
        self.db = sqlite3.connect(sys.argv[1], isolation_level=None, timeout=60)
        self.db.execute("PRAGMA journal_mode = WAL")
        self.db.execute("PRAGMA synchronous = OFF")
        self.db.execute("CREATE TABLE counts (page PRIMARY KEY, visits)")

    def process(self, tup):
        add = "INSERT INTO counts VALUES (?, 1) ON CONFLICT DO UPDATE SET visits = visits + 1"
        self.db.execute(add, [tup.values.value])


def end(*_):
    Path(sys.argv[1] + ".ended").touch()


signal.signal(signal.SIGTERM, end)
atexit.register(end)
Count().run()
