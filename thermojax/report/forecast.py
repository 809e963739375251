"""A forecast's figure and section."""

import pandas as pd

from thermojax.forecast.signals import LOWER, OUT_OF_RANGE, UPPER
from thermojax.logs.read import TIME
from thermojax.report.drawing import (
    CELSIUS,
    Figure,
    Figures,
    band,
    clock,
    dots,
    legend,
    line,
    panels,
)
from thermojax.report.section import Section, ranges

CAVEATS = (
    "A forecaster knows only bearings and duties like those of its training runs. It does not "
    "foresee damage.",
    "Its 90% intervals were sized on measured runs that it left out. Few runs make them rough.",
)


def figures(table: pd.DataFrame) -> Figures:
    return {"forecast": history}


def section(table: pd.DataFrame, whole: bool) -> Section:
    ahead, target = table[table[LOWER].notna()], table.attrs["target"]
    shown = ahead[[TIME, target, LOWER, UPPER, OUT_OF_RANGE]].reset_index(drop=True)
    tables = {
        "Planned inputs": ranges(ahead, table.attrs["inputs"]),
        "Some of the rows": shown[::-1][:: -(-len(shown) // 12)][::-1],
    }
    return Section("Forecast", [table.attrs["account"]], tables, table.attrs["notes"], CAVEATS)


def history(table: pd.DataFrame) -> Figure:
    target, ahead = table.attrs["target"], table[LOWER].notna()
    inputs = [name for name in table.attrs["inputs"] if name in table][:1]
    (figure, (top, *rest)), (time, label) = panels([3.4] + [1.2] * len(inputs)), clock(table[TIME])
    if not ahead.all():
        dots(top, time, table[target].mask(ahead), label="readings")
    colour = line(top, time, table[target].where(ahead), color="tab:orange", label="forecast")
    band(top, time, table[LOWER], table[UPPER], color=colour, label="90% interval")
    if (outside := table[OUT_OF_RANGE]).any():
        dots(top, time, table[target].where(outside), color="tab:red", label="untrained duty")
    top.set(ylabel=CELSIUS, title=f"Forecast of {target}")
    legend(top)
    for axes, name in zip(rest, inputs, strict=True):
        line(axes, time, pd.to_numeric(table[name], errors="coerce"), color="0.35")
        axes.set_ylabel(name)
    figure.axes[-1].set_xlabel(label)
    return figure
