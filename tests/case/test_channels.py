"""Sensor lag and offset, torque channels, and runs that do not start cold."""

import jax
import numpy as np
import pandas as pd
import pytest
from helpers import LENGTH, bar, pulse, rig_log

import thermojax as tj

SENSORS = {
    "mean_C": {"mean": "all"},
    "slow_C": {"mean": "all", "lag_s": 30, "offset_K": 1.5},
    "point_C": {"at_mm": [7, 3, 4], "lag_s": 1e-3},
    "true_C": {"at_mm": [7, 3, 4]},
}


@pytest.mark.parametrize("solve", ["auto", "full", "many"])
def test_a_lagging_sensor_trails_a_ramp_as_theory_says(solve):
    model, time = bar(convection={}, sensors=SENSORS), np.array([0, 10, 40, 200.0])
    log = pd.DataFrame({"time_s": time, "flux": 4e4})
    table = model.simulate_many([log])[0] if solve == "many" else model.simulate(log, solver=solve)
    rate = 4e4 / (8000 * 500 * LENGTH)
    np.testing.assert_allclose(table["mean_C"], 20 + rate * time, atol=1e-4)
    trailing = 21.5 + rate * (time + 30 * np.expm1(-time / 30))
    np.testing.assert_allclose(table["slow_C"], trailing, atol=0.02)
    np.testing.assert_allclose(table["point_C"], table["true_C"], atol=0.002)


def test_a_lag_can_be_given_to_a_model_that_had_none():
    model = bar()
    lagging = model.with_values({"sensors.hot_C.lag_s": 20}).simulate(pulse())["hot_C"]
    stated = bar(sensors={"hot_C": {"mean": "x0", "lag_s": 20}}).simulate(pulse())["hot_C"]
    np.testing.assert_allclose(lagging, stated, atol=0.03)
    assert (lagging - model.simulate(pulse())["hot_C"]).abs().max() > 2


def test_a_run_starts_from_its_first_reading_less_the_offset():
    model = bar(initial_temperature_C=None).with_values({"sensors.hot_C.offset_K": 2})
    first = model.simulate(pulse().assign(hot_C=31)).temperatures.iloc[0]
    assert (first.hot_C, first.cold_C) == pytest.approx((31, 29))


def test_a_warm_start_is_the_steady_state_at_a_share_of_the_heat():
    log = pd.DataFrame({"time_s": [50, 60, 5000], "flux": 1e4})
    model = bar(warm_start=0.5)
    result = model.simulate(log)
    rise = 1e4 * (1 / 500 + LENGTH / 40)
    for table in (result, model.simulate_many([log])[0]):
        np.testing.assert_allclose(table["hot_C"][[0, 2]], [20 + rise / 2, 20 + rise], atol=0.03)
    assert result.heat.energy_J["heat.end"] == pytest.approx(1e4 * 1e-4 * 4950)
    assert result.imbalance < 1e-8
    assert list(result.fields) == [5000]


@pytest.mark.parametrize("solver", ["auto", "full"])
def test_a_run_goes_on_from_a_stored_state(solver):
    log = pulse()
    first = bar(cells=30).simulate(log[:9], solver=solver)
    second = bar(cells=30).simulate(log[8:], solver=solver, start=first.state)
    whole = bar(cells=30).simulate(log, tolerance=0.003).temperatures[8:]
    np.testing.assert_allclose(second.temperatures, whole, atol=0.03)
    assert second.imbalance < 1e-4
    with pytest.raises(tj.InputError, match="not the `state`"):
        bar().simulate(log, start=first.state)


@pytest.mark.slow
def test_torque_times_speed_is_the_friction_heat(float64):
    sensors = {"torque_Nmm": {"quantity": "friction_torque"}}
    model, log = tj.Model(tj.Bearing("6206"), sensors=sensors), rig_log((0, 6000, 6000))
    result = model.simulate(log)
    heat = result.heat.power_W.filter(like="friction").sum()
    assert result["torque_Nmm"].iloc[-1] * 1e-3 * 200 * np.pi == pytest.approx(heat, rel=1e-3)
    assert result["torque_Nmm"][0] == 0
    response = model.response(log, {"friction.f0": (1.7, 1.8)}, tolerance=0.1)
    traced = jax.jit(response)({"friction.f0": 1.75})
    np.testing.assert_allclose(traced["torque_Nmm"], result["torque_Nmm"], rtol=5e-3)
