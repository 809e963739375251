"""Which further test would tell the most, by simulating a few on the fitted model."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from thermojax.calibration.identifiability import RESOLUTION_K, blur
from thermojax.calibration.misfit import Misfit
from thermojax.calibration.search import Found
from thermojax.calibration.surrogate import Surrogate
from thermojax.case.case import Case
from thermojax.case.scenario import Scenario
from thermojax.core.model import Model
from thermojax.logs.drive import JUMP_S
from thermojax.solve.system import Duty

_SPEED, _RADIAL, _AXIAL = "operation.speed_rpm", "operation.radial_load_N", "operation.axial_load_N"
_RATING = "bearing.static_rating_N"
_STATIC_SAFETY_FACTOR = 2
_MAX_TEMPERATURE_C = 120  # of standard rings, and of a polyamide cage
_SPEED_FACTORS = 1.0, 0.7, 0.5, 0.3  # tried in turn, until the sweeps are within that temperature
_OUT_OF_REACH = ("balls",), ("cage",), ("grease",)  # of a rig's sensors
_LONGEST_STAGE_S = 3600
_ROWS = 100  # in a stage
_TORQUE_RESOLUTION = 0.02  # of the largest


def next_tests(model: Model, found: Found, loose: np.ndarray) -> pd.DataFrame:
    """Each candidate, with how much it narrows the `loose` entries and which it determines."""
    unknowns, misfit = found.unknowns, found.misfit
    log = int(np.argmax([np.nanmax(np.ptp(table, axis=0)) for table in found.simulated]))
    batch = model.batch([found.records[log].log], unknowns.keys, spares=True)
    (run,), thermal = batch.runs, batch.readout.thermal
    for speed_factor in _SPEED_FACTORS:
        longer = dict(_build_extensions(run, model.case, speed_factor))
        extended = replace(batch, runs=[run, *longer.values()])
        position: np.ndarray = found.position[unknowns.index[log]]
        place = np.tile(position, (len(extended.runs), 1))
        surrogate = Surrogate(extended, unknowns, thermal, place, like=found.surrogate)
        tables = surrogate.linearised(place)
        # Stage ends only: the heat that the log leaves behind is not a sweep's doing.
        overheating = [
            name
            for name, table in list(zip(longer, tables[1:], strict=True))[1:]
            if not table[_ROWS - 1 :: _ROWS, 0, thermal].max() <= _MAX_TEMPERATURE_C
        ]
        if not overheating:
            break
    scales = np.where(
        thermal, 1, RESOLUTION_K / _TORQUE_RESOLUTION / (tables[0][:, 0].max(0) + 1e-30)
    )
    same, *others = (table[:, 1:].swapaxes(1, 2) * scales[:, None] for table in tables)

    logged = np.zeros(len(thermal), bool)
    logged[: found.records[log].table.shape[1]] = np.isfinite(found.records[log].table).any(0)
    added = {
        name: slopes[:, logged]
        for name, slopes in zip(longer, others, strict=True)
        if name not in overheating
    }
    for channel in np.flatnonzero(~logged):
        name = batch.readout.names[channel]
        if name in model.sensors and model.case.tables.sensors[name].mean in _OUT_OF_REACH:
            continue
        spare_place = thermal[channel] and name not in model.sensors
        added[f"a sensor on {name}" if spare_place else f"a log of {name}"] = same[:, [channel]]

    notable, before = unknowns.notable(found.position), blur(misfit)
    rows = []
    for name, slopes in added.items():
        index = np.vstack([misfit.index, misfit.index[log]])
        after = blur(Misfit([], [*misfit.slopes, slopes], index, []))
        # Past a factor of some tens, a value is simply unknown.
        gains = np.minimum(before, 40 * notable) / np.minimum(after, 40 * notable)
        determined = np.array(unknowns.labels)[loose & (after <= notable) & (before > notable)]
        rows.append((name, np.exp(np.log(gains[loose].clip(1)).mean()), tuple(determined.tolist())))
    table = pd.DataFrame(rows, columns=["test", "narrows_by", "determines"])
    return table.sort_values("narrows_by", ascending=False, ignore_index=True)


def _build_extensions(
    run: Scenario, case: Case, speed_factor: float
) -> Iterator[tuple[str, Scenario]]:
    """Yield the run with a cool-down appended, then with each sweep. Rows are the added stages'."""
    time, inputs = run.duty
    length = min(time[-1], _LONGEST_STAGE_S)
    duration = f"{length / 60:.2g} min"

    def append_stages(stages: list[np.ndarray]) -> Scenario:
        within = np.linspace(JUMP_S, length, _ROWS)
        added = time[-1] + (length * np.arange(len(stages))[:, None] + within).ravel()
        duty = Duty(np.r_[time, added], np.vstack([inputs, np.repeat(stages, _ROWS, axis=0)]))
        return replace(run, duty=duty, clock=added, knots=len(time) + np.arange(len(added)))

    yield f"a cool-down of {duration} at standstill", append_stages([np.append(inputs[-1, :-1], 0)])
    point = _choose_operating_point(case, inputs, speed_factor)
    values = case.numbers | point
    if _compute_static_load(values) > values.get(_RATING, np.inf):  # a load is fixed in the case
        return
    for key, factors, name in [
        (_RADIAL, (0.25, 1), f"a load sweep at {values.get(_SPEED, 0):.0f} r/min"),
        (_SPEED, (0.3, 0.65, 1), f"a speed sweep under {values.get(_RADIAL, 0):.0f} N"),
    ]:
        if point.get(key):
            levels = [factor * point[key] for factor in factors]
            stages = [
                np.r_[[*(point | {key: v}).values()], inputs[-1, len(point) :]] for v in levels
            ]
            listing = f"{key.partition('.')[2]} = {', '.join(f'{v:.0f}' for v in levels)}"
            yield f"{name}, {duration} each at {listing}", append_stages(stages)


def _choose_operating_point(
    case: Case, inputs: np.ndarray, speed_factor: float
) -> dict[str, float]:
    """Return each input's highest value in a sweep, by dotted key.

    That is its upper quartile in the log, which the rig has shown that it can sustain. The loads
    are scaled down to `_STATIC_SAFETY_FACTOR`.
    """
    point = {
        key: np.quantile(np.abs(column) if key in (_SPEED, _RADIAL, _AXIAL) else column, 0.75)
        for key, column in zip(case.columns, inputs.T, strict=False)
    }
    max_load = case.numbers.get(_RATING, np.inf) / _STATIC_SAFETY_FACTOR
    load_factor = 1 / max(1, _compute_static_load(case.numbers | point) / max_load)
    factors = {_SPEED: speed_factor, _RADIAL: load_factor, _AXIAL: load_factor}
    return {key: factors.get(key, 1) * value for key, value in point.items()}


def _compute_static_load(values: dict[str, float]) -> float:
    """Return an upper bound on the equivalent static load P0 of each bearing type [N]."""
    radial, axial = (abs(values.get(key, 0)) for key in (_RADIAL, _AXIAL))
    return max(radial, 0.6 * radial + 0.5 * axial, axial)
