"""The estimated initial temperature, and the figures that belong to each written case."""

import re

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from helpers import bar, pulse
from interval_coverage import STEPS

import thermojax as tj
from thermojax.cli import commands, loading

FILM, INITIAL = "convection.air.coefficient", "initial_temperature_C"


@pytest.fixture(scope="module")
def model():
    return bar(initial_temperature_C=None)


def simulate_log(model, initial, film=800, noise=0.02, seed=0):
    log = pulse(101, 1000)
    (run,) = model.with_values({INITIAL: initial, FILM: film}).simulate_many([log], tolerance=0.005)
    return log.assign(hot_C=run.hot_C + np.random.default_rng(seed).normal(0, noise, len(log)))


def replace_first_reading(log, value):
    return log.assign(hot_C=np.r_[value, log.hot_C[1:]])


def compute_mae(model, log):
    return (model.simulate(log, tolerance=0.005)["hot_C"] - log.hot_C).abs().mean()


def test_excluded_first_reading_has_no_effect(model):
    log = simulate_log(model, 45)
    fits = [
        tj.calibrate(model, replace_first_reading(log, value), {FILM: {}}, exclude=[(0, 25)])
        for value in (np.nan, 45, 400)
    ]
    for fit in fits:
        assert fit.values == pytest.approx({FILM: 800}, rel=0.002)
        assert fit.values == pytest.approx(fits[0].values, rel=1e-4)
        assert fit.initial_temperatures.fitted.item() == pytest.approx(45, abs=0.05)
        assert fit.mae_K < 0.025
    assert fits[-1].results[0]["hot_C"][0] == pytest.approx(45, abs=0.05)


@pytest.mark.parametrize("method", ["least_squares", "descent"])
def test_outlier_in_first_row_does_not_bias_fit(model, method):
    log = replace_first_reading(simulate_log(model, 45), 50)
    fit = tj.calibrate(model, log, {FILM: (300, 1500)}, method=method, threshold_K=0.08)
    assert fit.values == pytest.approx({FILM: 800}, rel=0.003)
    assert fit.initial_temperatures.fitted.item() == pytest.approx(45, abs=0.1)
    assert list(fit.intervals.index) == list(fit.correlation) == list(fit.sample(2)) == [FILM]
    assert fit.case_scores.mae_K.item() == pytest.approx(compute_mae(fit.model, log), abs=0.01)
    assert fit.case_scores.mae_K.item() > fit.mae_K + 0.5


def test_initial_temperature_does_not_absorb_model_error(model):
    log = simulate_log(model, 45)
    fit = tj.calibrate(model.with_values({"materials.steel.density": 7000}), log, {FILM: {}})
    assert fit.mae_K > 0.3
    assert fit.initial_temperatures.fitted.item() == pytest.approx(45, abs=0.1)
    assert fit.case_scores.mae_K.item() == pytest.approx(fit.mae_K, abs=0.02)


def test_intervals_match_linear_regression_with_unknown_initial_temperature(model):
    """The bar is linear in its heat factor and initial temperature, so OLS is the exact answer."""
    gain, log = "heat.end.factor", simulate_log(model, 45, film=500, noise=0.05)
    log.loc[:9, "hot_C"] = np.nan
    runs = model.simulate_many([log] * 2, {gain: [1, 0], INITIAL: [20, 21]}, tolerance=0.001)
    design = np.column_stack([run.hot_C[10:] - 20 for run in runs])
    estimate, (squares,), *_ = np.linalg.lstsq(design, log.hot_C[10:] - 20)
    errors = np.sqrt(np.linalg.inv(design.T @ design).diagonal() * squares / (len(design) - 2))

    fit = tj.calibrate(model, log, {gain: (0.5, 3)}, tolerance=0.003)
    table = pd.concat([fit.intervals, fit.initial_temperatures - 20])
    assert (np.abs(table.fitted - estimate) < errors / 2).all()
    assert ((table.upper - table.lower) / (2 * 1.96 * errors)).between(0.95, 1.6).all()


def test_undetermined_initial_temperature_stays_at_ambient_without_a_note(model):
    log = pd.DataFrame({"time_s": np.arange(0, 2e5, 4e3), "flux": 1e4, "cold_C": 45.0})
    fit = tj.calibrate(model, log, {FILM: {}}, exclude=[(0, 4e4)])
    assert fit.values[FILM] == pytest.approx(400, rel=0.005)  # T = ambient + flux / coefficient
    assert fit.initial_temperatures.fitted.item() == pytest.approx(20)
    assert not any(INITIAL in note for note in fit.notes)


def test_fitted_models_start_other_logs_at_their_own_temperature(model):
    log = replace_first_reading(simulate_log(model, 45), 50)
    other = simulate_log(model, 120, seed=1)
    held_out = {"other": replace_first_reading(other, 60)}
    fit = tj.calibrate(model, {"a": log}, {FILM: {}}, exclude=[(0, 15)], held_out=held_out)
    assert (fit.scores.mae < 0.05).all()
    assert compute_mae(fit.model, other) < 0.05
    assert compute_mae(fit.models["a"], other) < 0.05
    for frame, run in (log, None), (log, "a"), (other, None), (other, "a"):
        band = fit.predict(frame, run=run)
        assert frame.hot_C.between(band.hot_C_lower, band.hot_C_upper).mean() > 0.9
        assert (band.hot_C_upper - band.hot_C_lower).max() < 0.2


@pytest.mark.slow
def test_bearing_fit_ignores_excluded_first_reading(axisymmetric):
    step = {"duration_s": 1800, "speed_rpm": 6000, "radial_load_N": 2000, "ambient_C": 25}
    log = tj.duty_cycle([step, {"duration_s": 1800, "speed_rpm": 9000}], interval_s=10)
    (run,) = axisymmetric.with_values({"friction.f0": 1.9}).simulate_many([log], tolerance=0.01)
    log["outer_ring_C"] = run.outer_ring_C + np.random.default_rng(0).normal(0, 0.05, len(log))
    log.loc[0, "outer_ring_C"] = 400  # which `simulate` refuses
    bounds = {"friction.f0": (0.5, 5), "mounting.conductance": (0.5, 20)}
    fit = tj.calibrate(axisymmetric, log, bounds, exclude=[(0, 5)])
    assert fit.values["friction.f0"] == pytest.approx(1.9, abs=0.05)
    assert fit.case_scores.mae_K.isna().all()


@pytest.mark.slow
@pytest.mark.parametrize("sensor", ["outer_ring_C", "housing_C"])
def test_bearing_fit_matches_linearized_regression_despite_noisy_first_reading(
    axisymmetric, sensor
):
    truth = pd.Series({"friction.f0": 1.9, "mounting.conductance": 3, INITIAL: 25})
    log, steps = tj.duty_cycle(STEPS, interval_s=10), 0.02 * truth
    values = pd.DataFrame([truth, *(truth + step for step in np.diag(steps))])
    runs = axisymmetric.simulate_many([log] * 4, values, sensors=[sensor], tolerance=0.005)
    exact, *perturbed = (run[sensor] for run in runs)
    jacobian = np.column_stack([run - exact for run in perturbed]) / steps.to_numpy()
    noise = np.r_[0.6, np.random.default_rng(0).normal(0, 0.2, len(log) - 1)]
    estimate = truth + np.linalg.lstsq(jacobian, noise)[0]
    errors = 0.2 * np.sqrt(np.linalg.inv(jacobian.T @ jacobian).diagonal())

    bounds = {"friction.f0": (0.5, 5), "mounting.conductance": (0.5, 20)}
    fit = tj.calibrate(axisymmetric, log.assign(**{sensor: exact + noise}), bounds)
    table = pd.concat([fit.intervals, fit.initial_temperatures])
    assert (np.abs(table.fitted.to_numpy() - estimate) < errors).all()
    assert ((table.upper - table.lower) / (2 * 1.96 * errors)).between(0.95, 1.6).all()


@pytest.mark.slow
def test_command_prints_mae_of_each_written_case(reference, duty, tmp_path, monkeypatch):
    monkeypatch.setattr(loading, "set_up_jax", lambda device: None)  # not in this process
    monkeypatch.chdir(tmp_path)
    film = "convection.housing.coefficient"
    case = reference.fitting({film: {"bounds": [1, 200], "per_run": True}}).case
    case.save("case.toml")
    text = re.sub(rf"^{INITIAL}.*", "", (tmp_path / "case.toml").read_text(), flags=re.M)
    (tmp_path / "case.toml").write_text(text)
    runs = reference.simulate_many([duty] * 2, {film: [10, 40], INITIAL: [15, 60]})
    logs = {name: duty.assign(housing_C=r.housing_C) for name, r in zip("ab", runs, strict=True)}
    logs["a"].loc[0, "housing_C"] += 3
    for name, log in logs.items():
        log.to_csv(f"{name}.csv", index=False)

    def run_calibrate(line):
        return CliRunner().invoke(commands.thermojax, ["calibrate", *line.split()])

    output = run_calibrate("case.toml a.csv b.csv -o fit.toml").output
    printed = re.findall(r"(\S+toml) on (\w+): MAE (\S+) K", output)
    expected = [("fit.toml", "a"), ("fit.toml", "b"), ("fit.a.toml", "a"), ("fit.b.toml", "b")]
    assert [row[:2] for row in printed] == expected
    for path, name, mae in printed:
        written = reference.with_case(type(case).load(path))
        assert INITIAL not in written.parameters
        errors = written.simulate(logs[name])["housing_C"] - logs[name].housing_C
        assert float(mae) == pytest.approx(errors.abs().mean(), abs=0.02)
    assert float(printed[3][2]) < 0.02 < 1 < float(printed[1][2])

    assert "one of the inputs" in run_calibrate("fit.a.toml a.csv b.csv -o fit.toml").output
