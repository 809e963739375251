"""Logs as a calibration sees them: named, cut short, and with some readings left out."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from thermojax.case.case import Case
from thermojax.logs.columns import notes
from thermojax.logs.drive import readings
from thermojax.logs.masks import is_stuck
from thermojax.logs.read import TIME, Log, source
from thermojax.runtime.errors import InputError, suggest

Logs = Log | Sequence[Log] | Mapping[str, Log]
Ranges = Sequence[Sequence[float]]  # each from and to a `time_s`


class Record(NamedTuple):
    name: str
    log: pd.DataFrame
    table: np.ndarray  # (row, channel), NaN where no reading counts


def records(
    case: Case,
    logs: Logs,
    held_out: Logs,
    until_s: float | None,
    exclude: Ranges | Mapping[str, Ranges],
) -> tuple[list[Record], list[Record]]:
    """The logs to fit, and those that are only scored."""
    fitted, scored = _listed(logs), _listed(held_out)
    if not fitted:
        raise InputError("there is no log to fit to. Give at least one.")
    frames = [case.read_log(log) for _, log in fitted + scored]
    names = log_names([name for name, _ in fitted + scored], frames)
    ranges = exclude if isinstance(exclude, Mapping) else dict.fromkeys(names, exclude)
    for name in ranges.keys() - set(names):
        raise InputError(f"there is no log {name!r} to exclude from. {suggest(str(name), names)}")
    for name, frame in zip(names[len(fitted) :], frames[len(fitted) :], strict=True):
        if any(frame.equals(other) for other in frames[: len(fitted)]):
            raise InputError(f"{name}: is also fitted to, so it is not held out. Give it once.")
    frames[: len(fitted)] = [_opening(frame, until_s) for frame in frames[: len(fitted)]]
    made = [
        Record(name, frame, _measured(frame, list(case.tables.sensors), ranges.get(name, ())))
        for name, frame in zip(names, frames, strict=True)
    ]
    return made[: len(fitted)], made[len(fitted) :]


def refuse_if_stuck(record: Record, inputs: np.ndarray) -> None:
    """Some values can always hold a model still, and with no residual they would look certain."""
    if is_stuck(record.table, inputs):
        raise InputError(
            f"{source(record.log)}: has nothing to fit to, as the sensor reads "
            f"{np.nanmax(record.table):g} throughout while the inputs change. Check that it is "
            "connected, and that this is its column. "
            "If the rig was truly steady, keep only the first and the last reading."
        )


def _listed(logs: Any) -> list[tuple[str | None, Log]]:
    """A mapping is one log if it holds columns, and logs by name if it holds tables or files."""
    if isinstance(logs, Mapping) and all(
        isinstance(v, pd.DataFrame | str | Path) for v in logs.values()
    ):
        return [(str(name), log) for name, log in logs.items()]
    return [(None, log) for log in (logs if isinstance(logs, list | tuple) else [logs])]


def log_names(given: list[str | None], frames: list[pd.DataFrame]) -> list[str]:
    """Each log's own name, or its file's, or its number."""
    stems = [
        name or (Path(source(frame)).stem if "source" in frame.attrs else "")
        for name, frame in zip(given, frames, strict=True)
    ]
    counts = Counter(stems)
    return [
        stem if stem and counts[stem] == 1 else f"{stem or 'log'}-{number}"
        for number, stem in enumerate(stems, 1)
    ]


def _opening(log: pd.DataFrame, seconds: float | None) -> pd.DataFrame:
    if seconds is None:
        return log
    part = log[log[TIME] - log[TIME].iloc[0] <= seconds]
    if len(part) < 2:
        raise InputError(f"the first {seconds:g} s of the log hold nothing to fit. Use more of it.")
    return part


def _measured(log: pd.DataFrame, sensors: Sequence[str], excluded: Ranges) -> np.ndarray:
    if not (columns := readings(log, sensors)):
        raise InputError(
            f"{source(log)}: has nothing to fit to, as no column is named after a sensor of the "
            f"case ({', '.join(sensors)}). Name a sensor after the measured column. "
            + suggest(sensors[0], log.columns)
        )
    table = np.column_stack([columns.get(name, np.full(len(log), np.nan)) for name in sensors])
    for ends in excluded:
        if np.shape(ends) != (2,) or not ends[0] <= ends[1]:
            raise InputError(f"cannot exclude {ends!r}. Give a list of (from, to) in {TIME}.")
        table[log[TIME].between(*ends)] = np.nan
    if np.isfinite(table).any(axis=1).sum() < 2:
        why = "empty or excluded" if len(excluded) else "empty"
        told = "".join(f" Note: {note}" for note in notes(log, sensors))
        raise InputError(
            f"{source(log)}: has nothing to fit to, as its sensor cells are {why}.{told}"
        )
    return table
