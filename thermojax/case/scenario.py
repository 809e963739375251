"""A case and a log together: everything that one run needs besides the mesh. Host side."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from thermojax.case.build import parameters_of, with_history
from thermojax.case.case import Case
from thermojax.case.channels import is_active
from thermojax.case.guards import validate_inputs
from thermojax.case.inputs import InputSeries, parse_log
from thermojax.logs.drive import JUMP_S
from thermojax.logs.read import TIME, Log, source
from thermojax.network.terms import INITIAL, WARM_START
from thermojax.runtime.errors import InputError
from thermojax.solve.system import Duty

_SETTLING_S = 1e7  # before a warm start
_HOTTEST_START_K = 250  # of a bearing, over its surroundings


@dataclass(frozen=True, eq=False)
class Scenario:
    theta: np.ndarray  # for steady states, a row for each
    names: tuple[str, ...]  # in θ
    duty: Duty  # whose time is 0 at the first row
    clock: np.ndarray  # `time_s` of each row
    knots: np.ndarray  # the duty's knot for each row
    initial_slopes: dict[str, float]  # how the initial temperature follows other values
    notes: tuple[str, ...]
    log: pd.DataFrame

    @property
    def initial(self) -> float:
        return float(self.theta.flat[0])

    def rows_near(self, times: np.ndarray) -> np.ndarray:
        position = np.interp(times, self.clock, np.arange(len(self.clock)))
        return np.unique(np.rint(position).astype(int))

    def get_parameter_indices(self, keys: Sequence[str]) -> list[int]:
        return [self.names.index(key) for key in keys]

    def directions(self, keys: Sequence[str]) -> np.ndarray:
        """(key, parameter): how θ moves with each key."""
        directions = np.eye(len(self.theta))[self.get_parameter_indices(keys)]
        if INITIAL not in keys:
            directions[:, 0] = [self.initial_slopes.get(key, 0) for key in keys]
        return directions

    def theta_at(self, keys: Sequence[str], values: np.ndarray) -> np.ndarray:
        """θ for other values of the keys; a row for each row of `values`."""
        indices = self.get_parameter_indices(keys)
        theta = self.theta + (values - self.theta[indices]) @ self.directions(keys)
        theta[..., indices] = values  # without the rounding
        return theta


def build_scenario(
    case: Case, log: Log | InputSeries | None, history: float | None = None
) -> Scenario:
    """`history` is the run-in that lies behind a run which goes on from an earlier one's state."""
    series, values = parse_log(case, log), parameters_of(case)
    inputs = with_history(case, _stack_inputs(case, series), series.time, history or 0.0)
    duty, knots = Duty(series.time, inputs), series.knots
    if warm := history is None and is_active(case, WARM_START):
        settled_inputs = np.append(inputs[0, :-1], -1)
        before = np.tile(settled_inputs, (2, 1))
        duty = Duty(np.r_[-_SETTLING_S, -JUMP_S, duty.time], np.vstack([before, inputs]))
        knots = knots + len(before)

    slopes, notes = {}, []
    start = values | {key: column[0] for key, column in series.columns.items()}
    if np.isnan(values[INITIAL]) and series.first_readings and not warm:
        reading, ambient_key = np.mean([*series.first_readings.values()]), case.tables.AMBIENT
        if ambient_key and reading > start[ambient_key] + _HOTTEST_START_K:
            raise InputError(
                f"{source(series.log)}: the first reading is {reading:g} °C, in surroundings at "
                f"{start[ambient_key]:g} °C. If it is in kelvin, give its unit in "
                f"[log.columns]. If the bearing did start so hot, set {INITIAL}."
            )
        offsets = [f"sensors.{name}.offset_K" for name in series.first_readings]
        slopes = dict.fromkeys(offsets, -1 / len(offsets))
        values[INITIAL] = reading + sum(slope * values[key] for key, slope in slopes.items())
        if series.first_reading_row:
            notes.append(
                f"the run starts at its first reading, {reading:g} °C, which is only in data row "
                f"{series.first_reading_row + 1}. Set {INITIAL} if it started colder."
            )
    elif np.isnan(values[INITIAL]):
        key = _find_start_key(case, start, is_guess=warm or history is not None)
        values[INITIAL], slopes = start[key], {key: 1.0}
    return _create_scenario(case, series, values, duty, knots, slopes, notes)


def build_steady_scenario(
    case: Case, series: InputSeries, overrides: Mapping[str, np.ndarray] | None = None
) -> Scenario:
    """Each row of `series` is a steady state. `overrides` has a value for each, by dotted key."""
    values: dict[str, Any] = {**parameters_of(case), **(overrides or {})}
    if np.isnan(values[INITIAL]).any():
        known = values | series.columns
        values[INITIAL] = known[_find_start_key(case, known, is_guess=True)]
    values[INITIAL] = np.broadcast_to(values[INITIAL], series.time.shape)
    duty = Duty(series.time, with_history(case, _stack_inputs(case, series), None))
    return _create_scenario(case, series, values, duty, series.knots, {}, [])


def _stack_inputs(case: Case, series: InputSeries) -> np.ndarray:
    return np.column_stack([*(series.columns[key] for key in case.columns), series.running])


def _create_scenario(
    case: Case,
    series: InputSeries,
    values: dict[str, Any],
    duty: Duty,
    knots: np.ndarray,
    slopes: dict[str, float],
    notes: list[str],
) -> Scenario:
    notes = [*series.notes, *notes]
    for key, heading in series.unused_columns.items():
        value = np.max(values[key])
        notes.append(f"{key} is {value:g} in the case, so the log's {heading!r} is not used.")
    notes += validate_inputs(case, source(series.log), values | series.columns)
    theta = np.empty((*np.shape(values[INITIAL]), len(values)))
    for index, value in enumerate(values.values()):
        theta[..., index] = value
    clock = series.log[TIME].to_numpy()
    return Scenario(theta, tuple(values), duty, clock, knots, slopes, tuple(notes), series.log)


def _find_start_key(case: Case, values: Mapping[str, Any], is_guess: bool) -> str:
    """The key of the temperature to start from. A steady solve only needs a guess."""
    if case.ambient_key:
        return case.ambient_key
    keys = [key for key in values if key.endswith(".ambient_C")]
    if is_guess:
        keys += [key for key in values if key.endswith(".temperature_C")]
        if not keys:
            raise InputError(
                f"{case.source}: heat cannot leave this model, so it has no steady state. "
                "Give it convection, radiation or a fixed temperature."
            )
    if is_guess or len({values[key] for key in keys}) == 1:
        return keys[0]
    found = "several ambient temperatures" if keys else "no ambient temperature"
    raise InputError(f"{case.source}: has {found} to start from. Set {INITIAL} at its top.")
