"""The answers of compare, solve and sensitivity."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from latecomer._core import InputError
from latecomer.plots._style import (
    BLUE,
    GREEN,
    VERMILION,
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
    from collections.abc import Sequence

    from matplotlib.axes import Axes

    from latecomer._results import Comparison, Solution
    from latecomer._sensitivity import Sensitivity

_COMPARED = (
    "reordered_pct",
    "key_reordered_pct",
    "watermark_p99_ms",
    "latency_p50_ms",
    "latency_p99_ms",
    "duplicates",
    "throughput",
    "cost_month_usd",
)


def differences(result: Comparison, figures: Sequence[str] | None = None, *, ax: Axes | None = None) -> Axes:
    """Draw each variant's change from the baseline in percent, with its 95% interval.

    A change from zero has no percentage, and is written out instead.
    """
    table = result.differences
    if table.empty:
        raise InputError("no variant has any runs")
    for name in figures or ():
        require(result.runs, name)
    is_nonzero = (table["baseline"].abs() > 0) | (table["value"].abs() > 0)
    moving = set(table["metric"][is_nonzero & table["difference"].notna()])
    names = list(figures or [name for name in _COMPARED if name in moving])
    series = split_series(result, table[table["metric"].isin(names)])
    ax = prepare(ax)
    for index, (name, rows) in enumerate(series):
        colour = line_style(index)["color"]
        places = rows["metric"].map(names.index) + 0.6 * ((index + 0.5) / len(series) - 0.5)
        scale = 100 / rows["baseline"].where(rows["baseline"] != 0)
        margins = (rows["difference_high"] - rows["difference"]) * scale.abs()
        meaning = name or plain(table["variant"].iloc[0])
        ax.errorbar(
            rows["difference"] * scale, places, xerr=margins, fmt="o", markersize=4, color=colour, label=meaning
        )
        for place, before, after in zip(places, rows["baseline"], rows["value"], strict=True):
            if before == 0 and after > 0:
                ax.text(0, place, f"  from 0 to {after:.4g}", va="center", color=colour, fontsize="small")
    ax.axvline(0, color="black", linewidth=0.8)
    if max(map(abs, ax.get_xlim())) > 500:
        ax.set_xscale("symlog", linthresh=10)
        ax.autoscale(axis="x")
        ax.xaxis.set_major_formatter(lambda value, _: f"{value:,.0f}")
    ax.set_yticks(range(len(names)), names)
    ax.set(xlabel="Change from the baseline (%)", ylim=(max(len(names), 1) - 0.5, -0.5))
    add_legend(ax)
    return ax


def solution(result: Solution, figure: str | None = None, *, ax: Axes | None = None) -> Axes:
    """Draw a figure (the objective, or else the first target's) at each value tried, with its target and the answer."""
    request, x = result._core.request(), result.varied[0]
    bounds = {name: float(bound) for name, _, bound in (each.rsplit(" ", 2) for each in request["targets"])}
    objective = request.get("minimize") or request.get("maximize")
    figure = figure or (
        objective if objective and objective not in result.varied else next(iter(bounds), "reordered_pct")
    )
    consumer, _, column = figure.rpartition(".")
    require(result.summary, column)
    tried = result.summary[result.summary["consumer"] == consumer] if consumer else result.summary
    ax = prepare(ax)
    is_numeric = tried[x].dtype.kind == "f"
    places = tried[x] if is_numeric else tried[x].map(plain)
    margins = tried[f"{column}_high"] - tried[column]
    ax.errorbar(places, tried[column], margins, fmt="o", markersize=3.5, linewidth=1, color=BLUE, label="Tried")
    if figure in bounds:
        ax.axhline(bounds[figure], color=VERMILION, linestyle="--", linewidth=1, label="Target")
    if result.settings:
        answer: Any = result.value if is_numeric else plain(result.value)
        shown = ", ".join(
            f"{value:g}" if isinstance(value, float) else str(value) for value in result.settings.values()
        )
        ax.axvline(answer, color=GREEN, linewidth=1.2, label=f"Answer: {plain(shown)}")
        if result.interval[0] < result.interval[1]:
            ax.axvspan(*result.interval, color=GREEN, alpha=0.15, linewidth=0)
    for values, axis, set_scale in ((tried[x], ax.xaxis, ax.set_xscale), (tried[column], ax.yaxis, ax.set_yscale)):
        if values.dtype.kind == "f" and values.min() > 0 and values.max() > 10 * values.min():
            set_scale("log")
            write_numbers_out(axis)
    ax.set(xlabel=label(result, x), ylabel=label(result, column))
    add_legend(ax)
    return ax


def ranking(result: Sensitivity, *, ax: Axes | None = None) -> Axes:
    """Draw each setting's effect on the figure, with its 95% interval."""
    rows = result.ranking[::-1]
    ax = prepare(ax)
    ax.barh(rows["setting"].map(plain), rows["effect"], xerr=rows["margin"], color=BLUE, height=0.6)
    meaning = "Change across the setting's range" if result.method == "morris" else "Share of the variance"
    ax.set(xlabel=f"{label(result, result.metric)}\n{meaning}", xlim=(0, None))
    ax.grid(visible=False, axis="y")
    return ax
