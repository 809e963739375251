import numpy as np
import optax
import paderborn
import pandas as pd
import pytest
from helpers import bar, pulse, rig_log

import thermojax as tj

FILM, DENSITY = "convection.air.coefficient", "materials.steel.density"


def measured(model, log, sensor, noise=0.0):
    errors = np.random.default_rng(1).normal(0, noise, len(log))
    return log.assign(**{sensor: model.simulate(log, tolerance=0.01)[sensor] + errors})


@pytest.fixture(scope="module")
def bar_log():
    truth = bar().with_values({FILM: 800, DENSITY: 6500})
    return measured(truth, pulse(101, 1000), "hot_C")


@pytest.fixture(scope="module")
def noisy_rig_log(gmsh):
    mesh = {"geometry": "axisymmetric", "refinement": 1.4}
    finer = tj.Model(tj.Bearing("6206"), mesh=mesh, friction={"f0": 1.62})
    return measured(finer, rig_log((0, 8000, 8000, 15000, 15000), 10, 600), "outer_ring_C", 0.2)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["least_squares", "descent"])
def test_f0_is_recovered_from_a_noisy_log_made_on_a_finer_mesh(axisymmetric, noisy_rig_log, method):
    fit = tj.calibrate(axisymmetric, noisy_rig_log, method=method, threshold_K=0.15)
    assert fit.starts == {"friction.f0": 1.75}
    assert fit.bounds == {"friction.f0": (1.5, 2)}
    assert fit.values["friction.f0"] == pytest.approx(1.62, rel=0.01)
    assert fit.mae_K < 0.2


def test_several_values_from_a_distant_start_despite_spikes_and_empty_cells(bar_log):
    log = bar_log.copy()
    log.loc[[20, 50, 51], "hot_C"] += 60
    log.loc[30:40, "hot_C"] = np.nan
    parameters = {FILM: {"start": 20, "bounds": [0, 5000]}, DENSITY: {"start": 30_000}}
    fit = tj.calibrate(bar(), log, parameters)
    assert fit.values == pytest.approx({FILM: 800, DENSITY: 6500}, rel=2e-3)
    assert not fit.on_bounds
    again = bar().with_values(fit.values).simulate(log)["hot_C"]  # as a new process would
    assert fit.mae_K == pytest.approx((again - log.hot_C).abs().mean(), abs=1e-3)


def test_several_logs_share_their_values(bar_log):
    other = measured(bar().with_values({FILM: 800, DENSITY: 6500}), pulse(31, 90), "cold_C")
    fit = tj.calibrate(bar(), [bar_log, other], {FILM: (10, 5000), DENSITY: (1000, 20_000)})
    assert fit.values == pytest.approx({FILM: 800, DENSITY: 6500}, rel=2e-3)
    assert fit.errors.count().to_dict() == {"hot_C": 101, "cold_C": 31}


@pytest.mark.parametrize("method", ["least_squares", "descent"])
def test_a_value_on_its_bound_is_named(bar_log, method):
    fit = tj.calibrate(bar(), bar_log, {FILM: (100, 600)}, method=method)
    assert fit.on_bounds == {FILM: "upper"}
    assert f"{FILM} ended on its upper bound" in str(fit)


def test_descent_stops_at_its_threshold_and_takes_an_optimiser(bar_log):
    model = bar().with_values({DENSITY: 6500})
    fit = tj.calibrate(
        model,
        bar_log,
        {FILM: (300, 1500)},
        method="descent",
        threshold_K=2,
        optimizer=optax.adam(0.02),
    )
    assert 1 < fit.mae_K <= 2
    assert fit.history[0] > 5
    assert fit.intervals.lower[FILM] < 800 < fit.intervals.upper[FILM]


@pytest.mark.parametrize(
    "optimizer",
    [
        optax.adam(optax.warmup_cosine_decay_schedule(0, 0.05, 10, 200)),
        optax.MultiSteps(optax.adam(0.05), 2),
        optax.polyak_sgd(),
        optax.lbfgs(),
    ],
    ids=["warm-up", "accumulation", "polyak_sgd", "lbfgs"],
)
def test_descent_converges_with_optax_optimizer(bar_log, optimizer):
    model, bounds = bar().with_values({DENSITY: 6500}), {FILM: (300, 1500)}
    fit = tj.calibrate(
        model, bar_log, bounds, method="descent", threshold_K=0.2, optimizer=optimizer
    )
    assert fit.values[FILM] == pytest.approx(800, rel=0.02)


def test_optimizer_must_be_a_gradient_transformation(bar_log):
    with pytest.raises(tj.InputError, match="optimizer is 'adam'"):
        tj.calibrate(bar(), bar_log, {FILM: {}}, method="descent", optimizer="adam")


def test_a_value_without_effect_is_named_and_left_alone(bar_log):
    films = {
        "air": {"region": "x1", "coefficient": 500, "ambient_C": 20},
        "off": {"region": "y1", "coefficient": 0, "ambient_C": 33},
    }
    fit = tj.calibrate(bar(convection=films), bar_log, {FILM: {}, "convection.off.ambient_C": {}})
    assert fit.values["convection.off.ambient_C"] == 33
    assert "do not depend on convection.off.ambient_C" in str(fit)


@pytest.mark.parametrize(
    ("change", "parameters", "message"),
    [
        ({}, None, "nothing to fit. Add a"),
        ({"hot_C": np.nan}, {FILM: {}}, "cells are empty"),
        ({"hot_C": 9999}, {FILM: {}}, "masked for holding 9999"),
        ({"hot_C": 25}, {FILM: {}}, "reads 25 throughout"),
        ({"flux": 0}, {FILM: {}}, "do not depend on"),
        ({}, {"convection.air.coeficient": {}}, f"Did you mean '{FILM}'"),
        ({}, {"heat.end.flux": {}}, "read from the log"),
        ({}, {FILM: (600, 100)}, "lower first"),
        ({}, {FILM: (-5, 100)}, "narrower bounds"),
        ({}, {FILM: {"start": 5, "bounds": [10, 20]}}, "outside its bounds"),
    ],
)
def test_what_cannot_be_fitted(bar_log, change, parameters, message):
    with pytest.raises(tj.InputError, match=message):
        tj.calibrate(bar(), bar_log.assign(**change), parameters)


def test_geometry_cannot_be_fitted(bearing):
    with pytest.raises(tj.InputError, match="part of the geometry"):
        tj.calibrate(bearing, rig_log().assign(housing_C=30), {"housing.outside_mm": (80, 200)})


@pytest.fixture(scope="module")
def paderborn_model(gmsh):
    return tj.Model(paderborn.CASE, mesh={"geometry": "axisymmetric"})


@pytest.mark.slow
@pytest.mark.parametrize("run", ["B02", "B14", "B16"])
def test_measured_paderborn_runs(shared, paderborn_model, run):
    log = pd.read_csv(shared / "paderborn" / f"{run}.csv")
    fit = tj.calibrate(paderborn_model, log, until_s=7200, tolerance=0.1)
    assert fit.mae_K <= 0.5
    assert fit.case_scores.mae_K.item() == pytest.approx(fit.mae_K, abs=0.03)
