"""What a log tells a run: its inputs, its holes and its first reading."""

import difflib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from thermojax.logs.channels import wrong_unit
from thermojax.logs.columns import channel_of, find, notes, numbers, unit_of, why_empty
from thermojax.logs.gaps import (
    HOLE_INTERVALS,
    JUMP_S,
    bridge,
    find_holes,
    is_sampled,
    median_interval,
    runs,
    spans_in_words,
)
from thermojax.logs.headings import key
from thermojax.logs.masks import TEMPERATURE_RANGE_C
from thermojax.logs.record import TIME, counted, record_of, source
from thermojax.logs.units import TORQUES, shown, split_name, unit_of_a_case
from thermojax.runtime.errors import InputError

__all__ = [
    "HOLE_INTERVALS",
    "JUMP_S",
    "TEMPERATURE_RANGE_C",
    "Column",
    "Drive",
    "Holes",
    "drive",
    "find_holes",
    "first_reading",
    "is_torque",
    "readings",
    "where_inputs_are",
]

Holes = Literal["standstill", "interpolate"]

_AXIAL = re.compile(r"(f_?a(x|xial)?|thrust|axial\w*)(_(load|force))?(_k?n)?")


@dataclass(frozen=True)
class Column:
    """A value that is read from a log, with the range that is physical for it."""

    name: str
    low: float = -np.inf
    high: float = np.inf
    zero_if_absent: bool = False

    @property
    def is_temperature(self) -> bool:
        return self.low == TEMPERATURE_RANGE_C[0]

    def read(
        self, log: pd.DataFrame, *, may_be_empty: bool = False, unit: str | None = None
    ) -> np.ndarray:
        values = numbers(log, self.name, may_be_empty=may_be_empty, unit=unit)
        bad = np.flatnonzero((values < self.low) | (values > self.high))
        if bad.size:
            raise InputError(
                f"{source(log)}: {self.name!r} is {values[bad[0]]:g} at data row "
                f"{log.index[bad[0]] + 1}, outside the physical range {self.low:g} to "
                f"{self.high:g}. Check its unit, or empty the cell if the sensor failed."
            )
        return values


@dataclass(frozen=True)
class Drive:
    """Knots are the log's rows, and the corners that holes add between them."""

    time: np.ndarray  # [s] from the first row
    inputs: np.ndarray  # (knot, column), then 1 where the machine runs and 0 where it stands
    rows: np.ndarray  # the knot of each row
    notes: tuple[str, ...]


def drive(
    log: pd.DataFrame, columns: Sequence[Column], sensors: Sequence[str], holes: Holes
) -> Drive:
    clock = log[TIME].to_numpy()
    time, rows = clock - clock[0], np.arange(len(log))
    said = notes(log, [*(column.name for column in columns), *sensors])
    inputs = np.ones((len(log), len(columns) + 1))
    for i, column in enumerate(columns):
        inputs[:, i] = _input(log, column, said)
    measured = [found for sensor in sensors if (found := find(log, sensor))]
    said += [] if measured else _near_misses(log, columns, sensors)

    # A row with nothing but a time is as good as no row.
    given = [i for i, column in enumerate(columns) if find(log, column.name)]
    empty = np.isnan(inputs[:, given])
    live, interval = np.ones(len(log), bool), 0.0
    if empty.any():
        live = ~empty.all(axis=1) | log[measured].notna().to_numpy().any(axis=1) | (not measured)
        fast = [i for i in given if not columns[i].is_temperature] or given
        interval = min(median_interval(time[~np.isnan(inputs[:, i])]) for i in fast)
    before = find_holes(time[live], interval) if measured else rows[:0]
    gaps = rows[live][np.column_stack([before, before + 1])]
    in_hole = np.searchsorted(gaps[:, 0], rows) > np.searchsorted(gaps[:, 1], rows, side="right")
    for i in np.array(given, int)[empty.any(axis=0)]:
        excused = in_hole | (holes == "interpolate") | columns[i].is_temperature
        inputs[:, i] = _filled(log, columns[i].name, inputs[:, i], bool(measured), excused, said)

    if len(gaps):
        how = "taken as standstill" if holes == "standstill" else "bridged by interpolation"
        count = "a hole" if len(gaps) == 1 else f"{len(gaps)} holes"
        said.append(
            f"{source(log)} has {count} with no rows, {how}: {spans_in_words(clock[gaps])}."
        )
    if len(gaps) and holes == "standstill":
        first, last = gaps.T
        ramp = np.minimum(time[first + 1] - time[first], time[last] - time[last - 1]) / 10
        ramp = np.minimum(JUMP_S, ramp)
        corners = np.column_stack([time[first] + ramp, time[last] - ramp]).ravel()
        still = np.column_stack([np.interp(corners, time, column) for column in inputs.T])
        still[:, -1] = inputs[in_hole, -1] = 0
        places = np.column_stack([first + 1, last]).ravel()
        rows = rows + np.searchsorted(places, rows, side="right")
        time, inputs = np.insert(time, places, corners), np.insert(inputs, places, still, axis=0)
    return Drive(time, inputs, rows, tuple(dict.fromkeys(said)))


def _input(log: pd.DataFrame, column: Column, said: list[str]) -> np.ndarray | float:
    """In the unit that a case takes, whatever the column's name and heading say it is in."""
    found = find(log, column.name)
    if column.zero_if_absent and not found and not _has_any_like(log, column.name):
        said.append(f"{source(log)} has no {column.name} column, so it is taken as zero.")
        return 0.0
    held = unit_of(log, found, temperature=column.is_temperature) if found else ""
    if not found or not held:
        return column.read(log, may_be_empty=True)
    named = split_name(column.name)[1]
    unit = "C" if column.is_temperature else unit_of_a_case(named or held)
    where = f"{source(log)}: {channel_of(log, found).heading!r}"
    if unit is None:
        raise InputError(f"{where} {wrong_unit(held, 'a unit that a case takes')}")
    if unit != held:
        said.append(f"{where} is converted from {shown(held)} to {shown(unit)}.")
    return column.read(log, may_be_empty=True, unit=unit)


def _filled(
    log: pd.DataFrame,
    name: str,
    values: np.ndarray,
    measured: bool,
    excused: np.ndarray,
    said: list[str],
) -> np.ndarray:
    """An input with its empty cells interpolated. A long gap is refused, but in `excused` rows."""
    time, empty = log[TIME].to_numpy(), np.isnan(values)
    joined = bool(record_of(log).joined_interval)
    # In a typed duty, an empty cell may mean "as above" just as well as "in between".
    if empty.all() or not (measured or joined or is_sampled(time)):
        raise InputError(
            f"{why_empty(log, name, int(empty.argmax()))} Fill it in, or remove the row."
        )
    # A typed duty that was joined to the readings has no gaps, however far apart its rows are.
    far = np.isnan(bridge(time, values)) & (not joined or is_sampled(time[~empty]))
    first, last = runs(empty)
    if (refused := far & ~excused).any():
        run = np.searchsorted(last, refused.argmax())
        raise InputError(
            f"{why_empty(log, name, first[run])} It has no value from {time[first[run]]:.10g} to "
            f"{time[last[run]]:.10g} s, which is too long to guess. Fill it in, remove those rows, "
            'or set holes = "interpolate" in [log].'
        )
    if joined:  # most of its empty cells are only the rows of another file
        long = np.isin(np.arange(len(first)), np.searchsorted(last, np.flatnonzero(far)))
        first, last = first[long], last[long]
    if first.size:
        cells = counted((last - first + 1).sum(), "empty cell")
        when = spans_in_words(time[np.column_stack([first, last])], 4)
        said.append(f"{source(log)}: {name!r} is interpolated over {cells}, at {when}.")
    interpolated = np.interp(time, time[~empty], values[~empty])
    return np.where(empty, interpolated, values)


def where_inputs_are(log: pd.DataFrame, columns: Iterable[Column]) -> pd.DataFrame:
    """A joined log without the rows from before its inputs' file starts, or after it ends."""
    record = record_of(log)
    if not record.joined_interval:
        return log
    time, first, last = log[TIME].to_numpy(), 0, len(log) - 1
    for column in columns:
        if not column.is_temperature and (found := find(log, column.name)):
            known = np.flatnonzero(log[found].notna())
            if len(known) > 1:
                reach = median_interval(time[known]) * is_sampled(time[known])
                first = max(first, int(np.searchsorted(time, time[known[0]] - reach)))
                last = min(last, int(np.searchsorted(time, time[known[-1]] + reach, "right")) - 1)
    if last - first in (len(log) - 1, 0) or last < first:
        return log
    note = (
        f"{source(log)}: only {time[first]:.10g} to {time[last]:.10g} s is used, of "
        f"{time[0]:.10g} to {time[-1]:.10g} s, as the inputs were not logged for the rest."
    )
    log = log.iloc[first : last + 1].reset_index(drop=True)
    log.attrs["record"] = record._replace(notes=(*record.notes, note))
    return log


def is_torque(sensor: str) -> bool:
    return split_name(sensor)[1] in TORQUES


def readings(log: pd.DataFrame, sensors: Iterable[str]) -> dict[str, np.ndarray]:
    """The sensors that the log has, with NaN where a cell is empty."""
    found = {}
    for sensor in sensors:
        if (column := find(log, sensor)) and is_torque(sensor):
            found[sensor] = numbers(log, sensor, may_be_empty=True)
        elif column:
            channel = channel_of(log, column)
            unit = "C" if channel.unit or channel.temperature_unit else None
            reading = Column(sensor, *TEMPERATURE_RANGE_C)
            found[sensor] = reading.read(log, may_be_empty=True, unit=unit)
    return found


def first_reading(log: pd.DataFrame, sensors: Iterable[str]) -> tuple[int, float] | None:
    """The first row that holds a temperature, and its mean. Later cells are not even looked at."""
    present = {s: column for s in sensors if not is_torque(s) and (column := find(log, s))}
    filled = np.flatnonzero(log[list(present.values())].notna().any(axis=1))
    for row in filled:
        values = np.array([column[-1] for column in readings(log[: row + 1], present).values()])
        if np.isfinite(values).any():
            return int(row), float(np.nanmean(values))
    return None


def _near_misses(log: pd.DataFrame, columns: Sequence[Column], sensors: Sequence[str]) -> list[str]:
    unused = set(map(str, log.columns)) - {find(log, column.name) for column in columns}
    return [
        f"{near!r} is not named {sensor!r}, so it is not read as that sensor."
        for sensor in sensors
        for near in difflib.get_close_matches(sensor, unused, n=1, cutoff=0.8)
    ]


def _has_any_like(log: pd.DataFrame, name: str) -> bool:
    """A column that is misspelt, mapped amiss or of no known unit must not pass for absent."""
    record, stem = record_of(log), key(name).rpartition("_")[0]
    if name in dict(record.absent) and any(c.mapped for c in record.channels.values()):
        return True
    others = [key(column) for column in log.columns if not key(column).startswith("radial")]
    return any(
        other.startswith(stem) or (stem.startswith("axial") and _AXIAL.fullmatch(other))
        for other in others
    ) or bool(difflib.get_close_matches(key(name), others, cutoff=0.85))
