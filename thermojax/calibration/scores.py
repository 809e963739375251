"""How well a fitted model follows its logs, and whether that is well enough to mean anything."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from thermojax.calibration.initial_temperature import (
    compute_initial_bounds,
    get_temperature_readings,
    guess_initial_temperature,
    needs_initial_temperature,
)
from thermojax.calibration.records import Record
from thermojax.core.model import Model
from thermojax.network.terms import INITIAL
from thermojax.runtime.errors import InputError, SolveError

_FAILED_K = 0.5  # a smaller MAE is never a failure
_NOISIEST_K = 2.0  # of a working sensor
_NEWTON_ITERATIONS = 3
_MIN_SENSITIVITY = 0.02  # [K/K]; a reading with less does not determine the initial temperature


def _simulate_records(
    model: Model, records: Sequence[Record], values: pd.DataFrame | None, tolerance: float
) -> list[np.ndarray]:
    """Return (row, channel) of each record, with NaN in the channels that none of them has."""
    logged = np.any([np.isfinite(record.table).any(0) for record in records], axis=0)
    logs, sensors = [record.log for record in records], np.array(model.sensors)[logged].tolist()
    tables = model.simulate_many(logs, values, sensors=sensors, tolerance=tolerance)
    return [table.reindex(columns=model.sensors).to_numpy() for table in tables]


def compute_case_maes(
    model: Model, records: Sequence[Record], values: pd.DataFrame | None, tolerance: float
) -> list[float]:
    """Return the MAE [K] of `simulate` on each record, or NaN where `simulate` raises an error."""
    try:
        tables = _simulate_records(model, records, values, tolerance)
    except (InputError, SolveError):  # an excluded first reading may be out of range
        if len(records) == 1:
            return [np.nan]
        return [
            compute_case_maes(
                model, [record], None if values is None else values[i : i + 1], tolerance
            )[0]
            for i, record in enumerate(records)
        ]
    return [
        pd.Series((table - get_temperature_readings(model.case, record)).ravel()).abs().mean()
        for record, table in zip(records, tables, strict=True)
    ]


def simulate_held_out(model: Model, record: Record, tolerance: float) -> np.ndarray:
    """Return (row, channel) of a run that matches the first reading that counts.

    If that is after row 0, Newton's method solves for the initial temperature. It uses no later
    reading, so the log stays held out.
    """
    readings = get_temperature_readings(model.case, record)
    row = np.isfinite(readings).any(1).argmax()
    if not (row and needs_initial_temperature(model.case)):
        return _simulate_records(model, [record], None, tolerance)[0]
    initial, counted = guess_initial_temperature(model.case, record), np.isfinite(readings[row])
    bounds = compute_initial_bounds(model.case, [record], [initial])
    for _ in range(_NEWTON_ITERATIONS):
        values = pd.DataFrame({INITIAL: [initial, initial + 1]})
        table, perturbed = _simulate_records(model, [record] * 2, values, tolerance)
        sensitivity = (perturbed - table)[row, counted].mean()
        if sensitivity < _MIN_SENSITIVITY:
            break
        step = (readings - table)[row, counted].mean() / sensitivity
        initial = np.clip(initial + step, *bounds)
    return table


def score_table(
    records: Sequence[Record], tables: Sequence[np.ndarray], sensors: Sequence[str], fitted: int
) -> pd.DataFrame:
    """The first `fitted` of the records were fitted to, and the others held out."""
    rows = []
    for number, (record, table) in enumerate(zip(records, tables, strict=True)):
        for name, simulated, read in zip(sensors, table.T, record.table.T, strict=True):
            if (error := np.abs(simulated - read)[np.isfinite(read)]).size:
                constant = np.nanmean(np.abs(read - np.nanmedian(read)))  # the best constant's
                sizes = len(error), error.mean(), error.max(), constant
                rows.append((record.name, name, number >= fitted, *sizes))
    columns = ["log", "sensor", "held_out", "readings", "mae", "largest", "constant_mae"]
    return pd.DataFrame(rows, columns=columns)


def failure(scores: pd.DataFrame, swing_K: float) -> str | None:
    """For the fitted temperatures' scores, and the range that the model went through."""
    if not len(scores):
        return None
    mae, constant = np.average(scores[["mae", "constant_mae"]], axis=0, weights=scores.readings)
    # Noise on a level log is as large as the constant's error, but small beside the rise.
    noise = min(1.5 * constant, 0.1 * swing_K, _NOISIEST_K)
    if mae <= max(_FAILED_K, 0.8 * constant, noise):
        return None
    return (
        f"the fitted model is {mae:.3g} K from the readings on average, where their median is "
        f"{constant:.3g} K from them. Check the log's columns and units and the sensors' places, "
        "then widen the bounds or fit more values."
    )
