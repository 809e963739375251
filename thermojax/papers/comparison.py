"""What a paper's pipeline gives back."""

from dataclasses import dataclass, field

import pandas as pd

from thermojax.core.report_mixin import ReportMixin

OURS, THEIRS = "ours, simulated", "paper, measured"


@dataclass(frozen=True, eq=False)
class Comparison(ReportMixin):
    """Tables by caption. `rises` are temperature rises [K] by minute, a column a condition."""

    KIND = "comparison"

    title: str
    tables: dict[str, pd.DataFrame]
    notes: tuple[str, ...]
    rises: dict[str, pd.DataFrame] = field(default_factory=dict)

    def __str__(self) -> str:
        tables = (
            f"{caption}\n{table.to_string(float_format=_short, na_rep='')}"
            for caption, table in self.tables.items()
        )
        notes = "\n".join(f"Note: {note}" for note in self.notes)
        return "\n\n".join([f"{self.title}\n{'=' * len(self.title)}", *tables, notes])

    __repr__ = __str__


def beside(ours: pd.DataFrame, theirs: pd.DataFrame) -> pd.DataFrame:
    return pd.concat({OURS: ours, THEIRS: theirs}, axis=1, sort=False)


def _short(value: float) -> str:
    return f"{value:.2f}" if not 0 < abs(value) < 0.01 else f"{value:.2g}"
