"""A fit's figures and section."""

import numpy as np
import pandas as pd
from matplotlib.figure import SubFigure

from thermojax.calibration.fit import Fit
from thermojax.logs.drive import is_torque, readings
from thermojax.logs.read import TIME
from thermojax.report import simulation
from thermojax.report.drawing import CELSIUS, Figure, Figures, band, clock, dots, line, logarithmic
from thermojax.report.section import Section, ranges

CAVEATS = (
    "The intervals and bands hold if the model's physics is right and its values stay as they "
    "were. They allow for residuals that hang together in time, but not for a changed bearing.",
    "A good fit does not make each value physical. Test the model on a run that it has not seen.",
    simulation.CAVEATS[1],
)
_MOST_LOGS, _MOST_LABELS = 12, 25


def figures(fit: Fit) -> Figures:
    drawn: Figures = {"history": histories, "loss": loss}
    return drawn | ({"correlation": correlation} if len(fit.intervals) > 1 else {})


def section(fit: Fit, whole: bool) -> Section:
    tables = {"Values": fit.summary, "Errors by log, in each sensor's unit": fit.scores}
    if whole and fit.confounded and not fit.failure:
        tables["Further tests, and how many times each narrows the values in doubt"] = (
            fit.next_tests
        )
    if whole:
        tables["Inputs"] = ranges(pd.concat(fit.logs), fit.model.inputs)
    failed = [f"The fit has failed: {fit.failure}"] if fit.failure else []
    summary = [*failed, *fit.account]
    return Section("Calibration", summary, tables, fit.notes, CAVEATS, fit.model.case)


def histories(fit: Fit) -> Figure:
    """Each log with the fitted model and its 95% band, and below that what is left over."""
    fitted = list(zip(fit.models, fit.logs, strict=True))
    held_out = list(fit.held_out.items())[: _MOST_LOGS // 2]
    logs = fitted[: _MOST_LOGS - len(held_out)] + held_out
    across = min(len(logs), 2)
    down = -(-len(logs) // across)
    figure = Figure(9 if across == 1 else 11, (5 if across == 1 else 3.7) * down)
    places = figure.subfigures(down, across, squeeze=False).ravel()
    for number, (place, (name, log)) in enumerate(zip(places, logs, strict=False)):
        if not fit.failure:
            model = fit.predict(log, run=name if name in fit.models else None)
        elif name in fit.models:
            model = fit.simulated[number]
        else:
            continue
        _history(place, f"{name}, {'fitted' if name in fit.models else 'held out'}", log, model)
    return figure


def _history(place: SubFigure, title: str, log: pd.DataFrame, model: pd.DataFrame) -> None:
    read = {k: v for k, v in readings(log, list(model)[1:]).items() if np.isfinite(v).any()}
    top, below = place.subplots(2, sharex=True, height_ratios=[2.4, 1])
    thermal = [name for name in read if not is_torque(name)]
    time, label = clock(model[TIME])
    for name in thermal or read:
        colour = dots(top, time, read[name], label=name)
        line(top, time, model[name], "k", linewidth=0.7)
        dots(below, time, read[name] - model[name], color=colour, markersize=1.5)
        if f"{name}_lower" in model:
            ends = model[f"{name}_lower"], model[f"{name}_upper"]
            band(top, time, *ends, color=colour)
            band(below, time, *(end - model[name] for end in ends), color=colour)
    banded = any(name.endswith("_lower") for name in model)
    top.plot([], [], "k", linewidth=0.7, label="model, with its 95% band" if banded else "model")
    top.legend(fontsize="small", markerscale=3, loc="best")
    top.set(ylabel=CELSIUS if thermal else "Torque", title=title)
    below.set(xlabel=label, ylabel="Log − model")


def loss(fit: Fit) -> Figure:
    figure = Figure(6, 3.4)
    axes = figure.subplots()
    axes.plot(fit.history, ".-")
    axes.set(xlabel="Trial", ylabel="MAE [K]", title="The search")
    logarithmic(axes)
    axes.locator_params("x", integer=True)
    return figure


def correlation(fit: Fit) -> Figure:
    table = fit.correlation
    side = 0.42 * min(len(table), _MOST_LABELS)
    figure = Figure(side + 5, side + 2.8)
    axes = figure.subplots()
    figure.colorbar(axes.imshow(table, cmap="RdBu_r", vmin=-1, vmax=1), shrink=0.8)
    axes.set_title("Correlation of the fitted values")
    if len(table) <= _MOST_LABELS:
        axes.set_xticks(range(len(table)), table, rotation=40, ha="right", rotation_mode="anchor")
        axes.set_yticks(range(len(table)), table)
        for (row, column), value in np.ndenumerate(table):
            colour = "white" if abs(value) > 0.6 else "black"
            axes.text(column, row, f"{value:z.2f}", ha="center", va="center", size=8, color=colour)
    return figure
