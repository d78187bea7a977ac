"""What happened in one run, in order."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from latecomer._core import InputError
from latecomer.plots._style import (
    BLUE,
    GREY,
    ORANGE,
    VERMILION,
    add_legend,
    few_series,
    line_style,
    plain,
    prepare,
    require,
)

if TYPE_CHECKING:
    from collections.abc import Sequence

    from matplotlib.axes import Axes

_PANELS = {
    "published_per_s": "Published\n(per s)",
    "acked_per_s": "Acked\n(per s)",
    "backlog": "Backlog",
    "instances": "Instances",
    "duplicates_per_s": "Duplicates\n(per s)",
    "rejected_per_s": "Rejected\n(per s)",
    "reordered_pct": "Reordered\n(%)",
}


def timeline(result: Any, columns: Sequence[str] | str | None = None, *, ax: Axes | None = None) -> Any:
    """Draw columns of `result.timeline` against time; by default, the main ones that change.

    One column given as text is drawn on `ax`. Otherwise `ax` is divided into panels, and their axes are returned.
    """
    series = few_series(result, "timeline")
    table = result.timeline
    changing = [name for name in _PANELS if name == "backlog" or table[name].nunique() > 1]
    names = [columns] if isinstance(columns, str) else list(columns or changing)
    for name in names:
        require(table, name)
    whole = prepare(ax)
    panels = [whole]
    if len(names) > 1:
        if len(whole.figure.axes) == 1:
            whole.figure.figure.set_figheight(1 + 0.95 * len(names))
        place: Any = whole.get_subplotspec()
        panels = list(place.subgridspec(len(names), 1).subplots(sharex=True))
        whole.remove()
    for panel, name in zip(panels, names, strict=True):
        for index, (meaning, rows) in enumerate(series):
            prepare(panel).plot(rows["time_s"], rows[name], label=meaning, linewidth=1.1, **line_style(index))
        panel.set_ylabel(_PANELS.get(name, name), fontsize="small", rotation=0, ha="right", va="center")
        panel.set_ylim(bottom=0)
    panels[-1].set_xlabel("Time (seconds)")
    panels[0].figure.align_ylabels(panels)
    add_legend(panels[0])
    return panels[0] if isinstance(columns, str) else panels


def history(result: Any, *, start: int = 0, count: int = 500, ax: Axes | None = None) -> Axes:
    """Draw `count` deliveries from `start` as a strip for each point and consumer, marking those out of place."""
    from matplotlib.colors import ListedColormap
    from matplotlib.patches import Patch

    if isinstance(result.history, str):
        series = [("", result.history)]
    else:
        series = [(name, rows["history"].iloc[0]) for name, rows in few_series(result, "history")]
    ax = prepare(ax, grid=False)
    kinds = {".": ("In place", "#e4e4e4"), "O": ("Out of order", VERMILION), "I": ("Out of index", BLUE)}
    colours = ListedColormap([colour for _, colour in kinds.values()])
    strips = [letters[start : start + count] for _, letters in series]
    for place, letters in enumerate(strips):
        if letters:
            extent = (start + 0.5, start + len(letters) + 0.5, place + 0.38, place - 0.38)
            codes = [[".OI".index(letter) for letter in letters]]
            ax.imshow(codes, cmap=colours, vmin=0, vmax=2, extent=extent, aspect="auto", interpolation="nearest")
    ax.set_yticks(range(len(series)), [name for name, _ in series])
    ax.set(
        xlim=(start + 0.5, start + max(1, *map(len, strips)) + 0.5), ylim=(len(series) - 0.5, -0.5), xlabel="Delivery"
    )
    ax.spines["left"].set_visible(False)
    ax.tick_params(left=False)
    key = [Patch(color=colour, label=name) for name, colour in kinds.values()]
    ax.legend(handles=key, ncols=3, frameon=False, fontsize="small", loc="lower center", bbox_to_anchor=(0.5, 1))
    if len(ax.figure.axes) == 1:
        ax.figure.figure.set_figheight(1.3 + 0.45 * len(series))
    return ax


def overtaking(result: Any, *, start: int | None = None, count: int = 25, ax: Axes | None = None) -> Axes:
    """Draw `count` messages as lines from their sending to their handling, which cross where one overtakes another.

    `start` is the place of the first in sending order; by default, the stretch with the most reordering. Of several
    points and consumers, the first is drawn.
    """
    from matplotlib.lines import Line2D

    meaning, trace = few_series(result, "trace")[0]
    is_repeat = trace.duplicated("sequence")
    firsts = trace[~is_repeat]
    firsts = firsts.assign(is_late=firsts["sequence"] < firsts["sequence"].cummax()).sort_values("sequence")
    if start is None:
        start = max(0, int(firsts["is_late"].rolling(count, min_periods=1).sum().argmax()) + 1 - count)
    shown = firsts.iloc[start : start + count]
    if shown.empty:
        raise InputError(f"the run has only {len(firsts)} messages, so none is at place {start}")
    repeats = trace[is_repeat & trace["sequence"].isin(shown["sequence"])]
    origin = shown["sent"].min()
    scale, unit = (1, "seconds") if shown["received"].max() - origin > 5 else (1000, "ms")
    ax = prepare(ax, grid=False)
    kinds = (
        ("In order", shown[~shown["is_late"]], {"color": GREY, "linewidth": 1}),
        ("Overtaken by a later message", shown[shown["is_late"]], {"color": VERMILION, "linewidth": 1.6}),
        ("Duplicate", repeats, {"color": ORANGE, "linewidth": 1, "linestyle": "--"}),
    )
    key = []
    for name, rows, style in kinds:
        if len(rows):
            times = (rows[["sent", "received"]].to_numpy().T - origin) * scale
            ax.plot(times, [1, 0], marker="o", markersize=3, **style)  # type: ignore[arg-type]
            key.append(Line2D([], [], label=name, **style))  # type: ignore[arg-type]
    ax.set_yticks([1, 0], ["Sent", "Handled"])
    first, last = shown["sequence"].iloc[[0, -1]]
    ax.set(
        xlabel=f"Time ({unit}), for messages {plain(first)} to {plain(last)}{meaning and '; '}{meaning}",
        ylim=(-0.08, 1.08),
    )
    ax.spines["left"].set_visible(False)
    ax.tick_params(left=False)
    ax.legend(handles=key, ncols=3, frameon=False, fontsize="small", loc="lower center", bbox_to_anchor=(0.5, 1))
    return ax
