"""What `analyze` returns."""

from __future__ import annotations

import html
from functools import cached_property
from typing import TYPE_CHECKING, Any

from latecomer._core import InputError
from latecomer._frames import to_frame
from latecomer._scenario import Scenario, ScenarioLike, load

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from latecomer._core.logs import Analysis


class Log:
    """The figures of a real log, or of the several runs that some files hold. `log[name]` is one of those.

    Attributes:
        columns: For each of `sequence`, `sent` and so on that was used, the log's column.
        caveats: What to know before trusting the figures.
        names: The names of its runs.

    """

    def __init__(self, core: Analysis) -> None:
        self._core = core
        self.columns = core.columns()
        self.caveats = core.caveats()
        self.names = core.names()

    @cached_property
    def runs(self) -> pd.DataFrame:
        """The rows of `--format csv`: one for each run, with the columns of a simulation's result."""
        return to_frame(self._core.runs())

    @property
    def summary(self) -> pd.DataFrame:
        """The same as `runs`, since a measurement has no replications to average."""
        return self.runs

    @cached_property
    def lateness(self) -> pd.DataFrame:
        """How many messages came each number of places behind the newest."""
        return self._detail("lateness")

    @cached_property
    def waits(self) -> pd.DataFrame:
        """How many messages each wait would have caught."""
        return self._detail("waits")

    @cached_property
    def latencies(self) -> pd.DataFrame:
        """The histogram of latency, without negative values."""
        return self._detail("latencies")

    @cached_property
    def densities(self) -> pd.DataFrame:
        """The distribution of each RFC metric that `settings={"metrics": [...]}` asked for."""
        return self._detail("densities")

    @cached_property
    def gaps(self) -> pd.DataFrame:
        """Each stretch of sequence numbers that never came, from `first` to `last`."""
        gaps = self._detail("gaps").reindex(columns=["log", "source", "key", "first", "last", "lost", "pending"])
        gaps = gaps.assign(**{end: [int(number) for number in gaps[end]] for end in ("first", "last")})
        return gaps.drop(columns=[scope for scope in ("source", "key") if gaps[scope].isna().all()])

    @property
    def history(self) -> str:
        """A mark for each delivery: `.` in place, `O` out of order, `I` out of index."""
        self._require_one("a history")
        return self._core.history(0)

    def wait_for(self, share: float) -> pd.Timedelta:
        """Return how long to hold messages so that this share of them, such as 0.999, is in order."""
        import pandas as pd

        self._require_one("a wait")
        if isinstance(share, str) or not 0 < share <= 1:
            raise InputError(f"a share lies above 0 and up to 1, such as 0.999; not {share!r}")
        if self.waits.empty:
            raise InputError("a wait needs send times; name them with sent= or published=")
        milliseconds = float(self.waits["wait_ms"][self.waits["cumulative_share"] >= share * (1 - 1e-14)].iloc[0])
        return pd.Timedelta(round(1e6 * milliseconds))

    def plot(self, **options: Any) -> Axes:
        """Draw the share of messages caught against the wait; with no send times, the lateness or the history."""
        from latecomer import plots

        if not self.waits.empty:
            return plots.waits(self, **options)
        return plots.history(self, **options) if self.lateness.empty else plots.lateness(self, **options)

    def replay(self, scenario: ScenarioLike = "pubsub-push") -> Scenario:
        """Return the scenario with its publisher sending what the log's did: the same times, keys and sources."""
        return Scenario(self._core.replay(load(scenario)._core))

    def to_csv(self) -> str:
        """Return the bytes that `--format csv` prints."""
        return self._core.to_csv()

    def _detail(self, name: str) -> pd.DataFrame:
        return to_frame(self._core.detail(name))

    def _require_one(self, what: str) -> None:
        if len(self.names) > 1:
            raise InputError(f"{what} is of one run, and this log has {len(self.names)}; pick one, as in log[0]")

    def __getitem__(self, run: int | str) -> Log:
        """Return one run, by its place or its name."""
        if isinstance(run, str) and run not in self.names:
            raise KeyError(f"there is no run {run!r}; the figures are in log.runs")
        return Log(self._core.only(self.names.index(run) if isinstance(run, str) else range(len(self.names))[run]))

    def _preamble(self) -> list[str]:
        used = ", ".join(f"{role} = {column}" for role, column in self.columns.items())
        return [f"note: {caveat}" for caveat in self.caveats] + ([f"columns: {used}"] if used else [])

    def __repr__(self) -> str:
        """Lead with the caveats."""
        return "\n".join([*self._preamble(), self._core.describe()])

    def _repr_html_(self) -> str:
        figures = self.runs.dropna(axis="columns", how="all").set_index("log")
        table = (figures.astype(object).T if len(figures) <= 6 else figures).to_html(
            na_rep="", float_format="{:.4g}".format
        )
        return "".join(f"<p>{html.escape(line)}</p>" for line in self._preamble()) + table
