"""The covariance of a fit, in the unit box, from its Jacobian and its residuals."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from thermojax.calibration.misfit import Misfit, softness
from thermojax.calibration.noise import Noise, without_spikes

_VAGUE = 1.0  # the precision that the bounds alone lend: one standard deviation across the box
_ROUNDING = 1e-13


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """The sandwich covariance of an estimate whose loss ignores the errors' autocorrelation."""

    noise: Noise
    curvature: np.ndarray  # of the loss
    scatter: np.ndarray  # the covariance of its gradient
    worth: float  # [K²] of loss that count as much as one standard deviation of a prior

    @classmethod
    def of(
        cls, misfit: Misfit, times: Sequence[np.ndarray], precision: np.ndarray, solver_K: float
    ) -> Self:
        """`precision` is that of the priors, and `solver_K` the estimated error of the model."""
        errors = np.vstack(without_spikes(misfit.errors))
        counts = np.isfinite(errors).sum(0).clip(1)
        soft = softness(errors)
        # The robust loss pulls as squares would, with these shares of the weight and the noise.
        weight = np.nansum(soft**3, axis=0) / counts
        squares = np.nansum(errors**2, axis=0) + 1e-30
        pull = np.sqrt((np.nansum((soft * errors) ** 2, axis=0) + 1e-30) / squares)

        information = misfit.gram() / (squares.sum() / counts.sum() + 1e-8)
        prior = 1 / np.sqrt(precision + _VAGUE)
        sizes, axes = np.linalg.eigh(prior[:, None] * information * prior)
        noise = Noise.of(misfit, times, prior[:, None] * axes[:, sizes > 10])
        # The solver's error lasts through a log, so no number of readings averages it away.
        noise.variances[noise.variances.any(1), -1] += solver_K**2

        curvature = misfit.gram([weight * weights for weights in misfit.weights])
        scatter = np.zeros_like(curvature)
        for log, entries in enumerate(misfit.index):
            weighted = misfit.slopes[log] * (pull * misfit.weights[log])[..., None]
            scatter[np.ix_(entries, entries)] += noise.through(times[log], weighted)
        sizes, axes = np.linalg.eigh(curvature)
        kept = sizes > 1e-9 * sizes.max()
        ratios = np.einsum("ik,ij,jk->k", axes[:, kept], scatter, axes[:, kept]) / sizes[kept]
        return cls(noise, curvature, scatter, float(np.exp(np.log(ratios).mean())))

    def covariance(
        self, precision: np.ndarray | float = 0.0, worth: float | None = None
    ) -> np.ndarray:
        """For priors of a precision, which the search weighed by `worth`."""
        prior = (precision + _VAGUE) * np.eye(len(self.curvature))
        weighed = (worth or self.worth) * prior
        gain = np.linalg.inv(self.curvature + weighed)
        spread = gain @ (self.scatter + (worth or self.worth) * weighed) @ gain
        sizes, axes = np.linalg.eigh((spread + spread.T) / 2)
        return axes * sizes.clip(_ROUNDING * sizes.max()) @ axes.T  # definite despite rounding
