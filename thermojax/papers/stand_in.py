"""A simulated rig, which stands in for the e-drive paper's, at that paper's conditions.

It has SKF's friction, a fan that turns with the shaft, a bare housing and a noisy, lagging sensor.
The case that is calibrated to it has Palmgren's friction and still air, so it cannot be right.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from thermojax.core.model import Model
from thermojax.logs.cycle import duty_cycle

TARGET = "outer_ring_C"
DURATION_S, ROW_S, NOISE_K = 7200, 6, 0.2
BEARING = {"bearing": {"designation": "6206-2RZ"}, "lubricant": {"name": "WT"}}
RIG: dict[str, Any] = BEARING | {
    "friction": {"model": "skf"},
    "housing": {"forced_coefficient": "fan", "emissivity": 0.2, "capacity_factor": 0.8},
    "mounting": {"conductance": 1.0, "heat_capacity": 3000, "ambient_conductance": 2},
    "shaft": {"cooling_factor": 0.5},
    "sensors": {TARGET: {"mean": "outer_seat", "lag_s": 5}},
}
CASE: dict[str, Any] = BEARING | {
    "sensors": {TARGET: {"mean": "outer_seat"}},
    "calibration": {
        "friction.f0": {"start": 1.75, "bounds": [0.05, 5]},
        "friction.f1": {"bounds": [0.0001, 0.005]},
        "housing.capacity_factor": {"bounds": [0.2, 5]},
        "friction.spin_coefficient": {"bounds": [0.005, 0.5]},
        "shaft.cooling_factor": {"bounds": [0.1, 30]},
        "shaft.fit_coefficient": {"bounds": [1000, 100_000]},
        "mounting.conductance": {"bounds": [0.1, 30]},
        "mounting.ambient_conductance": {"bounds": [0.1, 30]},
    },
}


def stages(speeds: list[Any], loads: list[float], axial: float = 0) -> pd.DataFrame:
    """Equal stages. A pair is a ramp."""
    count = max(len(speeds), len(loads))
    pairs = zip(speeds * (count // len(speeds)), loads * (count // len(loads)), strict=True)
    same = {"duration_s": DURATION_S / count, "axial_load_N": axial}
    steps = [same | {"speed_rpm": speed, "radial_load_N": load} for speed, load in pairs]
    return duty_cycle(steps, interval_s=ROW_S)


def table_1(low: float = 5400, high: float = 18000) -> pd.DataFrame:
    start: dict[str, Any] = {"duration_s": 3, "speed_rpm": [0, low]}
    start |= {"radial_load_N": 1799, "axial_load_N": 257}
    cycle: list[Any] = [(6, low), (6, [low, high]), (18, high), (6, [high, low])]
    steps = [{"duration_s": seconds, "speed_rpm": speed} for seconds, speed in cycle]
    return duty_cycle(steps, DURATION_S // 36, lead_in=[start], interval_s=ROW_S)


def campaign() -> dict[str, list[pd.DataFrame]]:
    """Logs to "train" and for "validation", and at other conditions, "constant" and "variable"."""
    duties = {
        "train": [
            *(stages([speed], [2000]) for speed in (3600, 9000, 15000, 20000)),
            *(stages([3600], [load]) for load in (1000, 3000, 6000)),
            stages([18000], [1799], 257),
            stages([16000, 4000, 10000, 6500], [2000]),
            stages([3600], [5000, 1500, 6000, 2500]),
            stages([[2500, 13000], [13000, 2500]], [2000]),
            table_1(5400, 12000),
            table_1(3000, 20000),
            table_1(9000, 16000),
        ],
        "validation": [
            stages([7000], [2000]),
            stages([3600], [5000]),
            stages([13000, 8000, 17000], [2000]),
            table_1(4000, 15000),
        ],
        "constant": [stages([5000], [2000]), stages([12000], [2000]), stages([3600], [4000])],
        "variable": [
            stages([3000, 5000, 7000, 11000, 15000], [2000]),
            stages([3600], [2000, 3000, 4000, 5000, 6000]),
            stages([[3600, 6600]], [2000]),
            table_1(),
        ],
    }
    random, rig = np.random.default_rng(0), Model(RIG)
    return {group: logged(rig, some, random) for group, some in duties.items()}


def logged(
    rig: Model, duties: Sequence[pd.DataFrame], random: np.random.Generator
) -> list[pd.DataFrame]:
    """The duties with an ambient temperature and noisy readings."""
    duties = [duty.assign(ambient_C=random.uniform(22, 28)) for duty in duties]
    runs = rig.simulate_many([d.assign(fan=15 * (d.speed_rpm / 1e4) ** 0.6) for d in duties])
    return [
        duty.assign(**{TARGET: run[TARGET] + random.normal(0, NOISE_K, len(run))})
        for duty, run in zip(duties, runs, strict=True)
    ]
