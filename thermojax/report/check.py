"""A monitor's timeline, and the section of a check."""

import numpy as np
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from thermojax.monitor.check import Check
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
from thermojax.report.section import Section

CAVEATS = (
    "A monitor takes the logs that it was fitted on for healthy. A fault in them counts as normal.",
    "Many bearings fail with little heat, so no alarm does not prove a sound bearing.",
)
_COLOURS = {"alarm": "tab:red", "sensor_fault": "tab:purple", "out_of_range": "tab:olive"}


def figures(check: Check) -> Figures:
    return {"timeline": timeline} if len(check.rows) else {}


def section(check: Check, whole: bool) -> Section:
    return Section(
        "Monitor check", [check.account], {"Events": check.findings}, check.notes, CAVEATS
    )


def timeline(check: Check) -> Figure:
    """The readings in their band, and below that their distance from the expected value."""
    rows, (figure, (top, below)) = check.rows, panels([2.8, 2.4], width=10)
    time, label = clock(rows["time_s"])
    if "timestamp" in rows:
        time, label = rows["timestamp"].dt.tz_localize(None).to_numpy(), "UTC"
        below.xaxis.set_major_locator(dates := AutoDateLocator())
        below.xaxis.set_major_formatter(ConciseDateFormatter(dates))
    for axes, zero in (top, 0), (below, rows["expected_C"]):
        measured = rows["measured_C"] - zero
        band(axes, time, rows["lower_C"] - zero, rows["upper_C"] - zero, color="0.3", label="band")
        line(axes, time, rows["expected_C"] - zero, "k", linewidth=0.5, label="expected")
        line(axes, time, measured, color="tab:blue", linewidth=0.7, label="measured")
        for state, colour in _COLOURS.items():
            if (marked := rows["state"] == state).any():
                dots(axes, time, measured.where(marked), color=colour, markersize=4, label=state)
    # The band is very wide just after a start.
    if (widths := (rows["upper_C"] - rows["expected_C"]).dropna()).size:
        spans = np.hstack([measured, 1.5 * widths.median() * np.array([-1, 1])])
        below.set_ylim(np.nanmin(spans) - 1, np.nanmax(spans) + 1)
        shown = rows[["measured_C", "expected_C"]].stack()
        top.set_ylim(shown.min() - 2 * widths.median(), shown.max() + 2 * widths.median())
    top.set(ylabel=CELSIUS, title=check.target)
    legend(top)
    below.set(xlabel=label, ylabel="Above expected [K]")
    return figure
