"""The tails of waits, lateness and latency, of a result or of a real log."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from latecomer.plots._style import add_legend, few_series, line_style, plain, prepare, write_numbers_out

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


def _draw_tails(result: Any, table: str, column: str, label: str | None, ax: Axes | None) -> Axes:
    """Draw, on logarithmic axes, the percentage of messages that lie beyond each value."""
    series = few_series(result, table)
    ax = prepare(ax)
    for name, bins in series:
        total = bins["count"].sum()
        # A step ends at its bin, so its height is the share at that value or beyond.
        reaching = 100 * bins["count"][::-1].cumsum()[::-1] / total
        shown = bins[column] > 0
        # A logarithmic axis would give most of its room to the few smallest values.
        shown &= reaching.shift(-1, fill_value=0) < 0.97 * reaching[shown].max()
        names = ", ".join(filter(None, [plain(label or ""), name]))
        ax.step(bins[column][shown], reaching[shown], where="pre", label=names, **line_style(len(ax.lines)))
        if column == "lateness":
            ax.lines[-1].set(marker="o", markersize=3, drawstyle="default")
    if any(len(line.get_xydata()) for line in ax.lines):  # type: ignore[arg-type]
        ax.set(xscale="log", yscale="log")
        write_numbers_out(ax.xaxis)
        write_numbers_out(ax.yaxis)
    else:
        ax.text(0.5, 0.5, "Zero for every message", ha="center", transform=ax.transAxes)
        ax.set(xticks=[], yticks=[])
    add_legend(ax)
    return ax


def lateness(result: Any, *, label: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw the share of messages that come at least so many places late, on logarithmic axes."""
    ax = _draw_tails(result, "lateness", "lateness", label, ax)
    ax.set(xlabel="Lateness (messages)", ylabel="Messages at least this late (%)")
    return ax


def latencies(result: Any, *, label: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw the share of messages that take at least so long, on logarithmic axes."""
    ax = _draw_tails(result, "latencies", "latency_ms", label, ax)
    ax.set(xlabel="Latency (ms)", ylabel="Messages that take at least this long (%)")
    return ax


def _mark_shares(ax: Axes, bins: pd.DataFrame) -> None:
    """Write out the waits that people come for."""
    for share in (0.99, 0.999):
        wait = bins["wait_ms"][bins["cumulative_share"] >= share * (1 - 1e-14)].iloc[0]
        if wait > 0 and bins["count"].sum() * (1 - share) >= 1:
            point, colour = (wait, 100 * (1 - share)), ax.lines[0].get_color()
            words = f"{wait:.3g} ms" if wait < 999.5 else f"{float(f'{wait / 1000:.3g}'):,g} s"
            ax.scatter(*point, s=18, color=colour)
            ax.annotate(words, point, (-6, 4), textcoords="offset points", ha="right", color=colour)


def waits(result: Any, *, label: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw the share of messages caught against the wait, on a scale that opens out 99% from 99.9%."""
    ax = _draw_tails(result, "waits", "wait_ms", label, ax)
    if ax.get_yscale() == "log":
        ax.yaxis.set_inverted(True)
        ax.yaxis.set_major_formatter(lambda missed, _: f"{100 - missed:.10g}%")
        if not label and len(series := few_series(result, "waits")) == len(ax.lines) == 1:
            _mark_shares(ax, series[0][1])
    ax.set(xlabel="Wait behind the newest message seen (ms)", ylabel="Messages caught in order")
    return ax
