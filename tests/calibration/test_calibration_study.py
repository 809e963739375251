"""Many logs, priors and channels; and what a fit says about its own certainty."""

import re

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from helpers import LENGTH, bar, pulse
from interval_coverage import coverage

import thermojax as tj
from thermojax.cli import commands, loading

FILM, DENSITY, GAIN = "convection.air.coefficient", "materials.steel.density", "heat.end.factor"
F0, COOLING = "friction.f0", "mounting.conductance"


def measured(values, log=None, sensors=("hot_C",), noise=0.02, seed=0, model=None):
    log = pulse(101, 1000) if log is None else log
    result = (model or bar()).with_values(values).simulate(log, tolerance=0.005)
    random = np.random.default_rng(seed)
    return log.assign(**{s: result[s] + random.normal(0, noise, len(log)) for s in sensors})


@pytest.mark.slow
def test_intervals_cover_the_truth_in_100_experiments_with_wandering_noise():
    truth = {FILM: 800, DENSITY: 6500}
    shares = coverage(
        bar(initial_temperature_C=None), truth, pulse(201, 2000), "hot_C", (0.05, 0.2, 50), 100
    )
    assert shares.between(0.9, 0.99).all(), shares


def test_an_interval_is_that_of_linear_regression_for_white_noise():
    log = measured({GAIN: 1.3}, noise=0.05)
    rise = bar().simulate(pulse(101, 1000), tolerance=0.005)["hot_C"] - 20
    gain = rise @ (log.hot_C - 20) / (rise @ rise)
    error = np.std(log.hot_C - 20 - gain * rise) / np.sqrt(rise @ rise)
    (row,) = tj.calibrate(bar(), log, {GAIN: (0.5, 3)}, tolerance=0.003).intervals.itertuples()
    assert row.fitted == pytest.approx(gain, abs=error / 2)
    assert 0.95 < (row.upper - row.lower) / (2 * 1.96 * error) < 1.6


def test_values_per_run_beside_a_shared_one():
    logs = {"a": measured({FILM: 300, DENSITY: 6500}), "b": measured({FILM: 900, DENSITY: 6500})}
    fit = tj.calibrate(bar(), logs, {FILM: {"per_run": True}, DENSITY: {}})
    expected = {f"{FILM} in a": 300, f"{FILM} in b": 900, DENSITY: 6500}
    assert fit.intervals.fitted.to_dict() == pytest.approx(expected, rel=0.005)
    assert fit.models["b"].parameters[FILM] == pytest.approx(900, rel=0.005)
    assert fit.values[FILM] == pytest.approx(np.sqrt(300 * 900), rel=0.005)
    own, new = fit.predict(logs["a"], run="a"), fit.predict(logs["a"])
    assert (own.hot_C_upper - own.hot_C_lower).max() < 0.3
    assert logs["a"].hot_C.between(new.hot_C_lower, new.hot_C_upper).mean() > 0.9
    with pytest.raises(tj.InputError, match="no log 'c'"):
        fit.predict(logs["a"], run="c")


def test_a_prior_decides_what_the_readings_cannot():
    """In the steady state the cold end tells only the ratio of heat to cooling."""
    log = pd.DataFrame({"time_s": np.arange(0, 2000, 20.0), "flux": 1e4})
    model = bar(warm_start=1)
    log = measured({GAIN: 1.5, FILM: 750}, log, ["cold_C"], model=model)
    free = tj.calibrate(model, log, {GAIN: (0.2, 5), FILM: (100, 3000)})
    assert free.confounded == [(GAIN, FILM)]
    assert free.correlation.iloc[0, 1] > 0.99
    best = free.next_tests.iloc[0]
    assert set(best.determines) == {GAIN, FILM}

    prior = {"bounds": (0.2, 5), "prior": (1.5 / 1.02, 1.5 * 1.02)}
    told = tj.calibrate(model, log, {GAIN: prior, FILM: (100, 3000)}).intervals.loc[FILM]
    assert (told.lower, told.upper) == pytest.approx((750 / 1.02, 750 * 1.02), rel=0.005)

    draws = free.sample(50)
    assert draws[GAIN].std() > 0.02
    steady = model.steady_many(draws.assign(flux=1e4)).cold_C
    assert np.abs(steady - 40).max() < 0.5


def test_a_sensors_lag_and_offset_are_found():
    truth = {"sensors.hot_C.lag_s": 12, "sensors.hot_C.offset_K": -0.8, FILM: 700}
    log = measured(truth, pulse(101, 400), ["hot_C", "cold_C"])
    fit = tj.calibrate(bar(), log, {key: {} for key in truth})
    assert fit.values == pytest.approx(truth, rel=0.03)


def test_a_warm_start_is_found():
    log = pd.DataFrame({"time_s": np.arange(0, 1000, 10.0), "flux": 1e4})
    fit = tj.calibrate(bar(), measured({"warm_start": 0.6}, log), {"warm_start": {}})
    assert fit.values["warm_start"] == pytest.approx(0.6, abs=0.005)
    assert fit.simulated[0].hot_C[0] == pytest.approx(20 + 6e3 * (1 / 500 + LENGTH / 40), abs=0.1)


def test_excluded_and_held_out_readings_do_not_move_the_fit():
    log = measured({FILM: 800})
    log.loc[log.time_s.between(300, 800), "hot_C"] += 4
    other = measured({FILM: 400})
    fit = tj.calibrate(bar(), log, {FILM: {}}, exclude=[(300, 800)], held_out={"other": other})
    assert fit.values[FILM] == pytest.approx(800, rel=0.003)
    own, apart = fit.scores.to_dict("records")
    assert (own["readings"], own["held_out"], apart["held_out"]) == (50, False, True)
    gap = (measured({FILM: 800}, noise=0).hot_C - other.hot_C).abs()[~log.time_s.between(300, 800)]
    assert apart["mae"] == pytest.approx(gap.mean(), abs=0.05)
    with pytest.raises(tj.InputError, match="not held out"):
        tj.calibrate(bar(), log, {FILM: {}}, held_out=log)


def test_an_earlier_fit_is_a_start():
    log = measured({FILM: 2500})
    first = tj.calibrate(bar(), log, {FILM: {}})
    second = tj.calibrate(bar(), log, {FILM: {}}, start=first)
    assert second.history[0] < 0.1 < 5 < first.history[0]


def test_a_failed_fit_gives_no_confident_number():
    log = pulse(101, 1000).assign(hot_C=lambda t: 20 - 15 * np.sin(t.time_s / 300))
    fit = tj.calibrate(bar(), log, {FILM: {}})
    assert str(fit).startswith("The fit has failed")
    assert fit.intervals.lower.isna().all()
    for call in lambda: fit.predict(log), lambda: fit.sample(3):
        with pytest.raises(tj.SolveError, match="has failed"):
            call()


def test_a_steady_log_may_read_one_value():
    # A bar heated at one end and cooled at the other: T = ambient + q/h at the cooled end.
    log = pd.DataFrame({"time_s": np.arange(0, 2e5, 4e3), "flux": 1e4, "cold_C": 45.0})
    log.loc[log.time_s < 4e4, "cold_C"] = np.nan
    model = bar(sensors={"cold_C": {"mean": "x1"}})
    assert tj.calibrate(model, log, {FILM: {}}).values[FILM] == pytest.approx(400, rel=0.005)


def test_a_sensor_that_gives_only_noise_fails_the_fit():
    noise = np.random.default_rng(0).normal(70, 4, 101)
    log = pulse(101, 1e5).assign(flux=1e4, hot_C=np.r_[20, noise[1:]])
    assert "from the readings on average" in tj.calibrate(bar(), log, {FILM: {}}).failure


@pytest.fixture(scope="module")
def plateaus():
    """Readings only once each of the e-drive paper's speeds has settled."""
    held = {"duration_s": 20_000, "radial_load_N": 2000, "ambient_C": 25}
    steps = [held | {"speed_rpm": speed} for speed in (3600, 5000, 15000, 18000)]
    log = tj.duty_cycle(steps, interval_s=500)
    sensors = {
        "outer_ring_C": {"mean": "outer_ring"},
        "torque_Nmm": {"quantity": "friction_torque"},
    }
    model = tj.Model(
        tj.Bearing("6206"),
        mesh={"geometry": "axisymmetric"},
        initial_temperature_C=25,
        sensors=sensors,
    )
    log = measured({F0: 1.6, COOLING: 4}, log, list(sensors), 0.1, model=model)
    log.loc[log.time_s % 20_000 < 15_000, list(sensors)] = np.nan
    return model, log


@pytest.mark.slow
def test_f0_and_cooling_are_confounded_until_a_cool_down_is_added(plateaus):
    model, log = plateaus[0], plateaus[1].drop(columns="torque_Nmm")
    table = {F0: (0.5, 5), COOLING: (0.5, 30)}
    fit = tj.calibrate(model, log, table)
    assert fit.confounded == [(F0, COOLING)]
    assert f"cannot separate {F0} and {COOLING}" in str(fit)
    advice = fit.next_tests.set_index("test").filter(like="cool-down", axis=0)
    assert advice.narrows_by.item() > 3

    start = {"duration_s": 1800, "speed_rpm": 9000, "radial_load_N": 2000, "ambient_C": 25}
    stop = tj.duty_cycle([start, {"duration_s": 1800, "speed_rpm": 0}], interval_s=20)
    stop = measured({F0: 1.6, COOLING: 4}, stop, ["outer_ring_C"], 0.1, model=model)
    stop.loc[stop.time_s < 1800, "outer_ring_C"] = np.nan
    again = tj.calibrate(model, [log, stop], table)
    assert not again.confounded
    assert again.values == pytest.approx({F0: 1.6, COOLING: 4}, rel=0.02)


@pytest.mark.slow
def test_a_torque_channel_separates_them_too(plateaus):
    fit = tj.calibrate(*plateaus, {F0: (0.5, 5), COOLING: (0.5, 30)})
    assert not fit.confounded
    assert fit.values == pytest.approx({F0: 1.6, COOLING: 4}, rel=0.02)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("speed", "radial", "axial", "is_derated"), [(500, 9000, 9000, False), (18000, 5000, 0, True)]
)
def test_suggested_sweeps_respect_load_speed_and_temperature_limits(
    axisymmetric, speed, radial, axial, is_derated
):
    inputs = {"speed_rpm": speed, "radial_load_N": radial, "axial_load_N": axial, "ambient_C": 50}
    log = tj.duty_cycle([inputs | {"duration_s": 1800}], interval_s=60)
    log = measured({}, log, ["outer_ring_C"], model=axisymmetric)
    advice = "\n".join(tj.calibrate(axisymmetric, log, {F0: (0.5, 5), COOLING: {}}).next_tests.test)
    speeds = re.search(r"load sweep at (\d+) r/min", advice), re.search(r"rpm = .* (\d+)", advice)
    loads = re.search(r"speed sweep under (\d+) N", advice), re.search(r"_N = .* (\d+)", advice)
    max_speed, max_load = (max(int(match[1]) for match in pair) for pair in (speeds, loads))
    assert max_speed < speed if is_derated else max_speed == speed
    assert max_load == pytest.approx(min(radial, 5600 / (1.1 if axial else 1)), abs=1)  # C0 / 2
    hottest = {"speed_rpm": max_speed, "radial_load_N": max_load, "duration_s": 1800}
    hottest["axial_load_N"] = axial * max_load / radial
    (run,) = axisymmetric.simulate_many([tj.duty_cycle([inputs | hottest], interval_s=60)])
    assert run.drop(columns="time_s").to_numpy().max() <= 120


@pytest.mark.slow
def test_the_command_holds_out_excludes_and_writes_each_run(reference, duty, tmp_path, monkeypatch):
    monkeypatch.setattr(loading, "set_up_jax", lambda device: None)  # not in this process
    monkeypatch.chdir(tmp_path)
    film = "convection.housing.coefficient"
    reference.fitting({film: {"bounds": [1, 200], "per_run": True}}).save("case.toml")
    for name, value in ("a", 10), ("b", 40), ("c", 20):
        log = measured({film: value}, duty, ["housing_C"], model=reference)
        log.loc[log.time_s.between(1000, 2500) & (name == "a"), "housing_C"] += 9
        log.to_csv(f"{name}.csv", index=False)

    def run(line):
        return CliRunner().invoke(commands.thermojax, ["calibrate", "case.toml", *line.split()])

    done = run("a.csv b.csv --hold-out c.csv --exclude a:1000:2500 --runs runs -o fitted.toml")
    assert done.exit_code == 0, done.output
    values = [tj.Model(f"{name}.toml").parameters[film] for name in ("runs/a", "runs/b", "fitted")]
    assert values == pytest.approx([10, 40, 20], rel=0.01)
    band, read = pd.read_csv("runs/c.csv"), pd.read_csv("c.csv").housing_C
    assert read[5:].between(band.housing_C_lower[5:], band.housing_C_upper[5:]).all()
    assert "start" in run("b.csv --start runs/b.toml -o again.toml").output

    assert "one of the inputs" in run("a.csv --runs . -o fitted.toml").output
    assert "FROM:TO" in run("a.csv --exclude 5 -o fitted.toml").output
    duty.assign(housing_C=300 - duty.time_s / 20).to_csv("wrong.csv", index=False)
    failed = run("wrong.csv -o failed.toml --report failed.html")
    assert failed.exit_code == 2
    assert not (tmp_path / "failed.toml").exists()
    assert "The fit has failed" in (tmp_path / "failed.html").read_text(encoding="utf-8")
