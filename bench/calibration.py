"""Scores calibration and the shipped fit.

Usage: calibration.py [shipped] [coverage] [long] [fit] [unseen]

`shipped` (the default) takes seconds. `coverage` and `long` take about a minute, `fit` and `unseen` a few minutes of
CPU each.
"""

import sys
import time
from pathlib import Path

import latecomer as lc
import numpy as np
import pandas as pd

FOLDER = Path(__file__).resolve().parent.parent / "data/pubsub-2020"
DATA = [FOLDER / "figures.csv", FOLDER / "2020-02-17.json"]
EXPERIMENT = lc.load("pubsub-experiment-2020")
COUNTS = ("out_of_order", "late_1", "late_2", "late_3plus")
NORMAL_90 = 2 * 1.645


def shipped() -> None:
    """Compare the presets with the measurements, and time a replication."""
    real = pd.read_csv(DATA[0]).query("sender == 'limited'")
    predicted = lc.sweep(EXPERIMENT, {"publisher.rate": [2, 10, 50, 100]}, replications=200).runs
    rows = []
    for rate in (10, 50, 100):
        runs, simulated = real[real["nominal_rate"] == rate], predicted[predicted["publisher.rate"] == rate]
        observed = {"achieved_rate": runs["received"] / runs["duration_s"]}
        observed |= {f"{name}_pct": (100 * runs[name] / runs["received"]).dropna() for name in COUNTS}
        for name, values in observed.items():
            mean = values.mean()
            floor = mean / 100 if name == "achieved_rate" else np.sqrt(mean * (100 - mean) / runs["received"].mean())
            spread = max(values.std(), floor)
            low, high = simulated[name].quantile([0.05, 0.95])
            rows.append(
                {"rate": rate, "figure": name, "measured": mean, "predicted": simulated[name].mean(), "low": low}
                | {"high": high, "error_in_sd": (simulated[name].mean() - mean) / spread, "runs": len(values)}
                | {"inside": values.between(low, high).sum(), "width_ratio": (high - low) / (NORMAL_90 * spread)}
            )
    table = pd.DataFrame(rows)
    print(table.round(2).to_string(index=False))
    print(f"root mean square error: {np.sqrt((table['error_in_sd'] ** 2).mean()):.2f} standard deviations")
    print(f"single runs inside their bands: {table['inside'].sum()} of {table['runs'].sum()}")
    print(f"out of order at 2/s: {predicted[predicted['publisher.rate'] == 2]['out_of_order_pct'].mean():.2f}%")

    push = lc.load("pubsub-push")
    for name, scenario in {
        "the rig without its CPU limit": EXPERIMENT.set({"publisher.cpu.quota": "unlimited"}),
        "pubsub-push, periodic at 88/s": push.set({"publisher.arrivals": "periodic", "publisher.rate": 88}),
    }.items():
        runs = lc.run(scenario, replications=60).runs
        print(f"{name}: {runs['achieved_rate'].mean():.1f}/s, {runs['late_1_pct'].mean():.2f}% late by 1")
    long_run = lc.run(push.set({"duration": "10h"})).runs.iloc[0]
    print(f"pubsub-push at 10/s: median {long_run['latency_p50_ms']:.0f} ms, p99 {long_run['latency_p99_ms']:.0f} ms")

    start = time.process_time()
    lc.run(EXPERIMENT, replications=100, threads=1)
    print(f"one replication at 100/s: {10 * (time.process_time() - start):.2f} ms of CPU")


def coverage() -> None:
    """Count how often 90% intervals hold the truth, on logs simulated from a known scenario."""
    truth = {"topic.latency.median": 0.02, "topic.latency.sigma": 0.6, "topic.shared_delay": 0.03}
    base = lc.load("ideal").set({"publisher.rate": 50, "messages": 400})
    latency = {"dist": "lognormal", "median": "20ms", "sigma": 0.6}
    real = base.set({"topic.latency": latency, "topic.shared_delay": "30ms"})
    bounds = dict(zip(truth, [("2ms", "200ms"), (0.1, 2), ("3ms", "300ms")], strict=True))
    held = pd.Series(0, index=list(truth))
    for seed in range(1, 101):
        log = lc.run(real, seed=seed, trace=True).trace
        found = lc.calibrate(base, log, fit=bounds, seed=1000 + seed).parameters.set_index("setting")
        held += (found["low"] <= pd.Series(truth)) & (pd.Series(truth) <= found["high"])
    print(f"of 100 intervals, those that hold the truth:\n{held.to_string()}")


def long() -> None:
    """Fit, unaided, logs of 200,000 rows that NumPy made, and predict a rate that they do not hold."""

    def make_log(rate: float, seed: int) -> pd.DataFrame:
        random = np.random.default_rng(seed)
        sent = 1.7e9 + np.cumsum(random.exponential(1 / rate, 200_000))
        return pd.DataFrame({"sent": sent, "received": sent + 0.03 + random.lognormal(np.log(0.02), 0.6, len(sent))})

    truth = pd.Series({"topic.latency.median": 0.02, "topic.latency.sigma": 0.6, "topic.shared_delay.median": 0.03})
    figures = ["reordered_pct", "latency_p99_ms"]
    unseen_truth = lc.analyze(make_log(10, 0)).runs[figures].iloc[0]
    rows = []
    for seed in range(1, 9):
        log, start = make_log(50, seed), time.process_time()
        result = lc.calibrate("ideal", log, seed=seed, threads=1)
        seconds = time.process_time() - start
        found = result.parameters.set_index("setting").loc[truth.index]
        unseen_runs = lc.run(result.scenario.set({"publisher.rate": 10, "messages": 5000}), replications=60).runs
        errors = pd.concat([found["estimate"] / truth, unseen_runs[figures].mean() / unseen_truth]) - 1
        rows.append({**(100 * errors), "held": truth.between(found["low"], found["high"]).sum(), "cpu_s": seconds})
    table = pd.DataFrame(rows)
    print(f"errors (%) in the settings, and in figures at 10/s:\n{table.round(1).to_string(index=False)}")
    print(f"root mean square:\n{np.sqrt((table.iloc[:, :-2] ** 2).mean()).round(1).to_string()}")
    print(f"90% intervals that hold the truth: {table['held'].sum():.0f} of {len(table) * len(truth)}")


def fit() -> None:
    """Time the full fit."""
    start, cpu_start = time.perf_counter(), time.process_time()
    result = lc.calibrate(EXPERIMENT, DATA, leave_one_out="none", threads=2)
    print(f"full fit: {time.perf_counter() - start:.0f} s on 2 threads, {time.process_time() - cpu_start:.0f} s of CPU")
    shipped_sample = EXPERIMENT._core.fit()["sample"]
    print(f"it reproduces the preset: {result.sample.to_numpy().tolist() == shipped_sample}")


def unseen() -> None:
    """Predict the 50/s runs from the others, with the full model and with lognormal jitter alone."""
    jitter = lc.load("ideal").set({"publisher.arrivals": "sleep-loop"})
    only_jitter = {"topic.latency.median": ("0.5ms", "200ms"), "topic.latency.sigma": (0.05, 2.5)}
    throttled_runs = pd.read_csv(DATA[0]).query("sender == 'limited'")
    for name, result in {
        "lognormal jitter alone": lc.calibrate(
            jitter, throttled_runs, fit=only_jitter, hold_out=50, members=40, rounds=6
        ),
        "full model": lc.calibrate(EXPERIMENT, DATA, hold_out=50, leave_one_out="none", members=140, rounds=6),
    }.items():
        rows = result.comparison.query("statistic == 'out_of_order_pct' and nominal_rate >= 10")
        print(f"{name}:\n{rows[['condition', 'use', 'observed', 'predicted', 'band_low', 'band_high']].round(1)}")


if __name__ == "__main__":
    checks = {check.__name__: check for check in (shipped, coverage, long, fit, unseen)}
    for wanted in sys.argv[1:] or ["shipped"]:
        checks[wanted]()
