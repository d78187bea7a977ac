"""Runs the probe against real brokers, one broker at a time. Usage: measure.py FOLDER [BROKER...]."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import conditions
import servers
from conditions import Condition


def _command(condition: Condition, endpoint: str, seed: int, folder: Path) -> list[str]:
    handler_time = ", ".join(f"{name} = {value!r}" for name, value in conditions.HANDLER_TIME.items())
    options = {
        "endpoint": endpoint,
        "out": folder / condition.file,
        "rate": condition.rate,
        "duration": f"{condition.seconds}s",
        "arrivals": "poisson",
        "keys": conditions.KEYS,
        "consumers": conditions.CONSUMERS,
        "handler-time": f"{{ {handler_time} }}",
        "seed": seed,
        condition.option: condition.width,
    }
    if condition.kill is not None:
        options["kill-after"] = conditions.kill_time(condition)
    if condition.broker == "kafka":
        options["lease"] = conditions.KAFKA_SESSION
    words = [f"--{name}={value}" for name, value in options.items()]
    return [sys.executable, "-m", "latecomer", "probe", condition.broker, *words]


def _probe_side_by_side(commands: list[list[str]]) -> None:
    """Run probes at once, as they mostly sleep."""
    probes = []
    try:
        for command in commands:
            probes.append(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True))
            time.sleep(1)
        for probe in probes:
            words = probe.communicate()[0]
            if probe.returncode != 0:
                raise SystemExit(f"a probe failed:\n{words}")
    finally:
        for probe in probes:
            probe.terminate()
        for probe in probes:
            probe.wait()


def measure(broker: str, folder: Path) -> None:
    """Write the log of each of the broker's conditions, in place of any earlier one."""
    servers.install(broker)
    with servers.SERVERS[broker]() as endpoint:
        # Starting fifty processes would disturb the steady runs, so the kills come first.
        for first_seed, batch in ((100, conditions.kills(broker)), (1, conditions.steady(broker))):
            print(f"{broker}: {len(batch)} runs of {batch[0].seconds} s", file=sys.stderr)
            for condition in batch:
                (folder / condition.file).unlink(missing_ok=True)
            _probe_side_by_side([_command(one, endpoint, seed, folder) for seed, one in enumerate(batch, first_seed)])


def main() -> None:
    """Measure the brokers named, or both."""
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    # Where it is allowed, this keeps other work on the machine out of the measurements.
    with suppress(PermissionError):
        os.nice(-10)
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for broker in sys.argv[2:] or servers.SERVERS:
        measure(broker, folder)


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
