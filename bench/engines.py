"""Times the reference workload in latecomer and in other engines, and checks that they agree.

Usage: engines.py [BASELINE]. BASELINE is a program that takes MESSAGES RATE WINDOW WORKERS, and prints CSV with
reordered_pct and latency_mean_ms. With it, variants of the workload are timed against it too.
"""

import sys
from functools import partial

from measuring import PIPELINE, ROOT, SCRIPT, Measurement, in_turn, measure, run

# Rate, window and handlers. From the fourth on, the window or the handlers are often or always full.
VARIANTS = [
    (300, 64, 16),
    (10_000, 600, 160),
    (100_000, 3000, 1600),
    (250, 4, 4),
    (300, 4, 4),
    (300, 3000, 4),
    (1000, 64, 11),
    (10_000, 145, 200),
    (100_000, 3000, 975),
    (100_000, 4, 4),
]


def check(name: str, theirs: Measurement, ours: Measurement, tolerance: float) -> str:
    """Stop unless the two agree."""
    pairs = [(theirs.figure(figure), ours.figure(figure)) for figure in ("reordered_pct", "latency_mean_ms")]
    if any(abs(first / second - 1) > tolerance for first, second in pairs):
        sys.exit(f"{name} disagrees with latecomer: {pairs}")
    return "   ".join(f"{first:7.2f} / {second:7.2f}" for first, second in pairs)


def compare_engines(baseline: str | None) -> None:
    """Print each engine's speed, and how many times as fast latecomer is."""
    native = partial(run, PIPELINE, {"messages": 10_000_000})
    jobs = [native, partial(native, program=SCRIPT), *([partial(measure, baseline, 2_000_000)] if baseline else [])]
    ours, from_python, *yardstick = in_turn(*jobs)
    engines = {
        "latecomer": (10_000_000, ours),
        "latecomer, from Python": (10_000_000, from_python),
        "SimPy": (100_000, measure(sys.executable, ROOT / "bench/engines/simpy_pipeline.py", 100_000)),
    }
    if (ns3 := ROOT / "build/bench/ns3_pipeline").exists():
        tries = [measure(ns3, 500_000, f"ns3::{kind}Scheduler") for kind in ("Map", "Heap", "List")]
        engines["ns-3, best scheduler"] = (500_000, min(tries, key=lambda each: each.cpu_s))
    if baseline:
        engines["baseline"] = (2_000_000, yardstick[0])
    print(f"{'engine':24} messages/s  latecomer is   reordered_pct / ours   latency_mean_ms / ours")
    for name, (count, theirs) in engines.items():
        ratio = (theirs.cpu_s / count) / (ours.cpu_s / 10_000_000)
        print(f"{name:24} {count / theirs.cpu_s:10,.0f} {ratio:11.2f}x    {check(name, theirs, ours, 0.01)}")


def compare_variants(baseline: str) -> None:
    """Print how many times as fast latecomer is at other rates, windows and numbers of handlers."""
    print("\n   rate  window  handlers  latecomer is   reordered_pct / ours   latency_mean_ms / ours")
    for rate, window, handlers in VARIANTS:
        settings = {"messages": 2_000_000, "publisher.rate": rate, "consumer.concurrency": handlers}
        settings |= {"subscription.window.initial": window, "subscription.window.max": window}
        ours, theirs = in_turn(
            partial(run, PIPELINE, settings), partial(measure, baseline, 2_000_000, rate, window, handlers), rounds=3
        )
        agreement = check(f"the baseline at {rate}/s", theirs, ours, 0.05)
        print(f"{rate:7} {window:7} {handlers:9} {theirs.cpu_s / ours.cpu_s:12.2f}x    {agreement}")


if __name__ == "__main__":
    compare_engines(sys.argv[1] if len(sys.argv) > 1 else None)
    if len(sys.argv) > 1:
        compare_variants(sys.argv[1])
