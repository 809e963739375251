"""Permissible speed and operating clearance, against single solves and hand-worked numbers."""

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import thermojax as tj
from thermojax.bearing.clearance import class_ranges, thermal_loss
from thermojax.cli.design import design
from thermojax.studies.design_clearance import operating_clearance
from thermojax.studies.design_speed import permissible_speed

ROOM = {"radial_load_N": 2000, "ambient_C": 25}
COARSE = {"geometry": "axisymmetric", "refinement": 0.5}


@pytest.mark.slow
def test_each_permissible_speed_reaches_the_limit(bearing):
    table = permissible_speed(
        bearing, 70, {"radial_load_N": [500, 4000], "ambient_C": [20, 50, 80]}
    )
    assert list(table.limited_by) == ["temperature", "temperature", "too hot at rest"] * 2
    assert table.permissible_rpm.isna().tolist() == [False, False, True] * 2
    for row in table.dropna().itertuples():
        inputs = {name: getattr(row, name) for name in ROOM} | {"speed_rpm": row.permissible_rpm}
        check = bearing.steady(inputs).temperatures.iloc[0]
        assert check.outer_ring_C == pytest.approx(70, abs=0.06)
        assert check.inner_ring_C - 70 == pytest.approx(row.ring_difference_K, abs=0.1)


@pytest.mark.slow
def test_the_limit_may_be_anywhere_and_the_search_may_end_first(gmsh):
    model = tj.Model(
        tj.Bearing("6206"),
        mesh=COARSE,
        operation={"speed_rpm": 100, "radial_load_N": "force"},
        sensors={
            "case_C": {"mean": "housing_surface", "offset_K": 3},
            "lubricant_C": {"mean": "grease"},
        },
    )
    found = {
        at: permissible_speed(model, 70, ROOM, at=at, tolerance=0.3) for at in ("grease", "case_C")
    }
    assert found["grease"].permissible_rpm[0] < 0.8 * found["case_C"].permissible_rpm[0]
    slow = permissible_speed(model, 70, ROOM, at="case_C", max_rpm=3000, tolerance=0.3).iloc[0]
    assert (slow.permissible_rpm, slow.limited_by) == (3000, "max_rpm")
    assert 25 < slow.temperature_C < 70


@pytest.mark.slow
def test_runaway_is_named_and_found_where_the_heat_outgrows_the_cooling(gmsh):
    def seizing(point, growth):
        return 0.02 * jnp.exp(growth * (point.temperature - 25))

    model = tj.Model(
        tj.Bearing("6206"), mesh=COARSE, friction={"model": seizing, "parameters": {"growth": 0.05}}
    )
    row = permissible_speed(model, 120, ROOM, at="grease_C", tolerance=0.3).iloc[0]
    assert row.limited_by == "no stable steady state"
    # With a resistance R, the last balance of a rise x is at x = 1/growth, where e·R·M·ω = x.
    speed = row.permissible_rpm
    level = model.with_values({"friction.parameters.growth": 0})
    rise = level.steady(ROOM | {"speed_rpm": speed})["grease_C"][0] - 25
    assert np.e * rise == pytest.approx(20, rel=0.06)
    assert row.temperature_C < 25 + 22


@pytest.mark.slow
def test_a_sliding_bearing_is_limited_at_its_shell():
    model = tj.Model(bearing={"type": "sliding"}, lubricant={"name": "5W-20"})
    feed = {"radial_load_N": 30e3, "oil_inlet_C": 90, "oil_pressure_bar": [3, 6]}
    speeds = permissible_speed(model, 105, feed).permissible_rpm
    assert speeds[0] < speeds[1]
    check = model.steady(feed | {"oil_pressure_bar": 3, "speed_rpm": speeds[0]})
    assert check["shell_C"][0] == pytest.approx(105, abs=0.06)


@pytest.mark.parametrize(
    ("conditions", "message"),
    [
        ({"radial_load_N": 1}, "lack ambient_C"),
        (ROOM | {"axial_load": 1}, "Did you mean 'axial_load_N'"),
        (ROOM | {"speed_rpm": 1}, "what is sought"),
        ({"radial_load_N": range(1000), "ambient_C": range(1000)}, "1,000,000 conditions"),
    ],
)
def test_mistaken_conditions_are_named(bearing, conditions, message):
    with pytest.raises(tj.InputError, match=message):
        permissible_speed(bearing, 70, conditions)


def test_classes_and_thermal_loss_of_a_6206():
    steel, hybrid = tj.Bearing("6206"), tj.Bearing("6206/HC5")
    assert [class_ranges(steel)[name] for name in ("CN", "C3")] == [(5, 20), (13, 28)]
    assert class_ranges(tj.Bearing("6207"))["C3"] == (15, 33)
    assert not class_ranges(tj.Bearing("7206"))
    assert thermal_loss(steel, 90, 90, 90) == pytest.approx(0, abs=1e-9)
    assert thermal_loss(steel, 70, 65, 60) == pytest.approx(12.5e-3 * 46 * 10)
    assert thermal_loss(hybrid, 120, 120, 120) == pytest.approx(-9.3e-3 * 2 * 9.525 * 100)


@pytest.mark.slow
def test_the_peak_between_a_duty_s_rows_is_found(bearing):
    start = ROOM | {"speed_rpm": 15000}
    answer = operating_clearance(bearing, start | {"time_s": [0, 7200]}, fit_loss_um=4)
    dense = bearing.simulate(start | {"time_s": np.arange(0.0, 600, 4)}).temperatures
    loss = thermal_loss(tj.Bearing("6206"), dense.inner_ring_C, dense.balls_C, dense.outer_ring_C)
    assert answer.worst.thermal_loss_um == pytest.approx(loss.max(), abs=0.05)
    assert loss.max() > 1.3 * answer.history.thermal_loss_um.iloc[-1]
    assert answer.history.least_um.min() == pytest.approx(5 - 4 - loss.max(), abs=0.05)
    assert 4 + loss.max() < answer.ranges.least_um[answer.smallest_safe_class]
    assert "preloaded" in str(answer)


@pytest.mark.slow
def test_the_commands_print_and_write_their_tables(tmp_path):
    case, output = tmp_path / "case.toml", tmp_path / "out.csv"
    case.write_text(
        '[bearing]\ndesignation = "6206/C4"\n[duty]\n'
        "steps = [{ duration_s = 600, speed_rpm = 6000, radial_load_N = 2000, ambient_C = 25 }]"
    )

    def run(*arguments):
        return CliRunner().invoke(design, [*arguments, str(case), "-o", str(output)])

    assert "temperature" in run("speed", "--limit=70", "--radial=1e3,2e3", "--ambient=25").output
    assert pd.read_csv(output).temperature_C.tolist() == pytest.approx([70, 70])
    assert "thousands separator" in run("speed", "--limit=70", "--radial=2,000").output
    assert "C4: even the tightest bearing keeps" in run("clearance").output
    assert pd.read_csv(output).most_um[0] == pytest.approx(41)
