"""A made-up rig for the forecaster's tests: two lumped nodes, integrated by SciPy."""

import numpy as np
import pandas as pd
from scipy.signal import lsim

TARGET = "T_C"


def rig_run(seed, *, friction=1.0, interval=20.0, minutes=90, noise=0.03, speeds=None):
    """Steps of speed and load from a cold start. The ring is fast, and the housing is read."""
    random = np.random.default_rng(seed)
    time = np.arange(0, 60 * minutes + 1e-6, interval)
    stage = (time // 900).astype(int)
    speed = random.uniform(2000, 6000, stage[-1] + 1)[stage] if speeds is None else speeds(time)
    load = random.uniform(1500, 3000, stage[-1] + 1)[stage]
    ambient = random.uniform(20, 26)
    heat = friction * 60 * (speed / 4000) ** 1.3 * (load / 2000) ** 0.4
    ring, housing, fit, air = 100, 700, 6, 1.5  # J/K and W/K
    rates = [[-fit / ring, fit / ring], [fit / housing, -(fit + air) / housing]]
    rise = lsim((rates, [[1 / ring], [0]], [[0, 1]], [[0]]), heat, time)[1]
    readings = ambient + rise + random.normal(0, noise, len(time))
    inputs = {"speed_rpm": speed, "radial_load_N": load, "ambient_C": ambient}
    log = pd.DataFrame({"time_s": time, **inputs, TARGET: readings})
    log.attrs["source"] = f"run{seed}"
    return log


def asked(log, origin_s, ahead_s=600):
    """The log up to a little after the origin, with no reading after it."""
    part = log[log.time_s <= origin_s + ahead_s]
    return part.assign(**{TARGET: part[TARGET].where(part.time_s <= origin_s)})


def largest_error(forecast, log):
    return np.abs(forecast[TARGET] - log[TARGET][: len(forecast)]).max()
