"""What the plots share: axes, colours, labels, and telling series apart."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from latecomer._core import InputError

if TYPE_CHECKING:
    from collections.abc import Sequence

    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

# Okabe and Ito's colours, which people with colour blindness can tell apart.
BLUE, VERMILION, GREEN, ORANGE = "#0072b2", "#d55e00", "#009e73", "#e69f00"
GREY = "#b8b8b8"
_COLOURS = (BLUE, VERMILION, GREEN, ORANGE, "#cc79a7", "#56b4e9", "#000000")
_MAX_SERIES = 14
_LABELS = {
    "reordered_pct": "Reordered (%)",
    "key_reordered_pct": "Reordered within a key (%)",
    "out_of_order_pct": "Out of order (%)",
    "latency_mean_ms": "Mean latency (ms)",
    "latency_p50_ms": "Median latency (ms)",
    "latency_p99_ms": "99th percentile of latency (ms)",
    "watermark_p99_ms": "Wait that catches 99% (ms)",
    "watermark_p999_ms": "Wait that catches 99.9% (ms)",
    "cost_month_usd": "Cost (US dollars a month)",
}
_UNITS = {"s": " (seconds)", "/s": " (per second)", "B": " (bytes)"}


def prepare(ax: Axes | None, *, grid: bool = True) -> Axes:
    """Return the axes to draw on."""
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(figsize=(7, 4.2), layout="constrained")
    ax.spines[["top", "right"]].set_visible(False)
    if grid:
        ax.grid(color="#e8e8e8", linewidth=0.7)
        ax.set_axisbelow(True)
    return ax


def plain(name: object) -> str:
    """Keep a user's name from being read as mathematics, or hidden from a legend by its underscore."""
    words = str(name).replace("$", r"\$")
    return f" {words}" if words.startswith("_") else words


def _units_of(result: Any) -> dict[str, str]:
    return dict(result._core.units()) if getattr(result, "varied", None) else {}


def label(result: Any, column: str) -> str:
    """Name a figure or a setting, with its unit."""
    return _LABELS.get(column) or plain(column) + _UNITS.get(_units_of(result).get(column, ""), "")


def line_style(index: int) -> dict[str, Any]:
    """Give the colour and dashes of a series."""
    return {"color": _COLOURS[index % len(_COLOURS)], "linestyle": "--" if index >= len(_COLOURS) else "-"}


def split_series(result: Any, table: pd.DataFrame, besides: Sequence[str] = ()) -> list[tuple[str, pd.DataFrame]]:
    """Split a table by the points and consumers that it holds, with a name for each if there are several."""
    varied = getattr(result, "varied", [])
    keys = [*(["variant"] if "variant" in varied else varied), "consumer", "log"]
    keys = [key for key in keys if key in table and key not in besides and table[key].nunique(dropna=False) > 1]
    if not keys:
        return [("", table)]
    units = _units_of(result)

    def name(key: str, value: object) -> str:
        shown = f"{value:.4g}{units.get(key, '')}" if isinstance(value, float | int) else str(value)
        return shown if key in ("variant", "consumer", "log") else f"{key} = {shown}"

    groups = table.groupby(keys, sort=False, dropna=False)
    return [(plain(", ".join(map(name, keys, values, strict=False))), rows) for values, rows in groups]


def few_series(result: Any, name: str) -> list[tuple[str, pd.DataFrame]]:
    """Split one of a result's tables, refusing what would make an empty or an unreadable plot."""
    table = getattr(result, name)
    if table.empty:
        raise InputError("no message was delivered")
    series = split_series(result, table)
    if len(series) > _MAX_SERIES:
        raise InputError(f"{len(series)} points and consumers are too many for one plot; the limit is {_MAX_SERIES}")
    return series


def require(table: pd.DataFrame, column: str) -> None:
    """Refuse a column that the table lacks, naming the nearest."""
    from difflib import get_close_matches

    if column not in table:
        nearest = get_close_matches(column, list(table.columns), 1, 0)
        raise InputError(f"this result has no column called {column}; did you mean {nearest[0]}?")


def write_numbers_out(axis: Axis) -> None:
    """Label a logarithmic axis with 0.1 and 1,000 rather than with powers of ten."""
    from matplotlib.ticker import LogLocator, NullFormatter

    low, high = sorted(axis.get_view_interval())
    if high < 300 * low:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high > 4 * low else range(1, 10)))
    axis.set_major_formatter(lambda value, _: f"{value:,.10g}")
    axis.set_minor_formatter(NullFormatter())


def add_legend(ax: Axes) -> None:
    """Add a legend, if anything is named."""
    if ax.get_legend_handles_labels()[0]:
        ax.legend(frameon=False, fontsize="small")
