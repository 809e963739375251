"""A sweep's figures and section."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import Collection

from thermojax.report import simulation
from thermojax.report.drawing import Figure, Figures, legend
from thermojax.report.section import Section, ranges

MOST_FIGURES = 3  # on a page
_FEWEST_FOR_MAP, _MOST_LINES, _MOST_MAPS = 7, 12, 6


def figures(table: pd.DataFrame) -> Figures:
    """One for each reading, the outer ring's and the peaks first."""
    names = [name for name in table if name not in table.attrs["conditions"]]
    names.sort(key=lambda name: ("outer_ring" not in name, not name.startswith("peak_")))
    kind = "steady " if table.attrs["steady"] else ""
    return {name: partial(chart, name=name, title=f"Simulated {kind}{name}") for name in names}


def section(table: pd.DataFrame, whole: bool) -> Section:
    what = "steady states" if table.attrs["steady"] else "runs"
    summary = f"{len(table):,} simulated {what}, each to {table.attrs['tolerance_K']:g} K."
    tables = {"Ranges": ranges(table, list(table.select_dtypes("number"))), "Conditions": table}
    return Section("Sweep", [summary], tables, table.attrs["notes"], simulation.CAVEATS)


def chart(table: pd.DataFrame, name: str, title: str) -> Figure:
    """A map over the two conditions with most values, if both have many; else curves or dots."""
    counts = table[[key for key in table.attrs["conditions"] if key in table]].nunique()
    keys = sorted(counts.index, key=lambda key: (table[key].dtype.kind not in "fiu", -counts[key]))
    x, *others = [key for key in keys if counts[key] > 1] or keys
    if others and counts[others[0]] >= _FEWEST_FOR_MAP and table[others[0]].dtype.kind in "fiu":
        return _maps(table, name, x, others[0], others[1:], title)
    figure = Figure(8, 4.5)
    axes = figure.subplots()
    groups = _groups(table.sort_values(x), others, _MOST_LINES)
    for label, rows in groups:
        joined = rows[x].is_unique and table[x].dtype.kind in "fiu" and bool(label or not others)
        dotted = len(rows) < 30 or not joined
        axes.plot(rows[x], rows[name], "o" * dotted + "-" * joined, markersize=4, label=label)
    if len(groups) > 1:
        legend(axes)
    axes.set(xlabel=x, ylabel=name, title=title)
    return figure


def _maps(table: pd.DataFrame, name: str, x: str, y: str, rest: list[str], title: str) -> Figure:
    groups = _groups(table, rest, _MOST_MAPS)
    across = min(len(groups), 3)
    down = -(-len(groups) // across)
    figure = Figure(3.5 + 3.5 * across, 1.4 + 3.4 * down)
    grid = figure.subplots(down, across, sharex=True, sharey=True, squeeze=False).ravel()
    known = table[name].dropna()
    levels = np.histogram_bin_edges(known if len(known) else [0], 1)
    for axes, (label, rows) in zip(grid, groups, strict=False):
        colours = _map(axes, rows, name, x, y, levels)
        axes.set(xlabel=x, ylabel=y, title=label)
        axes.label_outer()
    for axes in grid[len(groups) :]:
        axes.remove()
    figure.colorbar(colours, ax=figure.axes, label=name)
    figure.suptitle(title)
    return figure


def _map(axes: Axes, rows: pd.DataFrame, name: str, x: str, y: str, ends: np.ndarray) -> Collection:
    look: dict[str, Any] = {"cmap": "inferno", "vmin": ends[0], "vmax": ends[1]}
    if rows[x].nunique() * rows[y].nunique() != len(rows) or rows.duplicated([x, y]).any():
        return axes.scatter(rows[x], rows[y], c=rows[name], s=12, **look)
    grid = rows.pivot(index=y, columns=x, values=name)
    colours = axes.pcolormesh(grid.columns, grid.index, grid, shading="gouraud", **look)
    if min(grid.shape) > 1 and rows[name].nunique() > 1:
        lines = axes.contour(grid.columns, grid.index, grid, colors="0.75", linewidths=0.7)
        axes.clabel(lines, fmt="%g", fontsize="small")
    return colours


def _groups(table: pd.DataFrame, keys: Sequence[str], most: int) -> list[tuple[str, pd.DataFrame]]:
    """By the keys' values, each with its label. Too many are left as one, with none."""
    if not keys or table.groupby(list(keys)).ngroups > most:
        return [("", table)]
    return [
        (", ".join(f"{key} {_short(v)}" for key, v in zip(keys, values, strict=True)), rows)
        for values, rows in table.groupby(list(keys))
    ]


def _short(value: object) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)
