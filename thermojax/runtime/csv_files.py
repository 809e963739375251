"""Writing a table as CSV."""

import pandas as pd
import pyarrow as pa
from pyarrow import csv

from thermojax.runtime.files import PathLike, atomic

_FORMULA = r"[=@\t\r]|[-+].*[^\d.,]"


def write_csv(table: pd.DataFrame, path: PathLike, decimals: int | None = 6) -> None:
    """Kelvins and degrees are rounded to `decimals`. No text becomes a spreadsheet's formula.

    Arrow writes ten times as fast as pandas.
    """
    columns = [_plain(column, decimals) for _, column in table.items()]
    words = (column for column in columns if column.dtype == "string")
    quoted = any(column.str.contains('[,"\r\n]').any() for column in words)
    options = csv.WriteOptions(include_header=False, quoting_style="needed" if quoted else "none")
    names = _as_text(pd.Series(table.columns))
    with atomic(path) as scratch, scratch.open("wb") as file:
        pd.DataFrame(columns=names).to_csv(file, index=False, lineterminator="\n")
        csv.write_csv(pa.table(list(map(pa.array, columns)), list(names)), file, options)


def _plain(column: pd.Series, decimals: int | None) -> pd.Series:
    kind = column.dtype.kind
    if kind == "f":
        thermal = str(column.name).endswith(("_C", "_K", "_lower", "_upper"))
        return column.round(decimals) if thermal and decimals is not None else column
    if kind == "M":
        return column if column.dt.microsecond.any() else column.dt.as_unit("s")
    return column if kind in "biu" else _as_text(column)


def _as_text(column: pd.Series) -> pd.Series:
    text = column.astype("string")
    return text.mask(text.str.match(_FORMULA, na=False), "'" + text)
