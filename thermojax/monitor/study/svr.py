"""The ε-SVR of Section 2.3.3, with an exhaustive search and a quick one over the same grid."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

from thermojax.monitor.study.folds import Split
from thermojax.monitor.study.procedures import SCORING, Tuned
from thermojax.runtime.errors import InputError

# Exponents of 2, for 8 × (14 × 12 + 14) = 1,456 points. The paper gives that count and its optimum
# (-2, 11, -10), but not the axes. A linear fit stops changing near C = 1, and only gets slower.
_EPSILONS = range(-4, 4)
_COSTS = {"rbf": range(-1, 13), "linear": range(-8, 6)}
_GAMMAS = range(-14, -2)

# Good settings lie along a valley, in which a wider kernel needs a larger C.
_LONG_MOVES = (0, 0, 2), (0, 3, 0), (0, 3, -2), (2, 0, 0)
_SHORT_MOVES = (0, 0, 1), (0, 1, 0), (0, 2, -1), (1, 0, 0)


class _Point(NamedTuple):
    kernel: str
    epsilon: int
    cost: int
    gamma: int = 0

    @property
    def settings(self) -> dict[str, Any]:
        shared = {"kernel": self.kernel, "epsilon": 2.0**self.epsilon, "C": 2.0**self.cost}
        return shared | ({"gamma": 2.0**self.gamma} if self.kernel == "rbf" else {})


_GRID = [
    _Point(kernel, epsilon, cost, gamma)
    for kernel, costs in _COSTS.items()
    for epsilon in _EPSILONS
    for cost in costs
    for gamma in (_GAMMAS if kernel == "rbf" else [0])
]


class TunedSVR(Tuned):
    """Standardises, and chooses the kernel, ε, C and γ.

    `search` is "grid" for `GridSearchCV` on all 1,456 points, or "quick" to walk downhill on them.
    """

    def __init__(self, search: str = "quick", seed: int = 0) -> None:
        self.search, self.seed = search, seed

    def _search(self, X: np.ndarray, y: np.ndarray, folds: list[Split]) -> tuple[Any, dict, float]:
        if self.search == "quick":
            point, errors = _Descent(X, y, folds).best()
            error = float(np.mean(errors))
        elif self.search == "grid":
            grid = [{f"svr__{key}": [value] for key, value in p.settings.items()} for p in _GRID]
            found = GridSearchCV(_pipeline(), grid, scoring=SCORING, cv=folds, refit=False).fit(
                X, y
            )
            point, error = _GRID[found.best_index_], -found.best_score_
        else:
            raise InputError(f"search is {self.search!r}. Choose 'quick' or 'grid'.")
        return _pipeline(**point.settings), point.settings, error


def _pipeline(**settings: Any) -> Pipeline:
    return Pipeline([("scale", StandardScaler()), ("svr", SVR(**settings))])


class _Descent:
    """A pattern search, which drops a candidate once its first folds lag behind the best's."""

    def __init__(self, X: np.ndarray, y: np.ndarray, folds: list[Split]) -> None:
        self.untried, self.folds = set(_GRID), []
        for train, test in folds:
            scaled = StandardScaler().fit(X[train]).transform(X)
            self.folds.append((scaled[train], y[train], scaled[test], y[test]))

    def best(self) -> tuple[_Point, list[float]]:
        start = _Point("rbf", -3, 7, -7)
        curved = self._descend(start, self._errors(start, [np.inf] * len(self.folds)))
        start = _Point("linear", curved[0].epsilon, 0)
        if errors := self._errors(start, [1.2 * error for error in curved[1]]):
            return min(curved, self._descend(start, errors), key=lambda found: sum(found[1]))
        return curved

    def _descend(self, point: _Point, errors: list[float]) -> tuple[_Point, list[float]]:
        for moves in _LONG_MOVES, _SHORT_MOVES:
            start = None
            while point != start:
                start = point
                for move in (sign * np.array(move) for move in moves for sign in (-1, 1)):
                    near = _Point(point.kernel, *(point[1:] + move).tolist())
                    if near in self.untried and (better := self._errors(near, errors)):
                        point, errors = near, better
        return point, errors

    def _errors(self, point: _Point, to_beat: Sequence[float]) -> list[float]:
        """The MSE of each fold, or nothing if they do not beat these."""
        self.untried.discard(point)
        errors: list[float] = []
        for done, (X, y, test_X, test_y) in enumerate(self.folds, 1):
            predicted = SVR(**point.settings).fit(X, y).predict(test_X)
            errors.append(float(np.mean((predicted - test_y) ** 2)))
            grace = 0.2 * (len(self.folds) - done) / len(self.folds) / done
            if sum(errors) >= (0.998 + grace) * sum(to_beat[:done]):
                return []
        return errors
