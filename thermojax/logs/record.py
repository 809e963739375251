"""A table as its file holds it, and the record of its reading that then travels with the log."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from thermojax.runtime.errors import InputError

TIME = "time_s"
MAX_ROWS = 20_000_000
MAX_COLUMNS = 2000
MAX_CELLS = 400_000_000
MAX_BYTES = 4 * 10**9

# What a log's times count from. A doubtful date may have its day and month either way round.
ClockKind = Literal["none", "elapsed", "time of day", "local", "doubtful", "utc"]


class Clock(NamedTuple):
    kind: ClockKind = "none"
    start: str = ""  # ISO 8601, when `time_s` is zero
    heading: str = ""


class Channel(NamedTuple):
    heading: str
    label: str  # the heading without its unit
    stated: str = ""  # the file's unit
    unit: str = ""  # of the values now
    mapped: bool = False
    masked: tuple[tuple[float, float], ...] = ()  # first and last time of each run of cells
    codes: tuple[float, ...] = ()  # the usual codes that it holds unmasked, in `unit`
    notes: tuple[str, ...] = ()
    problem: str = ""  # why it cannot be used; a column that is not used may hold anything
    temperature_unit: str = ""  # applies if it has no unit and is used as a temperature


class Record(NamedTuple):
    """Kept in a DataFrame's `attrs`, so that reading a log again converts nothing twice."""

    channels: dict[str, Channel]
    clock: Clock = Clock()
    notes: tuple[str, ...] = ()
    absent: tuple[tuple[str, str], ...] = ()  # mapped names, with the headings that were not found
    joined_interval: float = 0.0  # [s] of the slowest of the tables, if several were joined
    typed: bool = False  # a duty that we wrote out: nothing in it is mapped or masked
    is_last_row_provisional: bool = False  # its cells or time may change as the file grows

    def __deepcopy__(self, memo: Any) -> "Record":
        return self  # pandas copies attrs in every operation


@dataclass
class Raw:
    source: str
    headings: list[str]
    cells: list[pd.Series]
    units: list[str] = field(default_factory=list)  # from a units row, or from a logger's metadata
    decimal: str | None = None  # the mark that the file's numbers show
    may_group_by_point: bool = False  # so that 1.500 may be 1500
    record: Record = field(default_factory=lambda: Record({}))
    temperature_unit: str = ""  # stated for the whole table
    no_time_cause: str = ""  # why the format's own time axis is not used

    def __post_init__(self) -> None:
        self.units = self.units or [""] * len(self.headings)
        check_size(self.source, self.rows, len(self.cells))

    @property
    def rows(self) -> int:
        return len(self.cells[0]) if self.cells else 0

    def note(self, text: str) -> None:
        self.record = self.record._replace(notes=(*self.record.notes, f"{self.source}: {text}"))

    def keep_rows(self, rows: Any) -> None:
        self.cells = [cells.iloc[rows].reset_index(drop=True) for cells in self.cells]

    def drop_column(self, index: int) -> None:
        del self.headings[index], self.cells[index], self.units[index]

    def move_origin(self, time: np.ndarray) -> np.ndarray:
        """Return `time` from its first value, and move the clock's start there, if it has one."""
        clock = self.record.clock
        if not clock.start:
            return time
        start = pd.Timestamp(clock.start) + pd.Timedelta(seconds=time[0])
        self.record = self.record._replace(clock=clock._replace(start=start.isoformat()))
        return np.round(time - time[0], 9)


def check_size(path: str, rows: int, columns: int) -> None:
    for count, limit, what in (
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise InputError(
                f"{path}: has {count:,} {what}; the limit is {limit:,}. Export a shorter time, "
                "or only the channels that you need."
            )


def record_of(log: pd.DataFrame) -> Record:
    record = log.attrs.get("record")
    return record if isinstance(record, Record) else Record({})


def source(log: pd.DataFrame) -> str:
    return log.attrs.get("source", "the log")


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"
