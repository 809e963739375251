"""The procedures of Section 2.3 as scikit-learn estimators.

X holds the bearing positions one-hot in its first `positions` columns, and then the inputs. A tuned
procedure searches inside `fit`, so that cross-validating it tests the search too.
"""

from typing import Any, Self

import numpy as np
from scipy.stats import loguniform, randint
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.model_selection import RandomizedSearchCV
from sklearn.utils.validation import check_is_fitted, validate_data

from thermojax.monitor.study.folds import Split, stratified_folds
from thermojax.runtime.errors import InputError

FOLDS = 5
SCORING = "neg_mean_squared_error"


class PositionMean(RegressorMixin, BaseEstimator):
    """The trivial baseline: each bearing's mean temperature."""

    def __init__(self, positions: int = 1) -> None:
        self.positions = positions

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, y_numeric=True)
        self.means_ = np.linalg.lstsq(X[:, : self.positions], y)[0]
        return self

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, reset=False)[:, : self.positions] @ self.means_


class Tuned(RegressorMixin, BaseEstimator):
    """Chooses its settings by 5-fold cross-validation. Equal seeds give equal folds.

    After `fit` it has `best_estimator_`, `best_params_` and `best_mse_`, the mean over the folds.
    """

    seed: int

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """`groups` names each row's operating point."""
        X, y = validate_data(self, X, y, y_numeric=True, dtype=float)
        folds = stratified_folds(y, groups, FOLDS, self.seed)
        estimator, self.best_params_, self.best_mse_ = self._search(X, y, folds)
        self.best_estimator_ = estimator.fit(X, y)
        return self

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.best_estimator_.predict(validate_data(self, X, reset=False))

    def _search(self, X: np.ndarray, y: np.ndarray, folds: list[Split]) -> tuple[Any, dict, float]:
        """An estimator with the best settings, those settings, and their error."""
        raise NotImplementedError


class TunedBoosting(Tuned):
    """XGBoost by a random search over the settings of Table 2. The paper draws 1,000 samples."""

    def __init__(self, samples: int = 10, seed: int = 0) -> None:
        self.samples, self.seed = samples, seed

    def _search(self, X: np.ndarray, y: np.ndarray, folds: list[Split]) -> tuple[Any, dict, float]:
        try:
            from xgboost import XGBRegressor
        except ImportError:
            raise InputError('XGBoost is not installed. Install "thermojax[xgboost]".') from None
        ranges = {  # ours: the paper gives none
            "n_estimators": randint(100, 600),
            "learning_rate": loguniform(0.03, 0.4),
            "max_depth": randint(2, 7),
            "min_child_weight": randint(1, 12),
            "gamma": loguniform(1e-3, 1),
            "reg_lambda": loguniform(0.1, 30),
            "reg_alpha": loguniform(1e-3, 3),
        }
        trees = XGBRegressor(n_jobs=1, random_state=self.seed)
        search = RandomizedSearchCV(
            trees,
            ranges,
            n_iter=self.samples,
            scoring=SCORING,
            cv=folds,
            refit=False,
            random_state=self.seed,
        ).fit(X, y)
        return trees.set_params(**search.best_params_), search.best_params_, -search.best_score_
