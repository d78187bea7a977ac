"""Fitting scenarios to measurements."""

from __future__ import annotations

import html
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from latecomer._core import InputError
from latecomer._core import calibration as core
from latecomer._executors import connect, map_in_chunks
from latecomer._frames import to_frame
from latecomer._logs import Log, analyze
from latecomer._progress import progress_bar
from latecomer._scenario import Scenario, ScenarioLike, load

if TYPE_CHECKING:
    from collections.abc import Iterable

    import numpy as np
    import pandas as pd
    from matplotlib.figure import Figure
    from numpy.typing import ArrayLike, NDArray

    from latecomer._executors import Executor


class Calibration:
    """A fitted scenario, and how far to trust it.

    Attributes:
        scenario: The fitted scenario. Each of its runs draws one of the plausible sets of values.
        verdict: A few lines on whether to trust it.
        caveats: What else to know.

    """

    def __init__(self, parts: dict[str, Any]) -> None:
        """Wrap the core's result."""
        self.scenario = Scenario(parts.pop("scenario"))
        self.verdict: str = parts["verdict"]
        self.caveats: list[str] = parts["caveats"]
        self._parts = parts

    @property
    def comparison(self) -> pd.DataFrame:
        """Observed against predicted, with the 90% band of single runs, for each condition and statistic."""
        return to_frame(self._parts["comparison"], counts_as_integers=False)

    @property
    def left_out(self) -> pd.DataFrame:
        """The same, with each condition predicted by a fit that did not see it."""
        return to_frame(self._parts["left_out"], counts_as_integers=False)

    @property
    def parameters(self) -> pd.DataFrame:
        """For each fitted setting: its estimate, its 90% interval (`low`, `high`), its bounds and its status."""
        return to_frame(self._parts["parameters"], counts_as_integers=False)

    @property
    def sample(self) -> pd.DataFrame:
        """The plausible sets of values, a row for each, in seconds, per second or bytes."""
        import pandas as pd

        fit = self.scenario._core.fit()
        return pd.DataFrame(fit["sample"], columns=fit["settings"])

    def plot(self) -> Figure:
        """Draw observed against predicted, with a panel for each statistic."""
        from matplotlib import pyplot

        from latecomer._calibration_plots import draw_comparison

        return draw_comparison(self.comparison, pyplot.figure(layout="constrained"))

    def __repr__(self) -> str:
        """Show the report that the command prints."""
        return str(self._parts["report"]) + "".join(f"\nnote: {caveat}" for caveat in self.caveats)

    def _repr_html_(self) -> str:
        lead, *details = [html.escape(line) for line in [*self.verdict.splitlines(), *self.caveats]]
        tables = [frame for frame in (self.comparison, self.left_out, self.parameters) if len(frame)]
        return f"<p><b>{lead}</b><br>{'<br>'.join(details)}</p>" + "".join(
            frame.to_html(index=False, na_rep="", float_format="{:.4g}".format) for frame in tables
        )


def _listed(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]


def _read(data: Any, columns: Mapping[str, Any]) -> list[tuple[Log, Mapping[str, object]]]:
    def has_settings(item: Any) -> bool:
        return isinstance(item, tuple) and len(item) == 2 and isinstance(item[1], Mapping)

    items = [data] if has_settings(data) else _listed(data)
    pairs: list[tuple[Any, Mapping[str, object]]] = [item if has_settings(item) else (item, {}) for item in items]
    for path in (path for _, settings in pairs for path in settings if "." not in path):
        raise InputError(f"a run's own settings belong to a component, as publisher.rate does; not {path}")
    if columns and all(isinstance(source, Log) for source, _ in pairs):
        raise InputError(f"{', '.join(columns)}: not an option of calibrate, and the logs have been read already")
    return [(each if isinstance(each, Log) else analyze(each, **columns), settings) for each, settings in pairs]


def _run_chunk(trials: Mapping[str, Any], chunk: Sequence[tuple[int, list[float]]]) -> list[list[float]]:
    return core.run_trials({**trials, "first_draw": chunk[0][0], "sets": [values for _, values in chunk]})


def _run_on(executor: Executor, trials: dict[str, Any]) -> list[list[float]]:
    numbered = list(enumerate(trials.pop("sets"), trials["first_draw"]))
    return map_in_chunks(executor, partial(_run_chunk, trials), numbered)


def run_on_scheduler(address: str, trials: dict[str, Any]) -> list[list[float]]:
    """Run one batch for the command's `--scheduler`."""
    with connect(address) as executor:
        assert executor is not None
        return _run_on(executor, trials)


def calibrate(
    scenario: ScenarioLike,
    data: Any,
    *,
    fit: str | Iterable[str] | Mapping[str, Sequence[object] | None] | None = None,
    when: Mapping[str, Mapping[str, object]] | None = None,
    hold_out: str | float | Sequence[str | float] | None = None,
    leave_one_out: str = "quick",
    members: int = 0,
    rounds: int = 8,
    seed: int | None = None,
    threads: int = 0,
    executor: Executor | None = None,
    progress: bool | None = None,
    **columns: Any,
) -> Calibration:
    """Fit a scenario to measurements.

    Args:
        scenario: Where to start. Values that you wrote in it stay, unless `fit` names them.
        data: A `Log`, a path or a DataFrame, or a list of these. A pair `(data, {"consumer.instances": 4})` also gives
            the settings that those runs had.
        fit: The settings to fit, or a mapping from each to `(low, high)`, `(low, likely, high)` or None. By default,
            those that the scenario lists and those that a log's times determine.
        when: Settings for the runs with a label, as `{"sender=fast": {"publisher.cpu.quota": "unlimited"}}`.
        hold_out: Conditions to predict but not fit: a name from the report, a rate, or "busiest".
        leave_one_out: "quick" repeats the last step of the fit without each condition; "refit" repeats it all; "none".
        members: Sets of values tried in each round; 0 chooses by the size of the problem.
        rounds: Rounds of the fit.
        seed: Chooses other random numbers.
        threads: 0 uses every core. The result is the same for any number.
        executor: A `concurrent.futures` executor or a Dask client to simulate on. The result is the same.
        progress: Whether to show a bar; by default, in a terminal or a notebook.
        **columns: What a log holds, as for `analyze`.

    """
    loaded = load(scenario) if seed is None else load(scenario).set({"seed": seed})
    wanted = fit if isinstance(fit, Mapping) else dict.fromkeys([fit] if isinstance(fit, str) else fit or [])
    options = {
        "fit": [{"path": path, "bounds": bounds} for path, bounds in wanted.items()],
        "when": when or {},
        "hold_out": [name if isinstance(name, str) else f"{name:g}" for name in _listed(hold_out)],
        "leave_one_out": str(leave_one_out),
        "members": members,
        "rounds": rounds,
    }
    elsewhere = None if executor is None else partial(_run_on, executor)
    with progress_bar(progress) as show:
        return Calibration(core.calibrate(loaded._core, _read(data, columns), options, elsewhere, threads, show))


@dataclass(frozen=True)
class Simulator:
    """A picklable function from values of `settings` to values of `statistics`. `simulator` makes one."""

    scenario: Scenario
    settings: tuple[str, ...]
    statistics: tuple[str, ...]
    threads: int = 0

    def __call__(self, values: ArrayLike, seed: int | None = None) -> NDArray[np.float64]:
        """Simulate one set of values, or each row of a matrix of them. Another `seed` gives other noise."""
        import numpy as np

        sets = np.asarray(values, dtype=np.float64)
        if sets.ndim not in (1, 2):
            raise InputError(f"expected a value for each of {', '.join(self.settings)}, or rows of them")
        scenario = self.scenario if seed is None else self.scenario.set({"seed": seed})
        rows = np.atleast_2d(sets).tolist()
        results = np.array(core.simulate_sets(scenario._core, self.settings, rows, self.statistics, self.threads))
        return results.reshape(*sets.shape[:-1], len(self.statistics))


def simulator(
    scenario: ScenarioLike,
    settings: Sequence[str],
    statistics: Sequence[str] = ("reordered_pct", "latency_p50_ms", "latency_p99_ms"),
    *,
    threads: int = 0,
) -> Simulator:
    """Return the simulator as a plain function from an array to an array, for SALib, pyABC or sbi.

    Values are in seconds, per second or bytes, and `statistics` are columns of a result. The same values always give
    the same answer, and different values have independent noise.
    """
    loaded = load(scenario)
    paths, columns = (tuple([names] if isinstance(names, str) else names) for names in (settings, statistics))
    for path in paths:
        loaded.number(path)
    return Simulator(loaded, paths, columns, threads)
