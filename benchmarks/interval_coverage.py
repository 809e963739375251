"""How often a calibration's 95% intervals and bands hold, over simulated experiments.

    interval_coverage.py [EXPERIMENTS]

The default 6206 warms up at two speeds and cools down. Its noise is white or autocorrelated.
The case states no initial temperature, so each fit estimates it.
"""

import sys

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import thermojax as tj

TRUTH = {"friction.f0": 1.4, "mounting.conductance": 4.0}
STEPS = [
    {"duration_s": 1800, "speed_rpm": 6000, "radial_load_N": 2000, "ambient_C": 25},
    {"duration_s": 1800, "speed_rpm": 12000},
    {"duration_s": 1800, "speed_rpm": 0},
]
NOISES = {"white": (0.2, 0, 0), "60 s": (0.05, 0.2, 60), "300 s": (0.1, 0.2, 300)}


def noise(random, time, white_K, wander_K, memory_s):
    """A first-order autoregression that starts in its steady spread, plus white noise."""
    kept = np.exp(-np.median(np.diff(time)) / memory_s) if memory_s else 0
    shocks = random.normal(0, wander_K * np.sqrt(1 - kept**2), len(time))
    shocks[0] = random.normal(0, wander_K)
    return lfilter([1], [1, -kept], shocks) + random.normal(0, white_K, len(time))


def coverage(model, truth, log, sensor, sizes, count, seed=0):
    """The share of intervals that hold each value, and of new readings that the bands hold."""
    random, time = np.random.default_rng(seed), log.time_s.to_numpy()
    exact = model.with_values(truth).simulate(log, tolerance=0.003)[sensor]
    held = []
    for number in range(count):
        noisy = log.assign(**{sensor: exact + noise(random, time, *sizes)})
        fit = tj.calibrate(model, noisy, {key: {} for key in truth})
        ends = fit.intervals
        held.append({key: ends.lower[key] <= truth[key] <= ends.upper[key] for key in truth})
        if not number % 5:
            band, again = fit.predict(log), exact + noise(random, time, *sizes)
            held[-1]["band"] = again.between(
                band[f"{sensor}_lower"], band[f"{sensor}_upper"]
            ).mean()
    return pd.DataFrame(held).mean()


if __name__ == "__main__":
    bearing = tj.Model(tj.Bearing("6206"))
    duty, count = tj.duty_cycle(STEPS, interval_s=10), int(sys.argv[1]) if sys.argv[1:] else 100
    for name, sizes in NOISES.items():
        shares = coverage(bearing, TRUTH, duty, "housing_C", sizes, count)
        print(f"{name}: {shares.round(3).to_dict()}", flush=True)
