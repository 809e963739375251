"""Each log's initial temperature, as a nuisance parameter of the fit. Host side."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from thermojax.calibration.records import Record
from thermojax.case.case import Case
from thermojax.case.channels import is_active
from thermojax.case.scenario import build_scenario
from thermojax.logs.drive import TEMPERATURE_RANGE_C
from thermojax.logs.read import TIME, find
from thermojax.network.terms import INITIAL, WARM_START
from thermojax.runtime.errors import InputError

_MARGIN_K = 30  # from the extreme temperatures in the logs to the bounds
_MIN_ROWS = 10  # to estimate a variance from


def needs_initial_temperature(case: Case) -> bool:
    """Return whether the case neither states nor calibrates its initial state."""
    stated = INITIAL in case.numbers or INITIAL in case.tables.calibration
    return not (stated or is_active(case, WARM_START))


def get_temperature_readings(case: Case, record: Record) -> np.ndarray:
    """Return `record.table` with NaN in the torque channels."""
    is_torque = [bool(sensor.quantity) for sensor in case.tables.sensors.values()]
    return np.where(is_torque, np.nan, record.table)


def guess_initial_temperature(case: Case, record: Record) -> float:
    """Return the reading in row 0 if it counts, else ambient, else the first that counts [°C]."""
    readings, head = get_temperature_readings(case, record), record.log[:2]
    if np.isfinite(readings[0]).any():
        return build_scenario(case, head).initial
    sensor_columns = [column for name in case.tables.sensors if (column := find(head, name))]
    with suppress(InputError):  # the case has no unique ambient temperature
        return build_scenario(case, head.drop(columns=sensor_columns)).initial
    return float(readings[np.isfinite(readings)][0])


def compute_initial_bounds(
    case: Case, records: Sequence[Record], guesses: Sequence[float]
) -> np.ndarray:
    """Return the lower and upper bound of every log's initial temperature [°C]."""
    values = np.concatenate([guesses, *(get_temperature_readings(case, r).flat for r in records)])
    bounds = np.nanmin(values) - _MARGIN_K, np.nanmax(values) + _MARGIN_K
    return np.clip(bounds, *TEMPERATURE_RANGE_C)


def compute_reading_weights(
    record: Record, residuals: np.ndarray, thermal: np.ndarray
) -> np.ndarray:
    """Return the loss weight of each of a log's `residuals` (row, channel), which is 1 after row 0.

    Model error is zero in row 0 and autocorrelated afterwards, so with equal weights the initial
    temperature would absorb it. Row 0 is therefore weighted by the residuals' long-run variance, as
    an AR(1) process, over the variance of its own noise. For white noise or an outlier that is 1.
    """
    weights = np.ones_like(residuals)
    for channel in np.flatnonzero(thermal & np.isfinite(residuals[0])):
        rows = np.flatnonzero(np.isfinite(residuals[:, channel]))
        if len(rows) < _MIN_ROWS:
            continue
        series, head = residuals[rows, channel], record.table[rows[:3], channel]
        time = record.log[TIME].to_numpy()[rows[:3]]
        # Medians discount spikes. 0.455 is the median of a chi-squared variable.
        variance = np.median(series**2) / 0.455
        white_variance = np.median(np.diff(series) ** 2) / (2 * 0.455) + 1e-12
        # Row 0 is an outlier only if it departs both from the model and from the next readings.
        kink = head[1] - np.interp(time[1], time[::2], head[::2])
        first_variance = max(white_variance, min((series[1] - series[0]) ** 2 / 2, kink**2 / 1.5))
        long_run_variance = variance * min(2 * variance / white_variance - 1, len(rows))
        weights[0, channel] = np.clip(long_run_variance / first_variance, 1, len(rows))
    return weights
