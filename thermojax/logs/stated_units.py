"""Units that a file states outside its headings: in its preamble, its cells or a unit column."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from thermojax.logs.cells import parse_numbers
from thermojax.logs.headings import key
from thermojax.logs.layout import Layout, Row, is_units_row, is_value, trimmed
from thermojax.logs.record import Raw
from thermojax.logs.units import (
    TEMPERATURE_UNIT,
    TEMPERATURES,
    bare,
    convert,
    is_unit,
    shown,
    split_heading,
)

_UNIT_LABEL = re.compile(
    r"(?i)(?<![^\W_])(?:units?(?:.of.measure\w*)?|uom|einheit(?:en)?|unités?)(?![^\W_])"
)
_VALUE_LABEL = re.compile(r"(?i)value|reading|wert|state")
_TOKEN_SEPARATOR = re.compile(r"[\t,;:=|\[\]()]| in ")
_UNIT_STATEMENT = re.compile(r"(?i)\b(?:units?|scale|in)[\s:=\[(]+([^\s\])]+(?: [CFK]\b)?)")
_TEMPERATURE_STATEMENT = re.compile(r"(?i)\btemp\w*[. _]+(?:unit|scale)[:=\t][ \t]*([^\t\n]+)")
_NUMBER_AND_UNIT = (
    r"^\s*([-+−]?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?)[\s\xa0\u202f]*([^\d\s.,].{0,15}?)\s*$"
)


def find_header_units(rows: Sequence[Row], layout: Layout) -> tuple[list[str], str]:
    """Return each column's unit, and the unit of temperatures that have none of their own."""
    width, labeled = len(layout.headings), list(map(split_heading, layout.headings))
    indices = {key(label): i for i, (label, _) in enumerate(labeled) if label}
    indices |= {key(heading): i for i, heading in enumerate(layout.headings) if heading}
    preamble = [
        [row[0].lstrip("#%;/ "), *row[1:]]
        for index, row in enumerate(rows[: layout.first])
        if any(row) and index != layout.header_index
    ]
    units: dict[int, str] = {}
    declared: list[str] = []  # under or after a Unit label, for whichever column
    named_columns: list[int] = []  # by the latest row that names any
    unit_index = 0  # of the Unit column in a table of channels
    for row in preamble:
        tokens = list(filter(None, map(str.strip, _TOKEN_SEPARATOR.split("\t".join(row))))) or [""]
        columns = [indices.get(key(_UNIT_LABEL.sub("", token))) for token in tokens]
        declared += tokens[1:] if _UNIT_LABEL.search(tokens[0]) else []
        declared += row[unit_index : unit_index + 1] if unit_index else []
        if any(column is not None for column in columns):
            named_columns = list(dict.fromkeys(c for c in columns if c is not None))
            found = _pair_names_with_units(tokens, columns)
            if 0 < unit_index < len(row) and len(named_columns) == 1 and bare(row[unit_index]):
                found[named_columns[0]] = bare(row[unit_index])
            units |= {i: unit for i, unit in found.items() if not is_unit(labeled[i][1])}
        elif listed := _list_units(row, tokens, width):
            # It is for the columns just named, for all, or for all but the time.
            for subjects in (named_columns, range(width), range(1, width)):
                if len(subjects) == len(listed):
                    units |= zip(subjects, listed, strict=True)
                    break
        unit_index = next((i for i, c in enumerate(row) if _UNIT_LABEL.fullmatch(c)), unit_index)
    merged = [unit or units.get(i, "") for i, unit in enumerate(layout.units)]
    return merged, find_temperature_unit("\n".join(map("\t".join, preamble)), declared)


def _list_units(row: Row, tokens: list[str], width: int) -> list[str]:
    """Return the units in a row such as `s,K,K` or `Units: s K K`, and none for any other row."""
    if _UNIT_LABEL.search(tokens[0]):
        if len(row) >= width and row[0] == tokens[0] and len(tokens) > 2:
            cells = list(row[1 : max(width, len(trimmed(row)))])  # an empty cell has no unit
        else:
            cells = tokens[1].split() if len(tokens) == 2 and not is_unit(tokens[1]) else tokens[1:]
    elif len(trimmed(row)) <= width <= len(row) and (not row[0] or is_unit(bare(row[0]))):
        cells = list(row[:width])
    else:
        return []
    return list(map(bare, cells)) if is_units_row(cells) else []


def _pair_names_with_units(tokens: list[str], columns: list[int | None]) -> dict[int, str]:
    """Give each unit among `tokens` to the column that was named last before it."""
    units: dict[int, str] = {}
    column, name_index = None, 0
    for index, token in enumerate(tokens):
        if columns[index] is not None:
            column, name_index = columns[index], index
        elif column is not None and is_unit(token):
            is_setting = index == name_index + 2 and is_value(tokens[index - 1])  # Load,2,kN
            # A single letter may be a thermocouple's type, or a flag.
            is_flag = len(token) == 1 and index > name_index + 1 and token not in "CF"
            is_type = "typ" in tokens[index - 1].casefold()
            if not (is_setting or (is_flag and (is_type or column in units or token != "K"))):
                units[column] = bare(token)
    return units


def find_temperature_unit(text: str, cells: Sequence[str] = ()) -> str:
    """Return the unit that `text` or `cells` declare. A mere mention leaves "°C or °F"."""
    units = [*map(bare, cells), *map(bare, _UNIT_STATEMENT.findall(text))]
    declared = {unit for unit in units if unit in TEMPERATURES or TEMPERATURE_UNIT.match(unit)}
    declared = declared or set(map(bare, _TEMPERATURE_STATEMENT.findall(text))) - {""}
    mentioned = {bare(match[0]) for match in TEMPERATURE_UNIT.finditer(text)}
    units = sorted(mentioned | (declared or {"C"}))
    return " or ".join(map(shown, units)) if len(units) > 1 else units[0] * (units != ["C"])


def apply_cell_units(raw: Raw) -> None:
    """Turn each column of cells such as `20.0 °C` into numbers with a unit."""
    for index in _find_text_columns(raw):
        cells = raw.cells[index]
        first_cells = (re.match(_NUMBER_AND_UNIT, str(cell)) for cell in cells.dropna().iloc[:9])
        if not any(match and is_unit(match[2]) for match in first_cells):
            continue
        text = cells.astype("string")
        if text.str.fullmatch(r"\d{4,} ?C").any():
            continue  # a bearing's designation
        numbers, units = (column for _, column in text.str.extract(_NUMBER_AND_UNIT).items())
        if (numbers.isna() & text.str.match(r"\s*[-+−]?\d")).any():
            continue  # a number without a unit is named when the column is used
        values, unit = _convert_cells(raw, numbers.fillna(text), units)
        if " or " not in unit:
            raw.cells[index] = values
            _add_unit(raw, index, unit)


def apply_unit_columns(raw: Raw) -> None:
    """Replace each column of units by the unit of the column that it describes."""
    for index in reversed(_find_text_columns(raw)):
        heading, cells = raw.headings[index], raw.cells[index].dropna()
        first_cell = str(cells.iloc[0]).strip() if len(cells) else ""
        has_label = _UNIT_LABEL.search(heading)
        has_values = any(map(_VALUE_LABEL.search, raw.headings[max(index - 1, 0) : index + 2]))
        # Elsewhere, a column called Unit may name a machine.
        is_described = has_label and first_cell and (has_values or is_unit(first_cell))
        if not (is_described or TEMPERATURE_UNIT.fullmatch(first_cell)):
            continue
        stem = key(_UNIT_LABEL.sub("", heading))
        neighbors = [
            i
            for i in (index - 1, index + 1)
            if 0 <= i < len(raw.cells) and raw.headings[i] != raw.record.clock.heading
            if any(is_value(str(cell).strip()) for cell in raw.cells[i].dropna().iloc[:99])
        ]
        candidates = [
            i for i, other in enumerate(raw.headings) if stem and key(other) == stem and i != index
        ]
        candidates += [i for i in neighbors if _VALUE_LABEL.search(raw.headings[i])] + neighbors
        if candidates:
            target = candidates[0]
            units = raw.cells[index].astype("string").ffill().bfill()
            raw.cells[target], unit = _convert_cells(raw, raw.cells[target], units)
            _add_unit(raw, target, unit)
            if unit in TEMPERATURES and not stem:
                raw.temperature_unit = unit if units.nunique() == 1 else "°C or °F"
            raw.drop_column(index)


def convert_to_first_unit(values: np.ndarray, units: pd.Series) -> tuple[np.ndarray, str]:
    """Return `values`, each in its own of `units`, in the first one, and that unit.

    If they measure different quantities, the unit is such as "°C or rpm", which converts to none.
    """
    codes, spellings = pd.factorize(units)
    names, converted = list(map(bare, spellings)), values.astype(float)
    for code, name in enumerate(names):
        if (part := convert(values[codes == code], name, names[0])) is None:
            return values, f"{shown(names[0])} or {shown(name)}"
        converted[codes == code] = part
    return converted, names[0]


def _convert_cells(raw: Raw, cells: pd.Series, units: pd.Series) -> tuple[pd.Series, str]:
    if len(spellings := units.dropna().unique()) == 1:
        return cells, bare(spellings[0])
    parsed = parse_numbers(cells, raw.decimal, raw.may_group_by_point)
    has_value = np.isfinite(parsed.values)
    if not has_value.any():
        return cells, ""
    values, unit = convert_to_first_unit(parsed.values, units.where(has_value))
    if parsed.problem:  # named when the column is used
        return cells, unit
    return pd.Series(values, dtype=object).where(np.isfinite(values), cells.astype(object)), unit


def _add_unit(raw: Raw, index: int, unit: str) -> None:
    stated = raw.units[index]
    raw.units[index] = unit if stated in ("", unit) else f"{shown(stated)} or {shown(unit)}"


def _find_text_columns(raw: Raw) -> list[int]:
    """Return their indices, but not those of columns that `read_log` has already returned."""
    return [
        index
        for index, cells in enumerate(raw.cells)
        if cells.dtype.kind == "O" and raw.headings[index] not in raw.record.channels
    ]
