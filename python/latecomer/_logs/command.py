"""The part of `latecomer analyze` that needs matplotlib."""

from functools import partial
from types import SimpleNamespace
from typing import Any

from latecomer import _core, plots
from latecomer._commands import check_plot
from latecomer._reports import render


def save_plot(path: str, name: str, records: list[dict[str, Any]], inputs: list[str]) -> None:
    """Draw a log's table with the function of `plots` that has its name."""
    import pandas as pd

    draw = partial(getattr(plots, name), SimpleNamespace(**{name: pd.DataFrame(records)}))
    _core.write_file(path, render(draw, check_plot(path)), inputs)
