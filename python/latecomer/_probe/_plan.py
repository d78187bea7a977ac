"""What a probe is asked to do, checked before anything is connected to."""

from __future__ import annotations

import math
import operator
import random
import time
from dataclasses import dataclass, field
from itertools import count
from typing import TYPE_CHECKING, Any, NamedTuple

from latecomer._core import InputError
from latecomer._core import probe as quantities

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

MAX_MESSAGES = 2_000_000
MAX_SECONDS = 86_400.0


@dataclass(frozen=True)
class Target:
    """The broker, and how to use it. Plain data, since each consumer process gets a copy."""

    broker: str
    name: str  # Of everything that the probe creates.
    endpoint: str = field(repr=False)
    client_options: dict[str, str] = field(repr=False)
    consumers: int
    patience: float
    prefetch: int | None
    partitions: int | None
    lease: float | None
    project: str | None
    region: str | None
    ordering: bool
    follow_advertised: bool
    instance_credentials: bool


class Planned(NamedTuple):
    """A message to publish. Times are in seconds."""

    due: float
    key: str
    handler_time: float


@dataclass(frozen=True)
class Load:
    """The traffic. Each rate is one run."""

    rates: list[float]
    duration: float
    messages: int | None
    arrivals: str
    keys: int
    handler_time: object
    kill_after: float | None
    seed: int

    def __post_init__(self) -> None:
        if self.arrivals not in ("periodic", "poisson"):
            raise InputError(f"arrivals must be periodic or poisson, not {self.arrivals!r}")
        if not self.rates:
            raise InputError("name at least one rate")
        sizes = [self.messages or rate * self.duration for rate in self.rates]
        if min(sizes) < 2:
            raise InputError("at this rate and duration, a run has fewer than 2 messages")
        if sum(sizes) > MAX_MESSAGES:
            raise InputError(f"a probe publishes at most {MAX_MESSAGES:,} messages; this would be {sum(sizes):,.0f}")
        if self.kill_after is not None and len(self.rates) > 1:
            raise InputError("kill_after takes a single rate, since the consumer stays dead")
        if self.kill_after is not None and self.kill_after >= sizes[0] / self.rates[0]:
            raise InputError("kill_after must come before publishing ends")
        _named("handler_time", lambda: quantities.draw_delays(self.handler_time, 1, self.seed))

    def schedule(self, run: int) -> list[Planned]:
        """List the messages of a run, counted from 0."""
        rate = self.rates[run]
        chance = random.Random(f"{self.seed}/{run}")

        def times() -> Iterator[float]:
            due = 0.0
            for number in count(1):
                yield due
                due = number / rate if self.arrivals == "periodic" else due + chance.expovariate(rate)
                if number == self.messages or due >= self.duration:
                    return

        due_times = list(times())
        handler_times = quantities.draw_delays(self.handler_time, len(due_times), chance.getrandbits(63))
        keys = [str(chance.randrange(self.keys)) for _ in due_times]
        return list(map(Planned, due_times, keys, handler_times, strict=False))


def sleep_until(when: float) -> None:
    """Wait for a reading of `time.monotonic`. One that has passed does not give up the processor."""
    if (wait := when - time.monotonic()) > 0:
        time.sleep(wait)


def _named[Parsed](name: str, parse: Callable[[], Parsed]) -> Parsed:
    try:
        return parse()
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def to_count(name: str, value: Any, low: int, high: int) -> int:
    """Read a whole number within bounds."""
    try:
        number = int(value) if isinstance(value, str) else operator.index(value)
    except TypeError, ValueError:
        number = low - 1
    if not low <= number <= high:
        raise InputError(f"{name} must be a whole number from {low} to {high:,}, not {value!r}")
    return number


def to_seconds(name: str, value: object) -> float:
    """Read a positive duration."""
    seconds = _named(name, lambda: quantities.seconds(value))
    if not 0 < seconds <= MAX_SECONDS:
        raise InputError(f"{name} must be more than 0s and at most a day")
    return seconds


def to_rates(value: Any) -> list[float]:
    """Read a rate, several in one text with commas, or a collection of those."""
    if isinstance(value, str) and "," in value:
        value = value.split(",")
    if not isinstance(value, str) and hasattr(value, "__iter__"):
        return [rate for item in value for rate in to_rates(item)]
    rate = _named("rate", lambda: quantities.rate(value))
    if not 0 < rate < math.inf:
        raise InputError(f"a rate must be more than 0 and finite, not {value!r}")
    return [rate]
