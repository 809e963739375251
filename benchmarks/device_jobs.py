"""Simulated problems that cover every JAX program of the package. None needs gmsh.

Each job returns one array, and runs on JAX's default device.
"""

import jax
import numpy as np
import pandas as pd
from peer_race import CASE, DUTY, FILM
from scipy.signal import lfilter

import thermojax as tj
from thermojax.fem.refine import refined

BEARING = {"bearing": {"designation": "6206"}}
RADIATION = {"housing": {"region": "housing_surface", "emissivity": 0.8, "ambient_C": 25}}


def generate_duties(count, seconds):
    """Return `count` logs at 1 Hz: a new speed each minute, and jitter in every row."""
    random = np.random.default_rng(0)
    levels = random.uniform(0, 11_000, (count, seconds // 60 + 1)).repeat(60, 1)[:, : seconds + 1]
    speeds = lfilter([0.15], [1, -0.85], levels) * random.normal(1, 0.01, levels.shape)
    constants = {"time_s": np.arange(seconds + 1.0), "ambient_C": 22.0}
    return [
        pd.DataFrame(constants | {"speed_rpm": speed, "radial_load_N": 1200 + 0.08 * speed})
        for speed in speeds
    ]


def build_reference_model(refinement_count=0, **tables):
    mesh = tj.Model(CASE).mesh
    for _ in range(refinement_count):
        mesh = refined(mesh)
    return tj.Model(CASE, mesh=mesh, **tables)


def read_reference_duty():
    """Return the first two minutes of the reference duty."""
    return pd.read_csv(DUTY)[:13]


def simulate_bearing(solver):
    result = tj.Model(BEARING).simulate(generate_duties(1, 60)[0], solver=solver)
    return np.append(result.temperatures, *result.fields.values())


def solve_radiation():
    result = build_reference_model(radiation=RADIATION).steady(read_reference_duty())
    return np.append(result.temperatures, *result.fields.values())


def simulate_batch():
    return np.array(tj.Model(BEARING).simulate_many(generate_duties(512, 60)))


def solve_steady_map():
    speeds = np.linspace(0, 12_000, 4096)
    points = {"speed_rpm": speeds, "radial_load_N": 2000.0, "ambient_C": 22.0}
    return tj.Model(BEARING).steady_many(points).to_numpy()


def compute_mean_temperature(film, response):
    return response({FILM: film})["housing_C"].mean()


def compute_relative_gradient(solver):
    """Return the logarithm of the gradient's size, so that a difference is a relative one."""
    response = build_reference_model().response(
        read_reference_duty(), {FILM: (20, 30)}, solver=solver
    )
    with jax.enable_x64(True):
        return np.log(np.abs(jax.jit(jax.grad(compute_mean_temperature))(25.0, response)))


def forecast_with_network():
    """Return the forecast of a CNN-LSTM after one epoch on first-order lags of the speed."""
    logs = [
        log.assign(T_C=22 + lfilter([1e-5], [1, -0.998], log.speed_rpm))
        for log in generate_duties(3, 3600)
    ]
    forecaster = tj.Forecaster.train(logs[:2], "T_C", model="cnn_lstm", epochs=1)
    history = logs[2].assign(T_C=logs[2].T_C.where(logs[2].time_s < 3000))
    return forecaster.predict(history).T_C.to_numpy()


# By name: the function, its arguments, and the largest difference allowed between two devices.
JOBS = {
    "simulate [K]": (simulate_bearing, ["auto"], 1e-3),
    "simulate, full order [K]": (simulate_bearing, ["full"], 1e-3),
    "steady with radiation [K]": (solve_radiation, [], 1e-3),
    "simulate_many [K]": (simulate_batch, [], 1e-3),
    "steady_many [K]": (solve_steady_map, [], 1e-3),
    "gradient [relative]": (compute_relative_gradient, ["auto"], 1e-5),
    "gradient, full order [relative]": (compute_relative_gradient, ["full"], 1e-5),
    "CNN-LSTM, trained in float32 [K]": (forecast_with_network, [], 1e-2),
}
