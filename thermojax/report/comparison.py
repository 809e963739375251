"""The figure and section of a paper's pipeline."""

import numpy as np

from thermojax.papers.comparison import Comparison
from thermojax.report.drawing import Figure, Figures, line, logarithmic
from thermojax.report.section import Section

CAVEATS = ("The paper's figures are measured and ours are simulated, so they are no contest.",)


def figures(comparison: Comparison) -> Figures:
    return {"rises": rises} if comparison.rises else {}


def section(comparison: Comparison, whole: bool) -> Section:
    tables = {
        caption: table.set_axis([": ".join(np.ravel(name)) for name in table], axis=1)
        for caption, table in comparison.tables.items()
    }
    return Section(comparison.title, [], tables, comparison.notes, CAVEATS)


def rises(comparison: Comparison) -> Figure:
    """The e-drive paper's Figures 12 and 13."""
    figure = Figure(11, 6)
    grid = figure.subplots(2, len(comparison.rises), sharex=True, sharey="row")
    for (top, below), (family, table) in zip(grid.T, comparison.rises.items(), strict=True):
        minutes = np.arange(0, table.index[-1], 1.2)  # whole cycles of Table 1
        for name, rise in table.items():
            line(top, table.index, rise, label=name)
            line(below, minutes[1:], np.diff(np.interp(minutes, table.index, rise)) / 1.2)
        top.set_title(family)
        top.legend(fontsize="small")
        below.set(xlabel="Time [min]")
        logarithmic(below)
    grid[0, 0].set_ylabel("Simulated rise [K]")
    grid[1, 0].set_ylabel("Its rate [K/min]")
    return figure
