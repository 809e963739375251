"""How the temperature follows inputs that change within a step, as in the paper's Table 1.

The learners would see that ripple as noise, aliased by their steps. So a linear model of it is
taken out of the readings before they see them, and added to their forecasts. Host side.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from thermojax.forecast.record import Record, lagged
from thermojax.forecast.signals import SPEED

_PARTS = 20  # of a step
_LAGS, _SLOW = (0.7, 2, 6), 15  # in parts. Each lag counts less the slow one, so a ripple fades.
_MOST_STRETCHES, _MOST_STEPS, _MOST_ROWS = 40, 360, 2000  # to learn from
_WORTHWHILE = 0.7  # of the readings' variance from step to step
_RIDGE = 1e-5


class Ripple(NamedTuple):
    per_unit: np.ndarray  # scales each input; zero for temperatures, which act slowly
    is_speed: np.ndarray
    weights: np.ndarray  # (lag, source); all zero if the readings show no ripple

    @classmethod
    def of(cls, names: Sequence[str], stretches: Sequence[Record], step_s: float) -> "Ripple":
        largest = np.max([np.abs(part.inputs).max(0) for part in stretches], axis=0)
        fast = ~np.strings.endswith(np.array(names), "_C") & (largest > 0)
        ripple = cls(
            fast / np.where(fast, largest, 1),
            np.isin(names, SPEED).astype(float),
            np.zeros((len(_LAGS), 3 * len(names))),
        )
        table = np.vstack([ripple._bends(part, step_s) for part in stretches[:_MOST_STRETCHES]])
        x, y = table[:, :-1], table[:, -1]
        if len(y) > 10 * x.shape[1] and (size := (x**2).sum(0).max()) > 1e-9:
            found = np.linalg.solve(x.T @ x + _RIDGE * size * np.eye(x.shape[1]), x.T @ y)
            if np.sum((y - x @ found) ** 2) < _WORTHWHILE * (y @ y):
                return ripple._replace(weights=found.reshape(len(_LAGS), -1))
        return ripple

    def taken_from(self, record: Record, step_s: float) -> tuple[Record, np.ndarray]:
        """The record with smoother readings, and the ripple at its rows [K]."""
        if not self.weights.any():
            return record, np.zeros(len(record.time))
        fine, sources = self._sources(record, step_s)
        mixed = self.weights @ sources.T
        fading = sum(map(lagged, mixed, _LAGS)) - lagged(mixed.sum(0), _SLOW)
        ripple = np.interp(record.time, fine, fading)
        return replace(record, readings=record.readings - ripple), ripple

    def _bends(self, stretch: Record, step_s: float) -> np.ndarray:
        """Second differences, which leave out whatever is slow: of each term, then the readings."""
        part = stretch.rows(stretch.time <= stretch.time[0] + _MOST_STEPS * step_s)
        time, (fine, sources) = part.time[part.read_rows], self._sources(part, step_s)
        fading = np.hstack([lagged(sources, lag) - lagged(sources, _SLOW) for lag in _LAGS])
        columns = [np.interp(time, fine, column) for column in fading.T]
        columns.append(part.readings[part.read_rows])
        # A start has a bend of its own.
        inner = np.flatnonzero((time > time[0] + 3 * step_s) & (time < time[-1] - step_s))
        inner = inner[:: 1 + len(inner) // _MOST_ROWS]
        around = time[inner] + step_s / 3 * np.array([[-1], [1]])
        return np.transpose([c[inner] - np.interp(around, time, c).mean(0) for c in columns])

    def _sources(self, record: Record, step_s: float) -> tuple[np.ndarray, np.ndarray]:
        """On a fine grid, since the start: the inputs, and those times the speed and its square."""
        record.knots(step_s, record.time[0], record.time[-1])  # refuses too long a record
        count = int(np.ceil(np.ptp(record.time) / step_s * _PARTS))
        fine = record.time[0] + step_s / _PARTS * np.arange(count + 1)
        inputs = record.means(fine) * self.per_unit
        speed = (inputs @ self.is_speed)[:, None]
        sources = np.hstack([inputs, inputs * speed, inputs * speed**2])
        # From the first step's mean, so that a quick run-up counts like a start at speed.
        return fine, sources - sources[: _PARTS + 1].mean(0)
