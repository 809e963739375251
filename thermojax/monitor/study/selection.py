"""Section 2.4: a 75/25 split, and repeated nested cross-validation on the larger part."""

from collections.abc import Mapping, Sequence
from functools import partial
from importlib.util import find_spec
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import has_fit_parameter

from thermojax.logs.columns import find_celsius_name
from thermojax.logs.read import Log, find, numbers, read_table, source
from thermojax.monitor.points import POINT, number_points
from thermojax.monitor.rows import column_names
from thermojax.monitor.study.associations import associations
from thermojax.monitor.study.findings import Study, design_matrix
from thermojax.monitor.study.folds import stratified_folds
from thermojax.monitor.study.lasso import TunedLasso
from thermojax.monitor.study.procedures import FOLDS, PositionMean, TunedBoosting
from thermojax.monitor.study.svr import TunedSVR
from thermojax.runtime.errors import InputError, suggest
from thermojax.runtime.parallel import spread
from thermojax.runtime.progress import progress

_FEWEST_POINTS, _MOST_SAMPLES = 12, 20_000
_PAPER_REPEATS, _PAPER_SAMPLES = 25, 1000


class Samples(NamedTuple):
    """One for each bearing of each recording."""

    X: np.ndarray
    y: np.ndarray
    point: np.ndarray
    position: np.ndarray
    recording: np.ndarray

    @classmethod
    def of(cls, table: pd.DataFrame, targets: Sequence[str], inputs: Sequence[str]) -> Self:
        """Without a `point` column, recordings with nearly the same inputs are one point."""
        values = np.column_stack([numbers(table, name) for name in inputs])
        y = np.concatenate([numbers(table, name, may_be_empty=True) for name in targets])
        if len(y) > _MOST_SAMPLES:
            raise InputError(
                f"{source(table)}: has {len(y):,} temperatures, and an SVR study takes up to "
                f"{_MOST_SAMPLES:,}. If it is a log, pick its steady points out first."
            )
        if column := find(table, POINT):
            points = pd.factorize(table[column])[0]
            if (points < 0).any():
                raise InputError(
                    f"{source(table)}: {column!r} is empty at data row {points.argmin() + 1}. "
                    "Name every row's operating point, or remove the column."
                )
        else:
            points = number_points(table, inputs, values)
        position, recording = np.divmod(np.arange(len(y)), len(table))
        samples = cls(
            design_matrix(values, len(targets)), y, points[recording], position, recording
        )
        samples = samples.take(np.isfinite(y))
        for k, name in enumerate(targets):
            if (count := len(set(samples.point[samples.position == k]))) < _FEWEST_POINTS:
                raise InputError(
                    f"{source(table)}: has {name!r} at {count} operating points, and the study "
                    f"needs {_FEWEST_POINTS} or more."
                )
        return samples

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(*(column[rows] for column in self))

    def split(self, seed: int) -> tuple[Self, Self]:
        """Three quarters of the operating points to train on, and a quarter to test on."""
        train, test = stratified_folds(self.y, self.point, 4, seed)[0]
        return self.take(train), self.take(test)


def compare(
    table: Log,
    targets: Sequence[str] | str,
    inputs: Sequence[str] | str,
    *,
    penalties: Mapping[str, float] | None = None,
    procedures: Mapping[str, Any] | None = None,
    full: bool = False,
    repeats: int | None = None,
    seed: int = 0,
    jobs: int = 1,
    client: Any = None,
) -> Study:
    """Find the procedure that predicts unseen operating points best, and test it once.

    Parameters
    ----------
    table : One row for each steady recording. A `point` column names its operating point.
    targets : The column of each bearing's temperature [°C]. Cells may be empty.
    inputs : The columns to predict from.
    penalties : The lasso's factor for an input, if not 1. The paper gives power 2.
    procedures : scikit-learn regressors by name, added to the paper's. None removes one.
    full : The paper's sizes: 25 repeats, 1,000 XGBoost samples, and the whole SVR grid.
    repeats : Of the nested cross-validation. The default is 2, or 25 if `full`.
    jobs : How many processes share the folds; -1 for one a core.
    client : A `dask.distributed.Client`, whose workers share them instead.
    """
    targets, inputs, table = column_names(targets), column_names(inputs), read_table(table)
    targets = tuple(find_celsius_name(table, name) for name in targets)
    repeats = (_PAPER_REPEATS if full else 2) if repeats is None else repeats
    if not targets or not inputs or len({*targets, *inputs}) < len(targets) + len(inputs):
        raise InputError("name at least one target and one input, and each column only once.")
    if repeats < 1:
        raise InputError(f"repeats is {repeats}. Give 1 or more.")
    given = _paper_procedures(len(targets), inputs, penalties or {}, full) | dict(procedures or {})
    estimators = {name: estimator for name, estimator in given.items() if estimator is not None}
    train, test = Samples.of(table, targets, inputs).split(seed)

    tasks = [
        (name, repeat, fold, split)
        for repeat in range(repeats)
        for fold, split in enumerate(
            stratified_folds(train.y, train.point, FOLDS, seed + 1 + repeat)
        )
        for name in estimators
    ]
    work = partial(_errors, train)
    fits = [
        (estimators[n], split, seed + FOLDS * repeat + fold) for n, repeat, fold, split in tasks
    ]
    answers = (
        spread(work, fits, client)
        if client
        else enumerate(Parallel(jobs, return_as="generator")(map(delayed(work), fits)))
    )
    parts = {}
    with progress("Cross-validating", len(tasks), " fits") as report:
        for number, errors in answers:
            name, repeat, fold, (_, rows) = tasks[number]
            bearing = np.array(targets)[train.position[rows]]
            labels = {"procedure": name, "repeat": repeat, "fold": fold, "bearing": bearing}
            parts[number] = pd.DataFrame(labels | {"error_K": errors})
            report(len(parts))
    with progress("Fitting", len(estimators), "procedures") as report:
        fitted = {}
        for name, estimator in estimators.items():
            fitted[name] = _fit(estimator, train, seed)
            report(len(fitted))
    predictions = pd.DataFrame(
        {"row": test.recording, "bearing": np.array(targets)[test.position], "measured_C": test.y}
        | {name: estimator.predict(test.X) for name, estimator in fitted.items()}
    )
    recordings = np.unique(train.recording, return_index=True)[1]
    seen = pd.DataFrame(train.X[recordings, len(targets) :], columns=inputs)
    every = pd.concat([parts[number] for number in sorted(parts)])
    return Study(targets, inputs, every, fitted, predictions, associations(seen))


def _paper_procedures(
    positions: int, inputs: Sequence[str], penalties: Mapping[str, float], full: bool
) -> dict[str, Any]:
    for name in penalties.keys() - set(inputs):
        raise InputError(f"{name!r} has a penalty, but is not an input. {suggest(name, inputs)}")
    boosting = TunedBoosting(_PAPER_SAMPLES) if full else TunedBoosting()
    return {
        "LM_all": make_pipeline(StandardScaler(), LinearRegression()),
        "LM_bearing": PositionMean(positions),
        "LM_lasso": TunedLasso([0.0] * positions + [penalties.get(name, 1.0) for name in inputs]),
        "XGBoost": boosting if find_spec("xgboost") else None,
        "SVR": TunedSVR("grid" if full else "quick"),
    }


def _fit(estimator: Any, samples: Samples, seed: int) -> Any:
    estimator = clone(estimator)
    if "seed" in estimator.get_params():
        estimator.set_params(seed=seed)
    groups = {"groups": samples.point} if has_fit_parameter(estimator, "groups") else {}
    return estimator.fit(samples.X, samples.y, **groups)


def _errors(samples: Samples, task: tuple[Any, tuple, int]) -> np.ndarray:
    estimator, split, seed = task
    train, test = map(samples.take, split)
    return _fit(estimator, train, seed).predict(test.X) - test.y
