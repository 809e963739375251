"""The engine paper's procedures, their selection, and steady points."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from machines import INPUTS, TARGET, machine, steady_C
from scipy.cluster.hierarchy import fcluster
from sklearn.base import BaseEstimator
from sklearn.linear_model import Lasso
from sklearn.preprocessing import scale
from sklearn.utils.estimator_checks import check_estimator

import thermojax as tj
from thermojax.monitor.study import (
    PositionMean,
    TunedBoosting,
    TunedLasso,
    TunedSVR,
    WeightedLasso,
    associations,
    compare,
    simulated_campaign,
    steady_points,
    svr,
)
from thermojax.monitor.study.associations import hoeffding_d
from thermojax.monitor.study.campaign import BEARINGS
from thermojax.monitor.study.campaign import INPUTS as ENGINE
from thermojax.monitor.study.folds import stratified_folds
from thermojax.monitor.study.selection import Samples

TARGETS = ["front_C", "rear_C"]


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    inputs = rng.uniform([500, 500, 10], [2500, 4000, 30], (40, 3)).repeat(2, axis=0)
    true = steady_C(*inputs.T)
    return pd.DataFrame(inputs, columns=INPUTS).assign(
        front_C=true + rng.normal(0, 0.1, 80), rear_C=true + 5 + rng.normal(0, 0.1, 80)
    )


@pytest.fixture(scope="module")
def study(table):
    return compare(table, TARGETS, INPUTS, repeats=1, procedures={"XGBoost": None})


def test_folds_keep_points_together_and_share_the_temperatures():
    groups = np.arange(100).repeat(3)
    temperatures = np.random.default_rng(0).permutation(100)[groups].astype(float)
    folds = stratified_folds(temperatures, groups, 5, seed=1)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(300))
    for train, test in folds:
        assert not set(groups[train]) & set(groups[test])
        assert sorted(temperatures[test][::3] // 5) == list(range(20))
    assert (folds[0][1] != stratified_folds(temperatures, groups, 5, seed=2)[0][1]).any()


def test_the_lasso_meets_its_optimality_conditions():
    rng = np.random.default_rng(0)
    X = np.hstack([np.eye(3)[rng.integers(3, size=200)], rng.normal(5, [1, 10, 3, 1], (200, 4))])
    y = X @ [1, 0.01, -2, 1, 0.1, 0.02, 0] + rng.normal(0, 0.3, 200)
    penalties = np.array([0, 0, 0, 1, 2, 3, 1])
    lasso = WeightedLasso(0.05, penalties).fit(X, y)
    pull, limit = scale(X).T @ (y - lasso.predict(X)) / 200, 0.05 * penalties / penalties.mean()
    kept = lasso.coef_ != 0
    assert kept.tolist() == [True] * 5 + [False] * 2
    np.testing.assert_allclose(pull[kept], (limit * np.sign(lasso.coef_))[kept], atol=1e-9)
    assert (abs(pull) <= limit + 1e-9).all()
    plain = Lasso(0.05, tol=1e-12).fit(scale(X[:, 3:]), y)
    np.testing.assert_allclose(WeightedLasso(0.05).fit(scale(X[:, 3:]), y).coef_, plain.coef_)


@pytest.mark.parametrize("estimator", [WeightedLasso(), TunedLasso(), PositionMean(10)])
@pytest.mark.filterwarnings("ignore")
def test_estimators_follow_scikit_learn(estimator):
    poor = {"check_regressors_train": "a mean"} if isinstance(estimator, PositionMean) else None
    results = check_estimator(estimator, expected_failed_checks=poor, on_fail=None)
    assert [r["check_name"] for r in results if r["status"] == "failed"] == []


def test_hoeffdings_d_is_its_definition_and_sees_a_parabola():
    x, y = np.random.default_rng(0).normal(size=(2, 7))

    def kernel(v, a, b, c):
        return int(v[b] <= v[a]) - int(v[c] <= v[a])

    terms = [
        kernel(x, a, b, c) * kernel(x, a, d, e) * kernel(y, a, b, c) * kernel(y, a, d, e) / 4
        for a, b, c, d, e in permutations(range(7), 5)
    ]
    assert hoeffding_d(x, y) == pytest.approx(30 * np.mean(terms))
    assert hoeffding_d(x, x**3) == pytest.approx(1)
    x, noise = np.linspace(-1, 1, 200), np.random.default_rng(1).normal(size=200)
    found = associations(pd.DataFrame({"x": x, "noise": noise, "square": x**2, "fixed": 1.0}))
    assert abs(found.pearson["x"]["square"]) + abs(found.spearman["x"]["square"]) < 0.02
    assert found.hoeffding["x"]["square"] > 0.2 > 0.02 > abs(found.hoeffding["x"]["noise"])
    assert fcluster(found.tree(), 2, "maxclust").tolist() == [1, 2, 1]


def test_the_quick_search_comes_close_to_the_grid(table, monkeypatch):
    assert len(set(svr._GRID)) == 1456
    few = [
        p
        for p in svr._GRID
        if p.epsilon == -3 and p.cost in (0, 7, 10) and p.gamma in (0, -7, -5, -9)
    ]
    monkeypatch.setattr(svr, "_GRID", few)
    X, y, points, *_ = Samples.of(table, TARGETS, INPUTS)
    quick, grid = (TunedSVR(search).fit(X, y, points) for search in ("quick", "grid"))
    assert quick.best_params_ == grid.best_params_
    assert quick.best_mse_ == pytest.approx(grid.best_mse_)


def test_a_straight_law_gets_the_linear_kernel():
    X = np.random.default_rng(0).standard_t(2, (60, 3))
    assert TunedSVR().fit(X, X @ [3, -2, 1]).best_params_["kernel"] == "linear"


def test_boosting_beats_the_mean(table):
    pytest.importorskip("xgboost")
    train, test = Samples.of(table, TARGETS, INPUTS).split(0)
    assert TunedBoosting(samples=1).fit(train.X, train.y, train.point).score(test.X, test.y) > 0.7


def test_the_study_gives_the_papers_tables(study, table):
    errors = study.procedures["rmse_mean_K"]
    assert study.best == "SVR"
    assert errors["SVR"] < 0.5 < errors["LM_lasso"] < 2 < 5 < errors["LM_bearing"]
    assert study.bearings.index.tolist() == [*TARGETS, "overall"]
    assert study.bearings.loc["overall", "cv_rmse_K"] == pytest.approx(errors["SVR"])
    tested = study.predictions
    assert len(tested) == 40
    assert study.bearings.loc["overall", "test_mae_K"] == pytest.approx(
        (tested["SVR"] - tested["measured_C"]).abs().mean()
    )
    assert study.settings["SVR", "kernel"] == "rbf"
    by_hand = table.assign(front_C=0, rear_C=1).eval(study.equation.removeprefix("T = "))
    np.testing.assert_allclose(by_hand, study.predict(table, "LM_lasso")["rear_C"], atol=0.01)


def test_procedures_share_folds_and_never_see_a_point_that_they_are_tested_on(table):
    seen = {"a": [], "b": []}

    class Spy(BaseEstimator):
        def __init__(self, name="", seed=None):
            self.name, self.seed = name, seed

        def fit(self, X, y, groups):
            self.speeds_ = set(X[:, 2])
            seen[self.name].append((self.seed, groups.tolist()))
            return self

        def predict(self, X):
            assert not self.speeds_ & set(X[:, 2])
            return X[:, 2]

    only = dict.fromkeys(["XGBoost", "SVR", "LM_lasso"]) | {"a": Spy("a"), "b": Spy("b")}
    compare(table, TARGETS, INPUTS, procedures=only, repeats=2)
    assert seen["a"] == seen["b"]
    assert len({tuple(groups) for _, groups in seen["a"]}) == 11
    assert len({group for _, groups in seen["a"] for group in groups}) == 30


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: {"table": t[:10]}, "at 5 operating points"),
        (lambda t: {"table": t.assign(point=[None, *range(79)])}, "empty at data row 1"),
        (lambda t: {"table": t.loc[t.index.repeat(200)]}, "steady points out first"),
        (lambda t: {"penalties": {"sped_rpm": 2}}, "Did you mean"),
        (lambda t: {"inputs": ["front_C"]}, "only once"),
    ],
)
def test_a_study_that_cannot_work_says_why(table, change, message):
    with pytest.raises(tj.InputError, match=message):
        compare(**{"table": table, "targets": TARGETS, "inputs": INPUTS} | change(table))


def test_steady_points_are_the_settled_ends_of_long_holds():
    log = machine(3000, interval=5.0, hold=300, taus=(60, 120))
    log.loc[750, "speed_rpm"] += 2000  # which leaves the third hold too short
    log.loc[1200:1499, TARGET] += np.linspace(0, 10, 300)  # and the fifth never settles
    found = steady_points(log, TARGET, INPUTS)
    assert (found["time_s"] // 1500).tolist() == np.repeat([0, 1, 3, 5, 6, 7, 8, 9], 3).tolist()
    assert found["point"].tolist() == np.arange(8).repeat(3).tolist()
    assert (found[TARGET] - steady_C(*found[INPUTS].to_numpy().T)).abs().max() < 0.3
    with pytest.raises(tj.InputError, match="no stretch"):
        steady_points(log, TARGET, INPUTS, settle_s=2000)


@pytest.mark.slow
def test_the_svr_meets_the_papers_error_on_a_simulated_campaign():
    campaign = simulated_campaign()
    assert (len(campaign), campaign["point"].nunique(), campaign["oil"].nunique()) == (313, 105, 3)
    assert set(campaign["data"]) == {"simulated"}
    scatter = np.sqrt(campaign.groupby("point")[list(BEARINGS)].var().mean(axis=None))
    assert scatter == pytest.approx(0.2, rel=0.1)
    train, test = Samples.of(campaign, BEARINGS, ENGINE).split(0)
    predicted = TunedSVR().fit(train.X, train.y, train.point).predict(test.X)
    assert np.sqrt(np.mean((predicted - test.y) ** 2)) <= 0.4
