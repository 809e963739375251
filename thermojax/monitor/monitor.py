"""The condition monitor that a user holds."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from thermojax.core.report_mixin import ReportMixin
from thermojax.logs.columns import notes
from thermojax.logs.masks import is_stuck
from thermojax.logs.read import Log, find, read_log
from thermojax.monitor.check import Check
from thermojax.monitor.dynamic import DynamicReference
from thermojax.monitor.envelope import Envelope, are_temperatures
from thermojax.monitor.file_formats import MONITOR_FORMAT
from thermojax.monitor.limits import Limits
from thermojax.monitor.parameters import Fitted, MonitorParameters
from thermojax.monitor.reference import Reference, Trial
from thermojax.monitor.rows import Feed, Rows, column_names, find_speed_indices, usual_interval
from thermojax.monitor.simulated import SimulatedReference, inputs_of
from thermojax.monitor.steady import SteadyReference
from thermojax.monitor.stream import Stream
from thermojax.monitor.track import Track
from thermojax.runtime.archive import compute_checksum
from thermojax.runtime.errors import InputError
from thermojax.runtime.files import PathLike
from thermojax.runtime.progress import progress

if TYPE_CHECKING:
    from thermojax.core.model import Model

FALSE_ALARM_RATE, MARGIN_K = 0.005, 2.0
_FEWEST_ROWS, _MOST_INPUTS = 30, 40


class Monitor(MonitorParameters, ReportMixin):
    """Expects a bearing's temperature from how the machine runs, and judges its sensor against it.

    Make one with `fit` or `load`. It never changes: checking teaches it nothing.

    >>> speed = np.random.default_rng(0).uniform(500, 3000, 100).repeat(20)
    >>> log = pd.DataFrame({"time_s": 600.0 * np.arange(2000), "speed_rpm": speed})
    >>> log["bearing_C"] = 20 + 0.02 * log.speed_rpm.ewm(span=5).mean()
    >>> monitor = Monitor.fit(log[:1500], "bearing_C", ["speed_rpm"])
    >>> log.loc[1800:, "bearing_C"] += 5
    >>> monitor.check(log[1500:]).alarms[["start_s", "size_K"]].round().to_numpy().tolist()
    [[1080000.0, 5.0]]
    """

    KIND = "monitor"

    @classmethod
    def fit(
        cls,
        logs: Log | Sequence[Log],
        target: str,
        inputs: Sequence[str] | str = (),
        *,
        reference: "str | Model" = "dynamic",
        false_alarm_rate: float = FALSE_ALARM_RATE,
        margin_K: float = MARGIN_K,
        persistence_s: float | None = None,
        read: Mapping[str, Any] | None = None,
    ) -> Self:
        """Learn what is normal from logs of the healthy machine.

        Parameters
        ----------
        logs : One log, or a list of logs of the same machine.
        target : The column of the monitored temperature [°C].
        inputs : The columns that drive it. A `Model` brings its own.
        reference : "dynamic" follows transients. "steady" is the engine paper's SVR, and judges
            only settled rows. A calibrated `Model` with `target` as a sensor is simulated.
        false_alarm_rate : The share of held-out healthy rows that may lie above the band.
        margin_K : The band's least half-width.
        persistence_s : How long overheating must last. The default is six rows, from 60 s to 1 h.
        read : Keywords of `read_log`, such as `columns`, for these logs and those checked later.
        """
        _check_settings(reference, false_alarm_rate, margin_K, persistence_s)
        read = dict(read or {})
        if not isinstance(reference, str):
            table = reference.case.log_table
            read = table.model_dump(exclude={"holes"}, exclude_defaults=True) | read
        frames = [read_log(log, **read) for log in (logs if isinstance(logs, list) else [logs])]
        if not frames:
            raise InputError("there is no log to fit on. Give at least one.")
        names = _input_names(inputs, reference, frames[0])
        columns = [find(frames[0], name) or name for name in (target, *names)]
        if len(set(columns)) < len(columns):
            raise InputError(
                f"{max(columns, key=columns.count)!r} is given twice. Name each input once, and "
                "not the target: the expected value would follow the sensor that it is to check."
            )
        speed_indices = find_speed_indices(frames[0], names)
        runs = [Rows.of(frame, target, names, speed_indices) for frame in frames]
        with progress("Fitting", 3, "stages") as report:
            feed = _feed(runs, target, names, speed_indices, are_temperatures(frames[0], names))
            report(1)
            chosen: DynamicReference | SteadyReference | SimulatedReference
            if reference == "dynamic":
                from thermojax.monitor.regression import fit_dynamic

                chosen, trial = fit_dynamic(feed, runs)
            elif isinstance(reference, str):
                chosen, trial = SteadyReference.fit(feed, runs)
            else:
                chosen, trial = SimulatedReference.of(reference, target, names, feed.envelope), None
            report(2)
            residuals, readings, track = _replay(feed, chosen, runs)
        if is_stuck(readings[:, None], np.vstack([run.inputs for run in runs])):
            raise InputError(
                f"{target!r} reads {readings[0]:g} throughout while the inputs change, so there is "
                "nothing to learn. Check that the sensor is connected, and that this is its column."
            )
        trial = trial or Trial(residuals, np.ones(len(residuals)))  # a model is not fitted here
        interval = usual_interval([run.time[np.isfinite(run.readings)] for run in runs])
        limits = Limits.of(
            trial,
            residuals,
            readings,
            rise_K=feed.envelope.rise_K,
            interval_s=interval,
            false_alarm_rate=false_alarm_rate,
            margin_K=margin_K,
            persistence_s=persistence_s,
        )
        fitted = Fitted(
            len(readings),
            len(readings) * interval / 3600,
            float(np.sqrt(np.mean(trial.errors**2))),
            float(readings.std()),
            false_alarm_rate,
            float(runs[-1].time[0]),
            float(runs[-1].time[-1]),
            track,
            tuple(note for frame in frames for note in notes(frame, [target, *names])),
        )
        monitor = cls(target, names, feed, chosen, limits, fitted, json.dumps(read))
        return replace(monitor, fingerprint=compute_checksum(*MONITOR_FORMAT.encode(monitor)))

    def check(self, log: Log) -> Check:
        """Judge each row of a whole log."""
        return self.stream().check(log)

    def stream(self, saved: PathLike | None = None) -> Stream:
        """For a log in pieces: from its start, or from where `Stream.save` left it."""
        return Stream(self, saved)

    def save(self, path: PathLike) -> None:
        """Write one zip file of arrays and JSON."""
        if isinstance(self.reference, SimulatedReference) and not self.reference.case:
            raise InputError(
                f"{path}: cannot hold this monitor, because its model has a mesh or a function "
                "that is in no file, or a mesh file that has changed since it was read. Give the "
                "model a mesh file, and a built-in friction law."
            )
        MONITOR_FORMAT.save(path, self)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read what `save` wrote. It runs no code from the file."""
        return MONITOR_FORMAT.load(path, cls)

    def __repr__(self) -> str:
        return "\n".join([*self.account, *(f"Note: {note}" for note in self.fitted.notes)])

    @property
    def account(self) -> list[str]:
        """What it is, in words."""
        limits, fitted = self.limits, self.fitted
        kind = (
            "The model's RMSE is"
            if isinstance(self.reference, SimulatedReference)
            else "Held-out RMSE"
        )
        temperatures = ", ".join(compress(self.inputs, self.feed.envelope.is_temperature))
        speeds = ", ".join(self.inputs[index] for index in self.feed.speed_indices)
        return [
            f"Monitor of {self.target} from {', '.join(self.inputs) or 'no input'}.",
            f"Inputs taken as temperatures: {temperatures or 'none'}. The others are loads."
            + (f" The sign of {speeds} is ignored." if speeds else ""),
            f"Fitted on {fitted.rows:,} rows ({fitted.hours:,.1f} h). {kind} "
            f"{fitted.rmse_K:.2f} K; the mean reading has {fitted.mean_rmse_K:.2f} K.",
            f"The band reaches {limits.usual_band_K:.1f} K above the expected value at a "
            f"familiar point, for a false-alarm rate of at most {fitted.false_alarm_rate:.2%}.",
            f"An alarm needs {limits.persistence_s:g} s above it, or as long after a quick "
            f"rise of {limits.shift_K:.1f} K.",
        ]


def _check_settings(
    reference: object, false_alarm_rate: float, margin_K: float, persistence_s: float | None
) -> None:
    if reference not in ("dynamic", "steady") and not hasattr(reference, "simulate"):
        raise InputError(f"reference is {reference!r}. Choose 'dynamic', 'steady' or a Model.")
    if not 1e-6 <= false_alarm_rate <= 0.25:
        raise InputError(
            f"the false-alarm rate is {false_alarm_rate:g}. Give a share of rows from 1e-6 to 0.25."
        )
    if not 0 <= margin_K <= 1000:
        raise InputError(f"the margin is {margin_K:g} K. Give one from 0 to 1000.")
    if persistence_s is not None and not 0 < persistence_s < np.inf:
        raise InputError(f"the persistence is {persistence_s:g} s. Give a time above 0.")


def _input_names(
    inputs: Sequence[str] | str, reference: "str | Model", log: pd.DataFrame
) -> tuple[str, ...]:
    names = column_names(inputs)
    if not isinstance(reference, str):
        read = inputs_of(reference, log)
        if names and set(names) != set(read):
            raise InputError(f"the case's inputs are {', '.join(read)}. Name those, or none.")
        return read
    if not 0 < len(names) <= _MOST_INPUTS:
        raise InputError(
            f"there are {len(names)} inputs. Name 1 to {_MOST_INPUTS} columns that drive the "
            "temperature, such as speed, load and ambient."
        )
    return names


def _feed(
    runs: Sequence[Rows],
    target: str,
    names: Sequence[str],
    speed_indices: list[int],
    is_temperature: np.ndarray,
) -> Feed:
    inputs = np.vstack([run.inputs for run in runs])
    readings = np.concatenate([run.readings for run in runs])
    counts = np.isfinite(np.column_stack([readings, inputs])).sum(0)
    for name, count in zip((target, *names), counts, strict=True):
        if count < _FEWEST_ROWS:
            raise InputError(
                f"{name!r} has {count} usable values, and a fit needs {_FEWEST_ROWS} or more. "
                "Give a longer log, with temperatures in °C."
            )
    sample_times = [[run.time[mask] for mask in np.isfinite(run.inputs).T] for run in runs]
    intervals = list(map(usual_interval, zip(*sample_times, strict=True)))
    interval = usual_interval([run.time for run in runs])
    feed = Feed(
        Envelope.of(is_temperature, inputs, readings), interval, np.array(intervals), speed_indices
    )
    parts = (part for run in runs for part in Track().operations(feed, run))
    count = sum((complete & np.isfinite(chunk.readings)).sum() for chunk, _, complete in parts)
    if count < _FEWEST_ROWS or np.isinf(interval):
        raise InputError(
            f"{count} rows have {target!r} and every input at once, and a fit needs {_FEWEST_ROWS} "
            "or more in a row. Leave out the input with the most empty cells."
        )
    return feed


def _replay(
    feed: Feed, reference: Reference, runs: Sequence[Rows]
) -> tuple[np.ndarray, np.ndarray, Track]:
    """The residuals and readings of the rows that have both, and where the last run ends."""
    parts = []
    for run in runs:
        track = Track()
        for chunk, expected in track.expectations(feed, reference, run):
            pairs = np.column_stack([chunk.readings - expected.value, chunk.readings])
            is_known = np.isfinite(pairs[:, 0] + expected.doubt)
            parts.append(pairs[is_known])
    residuals, readings = np.vstack(parts).T
    return residuals, readings, track
