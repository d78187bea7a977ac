"""Scenarios: descriptions of a deployment and its load."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from latecomer import _core
from latecomer._frames import to_frame

if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

    import pandas as pd


class Scenario:
    """An immutable, picklable scenario. Make one with `load`, and change it with `set`."""

    __slots__ = ("_core",)

    def __init__(self, core: _core.Scenario) -> None:
        """Wrap a scenario of the core."""
        self._core = core

    @classmethod
    def from_toml(cls, document: str) -> Scenario:
        """Read a scenario from the text of a file."""
        return cls(_core.Scenario.parse(document, "scenario"))

    def set(self, settings: Mapping[str, object]) -> Scenario:
        """Return a copy with settings changed, as in `{"consumer.service_time": "40ms"}`."""
        return Scenario(self._core.with_settings(settings))

    def __getitem__(self, path: str) -> Any:
        """Return a setting as it would be written."""
        return self._core.get(path)

    def number(self, path: str) -> float:
        """Return a setting in seconds, per second or bytes; NaN if it is not a number."""
        return self._core.number(path)

    def explain(self) -> pd.DataFrame:
        """List every setting that has effect, with its value, basis, origin and meaning."""
        return to_frame(self._core.explain())

    def to_toml(self) -> str:
        """Return a self-contained file that loads as this scenario."""
        return self._core.to_toml()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write `to_toml()`, whole or not at all, and never over a file that it was read from."""
        _core.write_file(os.fspath(path), self.to_toml(), self._core.files())

    def __reduce__(self) -> tuple[Callable[[str], Scenario], tuple[str]]:
        """Pickle as the file's text, which any later release reads."""
        return Scenario.from_toml, (self.to_toml(),)

    def __eq__(self, other: object) -> bool:
        """Scenarios are equal if they save as the same file."""
        return isinstance(other, Scenario) and self.to_toml() == other.to_toml()

    def __hash__(self) -> int:
        """Agree with equality."""
        return hash(self.to_toml())

    def __repr__(self) -> str:
        """Show the settings, without the fitted sample."""
        return self.to_toml().partition("\n[fit]\n")[0]


type ScenarioLike = Scenario | str | os.PathLike[str]


def load(source: ScenarioLike) -> Scenario:
    """Load a preset by name, or a TOML file. A `Scenario` is returned as it is."""
    return source if isinstance(source, Scenario) else Scenario(_core.Scenario.load(os.fspath(source)))


def presets() -> pd.DataFrame:
    """List the scenarios that come with latecomer."""
    return to_frame(_core.presets())
