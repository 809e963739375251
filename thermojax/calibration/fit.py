"""What a calibration gives back."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np
import pandas as pd

from thermojax.calibration.bands import predict
from thermojax.calibration.draws import draw, straight_axes
from thermojax.calibration.identifiability import Doubts, doubts, listed
from thermojax.calibration.next_tests import next_tests
from thermojax.calibration.records import Record
from thermojax.calibration.scores import compute_case_maes, failure, score_table, simulate_held_out
from thermojax.calibration.search import Found
from thermojax.calibration.unknowns import Z95, Unknowns
from thermojax.core.model import Model
from thermojax.core.report_mixin import ReportMixin
from thermojax.core.result import Result
from thermojax.logs.read import TIME, Log
from thermojax.network.terms import INITIAL, WARM_START
from thermojax.runtime.errors import InputError, SolveError, suggest
from thermojax.runtime.files import PathLike
from thermojax.runtime.progress import progress
from thermojax.solve.scope import solving


@dataclass(frozen=True, eq=False)
class Fit(ReportMixin):
    """A calibrated model, how well it follows its logs, and how far its values can be trusted.

    A value that is fitted per run appears in the tables once for each log, as "KEY in LOG".
    `errors`, `mae_K` and `scores` are for each log's own values and its estimated initial
    temperature. `case_scores` has what `simulate` gives with `model` and `models`.
    """

    KIND = "calibration"

    _unfitted: Model
    _found: Found
    _held_out: list[Record]
    _tolerance: float
    _notes: tuple[str, ...]

    @cached_property
    def values(self) -> dict[str, float]:
        """By dotted key. One that is per run is the mean over the runs, geometric if positive."""
        return self._values(self._found.position[self._unknowns.index].mean(0))

    @cached_property
    def model(self) -> Model:
        """With `values` in place, but for how each run started if that is per run."""
        starts = {INITIAL, WARM_START} & set(compress(self._unknowns.keys, self._unknowns.per_run))
        table = self._unfitted.case.tables.calibration.items()
        kept = {k: entry.model_dump(exclude_unset=True) for k, entry in table if k not in starts}
        model = self._unfitted.fitting(kept)
        return model.with_values({k: v for k, v in self.values.items() if k not in starts})

    @cached_property
    def models(self) -> dict[str, Model]:
        """By log, each with that run's own values."""
        places = self._found.position[self._unknowns.index]
        models = [self._unfitted.with_values(self._values(place)) for place in places]
        return dict(zip(self._unknowns.logs, models, strict=True))

    @property
    def starts(self) -> dict[str, float]:
        """Where the search began, by dotted key."""
        return dict(zip(self._unknowns.stated_keys, self._unknowns.start[0].tolist(), strict=False))

    @property
    def bounds(self) -> dict[str, tuple[float, float]]:
        """The lowest and the highest value, by dotted key."""
        ends = map(tuple, self._unknowns.bounds.tolist())
        return dict(zip(self._unknowns.stated_keys, ends, strict=False))

    @property
    def on_bounds(self) -> dict[str, str]:
        """ "lower" or "upper" for each value that ended on a bound."""
        is_weak = np.isin(self._unknowns.labels, self._doubts.weak)
        ignored = self._found.idle | (is_weak & self._unknowns.nuisance)
        return self._unknowns.on_bounds(np.where(ignored, 0.5, self._found.position))

    @property
    def logs(self) -> list[pd.DataFrame]:
        """As far as they were fitted."""
        return [record.log for record in self._found.records]

    @property
    def held_out(self) -> dict[str, pd.DataFrame]:
        """The logs that were only scored, by name."""
        return {record.name: record.log for record in self._held_out}

    @cached_property
    def simulated(self) -> list[pd.DataFrame]:
        """`time_s` and the fitted model's reading of each logged sensor, for each log."""
        used = self._found.surrogate.used
        names = np.array(self.model.sensors)[used].tolist()
        return [
            pd.DataFrame(np.column_stack([log[TIME], table[:, used]]), columns=[TIME, *names])
            for log, table in zip(self.logs, self._found.simulated, strict=True)
        ]

    @cached_property
    def results(self) -> list[Result]:
        """The fitted model's `simulate` of each log, with its fields, solved on first use."""
        pairs = zip(self._initialized_models, self.logs, strict=True)
        return [model.simulate(log, tolerance=self._tolerance) for model, log in pairs]

    @cached_property
    def errors(self) -> pd.DataFrame:
        """The model minus the readings, a column a sensor, indexed by the log's number and time."""
        frames = [
            pd.DataFrame(table - record.table, record.log[TIME], self.model.sensors)
            for record, table in zip(self._found.records, self._found.simulated, strict=True)
        ]
        return pd.concat(dict(enumerate(frames)), names=["log"]).dropna(axis=1, how="all")

    @property
    def mae_K(self) -> float:
        """Over all the temperatures that were fitted to."""
        return float(self._thermal_errors.mean())

    @property
    def max_error_K(self) -> float:
        """The largest error among those."""
        return float(self._thermal_errors.max())

    @property
    def history(self) -> np.ndarray:
        """The MAE [K] at each of the optimiser's trials, from the start on."""
        return self._found.history

    @cached_property
    def scores(self) -> pd.DataFrame:
        """For each log and sensor, fitted or held out, beside the MAE of the readings' median."""
        records = [*self._found.records, *self._held_out]
        held_out = [simulate_held_out(self.model, r, self._tolerance / 3) for r in self._held_out]
        tables = [*self._found.simulated, *held_out]
        return score_table(records, tables, self.model.sensors, len(self.logs))

    @cached_property
    def case_scores(self) -> pd.DataFrame:
        """By log, the MAE [K] of `simulate` over the temperature readings that count.

        `mae_K` is for `model`, the case that `save` writes. If values are per run, `own_mae_K` is
        for the log's case in `models`. Both start at the log's first reading, as `simulate` does.
        """
        fitted, tolerance = self._found.records, self._tolerance / 3
        records = [*fitted, *self._held_out]
        maes = compute_case_maes(self.model, records, None, tolerance)
        table = pd.DataFrame({"mae_K": maes}, pd.Index([r.name for r in records], name="log"))
        if self._unknowns.has_run_values:
            values = pd.DataFrame(map(self._values, self._found.position[self._unknowns.index]))
            maes = compute_case_maes(self._unfitted, fitted, values, tolerance)
            table["own_mae_K"] = pd.Series(maes, self._unknowns.logs)
        return table

    @cached_property
    def failure(self) -> str | None:
        """Why the values mean nothing, if they do not."""
        thermal = np.array(self.model.sensors)[self._found.surrogate.batch.readout.thermal]
        scores = self.scores[~self.scores.held_out & self.scores.sensor.isin(thermal)]
        simulated = np.vstack(self._found.simulated)[:, self._found.surrogate.used]
        return failure(scores, np.ptp(simulated, axis=0).max())

    @cached_property
    def intervals(self) -> pd.DataFrame:
        """Each value with its 95% interval, inside its bounds. NaN if the fit cannot be trusted."""
        return self._all_intervals[~self._unknowns.nuisance]

    @property
    def initial_temperatures(self) -> pd.DataFrame:
        """By log, the estimate [°C] with its 95% interval. Empty if the case states the start."""
        table = self._all_intervals[self._unknowns.nuisance]
        return table.set_axis(list(self._unknowns.logs[: len(table)]))

    @property
    def correlation(self) -> pd.DataFrame:
        """Between the fitted values."""
        labels, stated = self.intervals.index, ~self._unknowns.nuisance
        covariance = self._found.covariance[np.ix_(stated, stated)]
        sizes = np.sqrt(covariance.diagonal())
        return pd.DataFrame(covariance / np.outer(sizes, sizes), labels, labels)

    @property
    def confounded(self) -> list[tuple[str, ...]]:
        """Groups of values that the logs cannot separate."""
        return self._doubts.confounded

    @cached_property
    def next_tests(self) -> pd.DataFrame:
        """Further tests, best first, with how many times each narrows the values in doubt."""
        self._check_trusted()
        loose = np.isin(self._unknowns.labels, [*self._doubts.weak, *sum(self.confounded, ())])
        stated = ~self._unknowns.nuisance
        targets = loose & stated if loose[stated].any() else stated
        with solving(), progress("Trying further tests"):
            return next_tests(self._initialized_models[0], self._found, targets)

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """What was assumed, and what to doubt."""
        return tuple(dict.fromkeys([*self._notes, *self._warnings()]))

    def predict(self, log: Log, *, run: str | None = None, level: float = 0.95) -> pd.DataFrame:
        """Each sensor over a log, with `SENSOR_lower` and `SENSOR_upper` that should hold readings.

        The band joins the values' uncertainty and the residuals' scatter. Where values are per run,
        `run` names the log whose own to take; without it the band covers a new run.
        A fitted log starts at its estimated initial temperature, and any other as in `simulate`.
        """
        self._check_trusted()
        if not 0 < level < 1:
            raise InputError(f"level is {level:g}. Give a probability, such as 0.95.")
        if run is not None and run not in self.models:
            raise InputError(f"no log {run!r} was fitted. {suggest(str(run), self.models)}")
        model = self.model if run is None else self.models[run]
        with solving(), progress("Predicting"):
            rows = model.case.read_log(log)
            return predict(self._found, model, run, rows, level, self._tolerance / 3)

    def sample(self, count: int, seed: int = 0) -> pd.DataFrame:
        """Sets of values from the fit's spread, a column a key, ready for `Model.simulate_many`."""
        self._check_trusted()
        values = draw(self._found, self._axes, count, np.random.default_rng(seed))
        return pd.DataFrame(values, columns=self._unknowns.keys)[
            list(self.model.case.tables.calibration)
        ]

    def save(self, path: PathLike) -> None:
        """Write the case again, with the fitted values in place."""
        self.model.save(path)

    @property
    def summary(self) -> pd.DataFrame:
        """`intervals` and the estimated initial temperatures, with each value's bounds."""
        table = self._all_intervals.set_axis(["start", "fitted", "95% from", "to"], axis=1)
        bounds = self._unknowns.bounds[self._unknowns.key_of]
        return table.dropna(axis=1).assign(bounds=["{:g} to {:g}".format(*b) for b in bounds])

    @property
    def account(self) -> list[str]:
        """How well it fits, in words."""
        solver = (
            f"Estimated solver error {self._found.error:.2g} K, after {len(self.history)} trials."
        )
        if not (count := self._thermal_errors.count()):
            return [solver]
        errors = (
            f"MAE {self.mae_K:.3f} K and largest error {self.max_error_K:.2f} K on the "
            f"{count:,} readings fitted ({self.history[0]:.3f} K on average at the start)."
        )
        conditions = ["own values"] * self._unknowns.has_run_values
        conditions += [f"estimated {INITIAL}"] * self._unknowns.estimates_initial
        if not conditions:
            return [errors, solver]
        case_maes = [f"{mae:.3f} K on {log}" for log, mae in self.case_scores.mae_K.items()]
        return [
            f"Simulating the fitted case gives MAE {listed(case_maes)}.",
            f"With each log's {' and '.join(conditions)}: {errors}",
            solver,
        ]

    def __str__(self) -> str:
        lines = [f"The fit has failed: {self.failure}", ""] if self.failure else []
        lines += [self.summary.to_string(float_format="{:.5g}".format), ""]
        if len(self.scores) > 1:
            lines += [self.scores.to_string(index=False, float_format="{:.3f}".format), ""]
        return "\n".join([*lines, *self.account, *(f"Note: {note}" for note in self.notes)])

    __repr__ = __str__

    @property
    def _unknowns(self) -> Unknowns:
        return self._found.unknowns

    @cached_property
    def _all_intervals(self) -> pd.DataFrame:
        unknowns, position = self._unknowns, self._found.position
        half_widths = Z95 * np.sqrt(self._found.covariance.diagonal())
        nan_if_invalid = np.nan if self.failure or not self._found.settled else 0
        columns = {
            "start": unknowns.flatten(unknowns.start),
            "fitted": unknowns.entries(position),
            "lower": unknowns.entries(position - half_widths) + nan_if_invalid,
            "upper": unknowns.entries(position + half_widths) + nan_if_invalid,
        }
        return pd.DataFrame(columns, index=unknowns.labels)

    @cached_property
    def _initialized_models(self) -> list[Model]:
        """`models`, each with its log's estimated initial temperature."""
        initials = self.initial_temperatures.fitted
        return [
            model.with_values({INITIAL: initials[log]}) if log in initials else model
            for log, model in self.models.items()
        ]

    @cached_property
    def _doubts(self) -> Doubts:
        found = self._found
        half_widths = Z95 * np.sqrt(found.uncertainty.covariance().diagonal())
        notable = self._unknowns.notable(found.position)
        return doubts(found.misfit, self._unknowns.labels, notable, half_widths)

    @cached_property
    def _axes(self) -> np.ndarray:
        with solving(), progress("Drawing values"):
            return straight_axes(self._found)

    @property
    def _thermal_errors(self) -> pd.Series:
        sensors = self.model.case.tables.sensors
        thermal = [name for name in self.errors if not sensors[name].quantity]
        return pd.Series(np.abs(self.errors[thermal].to_numpy(float)).ravel())

    def _values(self, place: np.ndarray) -> dict[str, float]:
        values = self._unknowns.value(place)
        rounded = np.clip([float(f"{value:.7g}") for value in values], *self._unknowns.bounds.T)
        return dict(zip(self._unknowns.stated_keys, rounded.tolist(), strict=False))

    def _check_trusted(self) -> None:
        if self.failure:
            raise SolveError(f"the fit has failed: {self.failure}")

    def _warnings(self) -> Iterator[str]:
        for label, side in self.on_bounds.items():
            yield f"{label} ended on its {side} bound: widen it, or other physics may be at work."
        labels = np.array(self._unknowns.labels)
        idle = labels[self._found.idle & ~self._unknowns.nuisance].tolist()
        for label in idle:
            yield f"the readings do not depend on {label}, so it was left at its start."
        if not self._found.settled:
            yield "the search did not settle, so these are its best values, with no intervals."
        if not self.failure:
            silent = {*idle, *labels[self._unknowns.nuisance]}
            weak = [label for label in self._doubts.weak if label not in silent]
            yield from self._doubts._replace(weak=weak).sentences()
