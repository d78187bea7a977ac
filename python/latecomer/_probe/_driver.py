"""The experiment, which is the same on every broker."""

from __future__ import annotations

import json
import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from latecomer._core import InputError
from latecomer._probe._broker import explaining
from latecomer._probe._plan import sleep_until

if TYPE_CHECKING:
    from collections.abc import Callable

    from latecomer._probe._broker import Broker
    from latecomer._probe._consumers import Consumers
    from latecomer._probe._plan import Load

# These have negative numbers and are not logged. They open connections and lazy paths before the clock starts.
_WARM_UP = range(-20, 0)
_QUIET_SECONDS = 0.5
_LOOK_SECONDS = 0.05


@dataclass
class Run:
    """What was published at one rate."""

    nominal_rate: float
    first_sequence: int
    keys: list[str] = field(default_factory=list)
    sent: list[int] = field(default_factory=list)

    @property
    def sequences(self) -> range:
        """Give the numbers of its messages."""
        return range(self.first_sequence, self.first_sequence + len(self.sent))

    @property
    def achieved_rate(self) -> float:
        """Give the messages a second that the client really took; NaN for a single message."""
        span = self.sent[-1] - self.sent[0]
        return (len(self.sent) - 1) * 1e9 / span if span else float("nan")


class Driver:
    """Publishes the load to consumers that have been started."""

    def __init__(self, broker: Broker, consumers: Consumers, load: Load) -> None:
        self._broker = broker
        self._consumers = consumers
        self._load = load
        self._redelivered_by = 0.0

    def warm_up(self) -> None:
        """Wait until every consumer has joined and messages flow."""
        consumers = self._consumers
        if not self._wait_for(consumers.are_ready):
            raise InputError("the consumers did not all connect within the patience")
        with explaining("publish", self._broker.target):
            for sequence in _WARM_UP:
                self._publish(sequence, str(-sequence), 0)
            self._broker.flush()
        if not self._wait_for(lambda: consumers.finished.issuperset(_WARM_UP) and consumers.are_ready()):
            raise InputError("the first messages were published, but did not all arrive within the patience")

    def run(self, number: int, first_sequence: int) -> Run:
        """Publish at one of the rates, and wait for the messages until patience runs out."""
        load, consumers = self._load, self._consumers
        run = Run(load.rates[number], first_sequence)
        schedule = load.schedule(number)
        start = time.monotonic()
        kill_at = None if load.kill_after is None else start + load.kill_after
        for sequence, message in enumerate(schedule, first_sequence):
            if kill_at is not None and kill_at <= max(start + message.due, time.monotonic()):
                self._kill(kill_at)
                kill_at = None
            sleep_until(start + message.due)
            consumers.check()
            if run.sent and time.monotonic() - start > load.duration + _LOOK_SECONDS:
                break
            run.keys.append(message.key)
            run.sent.append(time.monotonic_ns())
            with explaining("publish", self._broker.target):
                self._publish(sequence, message.key, message.handler_time)
        if kill_at is not None:
            self._kill(kill_at)
        with explaining("publish", self._broker.target):
            self._broker.flush()
        self._wait_for(lambda: self._has_drained(run))
        return run

    def _publish(self, sequence: int, key: str, handler_time: float) -> None:
        self._broker.publish(key, json.dumps({"sequence": sequence, "handler_time": handler_time}).encode())

    def _kill(self, when: float) -> None:
        sleep_until(when)
        self._consumers.kill(0)
        self._redelivered_by = time.monotonic() + self._broker.redelivery_seconds

    def _has_drained(self, run: Run) -> bool:
        # Copies of finished messages can still come, until the broker has noticed a kill and then gone quiet.
        consumers = self._consumers
        is_quiet = time.monotonic() > max(consumers.last_event, self._redelivered_by) + _QUIET_SECONDS
        return is_quiet and not consumers.are_busy() and consumers.finished.issuperset(run.sequences)

    def _wait_for(self, is_done: Callable[[], bool]) -> bool:
        consumers = self._consumers
        start = max(time.monotonic(), self._redelivered_by)
        while not is_done():
            consumers.check()
            idle = time.monotonic() - max(start, consumers.last_event)
            if idle > self._broker.target.patience and not consumers.are_busy():
                return False
            time.sleep(_LOOK_SECONDS)
        return True
