"""From a sketched residual to the subspace's error at the knots, and to the cure for it.

The error follows the residual with a lag that is short for a cell and long for a body. So at each
knot the residual is averaged both over a cell's response time and over the interval before it.
"""

from typing import Any, NamedTuple

import numpy as np

from thermojax.solve.projected import Terms
from thermojax.solve.sketch import BANDS, BUCKETS
from thermojax.solve.stepper import Trace
from thermojax.solve.system import Constants

# True error over the sketch's length. benchmarks/error_estimate.py measures how it holds.
SAFETY = 2.0
_MOST_DIRECTIONS = 6
_WEAKEST = 6
_PACE = 0.35
_MASS_COUPLING = 8  # consistent mass lets a loaded node respond sooner than its row sums say
_SUDDEN = 30  # an interval this many times shorter than the last is a jump


class Residual(NamedTuple):
    """The full-order residual of a projected march, as the sketch sees it."""

    sketched: Terms
    conductivities: Any  # that the sketch was made for

    def of(self, constants: Constants, trace: Trace, length: Any) -> Any:
        """(step, balance, bucket) [K]"""
        xp = trace.states.__array_namespace__()
        capacities, fixed, varying, loads = self.sketched
        terms = xp.stack(
            [
                xp.tensordot(constants.capacity, capacities, 1),
                xp.tensordot(constants.conductance, fixed, 1),
                *varying,
            ]
        )
        weights, amounts = trace.balances(length)
        steps, width = len(length), terms.shape[-1]
        images = trace.states.reshape(-1, width) @ terms.reshape(-1, width).T
        weights = weights.swapaxes(2, 3).reshape(steps, 2, -1)
        residual = amounts @ loads - weights @ images.reshape(steps, weights.shape[-1], -1)
        # The same residual causes a larger error in a poorer conductor.
        now = constants.conductance[: len(self.conductivities)]
        return residual * (self.conductivities / now).max()


class Averages(NamedTuple):
    """Means of the steps' residuals over stretches of time that end at knots."""

    length: Any  # of each step
    balance: Any  # which of the two each mean is of
    end: Any  # the number of steps before each mean's end
    start: Any  # the step in which it starts
    inside: Any  # and how far into that step
    width: Any
    jump: Any  # [1/s], how fast the inputs jumped just before its end, or 0
    gain: Any  # (mean, band): slow rows have had no time to follow such a jump

    @classmethod
    def before(cls, knots: np.ndarray, times: np.ndarray, fastest: float) -> "Averages":
        intervals = np.diff(knots)
        ends, balance = np.tile(knots[1:], 3), np.repeat([1, 0, 0], len(intervals))
        width = np.append(np.zeros(2 * len(intervals)), intervals).clip(fastest)
        begin = np.maximum(ends - width, times[0])
        start = np.searchsorted(times[:-1], begin, side="right") - 1
        sudden = _SUDDEN * intervals < np.append(intervals.max(), intervals[:-1])
        jump = np.tile(sudden / intervals, 3)
        had = np.tile(np.where(sudden, intervals.clip(fastest), np.inf), 3)
        gain = (_MASS_COUPLING * had[:, None] / (fastest * BANDS)).clip(max=1)
        end, inside = np.searchsorted(times, ends), begin - times[start]
        return cls(np.diff(times), balance, end, start, inside, width, jump, gain)

    def of(self, values: Any) -> Any:
        """(step, balance, bucket) to (mean, bucket)"""
        totals = (self.length[:, None, None] * values).cumsum(0)
        rest = (self.length[self.start] - self.inside)[:, None] * values[self.start, self.balance]
        after = totals[self.end - 1, self.balance] - totals[self.start, self.balance]
        return (rest + after) / self.width[:, None]

    def felt(self, values: Any) -> Any:
        return self.of(values) * self.gain.repeat(BUCKETS // len(BANDS), axis=1)

    def weights(self, mixes: np.ndarray) -> np.ndarray:
        """The transpose of `of`: mixes of means as mixes of steps."""
        mixes, first = mixes / self.width[:, None], (self.start, self.balance)
        edges, partial = np.zeros((2, len(self.length) + 1, 2, mixes.shape[1]))
        np.add.at(edges, first, mixes)
        np.add.at(edges, (self.end, self.balance), -mixes)
        np.add.at(partial, first, self.inside[:, None] * mixes)
        return self.length[:, None, None] * edges.cumsum(0)[:-1] - partial[:-1]


def subspace_errors(means: Any) -> Any:
    """For each mean, the largest error [K] at any node."""
    return SAFETY * (means**2).sum(1) ** 0.5


class Directions(NamedTuple):
    """Mixes of a run's residuals that are worth removing."""

    weights: np.ndarray  # (step, balance, direction)
    shifts: np.ndarray  # [1/s], how fast each comes and goes


def main_directions(residual: np.ndarray, averages: Averages, allowed: float) -> Directions:
    """The few mixes that explain most of what is too large."""
    means = averages.felt(residual)
    sizes = np.linalg.norm(means, axis=1, keepdims=True)
    emphasis = sizes / sizes.max()  # the worst moments count most, however short
    weighted = means * emphasis
    axes = np.linalg.eigh(weighted.T @ weighted)[1][:, -_MOST_DIRECTIONS:]
    peaks = SAFETY * np.abs(means @ axes).max(0)
    # Weaker directions mostly vanish with the strong ones, and would only swell the basis.
    axes = axes[:, peaks >= min(max(allowed / 4, peaks.max() / _WEAKEST), peaks.max())]
    mixes = weighted @ axes

    strength = ((residual @ axes) ** 2).sum(1)
    swings = np.abs(np.diff(strength, axis=0, prepend=0)).sum(0)
    paces = np.maximum(_PACE * swings / (averages.length @ strength), averages.jump[:, None])
    shifts = np.exp((mixes**2 * np.log(paces)).sum(0) / (mixes**2).sum(0))
    # The mesh's residual cannot be weighted band by band, so each mean is scaled down instead.
    unbanded = np.linalg.norm(averages.of(residual), axis=1, keepdims=True)
    scale = sizes / np.maximum(unbanded, sizes + 1e-300)
    return Directions(averages.weights(scale * emphasis * mixes), shifts)
