"""Running and sweeping scenarios."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import closing
from functools import partial
from operator import length_hint
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from latecomer._core import InputError, studies
from latecomer._executors import Executor, map_as_finished, split
from latecomer._progress import progress_bar
from latecomer._results import Result, wrap
from latecomer._scenario import ScenarioLike, load

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    import pandas as pd


class Options(TypedDict, total=False):
    """What every study takes. Only the first two can change its result."""

    replications: int | None
    seed: int | None
    threads: int | None
    store: str | os.PathLike[str] | None
    executor: Executor | None
    progress: bool | None


def _work_on(task: str) -> str:
    # The core's own functions do not pickle by name.
    return studies.work_on(task)


def _spread(
    executor: Executor, count: int, make_task: Callable[[int, int], str], take_answer: Callable[[int, str], None]
) -> None:
    chunks = list(split(executor, range(count)))
    tasks = (make_task(chunk[0], chunk[-1] + 1) for chunk in chunks)
    with closing(map_as_finished(executor, _work_on, tasks)) as answers:
        for place, answer in answers:
            take_answer(chunks[place][0], answer)


def perform(scenario: ScenarioLike, request: Mapping[str, object], options: Options) -> Result:
    """Carry out a request as models/study/study.hpp describes it. Items that are None are left out."""
    for name in options.keys() - Options.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {name!r}; every study takes {', '.join(Options.__annotations__)}")
    loaded = load(scenario)
    if options.get("seed") is not None:
        loaded = loaded.set({"seed": options["seed"]})
    whole = {"replications": options.get("replications"), **request}
    executor = options.get("executor")
    with progress_bar(options.get("progress")) as show:
        core = studies.perform(
            loaded._core,
            {name: value for name, value in whole.items() if value is not None},
            options.get("threads") or 0,
            show,
            os.fspath(options.get("store") or ""),
            None if executor is None else partial(_spread, executor),
        )
    result = wrap(core)
    if core.was_interrupted:
        interrupt = KeyboardInterrupt("the runs that finished are this exception's .result (sys.last_value.result)")
        vars(interrupt)["result"] = result
        raise interrupt
    return result


def as_axis(values: object, *, pair_is_range: bool = True) -> object:
    """Prepare the values of one setting. A pair in a tuple is the two ends of a range."""
    if not isinstance(values, str) and length_hint(values) > studies.max_runs:
        raise InputError(f"{length_hint(values)} values of a setting are more than the limit of {studies.max_runs}")
    if pair_is_range and isinstance(values, tuple) and len(values) == 2:
        return {"low": values[0], "high": values[1]}
    return values


def run(
    scenario: ScenarioLike,
    *,
    trace: bool = False,
    precision: Mapping[str, object] | None = None,
    max_replications: int | None = None,
    **options: Unpack[Options],
) -> Result:
    """Simulate a scenario, once unless `replications` says otherwise.

    `trace=True` makes the result's `trace` now rather than when it is first used. The rest is as for `sweep`.
    """
    if trace:
        studies.require_traceable(load(scenario)._core)
    request = {"command": "run", "precision": precision, "max_replications": max_replications}
    result = perform(scenario, request, options)
    if trace:
        _ = result.trace
    return result


def sweep(
    scenario: ScenarioLike,
    varied: Mapping[str, object] | pd.DataFrame | Iterable[Mapping[str, object]],
    *,
    sample: str | None = None,
    points: int | None = None,
    precision: Mapping[str, object] | None = None,
    max_replications: int | None = None,
    **options: Unpack[Options],
) -> Result:
    """Simulate a scenario at several values of its settings.

    Args:
        scenario: A `Scenario`, a preset's name or a path.
        varied: For a grid, each path's values: a list, or text such as `"1..1000:7:log"`. Or the points themselves: a
            DataFrame with a column for each path, or a list of mappings. An empty cell keeps the scenario's value.
        sample: `"sobol"` or `"lhs"`, to sample rather than make a grid. A tuple `(low, high)` is then a range.
        points: The size of the sample; 64 by default.
        precision: Replicate each point until the 95% intervals are this narrow, as in `{"reordered_pct": 0.5}`.
            Text such as `"2%"` is a share of the mean.
        max_replications: Where `precision` gives up; 1,000 by default.
        **options: `replications` (20), `seed`, `threads`, `progress`, `store` (a SQLite file that keeps every run, so
            that calling again resumes) and `executor` (a `concurrent.futures` executor or a Dask client).

    Ctrl-C raises `KeyboardInterrupt`, with the runs that had finished as its `result`.

    """
    request = {"command": "sweep", "precision": precision, "max_replications": max_replications}
    if isinstance(varied, Mapping):
        axes = {path: as_axis(values, pair_is_range=bool(sample)) for path, values in varied.items()}
        return perform(scenario, {**request, "vary": axes, "sample": sample, "count": points}, options)
    if sample is not None or points is not None:
        raise InputError("a sample is of ranges, as in {'publisher.rate': (1, 100)}; not of given points")
    return perform(scenario, {**request, "points": _list_points(varied)}, options)


def _list_points(points: Any) -> object:
    if not hasattr(points, "columns"):
        return points
    if not points.columns.is_unique:
        raise InputError(f"{points.columns[points.columns.duplicated()][0]} is varied twice")
    return [
        {path: value for path, value, is_given in zip(points.columns, row, given, strict=True) if is_given}
        for row, given in zip(points.itertuples(index=False, name=None), points.notna().to_numpy(), strict=True)
    ]
