"""The operating clearance's figure and section."""

from thermojax.logs.read import TIME
from thermojax.report import simulation
from thermojax.report.drawing import Figure, Figures, band, clock, legend, line, panels
from thermojax.report.section import Section
from thermojax.studies.design_clearance import Clearance

CAVEATS = "Preload adds friction, which the model leaves out.", *simulation.CAVEATS


def figures(clearance: Clearance) -> Figures:
    return {"history": history} if len(clearance.history) > 1 else {}


def section(clearance: Clearance, whole: bool) -> Section:
    tables = {"Classes, and what is left of each at the worst moment": clearance.ranges}
    return Section("Operating clearance", clearance.account, tables, clearance.notes, CAVEATS)


def history(clearance: Clearance) -> Figure:
    rows, (figure, (top, below)) = clearance.history, panels([2, 2])
    time, label = clock(rows[TIME])
    line(top, time, rows.ring_difference_K)
    top.set(ylabel="Inner − outer ring [K]", title="Simulated operating clearance")
    if clearance.own:
        band(below, time, rows.least_um, rows.most_um, label=f"left of {clearance.own}")
        below.axhline(0, color="tab:red", linewidth=0.8, label="preload below")
    else:
        line(below, time, rows.thermal_loss_um, label="lost to heat")
    below.set(xlabel=label, ylabel="Radial clearance [µm]")
    legend(below)
    return figure
