"""The values that a logger writes where it has no reading."""

from collections.abc import Sequence

import numpy as np

from thermojax.logs.gaps import is_sampled, runs

TEMPERATURE_RANGE_C = (-273.15, 4000.0)
OVERFLOW = 1e30  # SCPI instruments write ±9.9E+37, and others the largest float

# These can be true values too, so they count only where the channel leaps to them and back.
_CODES = (9999, 9999.9, 9999.99, 99999, 999999, 32767, 65535, -999, -9999, -99999, -32768)
_TEMPERATURE_CODES = (0, 999, 999.9, 999.99, 3276.7, -99, -99.9, -127, -196.6)
_POWER_ON_CODES = (85, 185)  # a DS18B20's value before its first conversion, in °C and °F
MIN_LEAP_K = 10
MAX_ZERO_ROWS = 3  # rows
_STUCK_READINGS = 30
_MOVING = 0.01  # of an input's size


def get_usual_codes(is_temperature: bool) -> tuple[float, ...]:
    return _TEMPERATURE_CODES if is_temperature else _CODES


def is_code(
    values: np.ndarray, time: np.ndarray | None, temperature: bool, codes: Sequence[float] | None
) -> np.ndarray:
    """Of values as the logger wrote them. `codes` replace the usual ones, and always count."""
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    found = np.zeros(len(values), bool)
    if max(-low, high) >= OVERFLOW:
        found |= np.abs(values) >= OVERFLOW
    if codes is not None:
        # A float32 channel holds 999.9 as 999.900024.
        return found | np.isin(values, [*codes, *np.float32(codes)])
    suspects = get_usual_codes(temperature) + (_POWER_ON_CODES if temperature else ())
    present = [code for code in suspects if low <= code <= high and (values == code).any()]
    if present and time is not None and is_sampled(time):
        rows = np.flatnonzero(np.isfinite(values) & ~found)
        for code in present:
            found[rows] |= _leaps(values[rows], code, MIN_LEAP_K if temperature else abs(code) / 5)
    return found


def is_stuck(readings: np.ndarray, inputs: np.ndarray) -> bool:
    """Whether each sensor that was read repeats one value while an input moves. A column each."""
    read = [column[np.isfinite(column)] for column in readings.T if np.isfinite(column).any()]
    low, high = np.fmin.reduce(inputs), np.fmax.reduce(inputs)
    moving = bool((high - low > _MOVING * np.maximum(high, -low)).any())
    return moving and all(len(values) >= _STUCK_READINGS and not np.ptp(values) for values in read)


def _leaps(values: np.ndarray, code: float, least: float) -> np.ndarray:
    """The runs of `code` that stand out from both of their neighbours, on the same side."""
    at_code = values == code
    others = values[~at_code]
    if len(others) < 2:
        return np.zeros(len(values), bool)
    least = max(least, 3 * float(np.quantile(np.abs(np.diff(others)), 0.9)))
    first, last = runs(at_code)
    padded = np.concatenate([[np.nan], values, [np.nan]]) - code
    before, after = padded[first], padded[last + 2]
    leaps = (np.fmin(before, after) > least) | (np.fmax(before, after) < -least)
    if code in (0, *_POWER_ON_CODES):  # far more often true than the others
        has_returned = (np.abs(before - after) < least / 2) | ((first == 0) & (code != 0))
        leaps &= (last - first < MAX_ZERO_ROWS) & has_returned
    at_code[at_code] = np.repeat(leaps, last - first + 1)
    return at_code
