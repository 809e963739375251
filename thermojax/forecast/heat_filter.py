"""The default model: a learned heat balance, in a Kalman filter that tracks friction. JAX side.

The temperature is the sum of three first-order modes, driven by the surroundings and by a heat.
The heat is a power law of speed and load, bent by a small network, and falls as the bearing warms.
No two bearings have the same friction, so the filter also carries three relative errors of the
heat (passing, drifting and lasting), which it reads from the history and carries forward.

Times are in steps, and temperatures in units of the usual rise.
"""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from thermojax.forecast.learner import Lesson, Weights
from thermojax.forecast.record import Steps
from thermojax.forecast.recurrent import Batch, Recurrent, Tuning, smooth_mae
from thermojax.forecast.scaling import Scaling

_MODES, _HIDDEN = 3, 12
_HORIZON, _ORIGINS = 30, 24  # of the training forecasts in a window
_FREE_RUN, _LIKELIHOOD = 0.3, 0.03  # weights in the loss, beside that of the forecasts
_PRIOR = 0.02  # divided by the number of runs

# Where training starts, and what few runs are held near. Each is learned as its logarithm.
_BALANCE: dict[str, Any] = {
    "mode_times": [2, 10, 60],
    "heat_shares": [0.15, 0.65, 0.2],
    "ambient_shares": [0.15, 0.65, 0.2],
    "error_shares": np.ones((_MODES, _MODES)),
    "heat": 1,
    "speed_exponent": 1,
    "fan": 0.2,  # a turning shaft quickens the modes
    "run_in_heat": 1,
    "run_in_time": 60,
}
# The filter's standard deviations and memories.
_DOUBTS: dict[str, Any] = {
    "error_times": [4, 40, 1000],
    "error_start": [0.03, 0.15, 0.35],
    "error_drift": [0.02, 0.006, 0.002],
    "error_drift_run_in": [0.02, 0.02, 0.005],
    "mode_start": [0.05, 0.2, 0.15],
    "mode_drift": [0.001, 0.0005, 0.0002],
    "sensor_noise": 0.002,
    "outlier": 5,  # a reading further off than this many deviations counts less
}
_USUAL = _BALANCE | _DOUBTS
_LOAD_EXPONENT, _THINNING = 0.3, 0.3
_BEND_T = 3
_COLD = 0.3  # a run that starts cooler than this has yet to run in
_STEADY = 0.5  # of the steady rise: a start above it tells of the friction


class _State(NamedTuple):
    mean: Array  # the modes, then the heat's errors
    covariance: Array
    fresh: Array  # 1 for a bearing that has yet to run in


class _Drive(NamedTuple):
    """All that a step needs and that does not depend on the state."""

    heat: Array  # the steady rise that it would cause at the usual temperature
    thinning: Array  # the fall of its logarithm with temperature: slope and curvature
    surroundings: Array
    keep: Array  # of each state over the step
    speed: Array


@dataclass(frozen=True)
class HeatFilter(Recurrent):
    memory: ClassVar = 720
    refits: ClassVar = True
    epochs: ClassVar = 12
    candidates: ClassVar = (Tuning(0.05, 0.0),)
    windows: ClassVar = 8
    knots: ClassVar = 200

    def initial_weights(self, scaling: Scaling, seed: int) -> Weights:
        count, random = len(scaling.centre), np.random.default_rng(seed)
        shapes: dict[str, Any] = {name: np.shape(value) for name, value in _USUAL.items()}
        shapes |= {"offset": (), "thinning": 2, "slopes": count, "leaks": count}
        weights = {name: np.zeros(shape) for name, shape in shapes.items()}
        weights["hidden"] = random.normal(0, 0.8, (count + 1, _HIDDEN))
        weights["bend"] = np.zeros((_HIDDEN, 3))
        return {name: value.astype(np.float32) for name, value in weights.items()}

    def fit(self, lesson: Lesson) -> tuple[Weights, dict[str, float]]:
        if lesson.start:  # simulations tell the heat balance, but not how a real bearing wanders
            afresh = {name: np.zeros_like(lesson.start[name]) for name in _DOUBTS}
            lesson = replace(lesson, start=lesson.start | afresh)
        return super().fit(lesson)

    def begin(self, weights: Weights, scaling: Scaling, first: Steps) -> _State:
        law, reading = _law(weights), scaling.temperature(first.readings)
        drive = _drive(law, scaling, first)
        rise, heat = reading - drive.surroundings, _heat(drive, reading)
        # A warm machine has been running, so it is near its steady state, whatever its friction.
        fresh = 1 / (1 + (rise / _COLD) ** 4)
        warm = (1 - fresh) * heat * rise**4 / (rise**4 + (_STEADY * heat) ** 4 + 1e-9)
        modes = law["ambient_shares"] * drive.surroundings + warm * law["heat_shares"]
        root = jnp.vstack([warm * law["error_shares"], jnp.eye(_MODES)]) * law["error_start"]
        loose = _padded(law["mode_start"] ** 2 * (rise**2 + 1e-3))
        prior = _padded(modes), _product(root, root.T) + jnp.diag(loose)
        mean, covariance, _ = _corrected(law, *prior, reading, outlier=1e6)
        return _State(mean, covariance, fresh)

    def march(
        self, weights: Weights, scaling: Scaling, state: _State, steps: Steps
    ) -> tuple[_State, Array]:
        state, _, (estimates, _, _) = _filter(_law(weights), scaling, state, steps)
        return state, scaling.celsius(estimates)

    def origins(self, knots: int, random: np.random.Generator) -> np.ndarray:
        last = min(knots - 1, self.knots - _HORIZON - 1)
        return (last * random.random(_ORIGINS) ** 1.3).astype(int)

    def loss(self, weights: Weights, scaling: Scaling, batch: Batch) -> Array:
        law = _law(weights)

        def forecasts(steps: Steps, truth: Array, origins: Array) -> tuple[Array, ...]:
            first = self.begin(weights, scaling, jax.tree.map(lambda x: x[0], steps))
            rest = jax.tree.map(lambda x: x[1:], steps)
            _, drive, (_, means, surprise) = _filter(law, scaling, first, rest)
            means = jnp.vstack([first.mean, means])
            ahead = origins[:, None] + jnp.arange(_HORIZON)
            drives = jax.tree.map(lambda x: x[ahead], drive)
            short = jax.vmap(_roll, (None, 0, 0))(law, means[origins], drives)
            return short, truth[ahead + 1], _roll(law, first.mean, drive), truth[1:], surprise

        truth = scaling.temperature(batch.truth)
        *pairs, surprise = jax.vmap(forecasts)(batch.steps, truth, batch.origins)
        # Logarithms make the balance with the prior the same for quiet rigs and noisy ones.
        short, free = (jnp.log(smooth_mae(a, b, 0.002)) for a, b in (pairs[:2], pairs[2:]))
        read = jnp.isfinite(truth[:, 1:]).sum() + 1
        return short + _FREE_RUN * free + _LIKELIHOOD * surprise.sum() / read

    def penalty(self, weights: Weights, start: Weights, runs: Array) -> Array:
        return _PRIOR / runs * sum(((weights[name] - start[name]) ** 2).sum() for name in weights)


def _law(weights: Weights) -> Weights:
    law = weights | {
        name: np.float32(value) * jnp.exp(weights[name]) for name, value in _USUAL.items()
    }
    for name in "heat_shares", "ambient_shares":
        law[name] /= law[name].sum()
    law["error_shares"] *= law["heat_shares"][:, None]
    return law


def _drive(law: Weights, scaling: Scaling, steps: Steps) -> _Drive:
    other = 1 - scaling.is_speed - scaling.is_load - scaling.is_ambient
    # Heat is not linear in the inputs, so a step's mean heat is taken at two points.
    inputs = jnp.stack([steps.mean - steps.spread, steps.mean + steps.spread])
    relative = jnp.clip(inputs / scaling.size, 1e-9)
    speed = (relative * scaling.is_speed).sum(-1) + 1 - scaling.is_speed.sum()
    others = other * jnp.clip(scaling.inputs(inputs), -6, 6)
    features = scaling.is_load * jnp.log((relative + 0.1) / 1.1) + others / 2
    shaped = features + scaling.is_speed * jnp.log((relative + 0.1) / 1.1)
    bend = 0.3 * jnp.tanh(shaped @ law["hidden"][1:] + law["hidden"][0]) @ law["bend"]
    # Only the largest load is known to matter: the others may never have been applied.
    applied = scaling.is_load * (scaling.centre > 0.3 * scaling.size)
    level = features @ (_LOAD_EXPONENT * applied + law["slopes"]) + bend[..., 0]
    heat = law["heat"] * speed ** law["speed_exponent"] * jnp.exp(level)

    offset = law["offset"] * (1 - 0.98 * scaling.is_ambient.sum())
    leaks = (other * scaling.inputs(steps.mean)) @ law["leaks"]
    surroundings = scaling.temperature(scaling.surroundings(steps.mean)) + offset + leaks
    speed = speed.mean(0)
    quickening = (1 + law["fan"] * speed[..., None]) / (1 + law["fan"])
    rates = quickening / law["mode_times"], jnp.ones_like(quickening) / law["error_times"]
    keep = jnp.exp(-steps.length[..., None] * jnp.concatenate(rates, -1))
    thinning = np.float32([_THINNING, 0]) + law["thinning"] + _BEND_T * bend[..., 1:].mean(0)
    return _Drive(heat.mean(0), thinning, surroundings, keep, speed)


def _heat(drive: _Drive, temperature: Array) -> Array:
    excess = jnp.clip(temperature, -0.5, 2.5) - 1
    curved = jnp.minimum(excess, 0) ** 2  # only below the usual rise, where training runs pass
    return drive.heat * jnp.exp(-drive.thinning[0] * excess - drive.thinning[1] * curved)


def _advanced(law: Weights, mean: Array, drive: _Drive) -> tuple[Array, Array]:
    """The mean a step later, and how its modes depend on the heat's errors."""
    heat, taken = _heat(drive, _temperature(mean)), 1 - drive.keep[:_MODES]
    coupling = (taken * heat)[:, None] * law["error_shares"]
    source = heat * law["heat_shares"] + drive.surroundings * law["ambient_shares"]
    return drive.keep * mean + _padded(taken * source + (coupling * mean[_MODES:]).sum(1)), coupling


def _corrected(
    law: Weights, mean: Array, covariance: Array, reading: Array, outlier: Array | float
) -> tuple[Array, Array, Array]:
    """The state after a reading, which may be NaN, and its negative log-likelihood."""
    read = jnp.isfinite(reading)
    error = jnp.where(read, reading - _temperature(mean), 0)
    shared = _temperature(covariance)
    variance = jnp.maximum(_temperature(shared), 0) + law["sensor_noise"] ** 2
    squared = error**2 / variance
    trust = read / (variance * jnp.sqrt(1 + squared / outlier**2))
    surprise = read * (jnp.log(variance) / 2 + 2.5 * jnp.log1p(squared / 4))  # Student's t, 4 d.f.
    return mean + trust * error * shared, covariance - trust * jnp.outer(shared, shared), surprise


def _filter(
    law: Weights, scaling: Scaling, state: _State, steps: Steps
) -> tuple[_State, _Drive, tuple[Array, Array, Array]]:
    """Also gives, by knot, the estimate before its reading, the mean after it and the surprise."""
    drive = _drive(law, scaling, steps)
    fresh = state.fresh * jnp.exp(-jnp.cumsum(drive.speed * steps.length) / law["run_in_time"])
    drive = drive._replace(heat=drive.heat * law["run_in_heat"] ** fresh)
    wander = law["error_drift"] ** 2 + fresh[:, None] * law["error_drift_run_in"] ** 2
    drift = jnp.hstack([jnp.broadcast_to(law["mode_drift"] ** 2, wander.shape), wander])

    def step(carried: tuple[Array, Array], given: tuple[_Drive, Array, Array]) -> tuple[Any, Any]:
        drive, drift, reading = given
        mean, coupling = _advanced(law, carried[0], drive)
        change = jnp.diag(drive.keep) + jnp.pad(coupling, ((0, _MODES), (_MODES, 0)))
        covariance = _product(_product(change, carried[1]), change.T) + jnp.diag(drift)
        after, covariance, surprise = _corrected(law, mean, covariance, reading, law["outlier"])
        return (after, covariance), (_temperature(mean), after, surprise)

    given = drive, drift * steps.length[:, None], scaling.temperature(steps.readings)
    (mean, covariance), by_knot = jax.lax.scan(step, state[:2], given)
    return _State(mean, (covariance + covariance.T) / 2, fresh[-1]), drive, by_knot


def _roll(law: Weights, mean: Array, drives: _Drive) -> Array:
    def step(mean: Array, drive: _Drive) -> tuple[Array, Array]:
        mean, _ = _advanced(law, mean, drive)
        return mean, _temperature(mean)

    return jax.lax.scan(step, mean, drives)[1]


def _temperature(state: Array) -> Array:
    return state[0] + state[1] + state[2]


def _padded(modes: Array) -> Array:
    return jnp.pad(modes, (0, _MODES))


def _product(a: Array, b: Array) -> Array:
    """As a sum, which XLA fuses with its neighbours; a call of its matrix product costs more."""
    return (a[:, :, None] * b[None]).sum(1)
