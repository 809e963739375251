"""Each column of a table as numbers: mapped, masked, and in our units under our names."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd

from thermojax.logs.cells import Parsed, parse_numbers
from thermojax.logs.gaps import runs
from thermojax.logs.headings import folded, key
from thermojax.logs.masks import TEMPERATURE_RANGE_C, get_usual_codes, is_code
from thermojax.logs.options import Mapped, Options
from thermojax.logs.record import TIME, Channel, Raw, counted
from thermojax.logs.units import TIDY, convert, known, shown, split_heading, split_name

INPUTS = ("speed_rpm", "radial_load_N", "axial_load_N", "ambient_C")
_COLDEST_K = 150
TOO_COLD = f'is in K, but stays below {_COLDEST_K}. Give its unit, "K" or "°C", in [log.columns].'

Columns = dict[str, tuple[pd.Series, Channel]]


def tidy_columns(raw: Raw, time: np.ndarray | None, options: Options) -> Columns:
    known_channels = raw.record.channels
    names = _unique(raw.headings)
    channels = [
        known_channels.get(heading) or _channel(heading or name, unit, raw.temperature_unit)
        for name, heading, unit in zip(names, raw.headings, raw.units, strict=True)
    ]
    entries = dict(_entries(options, names, channels))
    taken = {key(name) for name in (*names, *entries, TIME)}
    columns: Columns = {}
    for i, (name, cells, channel) in enumerate(zip(names, raw.cells, channels, strict=True)):
        column = _Column(raw, cells, channel, time, options, fresh=name not in known_channels)
        targets = [target for target, place in entries.items() if place == i]
        for target in targets:
            columns[target] = column.mapped(target, options.columns[target])
        if targets:
            continue
        if key(name) in map(key, entries):
            name, column.channel = f"{name} (not mapped)", channel._replace(mapped=True)
        elif name == raw.headings[i] and (tidy := column.tidy_name(taken - {key(name)})):
            taken.add(key(tidy))
            columns[tidy] = column.converted(TIDY[channel.stated])
            continue
        columns[name] = column.converted(channel.unit)
    return columns


def is_required(heading: str, options: Options) -> bool:
    """Return whether the column map, or the name of a usual input, shows that `heading` is used."""
    label = split_heading(heading)[0]
    mapped = {folded(entry.column) for entry in options.columns.values()}
    is_input = key(split_name(label)[0]) in (split_name(name)[0] for name in INPUTS)
    return is_input or bool(mapped & {folded(heading), folded(label)})


def _unique(headings: list[str]) -> list[str]:
    counts, seen = Counter(headings), Counter[str]()
    names = []
    for i, heading in enumerate(headings):
        seen[heading] += 1
        name = f"{heading} #{seen[heading]}" if counts[heading] > 1 else heading
        names.append(name if heading else f"column {i + 1}")
    return names


def _channel(heading: str, units_cell: str, temperature_unit: str) -> Channel:
    label, unit = split_heading(" ".join(heading.split()))
    if units_cell and not known(unit):
        label = label if unit == units_cell else heading
        unit = units_cell
    stem, suffix = split_name(label)
    claims = list(dict.fromkeys(filter(None, (units_cell, unit, suffix))))
    problem = ""
    if len(claims) > 1:
        problem = (
            f"is in {shown(claims[0])}, but its name says {shown(claims[1])}. Mend one of them."
        )
    channel = Channel(heading, stem if unit else label, unit, unit, problem=problem)
    has_unit = unit or split_name(label, letters=True)[1]
    return channel if has_unit else channel._replace(temperature_unit=temperature_unit)


def _entries(
    options: Options, names: list[str], channels: list[Channel]
) -> Iterator[tuple[str, int]]:
    """The mapped names that this table has a column for, each with that column's place."""
    done = {name for name, channel in zip(names, channels, strict=True) if channel.mapped}
    headings, labels = [c.heading for c in channels], [c.label for c in channels]
    for target, entry in options.columns.items():
        if target == TIME or target in done:
            continue
        places = (
            [i for i, text in enumerate(texts) if form(text) == form(entry.column)]
            for form, texts in (
                (str, names),
                (str, headings),
                (folded, headings),
                (folded, labels),
            )
        )
        found = next(filter(None, places), [])
        if len(found) == 1 and (headings[found[0]] != target or entry.column == target):
            yield target, found[0]


class _Column:
    def __init__(
        self,
        raw: Raw,
        cells: pd.Series,
        channel: Channel,
        time: np.ndarray | None,
        options: Options,
        fresh: bool,
    ) -> None:
        self.raw, self.cells, self.channel, self.time, self.fresh = raw, cells, channel, time, fresh
        self.codes = options.missing
        self.parsed: Parsed | None = None
        kind = cells.dtype.kind
        is_time = kind in "mMc" or channel.heading == raw.record.clock.heading
        if not is_time and (fresh or kind in "fiub" or cells.dtype == object):
            decimal = raw.decimal or options.decimal
            self.parsed = parse_numbers(cells, decimal, raw.may_group_by_point)

    def tidy_name(self, taken: set[str]) -> str | None:
        """Such as Speed_rpm, if the file states a unit that we convert as we read."""
        channel = self.channel
        if not self.fresh or channel.stated not in TIDY or channel.problem or self.parsed is None:
            return None
        if channel.stated == "K" and is_too_cold(self.parsed.values):
            return None
        if (
            split_name(channel.heading)[1] == channel.stated == TIDY[channel.stated]
            and channel.heading.isidentifier()
        ):
            return channel.heading
        name = re.sub(r"\W+", "_", channel.label).strip("_") + f"_{TIDY[channel.stated]}"
        if key(name) in taken:
            return None
        return next((usual for usual in INPUTS if key(usual) == key(name)), name)

    def mapped(self, target: str, entry: Mapped) -> tuple[pd.Series, Channel]:
        channel, wanted = self.channel, split_name(target)[1]
        stated = channel.stated or split_name(channel.heading, letters=wanted == "C")[1]
        stated = stated or (channel.temperature_unit if wanted == "C" else "")
        unit = entry.unit or stated or wanted
        problem = "" if entry.unit else channel.problem
        if entry.rescales and not entry.unit and wanted and unit != wanted:
            problem = "has a scale or an offset in [log.columns]. Give the unit of the result too."
        channel = channel._replace(mapped=True, problem=problem)
        if self.parsed is None:
            return self.cells, channel
        written = self.parsed.values
        if channel.unit != channel.stated and channel.stated:  # converted by an earlier reading
            undone = convert(written, channel.unit, channel.stated)
            written = written if undone is None else undone
        values = entry.scale * written + entry.offset if entry.rescales else written
        if (unit, wanted) == ("K", "C") and not entry.unit and is_too_cold(values):
            channel = channel._replace(problem=TOO_COLD)
        return self._finished(written, values, unit, wanted or unit, channel)

    def converted(self, wanted: str) -> tuple[pd.Series, Channel]:
        if self.parsed is None:
            return self.cells, self.channel
        values = self.parsed.values
        return self._finished(values, values, self.channel.unit, wanted, self.channel)

    def _holds_words(self) -> bool:
        """Remarks or states, and not numbers with a few words among them."""
        if self.parsed is None or self.cells.dtype.kind in "fiub":
            return False
        values, fault, text, *_ = self.parsed
        return bool(np.isfinite(values).sum() < max(text.sum(), fault.any()))

    def _finished(
        self, written: np.ndarray, values: np.ndarray, unit: str, wanted: str, channel: Channel
    ) -> tuple[pd.Series, Channel]:
        assert self.parsed is not None
        parsed, notes = self.parsed, [self.parsed.note]
        is_temperature = (wanted or split_name(channel.heading)[1]) == "C"
        if not (wanted or is_temperature or channel.mapped) and self._holds_words():
            return self.cells, channel

        codes = () if self.codes is None and not self.fresh else self.codes
        masked = is_code(written, self.time, is_temperature, codes) | parsed.fault
        values = np.where(masked, np.nan, values) if masked.any() else values
        if (ours := convert(values, unit, wanted)) is None:
            ours = values
            channel = channel._replace(problem=channel.problem or wrong_unit(unit, wanted))
        elif unit != wanted:
            notes.append(f"is converted from {shown(unit)} to {shown(wanted)}.")
        if is_temperature:
            low, high = TEMPERATURE_RANGE_C
            if np.fmin.reduce(ours) < low or np.fmax.reduce(ours) > high:
                masked |= (ours < low) | (ours > high)
                ours = np.where(masked, np.nan, ours)
        if self.fresh and not self.codes:  # for a stream, which masks them from earlier rows
            unmasked = ours[np.isin(written, get_usual_codes(is_temperature)) & ~masked]
            channel = channel._replace(codes=tuple(np.unique(unmasked).tolist()))
        if masked.any():
            examples = " or ".join(
                str(cell).removesuffix(".0") for cell in self.cells[masked].iloc[:1000].unique()[:3]
            )
            notes.append(f"has {counted(masked.sum(), 'cell')} masked for holding {examples}")
            spans = np.column_stack(runs(masked))
            spans = spans if self.time is None else self.time[spans]
            channel = channel._replace(masked=(*channel.masked, *map(tuple, spans.tolist())))

        channel = channel._replace(
            unit=wanted,
            notes=tuple(dict.fromkeys([*channel.notes, *filter(None, notes)])),
            problem=parsed.problem or channel.problem,
        )
        if ours is parsed.values and self.cells.dtype.kind in "fiub":
            return self.cells, channel
        cells = pd.Series(ours, copy=False)
        if parsed.text.any():  # kept, so that whoever uses the column is told of them
            cells = cells.astype(object).mask(parsed.text, self.cells.astype(object))
        return cells, channel


def is_too_cold(kelvin: np.ndarray) -> bool:
    """Then the K in a heading is more likely that of a difference, or a thermocouple's type."""
    return bool((kelvin < _COLDEST_K).any() and not ((kelvin >= _COLDEST_K) & (kelvin < 900)).any())


def wrong_unit(unit: str, wanted: str) -> str:
    return (
        f"is in {shown(unit)}, which cannot be converted to {shown(wanted)}. If that is "
        'not its unit, give the right one in [log.columns]: { column = "...", unit = "..." }'
    )
