"""Many runs at once, against `simulate` and `steady`, which share neither basis nor steps."""

import numpy as np
import pandas as pd
import pytest
from helpers import LENGTH, STEEL, bar, pulse, rig_log
from hypothesis import given
from hypothesis import strategies as st

import thermojax as tj
from thermojax.solve.corners import corners
from thermojax.solve.system import Duty

FILM = "convection.air.coefficient"


@given(st.integers(0, 1000), st.integers(2, 300), st.sampled_from([1e-6, 1e-3, 0.05]))
def test_no_input_strays_from_the_line_between_corners(seed, count, straightness):
    random = np.random.default_rng(seed)
    time = random.uniform(0.001, 5, count).cumsum()
    steps = random.integers(2, size=count // 20 + 1).repeat(20)[:count]
    inputs = np.column_stack([np.sin(time / 80), steps, 0 * time])
    kept = corners(Duty(time, inputs), straightness)
    assert kept[[0, -1]].tolist() == [0, count - 1]
    assert np.abs(Duty(time[kept], inputs[kept]).at(time) - inputs).max() <= straightness


def test_rows_on_a_straight_line_are_no_corners():
    time = np.arange(101.0)
    inputs = np.interp(time, [0, 30, 60, 100], [0, 5, 5, 1])[:, None]
    assert corners(Duty(time, inputs), 1e-9).tolist() == [0, 30, 60, 100]


def test_each_run_has_its_own_log_and_values():
    steps = [{"duration_s": 300, "flux": 4e4}, {"duration_s": 500, "flux": 0}]
    logs = [pulse(), tj.duty_cycle(steps, interval_s=1), pulse(3, 5000), pulse(200), pulse(2, 9)]
    values = pd.DataFrame({FILM: [50, 3000, 500, 10, 800], "initial_temperature_C": range(5)})
    tables = bar().simulate_many(logs, values)
    for log, table, row in zip(logs, tables, values.to_dict("records"), strict=True):
        expected = bar().with_values(row).simulate(log, tolerance=1e-3).temperatures
        assert table.time_s.equals(expected.time_s)
        assert (table - expected).abs().max().max() <= table.attrs["error_K"] + 1e-3 <= 0.031


@pytest.mark.slow
def test_a_bearing_through_stops_and_starts(bearing):
    logs = [rig_log(), rig_log((15000, 15000, 0, 3000), 5, 300)]
    for log, table in zip(logs, bearing.simulate_many(logs), strict=True):
        assert (table - bearing.simulate(log).temperatures).abs().max().max() < 0.03


def test_steady_points_against_the_exact_solution():
    points = pd.DataFrame(
        {"flux": [1e3, 2e4, 0, 5e3], FILM: [100, 900, 40, 2000], "tag": list("abcd")}
    )
    solved = bar().steady_many(points)
    cold = 20 + points.flux / points[FILM]
    np.testing.assert_allclose(solved.cold_C, cold, atol=0.01)
    np.testing.assert_allclose(solved.hot_C, cold + points.flux * LENGTH / 40, atol=0.01)
    assert solved.tag.equals(points.tag)


def test_a_point_with_no_steady_state_is_empty():
    solved = bar().steady_many({"flux": [1e3, 1e3], FILM: [0, 100]})
    assert solved.cold_C.isna().tolist() == [True, False]


@pytest.mark.slow
def test_a_nonlinear_model_goes_at_full_order():
    model = bar(materials={"steel": STEEL | {"conductivity": [[0, 20], [200, 60]]}})
    (table,) = model.simulate_many([pulse()])
    assert (table - model.simulate(pulse()).temperatures).abs().max().max() < 0.03


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({FILM: [1, 2, 3]}, "2 logs and 3 rows"),
        ({FILM: [1, -2]}, "must be at least 0"),
        ({FILM: [1, np.nan]}, "must be a number"),
        ({"convection.air.coeficient": [1, 2]}, "Did you mean"),
    ],
)
def test_bad_values(values, message):
    with pytest.raises(tj.InputError, match=message):
        bar().simulate_many([pulse(), pulse()], values)
