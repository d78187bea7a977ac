"""The Python half of `latecomer probe`."""

import shlex
import signal
from typing import Any

from latecomer._probe import note, probe


def run(**arguments: Any) -> dict[str, object]:
    """Probe, with the command's options as they were typed."""
    # Being told to end, or losing the terminal, cleans up as Ctrl-C does. Under nohup, SIGHUP stays ignored.
    for ending in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(ending) == signal.SIG_DFL:
            signal.signal(ending, signal.default_int_handler)
    done = probe(**arguments)
    # The handler's time is left to calibration, which reads it from the log.
    sets = [
        f"--set={path}={str(value).lower()}" for path, value in done.settings.items() if path != "consumer.service_time"
    ]
    command = ["latecomer", "calibrate", done.preset, *sets, "--data", done.path, "--out", "fitted.toml"]
    note(f"wrote {done.path}; to fit a scenario to it: {shlex.join(command)}")
    return {
        "runs": done.counts,
        "failed": done.left_behind is not None or any(row["missing"] for row in done.counts),
    }
