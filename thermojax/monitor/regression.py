"""Fitting the dynamic reference: Bayesian least squares, with errors that are correlated in time.

Priors from physics decide what a short log cannot.
"""

import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.cluster.vq import kmeans2
from scipy.linalg import block_diag, cho_solve, cholesky, solve_triangular

from thermojax.monitor.dynamic import DynamicReference, spread
from thermojax.monitor.features import LagBank, Lagged, gaussian_kernel, time_constants
from thermojax.monitor.reference import Memory, Trial, robust_deviation
from thermojax.monitor.rows import Feed, Rows
from thermojax.monitor.track import Track

_MOST_ROWS, _CENTRES, _FOLDS = 30_000, 200, 5
_COLD_START = 0.25  # of the rise: a log that starts this much colder than it runs starts cold
# Prior standard deviations. A load's terms are shares of the rise, and a temperature's are K per K.
_LEVEL_K, _LOAD, _PRODUCT, _STANDSTILL, _KERNEL, _TEMPERATURE = 300.0, 0.3, 0.2, 0.3, 0.1, 0.3
_TOTAL_GAIN = 0.1  # about 1: if all its surroundings warm by 1 K, then so does the bearing
# Errors are differenced by this share of their correlation, so that slow drift is not blamed on
# whichever input drifted with it. At 1, the level would be learnt from the first row alone.
_WHITENING = 0.8


def fit_dynamic(feed: Feed, logs: Sequence[Rows]) -> tuple[DynamicReference, Trial]:
    """A first fit shows how the machine starts, which sets the second's guess about the past."""
    longest = max(len(log.time) for log in logs) * feed.interval_s
    bank = LagBank(feed.envelope, time_constants(feed.interval_s, longest), np.ones((1, 1)))
    lagged, readings = _sample(bank, feed, logs)
    centres = _centres(bank.scene(lagged))
    first, _ = _fit(bank, centres, lagged, readings)
    now, past = lagged.sources[:, :1], lagged.sources[:, 1:]
    lasting = np.clip((now * past).sum(0) / ((now**2).sum(0) + 1e-12), 0, 1)
    if -first.standstill_K.sum() > _COLD_START * feed.envelope.rise_K:
        lasting[:] = 0
    lasting[:, np.flatnonzero(feed.envelope.is_temperature)] = 1
    bank = replace(bank, lasting=lasting)
    return _fit(bank, centres, *_sample(bank, feed, logs))


def _sample(bank: LagBank, feed: Feed, logs: Sequence[Rows]) -> tuple[Lagged, np.ndarray]:
    """The rows with a reading and known inputs, evenly thinned if there are many."""
    stride = 1 + sum(np.isfinite(log.readings).sum() for log in logs) // _MOST_ROWS
    parts = []
    for log in logs:
        memory: Memory = {}
        for chunk, operation, complete in Track().operations(feed, log):
            lagged, memory = bank.run(operation, memory)
            sound = complete & (~operation.unknown | operation.stopped)
            rows = np.flatnonzero(sound & np.isfinite(chunk.readings))[::stride]
            parts.append([column[rows] for column in (*lagged, chunk.readings)])
    *columns, readings = map(np.concatenate, zip(*parts, strict=True))
    return Lagged(*columns), readings


def _fit(
    bank: LagBank, centres: np.ndarray, lagged: Lagged, readings: np.ndarray
) -> tuple[DynamicReference, Trial]:
    prior = _prior(bank, centres)
    design = bank.columns(lagged, centres) @ prior  # each weight is now standard normal
    gain = _total_gain(bank, len(centres)) @ prior / _TOTAL_GAIN
    belief = np.eye(len(gain)) + np.outer(gain, gain), gain / _TOTAL_GAIN

    rows, targets = design, readings
    for _ in range(4):
        mean, _ = _posterior(belief[0] + rows.T @ rows, belief[1] + rows.T @ targets)
        rows, targets = _whitened(design, readings, readings - design @ mean)
    precision, pull = belief[0] + rows.T @ rows, belief[1] + rows.T @ targets
    mean, root = _posterior(precision, pull)
    unrest = bank.unrest(lagged)
    noise = _noise(readings - design @ mean, unrest)

    errors, spreads = [], []
    for block in np.array_split(np.arange(len(readings)), _FOLDS):
        left_out = rows[block]
        fold_mean, fold_root = _posterior(
            precision - left_out.T @ left_out, pull - left_out.T @ targets[block]
        )
        errors.append(readings[block] - design[block] @ fold_mean)
        spreads.append(spread(design[block], fold_root, noise, unrest[block]))

    weights = prior @ mean
    covariance = _memory_covariance(bank, lagged, weights)
    # The kernel may cancel much of that, and no guess errs by more than the readings vary.
    covariance *= min(1, readings.var() / max(covariance.sum(), 1e-9))
    reference = DynamicReference(bank, centres, weights, prior @ root, noise, covariance)
    return reference, Trial(np.concatenate(errors), np.concatenate(spreads))


def _by_column(bank: LagBank, level: float, stop: float, sources: Sequence[float]) -> np.ndarray:
    taus = len(bank.taus)
    return np.concatenate([[level], np.full(taus, stop), np.tile(sources, 1 + taus)])


def _prior(bank: LagBank, centres: np.ndarray) -> np.ndarray:
    """A square root of the weights' covariance before any data."""
    envelope, rise = bank.envelope, bank.envelope.rise_K
    inputs = np.where(envelope.is_temperature, _TEMPERATURE * envelope.scale, _LOAD * rise)
    sources = [*inputs, *[_PRODUCT * rise] * len(bank.pairs)]
    strengths, shapes = np.linalg.eigh(gaussian_kernel(centres, centres))
    kept = strengths > 1e-6 * strengths[-1]
    return block_diag(
        np.diag(_by_column(bank, _LEVEL_K, _STANDSTILL * rise, sources)),
        _KERNEL * rise * shapes[:, kept] / np.sqrt(strengths[kept]),
    )


def _total_gain(bank: LagBank, centres: int) -> np.ndarray:
    """Times the weights, the steady response to 1 K more on every temperature input."""
    per_kelvin = bank.envelope.is_temperature / bank.envelope.scale
    linear = _by_column(bank, 0, 0, [*per_kelvin, *[0] * len(bank.pairs)])
    return np.append(linear, np.zeros(centres))


def _centres(scenes: np.ndarray) -> np.ndarray:
    sample = np.unique(scenes[:: 1 + len(scenes) // 4000].round(3), axis=0)
    if len(sample) <= _CENTRES:
        return sample
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # an empty cluster keeps its centre
        return kmeans2(sample, _CENTRES, iter=3, minit="++", seed=0)[0]


def _whitened(
    design: np.ndarray, readings: np.ndarray, errors: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Rows and targets whose errors are near independent and of size 1, with Huber's weights."""
    share = _WHITENING * _correlation(errors)

    def differenced(values: np.ndarray) -> np.ndarray:
        first, rest = values[:1] * np.sqrt(1 - share**2), values[1:] - share * values[:-1]
        return np.concatenate([first, rest])

    errors = differenced(errors)
    size, left = robust_deviation(errors), _correlation(errors)
    huber = 2 * size / np.maximum(abs(errors), 2 * size)
    weight = np.sqrt(huber * (1 - left) / (1 + left)) / max(size, 0.01)
    return differenced(design) * weight[:, None], differenced(readings) * weight


def _correlation(errors: np.ndarray) -> float:
    """Of each error with the next."""
    limit = 5 * robust_deviation(errors)
    errors = np.clip(errors, -limit, limit)
    return float(np.clip(errors[1:] @ errors[:-1] / (errors @ errors + 1e-12), 0, 0.999))


def _posterior(precision: np.ndarray, pull: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean, and a square root of the covariance."""
    factor = cholesky(precision)
    return cho_solve((factor, False), pull), solve_triangular(factor, np.eye(len(pull)))


def _noise(errors: np.ndarray, unrest: np.ndarray) -> np.ndarray:
    """Starts and stops are modelled less well than steady running. This finds by how much."""
    calm, restless = unrest <= np.median(unrest), unrest >= np.quantile(unrest, 0.95)
    at_rest = robust_deviation(errors[calm]) ** 2
    more = max(robust_deviation(errors[restless]) ** 2 - at_rest, 0)
    return np.array([at_rest, more / max(np.median(unrest[restless]), 0.01)])


def _memory_covariance(bank: LagBank, lagged: Lagged, weights: np.ndarray) -> np.ndarray:
    _, views, sources = lagged.sources.shape
    by_view = weights[views : views + views * sources].reshape(views, sources)
    held = ((lagged.sources[:, 1:] - bank.lasting * lagged.sources[:, :1]) * by_view[1:]).sum(2)
    return held.T @ held / len(held)
