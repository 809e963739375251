"""Fresh grease churns until the balls have pushed it aside, so its extra friction decays.

How far that has gone is an integral over the duty. The host adds it to the inputs, which are linear
between knots; revolutions are not, but they differ from ½ · time · pace by something that is.
"""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from thermojax.bearing.friction_tables import RunIn
from thermojax.network.terms import Values

BY_TIME = ("run_in.running_s",)
BY_REVOLUTIONS = "run_in.linear_part", "run_in.clock_s", "run_in.pace"
_TURNING_RPM = 1.0  # a tachometer at rest seldom reads exactly zero
_LONG_AGO = 1e30


def inputs(table: RunIn) -> tuple[str, ...]:
    """None while it is off, since a duty's cycles are replayed only if their inputs repeat."""
    return BY_TIME if table.time_s else BY_REVOLUTIONS if table.revolutions else ()


def history(names: tuple[str, ...], time: np.ndarray, speed_rpm: np.ndarray) -> np.ndarray:
    """The inputs of those names at each knot. The speed is zero in a log's holes."""
    lengths, pace = np.diff(time), np.abs(speed_rpm) / 60
    if names == BY_TIME:
        turning = np.maximum(pace[:-1], pace[1:]) >= _TURNING_RPM / 60
        return np.append(0, np.cumsum(lengths * turning))[:, None]
    ends = pace[:-1] + pace[1:]
    reversing = speed_rpm[:-1] * speed_rpm[1:] < 0
    mean = np.divide(pace[:-1] ** 2 + pace[1:] ** 2, ends, out=ends.copy(), where=reversing) / 2
    revolutions = np.append(0, np.cumsum(lengths * mean))
    return np.column_stack([revolutions - time * pace / 2, time, pace])


def finished(names: tuple[str, ...]) -> np.ndarray:
    """The inputs of those names in a steady state."""
    return _LONG_AGO * (np.arange(len(names)) == 0)


def total(row: Any) -> Any:
    """The running time or the revolutions, from those inputs."""
    return row[0] if len(row) == 1 else row[0] + row[1] * row[2] / 2


def by_time(values: Values) -> dict[str, Array]:
    return _factor(values, values[BY_TIME[0]] / values["friction.run_in.time_s"])


def by_revolutions(values: Values) -> dict[str, Array]:
    linear_part, clock, pace = (values[name] for name in BY_REVOLUTIONS)
    revolutions = linear_part + clock * pace / 2
    return _factor(values, revolutions / values["friction.run_in.revolutions"])


def of_viscous(values: Values) -> dict[str, Array]:
    return {"viscous_torque": values["run_in"] * values["viscous_torque"]}


def of_all(values: Values) -> dict[str, Array]:
    parts = "viscous_torque", "load_torque", "shape.seal_torque"
    return {part: values["run_in"] * values[part] for part in parts}


def _factor(values: Values, age: Array) -> dict[str, Array]:
    return {"run_in": 1 + values["friction.run_in.extra"] * jnp.exp(-age)}
