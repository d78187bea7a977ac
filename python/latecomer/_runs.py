"""Running and sweeping scenarios."""

from __future__ import annotations

from typing import TYPE_CHECKING

from latecomer._core import studies
from latecomer._progress import progress_bar
from latecomer._results import Result
from latecomer._scenario import ScenarioLike, load

if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping


def run(
    scenario: ScenarioLike, *, replications: int = 1, seed: int | None = None, trace: bool = False, threads: int = 0
) -> Result:
    """Simulate a scenario."""
    loaded = load(scenario) if seed is None else load(scenario).set({"seed": seed})
    with progress_bar(None) as show:
        return Result(loaded, studies.sweep(loaded._core, {}, replications, ["trace"] if trace else [], threads, show))


def sweep(
    scenario: ScenarioLike,
    varied: Mapping[str, Iterable[object]],
    *,
    replications: int = 20,
    seed: int | None = None,
    threads: int = 0,
) -> Result:
    """Simulate a scenario at every combination of the values given."""
    loaded = load(scenario) if seed is None else load(scenario).set({"seed": seed})
    with progress_bar(None) as show:
        return Result(loaded, studies.sweep(loaded._core, varied, replications, [], threads, show))
