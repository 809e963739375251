"""The call that fits a model to logs."""

from collections.abc import Mapping
from typing import Any, Literal

from thermojax.calibration.fit import Fit
from thermojax.calibration.records import Logs, Ranges, records, refuse_if_stuck
from thermojax.calibration.search import Search
from thermojax.calibration.unknowns import Unknowns
from thermojax.case.tables import BearingTables
from thermojax.core.model import TOLERANCE_K, Model, check_options
from thermojax.network.terms import INITIAL
from thermojax.runtime.errors import InputError
from thermojax.runtime.progress import progress
from thermojax.runtime.tracing import reject_tracers
from thermojax.solve.scope import solving


@reject_tracers
def calibrate(
    model: Model,
    logs: Logs,
    parameters: Mapping[str, Any] | None = None,
    *,
    held_out: Logs = (),
    exclude: Ranges | Mapping[str, Ranges] = (),
    until_s: float | None = None,
    start: Fit | Model | Mapping[str, float] | None = None,
    method: Literal["least_squares", "descent"] = "least_squares",
    threshold_K: float = 0.5,
    optimizer: Any = None,
    tolerance: float = TOLERANCE_K,
) -> Fit:
    """Fit numbers of a model's case to the readings in one or more logs.

    Each log's initial temperature is estimated too, unless the case states it or `warm_start`.

    Parameters
    ----------
    logs : One, a list, or a mapping by name. Each has the model's inputs, and a column named
        after at least one of its sensors.
    parameters : By dotted key, (lowest, highest) or a mapping with any of "start", "bounds",
        "prior" and "per_run". The default is the case's [calibration]; for a bearing without one,
        its friction factor, which for Palmgren's is the paper's f0 from 1.75 in 1.5 to 2.
    held_out : Logs that are scored but not fitted to.
    exclude : Ranges (from, to) of `time_s` whose readings do not count, for all logs or by name.
    until_s : Fit only this much of each log, from its first row.
    start : Values to start from in place of the table's, such as an earlier fit.
    method : "least_squares" needs no tuning. "descent" is the e-drive paper's: gradient descent
        on the MAE, until that is below `threshold_K`, by an optax `optimizer` if one is given.
    tolerance : For the solver's error [K]. The sensors are solved to a third of it.
    """
    if method not in ("least_squares", "descent"):
        raise InputError(f"method is {method!r}. Choose 'least_squares' or 'descent'.")
    if optimizer is not None and not (hasattr(optimizer, "init") and hasattr(optimizer, "update")):
        raise InputError(f"optimizer is {optimizer!r}. Give one such as optax.adam(0.05).")
    check_options("auto", tolerance)
    fitted, scored = records(model.case, logs, held_out, until_s, exclude)
    model = _fitting(model, parameters)
    unknowns = Unknowns.from_case(model.case, fitted, _starts(model, start))
    descent = (threshold_K, optimizer) if method == "descent" else None
    if descent and unknowns.prior()[1].any():
        raise InputError("descent follows the MAE alone. Remove the priors, or use least_squares.")
    # A stated value, which the search replaces, keeps the runs from starting at a first reading.
    initial = {INITIAL: unknowns.start[0, -1]} if unknowns.estimates_initial else {}
    logs = [record.log for record in fitted]
    with solving(), progress("Calibrating", None, " trials") as report:
        batch = model.with_values(initial).batch(logs, unknowns.keys, slopes=True)
        for record, run in zip(fitted, batch.runs, strict=True):
            refuse_if_stuck(record, run.duty.inputs[run.knots])
        found = Search(batch, unknowns, fitted, report).run(descent, tolerance / 3)
    notes = [*model.mesh.notes, *(note for run in batch.runs for note in run.notes)]
    if descent and found.history.min() > threshold_K:
        notes.append(f"the MAE did not fall to the threshold of {threshold_K:g} K.")
    return Fit(model, found, scored, tolerance, tuple(notes))


def _fitting(model: Model, parameters: Mapping[str, Any] | None) -> Model:
    tables = model.case.tables
    if parameters is None and not tables.calibration and isinstance(tables, BearingTables):
        parameters = tables.friction.USUAL_FIT
    model = model if parameters is None else model.fitting(parameters)
    if not model.case.tables.calibration:
        raise InputError(
            f"{model.case.source}: has nothing to fit. Add a [calibration] table, with lines such "
            'as "convection.housing.coefficient" = { start = 60, bounds = [1, 200] }'
        )
    return model


def _starts(model: Model, start: Fit | Model | Mapping[str, float] | None) -> Mapping[str, float]:
    if isinstance(start, Fit | Model):
        return start.values if isinstance(start, Fit) else start.parameters
    _ = model.case.with_values(start or {}).tables  # refuse a bad key or value
    return start or {}
