"""Memory in a six-day outage, the cost of crashes, and the drain times of functions that scale from zero.

Pass a share, such as 0.1, to shorten the outage.
"""

import csv
import os
import subprocess
import sys
from pathlib import Path

COMMAND = Path(sys.executable).with_name("latecomer")


def run(scenario: str, settings: dict[str, object]) -> tuple[dict[str, str], float, float]:
    """Return the run's figures, its CPU seconds and its peak memory in GB."""
    arguments = [f"--set={path}={value}" for path, value in settings.items()]
    command = [str(COMMAND), "run", scenario, "--format=csv", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        assert process.stdout is not None
        rows = list(csv.DictReader(process.stdout))
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise SystemExit(f"failed: {' '.join(command)}")
    return rows[0], usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9


def outage(share: float) -> None:
    """Print the memory that a share of a six-day outage needs."""
    days = 6 * share
    for preset in ("pubsub-push", "pubsub-streaming-pull"):
        settings: dict[str, object] = {
            "duration": f"{days}d",
            "publisher.rate": "100/s",
            "fault.kind": "outage",
            "fault.duration": f"{days}d",
        }
        row, seconds, gigabytes = run(preset, settings)
        print(
            f"{days:g}-day outage, {preset}: backlog {row['backlog_max']}, acked {row['acked']} of {row['published']}, "
            f"{gigabytes:.2f} GB, {seconds:.0f} s"
        )


def crashes() -> None:
    """Print how the time to crash every instance grows with their number."""
    for instances in (10_000, 100_000):
        settings: dict[str, object] = {
            "publisher.rate": 0,
            "publisher.backlog": 10 * instances,
            "consumer.instances": instances,
            "consumer.concurrency": 10,
            "consumer.service_time": "20s",
            "fault.instances": "unlimited",
        }
        row, seconds, _ = run("ideal", settings)
        print(f"{instances} instances crash with {row['duplicates_crash']} runs in hand: {seconds:.2f} s")


def from_zero() -> None:
    """Print how long idle functions take over 100,000 messages."""
    on_sqs: dict[str, object] = {"topic.broker": "sqs", "consumer.platform": "lambda"}
    for name, settings in {
        "Cloud Functions": {},
        "Lambda, 60 a minute": on_sqs | {"consumer.scaling.ramp": "60/min"},
        "Lambda, 300 a minute": on_sqs,
    }.items():
        row, _, _ = run("functions-from-zero", settings)
        print(f"{name}: {float(row['last_ack_s']) / 60:.2f} minutes, {row['instances_max']} instances")


if __name__ == "__main__":
    from_zero()
    crashes()
    outage(float(sys.argv[1]) if len(sys.argv) > 1 else 1)
