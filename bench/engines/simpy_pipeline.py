"""bench/pipeline.toml in SimPy. Usage: simpy_pipeline.py MESSAGES."""

import math
import random
import sys
from collections.abc import Generator

import simpy

Process = Generator[simpy.Event, object]


def lognormal(median_ms: float, sigma: float) -> float:
    """Draw a delay in milliseconds."""
    return random.lognormvariate(math.log(median_ms), sigma)


class Pipeline:
    """One process for each message, with the window and the handlers as resources."""

    def __init__(self) -> None:
        self.env = simpy.Environment()
        self.window = simpy.Resource(self.env, 64)
        self.handlers = simpy.Resource(self.env, 16)
        self.newest = self.reordered = 0
        self.latency = 0.0

    def publish(self, count: int) -> Process:
        """Start the messages at 1,000 a second."""
        for number in range(count):
            self.env.process(self.deliver(number))
            yield self.env.timeout(random.expovariate(1))

    def deliver(self, number: int) -> Process:
        """Carry one message to its ack. The deadline is checked afterwards, which is cheaper than a timer."""
        published = self.env.now
        yield self.env.timeout(lognormal(5, 0.5) + lognormal(10, 0.8))
        with self.window.request() as turn:
            yield turn
            sent = self.env.now
            yield self.env.timeout(lognormal(2, 0.3))
            with self.handlers.request() as slot:
                yield slot
                self.reordered += number < self.newest
                self.newest = max(self.newest, number)
                self.latency += self.env.now - published
                yield self.env.timeout(lognormal(8, 0.6))
            yield self.env.timeout(lognormal(2, 0.3))
            if self.env.now - sent > 10_000:
                raise RuntimeError("an ack deadline expired")


if __name__ == "__main__":
    random.seed(1)
    messages = int(sys.argv[1])
    pipeline = Pipeline()
    pipeline.env.process(pipeline.publish(messages))
    pipeline.env.run()
    print(f"reordered_pct,latency_mean_ms\n{100 * pipeline.reordered / messages},{pipeline.latency / messages}")
