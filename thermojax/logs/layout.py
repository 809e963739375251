"""Finding the header among title rows, and the units row under it."""

import re
from collections.abc import Collection, Sequence
from functools import cache
from typing import NamedTuple

from thermojax.logs.headings import is_date, key, time_unit
from thermojax.logs.timestamps import is_timestamp
from thermojax.logs.units import TEMPERATURE_UNIT, TIMES, bare, is_unit, known

HEAD_ROWS = 500  # in which the header is looked for
COMMENT = r"#(?:$|[^A-Z]|[A-Z][a-z])"  # and not a spreadsheet's #DIV/0!
_MAX_SUBHEADS = 3
_MAX_SUBHEADS_WITH_UNITS = 40  # a units row may be followed by each channel's settings
_PROOF_ROWS = 20

_NUMBER = re.compile(r"[-+−]?[.,]?\d[\d.,]*([\s'’]\d{3}[\d.,]*)*([eE][-+]?\d+)?")
_STARTS_WITH_A_DIGIT = re.compile(r"[-+−]?[.,]?\d")

Row = Sequence[str]


class Layout(NamedTuple):
    headings: list[str]
    units: list[str]
    header_index: int
    first: int  # the first row of data
    timed: bool  # has a column of times
    fits: bool  # its first row of data is no wider than the header
    weight: tuple[bool, int]

    @property
    def rank(self) -> tuple[bool, bool, bool]:
        return self.timed, len(self.headings) > 1, self.fits


def find_layout(rows: Sequence[Row], time_names: Collection[str] = ()) -> Layout | None:
    """The row that best heads a table of values. Cells are stripped; `time_names` are keys."""
    filled = [i for i, row in enumerate(rows) if any(row)]
    holds_data = cache(lambda i: is_data(rows[i]))
    found: dict[tuple[str, ...], Layout] = {}
    for position, i in enumerate(filled):
        if _STARTS_WITH_A_DIGIT.match(rows[i][0]):
            continue
        below = [
            j for j in filled[position + 1 : position + 60] if not re.match(COMMENT, rows[j][0])
        ]
        has_units = bool(below) and is_units_row(rows[below[0]])
        max_subheads = _MAX_SUBHEADS_WITH_UNITS if has_units else _MAX_SUBHEADS
        first = next((j for j in below[: max_subheads + 1] if holds_data(j)), None)
        if first is None or tuple(rows[i]) in found:  # a header that comes again starts nothing
            continue
        subheads = [rows[j] for j in below if j < first]
        data = [rows[j] for j in below if j >= first][:_PROOF_ROWS]
        above = found.get(tuple(rows[filled[position - 1]])) if position else None
        if above and len(trimmed(rows[i])) <= len(above.headings) and _is_no_header(rows[i]):
            continue
        if layout := _as_header(rows[i], subheads, data, (i, first), time_names):
            found[tuple(rows[i])] = layout
    return max(found.values(), key=lambda layout: (layout.rank, layout.weight), default=None)


def is_value(cell: str) -> bool:
    return len(cell) < 50 and bool(_NUMBER.fullmatch(cell) or is_timestamp(cell))


def is_data(row: Row) -> bool:
    return any(
        (_STARTS_WITH_A_DIGIT.match(cell) and bare(cell) and not known(cell) and cell != "1/s")
        or is_value(cell)
        for cell in row
    )


def trimmed(row: Row) -> list[str]:
    """Without its trailing empty cells."""
    cells = list(row)
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _as_header(
    row: Row,
    subheads: list[Row],
    data: list[Row],
    indices: tuple[int, int],
    time_names: Collection[str],
) -> Layout | None:
    def time_columns(cells: Row) -> list[int]:
        return [
            i
            for i, cell in enumerate(cells)
            if cell[:1].isalpha() and len(cell) < 80
            if time_unit(cell) is not None or is_date(cell) or key(cell) in time_names
        ]

    def holds_values(column: int, line: Row) -> bool:
        return column < len(line) and is_value(line[column])

    if any(map(is_timestamp, row)):
        return None
    headings = trimmed([row[0].lstrip("#% "), *row[1:]])
    named = [i for i in time_columns(headings) if any(holds_values(i, line) for line in data[:3])]
    values = sum(map(is_value, headings))
    if any(time_columns(line) for line in subheads if not _is_no_header(line)):
        return None
    has_units = any(map(is_units_row, subheads[:1])) or all(map(_is_units_or_rule, subheads))
    if not named and (2 * values >= len(headings) or not has_units):
        return None

    lead = next(iter(named or [i for i, cell in enumerate(data[0]) if is_value(cell)]), 0)
    run = next((n for n, line in enumerate(data) if n and not holds_values(lead, line)), len(data))
    units = max(subheads, key=_count_units, default=())
    units = [cell.lstrip("%;/ ") for cell in units[:1]] + list(units[1:])  # a comment's mark
    units = [*map(bare, units if _count_units(units) else ()), *[""] * len(headings)]
    fits = len(trimmed(data[0])) <= len(headings)
    has_timestamp = any(map(is_timestamp, data[0] if fits else data[0][:1]))
    return Layout(
        headings,
        units[: len(headings)],
        *indices,
        bool(named) or units[0] in TIMES or has_timestamp,
        fits,
        (bool(named) or not values, run * len(headings)),
    )


def is_units_row(row: Row) -> bool:
    has_temperature = any(TEMPERATURE_UNIT.fullmatch(cell) for cell in row)
    return has_temperature or (_count_units(row) > 0 and _is_units_or_rule(row))


def _is_no_header(row: Row) -> bool:
    """Return whether `row` is certainly a units row, unlike `Time,rpm,N`."""
    cells = list(filter(None, [row[0].lstrip("#% "), *row[1:]]))
    units = [cell for cell in cells if is_unit(bare(cell))]
    is_repeated = len(set(units)) < len(units)
    return len(units) == len(cells) or is_repeated or any(map(TEMPERATURE_UNIT.fullmatch, units))


def _count_units(row: Row) -> int:
    return sum(is_unit(bare(cell)) or cell.startswith(("[", "(")) for cell in row)


def _is_units_or_rule(row: Row) -> bool:
    return 3 * _count_units(row) >= sum(bool(cell.strip("-=_ ")) for cell in row)
