"""How fast a bearing may turn for ever without passing a temperature."""

from typing import Any

import numpy as np
import pandas as pd

from thermojax.bearing.clearance import thermal_loss
from thermojax.case.build import network_of
from thermojax.case.guards import check_temperatures
from thermojax.case.inputs import get_input_names
from thermojax.case.tables import BearingTables, RollingTables
from thermojax.core.model import TOLERANCE_K, Model
from thermojax.network.schema import checked
from thermojax.runtime.errors import InputError, suggest
from thermojax.runtime.progress import progress
from thermojax.runtime.tracing import reject_tracers
from thermojax.studies.grid import Conditions, build_condition_table, resolve_names
from thermojax.studies.region_sensors import RINGS, add_region_sensors

# Mean diameter [mm] times r/min, which few bearings ever reach.
_TOP_WITH_GREASE, _TOP_WITH_OIL = 1e6, 2e6
_SPEEDS = 32  # tried for each condition, in each of two rounds
_MAX_CONDITIONS = 10_000
_JUMP = 0.1  # of the allowed rise; a smooth curve gains under 0.03 between the closest speeds


@reject_tracers
@progress("Searching")
def permissible_speed(
    model: Model,
    limit_C: float,
    conditions: Conditions | None = None,
    *,
    at: str | None = None,
    max_rpm: float | None = None,
    tolerance: float = TOLERANCE_K,
) -> pd.DataFrame:
    """For each condition, the speed up to which the steady temperature stays within a limit.

    Parameters
    ----------
    conditions : Inputs other than the speed, and any parameters by dotted key. A mapping stands
        for every combination of its values, and a DataFrame for its rows.
    at : The sensor, region or lumped node that the limit is for. The default is the outer ring,
        or a sliding bearing's thermocouple.
    max_rpm : Where the search ends. The default is a million over the mean diameter in mm with
        grease, and twice that with oil.

    Returns
    -------
    The conditions, with `permissible_rpm`, the `temperature_C` there, and what it is `limited_by`:
    "temperature"; "no stable steady state", where just above that speed the temperature runs away
    or leaps past the limit; "max_rpm"; or "too hot at rest", with NaN for the speed. A rolling
    bearing also gets `ring_difference_K` and `clearance_loss_um` at that speed.
    """
    tables = model.case.tables
    if not isinstance(tables, BearingTables):
        raise InputError(f"{model.case.source}: has no [bearing], so it has no speed to limit.")
    limit_C = _number("the limit", limit_C, -100, 1000)
    top = _usual_top(tables) if max_rpm is None else _number("max_rpm", max_rpm, 1e-3, 1e6)
    table = build_condition_table(conditions, _MAX_CONDITIONS).reset_index(drop=True)
    if {"speed_rpm", "operation.speed_rpm", get_input_names(model.case).get("speed_rpm")} & {
        *table
    }:
        raise InputError("the speed is what is sought. Leave it out of the conditions.")
    points = resolve_names(model.case, table.assign(speed_rpm=0.0))
    speed_name = points.columns[-1]

    at = _place(model, at)
    rings = RINGS if isinstance(tables, RollingTables) else ()
    model, names = add_region_sensors(model, rings if at in tables.sensors else (at, *rings))
    names = [at, *names] if at in tables.sensors else names
    notes: list[str] = []

    def solve(speeds: np.ndarray) -> np.ndarray:
        """(condition, speed, the speed and then each of `names`)."""
        trials = points.loc[points.index.repeat(_SPEEDS)]
        trials = trials.assign(**{speed_name: speeds.ravel()})
        solved = model.steady_many(trials.reset_index(drop=True), tolerance=tolerance)
        notes[:] = solved.attrs["input_notes"]
        return np.dstack([speeds, solved[names].to_numpy().reshape(*speeds.shape, -1)])

    # Heat need not rise with speed, so scan for the first crossing before closing in on it.
    scan = np.append(0, np.geomspace(top / 1000, top, _SPEEDS - 1))
    wide = solve(np.tile(scan, (len(points), 1)))
    ends = _bracket(wide, limit_C)
    close = solve(np.linspace(ends[0][:, 0], ends[1][:, 0], _SPEEDS, axis=1))
    close[:, 0], close[:, -1] = ends  # solved again, they might land on the limit's other side
    below, above = _bracket(close, limit_C)

    rest, gain = wide[:, 0, 1], above[:, 1] - below[:, 1]
    reason = np.select(
        [
            ~(rest <= limit_C),
            above[:, 1] <= limit_C,
            gain <= np.maximum(_JUMP * (limit_C - rest), 1),
        ],
        ["too hot at rest", "max_rpm", "temperature"],
        "no stable steady state",
    )
    crosses = reason == "temperature"
    share = (limit_C - below[crosses, 1]) / gain[crosses]
    below[crosses] += share[:, None] * (above - below)[crosses]
    speed, temperature, *parts = below.T
    answer = table.assign(
        permissible_rpm=np.where(rest <= limit_C, speed, np.nan),
        temperature_C=temperature,
        limited_by=reason,
    )
    if isinstance(tables, RollingTables):
        answer["ring_difference_K"] = parts[0] - parts[2]
        answer["clearance_loss_um"] = thermal_loss(tables.bearing, *parts)
    answer.attrs = {
        "kind": "speeds",
        "conditions": list(table),
        "at": at,
        "limit_C": limit_C,
        "notes": (*notes, *check_temperatures(model.case, np.nan_to_num(below[:, 1:]))),
    }
    return answer


def _usual_top(tables: BearingTables) -> float:
    greased = isinstance(tables, RollingTables) and tables.lubricant.method == "grease"
    mean_diameter = (tables.geometry.bore + tables.geometry.outside) / 2
    return float(f"{(_TOP_WITH_GREASE if greased else _TOP_WITH_OIL) / mean_diameter:.3g}")


def _place(model: Model, at: str | None) -> str:
    tables, mesh = model.case.tables, model.mesh
    thermometers = [name for name, sensor in tables.sensors.items() if not sensor.quantity]
    known = [*thermometers, *mesh.volumes, *mesh.surfaces, *network_of(model.case, mesh).lumps]
    if at is None:
        return next(name for name in ("outer_ring", "thermocouple", "shell") if name in known)
    if at not in known:
        raise InputError(f"there is no temperature {at!r} to limit. {suggest(at, known)}")
    return at


def _bracket(trials: np.ndarray, limit_C: float) -> tuple[np.ndarray, np.ndarray]:
    """Each condition's first trial that fails and the one before it, or twice its last."""
    passed = np.cumprod(trials[..., 1] <= limit_C, axis=1).sum(1)
    rows = np.arange(len(trials))
    return trials[rows, (passed - 1).clip(0)], trials[rows, passed.clip(max=_SPEEDS - 1)]


def _number(name: str, value: Any, low: float, high: float) -> float:
    try:
        return checked(value, low, high)
    except ValueError as error:
        raise InputError(f"{name} {error}") from None
