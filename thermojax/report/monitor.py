"""A fitted monitor's figure and section."""

from thermojax.monitor.monitor import Monitor
from thermojax.report.check import CAVEATS
from thermojax.report.drawing import Figure, Figures
from thermojax.report.section import Section


def figures(monitor: Monitor) -> Figures:
    return {"band": sizes}


def section(monitor: Monitor, whole: bool) -> Section:
    return Section("Monitor", monitor.account, {}, monitor.fitted.notes, CAVEATS)


def sizes(monitor: Monitor) -> Figure:
    kelvins = {
        "RMSE of the mean reading": monitor.fitted.mean_rmse_K,
        "RMSE of the monitor": monitor.fitted.rmse_K,
        "Band above the expected value": monitor.limits.usual_band_K,
        "Quick rise that is an alarm": monitor.limits.shift_K,
    }
    axes = (figure := Figure(7, 2.2)).subplots()
    bars = axes.barh(list(kelvins), list(kelvins.values()), color=["0.6", "C0", "C3", "C3"])
    axes.bar_label(bars, fmt="{:.2f}", padding=3)
    axes.invert_yaxis()
    axes.margins(x=0.12)
    axes.set(xlabel="[K]", title=monitor.target)
    return figure
