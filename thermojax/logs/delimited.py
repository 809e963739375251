"""CSV and other delimited text. Arrow parses it, and insists that every row is as wide."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from thermojax.logs.cells import decimal_mark
from thermojax.logs.headings import key
from thermojax.logs.layout import HEAD_ROWS, Layout, find_layout, is_data, is_value, trimmed
from thermojax.logs.options import Options
from thermojax.logs.record import MAX_CELLS, MAX_ROWS, TIME, Raw, check_size, counted
from thermojax.logs.stated_units import find_header_units, find_temperature_unit
from thermojax.logs.timestamps import is_timestamp
from thermojax.logs.truncation import is_truncated
from thermojax.logs.units import is_unit
from thermojax.runtime.errors import InputError
from thermojax.runtime.progress import progress
from thermojax.runtime.text import decode

_SEPARATORS = ",;\t| "
_HEAD_BYTES = 1 << 20
_CHUNK_BYTES = 1 << 21
_TAIL_BYTES = 1 << 18
_NUMBERS = {pa.int64(), pa.float64()}
_ISO = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d")
_ROUND_THOUSANDS = re.compile(r"[1-9]\d?\.\d00")
_REMARKS = re.compile(r"comment|note|remark|event|marker|kommentar|bemerkung|^$", re.I)
_NO_MARK = "\x01"  # as the decimal mark, it leaves every marked number as text


def read_delimited(file: BinaryIO, path: str, options: Options) -> Raw:
    file = _normalize_text(file, path, options.encoding)
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    lines = file.read(_HEAD_BYTES).splitlines(keepends=True)[:HEAD_ROWS]
    separator, layout, head, skip_count = _detect_layout(lines, path, options)
    rows = [row for row in head[layout.first :] if any(row)]
    units, temperature_unit = find_header_units(head, layout)
    layout = layout._replace(units=units)
    data_offset = sum(map(len, lines[:skip_count]))
    likely_rows = size * len(lines) // sum(map(len, lines))
    if likely_rows > MAX_ROWS or likely_rows * len(layout.headings) > MAX_CELLS:
        line_count = sum(chunk.count(b"\n") for chunk in _read_chunks(file, data_offset))
        check_size(path, line_count - HEAD_ROWS, len(layout.headings))
    if separator == " ":
        layout = _with_date_column(layout, rows[0])

    proven = decimal_mark(cell for row in rows for cell in row if "." in cell or "," in cell)
    decimal = proven or options.decimal
    round_thousands = any(_ROUND_THOUSANDS.fullmatch(cell) for row in rows for cell in row)
    may_group_by_point = separator == ";" or (separator != "," and round_thousands)
    if separator == ",":
        mark = _NO_MARK if proven == "," else "."
    else:
        mark = decimal or (_NO_MARK if may_group_by_point else ".")

    preamble = [row for row in head[: layout.header_index] if any(row)]
    parser = _Parser(
        path, separator, mark, layout.headings, preamble, rows, file, data_offset, skip_count
    )
    try:
        cells = parser.read_columns(size // _CHUNK_BYTES + 1)
    except pa.ArrowInvalid as error:
        raise InputError(f"{path}: is not a table ({str(error)[:200]}).") from None
    raw = Raw(path, layout.headings, cells, layout.units, decimal, may_group_by_point)
    raw.temperature_unit = temperature_unit or find_temperature_unit(
        "\n".join(parser.skipped_lines)  # a footer
    )
    raw.record = raw.record._replace(is_last_row_provisional=parser.is_unterminated)
    if skipped := parser.skipped_lines:
        raw.note(
            f"left out {counted(len(skipped), 'line')} with no whole row of data, such as "
            f"{skipped[0][:60]!r}."
        )
    return raw


def copy_to_arrow(data: bytes) -> Any:
    """Return an Arrow file. An Arrow thread that frees Python's memory at exit would abort."""
    stream = pa.BufferOutputStream()
    stream.write(data)
    return pa.BufferReader(stream.getvalue())


def _normalize_text(file: BinaryIO, path: str, encoding: str | None) -> BinaryIO:
    """Return `file` with newlines, and with one byte for each digit and separator."""
    head = file.read(_HEAD_BYTES)
    if not encoding and b"\n" in head and b"\0" not in head.rstrip(b"\0")[:1024]:
        return file
    text = decode(head + file.read(), encoding)
    if text.rstrip("\0").count("\0", 0, 1024) > 8:
        raise InputError(
            f"{path}: is not text, xlsx, Parquet, LVM, TDMS or MF4. Export the log as CSV."
        )
    return io.BytesIO((text if "\n" in text else text.replace("\r", "\n")).encode())


def _read_chunks(file: BinaryIO, offset: int) -> Iterator[bytes]:
    """Yield whole rows from `offset` on, so that a long log is never in memory as text."""
    file.seek(offset)
    while chunk := file.read(_CHUNK_BYTES) + file.readline():
        if b'"' in chunk and chunk.count(b'"') % 2:  # a quoted cell may span lines
            chunk += file.read()
        yield chunk.rstrip(b"\0\x1a")
        if not chunk.endswith(b"\n"):  # a logger may append the rest of the line meanwhile
            return


def _detect_layout(
    lines: list[bytes], path: str, options: Options
) -> tuple[str, Layout, list[list[str]], int]:
    """The separator, the layout, the first rows, and the number of lines above the data."""
    text = io.StringIO(decode(b"".join(lines).rstrip(b"\0\x1a")), newline="").readlines()
    time_names = [key(entry.column) for name, entry in options.columns.items() if name == TIME]
    found: list[tuple[str, Layout, list[list[str]], int]] = []
    for separator in _SEPARATORS:
        if separator not in ",;" and not any(separator in line for line in text):
            continue
        if separator == " " and any(all(layout.rank) for _, layout, *_ in found):
            continue
        spaced = [" ".join(line.split()) for line in text] if separator == " " else text
        rows, ends = [], [0]
        try:
            for end, row in _parse_rows(spaced, separator):
                rows.append(_with_units_joined(row) if separator == " " else row)
                ends.append(end)
        except csv.Error:
            pass  # the rows so far may hold the header, and the fault is named later
        if separator == " ":
            rows = _split_aligned_headings(rows, [text[end - 1] for end in ends[1:]])
        if layout := find_layout(rows, time_names):
            found.append((separator, layout, rows, ends[layout.first]))
    if not found:
        raise InputError(
            f"{path}: has no header with rows of numbers under it. A log needs a row of column "
            f"names, such as {TIME},speed_rpm, and then its values."
        )
    return max(found, key=lambda one: (one[1].rank, one[0] != " ", one[1].weight))


def _parse_rows(lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row, with the number of its last line."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    for row in reader:
        yield reader.line_num, [cell.strip() for cell in row]


def _with_units_joined(row: list[str]) -> list[str]:
    """Between spaces, `Speed [rpm]` is one heading, and a leading # is none."""
    if row[:1] in (["#"], ["%"]) and len(row) > 1:
        row = [f"#{row[1]}", *row[2:]]
    joined: list[str] = []
    for cell in row:
        if joined and cell.startswith(("[", "(")) and not joined[-1].endswith(("]", ")")):
            joined[-1] += f" {cell}"
        else:
            joined.append(cell)
    return joined


def _split_aligned_headings(rows: list[list[str]], lines: list[str]) -> list[list[str]]:
    """Split a line at its wide gaps only, if that makes it as wide as the rows of numbers."""
    width = np.bincount(
        [len(row) for row in rows if row and is_value(row[0])], minlength=1
    ).argmax()
    aligned = (re.split(r"\s{2,}", line.strip().lstrip("#% ")) for line in lines)
    return [
        cells if len(row) > width == len(cells) and not is_value(row[0]) else row
        for row, cells in zip(rows, aligned, strict=True)
    ]


def _with_date_column(layout: Layout, row: list[str]) -> Layout:
    """Between spaces, a date and its time are two cells under one heading."""
    stamps = [i for i, cell in enumerate(row) if is_timestamp(cell)]
    if len(row) != len(layout.headings) + 1 or len(stamps) != 2:
        return layout
    i, headings, units = stamps[0], layout.headings, layout.units
    return layout._replace(
        headings=[*headings[:i], "date", *headings[i:]], units=[*units[:i], "", *units[i:]]
    )


def _single_spaced(data: bytes) -> bytes:
    text = np.frombuffer(data.replace(b"\t", b" "), np.uint8)
    blank = text == ord(" ")
    text = text[~(blank & np.append(True, (blank | (text == ord("\n")))[:-1]))]
    return text.tobytes().replace(b" \r", b"\r").replace(b" \n", b"\n").rstrip(b" ")


@dataclass
class _ColumnBuffer:
    """One column's chunks. Numbers are copied out, so that Arrow reuses their memory."""

    numbers: bytearray = field(default_factory=bytearray)
    chunks: list[Any] = field(default_factory=list)
    types: set[Any] = field(default_factory=set)

    def append(self, cells: Any) -> None:
        self.types |= {cells.type} - {pa.null()}
        if self.types <= _NUMBERS:
            for chunk in cells.cast(pa.float64(), safe=False).chunks:
                self.numbers += chunk.to_numpy(zero_copy_only=False).data
        if cells.type not in _NUMBERS:
            self.chunks += cells.chunks

    @property
    def has_mixed_types(self) -> bool:
        return len(self.types) > 1 and self.types != _NUMBERS


@dataclass
class _Parser:
    """Parses the rows of data in chunks. Only a chunk that Arrow rejects is parsed row by row."""

    path: str
    separator: str
    decimal: str
    headings: list[str]
    preamble: list[list[str]]
    first_rows: list[list[str]]
    file: BinaryIO
    data_offset: int
    header_line_count: int
    skipped_lines: list[str] = field(default_factory=list)
    has_quotes: bool = False
    is_unterminated: bool = False
    tail: bytes = b""  # of the chunks so far

    def __post_init__(self) -> None:
        rows, count = self.first_rows, len(self.headings)
        usual = int(np.bincount([len(row) for row in rows]).argmax())
        self.width = max(count, usual)  # each row may end in a separator
        self.numbers_first = is_value(rows[0][0])
        timestamps = [i for i, cell in enumerate(rows[0][:3]) if is_timestamp(cell)]
        self.time_cell_count = max(timestamps, default=0) + 1
        # Only optional cells may be missing from a row's end. Were another one missing, no one
        # could tell which, and the cells after it would shift into the wrong columns.
        self.min_cell_count = count
        while self.min_cell_count > 1 and self._is_optional(self.min_cell_count - 1):
            self.min_cell_count -= 1

    def _is_optional(self, column: int) -> bool:
        """Return whether `column` holds remarks, or is left off in two thirds of the rows."""
        cells = [row[column] for row in self.first_rows if len(row) > column and row[column]]
        if cells:
            is_left_off = np.mean([len(row) <= column for row in self.first_rows]) > 0.66
            return bool(is_left_off) or not is_data(cells)
        return bool(_REMARKS.search(self.headings[column]))

    def read_columns(self, chunk_count: int, text_columns: Iterable[int] = ()) -> list[pd.Series]:
        """Return each column. Those at `text_columns` stay text."""
        # Arrow would take 12:30 for hours and minutes.
        text_columns = {*text_columns} | {
            i
            for i, cell in enumerate(self.first_rows[0])
            if is_timestamp(cell) and not _ISO.match(cell)
        }
        columns = [_ColumnBuffer() for _ in self.headings]
        with progress("Reading", chunk_count, " chunks") as report:
            for count, table in enumerate(self._parse_chunks(text_columns), start=1):
                for column, cells in zip(columns, table.columns, strict=False):
                    column.append(cells)
                report(count)
        if mixed := {i for i, column in enumerate(columns) if column.has_mixed_types}:
            return self.read_columns(chunk_count, text_columns | mixed)
        return [self._convert_column(columns.pop(0)) for _ in self.headings]

    def _parse_chunks(self, text_columns: set[int]) -> Iterator[Any]:
        self.skipped_lines, self.tail, line_count = [], b"", self.header_line_count
        parse = partial(self._parse_chunk, text_columns=text_columns)
        chunks = map(self._prepare_chunk, _read_chunks(self.file, self.data_offset))
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            for chunk, table in pool.map(parse, chunks, buffersize=2 * pa.cpu_count()):
                if table is None or (self.preamble and self._has_preamble(chunk)):
                    _, table = parse(self._repair_chunk(chunk, line_count), strict=True)
                yield table
                line_count += int(np.count_nonzero(np.frombuffer(chunk, np.uint8) == ord("\n")))

    def _prepare_chunk(self, chunk: bytes) -> bytes:
        """Return `chunk` as UTF-8, without a last line that a logger has not finished."""
        chunk = chunk if chunk.isascii() else decode(chunk).encode()
        chunk = _single_spaced(chunk) if self.separator == " " else chunk
        self.has_quotes |= b'"' in chunk
        self.tail = (self.tail + chunk[-_TAIL_BYTES:])[-_TAIL_BYTES:]
        last_line = chunk[chunk.rfind(b"\n") + 1 :]
        if last_line.strip() and not last_line.endswith(b"\r"):
            if is_truncated(self.tail.decode(errors="ignore"), self.separator, self.min_cell_count):
                self.skipped_lines.append(last_line.decode())
                return chunk[: -len(last_line)]
            self.is_unterminated = True
        return chunk

    def _parse_chunk(
        self, chunk: bytes, text_columns: set[int], strict: bool = False
    ) -> tuple[bytes, Any]:
        """Return `chunk` and its table. Unless `strict`, that is None if a row does not fit."""
        try:
            table = pyarrow.csv.read_csv(
                copy_to_arrow(chunk or b"\n"),
                pyarrow.csv.ReadOptions(
                    column_names=list(map(str, range(self.width))),
                    block_size=max(self.width, 32) << 13,  # fits in the processor's cache
                    use_threads=False,
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self.separator, newlines_in_values=b'"' in chunk
                ),
                pyarrow.csv.ConvertOptions(
                    column_types={str(i): pa.string() for i in text_columns},
                    decimal_point=self.decimal,
                    strings_can_be_null=True,
                ),
            )
        except pa.ArrowInvalid:
            if strict:
                raise
            return chunk, None
        fits = all(extra.null_count == len(table) for extra in table.columns[len(self.headings) :])
        return chunk, table if strict or fits else None

    def _convert_column(self, buffer: _ColumnBuffer) -> pd.Series:
        if buffer.types <= _NUMBERS:
            values = np.frombuffer(buffer.numbers)
            is_integer = buffer.types == {pa.int64()} and not np.isnan(values).any()
            return pd.Series(values.astype(int) if is_integer else values, copy=False)
        (cell_type,) = buffer.types
        column = pa.chunked_array([chunk.cast(cell_type) for chunk in buffer.chunks])
        if pa.types.is_string(cell_type):
            column = pc.utf8_trim(column, ' \t"')
            if pc.any(empty := pc.equal(column, "")).as_py():
                column = pc.if_else(empty, None, column)
            cell = f"[^\\n]*[{self.separator}]"
            whole_row = f"\\n[^\\n]*\\d({cell}){{{min(self.width - 1, 20)}}}"
            if self.has_quotes and (
                rows := column.filter(pc.match_substring_regex(column, whole_row))
            ):
                opening = rows[0].as_py().splitlines()[0][:40]
                raise InputError(f"{self.path}: the quote before {opening!r} is never closed.")
        return column.to_pandas()

    def _has_preamble(self, chunk: bytes) -> bool:
        """A logger that appends to its file writes its preamble again."""
        first_cell = self.preamble[0][0]
        return first_cell[:1].isalpha() and first_cell.encode() in chunk

    def _repair_chunk(self, chunk: bytes, line_count: int) -> bytes:
        """Pad the rows of `chunk`, which follows `line_count` lines, and drop the other lines."""
        output = io.StringIO()
        writer, line = csv.writer(output, delimiter=self.separator), 0
        try:
            for line, row in _parse_rows(io.StringIO(chunk.decode(), newline=""), self.separator):
                if self._is_data_row(row, line_count + line):
                    writer.writerow((row + [""] * self.width)[: self.width])
        except csv.Error:
            raise InputError(
                f"{self.path}: line {line_count + line + 1} has a quote that is never closed."
            ) from None
        return output.getvalue().encode()

    def _repeats_preamble(self, row: list[str]) -> bool:
        """Its values, such as a start time, may have changed, but not its units."""
        is_label = (
            self.numbers_first and not is_value(row[0]) and row[0] not in ("", self.headings[0])
        )
        earlier = [old for old in self.preamble if old[0] == row[0] and (is_label or old == row)]
        if earlier and not any(set(filter(is_unit, row)) <= set(old) for old in earlier):
            raise InputError(
                f"{self.path}: the units change at {self.separator.join(row)[:60]!r}. Split the "
                "file above that header, and give the parts together."
            )
        return bool(earlier)

    def _is_event(self, row: list[str]) -> bool:
        """Return whether `row` has a time, and then words or nothing in place of the readings."""
        index = self.time_cell_count
        if not any(cells := row[index:]):
            return any(map(is_timestamp, row))
        expects_number = any(map(is_value, self.first_rows[0][index : index + 1]))
        return not any(map(is_value, cells)) or (expects_number and cells[0][:1].isalpha())

    def _is_data_row(self, row: list[str], line: int) -> bool:
        count, filled = len(self.headings), len(trimmed(row))
        if not filled:
            return False
        if self._repeats_preamble(row):
            self.skipped_lines.append(self.separator.join(row))
            return False
        ends_in_value = len(row) >= self.min_cell_count and is_value(row[self.min_cell_count - 1])
        if filled <= count and (len(row) >= self.width or ends_in_value):
            return True
        is_remark = self.numbers_first and re.match(r"[^\d.,+−-]", row[0]) and not is_value(row[0])
        if is_remark or not is_data(row) or self._is_event(row):
            self.skipped_lines.append(self.separator.join(row))
            return False
        if filled > count:
            problem = f"more cells than the header's {count}"
            advice = f"Check for a {self.separator!r} inside a number or a comment."
        else:
            problem = f"only {len(row)} of the table's {self.width} cells"
            advice = "Keep the separator of each empty cell, and close every quote."
        raise InputError(f"{self.path}: line {line} has {problem}. {advice}")
