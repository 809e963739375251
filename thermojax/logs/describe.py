"""What was understood of a log, in words, with a column map to start from."""

import difflib
import json
import re
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from thermojax.logs.channels import INPUTS
from thermojax.logs.columns import channel_of, find, holes_of, notes, numbers, unit_of
from thermojax.logs.gaps import median_interval, spans_in_words
from thermojax.logs.headings import key, time_unit
from thermojax.logs.options import Options
from thermojax.logs.read import Log, read_tables, read_with
from thermojax.logs.record import TIME, counted, record_of, source
from thermojax.logs.units import TIMES, kind_of, shown, split_name
from thermojax.runtime.errors import InputError

# What rigs call the inputs. These only order the proposals, which the user then checks.
_HINTS = {
    "speed_rpm": r"speed|drehzahl|vitesse|rpm|^n$",
    "radial_load_N": r"radial|stat|^f_?r(ad)?$",
    "axial_load_N": r"axial|thrust|^f_?ax?$",
    "ambient_C": r"amb|room|umgebung|raum|outdoor|air",
}
_CLOCKS = {
    "utc": " UTC",
    "local": ", with no zone",
    "doubtful": " if the year comes last and the day first",
}


def describe_log(log: Log, options: Options | None = None, wanted: Sequence[str] = INPUTS) -> str:
    """Also of a log that cannot be used yet. `wanted` are the names that the map should give."""
    options = options or Options()
    try:
        tables = [read_with(log, options)]
        lines, is_timed = [*_rows_and_time(tables[0])], True
    except InputError as error:
        tables = read_tables(log, options)
        lines, is_timed = [f"This log cannot be used yet. {error}"], False
    for table in tables:
        title = [] if is_timed else [f"{source(table)}: {counted(len(table), 'row')}"]
        lines += ["", *title, *_aligned([*_columns(table)])]
    if said := [note for table in tables for note in notes(table, _usable(table))]:
        lines += ["", "Masked, converted or repaired:", *(f"  {note}" for note in said)]
    lines += ["", *_column_map(tables, options, wanted, is_timed)]
    # A heading must not steer the terminal.
    return "\n".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", line) for line in lines)


def _rows_and_time(log: pd.DataFrame) -> Iterator[str]:
    time, clock = log[TIME].to_numpy(), record_of(log).clock
    yield f"{source(log)}: {counted(len(log), 'row')}"
    origin = f", from {clock.heading!r}" if clock.heading else ""
    yield (
        f"Time: {time[0]:.10g} to {time[-1]:.10g} s ({(time[-1] - time[0]) / 3600:.3g} h), "
        f"every {median_interval(time):.4g} s{origin}"
    )
    if clock.kind in _CLOCKS:
        yield f"Start: {clock.start[:19].replace('T', ' ')}{_CLOCKS[clock.kind]}"
    before = holes_of(log)
    yield f"Holes: {spans_in_words(time[np.column_stack([before, before + 1])]) or 'none'}"


def _usable(table: pd.DataFrame) -> list[str]:
    return [name for name in table.columns if not channel_of(table, name).problem]


def _columns(table: pd.DataFrame) -> Iterator[tuple[str, ...]]:
    yield "Column", "Heading", "Unit", "Empty", "Values"
    for name in table.columns.drop(TIME) if record_of(table).clock.kind != "none" else table:
        channel, unit = channel_of(table, name), unit_of(table, name)
        was = f" from {shown(channel.stated)}" if channel.stated not in ("", unit) else ""
        heading = "" if channel.heading == name else channel.heading
        empty = f"{table[name].isna().sum():,}"
        yield name, heading, shown(unit) + was or "?", empty, _range(table, name)


def _range(table: pd.DataFrame, name: str) -> str:
    cells = table[name].dropna()
    if problem := channel_of(table, name).problem:
        return f"Cannot be used: it {problem}"
    if cells.empty:
        return "none"
    if cells.dtype.kind in "fiub":
        return f"{cells.min():.6g} to {cells.max():.6g}"
    text = cells[pd.to_numeric(cells, errors="coerce").isna()]
    return f"such as {str((cells if text.empty else text).iloc[0])[:40]!r}"


def _aligned(rows: list[tuple[str, ...]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _column_map(
    tables: list[pd.DataFrame], options: Options, wanted: Sequence[str], is_timed: bool
) -> Iterator[str]:
    found = {name: [(t, c) for t in tables if (c := _found(t, name))] for name in wanted}
    used = {column for places in found.values() for _, column in places}
    free = {
        column: (_heading(table, column), unit_of(table, column))
        for table in tables
        for column in table.columns
        if column not in (TIME, *used) and table[column].dtype.kind in "fiu"
    }
    yield "# A column map to start from. Check each line, and put it in the case or in a file for"
    yield "# --columns."
    yield "[log.columns]"
    if not is_timed:
        clocks = [h for h, unit in free.values() if time_unit(h) is not None or unit in TIMES]
        yield f'# {TIME} = {{ column = {_quoted(next(iter(clocks), "..."))}, unit = "s" }}'
    for name, entry in options.columns.items():
        if found.get(name, True) and (is_timed or name != TIME):
            keys = {k: v for k, v in entry._asdict().items() if v != entry._field_defaults.get(k)}
            inline = ", ".join(f"{k} = {_quoted(v)}" for k, v in keys.items())
            yield f"{_key(name)} = " + (
                f"{{ {inline} }}" if keys.keys() != {"column"} else _quoted(entry.column)
            )
    for name in wanted:
        if not found[name]:
            yield from _proposal(name, free)
        elif name not in options.columns:
            yield f"# {name} is found as {_quoted(_heading(*found[name][0]))}."
    others = [heading for heading, unit in free.values() if unit == "C"]
    if others:
        yield "# A sensor reads the column of its own name, or the one that you map to it:"
        yield from (f"# SENSOR_C = {_quoted(heading)}" for heading in others[:8])


def _proposal(name: str, free: dict[str, tuple[str, str]]) -> Iterator[str]:
    """A live line only where name and unit both point to one column, which leaves `free`."""
    unit = split_name(name)[1]

    def is_hinted(column: str) -> bool:
        label = key(split_name(column)[0])
        alike = difflib.SequenceMatcher(None, label, key(split_name(name)[0])).ratio() > 0.8
        return alike or bool(re.search(_HINTS.get(name, "^$"), label))

    fitting = [column for column, (_, own) in free.items() if own and kind_of(own) == kind_of(unit)]
    hinted = [column for column in fitting if is_hinted(column)]
    unitless = [column for column, (_, own) in free.items() if not own and is_hinted(column)]
    if len(hinted) == 1:
        yield f"{_key(name)} = {_quoted(free.pop(hinted[0])[0])}"
    elif hinted or (fitting and not unitless):
        first, *others = (_quoted(free[column][0]) for column in (hinted or fitting)[:4])
        yield f"# {_key(name)} = {first}" + f"  # or {', '.join(others)}" * bool(others)
    else:
        heading = _quoted(free[unitless[0]][0] if unitless else "...")
        yield f'# {_key(name)} = {{ column = {heading}, unit = "{shown(unit) or "..."}" }}'


def _found(table: pd.DataFrame, name: str) -> str | None:
    try:
        numbers(table[:1], name, may_be_empty=True)
    except InputError:
        return None
    return find(table, name)


def _heading(table: pd.DataFrame, column: str) -> str:
    """That by which a map finds the column."""
    return column if re.search(r" #\d+$", column) else channel_of(table, column).heading


def _quoted(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _key(name: str) -> str:
    return name if re.fullmatch(r"[\w-]+", name, re.ASCII) else _quoted(name)
