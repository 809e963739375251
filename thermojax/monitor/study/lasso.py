"""The lasso with a penalty factor for each feature, as in glmnet."""

import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import lars_path
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_is_fitted, validate_data

from thermojax.monitor.study.folds import Split
from thermojax.monitor.study.procedures import Tuned
from thermojax.runtime.errors import InputError

Penalties = Sequence[float] | np.ndarray | None


class WeightedLasso(RegressorMixin, BaseEstimator):
    """Minimises RSS / 2n + alpha Σ penalty_j |b_j| over standardised features.

    A feature with penalty 0 is always kept. The penalties are scaled to a mean of 1, so `alpha` is
    glmnet's lambda. `coef_` and `intercept_` are for the features as given.
    """

    def __init__(self, alpha: float = 0.01, penalties: Penalties = None) -> None:
        self.alpha, self.penalties = alpha, penalties

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, y_numeric=True, dtype=float)
        coefficients, intercepts = _Path(X, y, self.penalties).at(np.array([self.alpha]))
        self.coef_, self.intercept_ = coefficients[:, 0], intercepts[0]
        return self

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, reset=False) @ self.coef_ + self.intercept_


class TunedLasso(Tuned):
    """Tries glmnet's 100 values of lambda, down four decades from the one that keeps nothing."""

    def __init__(self, penalties: Penalties = None, seed: int = 0) -> None:
        self.penalties, self.seed = penalties, seed

    def _search(self, X: np.ndarray, y: np.ndarray, folds: list[Split]) -> tuple[Any, dict, float]:
        alphas = _Path(X, y, self.penalties).knots[0] * np.logspace(0, -4, 100)
        errors = np.zeros(len(alphas))
        for train, test in folds:
            coefficients, intercepts = _Path(X[train], y[train], self.penalties).at(alphas)
            errors += ((X[test] @ coefficients + intercepts - y[test, None]) ** 2).mean(0)
        alpha = float(alphas[errors.argmin()])
        return WeightedLasso(alpha, self.penalties), {"alpha": alpha}, errors.min() / len(folds)


class _Path:
    """The solution for every alpha. With the free features projected out, it is a plain lasso."""

    def __init__(self, X: np.ndarray, y: np.ndarray, penalties: Penalties) -> None:
        factors = np.ones(X.shape[1]) if penalties is None else np.array(penalties, float)
        if factors.shape != X.shape[1:] or not (
            np.all(factors >= 0) and 0 < factors.sum() < np.inf
        ):
            raise InputError(
                f"the lasso needs {X.shape[1]} penalties, none negative and not all 0, but has "
                f"{factors.tolist()}."
            )
        self.scaler, self.mean, self.free = StandardScaler().fit(X), y.mean(), factors == 0
        self.factors = factors[~self.free, None] / factors.mean()
        scaled = self.scaler.transform(X)
        rest = np.column_stack([y - self.mean, scaled[:, ~self.free]])
        self.explained = np.linalg.lstsq(scaled[:, self.free], rest, rcond=1e-10)[0]
        left = rest - scaled[:, self.free] @ self.explained
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # it drops a duplicate of an input
            self.knots, _, self.weights = lars_path(
                left[:, 1:] / self.factors.T, left[:, 0], method="lasso"
            )

    def at(self, alphas: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Coefficients by (feature, alpha), and intercepts."""
        shrunk = np.array([np.interp(-alphas, -self.knots, row) for row in self.weights])
        standard = np.empty((len(self.free), len(alphas)))
        standard[~self.free] = shrunk / self.factors
        standard[self.free] = self.explained[:, :1] - self.explained[:, 1:] @ standard[~self.free]
        coefficients = standard / self.scaler.scale_[:, None]
        return coefficients, self.mean - self.scaler.mean_ @ coefficients
