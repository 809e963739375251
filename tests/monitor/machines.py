"""A made-up machine for the monitor's tests, integrated without any of the monitor's code."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

TARGET, INPUTS = "bearing_C", ["speed_rpm", "load_N", "ambient_C"]


def steady_C(speed, load, ambient):
    return ambient + 12 * (speed / 1000) ** 1.3 * (1 + load / 8000)


def machine(
    rows=3000,
    seed=0,
    interval=600.0,
    hold=12,
    ambient=20.0,
    noise=0.2,
    taus=(1200, 9000),
    fast=slice(0),
):
    """Two thermal lags behind a new speed and load every `hold` rows. It starts cold."""
    rng = np.random.default_rng(seed)
    time = interval * np.arange(rows)
    speed, load = rng.uniform([500, 500], [2500, 4000], (rows // hold + 1, 2)).T.repeat(hold, 1)
    speed, load = speed[:rows], load[:rows]
    speed[fast] = 5000
    air = ambient + 5 * np.sin(2 * np.pi * time / 86_400) + 4 * np.sin(time / 3e5)
    fine = (
        np.interp(np.arange(10 * rows) / 10, np.arange(rows), steady_C(speed, load, air)) - air[0]
    )
    kept = np.exp(-interval / 10 / np.array(taus))
    bearing = air[0] + np.mean([lfilter([0, 1 - k], [1, -k], fine) for k in kept], axis=0)[::10]
    columns = time, speed, load, air, bearing + rng.normal(0, noise, rows)
    return pd.DataFrame(dict(zip(["time_s", *INPUTS, TARGET], columns, strict=True)))


def changed(log, rows, add=None, **cells):
    """A copy with `add` on the target in those rows, and other cells set."""
    log = log.copy()
    if add is not None:
        log.loc[log.index[rows], TARGET] += add
    for name, value in cells.items():
        log.loc[log.index[rows], name] = value
    return log


def troubled(log):
    """With a little of everything that a monitor must tell apart."""
    log = changed(log, slice(100, 160), add=6)
    log = changed(log, [130, 300], add=40)
    log = changed(log, slice(400, 460), bearing_C=41.0)
    log = changed(log, slice(500, 505), speed_rpm=np.nan)
    log = changed(log, slice(520, 524), bearing_C=np.nan)
    log = changed(log, slice(600, 620), speed_rpm=6000.0)
    log = changed(log, slice(900, None), add=-25)
    return log.drop(index=log.index[700:730])
