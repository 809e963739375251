"""A fitted model, applied to the rows of a record. Host side."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from thermojax.forecast.learner import Learner, Weights, learner_named
from thermojax.forecast.record import Record
from thermojax.forecast.ripple import Ripple
from thermojax.forecast.scaling import Scaling

DOUBTS = 5
_ROUGHNESS_STEPS, _NOVELTY_STEPS, _RUN_IN_STEPS = 30, 4, 60


class Outlook(NamedTuple):
    """By row: the forecast, and what makes it uncertain."""

    celsius: np.ndarray
    horizons: np.ndarray  # in steps
    doubts: np.ndarray  # (row, DOUBTS) [K]; see `Intervals`


@dataclass(frozen=True, eq=False)
class Predictor:
    model: str
    weights: Weights
    scaling: Scaling
    step_s: float
    ripple: Ripple

    @cached_property
    def learner(self) -> Learner:
        return learner_named(self.model)

    @cached_property
    def _ready(self) -> tuple[Any, Any]:
        return self.learner.ready(self.weights), self.learner.ready(self.scaling)

    def forecast(self, record: Record, origin: int, times: np.ndarray) -> Outlook:
        """At increasing times after the row `origin`, whose reading is the last that is used."""
        record, ripple = _smoothed(self, record)
        now = record.time[origin]
        knots = record.knots(self.step_s, now, times[-1], self.learner.memory)
        steps = record.steps(knots, self.step_s, now)
        if first := int(np.isfinite(steps.readings).argmax()):
            knots, steps = knots[first:], steps.window(first, len(knots) - first)
        estimates = self.learner.estimate(*self._ready, steps)

        past = int(np.searchsorted(knots, now))
        misses = np.abs(estimates - steps.readings)[1 : past + 1]
        recency = np.isfinite(misses) * np.exp(np.arange(-past, 0) / _ROUGHNESS_STEPS)
        roughness = np.nan_to_num(misses) @ recency / (recency.sum() + 1e-9)
        path = np.append(steps.readings[past], estimates[past + 1 :])
        movement = np.maximum.accumulate(np.abs(path - path[0]))
        rise = np.abs(path - self.scaling.surroundings(steps.mean[past:]))
        history = (now - record.time[0]) / self.step_s
        novelty = 1 / (1 + history / _NOVELTY_STEPS)

        celsius, movement, rise = (
            np.interp(times, knots[past:], values) for values in (path, movement, rise)
        )
        celsius += np.interp(times, record.time, ripple)
        young = np.exp(-history / _RUN_IN_STEPS)
        doubts = np.broadcast_arrays(
            1.0, np.sqrt(roughness), movement, novelty * rise, young * rise
        )
        return Outlook(celsius, (times - now) / self.step_s, np.column_stack(doubts))


@lru_cache(maxsize=1)  # a backtest forecasts one record from many origins
def _smoothed(predictor: Predictor, record: Record) -> tuple[Record, np.ndarray]:
    return predictor.ripple.taken_from(record, predictor.step_s)
