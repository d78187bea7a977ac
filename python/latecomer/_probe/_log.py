"""The log, and the counts of each run."""

from __future__ import annotations

import gzip
import time
from bisect import bisect_right
from collections import Counter
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from latecomer import _core

if TYPE_CHECKING:
    from latecomer._probe._consumers import Delivery
    from latecomer._probe._driver import Run

_HEADER = "run,nominal_rate,achieved_rate,sequence,key,consumer,sent,received,finished\n"


def write_log(path: str, runs: list[Run], deliveries: list[Delivery]) -> None:
    """Write a row for each start of a handler, in order of time."""
    # One offset for all times, so that a step of the wall clock cannot reorder them.
    origin = datetime(1970, 1, 1) + timedelta(microseconds=(time.time_ns() - time.monotonic_ns()) // 1000)

    def stamp(reading: int | None) -> str:
        if reading is None:
            return ""
        return (origin + timedelta(microseconds=reading // 1000)).isoformat(timespec="microseconds") + "Z"

    firsts = [run.first_sequence for run in runs]
    labels = [f"{number},{run.nominal_rate:.10g},{run.achieved_rate:.6g}" for number, run in enumerate(runs, 1)]
    rows = [_HEADER]
    for delivery in sorted(deliveries, key=lambda delivery: delivery.received):
        if delivery.sequence < 0:
            continue
        number = bisect_right(firsts, delivery.sequence) - 1
        run, place = runs[number], delivery.sequence - firsts[number]
        times = ",".join(map(stamp, (run.sent[place], delivery.received, delivery.finished)))
        rows.append(f"{labels[number]},{delivery.sequence},{run.keys[place]},{delivery.consumer},{times}\n")
    content = "".join(rows).encode()
    _core.write_file(path, gzip.compress(content) if path.endswith(".gz") else content, [])


def count_runs(runs: list[Run], deliveries: list[Delivery]) -> list[dict[str, float]]:
    """Give a row of counts for each run."""
    starts = Counter(delivery.sequence for delivery in deliveries)
    rows = []
    for number, run in enumerate(runs, 1):
        copies = [starts[sequence] for sequence in run.sequences if sequence in starts]
        rows.append(
            {
                "run": number,
                "nominal_rate": run.nominal_rate,
                "achieved_rate": run.achieved_rate,
                "published": len(run.sent),
                "delivered": len(copies),
                "duplicates": sum(copies) - len(copies),
                "missing": len(run.sent) - len(copies),
            }
        )
    return rows
