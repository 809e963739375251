"""Telling a last line that a logger has not finished from one that only lacks its line end."""

import re

from thermojax.logs.layout import is_value
from thermojax.logs.timestamps import is_timestamp

_REFERENCE_ROWS = 200
_MIN_LOGGED_ROWS = 20  # a shorter file may be typed, unless its cells have a fixed format
_MIN_FORMATTED_ROWS = 5


def is_truncated(text: str, separator: str, min_cell_count: int = 0) -> bool:
    """Return whether the last line of `text` stops short of what the rows before it all have."""
    *lines, last_line = text.split("\n")[-_REFERENCE_ROWS:]
    *rows, last = ([c.strip('"\r ') for c in line.split(separator)] for line in (*lines, last_line))
    rows = [row for row in rows if len(row) >= len(last) and is_value(row[0] or row[-1])]
    if not last_line.strip() or len(rows) < _MIN_FORMATTED_ROWS:
        return False
    is_long = len(rows) >= _MIN_LOGGED_ROWS
    if last_line.count('"') % 2 and '"' in lines[-1] and not lines[-1].count('"') % 2:
        return True
    if len(last) < (min_cell_count or min(map(len, rows))):
        columns = map(list, zip(*rows, strict=False))
        return is_long or any(is_timestamp(c[0]) or _has_fixed_decimals(c) for c in columns)
    cell, earlier = last[-1], [row[len(last) - 1] for row in rows]
    if not re.fullmatch(r"[-+]?[\d.,]*([eE][-+]?\d*)?", cell) or not all(map(is_value, earlier)):
        return False
    if decimals := min(map(_count_decimals, earlier)):
        is_formatted = _has_fixed_decimals(earlier) and cell != "0"
        return _count_decimals(cell) < decimals and (is_long or is_formatted)
    # A whole number that lost a digit is ten times too small.
    is_whole = all(other.isdecimal() for other in [*earlier, cell or "1"])
    return is_long and is_whole and 0 < 5 * int(cell or "1") < min(map(int, earlier))


def _count_decimals(cell: str) -> int:
    """Return the number of characters after the decimal mark, with those of an exponent."""
    match = re.search(r"[.,]([^.,]*)$", cell)
    return len(match[1]) if match else 0


def _has_fixed_decimals(cells: list[str]) -> bool:
    """A program pads its numbers with zeros, and a typist does not."""
    counts = set(map(_count_decimals, cells))
    return len(counts) == 1 and counts != {0} and any(re.search("0$|[eE]", c) for c in cells)
