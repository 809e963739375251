"""Masking a logger's dropout codes from earlier rows alone.

The log reader compares a code with later rows too, so its mask depends on where a chunk ends.
"""

import numpy as np
import pandas as pd

from thermojax.logs.columns import channel_of, find
from thermojax.logs.masks import MAX_ZERO_ROWS, MIN_LEAP_K
from thermojax.monitor.envelope import Envelope
from thermojax.monitor.reference import Memory
from thermojax.monitor.rows import PLAUSIBLE_C, Rows

_MIN_RELATIVE_LEAP = 0.2  # of the code, for an input that is no temperature


def find_codes(log: pd.DataFrame, names: list[str]) -> np.ndarray:
    """Return, by row and name, whether the cell holds one of the usual codes."""
    columns = (find(log, name) or name for name in names)
    return np.column_stack([log[name].isin(channel_of(log, name).codes) for name in columns])


def mask_dropouts(
    rows: Rows, is_code: np.ndarray, envelope: Envelope, memory: Memory
) -> tuple[Rows, int]:
    """Return `rows` with NaN for each code that is far from the last valid value, and their count.

    Parameters
    ----------
    is_code : From `find_codes`, for the inputs and then the target.
    memory : Updated in place with the last valid values, and then the last `MAX_ZERO_ROWS` rows.
    """
    values = np.column_stack([rows.inputs, rows.readings])
    history = memory.get("valid_values", np.full((1 + MAX_ZERO_ROWS, values.shape[1]), np.nan))
    valid = pd.DataFrame(np.vstack([history, np.where(is_code, np.nan, values)]))
    latest, recent = (valid.ffill(limit=limit).to_numpy() for limit in (None, MAX_ZERO_ROWS))
    memory["valid_values"] = np.vstack([latest[-1 - MAX_ZERO_ROWS], valid[-MAX_ZERO_ROWS:]])

    latest, recent = latest[len(history) :], recent[len(history) :]
    nearest_fitted = np.column_stack([envelope.limited(rows.inputs, 0), rows.readings])
    is_temperature = np.append(envelope.is_temperature, True)
    # Zero is often a true temperature, so it is a dropout only just after a different value.
    is_zero = is_temperature & (values > PLAUSIBLE_C[0]) & (values < PLAUSIBLE_C[1])
    previous = np.select([is_zero, np.isnan(latest)], [recent, nearest_fitted], latest)
    min_leap = np.where(is_temperature, MIN_LEAP_K, _MIN_RELATIVE_LEAP * abs(values))
    is_dropout = is_code & (abs(values - previous) > min_leap)
    values[is_dropout] = np.nan
    masked = Rows(rows.time, values[:, :-1], values[:, -1], rows.impossible | is_dropout[:, -1])
    return masked, int(is_dropout.sum())
