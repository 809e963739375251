"""A log that is to be forecast: where its history ends, and whether its plan is complete."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from thermojax.forecast.record import Record
from thermojax.forecast.scaling import Scaling
from thermojax.forecast.signals import AMBIENT, Signals
from thermojax.logs.gaps import bridge, find_holes, is_sampled
from thermojax.logs.read import TIME, find, source
from thermojax.runtime.errors import InputError


class Plan(NamedTuple):
    record: Record  # from the first reading after the last hole, to the end of the log
    origin: int  # its row of the last reading
    readings: np.ndarray  # on all the log's rows
    first: int  # the log's first row to fill
    notes: list[str]


def plan_of(log: pd.DataFrame, signals: Signals, scaling: Scaling) -> Plan:
    """Rows after the last reading are a typed duty, so no gap between them is a hole."""
    time, cells, notes = log[TIME].to_numpy(float), signals.cells(log), []
    given = signals.readings(log) if find(log, signals.target) else np.full(len(log), np.nan)
    read = np.flatnonzero(np.isfinite(given))
    first = int(read[-1]) + 1 if read.size else 0
    if first == len(log):
        raise InputError(
            f"{source(log)}: has nothing to forecast, since its last row has a reading of "
            f"{signals.target!r}. Add rows with the planned inputs, and leave that column empty."
        )
    last, inputs = max(first - 1, 0), np.column_stack([bridge(time, c) for c in cells.T])
    for name, values, typed in zip(signals.inputs, inputs.T, cells.T, strict=True):
        end = np.flatnonzero(np.isfinite(typed))[-1]
        if name == AMBIENT and end < len(values) - 1:
            values[end:] = typed[end]
            notes.append(f"{name} is not planned to the end, so it stays {values[-1]:g} °C.")
        elif end < first or not is_sampled(time[first:]):
            # In a typed plan, an empty cell may mean "as above" just as well as "in between".
            values[first:] = typed[first:]
        if (empty := np.flatnonzero(np.isnan(values[last:]))).size:
            raise InputError(
                f"{source(log)}: the input {name!r} is empty at data row {last + empty[0] + 1}. "
                "Give every input from the last reading on."
            )

    readings = given.copy()
    if not first:
        readings[0] = scaling.surroundings(inputs[0])
        notes.append(
            f"{source(log)} has no reading of {signals.target!r}, so the forecast starts cold, "
            f"at {readings[0]:.1f} °C."
        )
    rows = np.flatnonzero(np.isfinite(inputs).all(1))
    holes = find_holes(time[rows[rows <= last]])
    if holes.size:
        rows = rows[holes[-1] + 1 :]
        notes.append(f"only the history after the hole before {time[rows[0]]:.10g} s is used.")
    rows = rows[np.isfinite(readings[rows]).argmax() :]
    record = Record(time, inputs, readings).rows(rows)
    return Plan(record, int(np.searchsorted(rows, last)), given, first, notes)
