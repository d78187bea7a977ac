"""Runs a command, and measures it."""

import csv
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
NATIVE = ROOT / "build" / "latecomer"
SCRIPT = Path(sys.executable).with_name("latecomer")
PIPELINE = ROOT / "bench" / "pipeline.toml"


@dataclass(frozen=True)
class Measurement:
    """What a command cost, and what it printed."""

    cpu_s: float
    peak_mb: float
    output: str

    def figure(self, name: str) -> float:
        """Read a column of the first row of CSV output."""
        return float(next(csv.DictReader(self.output.splitlines()))[name])


def measure(*command: object, repeats: int = 1) -> Measurement:
    """Return the quickest of the repeats."""
    tries = []
    for _ in range(repeats):
        with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
            process = subprocess.Popen([str(word) for word in command], stdout=output, stderr=errors)
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = status
            output.seek(0)
            errors.seek(0)
            if status != 0:
                sys.exit(f"{command} failed: {errors.read()}")
            tries.append(Measurement(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output.read(1 << 16)))
    return min(tries, key=lambda each: each.cpu_s)


def in_turn(*jobs: Callable[[], Measurement], rounds: int = 5) -> list[Measurement]:
    """Return the quickest try of each job. They take turns, since a shared machine's speed drifts."""
    tries = [[job() for job in jobs] for _ in range(rounds)]
    return [min(each, key=lambda one: one.cpu_s) for each in zip(*tries, strict=True)]


def sets(settings: dict[str, object]) -> list[str]:
    """Spell settings as --set options."""
    return [f"--set={path}={value}" for path, value in settings.items()]


def run(scenario: object, settings: dict[str, object], *, program: Path = NATIVE, repeats: int = 1) -> Measurement:
    """Measure `latecomer run`."""
    return measure(program, "run", scenario, "--format=csv", *sets(settings), repeats=repeats)
