"""Passes each tuple on, unless it finds a file that tells it to die or to hang."""

import os
import signal
import sys

from multilang import Bolt, Tuple, send

NAME = sys.argv[1]


class Fragile(Bolt):
    def process(self, tup: Tuple) -> None:
        for order, fate in ((f"kill-{NAME}", signal.SIGKILL), (f"hang-{NAME}", signal.SIGSTOP)):
            if os.path.exists(order):
                os.remove(order)
                os.kill(os.getpid(), fate)
        anchors = [tup.id] if NAME == "anchored" else []
        send(command="emit", tuple=tup.values, anchors=anchors, need_task_ids=False)


Fragile().run()
