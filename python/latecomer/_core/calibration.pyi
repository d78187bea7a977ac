from collections.abc import Callable, Mapping, Sequence
from typing import Any

from latecomer._core import Scenario

def calibrate(
    scenario: Scenario,
    data: list[tuple[Any, Mapping[str, object]]],
    options: Mapping[str, object],
    run_elsewhere: Callable[[dict[str, Any]], list[list[float]]] | None,
    threads: int,
    progress: Callable[[int, int], None] | None,
    /,
) -> dict[str, Any]: ...
def run_trials(trials: Mapping[str, object], /) -> list[list[float]]: ...
def simulate_sets(
    scenario: Scenario, paths: Sequence[str], sets: Sequence[Sequence[float]], columns: Sequence[str], threads: int, /
) -> list[list[float]]: ...
