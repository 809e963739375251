"""How a fit's residuals hang together in time, and between channels.

Each channel's noise is white plus a wander that forgets with some time constant. Their sizes come
from the restricted likelihood, which allows for the slow part that the fit has absorbed. Short
logs leave them uncertain, so candidates are averaged by how probable they are.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import linalg, optimize, special

from thermojax.calibration.misfit import Misfit
from thermojax.calibration.unknowns import Z95

_TIME_CONSTANTS = 14
_WANDERING = {1.0: 1 / 3} | dict.fromkeys((0.98, 0.85, 0.55, 0.2), 1 / 12)  # share: probability
_SPIKE = 5  # standard deviations
_ENOUGH = 20_000  # readings of one channel
_LEAST_K = 1e-4


@dataclass(frozen=True, eq=False)
class Noise:
    time_constants: np.ndarray  # [s]; the first is 0, for white noise
    variances: np.ndarray  # (channel, time constant) [K²]
    margins: np.ndarray  # by which doubt about those widens a 95% interval
    correlation: np.ndarray  # between channels

    @classmethod
    def of(cls, misfit: Misfit, times: Sequence[np.ndarray], fitted: np.ndarray) -> Self:
        """`fitted` has a column for each direction in the box that the readings decided."""
        interval = np.median(np.concatenate([np.diff(time) for time in times]))
        longest = max(np.ptp(time) for time in times)
        constants = np.geomspace(interval / 2, longest, _TIME_CONSTANTS)
        errors = without_spikes(misfit.errors)
        every = np.vstack(errors)
        variances = np.zeros((every.shape[1], 1 + _TIME_CONSTANTS))
        margins = np.ones(every.shape[1])
        for channel in np.flatnonzero(np.isfinite(every).any(0)).tolist():
            gaps, columns = _series(misfit, errors, times, fitted, channel)
            variances[channel], margins[channel] = _estimate(gaps, columns, constants)
            whole, part = np.nanmean(every[:, channel] ** 2), np.mean(columns[:, -1] ** 2)
            variances[channel] *= (whole + _LEAST_K**2) / (part + _LEAST_K**2)
        products = np.nan_to_num(every).T @ np.nan_to_num(every) + 1e-30 * np.eye(len(margins))
        correlation = products / np.sqrt(np.outer(*[products.diagonal()] * 2))
        return cls(np.append(0, constants), variances, margins, correlation)

    def through(self, time: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        """JᵀΣJ for one log, whose slopes are (row, channel, key)."""
        total, gaps = np.zeros((slopes.shape[2],) * 2), np.diff(time, prepend=-np.inf)
        for constant, variances in zip(self.time_constants, self.variances.T, strict=True):
            if not (variances > 1e-6 * self.variances.sum(1)).any():
                continue
            # A margin below 1 discounts improbable autocorrelation; white noise is always present.
            margins = self.margins if constant else self.margins.clip(1)
            scaled = slopes * (margins * np.sqrt(variances))[:, None]
            if constant:
                kept, fresh = _memory(gaps, constant)
                bands = np.array([-kept / fresh, 1 / fresh])
                flat = linalg.solve_banded((0, 1), bands, scaled.reshape(len(time), -1))
                scaled = flat.reshape(slopes.shape)
            total += np.tensordot(scaled, self.correlation @ scaled, ([0, 1], [0, 1]))
        return total


def without_spikes(errors: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Clipped channel by channel, since the loss does not follow spikes either."""
    every = np.abs(np.vstack(errors))
    usual = [np.quantile(e[np.isfinite(e)], 0.9) if np.isfinite(e).any() else 0 for e in every.T]
    limit = _SPIKE * np.array(usual) / 1.645
    return [error.clip(-limit, limit) for error in errors]


def _series(
    misfit: Misfit,
    errors: Sequence[np.ndarray],
    times: Sequence[np.ndarray],
    fitted: np.ndarray,
    channel: int,
) -> tuple[np.ndarray, np.ndarray]:
    """The time before each reading; and orthonormal columns that the fit used, then the errors."""
    logs = [log for log, error in enumerate(errors) if np.isfinite(error[:, channel]).any()]
    stride = 1 + sum(len(times[log]) for log in logs) // _ENOUGH
    gaps, slopes, residuals = [], [], []
    for log in logs[::stride]:
        rows = np.isfinite(errors[log][:, channel])
        gaps.append(np.diff(times[log][rows], prepend=-np.inf))
        slopes.append(misfit.slopes[log][rows, channel] @ fitted[misfit.index[log]])
        residuals.append(errors[log][rows, channel])
    columns = np.vstack(slopes)
    sizes, axes = np.linalg.eigh(columns.T @ columns)
    # Enough readings have to be left over to tell anything of the noise.
    kept = np.flatnonzero(sizes > 1e-9 * sizes.max(initial=0))[::-1][: len(columns) // 2]
    columns = columns @ (axes[:, kept] / np.sqrt(sizes[kept]))
    return np.concatenate(gaps), np.column_stack([columns, np.concatenate(residuals)])


def _memory(gaps: np.ndarray, constant: float) -> tuple[np.ndarray, np.ndarray]:
    """How much of the last value a wander of unit variance keeps, and the size of what is new."""
    return np.exp(-gaps / constant), np.sqrt(-np.expm1(-2 * gaps / constant))


def _estimate(
    gaps: np.ndarray, columns: np.ndarray, constants: np.ndarray
) -> tuple[np.ndarray, float]:
    """One channel's variances, and its margin."""
    count, freedom = len(columns), len(columns) - columns.shape[1] + 1
    mean = np.column_stack([columns[:, :-1], np.full(count, count**-0.5)])
    candidates = []  # the log of each one's probability, its variances, and their effect on a fit

    def consider(
        gram: np.ndarray, log_volume: float, prior: float, shares: np.ndarray, effect: float
    ) -> None:
        floor = np.zeros_like(gram)
        floor[-1, -1] = count * _LEAST_K**2
        roots = np.linalg.cholesky(gram + floor).diagonal()
        odds = (
            np.log(prior) - log_volume / 2 - np.log(roots[:-1]).sum() - freedom * np.log(roots[-1])
        )
        variance = roots[-1] ** 2 / freedom
        candidates.append((odds, variance * shares, variance * effect))

    shares = np.eye(1 + len(constants))
    consider(columns.T @ columns, 0, 1 - sum(_WANDERING.values()), shares[0], 1)
    for i, constant in enumerate(constants if count > 2 else (), 1):
        kept, fresh = _memory(gaps, constant)
        # Differencing whitens the wander, and leaves the white noise tridiagonal.
        whitened = (columns - kept[:, None] * np.roll(columns, 1, axis=0)) / fresh[:, None]
        diagonal, beside = (1 + kept**2) / fresh**2, -kept[1:] / (fresh[1:] * fresh[:-1])
        spread = linalg.solve_banded((0, 1), np.array([-kept / fresh, 1 / fresh]), mean)
        effect = (spread**2).sum() / mean.shape[1]
        for share, prior in _WANDERING.items():
            pivots, lower, _ = linalg.lapack.dpttrf(
                share + (1 - share) * diagonal, (1 - share) * beside
            )
            consider(
                whitened.T @ linalg.lapack.dpttrs(pivots, lower, whitened)[0],
                np.log(pivots * fresh**2).sum(),
                prior / len(constants),
                (1 - share) * shares[0] + share * shares[i],
                1 - share + share * effect,
            )

    odds, variances, effects = map(np.array, zip(*candidates, strict=True))
    chances = special.softmax(odds)
    sizes = np.sqrt(effects / (chances @ effects))
    reach = optimize.brentq(lambda z: chances @ special.stdtr(freedom, z / sizes) - 0.975, 0, 1e4)
    return chances @ variances, reach / Z95
