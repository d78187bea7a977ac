"""One consumer process.

It reads its target from standard input, which keeps credentials off its command line, and reports each event as a line
of JSON at once, so that a kill loses nothing that it did.
"""

import json
import os
import signal
import sys
import threading
import time

from latecomer._probe._broker import describe_failure, make_broker
from latecomer._probe._plan import Target, sleep_until


def _report(*event: object) -> None:
    os.write(sys.stdout.fileno(), json.dumps(event).encode() + b"\n")


class _Handler:
    def __call__(self, body: bytes) -> None:
        received = time.monotonic_ns()
        message = json.loads(body)
        _report("received", message["sequence"], received)
        sleep_until(received / 1e9 + message["handler_time"])
        _report("finished", time.monotonic_ns())

    def set_ready(self, is_ready: bool) -> None:
        _report("ready", is_ready)


def _end_with_parent() -> None:
    sys.stdin.read()
    os._exit(0)


def main() -> None:
    """Consume until killed, or until the probe has gone."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    target = Target(**json.loads(sys.stdin.readline()))
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        make_broker(target).consume(_Handler())
    except Exception as error:
        _report("failed", describe_failure(error, target))
    os._exit(1)


if __name__ == "__main__":
    main()
