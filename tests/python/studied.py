"""Scenarios and formulas that the tests of studies share."""

import math

# Periodic sending with an exponential delay, whose reordering has an exact formula.
EXPONENTIAL = """
extends = "ideal"
messages = 300
[publisher]
rate = "10/s"
arrivals = "periodic"
[topic]
latency = { dist = "exponential", mean = "10ms" }
"""


def exact_reordered_pct(rate, mean=0.01):
    """A message is in order if each later one, k gaps behind it, has a delay above its own minus k gaps."""
    gap, steps = 1 / (rate * mean), 4000
    in_order = 0
    for step in range(steps):
        delay = -math.log(1 - (step + 0.5) / steps)
        ahead = math.floor(delay / gap)
        in_order += math.exp(-ahead * delay + gap * ahead * (ahead + 1) / 2) / steps
    return 100 * (1 - in_order)


def exact_rate_for(percent):
    low, high = 1, 1000
    for _ in range(25):
        middle = math.sqrt(low * high)
        low, high = (middle, high) if exact_reordered_pct(middle) < percent else (low, middle)
    return low
