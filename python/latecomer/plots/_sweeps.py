"""A figure against the settings that were varied."""

from __future__ import annotations

from typing import TYPE_CHECKING

from latecomer._core import InputError
from latecomer.plots._style import (
    BLUE,
    add_legend,
    label,
    line_style,
    plain,
    prepare,
    require,
    split_series,
    write_numbers_out,
)

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from latecomer._results import Result

_MAX_LINES = 10
_MAX_WRITTEN_CELLS = 100


def _default_x(result: Result) -> str:
    if not result.varied or "variant" in result.varied:
        return "variant" if result.varied else "consumer"
    summary, units = result.summary, result._core.units()
    return max(
        result.varied, key=lambda path: (units[path] == "/s", summary[path].dtype.kind == "f", summary[path].nunique())
    )


def _draw_categories(ax: Axes, series: list[tuple[str, pd.DataFrame]], x: str, figure: str, names: list[str]) -> None:
    for index, (name, rows) in enumerate(series):
        places = [names.index(each) + 0.5 * ((index + 0.5) / len(series) - 0.5) for each in rows[x]]
        colour = line_style(index)["color"]
        ax.vlines(places, rows[f"{figure}_band_low"], rows[f"{figure}_band_high"], color=colour, alpha=0.2, linewidth=8)
        ax.errorbar(places, rows[figure], rows[f"{figure}_high"] - rows[figure], fmt="o", color=colour, label=name)
    slant = {"rotation": 25, "ha": "right"} if sum(map(len, names)) > 60 else {}
    ax.set_xticks(range(len(names)), [plain(name) for name in names], minor=False, **slant)
    ax.set_xlim(-0.5, len(names) - 0.5)


def _draw_lines(ax: Axes, series: list[tuple[str, pd.DataFrame]], x: str, figure: str) -> None:
    for index, (name, unsorted) in enumerate(series):
        rows, style = unsorted.sort_values(x), line_style(index)
        is_keyed = len(series) == 1 and bool(rows[f"{figure}_high"].notna().any())
        ax.plot(rows[x], rows[figure], marker="o", markersize=3.5, label="Mean" if is_keyed else name, **style)
        for prefix, alpha, meaning in (("", 0.3, "95% interval of the mean"), ("_band", 0.13, "90% of single runs")):
            low, high = rows[f"{figure}{prefix}_low"], rows[f"{figure}{prefix}_high"]
            shown = meaning if is_keyed else ""
            ax.fill_between(rows[x], low, high, color=style["color"], alpha=alpha, linewidth=0, label=shown)


def reordering(
    result: Result,
    figure: str = "reordered_pct",
    *,
    x: str | None = None,
    measured: pd.DataFrame | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw reordering, or any other `figure`, against the rate or another varied setting `x`.

    Bands show the mean's 95% interval and where 90% of single runs fall. Other settings and consumers make further
    lines; a sample is drawn as dots. `measured` adds real points: it has columns named like `x` and `figure`.
    """
    import numpy as np

    summary, x = result.summary, x or _default_x(result)
    require(summary, figure)
    require(summary, x)
    series = split_series(result, summary, besides=result.varied if len(result.varied) == 1 else [x])
    ax = prepare(ax)
    if summary[x].dtype.kind != "f" or np.isinf(summary[x]).any():
        named = summary.assign(**{x: [f"{each:g}" if isinstance(each, float) else each for each in summary[x]]})
        named[x] = named[x].replace("inf", "unlimited")
        series = split_series(result, named, besides=[x])
        _draw_categories(ax, series if len(series) <= _MAX_LINES else [("", named)], x, figure, list(named[x].unique()))
    else:
        if len(series) <= _MAX_LINES:
            _draw_lines(ax, series, x, figure)
        else:
            ax.scatter(summary[x], summary[figure], s=12, color=BLUE, alpha=0.6, rasterized=len(summary) > 2000)
        if summary[x].min() > 0 and summary[x].max() >= 20 * summary[x].min():
            ax.set_xscale("log")
    if measured is not None:
        require(measured, x)
        require(measured, figure)
        ax.scatter(measured[x], measured[figure], marker="x", s=28, color="black", zorder=3, label="Measured")
    if ax.get_xscale() == "log":
        write_numbers_out(ax.xaxis)
    if summary[figure].min() >= 0:
        ax.set_ylim(bottom=-0.02 * ax.get_ylim()[1])
    ax.set(xlabel="" if x == "variant" else label(result, x), ylabel=label(result, figure))
    add_legend(ax)
    return ax


def heatmap(
    result: Result,
    figure: str = "reordered_pct",
    *,
    x: str | None = None,
    y: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a figure's mean over a grid of two settings, averaged over any others and over the consumers."""
    import numpy as np

    if len(result.varied) < 2:
        raise InputError("a heat map needs a sweep of two settings")
    x = x or next(path for path in result.varied if path != y)
    y = y or next(path for path in result.varied if path != x)
    for column in (figure, x, y):
        require(result.summary, column)
    cells = result.summary.groupby([y, x])[figure].mean().unstack()
    values = cells.to_numpy(dtype=float)
    ax = prepare(ax, grid=False)
    image = ax.imshow(values, origin="lower", aspect="auto", cmap="viridis", interpolation="nearest")
    ax.figure.colorbar(image, ax=ax, label=label(result, figure))
    for axis, ticks in ((ax.xaxis, cells.columns), (ax.yaxis, cells.index)):
        places = range(0, len(ticks), 1 + len(ticks) // 13)
        axis.set_ticks(places, [_short(ticks[place]) for place in places])
    for (row, column), value in np.ndenumerate(values):
        if values.size <= _MAX_WRITTEN_CELLS and not np.isnan(value):
            colour = "black" if np.asarray(image.norm(value)) > 0.6 else "white"
            ax.text(column, row, _short(value), ha="center", va="center", color=colour, fontsize="small")
    ax.set(xlabel=label(result, x), ylabel=label(result, y))
    return ax


def _short(value: object) -> str:
    if not isinstance(value, float):
        return plain(value)
    return f"{value:,.0f}".replace("inf", "unlimited") if abs(value) >= 100 else f"{value:.3g}"
