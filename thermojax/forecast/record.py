"""A log as plain arrays, and those arrays in the even steps that the learners take. Host side."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from thermojax.logs.gaps import find_holes
from thermojax.runtime.errors import InputError

MOST_STEPS = 500_000  # half a year of 30 s
_FEWEST_STEPS = 60  # in the longest run


class Steps(NamedTuple):
    """Row i is the step that ends at knot i. Row 0 is the instant of the first knot."""

    length: Any  # as a share of a whole step
    mean: Any  # (knot, input)
    spread: Any  # each input's standard deviation within the step
    readings: Any  # at the knot; NaN where there is none

    def window(self, start: int, size: int) -> "Steps":
        """`size` knots from `start` on. Those past the end take no time, and have no reading."""
        rows = np.arange(start, start + size)
        part = Steps(*(values[np.minimum(rows, len(values) - 1)] for values in self))
        part.length[rows >= len(self.length)] = 0
        part.readings[rows >= len(self.length)] = np.nan
        return part


@dataclass(frozen=True, eq=False)
class Record:
    time: np.ndarray  # [s]
    inputs: np.ndarray  # (row, input); linear between rows
    readings: np.ndarray  # [°C]; NaN where the cell is empty

    def rows(self, rows: slice | np.ndarray) -> Self:
        return replace(
            self, time=self.time[rows], inputs=self.inputs[rows], readings=self.readings[rows]
        )

    def has_same_inputs(self, other: "Record") -> bool:
        """Allow for the rounding of a CSV file."""
        return self.inputs.shape == other.inputs.shape and np.allclose(
            self.inputs, other.inputs, equal_nan=True
        )

    def stretches(self, *, holes: bool = True) -> Iterator[Self]:
        """The parts between holes, each from its first reading to its last."""
        known = self.rows(np.isfinite(self.inputs).all(1))
        cuts = find_holes(known.time) + 1 if holes else []
        for start, stop in pairwise([0, *cuts, len(known.time)]):
            read = start + np.flatnonzero(np.isfinite(known.readings[start:stop]))
            if len(read) > 1:
                yield known.rows(slice(read[0], read[-1] + 1))

    @cached_property
    def read_rows(self) -> np.ndarray:
        return np.flatnonzero(np.isfinite(self.readings))

    def knots(self, step_s: float, origin: float, end: float, memory: int = 0) -> np.ndarray:
        """Whole steps from `origin`: on to cover `end`, and back by `memory` or to the start."""
        back = min(np.ceil((origin - self.time[0]) / step_s - 1e-3), memory)
        ahead = np.ceil((end - origin) / step_s - 1e-3)
        if ahead > MOST_STEPS:
            raise InputError(
                f"{end - origin:.3g} s is {ahead:,.0f} steps of {step_s:g} s; the limit is "
                f"{MOST_STEPS:,}. Check the unit of time, or train with a longer step."
            )
        return np.maximum(origin + step_s * np.arange(-back, ahead + 1), self.time[0])

    def steps(self, knots: np.ndarray, step_s: float, origin: float = np.inf) -> Steps:
        """The inputs between the knots, and the readings at those up to `origin`."""
        mean, square = (self._means(knots, power) for power in (1, 2))
        time, values = self._readings
        nearest = time[nearest_of(time, knots)]
        read = (np.abs(nearest - knots) <= 0.501 * step_s) & (knots <= origin)
        return Steps(
            np.append(0, np.diff(knots) / step_s),
            mean + self.inputs[0],
            np.sqrt(np.maximum(square - mean**2, 0)),
            np.where(read, np.interp(knots, time, values), np.nan),
        )

    @cached_property
    def _readings(self) -> tuple[np.ndarray, np.ndarray]:
        return self.time[self.read_rows], self.readings[self.read_rows]

    def means(self, knots: np.ndarray) -> np.ndarray:
        """The inputs at the first knot, and then their mean up to each of the others."""
        return self._means(knots, 1) + self.inputs[0]

    def _means(self, knots: np.ndarray, power: int) -> np.ndarray:
        """Of a power of the inputs' change since the first row, exactly."""
        change, *sums = self._sums
        row = np.searchsorted(self.time, knots, side="right") - 1
        now = np.array([np.interp(knots, self.time, values) for values in change])
        more = _ramp_mean(change.take(row, 1), now, power) * (knots - self.time[row])
        means = np.diff(sums[power - 1].take(row, 1) + more) / np.diff(knots)
        return np.hstack([now[:, :1] ** power, means]).T

    @cached_property
    def _sums(self) -> tuple[np.ndarray, ...]:
        """By input and row: the change, and the integrals of it and of its square."""
        change = np.ascontiguousarray((self.inputs - self.inputs[0]).T)
        pieces = (_ramp_mean(change[:, :-1], change[:, 1:], p) * np.diff(self.time) for p in (1, 2))
        return change, *(np.hstack([change[:, :1], piece.cumsum(1)]) for piece in pieces)


def choose_step(stretches: Sequence[Record], usual_s: float) -> float:
    """The usual step; shorter for runs that it would not resolve, but never between readings."""
    interval = np.median([np.median(np.diff(part.time[part.read_rows])) for part in stretches])
    longest = max(np.ptp(part.time) for part in stretches)
    return float(f"{max(interval, min(usual_s, longest / _FEWEST_STEPS), 1e-3):.3g}")


def nearest_of(time: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """For each wanted time, the index of the nearest of some increasing times."""
    after = np.minimum(np.searchsorted(time, wanted), len(time) - 1)
    before = np.maximum(after - 1, 0)
    return np.where(wanted - time[before] <= time[after] - wanted, before, after)


def _ramp_mean(a: np.ndarray, b: np.ndarray, power: int) -> np.ndarray:
    return (a + b) / 2 if power == 1 else (a * a + a * b + b * b) / 3


def lagged(values: np.ndarray, steps: float) -> np.ndarray:
    """Through a first-order lag of this many rows, from zero."""
    from scipy.signal import lfilter

    keep = np.exp(-1 / steps)
    return lfilter([1 - keep], [1, -keep], values, axis=0)
