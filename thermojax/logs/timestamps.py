"""Dates and times of day as seconds.

pandas takes 16 s for 10 million timestamps that are not ISO 8601. So each is split at its first
colon, and pandas parses only the distinct texts on either side.
"""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import islice
from typing import Any, NoReturn, get_args

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from thermojax.logs.cells import as_text, matches
from thermojax.logs.gaps import HOLE_INTERVALS
from thermojax.logs.options import DateOrder, Options
from thermojax.logs.record import Clock, ClockKind
from thermojax.runtime.errors import InputError

_DAY, _HOUR = 86400, 3600
_MAX_DAYS = 200 * 365  # from 1970, so that nanoseconds fit in 64 bits
_CHUNK_ROWS = 100_000  # so that each pass over them stays in the processor's cache
_STAMP = re.compile(
    r"(?=[^;|\t]{4,48}$)(?:[A-Za-z]{3,9}[.,]? ){0,2}(?:\d{1,6}:\d\d|\d+(?: days?,? |\.)\d\d?:\d\d|"
    r"\d{1,4}([-/.])(?:\d\d?|[^\W\d]{3,9})\1\d{1,4}(?![\d.])|\d\d?\.? [^\W\d]{3,9}\.? \d{4}|"
    r"(?<=[a-z.] )\d\d?,? \d{4}|\d{8}[T ]\d)"
)
_DATE_AND_HOUR = re.compile(r"(?:(.{1,40}?)[\sT_,.-]+)?(\d{1,6})")
# Regular expressions and their replacements, which turn the text after the hour into ISO 8601.
_TO_ISO = {
    r"(?i)(\d)\pZ*[ap]\.?m\.?": r"\1",
    r"\pZ+": "",
    r"(UTC|GMT)$": "Z",
    r"[A-Z]{3,4}": "",
    r",": ".",
    r":(\d{3})\b": r".\1",
}
# The same for a date, whose fields become separated by spaces.
_TO_FIELDS = {
    r"[\W_]+": " ",
    r"^ |\b(mon|tue|wed|thu|fri|sat|sun|mo|di|mi|do|fr|sa|so)[a-z]* | $|(?<=\d)(st|nd|rd|th)\b": "",
    r" (at|um)$": "",
    r"\b(mär|mrz)": "mar",
    r"\bmai": "may",
    r"\bokt": "oct",
    r"\bdez": "dec",
    r"([a-z]{3})[a-z]+": r"\1",
}
_DATES_OPTION = 'dates = "day_first", "month_first" or "year_first" in [log].'
_UNAMBIGUOUS_FORMATS = ("%Y %m %d", "%Y%m%d", "%Y %b %d", "%d %b %Y", "%b %d %Y", "%d%b%Y")
_FORMATS = {
    "day_first": ("%d %m %Y", "%d %m %y", "%d %b %y", "%b %d %y"),
    "month_first": ("%m %d %Y", "%m %d %y", "%d %b %y", "%b %d %y"),
    "year_first": ("%y %m %d", "%y %b %d"),
}


def is_timestamp(cell: str) -> bool:
    return bool(_STAMP.match(cell))


def parse_timestamps(
    cells: pd.Series, unit: str, options: Options, where: str
) -> tuple[np.ndarray, Clock, str]:
    """Seconds from the first row, what they count from, and a note on anything doubtful."""
    if cells.dtype.kind == "m":
        return (cells - cells.iloc[0]).dt.total_seconds().to_numpy(), Clock("elapsed"), ""
    if cells.dtype.kind == "M":
        return *_from_datetimes(pd.DatetimeIndex(cells), options, where), ""

    stamps = _Timestamps(cells, where)
    if "" in stamps.dates:  # from 24:00 on, a workbook's time has a date early in its calendar
        stamps.dates = [re.sub(r"^190[04]-01-\d\d$", _count_serial_days, d) for d in stamps.dates]
    if all(re.fullmatch(r"(\d{1,4}( days?)?)?", date) for date in stamps.dates):
        return *_parse_times_of_day(stamps, unit), ""

    candidates = _parse_dates(stamps.dates, options.dates)
    unread = np.isnan(candidates) | (stamps.hour > 24)
    if unread.any(axis=1).all():
        stamps.refuse(unread[unread.sum(axis=1).argmin()][stamps.head])
    candidates = candidates[~unread.any(axis=1)]
    has_full_year = re.search(r"\d{4}", stamps.dates[0])
    fields = "day and month are" if has_full_year else "the order of year, day and month is"
    days, kind, note = _choose_date_order(candidates, stamps)
    index = pd.DatetimeIndex(
        stamps.ticks(days).view("M8[ns]"), tz="UTC" if stamps.has_zone else None
    )
    time, clock = _from_datetimes(index, options, where)
    note = note and f"{fields} ambiguous in {stamps.dates[0]!r}. {note}"
    return time, clock._replace(kind=kind or clock.kind), note


def _count_serial_days(date: re.Match[str]) -> str:
    return str(int(date[0][-2:]) - date[0].startswith("1904"))


class _Timestamps:
    """Row i is the text `head[i]` of those before the colon, and `tail[i]` of those after it."""

    def __init__(self, cells: pd.Series, where: str) -> None:
        self.cells, self.where = cells, where
        heads, self.head, self.tails, self.tail = _split_timestamps(cells)
        parts = [_DATE_AND_HOUR.fullmatch(text) for text in heads]
        if not all(parts):
            self.refuse(np.array([not part for part in parts])[self.head])
        self.dates = [part[1] or "" for part in parts if part]
        self.hour = np.array([int(part[2]) for part in parts if part])
        self.is_am, self.is_pm = (matches(self.tails, rf"(?i)\d\pZ*{half}\.?m") for half in "ap")
        for pattern, replacement in _TO_ISO.items():
            self.tails = pc.replace_substring_regex(self.tails, pattern, replacement)
        self.has_zone = matches(self.tails, "[-+Z]").any()

    def refuse(
        self, rows: np.ndarray, advice: str = "Write times as 2027-01-31 14:05:00."
    ) -> NoReturn:
        row = int(rows.argmax())
        cell = str(self.cells.iloc[row])[:40]
        raise InputError(f"{self.where} at data row {row + 1} is {cell!r}. {advice}")

    @cached_property
    def tail_ticks(self) -> np.ndarray:
        """Nanoseconds from the full hour to each tail, in UTC if it has a zone."""
        is_sixty = matches(self.tails, r"^\d+:60")  # a leap second, or 59.96 s rounded up
        iso = pc.replace_substring_regex(self.tails, r"^(\d+):60", r"\1:59")
        iso = pc.utf8_replace_slice(iso, 0, 0, "1970-01-01 00:").to_numpy(zero_copy_only=False)
        times = pd.to_datetime(iso, format="ISO8601", utc=True, errors="coerce", cache=False)
        if times.hasnans:
            self.refuse(times.isna()[self.tail])
        return times.as_unit("ns").asi8 + 10**9 * is_sixty

    def ticks(self, days: np.ndarray) -> np.ndarray:
        """Nanoseconds for each row, given the day of each head."""
        ticks = (10**9 * (_DAY * days.astype(np.int64) + _HOUR * self.hour))[self.head]
        ticks += self.tail_ticks[self.tail]
        if self.is_am.any() or self.is_pm.any():
            hour, is_am, is_pm = self.hour[self.head], self.is_am[self.tail], self.is_pm[self.tail]
            ticks += 10**9 * 12 * _HOUR * np.where(is_pm, hour < 12, -1 * (is_am & (hour == 12)))
        return ticks


def _parse_times_of_day(stamps: _Timestamps, unit: str) -> tuple[np.ndarray, Clock]:
    has_hours = matches(stamps.tails, r"^\d+:") | stamps.is_am | stamps.is_pm
    if has_hours.any() or re.fullmatch("hh?:mm", unit, re.I):
        days = np.array([int(date.split()[0]) if date else 0 for date in stamps.dates])
        return _from_clock(stamps.ticks(days) / 1e9)
    if not (matches(stamps.tails, r"\.").any() or re.fullmatch("mm?:ss.*", unit, re.I)):
        stamps.refuse(
            stamps.head == 0,
            "That could be hours and minutes, or minutes and seconds. Give its unit in "
            '[log.columns]: time_s = { column = "...", unit = "hh:mm" }, or "mm:ss".',
        )
    seconds = pd.to_numeric(stamps.tails.to_pandas(), errors="coerce").to_numpy(float)[stamps.tail]
    if not (seconds < 60).all():
        stamps.refuse(~(seconds < 60))
    seconds += 60 * stamps.hour[stamps.head]
    return np.round(seconds - seconds[0], 9), Clock("elapsed")


def _split_timestamps(cells: pd.Series) -> tuple[list[str], np.ndarray, Any, np.ndarray]:
    """The different texts before and after the first colon, and which of them each row has."""
    chunks = (cells.iloc[row : row + _CHUNK_ROWS] for row in range(0, len(cells), _CHUNK_ROWS))
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        coded = zip(*pool.map(_split_chunk, chunks), strict=True)
    heads, tails = (pa.chunked_array(half).combine_chunks() for half in coded)
    head, tail = heads.indices.to_numpy(), tails.indices.to_numpy()
    return heads.dictionary.to_pylist(), head, tails.dictionary, tail


def _split_chunk(cells: pd.Series) -> list[Any]:
    text = as_text(cells)
    halves = pc.split_pattern(text, ":", max_splits=1)
    if len(halves.values) < 2 * len(text):
        # MATLAB and Excel leave out a time of midnight.
        full = pc.replace_substring_regex(text, r"^(\d{8})[T ](\d\d)(\d\d)(\d\d)", r"\1 \2:\3:\4")
        full = pc.replace_substring_regex(full, "^([^:]*)$", r"\1 0:00:00")
        halves = pc.split_pattern(full, ":", max_splits=1)
    return [pc.dictionary_encode(pc.list_element(halves, half)) for half in (0, 1)]


def _parse_dates(dates: list[str], stated_order: DateOrder | None) -> np.ndarray:
    """Return days since 1970, or NaN, with a row for each order that `dates` may have."""
    indices, texts = pd.factorize(pd.Series(dates))
    fields = [text.lower() for text in texts]
    for pattern, replacement in _TO_FIELDS.items():
        fields = [re.sub(pattern, replacement, text) for text in fields]
    orders = [stated_order] if stated_order else list(get_args(DateOrder))
    if not stated_order and "." in dates[0]:
        orders.remove("month_first")
    if not stated_order and re.search("[A-Za-z]", dates[0]):
        orders.remove("year_first")

    def parse(formats: tuple[str, ...], days: np.ndarray) -> np.ndarray:
        for date_format in formats:
            if np.isnan(days).any():
                parsed = pd.to_datetime(fields, format=date_format, errors="coerce").to_numpy()
                days = np.fmin(days, (parsed - np.datetime64(0, "D")) / np.timedelta64(1, "D"))
        return np.where(np.abs(days) < _MAX_DAYS, days, np.nan)

    certain = parse(_UNAMBIGUOUS_FORMATS, np.full(len(fields), np.nan))
    days = [parse(_FORMATS[order], certain) for order in orders]
    return np.array(days)[:, indices]


def _choose_date_order(
    candidates: np.ndarray, stamps: _Timestamps
) -> tuple[np.ndarray, ClockKind | None, str]:
    """Among the possible days of the heads, those to use, if the log can tell."""
    if (candidates == candidates[0]).all():
        return candidates[0], None, ""
    # With day and year exchanged, the next day is a year later.
    skips_a_year = (np.abs(np.diff(candidates)) > 300).any(axis=1)
    candidates = candidates if skips_a_year.all() else candidates[~skips_a_year]
    is_same_span = (np.diff(candidates) == np.diff(candidates[0])).all()
    if (candidates == candidates[0]).all() or (is_same_span and "." in stamps.dates[0]):
        first = np.datetime64(int(candidates[0][0]), "D")
        return candidates[0], None, f"It is read as {first}. If that is wrong, set {_DATES_OPTION}"
    if is_same_span:
        return (
            candidates[0],
            "doubtful",
            f"The elapsed times are the same. For the date, set {_DATES_OPTION}",
        )
    unbroken = []
    for days in np.unique(candidates, axis=0):
        gaps = np.abs(np.diff(stamps.ticks(days))) / 1e9
        at_midnight = gaps[np.diff(days[stamps.head]) != 0]
        if at_midnight.max(initial=0) <= min(HOLE_INTERVALS * np.median(gaps), _DAY / 2):
            unbroken.append(days)
    if len(unbroken) != 1:
        stamps.refuse(
            stamps.head == 0,
            f"Its day and month could be either way round. Set {_DATES_OPTION}",
        )
    first = np.datetime64(int(unbroken[0][0]), "D")
    return (
        unbroken[0],
        None,
        f"It is read as {first}, as only then does the log run on at midnight.",
    )


def _from_clock(seconds: np.ndarray) -> tuple[np.ndarray, Clock]:
    steps = np.diff(seconds)
    # A clock that restarts from zero has not passed midnight: that would leave a long gap.
    usual = np.median(np.abs(steps)) if (steps < 0).any() else 0
    longest = min(max(HOLE_INTERVALS * usual, _HOUR), _DAY / 2)
    midnight = (steps + _DAY <= longest) & (seconds[:-1] <= _DAY)
    time = np.round(seconds - seconds[0] + _DAY * np.append(0, np.cumsum(midnight)), 9)
    start = pd.Timestamp(0) + pd.Timedelta(seconds=seconds[0] % _DAY)
    return time, Clock("time of day", start.isoformat())


def _from_datetimes(
    stamps: pd.DatetimeIndex, options: Options, where: str
) -> tuple[np.ndarray, Clock]:
    if stamps.tz is None and options.zone:
        try:
            stamps = stamps.tz_localize(options.zone, ambiguous="infer")
        except Exception as error:  # its type depends on the version of pandas
            cause = str(error).partition(". ")[0]
            raise InputError(f"{where} does not fit the zone {options.zone}: {cause}.") from None
    ticks = stamps.asi8
    time = np.subtract(ticks, ticks[0], out=np.empty(len(ticks)))
    time /= np.timedelta64(1, "s") / np.timedelta64(1, stamps.unit)
    if stamps.tz is not None:
        return time, Clock("utc", stamps[0].tz_convert(None).isoformat())
    for row in islice(_jumps(time), 10_000):
        before, step = stamps[row], time[row + 1] - time[row]
        usual = abs(time[row] - time[row - 1] if row else time[-1] - time[-2])
        on_the_night = (
            before.day_of_week == 6 and before.hour < 4 and before.month in (3, 4, 9, 10, 11)
        )
        if on_the_night and usual < _HOUR / 4 and abs(abs(step - usual) - _HOUR) <= usual / 2:
            raise InputError(
                f"{where} jumps an hour after {before}, as it would for daylight saving. Set the "
                'logger\'s zone in [log], as in zone = "Europe/Berlin", or "UTC" if its clock '
                "did not change."
            )
    return time, Clock("local", stamps[0].isoformat())


def _jumps(time: np.ndarray) -> Iterator[int]:
    """The rows after which it moves by over half an hour."""
    for start in range(0, len(time), _CHUNK_ROWS):
        steps = np.diff(time[start : start + _CHUNK_ROWS + 1])
        yield from (start + np.flatnonzero(np.abs(steps) > _HOUR / 2)).tolist()
