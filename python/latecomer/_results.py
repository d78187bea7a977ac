"""What the studies return."""

from __future__ import annotations

import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from latecomer import _core
from latecomer._core import InputError, studies
from latecomer._frames import to_frame
from latecomer._progress import progress_bar
from latecomer._scenario import Scenario

if TYPE_CHECKING:
    from collections.abc import Sequence

    import pandas as pd

_LINES_DISPLAYED = 40


class Result:
    """The runs of a study, with what reproduces them.

    `trace`, `timeline`, `history` and the histograms are made when first used, by running again. In a sweep they
    cover every point, and begin with the varied columns.
    """

    def __init__(self, core: studies.StudyResult, release: str = _core.version) -> None:
        self.scenario = Scenario(core.scenario())
        self.seed = core.scenario().seed()
        self.release = release
        self.caveats = core.caveats()
        self.varied = core.varied()
        self._core = core

    def _table(self, name: str, *, counts_as_integers: bool = True) -> pd.DataFrame:
        if self.release != _core.version and name not in ("runs", "summary", "differences", "solution"):
            raise InputError(f"this result is from release {self.release}, so its {name} cannot be made again")
        with progress_bar(None) as show:
            return to_frame(self._core.table(name, 0, show), counts_as_integers=counts_as_integers)

    @cached_property
    def runs(self) -> pd.DataFrame:
        """One row for each run and consumer. Varied quantities are in seconds, per second or bytes."""
        return self._table("runs")

    @cached_property
    def summary(self) -> pd.DataFrame:
        """Each figure's mean, its 95% interval (`_low`, `_high`) and the 90% band of single runs (`_band_...`)."""
        return self._table("summary", counts_as_integers=False).astype({"replications": int})

    @cached_property
    def trace(self) -> pd.DataFrame:
        """One row for each delivery of the first replication."""
        return self._table("trace")

    @cached_property
    def timeline(self) -> pd.DataFrame:
        """Backlog, instances, window and rates over the time of the first replication."""
        return self._table("timeline")

    @cached_property
    def history(self) -> pd.DataFrame:
        """A letter for each delivery of the first replication: `.` in place, `O` out of order, `I` out of index."""
        return self._table("history")

    @cached_property
    def waits(self) -> pd.DataFrame:
        """A histogram, over all replications, of how far each message was behind the newest send time seen."""
        return self._table("waits")

    @cached_property
    def lateness(self) -> pd.DataFrame:
        """The same as `waits`, counted in messages."""
        return self._table("lateness")

    @cached_property
    def latencies(self) -> pd.DataFrame:
        """A histogram of latency, over all replications."""
        return self._table("latencies")

    @cached_property
    def densities(self) -> pd.DataFrame:
        """The RFC histograms of the first replication, for the metrics that the scenario asks for."""
        return self._table("densities")

    def wait_for(self, share: float) -> Any:
        """Return the wait that catches this share of messages, as a Timedelta, which can serve as a setting.

        With several points or consumers, return a Series of them.
        """
        import pandas as pd

        if isinstance(share, str) or not 0 < share <= 1:
            raise InputError(f"a share is a number above 0 and at most 1, such as 0.999; not {share!r}")
        if self.waits.empty:
            raise InputError("no message was delivered, so there is no wait to measure")
        enough = self.waits[self.waits["cumulative_share"] >= share * (1 - 1e-14)]
        keys = [name for name in self.varied if name in enough]
        keys += ["consumer"] if not keys or enough["consumer"].nunique() > 1 else []
        milliseconds = enough.groupby(keys, sort=False, dropna=False)["wait_ms"].first()
        waits = pd.to_timedelta((milliseconds * 1e6).round(), unit="ns").rename("wait")
        return waits.iloc[0] if len(waits) == 1 else waits

    def plot(self, figure: str | None = None, **options: Any) -> Any:
        """Draw the result with the function of `latecomer.plots` that suits it, and return the axes.

        A sweep shows `figure` (by default `reordered_pct`) against what was varied. A plain run shows the share of
        messages caught against the wait.
        """
        from latecomer import plots

        if not self.varied and figure is None:
            return plots.waits(self, **options)
        counts = self.runs[self.varied].nunique().to_numpy(dtype=float)
        is_map = len(counts) == 2 and counts.min() > 6 and counts.prod() <= len(self.summary) and "x" not in options
        return (plots.heatmap if is_map else plots.reordering)(self, figure or "reordered_pct", **options)

    def describe(self, columns: Sequence[str] | str = ()) -> str:
        """Return the whole table for people. `columns` are figures, patterns such as `"cost_*"`, or `"all"`."""
        return self._core.describe([columns] if isinstance(columns, str) else list(columns), 2**62)

    def to_csv(self) -> str:
        """Return what `--format csv` prints."""
        return self._core.to_csv()

    def to_json(self) -> str:
        """Return what `--format json` prints, which `latecomer.rerun` can check."""
        release = '"release":"{}"'.format
        return self._core.to_json([]).replace(release(_core.version), release(self.release), 1)

    def to_html(self) -> str:
        """Return a self-contained report, which `latecomer.rerun` can check."""
        from latecomer._reports import write_report

        return write_report(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a `.html` report, or `.json` or `.csv`, whole or not at all."""
        write = {".html": self.to_html, ".json": self.to_json, ".csv": self.to_csv}.get(Path(path).suffix.lower())
        if write is None:
            raise InputError(f"cannot save {os.fspath(path)}: the name must end in .html, .json or .csv")
        _core.write_file(os.fspath(path), write(), self.scenario._core.files())

    def __reduce__(self) -> tuple[object, ...]:
        made = {name: table for name, table in vars(self).items() if name in ("trace", "timeline", "history")}
        return unpack, (self._core.pack(), self.release), made

    def __repr__(self) -> str:
        notes = "".join(f"note: {caveat}\n" for caveat in self.caveats)
        return notes + self._core.describe([], _LINES_DISPLAYED).rstrip("\n")

    def _repr_html_(self) -> str:
        from latecomer._html import show

        return show(self.caveats, self._core.blocks(_LINES_DISPLAYED), self.seed, self.release)


class Comparison(Result):
    """Variants beside a baseline. `runs` and `summary` have a `variant` column."""

    @cached_property
    def differences(self) -> pd.DataFrame:
        """For each variant, consumer and metric: the paired difference, its interval and a verdict."""
        return self._table("differences", counts_as_integers=False)

    def plot(self, figure: str | None = None, **options: Any) -> Any:
        """Draw each variant's change in the main figures, or the variants' values of one `figure`."""
        from latecomer import plots

        return plots.reordering(self, figure, **options) if figure else plots.differences(self, **options)


class Solution(Result):
    """What `solve` found. `runs` and `summary` hold every value tried; the other tables are of the answer."""

    @property
    def answer(self) -> str:
        """The answer in a sentence."""
        return self._core.answer

    @cached_property
    def table(self) -> pd.DataFrame:
        """The one row of `--format csv`."""
        return self._table("solution")

    @property
    def status(self) -> str:
        """`"solved"`, `"always met"` or `"never met"`."""
        return str(self.table["status"][0])

    @property
    def settings(self) -> dict[str, Any]:
        """The solved paths and their values, ready for `Scenario.set`; empty if nothing meets the targets."""
        return self._core.solved() or {}

    @property
    def value(self) -> Any:
        """The first solved setting, in seconds, per second or bytes if it is a number; None if nothing meets."""
        return self.table[self.varied[0]].tolist()[0] if self.settings else None

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% interval of a boundary. An end is NaN where it is unknown."""
        low, high = self.table.reindex(columns=[f"{self.varied[0]}_low", f"{self.varied[0]}_high"]).iloc[0]
        return float(low), float(high)

    def plot(self, figure: str | None = None, **options: Any) -> Any:
        """Draw the values tried, with the target and the answer."""
        from latecomer import plots

        return plots.solution(self, figure, **options)


def wrap(core: studies.StudyResult, release: str = _core.version) -> Result:
    """Give a result of the core the class that suits its study."""
    return {"compare": Comparison, "solve": Solution}.get(core.request()["command"], Result)(core, release)


def unpack(packed: dict[str, Any], release: str = _core.version) -> Result:
    """Make a result from plain data."""
    return wrap(studies.unpack(packed), release)
