"""The boundary: logs, duties and conditions become arrays in the case's units. Host side."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from thermojax.case.case import Case
from thermojax.logs.cycle import duty_cycle
from thermojax.logs.drive import Column, drive, first_reading, readings
from thermojax.logs.read import TIME, Log, find, numbers, source
from thermojax.network.assemble import blame
from thermojax.network.terms import INITIAL
from thermojax.runtime.errors import InputError, suggest


@dataclass(frozen=True, eq=False)
class InputSeries:
    """A parsed log. Its knots are the rows, and the corners that gaps add between them."""

    log: pd.DataFrame  # for display only
    time: np.ndarray  # [s] of each knot, from the first row
    knots: np.ndarray  # the knot of each row
    columns: dict[str, np.ndarray]  # by the dotted key that reads them, at each knot
    running: np.ndarray  # 0 at the knots of a standstill, else 1
    notes: tuple[str, ...]
    unused_columns: dict[str, str]  # the heading for each key that is a number in the case
    first_readings: dict[str, float] = field(default_factory=dict)  # [°C] by sensor
    first_reading_row: int = 0

    def with_overrides(self, case: Case, overrides: Mapping[str, float]) -> Self:
        """Hold inputs constant, by dotted key. A measured start moves with the ambient."""
        original = case.numbers | {key: column[0] for key, column in self.columns.items()}
        key = case.ambient_key or ""
        shift = overrides[key] - original[key] if key in overrides.keys() & original else 0
        held = {k: np.full(len(self.time), v) for k, v in overrides.items() if k in case.columns}
        shifted = {name: reading + shift for name, reading in self.first_readings.items()}
        return replace(self, columns=self.columns | held, first_readings=shifted)

    def with_rows(self, row_times: np.ndarray) -> Self:
        """With rows at `row_times` [s from the first row] instead. The inputs are unchanged."""
        time = np.union1d(self.time, row_times)
        log = pd.DataFrame({TIME: self.log[TIME].iloc[0] + row_times})
        log.attrs["source"] = source(self.log)
        return replace(
            self,
            log=log,
            time=time,
            knots=time.searchsorted(row_times),
            columns={key: np.interp(time, self.time, v) for key, v in self.columns.items()},
            running=np.interp(time, self.time, self.running),
        )


def parse_log(case: Case, log: Log | InputSeries | None, held: Collection[str] = ()) -> InputSeries:
    """Parse a log, or else the case's [duty]. `with_overrides` supplies the `held` keys later."""
    if isinstance(log, InputSeries):
        return log
    rows = _read_log(case, log)
    if len(rows) < 2:
        raise InputError(f"{source(rows)}: has one row. Give at least two, or solve it as steady.")
    thermometers = [name for name, sensor in case.tables.sensors.items() if not sensor.quantity]
    first = None if INITIAL in case.numbers else first_reading(rows, thermometers)
    # A measured start is relative to the logged ambient, so that is read even if it is held.
    columns = {
        key: column
        for key, column in case.columns.items()
        if key not in held or (first and key == case.ambient_key and find(rows, column.name))
    }
    series = _extract_inputs(case, rows, columns, list(case.tables.sensors))
    if not first:
        return series
    cells = readings(rows[: first[0] + 1], thermometers)
    first_readings = {name: values[-1] for name, values in cells.items() if np.isfinite(values[-1])}
    return replace(series, first_readings=first_readings, first_reading_row=first[0])


def parse_operating_point(case: Case, inputs: Log | InputSeries | None) -> InputSeries:
    """Parse the inputs of one steady state: values by name, or the last row of a log."""
    if isinstance(inputs, InputSeries):
        return inputs
    if inputs is None and not case.tables.duty:
        inputs = {} if all(column.zero_if_absent for column in case.columns.values()) else None
    if isinstance(inputs, Mapping) and TIME not in inputs:
        _check_all_used(inputs, get_input_names(case))
        cells = {name: np.ravel(value) for name, value in inputs.items()}
        return parse_conditions(case, create_table({TIME: [0.0]} | cells))
    rows = _read_log(case, inputs)
    series = _extract_inputs(case, rows[-1:], case.columns)
    note = f"the steady state is for the inputs in the last row of {source(rows)}."
    return replace(series, notes=(*series.notes, note)) if len(rows) > 1 else series


def parse_conditions(case: Case, table: pd.DataFrame, *, partial: bool = False) -> InputSeries:
    """Parse a condition in each row, literally: [log] does not apply, and nothing is masked.

    With `partial`, the result has only the inputs that `table` names.
    """
    rows = table.reset_index(drop=True).assign(**{TIME: np.arange(len(table), dtype=float)})
    rows.attrs.setdefault("source", "the table of conditions")
    names = {column: name for name, column in get_input_names(case).items() if name in rows}
    columns = {k: replace(c, name=names.get(c.name, c.name)) for k, c in case.columns.items()}
    present = {key: column for key, column in columns.items() if find(rows, column.name)}
    missing = {c.name: None for k, c in columns.items() if not (k in present or c.zero_if_absent)}
    if missing and not partial:
        raise InputError(f"{case.source}: the conditions lack {', '.join(missing)}. Give each.")
    for column in present.values():
        numbers(rows, column.name)  # refuses an empty cell, which a log would interpolate
    return _extract_inputs(case, rows, present if partial else columns)


def get_input_names(case: Case) -> dict[str, str]:
    """Map the names that a condition may have to column names: [operation]'s keys are aliases."""
    return {
        key.removeprefix("operation."): column.name
        for key, column in case.columns.items()
        if key.startswith("operation.")
    } | {column.name: column.name for column in case.columns.values()}


def create_table(columns: pd.DataFrame | Mapping[str, Any]) -> pd.DataFrame:
    try:
        table = pd.DataFrame(columns)
    except ValueError as error:
        raise InputError(f"the columns do not make a table: {error}.") from None
    if not len(table) or table.columns.has_duplicates:
        raise InputError("the table needs at least one row, and a different name on each column.")
    return table


def _extract_inputs(
    case: Case, rows: pd.DataFrame, columns: Mapping[str, Column], sensors: Iterable[str] = ()
) -> InputSeries:
    driven = drive(rows, list(columns.values()), list(sensors), case.log_table.holes)
    *values, running = driven.inputs.T
    unused_columns = {
        key: heading
        for key in case.numbers
        if key.startswith("operation.") and (heading := find(rows, key.partition(".")[2]))
    }
    by_key = dict(zip(columns, values, strict=True))
    return InputSeries(
        rows, driven.time, driven.rows, by_key, running, driven.notes, unused_columns
    )


def _read_log(case: Case, log: Log | None) -> pd.DataFrame:
    if isinstance(log, pd.Series):
        log = pd.DataFrame([{TIME: 0.0, **log}])
    elif log is None and (duty := case.tables.duty):
        with blame(case.source):
            log = cycle = duty_cycle(
                duty.steps, duty.repeat, lead_in=duty.lead_in, interval_s=duty.interval_s
            )
            _check_all_used(cycle.columns, [column.name for column in case.columns.values()])
    elif log is None:
        raise InputError(f"{case.source}: has no [duty] to run. Give a log, or add one.")
    return case.read_log(log)


def _check_all_used(typed_names: Iterable[str], known_names: Collection[str]) -> None:
    """A log may carry other columns, but an input that was typed is meant to count."""
    for name in map(str, typed_names):
        if name.casefold() not in map(str.casefold, [TIME, *known_names]):
            raise InputError(
                f"nothing reads the input {name!r}. {suggest(name, known_names)} Or, where the "
                f'case has a number for it, write "{name}" there instead.'
            )
