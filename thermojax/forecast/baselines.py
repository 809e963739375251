"""What a forecaster has to beat: the last reading, ridge regression and an SVR. Host side."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np
from scipy.spatial.distance import cdist

from thermojax.forecast.learner import Learner, Lesson, Weights, validation_error
from thermojax.forecast.record import Steps, lagged
from thermojax.forecast.scaling import Scaling

_LAGS = 10  # steps: five minutes at the usual step
_HORIZONS = (1, 3, 8, 20)  # steps
_SMOOTHING = (1, 5, 20)  # steps, of the inputs
_GAIN = 20  # makes a step's change about as large as the other features
# The weight of the levels. Where each run has its own mounting, only the changes carry over.
_LEVELS = 1, 0
_BOUND = 10  # usual rises: where a regression that runs away is stopped


class Persistence(Learner):
    memory: ClassVar = 40  # for the intervals
    refits: ClassVar = True

    def fit(self, lesson: Lesson) -> tuple[Weights, dict[str, float]]:
        return {}, {}

    def estimate(self, weights: Weights, scaling: Scaling, steps: Steps) -> np.ndarray:
        read = np.where(np.isfinite(steps.readings), np.arange(len(steps.readings)), 0)
        return steps.readings[np.append(0, np.maximum.accumulate(read)[:-1])]


class _Regression(Learner):
    """A regression for each of a few horizons, on the recent readings and the planned inputs.

    Between those horizons it interpolates, and past the last it starts again from its own forecast.
    """

    memory: ClassVar = 60
    most_rows: ClassVar[int]
    candidates: ClassVar[tuple[dict[str, float], ...]]  # the first serves without validation runs

    @abstractmethod
    def regress(self, x: np.ndarray, y: np.ndarray, choice: dict[str, float]) -> Weights: ...

    @abstractmethod
    def apply(self, weights: Weights, x: np.ndarray) -> np.ndarray: ...

    def fit(self, lesson: Lesson) -> tuple[Weights, dict[str, float]]:
        random = np.random.default_rng(lesson.seed)
        total = sum(example.share for example in lesson.train)
        rows: dict[int, list[np.ndarray]] = {horizon: [] for horizon in _HORIZONS}
        for example in lesson.train:
            noise = random.normal(0, example.missing_noise_K, len(example.steps.length))
            seen = lesson.scaling.temperature(example.steps.readings + noise)
            inputs, read = _smoothed(lesson.scaling, example.steps), np.isfinite(seen)
            for horizon, parts in rows.items():
                origins = np.flatnonzero(read[:-horizon] & read[horizon:])
                origins = random.permutation(origins)[
                    : 1 + int(self.most_rows * example.share / total)
                ]
                x = _features(_filled(seen), inputs, origins, horizon)
                parts.append(np.column_stack([x, seen[origins + horizon] - seen[origins]]))
        tables = {h: table for h, parts in rows.items() if len(table := np.vstack(parts))}

        def fitted(choice: dict[str, float]) -> tuple[Weights, dict[str, float]]:
            settings, columns = dict(choice), np.ones(next(iter(tables.values())).shape[1] - 1)
            columns[: 1 + 2 * len(lesson.scaling.centre)] = settings.pop("levels")
            weights = {"horizons": np.array(list(tables)), "columns": columns}
            for horizon, table in tables.items():
                own = self.regress(columns * table[:, :-1], table[:, -1], settings)
                weights |= {f"{horizon}.{name}": value for name, value in own.items()}
            return weights, choice

        if not lesson.validation:
            return fitted(self.candidates[0])
        fits = map(fitted, self.candidates)
        return min(fits, key=lambda fit: validation_error(self, fit[0], lesson))

    def estimate(self, weights: Weights, scaling: Scaling, steps: Steps) -> np.ndarray:
        horizons, count = weights["horizons"], len(steps.length)
        last = int(np.flatnonzero(np.isfinite(steps.readings))[-1])
        steps = steps.window(0, count + horizons[-1])
        known, inputs = _filled(scaling.temperature(steps.readings)), _smoothed(scaling, steps)
        own = {
            h: {key.partition(".")[2]: a for key, a in weights.items() if key.startswith(f"{h}.")}
            for h in horizons
        }

        def change(origins: np.ndarray, horizon: int) -> np.ndarray:
            x = _features(known, inputs, origins, horizon)
            return self.apply(own[horizon], weights["columns"] * x)

        past = known[:last] + change(np.arange(last), horizons[0]) / horizons[0]
        ahead = np.arange(1, horizons[-1] + 1)
        for origin in range(last, count - 1, horizons[-1]):
            changes = [change(np.array([origin]), horizon)[0] for horizon in horizons]
            path = known[origin] + np.interp(ahead, [0, *horizons], [0, *changes])
            known[origin + ahead] = path.clip(-_BOUND, _BOUND)
        return scaling.celsius(np.concatenate([known[:1], past, known[last + 1 : count]]))


class RidgeRegression(_Regression):
    most_rows: ClassVar = 100_000
    candidates: ClassVar = tuple(
        {"alpha": a, "levels": w} for a in (1, 0.01, 0.1, 10, 100) for w in _LEVELS
    )

    def regress(self, x: np.ndarray, y: np.ndarray, choice: dict[str, float]) -> Weights:
        from sklearn.linear_model import Ridge

        fit = Ridge(**choice).fit(x, y)
        return {"slopes": fit.coef_, "intercept": np.array(fit.intercept_)}

    def apply(self, weights: Weights, x: np.ndarray) -> np.ndarray:
        return x @ weights["slopes"] + weights["intercept"]


class SupportVectors(_Regression):
    most_rows: ClassVar = 2000  # its fit time grows faster than their square
    candidates: ClassVar = tuple(
        {"C": c, "gamma": g, "levels": w} for c in (0.3, 3) for g in (0.01, 0.05) for w in _LEVELS
    )

    def regress(self, x: np.ndarray, y: np.ndarray, choice: dict[str, float]) -> Weights:
        from sklearn.svm import SVR

        fit = SVR(**choice, epsilon=0.05 * y.std()).fit(x, y)
        return {
            "vectors": fit.support_vectors_,
            "duals": fit.dual_coef_[0],
            "intercept": np.array(fit.intercept_[0]),
            "gamma": np.array(choice["gamma"]),
        }

    def apply(self, weights: Weights, x: np.ndarray) -> np.ndarray:
        kernel = np.exp(-weights["gamma"] * cdist(x, weights["vectors"], "sqeuclidean"))
        return kernel @ weights["duals"] + weights["intercept"]


def _filled(readings: np.ndarray) -> np.ndarray:
    knots, read = np.arange(len(readings)), np.isfinite(readings)
    return np.interp(knots, knots[read], readings[read])


def _smoothed(scaling: Scaling, steps: Steps) -> np.ndarray:
    """By knot: the inputs and their spread, through a few first-order lags."""
    inputs = np.hstack([scaling.inputs(steps.mean), steps.spread / scaling.width])
    return np.hstack([inputs[0] + lagged(inputs - inputs[0], lag) for lag in _SMOOTHING])


def _features(known: np.ndarray, inputs: np.ndarray, origins: np.ndarray, ahead: int) -> np.ndarray:
    """The levels of the temperature and the inputs, and then their changes."""
    rows = (origins[:, None] + np.arange(-_LAGS, 1)).clip(0)
    recent = known[rows]
    *quick, slow = np.hsplit(inputs[origins], len(_SMOOTHING))
    planned = inputs[origins + ahead] - inputs[origins]
    changes = _GAIN * np.diff(recent), *(lag - slow for lag in quick), planned
    return np.hstack([3 * recent[:, -1:], slow, *changes])
