"""What `inspect` gives back."""

from dataclasses import dataclass, field
from typing import Literal

import pandas as pd

_WORDS = ["regions", "read by", "reads", "is"]


@dataclass(frozen=True, eq=False)
class Inspection:
    """What was understood of a file. Printing it shows all of it.

    Attributes
    ----------
    summary : A few lines on the whole. For a log, they are the whole account.
    tables : By title, such as "Volumes", "Surfaces", "Bodies" and "Materials".
    notes : What was put right, assumed, or found wrong.
    starter : For a mesh, the text of a case that runs on it.
    """

    kind: Literal["log", "mesh", "case"]
    summary: str
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    starter: str = ""

    def __str__(self) -> str:
        parts = [
            self.summary,
            *(_shown(title, table) for title, table in self.tables.items() if len(table)),
            "\n".join(f"Note: {note}" for note in self.notes),
            self.starter.rstrip(),
        ]
        return "\n\n".join(filter(None, parts))

    __repr__ = __str__


def _shown(title: str, table: pd.DataFrame) -> str:
    table = table.rename_axis(index=None, columns=title)
    for name in table.columns.intersection(_WORDS):  # pandas would put them on the right
        width = max(len(name), table[name].str.len().max())
        table = table.assign(**{name: table[name].str.ljust(width)})
        table = table.rename(columns={name: name.ljust(width)})
    text = table.to_string(float_format=_number, max_rows=120)
    return "\n".join(line.rstrip() for line in text.splitlines())


def _number(value: float) -> str:
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:.5g}"
