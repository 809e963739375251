"""Small problems that several test files share."""

import numpy as np
import pandas as pd
from boxes import box

import thermojax as tj

STEEL = {"regions": "all", "conductivity": 40, "density": 8000, "specific_heat": 500}
DIFFUSIVITY, LENGTH = 1e-5, 0.05


def bar(kind="tetra", cells=6, across=1, **tables):
    """A steel bar along x, by default heated at one end and cooled at the other."""
    sides = [np.linspace(0, 0.01, across + 1)] * (1 if kind.startswith(("tri", "quad")) else 2)
    case = {
        "initial_temperature_C": 20,
        "materials": {"steel": STEEL},
        "heat": {"end": {"region": "x0", "flux": "flux"}},
        "convection": {"air": {"region": "x1", "coefficient": 500, "ambient_C": 20}},
        "sensors": {"hot_C": {"mean": "x0"}, "cold_C": {"mean": "x1"}},
    }
    return tj.Model(case | tables, mesh=box(kind, [np.linspace(0, LENGTH, cells + 1), *sides]))


def pulse(rows=21, duration=200.0):
    time = np.linspace(0, duration, rows)
    return pd.DataFrame({"time_s": time, "flux": 4e4 * np.sin(np.pi * time / duration) ** 2})


def rig_log(speeds=(0, 6000, 6000, 12000, 12000, 0, 0), interval=20.0, stage=120.0):
    corners = stage * np.arange(len(speeds))
    time = np.arange(0, corners[-1] + 1e-9, interval)
    return pd.DataFrame(
        {
            "time_s": time,
            "speed_rpm": np.interp(time, corners, speeds),
            "radial_load_N": 2000.0,
            "axial_load_N": 200.0,
            "ambient_C": 25.0,
        }
    )


def orders(errors):
    """Of convergence, from errors at successive halvings."""
    return np.log2(np.array(errors[:-1]) / errors[1:])
