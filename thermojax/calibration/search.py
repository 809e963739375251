"""The search for a fit: on a rough march, corrected by an exact one at its optimum.

The rough march already has the derivatives right, and the correction moves slowly with the values.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from thermojax.calibration.initial_temperature import compute_reading_weights
from thermojax.calibration.misfit import OUTLIER_K, Misfit
from thermojax.calibration.optimisers import Prior, descend, least_squares
from thermojax.calibration.records import Record
from thermojax.calibration.surrogate import Surrogate
from thermojax.calibration.uncertainty import Uncertainty
from thermojax.calibration.unknowns import Unknowns
from thermojax.core.batch import Batch
from thermojax.runtime.errors import InputError, SolveError

_MAX_ROUNDS = 8
_NO_EFFECT_K = 1e-3  # across a value's whole range
_FIRST_REACH, _NEAR = 0.5, 0.03  # in the box
_SCOUTS, _RESTARTS, _RESTART_TRIALS = 32, 2, 25
_POOR = 0.02  # of the readings' range: a larger MAE may be a local minimum
_REWEIGHED = 1.5  # a weight that changes by more than this factor calls for another round


@dataclass(frozen=True, eq=False)
class Found:
    records: list[Record]
    unknowns: Unknowns
    position: np.ndarray
    idle: np.ndarray  # entries that no reading depends on, which stay at their start
    settled: bool
    simulated: list[np.ndarray]  # (row, channel) of each log
    error: float  # [K], the solver's estimate for those
    scales: np.ndarray  # [K] that a unit of each channel counts as
    misfit: Misfit
    uncertainty: Uncertainty
    covariance: np.ndarray
    surrogate: Surrogate
    history: np.ndarray


class Search:
    def __init__(
        self,
        batch: Batch,
        unknowns: Unknowns,
        records: list[Record],
        progress: Callable[[float], object],
    ) -> None:
        self.batch, self.unknowns, self.records, self.progress = batch, unknowns, records, progress
        self.start = unknowns.flatten(unknowns.place(unknowns.start))
        readings = np.vstack([record.table for record in records])
        self.used, self.count = np.isfinite(readings).any(0), int(np.isfinite(readings).sum())
        if self.count <= (value_count := (~unknowns.nuisance).sum()):
            raise InputError(
                f"{self.count} readings cannot determine {value_count} values. "
                "Give a longer log, or fit fewer."
            )
        sizes = np.nan_to_num(np.abs(readings)).max(0) + 1e-30
        self.scales = np.where(batch.readout.thermal, 1, 50 * OUTLIER_K / sizes)  # 2% at first
        self.offsets = [0.0 for _ in records]  # what the exact march adds to the rough one
        self.weights = [np.ones_like(record.table) for record in records]
        self.history: list[float] = []
        self.surrogate = Surrogate(
            batch, unknowns, self.used, self.start[unknowns.index], _FIRST_REACH
        )
        self._last: tuple[bytes, list[np.ndarray]] = b"", []

    def run(self, descent: tuple[float, Any] | None, tolerance: float) -> Found:
        """`descent` is the threshold and the optimiser, for the paper's method."""
        unknowns, position, optimum = self.unknowns, self.start, self.start
        idle = self._idle_at_start()
        mean, precision = unknowns.prior()
        precision = 0 * precision if descent else precision
        worth = OUTLIER_K**2 * self.count / 50
        for number in range(_MAX_ROUNDS):
            prior = Prior(mean, worth * precision)
            if descent:
                if unknowns.estimates_initial:  # one learning rate would not suit both kinds
                    optimum, _ = least_squares(self._misfit, optimum, prior)
                    position = np.where(unknowns.nuisance, optimum, position)
                position, settled = descend(self._trial, position, ~unknowns.nuisance, *descent)
            else:
                position, settled = least_squares(self._trial, position, prior)
                if not number:
                    position = self._restarted(position, prior)
            idle &= self._sure_misfit(position).peaks(np.eye(len(idle))) < _NO_EFFECT_K
            position = np.where(idle, self.start, position)
            simulated, error, drift = self._correct(position, tolerance, renew=not number)
            misfit = self._sure_misfit(position)
            if unknowns.estimates_initial and not number:
                residuals = self._sure_misfit(optimum).errors if descent else misfit.errors
                thermal = self.batch.readout.thermal
                self.weights = [
                    compute_reading_weights(*pair, thermal)
                    for pair in zip(self.records, residuals, strict=True)
                ]
                if max(weights.max() for weights in self.weights) > _REWEIGHED:
                    continue
            if drift > tolerance and number < _MAX_ROUNDS - 1 and not precision.any():
                continue  # not worth judging yet
            times = [run.clock for run in self.batch.runs]
            uncertainty = Uncertainty.of(misfit, times, precision, error)
            covariance, scales = (
                uncertainty.covariance(precision, worth if precision.any() else None),
                self.scales,
            )
            changes = np.r_[
                self._rescale(uncertainty), uncertainty.worth / worth if precision.any() else 1
            ]
            if drift <= tolerance and np.abs(np.log(changes)).max() < np.log(_REWEIGHED):
                break
            worth = uncertainty.worth
        else:
            settled &= drift <= tolerance
        if descent:  # it stops at its threshold, which may be well short of the best values
            step = np.linalg.lstsq(misfit.gram(), misfit.gradient(misfit.errors))[0]
            short = (position - step).clip(0, 1) - position
            covariance = covariance + np.outer(short, short)
        return Found(
            self.records,
            unknowns,
            position,
            idle,
            settled,
            simulated,
            error,
            scales,
            misfit,
            uncertainty,
            covariance,
            self.surrogate,
            np.array(self.history),
        )

    def _tables(self, position: np.ndarray) -> list[np.ndarray]:
        if self._last[0] != position.tobytes():
            self._last = (
                position.tobytes(),
                self.surrogate.linearised(position[self.unknowns.index]),
            )
        return self._last[1]

    def _errors(self, tables: list[np.ndarray]) -> list[np.ndarray]:
        return [
            (table + offset - record.table) * self.scales
            for table, offset, record in zip(tables, self.offsets, self.records, strict=True)
        ]

    def _misfit(self, position: np.ndarray) -> Misfit | None:
        tables = self._tables(position)
        if not all(np.abs(table).max() < 1e30 for table in tables):
            return None
        errors = self._errors([table[:, 0] for table in tables])
        slopes = [
            table[:, 1:].swapaxes(1, 2) * (np.isfinite(error) * self.scales)[..., None]
            for table, error in zip(tables, errors, strict=True)
        ]
        return Misfit(errors, slopes, self.unknowns.index, self.weights)

    def _sure_misfit(self, position: np.ndarray) -> Misfit:
        if (misfit := self._misfit(position)) is None:
            raise SolveError(
                "the model's derivatives do not converge, so the fit has failed. "
                "Start elsewhere, or narrow the bounds."
            )
        return misfit

    def _trial(self, position: np.ndarray) -> Misfit | None:
        if misfit := self._misfit(position):
            self.history.append(misfit.mae)
            self.progress(len(self.history))
        return misfit

    def _idle_at_start(self) -> np.ndarray:
        effects = self._sure_misfit(self.start).peaks(np.eye(len(self.start)))
        if not effects[~self.unknowns.nuisance].max() > 1e-7:
            raise InputError(
                f"the readings do not depend on {', '.join(self.unknowns.stated_keys)}, so there "
                "is nothing to fit. Use a log in which the machine runs, or fit something else."
            )
        return effects < _NO_EFFECT_K

    def _restarted(self, position: np.ndarray, prior: Prior) -> np.ndarray:
        """Where more than noise is left, the best of searches from a few other good starts."""
        misfit = self._sure_misfit(position)
        steps = np.concatenate([np.diff(e[np.isfinite(e)]) for log in misfit.errors for e in log.T])
        readings = np.vstack([record.table for record in self.records]) * self.scales
        swing = (np.nanmax(readings[:, self.used], 0) - np.nanmin(readings[:, self.used], 0)).max()
        if misfit.mae < max(OUTLIER_K, 2 * np.median(np.abs(steps)), _POOR * swing):
            return position
        from scipy.stats import qmc

        unknowns = self.unknowns
        scouts = qmc.Sobol(len(unknowns.keys), seed=0).random(_SCOUTS)[:, unknowns.key_of]
        scouts = np.where(unknowns.nuisance, self.start, scouts)
        misses = [
            np.abs(np.nan_to_num(np.vstack(self._errors(tables)), nan=0)).sum()
            if np.isfinite(np.vstack(tables)).all()
            else np.inf
            for tables in self.surrogate.roughly(scouts[:, unknowns.index])
        ]
        best = misfit.loss + prior.loss(position)
        for scout in scouts[np.argsort(misses)[:_RESTARTS]]:
            end, _ = least_squares(self._trial, scout, prior, _RESTART_TRIALS)
            if (there := self._misfit(end)) and there.loss + prior.loss(end) < 0.9 * best:
                position, best = end, there.loss + prior.loss(end)
        return position

    def _correct(
        self, position: np.ndarray, tolerance: float, renew: bool
    ) -> tuple[list[np.ndarray], float, float]:
        """The exact readings, their error, and how far the corrected rough march was from them."""
        place = position[self.unknowns.index]
        simulated, error = self.surrogate.exactly(place, tolerance)
        gaps = [
            np.where(np.isfinite(record.table), exact - table[:, 0] - offset, 0) * self.scales
            for record, exact, table, offset in zip(
                self.records, simulated, self._tables(position), self.offsets, strict=True
            )
        ]
        if renew or np.abs(place - self.surrogate.place).max() > _NEAR:
            self.surrogate = Surrogate(
                self.batch, self.unknowns, self.used, place, like=self.surrogate
            )
            self._last = b"", []
        tables = self._tables(position)
        self.offsets = [exact - t[:, 0] for exact, t in zip(simulated, tables, strict=True)]
        return (
            simulated,
            error,
            max(np.sqrt((gap**2).sum() / max((gap != 0).sum(), 1)) * 3 for gap in gaps),
        )

    def _rescale(self, uncertainty: Uncertainty) -> np.ndarray:
        """Weigh a torque so that its noise counts like the temperatures'. Returns the changes."""
        thermal = self.batch.readout.thermal
        sizes = np.sqrt(uncertainty.noise.variances.sum(1)).clip(OUTLIER_K / 10)
        changes = np.ones(len(sizes))
        if (thermal & self.used).any():
            torques = self.used & ~thermal
            changes[torques] = sizes[thermal & self.used].mean() / sizes[torques]
        self.scales = self.scales * changes
        return changes
