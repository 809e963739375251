"""LabVIEW's LVM and TDMS, and ASAM MDF: one table for each set of channels that share times."""

import io
import re
from collections import defaultdict, deque
from typing import Any

import numpy as np
import pandas as pd

from thermojax.logs.headings import folded, time_unit
from thermojax.logs.options import Options
from thermojax.logs.record import TIME, Clock, Raw, Record, check_size
from thermojax.logs.stated_units import convert_to_first_unit
from thermojax.logs.truncation import is_truncated
from thermojax.logs.units import TIMES, bare, convert, split_heading
from thermojax.runtime.errors import InputError
from thermojax.runtime.text import decode

Signal = tuple[str, str, np.ndarray]  # name, unit, values
Run = tuple[int, dict[str, Any]]  # sample count, properties

_DEFAULT_INTERVAL = "1 s, which is LabVIEW's default"
_SEGMENT_PROPERTIES = ("wf_increment", "wf_start_time", "wf_start_offset", "unit_string")


def read_lvm(data: bytes, path: str, options: Options) -> list[Raw]:
    import lvm_read

    check_size(path, data.count(b"\n"), 1)
    text, last_line = decode(data, options.encoding), ""
    if is_truncated(text[-(1 << 18) :], text[len("LabVIEW Measurement")]):
        text, _, last_line = text.rpartition("\n")
    # lvm_read.read would load a pickle that lies beside the file.
    file = lvm_read.read_str(text.rstrip("\r\n") + "\n")
    segments = defaultdict(list)
    for segment in (file[number] for number in range(file["Segments"])):
        values, names = segment["data"], segment["Channel names"]
        x = None
        for column, name in enumerate(names[: values.shape[1] if values.size else 0]):
            if name == "X_Value":
                x = values[:, column]
            elif name and name != "Comment":
                at = column - (x is not None)  # in the lines of the segment's header
                header = {k: v[at] for k, v in segment.items() if isinstance(v, list) and v[at:]}
                steps = (
                    header["X0"] + header["Delta_X"] * np.arange(len(values)) if x is None else x
                )
                start = pd.Timestamp(f"{header['Date']} {header['Time'].replace(',', '.')[:18]}")
                kept = np.isfinite(steps)
                steps = steps[kept] * _get_seconds_per_unit(header.get("X_Unit_Label"), path)
                is_default = header.get("Delta_X") == 1 and np.array_equal(
                    steps, steps[:1].round() + np.arange(len(steps))
                )
                steps *= options.interval_s if is_default and options.interval_s else 1
                channel = column, name, header.get("Y_Unit_Label", "")
                segments[channel].append((start, steps, values[kept, column], is_default))
    groups = defaultdict(list)
    for (_, name, unit), parts in segments.items():
        starts, times, values, defaults = zip(*parts, strict=True)
        time = np.concatenate(times)
        if (np.diff(time) <= 0).any():  # each segment counts from its own start
            delays = [(start - starts[0]).total_seconds() for start in starts]
            time = np.concatenate([x + delay for x, delay in zip(times, delays, strict=True)])
        groups[starts[0], time.tobytes(), all(defaults)].append(
            (name, unit, np.concatenate(values))
        )
    tables = []
    for (start, time_bytes, is_default), signals in groups.items():
        if _has_time_channel(signals, options, by_name=is_default):
            tables.append(_table(path, None, signals, Clock()))
            continue
        time = np.frombuffer(time_bytes).copy()
        tables.append(_table(path, time, signals, Clock("local", start.isoformat())))
        if is_default and not options.interval_s:
            tables[-1].note(f"Delta_X is {_DEFAULT_INTERVAL}. If it is wrong, set interval_s.")
    first = _some(tables, path)[0]
    first.record = first.record._replace(
        is_last_row_provisional=not (last_line or text.endswith("\n"))
    )
    if last_line:
        first.note(f"left out 1 line with no whole row of data: {last_line[:60]!r}.")
    return tables


def read_tdms(data: bytes, path: str, options: Options) -> list[Raw]:
    from nptdms import TdmsFile

    tables = []
    stream = io.BytesIO(_tag_segment_properties(data))
    with TdmsFile.open(stream) as file:
        channels = [channel for group in file.groups() for channel in group.channels()]
        check_size(path, max(map(len, channels), default=0), len(channels))
        statuses = file.file_status.channel_statuses or {}  # of a segment that is being written
        groups = defaultdict(list)
        for channel in filter(len, channels):
            status = statuses.get(channel.path)
            unwritten_count = status.expected_length - status.read_length if status else 0
            groups[channel.group_name, len(channel) + unwritten_count].append(channel)
        for members in groups.values():
            runs = [_find_runs(channel, stream) for channel in members]
            signals = list(map(_read_signal, members, runs))
            if _has_time_channel(signals, options):
                row_count = min(map(len, members))
                tables.append(
                    _table(path, None, [(n, u, v[:row_count]) for n, u, v in signals], Clock())
                )
                continue
            axes: dict[Any, list[Signal]] = defaultdict(list)
            for channel, own_runs, signal in zip(members, runs, signals, strict=True):
                x_unit = channel.properties.get("wf_xunit_string")
                timing = [(n, *map(p.get, _SEGMENT_PROPERTIES[:3])) for n, p in own_runs]
                axes[x_unit, *timing].append(signal)
            for (x_unit, *timing), alike in axes.items():
                tables.append(_build_waveform_table(path, alike, timing, x_unit, options))
    return _some(tables, path)


def _tag_segment_properties(data: bytes) -> bytes:
    """Rename `_SEGMENT_PROPERTIES` after their offsets, as npTDMS keeps only the last values."""

    def tag(match: re.Match[bytes]) -> bytes:
        kind = _SEGMENT_PROPERTIES.index(match[0].decode())
        return (b"@%d%09x" % (kind, match.start())).ljust(len(match[0]))

    return re.sub(f"(?:{'|'.join(_SEGMENT_PROPERTIES)})(?<!xunit_string)".encode(), tag, data)


def _find_runs(channel: Any, stream: io.BytesIO) -> list[Run]:
    """Split the samples of `channel`, which is read from `stream`, where its properties change."""
    updates = deque(
        (int(match[2], 16), _SEGMENT_PROPERTIES[int(match[1])], value)
        for name, value in channel.properties.items()
        if (match := re.fullmatch(r"@([0-3])([0-9a-f]{9}) *", name))
    )
    final = {name: value for _, name, value in updates}
    properties = {name: value for _, name, value in reversed(updates)}
    runs: list[Run] = []
    if any(value != final[name] for _, name, value in updates):
        for chunk in filter(len, channel.data_chunks()):
            while updates and updates[0][0] < stream.tell():
                _, name, value = updates.popleft()
                properties = properties | {name: value}
            count = runs.pop()[0] if runs and runs[-1][1] == properties else 0
            runs.append((count + len(chunk), properties))
    return runs if len(runs) > 1 else [(len(channel), final)]


def _read_signal(channel: Any, runs: list[Run]) -> Signal:
    units = [str(properties.get("unit_string", "")) for _, properties in runs]
    if len(set(units)) == 1:
        return channel.name, units[0], channel[:]
    values, unit = convert_to_first_unit(channel[:], pd.Series(units).repeat([n for n, _ in runs]))
    return channel.name, unit, values


def _build_waveform_table(
    path: str, signals: list[Signal], timing: list[Any], x_unit: str | None, options: Options
) -> Raw:
    """`timing` has the sample count, increment, start time and start offset of each run."""
    _, increment, origin, _ = timing[0]
    # LabVIEW gives relative times the start of its calendar, 1904.
    is_dated = origin is not None and pd.Timestamp(origin).year > 1970
    is_default = all(step == 1 for _, step, *_ in timing) and bare(x_unit or "s") == "s"
    is_time = bare(x_unit or "s") in TIMES or convert(np.ones(1), str(x_unit), "s") is not None
    if not (increment and is_time) or (is_default and origin is not None and not is_dated):
        table = _table(path, None, signals, Clock())
        if is_default:
            table.no_time_cause = (
                f", and its wf_increment is {_DEFAULT_INTERVAL}, with no start time"
            )
        return table
    scale = _get_seconds_per_unit(x_unit, path)
    times: list[np.ndarray] = []
    for count, step, start, offset in timing:
        step = options.interval_s if is_default and options.interval_s else scale * step
        first = scale * (offset or 0) + (
            0 if origin is None else (start - origin) / np.timedelta64(1, "s")
        )
        if times and first <= times[-1][-1]:  # the segment continues the previous one
            first = times[-1][-1] + step
        times.append(first + step * np.arange(count))
    clock = Clock("utc", pd.Timestamp(origin).isoformat()) if is_dated else Clock("elapsed")
    table = _table(path, np.concatenate(times), signals, clock)
    if is_default and not options.interval_s:
        table.note(f"wf_increment is {_DEFAULT_INTERVAL}. If it is wrong, set interval_s.")
    return table


def _get_seconds_per_unit(unit: str | None, path: str) -> float:
    if (seconds := convert(np.ones(1), bare(unit or "") or "s", "s")) is None:
        raise InputError(
            f"{path}: its x axis is in {unit}, which is no time. Export a time series."
        )
    return float(seconds[0])


def _has_time_channel(signals: list[Signal], options: Options, by_name: bool = True) -> bool:
    """Return whether one of `signals` is mapped as the time or, if `by_name`, is named as it."""
    mapped = folded(options.columns[TIME].column) if TIME in options.columns else None
    return any(
        mapped in (folded(name), folded(split_heading(name)[0]))
        or (by_name and (values.dtype.kind == "M" or time_unit(name, unit)))
        for name, unit, values in signals
    )


def read_mdf(data: bytes, path: str, options: Options) -> list[Raw]:
    from asammdf import MDF

    tables = []
    with MDF(io.BytesIO(data)) as file:
        start = pd.Timestamp(file.header.start_time)
        clock = Clock(
            "utc" if start.tz else "local",
            (start.tz_convert(None) if start.tz else start).isoformat(),
        )
        for number, group in enumerate(file.groups):
            master = file.masters_db.get(number)
            # An angle or a distance may be a group's master too.
            if master is None or getattr(group.channels[master], "sync_type", 1) != 1:
                continue
            check_size(path, group.channel_group.cycles_nr, len(group.channels))
            wanted = [(None, number, i) for i in range(len(group.channels)) if i != master]
            found = [s for s in file.select(wanted) if len(s) and _is_scalar(s.samples)]
            signals = [(s.name, s.unit, _valid_samples(s)) for s in found]
            if signals:
                is_mapped = _has_time_channel(signals, options, by_name=False)
                tables.append(
                    _table(path, None if is_mapped else found[0].timestamps, signals, clock)
                )
    return _some(tables, path)


def _is_scalar(samples: np.ndarray) -> bool:
    return samples.ndim == 1 and samples.dtype.kind in "fiubSUO"


def _valid_samples(signal: Any) -> np.ndarray:
    samples = signal.samples
    if samples.dtype.kind == "S":
        return np.char.decode(samples, "utf-8", "replace")
    if signal.invalidation_bits is None or samples.dtype.kind not in "fiub":
        return samples
    return np.where(np.asarray(signal.invalidation_bits), np.inf, samples)  # masked, and listed


def _table(path: str, time: np.ndarray | None, signals: list[Signal], clock: Clock) -> Raw:
    if time is not None:
        signals = [(TIME, "", time), *signals]
    names, units, values = zip(*signals, strict=True)
    cells = [
        pd.Series(v).dt.tz_localize("UTC") if v.dtype.kind == "M" else pd.Series(v) for v in values
    ]
    return Raw(path, list(names), cells, list(map(bare, units)), record=Record({}, clock))


def _some(tables: list[Raw], path: str) -> list[Raw]:
    if not tables:
        raise InputError(f"{path}: has no channel with values over time.")
    return tables
