"""Which column is a table's time, and its values in seconds."""

from itertools import compress

import numpy as np
import pandas as pd

from thermojax.logs.cells import parse_numbers
from thermojax.logs.gaps import median_interval
from thermojax.logs.headings import folded, is_date, key, time_unit
from thermojax.logs.layout import COMMENT
from thermojax.logs.options import Mapped, Options
from thermojax.logs.record import TIME, Clock, Raw, counted
from thermojax.logs.timestamps import is_timestamp, parse_timestamps
from thermojax.logs.units import TIMES, bare, convert, known, split_heading
from thermojax.runtime.errors import InputError

_SERIAL_DATES = (25569, 73051)  # a spreadsheet's days for 1970 to 2100


class NoTimeColumn(InputError):
    """A table has no column that could be its time."""


def take_time(raw: Raw, options: Options) -> np.ndarray:
    """Seconds for each row. The table loses its rows that are not data, and a numeric time."""
    column, entry = _time_column(raw, options)
    if column is None:
        raw.record = raw.record._replace(clock=Clock("elapsed"))
        return entry.scale * np.arange(raw.rows, dtype=float)
    heading = raw.headings[column]
    where = f"{raw.source}: {heading!r}"
    _leave_out_remarks(raw, column)
    _leave_out_events(raw, column)
    cells = raw.cells[column]
    if cells.hasnans:
        row = cells.isna().argmax() + 1
        raise InputError(f"{where} at data row {row} is empty. Fill it in, or remove the row.")

    is_stamp = _holds_stamps(cells)
    if is_stamp:
        time, clock, note = parse_timestamps(_with_date(raw, column), entry.unit, options, where)
        if note:
            raw.note(note)
    else:
        time = _seconds(raw, cells, entry, where)
        if heading != TIME and not (TIME in options.columns and options.columns[TIME].unit):
            _reject_serial_dates(cells, time, entry, where)
        clock = raw.record.clock if raw.record.clock.kind != "none" else Clock("elapsed")
    raw.record = raw.record._replace(clock=clock._replace(heading=clock.heading or heading))
    if is_stamp:
        time = _add_milliseconds(raw, column + 1, time)
    for i in reversed(range(len(raw.cells))):
        if (i == column and not is_stamp) or key(raw.headings[i]) == TIME:
            raw.drop_column(i)
    return time


def _time_column(raw: Raw, options: Options) -> tuple[int | None, Mapped]:
    """Its place, or None for the row number, and how it turns into seconds."""
    headings, columns = raw.headings, range(len(raw.headings))
    units = [time_unit(h, unit) for h, unit in zip(headings, raw.units, strict=True)]

    def chosen(i: int) -> tuple[int, Mapped]:
        return i, Mapped(headings[i], units[i] or split_heading(headings[i])[1] or raw.units[i])

    labels = [split_heading(heading)[0] for heading in headings]
    ours = [i for i in columns if TIME in (key(headings[i]), key(labels[i]))]
    entry = options.columns.get(TIME)
    if entry and not (ours and raw.record.clock.kind != "none"):
        for i in columns:
            if folded(entry.column) in (folded(headings[i]), folded(labels[i])):
                stated = chosen(i)[1].unit
                return i, entry._replace(unit=entry.unit or stated or "s" * entry.rescales)
    if len(ours) > 1 and not all(raw.cells[i].equals(raw.cells[ours[0]]) for i in ours):
        raise InputError(f"{raw.source}: has {len(ours)} columns called {TIME!r}. Keep one.")
    if ours and units[ours[0]] != "s":
        raise InputError(
            f"{raw.source}: {TIME!r} is in {units[ours[0]]}, but its name says s. Mend one of them."
        )
    if ours:
        return chosen(ours[0])

    named = [i for i in columns if units[i] is not None]
    stamps = [i for i in columns if _holds_stamps(raw.cells[i])]
    for i in [i for i in named if i in stamps] + [i for i in named if units[i]]:
        _refuse_a_second_time(raw, i)
        return chosen(i)
    if unnamed := [i for i in stamps if not is_date(headings[i])] or stamps:
        if headings[unnamed[0]] and not is_date(headings[unnamed[0]]):
            raw.note(f"{headings[unnamed[0]]!r} is taken as the time.")
        return chosen(unnamed[0])
    if options.interval_s:
        return None, Mapped("", "s", options.interval_s)
    if named:
        return chosen(named[0])
    if headings and chosen(0)[1].unit in TIMES:
        raw.note(f"{headings[0]!r} is taken as the time.")
        return chosen(0)
    lacks = f"no column {entry.column!r}" if entry else "no time column"
    raise NoTimeColumn(
        f"{raw.source}: has {lacks}{raw.no_time_cause}. "
        f"Give seconds as {TIME!r}, or dates and times as 'timestamp'. "
        f'Or name it in [log.columns], as in {TIME} = {{ column = "t", unit = "min" }}, or set '
        "interval_s in [log], which for `monitor fit` is --interval."
    )


def _refuse_a_second_time(raw: Raw, column: int) -> None:
    for heading, cells in zip(raw.headings, raw.cells, strict=True):
        if heading == raw.headings[column] and not cells.equals(raw.cells[column]):
            raise InputError(
                f"{raw.source}: has several columns {heading!r} with different times. Save each "
                "with its channels as a file, and give the files together."
            )


def _holds_stamps(cells: pd.Series) -> bool:
    if cells.dtype.kind in "fiubmM":
        return cells.dtype.kind in "mM"
    first = [is_timestamp(str(cell).strip()) for cell in cells.iloc[:9].dropna()]
    return 2 * sum(first) > len(first)


def _with_date(raw: Raw, column: int) -> pd.Series:
    """The times, each after its date if that has a column of its own."""
    cells = raw.cells[column]
    others = [c for i, c in enumerate(raw.cells) if i != column and is_date(raw.headings[i])]
    dates = list(filter(_holds_stamps, map(_convert_numeric_dates, others)))
    if dates and cells.dtype.kind == "M" and cells.dt.normalize().nunique() == 1:
        if cells.iloc[0].year <= 1970 or dates[0].nunique() > 1:  # its own date is a placeholder
            cells = cells.dt.strftime("%H:%M:%S.%f")
    elif dates and cells.dtype.kind == "m":
        is_elapsed = not cells.iloc[0] and cells.is_monotonic_increasing
        if not is_elapsed and cells.max() < pd.Timedelta(days=1):
            cells = (pd.Timestamp(0) + cells).dt.strftime("%H:%M:%S.%f")
    if not dates or not str(cells.iloc[0]).partition(":")[0].strip().isdigit():
        return cells
    date = dates[0].ffill().astype("string").str.removesuffix(" 00:00:00")
    return date + " " + cells.astype("string")


def _convert_numeric_dates(cells: pd.Series) -> pd.Series:
    """Return serial dates, or numbers such as 20270131, as dates, and other `cells` unchanged."""
    if cells.dtype.kind not in "fiu":
        return cells
    if cells.dropna().between(*_SERIAL_DATES).all():
        return pd.to_datetime(cells // 1 - _SERIAL_DATES[0], unit="D")
    if not cells.dropna().between(19700101, 21000101).all():
        return cells
    return pd.to_datetime(
        cells.floordiv(1).astype("Int64").astype(str), format="%Y%m%d", errors="coerce"
    )


def _add_milliseconds(raw: Raw, index: int, time: np.ndarray) -> np.ndarray:
    """Complete timestamps of whole seconds, if the column at `index` holds their fraction."""
    if index == len(raw.cells) or known(raw.headings[index]) != "ms" or (time % 1).any():
        return time
    milliseconds = pd.to_numeric(raw.cells[index], errors="coerce")
    if not milliseconds.between(0, 1000, "left").all():
        return time
    return raw.move_origin(time + milliseconds.to_numpy(float) / 1e3)


def _reject_serial_dates(cells: pd.Series, time: np.ndarray, entry: Mapped, where: str) -> None:
    """A spreadsheet saves dates as days, whatever unit their heading names."""
    if entry.unit != "s" or not _SERIAL_DATES[0] < time[0] < _SERIAL_DATES[1]:
        return
    step = abs(median_interval(time))
    # A fast logger's interval is a round number of seconds, or the inverse of a round rate.
    if 0 < step < 0.05 and all(abs(x / float(f"{x:.1g}") - 1) > 1e-3 for x in (step, 1 / step)):
        raise InputError(
            f"{where} starts at {cells.iloc[0]} and has steps of {step:.3g}, as a spreadsheet's "
            f"serial dates do. Give its unit in [log.columns]: {TIME} = {{ column = "
            f'"{entry.column}", unit = "d" }}, or "s" if they are seconds.'
        )


def _leave_out_remarks(raw: Raw, column: int) -> None:
    """Comments, a header that comes again, and totals at the end have words for a time."""
    cells = raw.cells[column]
    if cells.hasnans and raw.cells[0].dtype.kind == "O":  # such a word is in the first column
        first_cells = raw.cells[0].astype("string")
        cells = cells.astype("string").fillna(first_cells.mask(first_cells.str.contains(r"\d")))
    if cells.dtype.kind in "fiubmM":
        return
    text = cells.astype("string")
    words = text[~text.between("0", ":").fillna(True)].str.strip()  # far faster than a pattern
    words = words[words.str.match(COMMENT) | ~words.str.contains(r"\d")]
    if len(words) in (0, len(text)):
        return
    rows = words.index.to_numpy()
    header = [raw.headings[column], *(form.format(raw.units[column]) for form in ("{}", "[{}]"))]
    for row in words.index[words.isin(header)]:
        found = ["" if pd.isna(cell := c.iloc[row]) else str(cell).strip() for c in raw.cells]
        if found != raw.headings and list(map(bare, found)) != raw.units and all(found):
            raise InputError(
                f"{raw.source}: has other headings or units from data row {row + 1} on: "
                f"{', '.join(found)[:80]}. Split the file there, and give the parts together."
            )
    remark = (words.isin(header) | words.str.match(COMMENT)).to_numpy(bool)
    remark = remark | (rows == np.arange(len(text) - len(rows), len(text)))  # at the end
    if remark.any():
        count, example = counted(remark.sum(), "row"), words[remark].iloc[0][:40]
        raw.note(f"left out {count} with a word such as {example!r} for a time.")
        raw.keep_rows(np.delete(np.arange(raw.rows), rows[remark]))


def _leave_out_events(raw: Raw, column: int) -> None:
    """An event's row has a time and some words, and no reading."""
    others = [cells for cells in raw.cells[column + 1 :] if not _holds_stamps(cells)]
    is_numeric = [cells.dtype.kind != "O" for cells in others]
    if (
        raw.record.channels
        or all(is_numeric)
        or not all(c.hasnans for c in compress(others, is_numeric))
    ):
        return
    is_logged = _holds_stamps(raw.cells[column])
    if len(others) == 1 and not is_logged:
        return  # in a typed duty, the word is a typing error
    has_reading, has_words = np.zeros((2, raw.rows), bool)
    for cells in others:
        parsed = parse_numbers(cells, raw.decimal, raw.may_group_by_point)
        has_reading |= (
            parsed.fault | cells.astype("string").str.match(r"\W?\d", na=False).to_numpy()
        )
        if parsed.text.mean() < 0.5 and (is_logged or np.isfinite(parsed.values).any()):
            has_words |= parsed.text
    if (is_event := has_words & ~has_reading).any():
        count, first_row = counted(int(is_event.sum()), "row"), is_event.argmax() + 1
        raw.note(f"left out {count} with an event and no reading, first at data row {first_row}.")
        raw.keep_rows(~is_event)


def _seconds(raw: Raw, cells: pd.Series, entry: Mapped, where: str) -> np.ndarray:
    parsed = parse_numbers(cells, raw.decimal, raw.may_group_by_point)
    if parsed.problem:
        raise InputError(f"{where} {parsed.problem}")
    if not np.isfinite(parsed.values).all():
        row = int(np.isfinite(parsed.values).argmin())
        raise InputError(
            f"{where} at data row {row + 1} is {str(cells.iloc[row])[:40]!a}, which is not a plain "
            "number. Fix it, or remove the row."
        )
    values = entry.scale * parsed.values + entry.offset if entry.rescales else parsed.values
    seconds = convert(values, entry.unit, "s") if entry.unit else None
    if seconds is None:
        found = (
            f"is in {entry.unit}, which is no time"
            if entry.unit
            else "holds numbers of unknown unit"
        )
        raise InputError(
            f"{where} {found}. Call it {TIME!r} if they are seconds, or give the unit in "
            f'[log.columns]: {TIME} = {{ column = "{entry.column}", unit = "min" }}. '
            'A spreadsheet\'s serial dates are in "d".'
        )
    if entry.unit == "d":  # serial dates, good to a few microseconds
        return np.round(seconds - seconds[0], 3)
    return seconds if entry.unit == "s" else np.round(seconds, 9)
