"""Prediction intervals, sized on the errors that a model made on runs it had not seen."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from thermojax.forecast.predictor import DOUBTS, Outlook, Predictor
from thermojax.forecast.record import Record, nearest_of

LEVEL = 0.9
_HORIZONS = np.array([1, 2, 4, 10, 20, 40, 80, 160, 320])  # steps
_ORIGINS = 600  # in all
_FEWEST_ERRORS = 20  # at a horizon
_GROWTH = 0.25  # exponent of the width beyond the longest horizon that was tried
_LEAST_K = 0.01

Misses = tuple[np.ndarray, np.ndarray, np.ndarray]  # by forecast: horizon, doubts and error


class Intervals(NamedTuple):
    """The half-width is a weighted sum of doubts, with weights for each horizon.

    The doubts are a constant, the root of the recent one-step error, how far the forecast has
    moved, and the rise over ambient while the history is very short and while the run is young.
    """

    horizons: np.ndarray
    weights: np.ndarray  # (horizon, doubt)

    @classmethod
    def of(cls, misses: Iterable[Misses], margin: float) -> "Intervals":
        horizon, doubts, errors = map(np.concatenate, zip(*misses, strict=True))
        found, counts = np.unique(horizon, return_counts=True)
        kept = found[counts >= min(_FEWEST_ERRORS, int(counts.max()))]
        weights = [_quantile_weights(doubts[horizon == h], errors[horizon == h]) for h in kept]
        return cls(kept.astype(float), margin * np.array(weights))

    def half_width(self, outlook: Outlook) -> np.ndarray:
        where = np.log(np.maximum(outlook.horizons, 1e-9))
        weights = [np.interp(where, np.log(self.horizons), column) for column in self.weights.T]
        beyond = np.maximum(outlook.horizons / self.horizons[-1], 1) ** _GROWTH
        return np.maximum((outlook.doubts * np.transpose(weights)).sum(1) * beyond, _LEAST_K)


def misses_of(predictor: Predictor, stretches: Sequence[Record], of_all: int) -> Iterator[Misses]:
    """From origins that crowd towards each start. `of_all` counts the stretches of all folds."""
    count = int(np.clip(_ORIGINS / of_all, 4, 100))
    for stretch in stretches[:: 1 + of_all * count // (2 * _ORIGINS)]:
        time = stretch.time[stretch.read_rows]
        wanted = time[0] + (time[-2] - time[0]) * np.linspace(0, 1, count) ** 2
        for start in np.unique(nearest_of(time, wanted)):
            ahead = nearest_of(time, time[start] + _HORIZONS * predictor.step_s)
            steps = (time[ahead] - time[start]) / predictor.step_s
            # The very next reading always counts, so that even sparse readings give an interval.
            ahead[0], steps[0] = max(ahead[0], start + 1), 1
            near = np.abs(steps - _HORIZONS) <= 0.5 + 0.1 * _HORIZONS
            rows = stretch.read_rows[ahead[near]]
            outlook = predictor.forecast(stretch, stretch.read_rows[start], stretch.time[rows])
            yield _HORIZONS[near], outlook.doubts, np.abs(outlook.celsius - stretch.readings[rows])


def _quantile_weights(doubts: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """Quantile regression with no negative weight, by its dual linear programme."""
    from scipy.optimize import linprog

    # Errors count relative to a rough size, or the few largest would decide everything.
    usual = doubts.mean(0) + 1e-9
    size = (doubts / usual).sum(1)
    x, y = doubts / usual / size[:, None], errors / size
    best = linprog(-y, A_ub=x.T, b_ub=np.zeros(DOUBTS), bounds=(LEVEL - 1, LEVEL))
    return np.maximum(-best.ineqlin.marginals, 0) / usual
