"""The one reader of logs, whether they come as files or as DataFrames."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from thermojax.logs.channels import Columns, is_required, tidy_columns
from thermojax.logs.columns import find, numbers
from thermojax.logs.formats import from_file, from_frame
from thermojax.logs.join import Part, join
from thermojax.logs.options import DateOrder, Options, column_map
from thermojax.logs.ordering import order_rows, split_by_sensor
from thermojax.logs.record import MAX_ROWS, TIME, Raw, Record, record_of, source
from thermojax.logs.stated_units import apply_cell_units, apply_unit_columns
from thermojax.logs.timing import NoTimeColumn, take_time
from thermojax.runtime.errors import InputError
from thermojax.runtime.files import PathLike
from thermojax.runtime.progress import progress
from thermojax.runtime.tracing import reject_tracers

__all__ = [
    "MAX_ROWS",
    "TIME",
    "Log",
    "NoTimeColumn",
    "find",
    "numbers",
    "read_log",
    "read_table",
    "source",
]

type Log = pd.DataFrame | Mapping[str, Any] | PathLike | list[Any] | tuple[Any, ...]


def read_log(
    log: Log,
    columns: Mapping[str, Any] | None = None,
    *,
    interval_s: float | None = None,
    dates: DateOrder | None = None,
    zone: str | None = None,
    decimal: str | None = None,
    missing: Sequence[float] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """A log with an increasing `time_s`, in our units, with NaN where a logger had no reading.

    Parameters
    ----------
    log : A file or a DataFrame, or a list of them to join by time.
    columns : Our names, each with the log's heading, or with {"column": ..., "unit": ...}.
    interval_s : Between the rows of a log that has no time column.
    dates : "day_first", "month_first" or "year_first", where the dates do not show it.
    zone : Of timestamps that have none, such as "Europe/Berlin".
    decimal : "." or ",", where the numbers do not show it.
    missing : The values that mean no reading, in place of the usual ones such as 9999.
    sheet : Of a workbook that has several tables.
    encoding : Of text that is not UTF-8, UTF-16 or Western Windows.

    The unit of a column in `columns` is checked at once. Any other column is checked when it is
    used, so an unused one may hold anything. Reading a log again changes nothing.

    >>> read_log({"Time [min]": [0, 1], "Fr / kN": [2, 2.5], "T (°F)": [68, 9999]},
    ...          {"radial_load_N": "Fr"})
       time_s  radial_load_N   T_C
    0     0.0         2000.0  20.0
    1    60.0         2500.0   NaN
    """
    options = Options(
        column_map(columns), interval_s, dates, zone, decimal, missing, sheet, encoding
    )
    frame = read_with(log, options)
    for name, channel in record_of(frame).channels.items():
        if channel.problem and name in options.columns:
            raise InputError(f"{source(frame)}: {channel.heading!r} {channel.problem}")
    return frame


@progress("Reading")
def read_with(log: Log, options: Options) -> pd.DataFrame:
    if isinstance(log, pd.DataFrame) and record_of(log).typed:
        options = Options(missing=())
    parts = [part for one in _several(log) for part in _parts(_tables(one, options), options)]
    if len(parts) == 1:
        frame = _frame(*parts[0], options)
        frame.attrs = getattr(log, "attrs", {}) | frame.attrs
        return frame
    raw, time = join(parts, options.zone)
    # Only now can the map choose between columns that had one name.
    return _frame(raw.source, time, tidy_columns(raw, time, options), raw.record, options)


def read_table(log: Log, options: Options | None = None) -> pd.DataFrame:
    """A table that need have no time, such as steady operating points, read as a log is."""
    tables = read_tables(log, options or Options())
    if len(tables) > 1:
        raise InputError(f"{source(tables[0])}: only tables with times can be joined. Give one.")
    return tables[0]


def read_tables(log: Log, options: Options) -> list[pd.DataFrame]:
    frames = []
    for raw in (raw for one in _several(log) for raw in _tables(one, options)):
        apply_unit_columns(raw)
        columns = tidy_columns(raw, None, options)
        frames.append(_frame(raw.source, None, columns, raw.record, options))
    return frames


def _several(log: Log) -> Sequence[Any]:
    if isinstance(log, list | tuple) and not log:
        raise InputError("the log is an empty list. Give at least one file.")
    return log if isinstance(log, list | tuple) else [log]


@reject_tracers
def _tables(log: Any, options: Options) -> list[Raw]:
    if isinstance(log, Mapping):
        try:
            log = pd.DataFrame(dict(log))
        except ValueError as error:
            raise InputError(f"the log's columns do not make a table: {error}.") from None
    if not isinstance(log, pd.DataFrame | str | os.PathLike):
        raise InputError(f"a log is a file or a DataFrame, but this is a {type(log).__name__}.")
    tables = [from_frame(log)] if isinstance(log, pd.DataFrame) else from_file(log, options)
    for raw in tables:
        if raw.rows and all(cells.hasnans for cells in raw.cells):
            raw.keep_rows(np.logical_or.reduce([cells.notna() for cells in raw.cells]))
        if not raw.rows:
            raise InputError(f"{raw.source}: has 0 rows; it needs 1 to {MAX_ROWS:,}.")
        apply_cell_units(raw)
    return tables


def _parts(tables: list[Raw], options: Options) -> list[Part]:
    """Of one file. An unused table, such as one of settings or events, may hold anything."""
    timed = []
    errors: list[tuple[str, InputError]] = []
    for raw in tables:
        names = ", ".join(map(repr, [heading for heading in raw.headings if heading != TIME][:6]))
        is_used = len(tables) == 1 or any(is_required(h, options) for h in raw.headings)
        try:
            time = take_time(raw, options)
            if not (is_used or any(raw.units) or (np.diff(time) > 0).all()):
                raise InputError(f"{raw.source}: the time of {names} does not increase.")
            for table, own_time in split_by_sensor(raw, time):
                apply_cell_units(table)  # each sensor may have its own
                apply_unit_columns(table)
                timed.append((table, order_rows(table, own_time, options.interval_s)))
        except NoTimeColumn as error:
            errors.append((f"left out {names}, for having no time.", error))
        except InputError as error:
            if len(tables) == 1:
                raise
            if is_used:
                raise InputError(f"{error} It is the time of {names}.") from None
            errors.append((f"left out {names}, for times that do not increase.", error))
    if not timed:
        raise errors[0][1]
    for note, _ in errors:
        timed[0][0].note(note)
    return [Part(raw.source, t, tidy_columns(raw, t, options), raw.record) for raw, t in timed]


def _frame(
    name: str, time: np.ndarray | None, columns: Columns, record: Record, options: Options
) -> pd.DataFrame:
    cells = {name: cells for name, (cells, _) in columns.items()}
    frame = pd.DataFrame(cells if time is None else {TIME: time} | cells, copy=False)
    absent = dict(record.absent) | {name: e.column for name, e in options.columns.items()}
    frame.attrs["source"] = name
    frame.attrs["record"] = record._replace(
        channels={name: channel for name, (_, channel) in columns.items()},
        absent=tuple((name, heading) for name, heading in absent.items() if name not in frame),
    )
    if record.clock.kind in ("local", "utc"):
        frame.attrs["start"] = f"{record.clock.start}+00:00"
    return frame
