"""Checking a log that arrives in pieces."""

import copy
import json
from dataclasses import asdict, dataclass, field

import numpy as np
import pandas as pd

from thermojax.logs.columns import notes
from thermojax.logs.read import TIME, Log, read_log, source
from thermojax.logs.record import counted, record_of
from thermojax.monitor.check import Check
from thermojax.monitor.dropouts import find_codes, mask_dropouts
from thermojax.monitor.events import Diary, Event
from thermojax.monitor.file_formats import STATE_FORMAT
from thermojax.monitor.judge import STATES, Judge, Row
from thermojax.monitor.parameters import MonitorParameters
from thermojax.monitor.reference import Expectation
from thermojax.monitor.rows import Rows, origin, usual_interval
from thermojax.monitor.track import Track
from thermojax.runtime.errors import InputError
from thermojax.runtime.files import PathLike
from thermojax.runtime.progress import progress

_SAME_TIME_S = 1e-5
_DATES_BEGIN_S = 1e8  # a clock beyond this counts from 1970, and not from the start of a run
_COLUMNS = ["measured_C", "expected_C", "lower_C", "upper_C"]


@dataclass
class _State:
    monitor: str  # its fingerprint
    track: Track = field(default_factory=Track)
    judge: Judge = field(default_factory=Judge)
    diary: Diary = field(default_factory=Diary)
    last_row: np.ndarray | None = None  # its time, reading and inputs


class Stream:
    """Gives the states that the whole log would get. Make one with `Monitor.stream`."""

    def __init__(self, monitor: MonitorParameters, saved: PathLike | None = None) -> None:
        self.monitor, self._state = monitor, _State(monitor.fingerprint)
        if saved is not None:
            self._state = STATE_FORMAT.load(saved, _State)
            if self._state.monitor != monitor.fingerprint:
                raise InputError(
                    f"{saved}: is the state of another monitor. Give each its own file, and delete "
                    "the file after fitting again."
                )

    @property
    def in_alarm(self) -> bool:
        """An alarm was raised, and no readings have cleared it since."""
        alarm, events = self._state.judge.alarm, self._state.diary.latest
        return alarm.is_on and any(e.state == "alarm" and e.end >= alarm.onset for e in events)

    def save(self, path: PathLike) -> None:
        """Write what `Monitor.stream(path)` needs to go on after a restart."""
        STATE_FORMAT.save(path, self._state)

    def check(self, piece: Log) -> Check:
        """Judge the next rows. If this raises, the stream stays where it was.

        A piece may repeat earlier rows, as a growing file does. Those are left out of the result.
        """
        monitor, options = self.monitor, json.loads(self.monitor.read)
        log = read_log(piece, **options | {"missing": options.get("missing") or ()})
        rows = Rows.of(log, monitor.target, monitor.inputs, monitor.feed.speed_indices)
        remarks = list(notes(log, [monitor.target, *monitor.inputs]))
        self._require_like_interval(rows, source(log))
        if seen := self._count_seen(rows, source(log)):
            remarks.append(f"{source(log)}: the first {seen:,} rows were checked before.")
        rows, state = rows.part(slice(seen, None)), copy.deepcopy(self._state)
        if state.last_row is None:
            state.track = self._first_track(rows.time[0])
        if len(rows.time):
            state.last_row = _row(rows, -1)
            if record_of(log).is_last_row_provisional:  # as in a line with no line end
                state.last_row[1:] = np.nan
        if options.get("missing") is None:
            is_code = find_codes(log, [*monitor.inputs, monitor.target])[seen:]
            rows, count = mask_dropouts(rows, is_code, monitor.feed.envelope, state.track.feed)
            if count:
                remarks.append(f"{source(log)}: masked {counted(count, 'dropout code')}.")

        values, causes, onsets = [np.empty((0, len(_COLUMNS)))], [], []
        with progress("Checking", len(rows.time), "rows") as report:
            for chunk, expected in state.track.expectations(monitor.feed, monitor.reference, rows):
                table, judged = self._band(chunk, expected)
                new_causes, new_onsets = state.judge.causes(judged, monitor.limits)
                values.append(table)
                causes += new_causes
                onsets += new_onsets
                report(len(causes))
        table = np.vstack(values)
        marked = zip(
            rows.time.tolist(), causes, (table[:, 0] - table[:, 1]).tolist(), onsets, strict=True
        )
        events = state.diary.record((row for row in marked if row[1]), self._event_gap_s)
        self._state = state
        tables = _row_table(log, seen, table, causes), self._event_table(events, log)
        return Check(*tables, tuple(remarks), monitor.target)

    @property
    def _event_gap_s(self) -> float:
        limits = self.monitor.limits
        return 1.001 * max(limits.persistence_s, 2 * limits.interval_s)

    def _band(self, rows: Rows, expected: Expectation) -> tuple[np.ndarray, "map[Row]"]:
        limits, value = self.monitor.limits, expected.value
        below, above = limits.band(expected.spread, expected.doubt)
        lower, upper = value - below - expected.colder, value + above + expected.hotter
        excuses = np.select(
            [
                rows.impossible,
                np.isnan(rows.readings),
                np.isnan(value),
                above > limits.widest_band_K,
            ],
            ["impossible", "no_reading", "no_input", "unfamiliar"],
            "",
        )
        widening = np.maximum((upper - value) / limits.usual_band_K, 1)
        columns = rows.time, rows.readings, value, upper, widening, excuses
        judged = map(Row, *(column.tolist() for column in columns))
        table = np.column_stack([rows.readings, value, lower, upper])
        return np.where(np.isfinite(table), table, np.nan), judged

    def _first_track(self, time: float) -> Track:
        """A log starts cold, unless its clock shows that it is a later part of the fitted run."""
        fitted, hole = self.monitor.fitted, self.monitor.feed.hole_s
        if 0 < time - fitted.end_s <= hole:
            return copy.deepcopy(fitted.track)
        return Track(running=bool(fitted.start_s + hole < time < _DATES_BEGIN_S))

    def _count_seen(self, rows: Rows, name: str) -> int:
        last = self._state.last_row
        if last is None:
            return 0
        seen = int(np.searchsorted(rows.time, last[0] + _SAME_TIME_S))
        known = np.isfinite(last)  # NaN for a provisional row, or a dropout code in 0.2.0
        tolerance = _SAME_TIME_S if known[1:].any() else self.monitor.feed.interval_s
        if seen and not np.allclose(_row(rows, seen - 1)[known], last[known], 0, tolerance):
            raise InputError(
                f"{name}: starts {last[0] - rows.time[0]:.10g} s before the stream's last row, and "
                "does not hold that row. Give the pieces in order and on one clock, or start a new "
                "stream."
            )
        return seen

    def _require_like_interval(self, rows: Rows, name: str) -> None:
        feed, interval = self.monitor.feed, usual_interval([rows.time])
        if len(rows.time) > 10 and interval > feed.hole_s:
            raise InputError(
                f"{name}: its rows are {interval:g} s apart and the monitor was fitted on rows "
                f"{feed.interval_s:g} s apart, so every step would be a hole. Fit on a log like it."
            )

    def _event_table(self, events: list[Event], log: pd.DataFrame) -> pd.DataFrame:
        found = pd.DataFrame(map(asdict, events), columns=list(Event.__annotations__))
        start, raised, end = found[["start", "raised", "end"]].to_numpy(float).T - origin(log)
        latest = [event in self._state.diary.latest for event in events]
        recent = log[TIME].iloc[-1] - end <= self._event_gap_s
        table = (
            found[["state", "cause"]]
            .astype("str")
            .assign(
                start_s=start,
                raised_s=raised,
                duration_s=end - start + self.monitor.limits.interval_s,
                size_K=found["size_K"].to_numpy(float),
                ongoing=np.array(latest, bool)
                & np.where(found["state"] == "alarm", self.in_alarm, recent),
            )
        )
        return _with_dates(table, log, "start", "start_s")


def _row(rows: Rows, index: int) -> np.ndarray:
    return np.hstack([rows.time[index], rows.readings[index], rows.inputs[index]])


def _row_table(log: pd.DataFrame, seen: int, values: np.ndarray, causes: list[str]) -> pd.DataFrame:
    table = pd.DataFrame(values, columns=_COLUMNS)
    table.insert(0, TIME, log[TIME].to_numpy()[seen:])
    table["state"] = pd.array([STATES[cause] for cause in causes], "str")
    table["cause"] = pd.array(causes, "str")
    return _with_dates(table, log, "timestamp", TIME)


def _with_dates(table: pd.DataFrame, log: pd.DataFrame, name: str, seconds: str) -> pd.DataFrame:
    if "start" in log.attrs:
        micros = np.round(1e6 * (origin(log) + table[seconds].to_numpy())).astype("int64")
        dates = pd.DatetimeIndex(micros.astype("datetime64[us]"), tz="UTC")
        table.insert(table.columns.get_loc(seconds) + 1, name, dates)
    return table
