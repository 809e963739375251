"""The figure and section of forecasters' errors."""

import numpy as np
import pandas as pd

from thermojax.forecast.evaluation import RISE_K_PER_MIN
from thermojax.report.drawing import Figure, Figures, legend, logarithmic
from thermojax.report.forecast import CAVEATS
from thermojax.report.section import Section


def figures(table: pd.DataFrame) -> Figures:
    return {"horizons": by_horizon}


def section(table: pd.DataFrame, whole: bool) -> Section:
    summary = (
        "Errors against the raw readings. Persistence repeats the last reading. A temperature is "
        f"in its rise while it changes by over {RISE_K_PER_MIN:g} K a minute, either way."
    )
    return Section("Forecast errors", [summary], {"Errors": table}, table.attrs["notes"], CAVEATS)


def by_horizon(table: pd.DataFrame) -> Figure:
    rows, figure = table.reset_index(), Figure(9, 3.8)
    horizons, phases = list(rows.horizon.unique()), list(rows.phase.unique())
    grid = figure.subplots(1, len(phases), sharey=True, squeeze=False)[0]
    for axes, phase in zip(grid, phases, strict=True):
        for model in rows.model.unique():
            own = rows[(rows.model == model) & (rows.phase == phase)].set_index("horizon")
            look = {"color": "0.5", "linestyle": "--"} if model == "persistence" else {}
            errors = own.mae_K.rename(index=str).reindex(horizons).clip(1e-3)
            axes.plot(np.arange(len(horizons)), errors, marker="o", label=model, **look)
        axes.set_xticks(range(len(horizons)), horizons)
        axes.set(title=phase.title())
        logarithmic(axes)
        axes.grid(axis="y", color="0.9")
    grid[0].set_ylabel("MAE [K]")
    legend(grid[-1])
    figure.suptitle("Forecast error by horizon")
    return figure
