"""Plots of results. Each draws on `ax`, or on a new figure, and returns the axes."""

from latecomer.plots._decisions import differences, ranking, solution
from latecomer.plots._distributions import latencies, lateness, waits
from latecomer.plots._sequences import history, overtaking, timeline
from latecomer.plots._sweeps import heatmap, reordering

__all__ = [
    "differences",
    "heatmap",
    "history",
    "latencies",
    "lateness",
    "overtaking",
    "ranking",
    "reordering",
    "solution",
    "timeline",
    "waits",
]
