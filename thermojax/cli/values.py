"""Lists of values as they are typed in an option."""

from typing import Any

import click

_MAX_COUNT = 2_000_000


class _Values(click.ParamType):
    """`1000,2000`, or `FROM:TO:COUNT` for evenly spaced numbers."""

    name = "A,B,..."

    def __init__(self, words: bool) -> None:
        self.words = words

    def convert(self, value: Any, param: Any, ctx: Any) -> list[Any]:
        cells = [cell.strip() for cell in str(value).split(",")]
        # "2,000" is one number to whoever typed it.
        if any(len(cell) > 1 and cell[0] == "0" and cell[1].isdigit() for cell in cells):
            self.fail(f"{value!r} seems to have a thousands separator. Leave that out.", param, ctx)
        try:
            numbers = [number for cell in cells for number in _parse_numbers(cell)]
        except ValueError:
            if self.words and all(cells) and ":" not in value:
                return cells
            self.fail(f"{value!r} is not like 1000,2000, or like 1000:9000:5.", param, ctx)
        # A count or a designation is invalid as 9.0 or 6206.0.
        return [int(n) if n.is_integer() and abs(n) < 1e15 else n for n in numbers]


def _parse_numbers(cell: str) -> list[float]:
    if ":" not in cell:
        return [float(cell)]
    first, last, count = cell.split(":")
    if not 2 <= (steps := int(count)) <= _MAX_COUNT:
        raise ValueError
    low, span = float(first), float(last) - float(first)
    return [float(f"{low + span * step / (steps - 1):.12g}") for step in range(steps)]


NUMBERS, VALUES = _Values(words=False), _Values(words=True)
