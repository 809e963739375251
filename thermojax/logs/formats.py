"""The tables in a file or a DataFrame. A file's first bytes tell its format, not its name."""

import io
import re
import warnings
import zipfile
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd

from thermojax.logs import loggers
from thermojax.logs.channels import is_required
from thermojax.logs.delimited import copy_to_arrow, read_delimited
from thermojax.logs.headings import key, time_unit
from thermojax.logs.layout import HEAD_ROWS, Layout, find_layout
from thermojax.logs.options import Options
from thermojax.logs.record import MAX_BYTES, TIME, Raw, check_size, record_of, source
from thermojax.logs.stated_units import find_header_units
from thermojax.runtime.errors import InputError, suggest
from thermojax.runtime.files import PathLike, reading
from thermojax.runtime.progress import progress


def from_frame(frame: pd.DataFrame, name: str | None = None) -> Raw:
    headings = [" ".join(map(str, c)) if isinstance(c, tuple) else str(c) for c in frame.columns]
    cells = [column.reset_index(drop=True) for _, column in frame.items()]
    index = frame.index
    if isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex):
        heading = "timestamp"
    else:
        heading = str(index.name) if time_unit(str(index.name)) is not None else ""
    if heading and heading not in headings:
        headings, cells = [*headings, heading], [*cells, pd.Series(index)]
    return Raw(name or source(frame), headings, cells, record=record_of(frame))


def from_file(path: PathLike, options: Options) -> list[Raw]:
    with reading(path), Path(path).open("rb") as file:
        # A pipe can be read only once.
        return _read_tables(
            file if file.seekable() else io.BytesIO(file.read()), str(path), options
        )


def _read_tables(file: BinaryIO, path: str, options: Options) -> list[Raw]:
    head = file.read(40)
    if file.seek(0, io.SEEK_END) > MAX_BYTES:
        raise InputError(
            f"{path}: is over the limit of {MAX_BYTES // 10**9} GB. Export a shorter time, or only "
            "the channels that you need."
        )
    file.seek(0)
    for start, advice in _REFUSED.items():
        if head.startswith(start):
            raise InputError(f"{path}: {advice}")
    for start, (kind, read) in _FORMATS.items():
        if head.removeprefix(b"\xef\xbb\xbf").startswith(start):
            try:
                return read(file.read(), path, options)
            except (InputError, MemoryError):
                raise
            except ImportError as error:
                raise InputError(
                    f"{path}: reading {kind} needs {error.name}. Install it with: "
                    'pip install "thermojax[loggers]"'
                ) from None
            except Exception as error:  # each library has its own errors for a damaged file
                raise InputError(
                    f"{path}: cannot be read as {kind} ({type(error).__name__}: {error!s:.200}). "
                    "Export it again, or as CSV."
                ) from None
    return [read_delimited(file, path, options)]


def _parquet(data: bytes, path: str, options: Options) -> list[Raw]:
    import pyarrow.parquet

    file = pyarrow.parquet.ParquetFile(copy_to_arrow(data))
    check_size(path, file.metadata.num_rows, file.metadata.num_columns)
    return [from_frame(file.read().to_pandas(), path)]


def _workbook(data: bytes, path: str, options: Options) -> list[Raw]:
    import openpyxl

    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise InputError(f"{path}: is not an xlsx workbook. Unpack it, or save it as xlsx.")
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
            raise InputError(f"{path}: unpacks to over {MAX_BYTES // 10**9} GB. Export it as CSV.")
        # A program that cannot calculate formulas saves 0 or nothing for them, and sets this flag.
        may_be_uncalculated = re.search(rb'fullCalcOnLoad="[1t]', archive.read("xl/workbook.xml"))
        sheet_names = [name for name in archive.namelist() if name.startswith("xl/worksheets/")]
        if may_be_uncalculated and any(b"</f>" in archive.read(name) for name in sheet_names):
            formulas = openpyxl.load_workbook(io.BytesIO(data), read_only=True)
        else:
            formulas = None
    with warnings.catch_warnings(action="ignore"):  # of styles and extensions that we do not read
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        sheets = {sheet.title: sheet for sheet in book.worksheets}
        if options.sheet and options.sheet not in sheets:
            raise InputError(
                f"{path}: has no sheet {options.sheet!r}. {suggest(options.sheet, sheets)}"
            )
        time_names = [key(entry.column) for name, entry in options.columns.items() if name == TIME]
        layouts = {}
        for title in [options.sheet] if options.sheet else sheets:
            sheets[title].reset_dimensions()  # some programs write a wrong size
            head = [list(map(_text, row)) for row in islice(sheets[title].values, HEAD_ROWS)]
            margin = min((next(i for i, c in enumerate(r) if c) for r in head if any(r)), default=0)
            head = [row[margin:] for row in head]
            if layout := find_layout(head, time_names):
                layouts[title] = layout, margin, find_header_units(head, layout)
        tables = [title for title in layouts if layouts[title][0].timed] or list(layouts)
        if not tables:
            raise InputError(f"{path}: has no sheet with a header and rows of numbers under it.")
        if len(tables) > 1:
            raise InputError(
                f"{path}: has a table on each of the sheets {', '.join(map(repr, tables))}. "
                f'Choose one in [log]: sheet = "{tables[0]}"'
            )
        layout, margin, (units, temperature_unit) = layouts[tables[0]]
        cells = _read_sheet(sheets[tables[0]], layout, margin, path)
        raw = Raw(path, layout.headings, cells, units, options.decimal, may_group_by_point=True)
        raw.temperature_unit = temperature_unit
        if formulas:
            _mark_uncalculated(raw, _read_sheet(formulas[tables[0]], layout, margin, path), options)
    return [raw]


def _read_sheet(sheet: Any, layout: Layout, margin: int, path: str) -> list[pd.Series]:
    sheet.reset_dimensions()
    width, rows = len(layout.headings), []
    with progress("Reading", None, " rows") as report:
        for row in islice(sheet.values, layout.first, None):
            rows.append((*row[margin:], *[None] * width)[:width])
            check_size(path, len(rows), width)
            report(len(rows))
    return [pd.Series(column) for column in zip(*rows, strict=True)]


def _mark_uncalculated(raw: Raw, formulas: list[pd.Series], options: Options) -> None:
    """Replace the placeholder of each formula by text, which is refused where it is used."""
    for index, (heading, cells) in enumerate(zip(raw.headings, raw.cells, strict=True)):
        is_formula = formulas[index].astype(str).str.startswith("=")
        if not is_formula.any() or not cells[is_formula].dropna().isin([0]).all():
            continue
        is_used = is_required(heading, options) or time_unit(heading) is not None
        if is_used and is_formula.iloc[:-1].any():  # the last row may hold totals
            raise InputError(
                f"{raw.source}: {heading!r} has formulas that were never calculated, such as "
                f"{formulas[index][is_formula].iloc[0][:40]}. Save it from a spreadsheet program."
            )
        raw.cells[index] = cells.astype(object).mask(is_formula, "uncalculated formula")


def _text(cell: Any) -> str:
    return "" if cell is None else str(cell).strip()


_FORMATS: dict[bytes, tuple[str, Callable[[bytes, str, Options], list[Raw]]]] = {
    b"PK\x03\x04": ("xlsx", _workbook),
    b"PAR1": ("Parquet", _parquet),
    b"LabVIEW Measurement": ("LVM", loggers.read_lvm),
    b"TDSm": ("TDMS", loggers.read_tdms),
    b"MDF     ": ("MF4", loggers.read_mdf),
    b"UnFinMF ": ("MF4", loggers.read_mdf),
}
_REFUSED = {
    b"\xd0\xcf\x11\xe0": "is an old or password-protected workbook. Save it as plain xlsx or CSV.",
    b"\x1f\x8b": "is compressed. Unpack it first.",
    b"TDSh": "is only the index of a TDMS file. Give the .tdms file.",
    b"MATLAB ": "is a MAT-file. Export its table with writetable or parquetwrite.",
}
