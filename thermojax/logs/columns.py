"""Taking values from a log that has been read. A column is checked only when it is used."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from thermojax.logs.channels import TOO_COLD, is_too_cold, wrong_unit
from thermojax.logs.gaps import find_holes, spans_in_words
from thermojax.logs.headings import key
from thermojax.logs.record import TIME, Channel, record_of, source
from thermojax.logs.units import convert, kind_of, shown, split_name
from thermojax.runtime.errors import InputError, suggest


def find(log: pd.DataFrame, name: str) -> str | None:
    """The log's column for a name, in any spelling or unit. `numbers` gives its values."""
    matches = [column for column in log.columns if column == name] or _alike(log, name)
    if len(matches) > 1:
        raise InputError(
            f"{source(log)}: has {len(matches)} columns called {name!r}. Keep one, or choose among "
            f"{', '.join(map(repr, matches[:6]))} in [log.columns]."
        )
    return matches[0] if matches else None


def _alike(log: pd.DataFrame, name: str) -> list[str]:
    """By spelling, then by the file's heading, then as the same thing in another unit."""
    if same := [column for column in log.columns if key(column) == key(name)]:
        return same
    channels = {c: channel for c in log.columns if not (channel := channel_of(log, c)).mapped}
    if same := [
        c for c, one in channels.items() if key(name) in map(key, (one.heading, one.label))
    ]:
        return same
    stem, wanted = split_name(name)
    stated = [c for c, one in channels.items() if one.stated and key(one.label) == key(stem)]
    if stated or not wanted:
        return stated
    # Beside probe_E, probe_F is not in °F.
    lettered = [c for c in log.columns if key(c)[:-1] == f"{key(stem)}_"]
    return [
        column
        for column in log.columns
        for own_stem, unit in [split_name(str(column), letters=len(lettered) == 1)]
        if key(own_stem) == key(stem) and kind_of(unit) == kind_of(wanted)
    ]


def find_celsius_name(log: pd.DataFrame, name: str) -> str:
    """Return the name under which `numbers` gives the temperature column `name` in °C."""
    stem, unit = split_name(name, letters=True)
    if unit not in ("F", "K") or find(log, f"{stem}_C") != find(log, name):
        return name
    is_difference = unit == "K" and is_too_cold(numbers(log, name, may_be_empty=True))
    return name if is_difference else f"{stem}_C"


def channel_of(log: pd.DataFrame, column: str) -> Channel:
    return record_of(log).channels.get(column) or Channel(str(column), str(column))


def unit_of(log: pd.DataFrame, column: str, *, temperature: bool = False) -> str:
    """Of a column's values; empty if nothing says. `_F` and `_K` count only for a temperature."""
    channel = channel_of(log, column)
    unit = channel.unit or split_name(str(column), letters=temperature)[1]
    return unit or (channel.temperature_unit if temperature else "")


def numbers(
    log: pd.DataFrame, name: str, *, may_be_empty: bool = False, unit: str | None = None
) -> np.ndarray:
    """A column as floats, with NaN for empty cells where those are allowed.

    They are in `unit`, else in the unit that ends `name`, else as the log holds them.
    """
    column = find(log, name)
    if column is None:
        raise InputError(f"{source(log)}: {_absence(log, name)}")
    cells, channel = log[column], channel_of(log, column)
    where = f"{source(log)}: {channel.heading!r}"
    if channel.problem:
        raise InputError(f"{where} {channel.problem}")
    if cells.dtype.kind in "mM":
        raise InputError(f"{where} holds times. It must hold plain numbers.")
    values = pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan)
    unread = ~np.isfinite(values)
    if unread.any() and (text := unread & cells.notna().to_numpy()).any():
        for row in np.flatnonzero(text):
            if cell := str(cells.iloc[row]).strip():
                raise InputError(
                    f"{where} at data row {log.index[row] + 1} is {cell[:40]!a}, which is not a "
                    "plain number. Fix it."
                )
    if not may_be_empty and unread.any():
        raise InputError(
            why_empty(log, name, int(unread.argmax())) + " Fill it in, or remove the row."
        )

    held, wanted = _units(log, column, name, unit)
    converted = convert(values, held, wanted)
    if converted is None:
        raise InputError(f"{where} {wrong_unit(held, wanted)}")
    if (held, wanted) == ("K", "C") and not channel.mapped and is_too_cold(values):
        raise InputError(f"{where} {TOO_COLD}")
    return converted


def _units(log: pd.DataFrame, column: str, name: str, unit: str | None = None) -> tuple[str, str]:
    """That which a column is in, and that which is wanted of it. They differ only if known."""
    by_heading = name.casefold() == channel_of(log, column).heading.casefold()
    wanted = unit or ("" if by_heading else split_name(name)[1])
    held = unit_of(log, column, temperature=wanted == "C")
    return held or wanted, wanted or held


def _absence(log: pd.DataFrame, name: str) -> str:
    headings = [channel_of(log, column).heading for column in log.columns]
    if heading := dict(record_of(log).absent).get(name):
        if headings.count(heading) > 1:
            find(log, heading)  # names them
        advice = suggest(heading, headings)
        return f"has no column {heading!r}, which [log.columns] gives for {name}. {advice}"
    return (
        f"has no column {name!r}. {suggest(name, headings)} If it has another name, map it in "
        "[log.columns]; `thermojax inspect` prints a map to start from."
    )


def why_empty(log: pd.DataFrame, name: str, row: int) -> str:
    channel = channel_of(log, find(log, name) or name)
    cause = "is empty or NaN."
    if TIME in log and open_circuit(log, name)[row]:
        cause = "is masked, as outside the physical range or a logger's code for no reading."
    return f"{source(log)}: {channel.heading!r} at data row {log.index[row] + 1} {cause}"


def open_circuit(log: pd.DataFrame, name: str) -> np.ndarray:
    """The rows in which a logger's code or word for no reading was masked."""
    column = find(log, name)
    if column is None or not (spans := channel_of(log, column).masked):
        return np.zeros(len(log), bool)
    first, last = np.sort(np.array(spans), axis=0).T
    time = log[TIME].to_numpy() if TIME in log else log.index.to_numpy()
    inside = np.searchsorted(first, time, side="right") > np.searchsorted(last, time)
    return inside & log[column].isna().to_numpy()


def holes_of(log: pd.DataFrame) -> np.ndarray:
    """The rows that a hole follows, also in a log that was joined from several rates."""
    return find_holes(log[TIME].to_numpy(), record_of(log).joined_interval)


def notes(log: pd.DataFrame, names: Iterable[str] | None = None) -> list[str]:
    """What was masked, converted or repaired: in the whole log, and in these columns or all."""
    record = record_of(log)
    said = list(record.notes)
    is_mapped = any(channel.mapped for channel in record.channels.values())
    absent = dict(record.absent) if is_mapped else {}
    for name in [*map(str, log.columns), *absent] if names is None else names:
        if (column := find(log, name)) is None:
            said += [f"{source(log)}: {_absence(log, name)}"] * (name in absent)
            continue
        channel = channel_of(log, column)
        where = f"{source(log)}: {channel.heading!r}"
        when = f", at {spans_in_words(np.array(channel.masked))}." if TIME in log else "."
        said += [f"{where} {note}{'' if note.endswith('.') else when}" for note in channel.notes]
        held, wanted = _units(log, column, name)
        if held != wanted:
            said.append(f"{where} is converted from {shown(held)} to {shown(wanted)}.")
    return list(dict.fromkeys(said))
