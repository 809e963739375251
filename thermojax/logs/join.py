"""Several tables as one log. Every time of each is a row, so no channel is resampled."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from thermojax.logs.channels import Columns
from thermojax.logs.gaps import median_interval
from thermojax.logs.record import Channel, Clock, Raw, Record, check_size
from thermojax.runtime.errors import InputError

_DAY = 86400
_DATED = ("local", "doubtful", "utc")


class Part(NamedTuple):
    source: str
    time: np.ndarray
    columns: Columns
    record: Record


class _Piece(NamedTuple):
    rows: np.ndarray  # of the joined log
    cells: pd.Series
    channel: Channel


def join(parts: Sequence[Part], zone: str | None) -> tuple[Raw, np.ndarray]:
    """The joined table and its times. A cell is empty where its channel has no sample."""
    name = " + ".join(dict.fromkeys(part.source for part in parts))
    shifts, clock, notes = _shifts(parts, name, zone)
    times = [part.time + shift for part, shift in zip(parts, shifts, strict=True)]
    alike = all(np.array_equal(own, times[0]) for own in times)
    if not alike:  # or round-off would make two rows of one moment
        times = [np.round(own, 9) for own in times]
        notes.append(f"{name}: the times differ, so each input is linear between its own samples.")
    time = times[0] if alike else np.unique(np.concatenate(times))
    check_size(name, len(time), len({column for part in parts for column in part.columns}))

    pieces = defaultdict(list)
    for part, own, shift in zip(parts, times, shifts, strict=True):
        rows = np.searchsorted(time, own)
        for column, (cells, channel) in part.columns.items():
            if channel.heading != part.record.clock.heading:
                masked = tuple(map(tuple, np.round(np.array(channel.masked) + shift, 9).tolist()))
                pieces[column].append(_Piece(rows, cells, channel._replace(masked=masked)))
    columns: Columns = {}
    for column, found in pieces.items():
        if _continue_each_other(found):
            columns[column] = _spread(found, len(time))
        else:
            for number, piece in enumerate(found, start=1):
                cells, channel = _spread([piece], len(time))
                columns[f"{column} #{number}"] = cells, channel._replace(mapped=False, label=column)

    record = Record(
        {column: channel for column, (_, channel) in columns.items()},
        clock,
        tuple(dict.fromkeys([*(note for part in parts for note in part.record.notes), *notes])),
        joined_interval=0.0 if alike else max(*map(median_interval, times), 1e-9),
        is_last_row_provisional=any(part.record.is_last_row_provisional for part in parts),
    )
    return Raw(name, list(columns), [cells for cells, _ in columns.values()], record=record), time


def _shifts(
    parts: Sequence[Part], name: str, zone: str | None
) -> tuple[list[float], Clock, list[str]]:
    """What each table's times gain [s], the joined log's clock, and notes."""
    clocks = [part.record.clock for part in parts]
    kinds = {clock.kind for clock in clocks}
    if kinds == {"elapsed"}:
        several = len({part.source for part in parts}) > 1
        note = f"{name}: they have no dates, so their times are taken to count from one moment."
        return [0.0] * len(parts), Clock("elapsed"), [note] * several
    if len(kinds) > 1 and not kinds <= set(_DATED):
        said = {"elapsed": "elapsed times", "time of day": "times of day"}
        each = ", ".join(f"{p.source} has {said.get(p.record.clock.kind, 'dates')}" for p in parts)
        raise InputError(f"{name}: cannot be joined, as {each}. Give all the same kind of time.")

    starts = [pd.Timestamp(clock.start) for clock in clocks]
    if "doubtful" in kinds and len({start.date() for start in starts}) > 1:
        raise InputError(
            f"{name}: to join them, the order of day, month and year must be known. Set dates = "
            '"day_first", "month_first" or "year_first" in [log].'
        )
    if zone:  # a logger's own header gives local time whatever the options say
        starts = [
            start.tz_localize(zone, ambiguous=True, nonexistent="shift_forward").tz_convert(None)
            if clock.kind == "local"
            else start
            for start, clock in zip(starts, clocks, strict=True)
        ]
    elif "utc" in kinds and len(kinds) > 1:
        raise InputError(
            f"{name}: some times have a zone and others do not. Set the zone of the others in "
            '[log], as in zone = "Europe/Berlin".'
        )
    shifts = np.array([(start - starts[0]).value / 1e9 for start in starts])
    if kinds == {"time of day"}:  # either side of midnight
        shifts = (shifts + _DAY / 2) % _DAY - _DAY / 2
    kind = (
        "doubtful"
        if "doubtful" in kinds
        else "utc"
        if zone and kinds <= set(_DATED)
        else clocks[0].kind
    )
    clock = Clock(kind, starts[shifts.argmin()].isoformat())
    return (shifts - shifts.min()).tolist(), clock, []


def _continue_each_other(pieces: list[_Piece]) -> bool:
    """Whether columns of one name are one channel, as when a logger starts a file every hour."""
    if len({piece.channel.unit for piece in pieces}) > 1:
        return False
    pieces = sorted(pieces, key=lambda piece: piece.rows[0])
    last = pieces[0]
    for piece in pieces[1:]:
        end = min(last.rows[-1], piece.rows[-1])
        ours, theirs = ((p.rows >= piece.rows[0]) & (p.rows <= end) for p in (last, piece))
        shared = [
            p.cells[rows].astype(object).set_axis(p.rows[rows])
            for p, rows in ((last, ours), (piece, theirs))
        ]
        if not shared[0].equals(shared[1]):
            return False
        last = max(last, piece, key=lambda piece: piece.rows[-1])
    return True


def _spread(pieces: list[_Piece], rows: int) -> tuple[pd.Series, Channel]:
    if len(pieces) == 1 and len(pieces[0].rows) == rows:
        return pieces[0].cells, pieces[0].channel
    cells = pd.concat([piece.cells.set_axis(piece.rows) for piece in pieces])
    cells = cells.astype(float) if cells.dtype.kind == "b" else cells
    channels = [piece.channel for piece in pieces]
    channel = channels[0]._replace(
        masked=tuple(span for channel in channels for span in channel.masked),
        notes=tuple(note for channel in channels for note in channel.notes),
        problem=max(channel.problem for channel in channels),
    )
    return cells[~cells.index.duplicated()].reindex(pd.RangeIndex(rows)), channel
