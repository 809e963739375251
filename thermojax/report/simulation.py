"""A simulation's figures and section."""

import numpy as np

from thermojax.core.result import Result
from thermojax.logs.drive import is_torque, readings
from thermojax.logs.read import TIME
from thermojax.report.drawing import CELSIUS, Figure, Figures, clock, dots, legend, line, panels
from thermojax.report.section import Section, ranges

CAVEATS = (
    "These temperatures are simulated. They are as good as the case's friction, cooling and heat "
    "capacities, which are a guess until they are calibrated to a rig.",
    "The solver's error estimate leaves out the error of the mesh. The converge command estimates "
    "that.",
)


def figures(result: Result) -> Figures:
    drawn = {"history": history} if len(result.temperatures) > 1 else {}
    return drawn | {"field": field} | ({"heat": heat_paths} if len(result.heat) else {})


def section(result: Result, whole: bool) -> Section:
    tables = {"Sensors": result.summary, "Heat paths": result.heat.dropna(axis=1)}
    if whole:
        tables["Inputs"] = ranges(result.log, _inputs(result))
    if errors := _errors(result):
        sizes = {name: np.abs(error[np.isfinite(error)]) for name, error in errors.items()}
        tables["Sensors"] = tables["Sensors"].assign(
            mae_to_log={name: size.mean() for name, size in sizes.items()},
            largest_error={name: size.max() for name, size in sizes.items()},
        )
    return Section("Simulation", result.account, tables, result.notes, CAVEATS, result.case)


def history(result: Result) -> Figure:
    """The sensors and any readings; then the residuals, any torque, and an input that changes."""
    (time, label), errors = clock(result[TIME]), _errors(result)
    sensors = list(result.temperatures)[1:]
    torques = list(filter(is_torque, sensors))
    residuals = [name for name in errors if name not in torques]
    changing = [name for name in _inputs(result) if result.log[name].nunique() > 1][:1]
    figure, (top, *rest) = panels([3.4] + [1.2] * (bool(residuals) + len(torques + changing)))
    below = rest.pop(0) if residuals else None
    for name in sensors:
        axes = rest[torques.index(name)] if name in torques else top
        colour = line(axes, time, result[name], label=name)
        axes.set_ylabel(name if name in torques else CELSIUS)
        if name in errors:
            dots(axes, time, result[name] - errors[name], color=colour, label=f"{name}, log")
        if below and name in residuals:
            dots(below, time, errors[name], color=colour)
    if below:
        below.set_ylabel("Model − log [K]")
        below.axhline(0, color="0.6", linewidth=0.6)
    for name in changing:
        dense = result.log[name].notna().to_numpy()
        line(rest[-1], time[dense], result.log[name][dense], color="0.35")
        rest[-1].set_ylabel(name)
    top.set_title("Simulated temperatures")
    if len(torques) < len(sensors):
        legend(top)
    figure.axes[-1].set_xlabel(label)
    return figure


def field(result: Result) -> Figure:
    from thermojax.report.cutaway import cutaway

    end = max(result.fields)
    when = f"at {end:.6g} s" if len(result.temperatures) > 1 else "in the steady state"
    return cutaway(result.mesh, result.fields[end], f"Simulated field {when}")


def heat_paths(result: Result) -> Figure:
    heat = result.heat.sort_values(["external", "power_W"])
    figure = Figure(8, 1.3 + 0.27 * len(heat))
    axes, places = figure.subplots(), np.arange(len(heat))
    groups = {
        "into the model": (heat.external & (heat.power_W > 0), "tab:red"),
        "out of it": (heat.external & (heat.power_W <= 0), "tab:blue"),
        "inside, as named": (~heat.external, "0.6"),
    }
    for name, (rows, colour) in groups.items():
        if rows.any():
            bars = axes.barh(places[rows], heat.power_W[rows], color=colour, label=name)
            axes.bar_label(bars, fmt="{:z.3g}", padding=3, fontsize="small")
    axes.set_yticks(places, heat.index)
    axes.use_sticky_edges = False
    axes.margins(x=0.12, y=0.02)
    when = "at the end" if len(result.temperatures) > 1 else "in the steady state"
    axes.set(xlabel="Heat flow [W]", title=f"Heat paths {when}")
    legend(axes)
    return figure


def _inputs(result: Result) -> list[str]:
    names = dict.fromkeys(column.name for column in result.case.columns.values())
    return [name for name in names if name in result.log and result.log[name].dtype.kind in "fi"]


def _errors(result: Result) -> dict[str, np.ndarray]:
    read = readings(result.log, list(result.temperatures)[1:])
    return {
        name: result[name].to_numpy() - values
        for name, values in read.items()
        if np.isfinite(values).sum() > 1
    }
