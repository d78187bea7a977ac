"""The consumer processes, and what they have reported."""

from __future__ import annotations

import json
import subprocess
import sys
import threading
import time
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

from latecomer._core import InputError

if TYPE_CHECKING:
    from latecomer._probe._plan import Target


@dataclass(slots=True)
class Delivery:
    """One start of the handler. Times are from `time.monotonic_ns`, which all processes of a machine share."""

    sequence: int
    consumer: int
    received: int
    finished: int | None = None


class Consumers:
    """Each is a process, so that they share no interpreter lock and a kill is a real one."""

    def __init__(self) -> None:
        self.deliveries: list[Delivery] = []
        self.finished: set[int] = set()
        self.last_event = time.monotonic()
        self._ready: set[int] = set()
        self._busy: set[int] = set()
        self._killed: set[int] = set()
        self._failure: str | None = None
        self._processes: list[subprocess.Popen[bytes]] = []
        self._readers: list[threading.Thread] = []

    def start(self, target: Target) -> None:
        """Start them. They connect in their own time."""
        for number in range(target.consumers):
            process = subprocess.Popen(
                [sys.executable, "-m", "latecomer._probe._worker"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,  # A client's own log may quote credentials.
            )
            self._processes.append(process)
            assert process.stdin
            process.stdin.write(json.dumps(asdict(target)).encode() + b"\n")
            process.stdin.flush()
            reader = threading.Thread(target=self._read, args=(number, process), daemon=True)
            reader.start()
            self._readers.append(reader)

    def are_ready(self) -> bool:
        """Say whether all have joined."""
        return len(self._ready) == len(self._processes)

    def are_busy(self) -> bool:
        """Say whether a handler is running."""
        return bool(self._busy)

    def check(self) -> None:
        """Raise if one has ended without being killed."""
        if self._failure:
            raise InputError(self._failure)

    def kill(self, number: int) -> None:
        """End one with no chance to acknowledge, commit or say goodbye."""
        self._killed.add(number)
        self._processes[number].kill()

    def stop(self) -> None:
        """End them all, and collect their last reports."""
        for number in range(len(self._processes)):
            self.kill(number)
        for reader in self._readers:
            reader.join()
        for process in self._processes:
            process.__exit__(None, None, None)

    def _read(self, number: int, process: subprocess.Popen[bytes]) -> None:
        assert process.stdout
        cause = "it ended without a word"
        for line in process.stdout:
            match json.loads(line):
                case ["received", sequence, received]:
                    self._busy.add(number)
                    delivery = Delivery(sequence, number, received)
                    self.deliveries.append(delivery)
                case ["finished", finished]:
                    delivery.finished = finished
                    self.finished.add(delivery.sequence)
                    self._busy.discard(number)
                case ["ready", True]:
                    self._ready.add(number)
                case ["ready", False]:
                    self._ready.discard(number)
                case ["failed", words]:
                    cause = words
            self.last_event = time.monotonic()
        self._busy.discard(number)
        if number not in self._killed:
            self._failure = f"consumer {number} failed: {cause}"
