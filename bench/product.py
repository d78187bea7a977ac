"""Times each feature through the command line and through Python, on a small input and on 10 and 100 times that.

Presets with a fixed story are timed for each event by engine_bench.cpp.
"""

import sys
import tempfile
from pathlib import Path

import latecomer as lc
from measuring import SCRIPT, measure, sets

SIZES = (2000, 20_000, 200_000)
WORKLOAD = {"publisher.rate": 50}
BROKERS = ["ideal", "pubsub-push", "pubsub-pull", "pubsub-streaming-pull", "pubsub-experiment-2020"]
BROKERS += ["kafka", "rabbitmq", "sqs", "sqs-fifo", "kinesis"]


def choices(path: str) -> list[str]:
    """Ask the schema what a setting may be."""
    row = next(line for line in lc._core.settings_reference().splitlines() if line.startswith(f"| `{path}` |"))
    return [name for name in row.split(" | ")[3].removeprefix("a list of ").split(", ") if name != "none"]


def report(name: str, jobs: list[tuple[list[object], str]]) -> None:
    """Print CPU seconds and peak megabytes for a command and a Python statement at each size."""
    commands = [measure(SCRIPT, *command) for command, _ in jobs]
    statements = [measure(sys.executable, "-c", f"import latecomer as lc; {code}") for _, code in jobs]
    print(f"{name:34}" + "".join(f"{each.cpu_s:7.2f}{each.peak_mb:5.0f}" for each in commands + statements), flush=True)


def report_run(name: str, preset: str, settings: dict[str, object]) -> None:
    """Time a plain run."""
    sized = [WORKLOAD | settings | {"messages": size} for size in SIZES]
    report(name, [(["run", preset, *sets(each)], f"lc.run(lc.load({preset!r}).set({each}))") for each in sized])


def report_studies(folder: Path) -> None:
    """Time the features that read or write files, or run many times."""
    logs = {size: str(folder / f"{size}.csv") for size in SIZES}
    scenarios = {size: str(folder / f"{size}.toml") for size in SIZES}
    for size, path in scenarios.items():
        jitter = {"dist": "exponential", "mean": "10ms"}
        lc.load("ideal").set(WORKLOAD | {"messages": size, "topic.latency": jitter}).save(path)
    pairs = [(scenarios[size], logs[size]) for size in SIZES]
    report("trace", [(["run", s, "--trace", log], f"lc.run({s!r}, trace=True).trace") for s, log in pairs])
    report("analyze", [(["analyze", log], f"lc.analyze({log!r})") for _, log in pairs])
    fit = ["calibrate", "ideal", "--out", folder / "fitted.toml", "--data"]
    report("calibrate", [([*fit, log], f"lc.calibrate('ideal', lc.analyze({log!r}))") for _, log in pairs])
    goal = ("publisher.rate", "reordered_pct<=5")
    report(
        "solve", [(["solve", s, "--for", goal[0], "--target", goal[1]], f"lc.solve({s!r}, *{goal})") for s, _ in pairs]
    )


if __name__ == "__main__":
    print(f"CPU s and peak MB for {SIZES} messages: three pairs from the command line, then three from Python")
    for preset in BROKERS:
        report_run(preset, preset, {})
    for handler in choices("handlers"):
        report_run(f"handler {handler}", "pubsub-push", {"consumer.handlers": handler})
    for platform in choices("platform"):
        preset = {"lambda": "sqs", "dataflow": "pubsub-streaming-pull"}.get(platform, "pubsub-push")
        preset = "pubsub-streaming-pull" if platform.startswith("kubernetes") else preset
        report_run(f"platform {platform}", preset, {"consumer.platform": platform})
    for metric in choices("metrics"):
        report_run(f"metrics {metric}", "pubsub-push", {"metrics": metric})
    with tempfile.TemporaryDirectory() as scratch:
        report_studies(Path(scratch))
