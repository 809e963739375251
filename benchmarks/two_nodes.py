"""The baseline for the Paderborn runs: two lumped nodes, with seven values.

The bearing with its housing is heated and read, and a frame cools it. It has Palmgren's friction,
a constant seal torque and Walther's viscosity, and shares no code with thermojax.
"""

from itertools import pairwise

import numpy as np
from scipy.optimize import least_squares

PITCH_M, VISCOSITIES = 0.0355, (100, 10)  # mm²/s at 40 and 100 °C
# f0, f1, seal torque [N m], the two capacities [J/K], and the two conductances [W/K].
START = np.log([1.75, 5e-4, 0.01, 300, 3000, 1, 2])


def viscosity(celsius):
    ends = np.log10(np.log10(np.add(VISCOSITIES, 0.7)))
    share = np.log((celsius + 273.15) / 313.15) / np.log(373.15 / 313.15)
    return 10**10 ** (ends[0] + share * (ends[1] - ends[0])) - 0.7


def march(logarithms, log, sensor):
    """Backward Euler, for each row of `logarithms` at once."""
    f0, f1, seal, inner, outer, between, away = np.exp(logarithms).T
    rows = log[["time_s", "speed_rpm", "radial_load_N", "ambient_C"]].interpolate().to_numpy()
    bearing = frame = np.full(len(f0), log[sensor].iloc[0])
    readings, usual = [bearing], np.median(np.diff(rows[:, 0]))
    for before, after in pairwise(rows):
        step, (_, speed, load, ambient) = after[0] - before[0], (before + after) / 2
        speed *= step < 10 * usual  # a hole is standstill
        film = np.maximum(viscosity(bearing.clip(0, 250)) * speed, 2000) ** (2 / 3)
        torque = 1e-10 * f0 * film * (1e3 * PITCH_M) ** 3 + f1 * load * PITCH_M + seal
        first = inner / step * bearing + torque * speed * np.pi / 30
        second = outer / step * frame + away * ambient
        a, d = inner / step + between, outer / step + between + away
        frame = (a * second + between * first) / (a * d - between**2)
        bearing = (first + between * frame) / a
        readings.append(bearing)
    return np.array(readings)


def two_nodes(log, fitted, sensor):
    """Its readings over the whole log, after a fit to the rows marked as `fitted`."""
    taught = log[fitted]

    def errors(x):
        return march(x[None], taught, sensor)[:, 0] - taught[sensor].interpolate()

    def slopes(x):
        moved = march(np.vstack([x, x + 1e-6 * np.eye(len(x))]), taught, sensor)
        return (moved[:, 1:] - moved[:, :1]) / 1e-6

    bounds = START - 7, START + 7
    best = least_squares(errors, START, slopes, bounds, loss="soft_l1", f_scale=0.3, max_nfev=150)
    return march(best.x[None], log, sensor)[:, 0]
