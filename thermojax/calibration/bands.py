"""Prediction bands: the doubt about the fitted values, joined with the readings' scatter."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.linalg import block_diag
from scipy.special import ndtri

from thermojax.calibration.search import Found
from thermojax.calibration.surrogate import Surrogate
from thermojax.core.model import Model
from thermojax.logs.read import TIME
from thermojax.network.terms import INITIAL


def predict(
    found: Found, model: Model, run: str | None, log: pd.DataFrame, level: float, tolerance: float
) -> pd.DataFrame:
    """`model` is that of the fitted log `run`, or without one the mean of all."""
    unknowns, index = found.unknowns, found.unknowns.index.copy()
    match = _find_record(found, log) if unknowns.estimates_initial else None
    if match is not None:
        index[:, -1] = index[match, -1]
        model = model.with_values({INITIAL: unknowns.entries(found.position)[index[0, -1]]})
    place, covariance = _pool_runs(found, index[[unknowns.logs.index(run)]] if run else index)
    kept = np.isin(unknowns.keys, list(model.case.tables.calibration))
    kept[-1] |= unknowns.estimates_initial
    unknowns, place = unknowns.only(kept), place[None, kept]
    covariance = covariance[np.ix_(kept, kept)]
    batch, every = model.batch([log], unknowns.keys), np.ones(len(model.sensors), bool)
    noise = found.uncertainty.noise.variances.sum(1)
    noise = np.where(noise > 0, noise, noise.max() * batch.readout.thermal) / found.scales**2
    if unknowns.estimates_initial and match is None:
        # Another log starts as in `simulate`, with the independent error of one reading.
        shift = batch.runs[0].initial - unknowns.value(place)[0, -1]
        bounds = np.vstack([unknowns.bounds[:-1], unknowns.bounds[-1] + shift])
        unknowns, variance = replace(unknowns, bounds=bounds), noise[batch.readout.thermal].max()
        covariance = block_diag(covariance[:-1, :-1], variance / np.ptp(bounds[-1]) ** 2)
    surrogate = Surrogate(batch, unknowns, every, place, like=found.surrogate)
    (centre,), _ = surrogate.exactly(place, tolerance)
    slopes = surrogate.linearised(place)[0][:, 1:]
    spread = np.einsum("rkc,kj,rjc->rc", slopes, covariance, slopes)
    reach = ndtri((1 + level) / 2) * np.sqrt(spread + noise)
    columns = {TIME: log[TIME].to_numpy()}
    for name, middle, half in zip(model.sensors, centre.T, reach.T, strict=True):
        columns |= {name: middle, f"{name}_lower": middle - half, f"{name}_upper": middle + half}
    return pd.DataFrame(columns)


def _find_record(found: Found, log: pd.DataFrame) -> int | None:
    """Return the index of the fitted log that has the same leading rows as `log`, if any."""
    for index, record in enumerate(found.records):
        if log[: len(record.log)].equals(record.log[: len(log)]):
            return index
    return None


def _pool_runs(found: Found, index: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean over the runs in `index` (run, key), and its covariance for a new run."""
    mean, places = np.eye(found.unknowns.size)[index].mean(0), found.position[index]
    covariance = mean @ found.covariance @ mean.T
    if len(index) > 1:
        covariance += np.cov(places.T) * (1 + 1 / len(index))
    return places.mean(0), covariance
