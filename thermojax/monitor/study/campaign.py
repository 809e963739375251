"""A simulated test campaign in the shape of the paper's, whose own data are not public.

The operating points follow Section 2.1. The engine's figures are assumed, since the paper has none.
"""

import numpy as np
import pandas as pd

BEARINGS = "MB1_C", "MB3_C", "MB4_C", "MB5_C", "MB6_C", "MB7_C"  # the paper lost the second
INPUTS = (
    "speed_rpm",
    "torque_Nm",
    "power_kW",
    "load_percent",
    "oil_inlet_C",
    "oil_pressure_bar",
    "oil_viscosity_mm2_s",
)
PENALTIES = {"power_kW": 2.0}  # it is a product of two other inputs

_OILS = "10W-40", "10W-20", "5W-20"
_FULL_TORQUE_NM = {800: 1800, 1000: 2500, 1200: 2500, 1400: 2450, 1600: 2250, 1800: 2000}
_LOADS_PERCENT = {
    800: (25, 50),
    1000: (50, 75, 100),
    1200: (25, 50, 75),
    1400: (25, 50, 100),
    1600: (50, 75),
    1800: (25, 50, 100),
}
# By bearing. Those at the ends carry one crankpin and not two, and are cooled better.
_GAS_LOAD_N_PER_NM = 7, 12, 13, 12, 12, 8
_INERTIA_LOAD_N_AT_1000_RPM = 2000, 2500, 5000, 3500, 2500, 2000
_CLEARANCE_UM = 50, 42, 39, 44, 38, 46
_COOLING_W_K = 35, 10, 10, 10, 10, 22


def simulated_campaign(noise_K: float = 0.2, seed: int = 0) -> pd.DataFrame:
    """313 recordings of six main bearings at 105 operating points with three oils. Simulated."""
    import jax

    from thermojax.bearing.catalogue import OILS
    from thermojax.bearing.lubricant import viscosity
    from thermojax.core.model import Model

    points, rng = _operating_points(), np.random.default_rng(seed)
    at_40, at_100 = np.array([OILS[oil] for oil in points["oil"]], float).T
    cases = [
        points[["speed_rpm", "oil_inlet_C", "oil_pressure_bar"]].assign(
            radial_load_N=gas * points["torque_Nm"] + inertia * (points["speed_rpm"] / 1000) ** 2,
            **{
                "lubricant.viscosity_40_mm2_s": at_40,
                "lubricant.viscosity_100_mm2_s": at_100,
                "bearing.radial_clearance_um": clearance,
                "block.coolant_conductance": cooling,
            },
        )
        for gas, inertia, clearance, cooling in zip(
            _GAS_LOAD_N_PER_NM,
            _INERTIA_LOAD_N_AT_1000_RPM,
            _CLEARANCE_UM,
            _COOLING_W_K,
            strict=True,
        )
    ]
    model = Model(
        bearing={"type": "sliding"}, lubricant={"name": _OILS[0]}, operation={"coolant_C": 82}
    )
    shells = model.steady_many(pd.concat(cases, ignore_index=True))["shell_C"].to_numpy()

    # Three recordings a point, but for two points, each through its own instrument's noise.
    rows = np.delete(points.index.repeat(3), 3 * rng.choice(len(points), 2, replace=False))
    table = points.loc[rows].reset_index(names="point")
    for name, scatter in ("speed_rpm", 1), ("torque_Nm", 3), ("oil_inlet_C", 0.05):
        table[name] = table[name] + rng.normal(0, scatter, len(table))
    table["power_kW"] = table["speed_rpm"] * table["torque_Nm"] * np.pi / 30e3
    with jax.enable_x64(True):
        inlet = viscosity(table["oil_inlet_C"].to_numpy(), 1e-6 * at_40[rows], 1e-6 * at_100[rows])
    table["oil_viscosity_mm2_s"] = 1e6 * np.asarray(inlet)
    true = shells.reshape(len(BEARINGS), -1).T[rows]
    table[list(BEARINGS)] = true + rng.normal(0, noise_K, true.shape)
    return table[["point", "oil", *INPUTS, *BEARINGS]].round(2).assign(data="simulated")


def _operating_points() -> pd.DataFrame:
    """Sixteen points of the map for each oil, and other oil feeds at half load."""
    rows = []
    for oil in _OILS:
        for speed, loads in _LOADS_PERCENT.items():
            rows += [(oil, speed, load, 90, 4) for load in loads]
            if oil != "5W-20":  # the paper had no time for these
                rows += [(oil, speed, 50, inlet, 4) for inlet in (80, 100)]
            pressures = (3, 6) if oil != "5W-20" or speed % 400 else (3,)  # which makes 105
            rows += [(oil, speed, 50, 90, pressure) for pressure in pressures]
    names = ["oil", "speed_rpm", "load_percent", "oil_inlet_C", "oil_pressure_bar"]
    points = pd.DataFrame(rows, columns=names)
    full = points["speed_rpm"].map(_FULL_TORQUE_NM)
    return points.assign(torque_Nm=full * points["load_percent"] / 100)
