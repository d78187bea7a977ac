"""Measures the studies: how well solve and compare do, what a run costs, and how threads scale."""

import math
import resource
import statistics
import subprocess
import sys
import time
from pathlib import Path

import latecomer as lc

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests" / "python"))
from studied import EXPONENTIAL, exact_rate_for

PIPELINE = lc.Scenario.from_toml("""
extends = "ideal"
messages = 200_000
publisher = { rate = 1000, arrivals = "poisson", latency = { dist = "lognormal", median = "5ms", sigma = 0.5 } }
topic.latency = { dist = "lognormal", median = "10ms", sigma = 0.8 }
consumer = { concurrency = 16, service_time = { dist = "lognormal", median = "8ms", sigma = 0.6 } }
[subscription]
ack_deadline = "10s"
window = { initial = 64, max = 64 }
latency = { dist = "lognormal", median = "2ms", sigma = 0.3 }
""")


def timed(work, clock=time.perf_counter):
    """Return the seconds that `work` takes."""
    start = clock()
    work()
    return clock() - start


def measure_overhead():
    """Time 100,000 runs of one message from Python, the making of the DataFrame included."""
    tiny = lc.load("ideal").set({"messages": 1})
    len(lc.run(tiny).runs)
    for points, replications in ((100, 1000), (100_000, 1)):
        rates = {"publisher.rate": range(1, points + 1)}
        seconds = timed(lambda: lc.sweep(tiny, rates, replications=replications, threads=1).runs, time.process_time)  # noqa: B023
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"{points} points x {replications}: {seconds * 10:.0f} µs of CPU a run; peak memory {peak:.0f} MB")


def measure_solve():
    """Solve for 5% reordered, where a formula gives the answer."""
    scenario, exact = lc.Scenario.from_toml(EXPONENTIAL).set({"messages": 5000}), exact_rate_for(5)
    solutions = [lc.solve(scenario, "publisher.rate", "reordered_pct <= 5", seed=seed) for seed in range(1, 21)]
    worst = max(abs(solution.value / exact - 1) for solution in solutions)
    covered = sum(solution.interval[0] <= exact <= solution.interval[1] for solution in solutions)
    runs = max(len(solution.runs) for solution in solutions)
    print(f"solve, 20 seeds: exact {exact:.2f}/s; worst error {worst:.1%}; {covered} intervals hold it; <= {runs} runs")
    print(f"  a grid from 10/s to 100/s in steps of 0.5% takes {20 * math.ceil(math.log(10) / 0.005)} runs")


def measure_pairing():
    """Compare a topic that is 20% slower, with shared and with independent random numbers."""
    slower = {"topic.latency.median": "12ms"}
    rows = lc.compare(PIPELINE, {"paired": slower, "independent": {**slower, "seed": 2}, "itself": {}}).differences
    rows = rows[rows["metric"] == "latency_mean_ms"]
    paired, independent, _ = rows["difference_high"] - rows["difference"]
    print(f"compare: ±{paired:.4f} ms paired, ±{independent:.4f} ms apart: {independent / paired:.1f} times narrower")
    print(f"  with itself: {rows['difference'].iloc[2]}")


def measure_threads():
    """Time the same runs on one thread and on two, taking the best of three."""

    def best_times(threads):
        times = []
        for _ in range(3):
            cpu = time.process_time()
            wall = timed(lambda: lc.run(PIPELINE, replications=40, threads=threads))
            times.append((wall, time.process_time() - cpu))
        return min(times)

    (one, one_cpu), (two, two_cpu) = best_times(1), best_times(2)
    print(f"threads: {one:.2f} s on one, {two:.2f} s on two: {one / two:.2f} times as fast")
    print(f"  CPU time: {one_cpu:.2f} s on one, {two_cpu:.2f} s on two")


def measure_start():
    """Time the installed command's help."""
    command = [Path(sys.executable).with_name("latecomer"), "--help"]
    times = [timed(lambda: subprocess.run(command, check=True, capture_output=True)) for _ in range(11)]
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"latecomer --help: {statistics.median(times):.3f} s; {(usage.ru_utime + usage.ru_stime) / 11:.3f} s of CPU")


if __name__ == "__main__":
    for measure in (measure_overhead, measure_solve, measure_pairing, measure_threads, measure_start):
        if len(sys.argv) == 1 or measure.__name__.removeprefix("measure_") in sys.argv:
            measure()
