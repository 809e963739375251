"""From a table's rows to series with increasing times: one for each sensor, with no time twice."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from thermojax.logs.cells import parse_numbers
from thermojax.logs.gaps import JUMP_S
from thermojax.logs.headings import key
from thermojax.logs.record import MAX_COLUMNS, Raw, counted
from thermojax.runtime.errors import InputError

_SENSOR_HEADING = re.compile(
    r"(entity|sensor|channel|ch|kanal|probe|device|field|variable|signal|metric|topic|"
    r"parameter|location)_?(?P<suffix>id|name|no|nr|number)?"
)
_VALUE_HEADING = re.compile(r"value|state|reading|(mess)?wert")
_MIN_STEP_CHANGE = 0.02  # of a value; a smaller change at one time is a second reading


def split_by_sensor(raw: Raw, time: np.ndarray) -> Iterator[tuple[Raw, np.ndarray]]:
    """Yield the table itself, or one for each sensor if a column says whose row each is."""
    index = next((i for i in range(len(raw.cells)) if _identifies_sensors(raw, i, time)), None)
    if index is None:
        yield raw, time
        return
    sensors = raw.cells[index].astype("string").fillna("")
    raw.note(f"{raw.headings[index]!r} names the sensor of each row, so each has its own columns.")
    raw.drop_column(index)
    for sensor, rows in sensors.groupby(sensors, sort=False).indices.items():
        headings = [
            heading
            if heading == raw.record.clock.heading
            else str(sensor)
            if _VALUE_HEADING.fullmatch(key(heading))
            else f"{sensor} {heading}"
            for heading in raw.headings
        ]
        table = replace(raw, headings=headings, units=list(raw.units))
        table.keep_rows(rows)
        yield table, time[rows]


def _identifies_sensors(raw: Raw, index: int, time: np.ndarray) -> bool:
    heading, cells = raw.headings[index], raw.cells[index]
    match, is_text = _SENSOR_HEADING.fullmatch(key(heading)), cells.dtype.kind == "O"
    is_id = is_text or (match and cells.dtype.kind in "iu")
    if not is_id or heading in (raw.record.clock.heading, *raw.record.channels):
        return False
    labels = cells.iloc[:9].astype(str)
    if is_text and not (match and match["suffix"]) and labels.str.fullmatch(r"[-+\d.,:/ ]+").any():
        return False
    has_value_column = any(_VALUE_HEADING.fullmatch(key(h)) for h in raw.headings if h != heading)
    is_named = bool(match and (is_text or match["suffix"])) or (
        key(heading) in ("name", "id", "tag", "tag_name", "tagname") and has_value_column
    )
    # Without a telling heading, most times must occur once for each label.
    is_repeated = 2 * np.count_nonzero(time[1:] != time[:-1]) < len(time)
    if not (is_named or is_repeated or (has_value_column and (time[1:] < time[:-1]).any())):
        return False
    codes, labels = pd.factorize(cells.astype("string"))
    if not 1 < len(labels) <= min(len(time) / 2, MAX_COLUMNS):
        return False
    groups = pd.Series(time).groupby(codes)
    if not is_named and (groups.nunique() < 0.9 * len(np.unique(time))).any():
        return False
    # Labels that follow each other, as after a sensor's replacement, are one series.
    spans = groups.agg(["min", "max"]).sort_values("min").to_numpy()
    return bool((spans[1:, 0] < spans[:-1, 1]).any())


def order_rows(raw: Raw, time: np.ndarray, interval_s: float | None) -> np.ndarray:
    """Return increasing times, and leave `raw` with a row for each."""
    if (time[1:] > time[:-1]).all():
        return time
    steps = np.diff(time)
    if (steps <= 0).all() and np.count_nonzero(steps) > 1:
        raw.note("the newest row comes first, so the rows are reversed.")
        raw.keep_rows(slice(None, None, -1))
        return order_rows(raw, raw.move_origin(time[::-1]), interval_s)

    is_copy = _find_copies(raw, time)
    has_new_readings = (steps >= 0).all() and not np.array_equal(is_copy[1:], steps == 0)
    if has_new_readings and (spread := _spread_rows(raw, time, interval_s)) is not None:
        raw.note("the times are coarser than the rows, so rows of one time are spread evenly.")
        raw.record = raw.record._replace(is_last_row_provisional=True)
        return raw.move_origin(spread)
    rows = np.flatnonzero(~is_copy)
    if is_copy.any():
        count = counted(is_copy.sum(), "row")
        raw.note(f"left out {count} that came twice, first at {time[is_copy][0]:.10g} s.")
        raw.keep_rows(rows)
        time, steps = time[rows], np.diff(time[rows])
    if (steps < 0).any() or (steps.size and not steps.any()):
        i = int((steps < 0).argmax()) + 1
        advice = (
            "If the logger restarted, split the file there."
            if steps.any()
            else "Remove each repeated row, or set interval_s in [log]."
        )
        raise InputError(
            f"{raw.source}: time goes from {time[i - 1]:.12g} s to {time[i]:.12g} s at data "
            f"row {rows[i] + 1}; it must increase. {advice}"
        )
    return time if steps.all() else _resolve_repeats(raw, time)


def _find_copies(raw: Raw, time: np.ndarray) -> np.ndarray:
    """Flag each row that equals an earlier one, as in downloads that overlap."""
    is_copy = pd.Index(time).duplicated(keep=False)
    columns = [cells[is_copy] for cells in raw.cells]
    columns = [cells.astype("string") if cells.dtype == object else cells for cells in columns]
    table = pd.DataFrame(dict(enumerate([*columns, time[is_copy]])))
    is_copy[is_copy] = table.duplicated().to_numpy()
    return is_copy


def _spread_rows(raw: Raw, time: np.ndarray, interval_s: float | None) -> np.ndarray | None:
    """Return a time for each row if the clock's resolution explains the repeats, else None."""
    distinct, first_rows, counts = np.unique(time, return_index=True, return_counts=True)
    if (counts > 1).sum() < min(max(2, len(counts) / 10), len(counts)):
        return None
    resolution = np.diff(distinct).min(initial=np.inf).round(6)
    if interval_s:
        regular = time[0] + interval_s * np.arange(len(time))
        if np.abs(regular - time).max() < resolution:
            return regular
    # A spreadsheet cuts timestamps to the minute. Elapsed times that coarse are a typed duty's.
    if resolution > 1 and not (resolution == 60 and raw.record.clock.start):
        return None
    slots = counts.astype(float)
    if len(counts) > 2:  # logging starts and stops between two ticks of the clock
        usual_count = np.median(counts[1:-1])
        slots[[0, -1]] = counts[[0, -1]].clip(usual_count)
    ranks = np.arange(len(time), dtype=float) - np.repeat(first_rows, counts)
    ranks[: counts[0]] += slots[0] - counts[0]
    return np.round(time + ranks * resolution / np.repeat(slots, counts), 9)


def _resolve_repeats(raw: Raw, time: np.ndarray) -> np.ndarray:
    """Merge each row into the previous one of the same time, unless it is a step change."""
    rows = np.flatnonzero(np.diff(time) == 0) + 1
    is_step = np.zeros(len(rows), bool)
    for cells in (cells for cells in raw.cells if cells.dtype.kind not in "mMc"):
        pairs = cells.iloc[np.r_[rows - 1, rows]]
        values = parse_numbers(pairs, raw.decimal, raw.may_group_by_point).values.reshape(2, -1)
        values = np.where(np.isfinite(values), values, np.nan)
        is_step |= np.ptp(values, axis=0) > _MIN_STEP_CHANGE * np.abs(values).max(axis=0)
    for selected, action in (
        (rows[is_step], "taken as a step change within a millisecond"),
        (rows[~is_step], "merged into it"),
    ):
        if selected.size:
            raw.note(
                f"{counted(len(selected), 'row')} with the time of the previous row, first at "
                f"{time[selected[0]]:.10g} s, {'is' if len(selected) == 1 else 'are'} {action}."
            )
    is_kept = np.ones(len(time), bool)
    is_kept[rows[~is_step]] = False
    groups = np.cumsum(is_kept)
    raw.cells = [cells.groupby(groups).first().reset_index(drop=True) for cells in raw.cells]
    time = time[is_kept]
    ranks = np.arange(len(time)) - np.searchsorted(time, time)
    return time + ranks * min(JUMP_S, np.diff(np.unique(time)).min() / (ranks.max() + 1))
