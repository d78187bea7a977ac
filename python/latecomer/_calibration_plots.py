"""The picture of a calibration."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from latecomer._core import write_file

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

_PANELS_ACROSS = 4


def draw_comparison(comparison: pd.DataFrame, figure: Figure) -> Figure:
    """Draw a panel for each statistic: the band of predicted runs, and the observed mean, at each condition."""
    statistics = comparison.groupby("statistic", sort=False)
    across = min(statistics.ngroups, _PANELS_ACROSS)
    down = -(-statistics.ngroups // across)
    figure.clear()
    figure.set_size_inches(max(3.2 * across, 6), 2.6 * down + 0.5)
    legend = {}
    for place, (statistic, rows) in enumerate(statistics, 1):
        ax = figure.add_subplot(down, across, place)
        x = list(range(len(rows)))
        ax.vlines(x, rows["band_low"], rows["band_high"], color="C0", alpha=0.35, lw=9, label="90% of predicted runs")
        ax.plot(x, rows["predicted"], "_", color="C0", markersize=14, label="predicted mean")
        for result, color, label in (("ok", "black", "observed"), ("miss", "C3", "observed, outside the band")):
            if (chosen := rows["result"] == result).any():
                ax.plot(x, rows["observed"].where(chosen), "o", color=color, markersize=4, label=label)
        held_out = rows["use"].map({"held out": "\n(held out)"}).fillna("")
        ax.set_xticks(x, rows["condition"] + held_out, fontsize=8, parse_math=False, rotation=30 * (len(x) > 3))
        ax.set_xlim(-0.5, len(x) - 0.5)
        ax.set_ylim(0, 1.1 * rows[["observed", "predicted", "band_high"]].fillna(0).to_numpy().max() or 1)
        ax.set_title(str(statistic), fontsize=10)
        legend.update({label: handle for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)})
    figure.legend(legend.values(), legend.keys(), loc="outside upper center", ncols=across, frameon=False)
    return figure


def save_comparison(rows: list[dict[str, Any]], path: str) -> None:
    """Save the picture, for the command's `--plot`."""
    import pandas as pd

    from latecomer._commands import check_plot
    from latecomer._reports import render

    write_file(path, render(lambda ax: draw_comparison(pd.DataFrame(rows), ax.figure), check_plot(path)), [])
