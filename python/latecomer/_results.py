"""What `run` and `sweep` return."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from latecomer import _core
from latecomer._frames import to_frame

if TYPE_CHECKING:
    import pandas as pd

    from latecomer._core.studies import SweepResult
    from latecomer._scenario import Scenario


class Result:
    """The runs of a scenario, with what reproduces them."""

    def __init__(self, scenario: Scenario, core: SweepResult) -> None:
        """Wrap a result of the core."""
        self.scenario = scenario
        self.seed = scenario._core.seed()
        self.release = _core.version
        self.caveats = core.caveats()
        self._core = core

    @cached_property
    def runs(self) -> pd.DataFrame:
        """One row for each run and consumer."""
        return to_frame(self._core.runs())

    @cached_property
    def summary(self) -> pd.DataFrame:
        """Each figure's mean, its 95% interval (`_low`, `_high`) and the 90% band of single runs."""
        return to_frame(self._core.summary(), counts_as_integers=False)

    @cached_property
    def trace(self) -> pd.DataFrame:
        """One row for each delivery of the first run."""
        return to_frame(self._core.detail("trace"))

    def to_csv(self) -> str:
        """Return the bytes that `--format csv` prints."""
        return self._core.to_csv()

    def __repr__(self) -> str:
        """Lead with the caveats."""
        return "".join(f"note: {caveat}\n" for caveat in self.caveats) + self._core.describe()
