"""What the dynamic reference regresses on: the inputs seen through a bank of thermal lags."""

from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from thermojax.monitor.envelope import Envelope
from thermojax.monitor.lags import lag
from thermojax.monitor.reference import Memory, Operation

_MOST_PAIRED_LOADS = 4
_TAU_RATIO = 3.0


class Lagged(NamedTuple):
    sources: np.ndarray  # (row, 1 + tau, source): each source now, and through each lag
    stopped: np.ndarray  # (row, tau): the share of each lag's memory that is standstill
    unknown: np.ndarray  # (row, tau): the share that is a guess
    doubt: np.ndarray  # (row, 1 + tau) [K]: of extrapolation, now and through each lag


@dataclass(frozen=True, eq=False)
class LagBank:
    """Sources are the inputs, then products of loads, since heat goes as speed times torque.

    Before a start and in a hole, a source is guessed to have kept a `lasting` share of its distance
    from the usual. For a machine that cools there the loads keep none, and the weights of `stopped`
    take the usual heat away. So a cold start fits at any load.
    """

    envelope: Envelope
    taus: np.ndarray  # [s]
    lasting: np.ndarray  # (tau, source)

    @property
    def pairs(self) -> list[tuple[int, int]]:
        loads = np.flatnonzero(~self.envelope.is_temperature).tolist()
        pairs = combinations_with_replacement(loads, 2)
        return [(i, j) for i, j in pairs if i == j or len(loads) <= _MOST_PAIRED_LOADS]

    def run(self, operation: Operation, memory: Memory) -> tuple[Lagged, Memory]:
        steps, inputs, stopped, unknown = operation
        # Products stop at the edge of the range, so that extrapolation is linear.
        inside = self.envelope.scaled(self.envelope.limited(inputs, 0))
        now = np.column_stack(
            [self.envelope.scaled(inputs), *(inside[:, i] * inside[:, j] for i, j in self.pairs)]
        )
        doubt = self.envelope.doubt_K(inputs)
        flags = np.column_stack([stopped, unknown, np.where(stopped, 0, doubt)])
        states = memory.get("lags", np.zeros((len(self.taus), now.shape[1] + 3)))
        begins = np.hstack([np.vstack([memory.get("now", now[0]), now[:-1]]), flags])
        ends, guessed = np.hstack([now, flags]), np.flatnonzero(stopped | np.isinf(steps))
        lasting = np.broadcast_to(self.lasting, (len(self.taus), now.shape[1]))
        lags = np.empty((len(now), *states.shape))
        for k, tau in enumerate(self.taus):
            first, last = begins.copy("F"), ends.copy("F")
            first[guessed, :-3] *= lasting[k]
            last[guessed, :-3] *= lasting[k]
            lags[:, k] = lag(steps, first, last, states[k], tau)
        lagged = Lagged(
            np.hstack([now[:, None], lags[..., :-3]]),
            lags[..., -3],
            lags[..., -2],
            np.column_stack([doubt, lags[..., -1]]),
        )
        return lagged, {"now": now[-1], "lags": lags[-1].copy()}

    def columns(self, lagged: Lagged, centres: np.ndarray) -> np.ndarray:
        """A constant, the lagged standstill, the lagged sources, and the kernel at each centre."""
        count = len(lagged.sources)
        kernel = gaussian_kernel(self.scene(lagged), centres)
        return np.hstack(
            [np.ones((count, 1)), lagged.stopped, lagged.sources.reshape(count, -1), kernel]
        )

    def scene(self, lagged: Lagged) -> np.ndarray:
        """Where a row lies for the kernel: the inputs now, just before, and a while before."""
        views = self._views(lagged)
        return views.reshape(len(views), -1) / np.sqrt(views.shape[1])

    def unrest(self, lagged: Lagged) -> np.ndarray:
        """The square of how far the inputs have lately moved, in their scales."""
        return (np.diff(self._views(lagged), axis=1) ** 2).sum((1, 2))

    def _views(self, lagged: Lagged) -> np.ndarray:
        short = int(np.argmin(abs(np.log(self.taus / 60))))
        views = np.minimum([0, 1 + short, 3 + short], len(self.taus))
        return lagged.sources[:, views, : len(self.envelope.scale)]


def time_constants(interval_s: float, duration_s: float) -> np.ndarray:
    """From one row up to the slowest that the data can show, and at most a day."""
    fastest = max(interval_s, 10.0)
    taus = fastest * _TAU_RATIO ** np.arange(9)
    return taus[taus <= max(min(duration_s / 2, 86_400), fastest)]


def gaussian_kernel(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """exp(-|point - centre|² / 2), by (point, centre)."""
    exponent = points @ centres.T
    exponent -= 0.5 * (points**2).sum(1)[:, None]
    exponent -= 0.5 * (centres**2).sum(1)
    return np.exp(exponent, out=exponent)
