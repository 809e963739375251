"""What a page says about one result, apart from its figures."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import pandas as pd

if TYPE_CHECKING:
    from thermojax.case.case import Case


@dataclass(frozen=True)
class Section:
    title: str
    summary: Sequence[str]
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    notes: Sequence[str] = ()  # about this result
    caveats: Sequence[str] = ()  # about every result of its kind
    case: "Case | None" = None


def ranges(log: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """Of those of the columns that the log has."""
    table = log[[name for name in names if name in log]].apply(pd.to_numeric, errors="coerce")
    return pd.DataFrame({"lowest": table.min(), "mean": table.mean(), "highest": table.max()})
