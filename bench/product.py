"""Times each feature through the command line and through Python, on a small input and on 10 and 100 times that.

Usage: product.py [WORD...]    Only the rows whose names hold one of the words.

A row that grows faster than n log n is flagged, and the exit status is then 1.
"""

import math
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import latecomer as lc
from measuring import SCRIPT, Measurement, measure, sets

SIZES = (2000, 20_000, 200_000)
WORKLOAD = {"publisher.rate": 50}
PATIENCE_S = 120
# Growth is judged on times of at least this, and may exceed n log n by this factor, since caches favour small inputs.
LEAST_S = 0.02
LEEWAY = 1.5
TIMED = "import time, latecomer as lc; {}; start = time.process_time(); {}; print(time.process_time() - start)"


@dataclass(frozen=True)
class Job:
    """The same work as a command and as a Python statement."""

    command: list[object]
    statement: str
    imports: str = "lc.run"


Rows = Iterator[tuple[str, list[Job]]]


def choices(path: str) -> list[str]:
    """Ask the schema what a setting may be."""
    row = next(line for line in lc._core.settings_reference().splitlines() if line.startswith(f"| `{path}` |"))
    return [name for name in row.split(" | ")[3].removeprefix("a list of ").split(", ") if name != "none"]


def runs(preset: str, settings: dict[str, object], size_path: str = "messages") -> list[Job]:
    """Give a plain run at each size."""
    sized = [settings | {size_path: size} for size in SIZES]
    return [
        Job(["run", preset, "--format=csv", *sets(each)], f"lc.run(lc.load({preset!r}).set({each}))") for each in sized
    ]


def run_rows() -> Rows:
    """Give every preset, and so every broker, and every handler, scaler and metric."""
    # No pandas here: a child's peak memory is never below its parent's.
    for preset in lc._core.presets()["name"]:
        explained = lc.load(preset)._core.explain()
        rows = zip(explained["setting"], explained["value"], explained["origin"], strict=True)
        rates = [(value, origin) for path, value, origin in rows if path.endswith(".rate")]
        if all(value == "0/s" for value, _ in rates):
            yield preset, runs(preset, {}, "publisher.backlog")
        else:
            yield preset, runs(preset, {} if any(origin.startswith("preset") for _, origin in rates) else WORKLOAD)
    for handler in choices("handlers"):
        yield f"handler {handler}", runs("pubsub-push", WORKLOAD | {"consumer.handlers": handler})
    for platform in choices("platform"):
        pulls = platform.startswith(("kubernetes", "dataflow"))
        preset = "sqs" if platform == "lambda" else "pubsub-streaming-pull" if pulls else "pubsub-push"
        yield f"platform {platform}", runs(preset, WORKLOAD | {"consumer.platform": platform})
    for metric in choices("metrics"):
        yield f"metrics {metric}", runs("pubsub-push", WORKLOAD | {"metrics": metric})


def study_rows(folder: Path) -> Rows:
    """Give the features that read or write files, or run many times."""
    scenarios, logs = ([str(folder / f"{size}.{kind}") for size in SIZES] for kind in ("toml", "csv"))
    for size, scenario, log in zip(SIZES, scenarios, logs, strict=True):
        jitter = {"dist": "exponential", "mean": "10ms"}
        lc.load("ideal").set(WORKLOAD | {"messages": size, "topic.latency": jitter}).save(scenario)
        measure(SCRIPT, "run", scenario, "--trace", log)
    frames, reader = "import pandas; lc.run", "import duckdb, pandas; lc.analyze"
    trace = ["--trace", folder / "trace.csv"]
    yield "trace", [Job(["run", each, *trace], f"lc.run({each!r}, trace=True).trace", frames) for each in scenarios]
    yield "analyze", [Job(["analyze", log], f"lc.analyze({log!r})", reader) for log in logs]
    fit = ["calibrate", "ideal", "--out", folder / "fitted.toml", "--data"]
    yield "calibrate", [Job([*fit, log], f"lc.calibrate('ideal', {log!r})", reader) for log in logs]
    goal = ("publisher.rate", "reordered_pct<=5")
    options = ["--for", goal[0], "--target", goal[1]]
    yield "solve", [Job(["solve", each, *options], f"lc.solve({each!r}, *{goal})") for each in scenarios]


def work_done(commands: list[Measurement]) -> list[float]:
    """Count retries too, since a longer run may reach an overload that a shorter one does not."""
    if "handler_runs" not in commands[0].output.partition("\n")[0]:
        return list(SIZES)
    return [max(size, each.figure("handler_runs")) for size, each in zip(SIZES, commands, strict=True)]


def grows_too_fast(sizes: list[float], seconds: list[float]) -> bool:
    """Compare the work that the largest input adds to the smallest with what the middle one adds."""
    small, middle, large = (size * math.log(size) for size in sizes)
    allowed = LEEWAY * (large - small) / max(middle - small, 1)
    return seconds[2] - seconds[0] > allowed * max(seconds[1] - seconds[0], LEAST_S)


def report(name: str, jobs: list[Job]) -> bool:
    """Print a row, and return whether it is flagged."""
    limit = ["timeout", PATIENCE_S]
    commands = [measure(*limit, SCRIPT, *job.command) for job in jobs]
    statements = [measure(*limit, sys.executable, "-c", TIMED.format(job.imports, job.statement)) for job in jobs]
    inside = [float(each.output) for each in statements]
    cells = [(each.cpu_s, each.peak_mb) for each in commands]
    cells += [(seconds, each.peak_mb) for seconds, each in zip(inside, statements, strict=True)]
    # Starting a process is noisy, so a flag needs both to agree.
    sizes = work_done(commands)
    is_flagged = grows_too_fast(sizes, inside) and grows_too_fast(sizes, [each.cpu_s for each in commands])
    figures = "".join(f"{seconds:8.3f}{megabytes:5.0f}" for seconds, megabytes in cells)
    print(f"{name:34}{figures}{'  faster than n log n' if is_flagged else ''}", flush=True)
    return is_flagged


def main(words: list[str]) -> None:
    """Time the rows that the words choose, or all."""
    print(f"CPU s and peak MB for {SIZES} messages: three whole commands, then three Python calls after their imports")
    with tempfile.TemporaryDirectory() as scratch:
        rows = [*run_rows(), *study_rows(Path(scratch))]
        chosen = [(name, jobs) for name, jobs in rows if not words or any(word in name for word in words)]
        flagged = [name for name, jobs in chosen if report(name, jobs)]
    if flagged:
        sys.exit(f"{len(flagged)} of {len(chosen)} rows grow faster than n log n: {', '.join(flagged)}")
    print(f"None of the {len(chosen)} rows grows faster than n log n.")


if __name__ == "__main__":
    main(sys.argv[1:])
