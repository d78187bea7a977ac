"""Predict the 2020 Pub/Sub experiment at its six rates, beside what was measured.

Usage: demo.py OUTPUT.png
"""

import sys
from pathlib import Path

import latecomer as lc
import pandas as pd
from matplotlib.figure import Figure

FIGURES = Path(__file__).resolve().parent.parent / "data/pubsub-2020/figures.csv"
BLUE = "#0072b2"


def measured_runs() -> pd.DataFrame:
    """Read the runs of the throttled sender."""
    runs = pd.read_csv(FIGURES).query("sender == 'limited'")
    return runs.assign(
        achieved_rate=runs["received"] / runs["duration_s"],
        out_of_order_pct=100 * runs["out_of_order"] / runs["received"],
    )


def side_by_side(predicted: pd.DataFrame, measured: pd.DataFrame) -> pd.DataFrame:
    """Make the table, with a row for each nominal rate."""
    rows = []
    for rate, runs in measured.groupby("nominal_rate"):
        row = {("Nominal", "rate"): f"{rate:g}/s"}
        for column, title in (("out_of_order_pct", "Out of order (%)"), ("achieved_rate", "Achieved rate (/s)")):
            mean, low, high = predicted.loc[rate, [column, f"{column}_band_low", f"{column}_band_high"]]
            row[title, "predicted"] = f"{mean:.1f}"
            row[title, "90% of runs"] = f"{low:.1f} to {high:.1f}"
            row[title, "measured"] = f"{runs[column].min():.1f} to {runs[column].max():.1f}"
        rows.append(row)
    return pd.DataFrame(rows, columns=pd.MultiIndex.from_tuples(rows[0]))


def draw(predicted: pd.DataFrame, measured: pd.DataFrame) -> Figure:
    """Plot both against the nominal rate."""
    figure = Figure(figsize=(9, 3.8), layout="constrained")
    figure.suptitle("Pub/Sub push in 2020: one fitted model, six rates")
    labels = {"out_of_order_pct": "Out of order (%)", "achieved_rate": "Achieved rate (per second)"}
    for ax, (column, label) in zip(figure.subplots(1, 2), labels.items(), strict=True):
        band = predicted[f"{column}_band_low"], predicted[f"{column}_band_high"]
        ax.fill_between(predicted.index, *band, color=BLUE, alpha=0.2, linewidth=0, label="90% of predicted runs")
        ax.plot(predicted.index, predicted[column], color=BLUE, label="Predicted mean")
        ax.plot(measured["nominal_rate"], measured[column], "o", color="black", markersize=4, label="Measured runs")
        ax.set(xscale="log", xlabel="Nominal rate (per second)", ylabel=label)
        ax.set_xticks(predicted.index, [f"{rate:g}" for rate in predicted.index])
        ax.minorticks_off()
        ax.spines[["top", "right"]].set_visible(False)
    figure.axes[0].legend(frameon=False)
    return figure


def main(output: str) -> None:
    """Sweep, print and plot."""
    measured = measured_runs()
    rates = sorted(measured["nominal_rate"].unique())
    result = lc.sweep("pubsub-experiment-2020", {"publisher.rate": rates}, replications=100)
    predicted = result.summary.set_index("publisher.rate")
    print(side_by_side(predicted, measured).to_string(index=False))
    print("\nMeasured by Pascal Brokmeier, February 2020, europe-west1. The preset was fitted to these runs;")
    print("docs/calibration.md scores it on runs that it did not see.")
    draw(predicted, measured).savefig(output, dpi=130)
    print(f"The plot is in {output}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
