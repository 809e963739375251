"""Conditions and overrides are literal, and a sweep's checkpoint covers all of its inputs."""

import importlib
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from helpers import LENGTH, bar, pulse

import thermojax as tj
from thermojax.case.build import parameters_of
from thermojax.case.case import Case
from thermojax.case.guards import merge_notes
from thermojax.case.inputs import parse_conditions, parse_log
from thermojax.case.scenario import build_scenario
from thermojax.cli import commands, loading

sweeps = importlib.import_module("thermojax.studies.sweep")
AIR = {"region": "x1", "coefficient": 500, "ambient_C": "ambient_C"}
POINT = {"speed_rpm": 6000, "radial_load_N": 2000, "ambient_C": 25}


@pytest.fixture(scope="module")
def small_bearing(gmsh):
    return tj.Model(tj.Bearing("6206"), mesh={"geometry": "axisymmetric", "refinement": 0.5})


def test_conditions_are_not_masked_mapped_or_interpolated():
    log_table = {"missing": [0, 9999], "columns": {"flux": {"column": "q", "scale": 2}}}
    model = bar(convection={"air": AIR}, log=log_table)
    table = tj.sweep(model, {"flux": [10, 20, 9999, 30, 40, 50], "ambient_C": [0, 40]})
    np.testing.assert_allclose(table.cold_C, table.ambient_C + table.flux / 500, atol=0.01)
    steady = model.steady({"flux": 9999, "ambient_C": 0})
    assert steady["cold_C"][0] == pytest.approx(9999 / 500, abs=0.03)
    assert not table.attrs["notes"] and not steady.notes
    with pytest.raises(tj.InputError, match="row 7 is empty"):
        model.steady_many({"flux": [*range(6), np.nan, *range(6)], "ambient_C": 20})


@pytest.mark.parametrize("name, value", [("radial_load_N", 2000), ("force_kN", 2)])
def test_condition_is_in_the_unit_of_its_own_name(name, value):
    case = Case({"bearing": {"designation": "6206"}, "operation": {"radial_load_N": "force_kN"}})
    table = pd.DataFrame({"speed_rpm": [0], "ambient_C": 0, name: value})
    assert parse_conditions(case, table).columns["operation.radial_load_N"] == pytest.approx([2000])


@pytest.mark.parametrize(
    ("operation", "columns", "expected_C"),
    [
        ({}, {"ambient_C": 25, "outer_ring_C": 28}, 83),
        ({}, {"ambient_F": 77, "outer_ring_C": 28}, 83),
        ({}, {"ambient_C": 25, "outer_ring_F": 82.4}, 83),
        ({"ambient_C": 25}, {"outer_ring_C": 28}, 83),
        ({}, {"outer_ring_C": 28}, 28),  # no logged ambient to be relative to
        ({}, {"ambient_C": 25}, 80),
    ],
)
def test_measured_start_follows_a_swept_ambient(operation, columns, expected_C):
    case = Case({"bearing": {"designation": "6206"}, "operation": operation})
    log = pd.DataFrame({"time_s": [0, 600], "speed_rpm": 0, "radial_load_lbf": 450, **columns})
    overrides = {"operation.ambient_C": 80, "operation.radial_load_N": 1000}
    series = parse_log(case, log, overrides).with_overrides(case, overrides)
    edited = case.with_values({"operation.ambient_C": 80}) if operation else case
    assert build_scenario(edited, series).initial == pytest.approx(expected_C)
    assert series.columns["operation.radial_load_N"].tolist() == [1000, 1000]


def test_sweep_of_a_constant_ambient_moves_a_measured_start():
    model, log = bar(initial_temperature_C=None), pulse().assign(flux=0, hot_C=23)
    table = tj.sweep(model, {"convection.air.ambient_C": [0, 80]}, log)
    np.testing.assert_allclose(table.peak_hot_C, [3, 83], atol=0.01)


def test_swept_duty_setting_changes_the_run():
    duty = {"steps": [{"duration_s": 100, "flux": 1e4}]}
    model = bar(convection={}, duty=duty, sensors={"mean_C": {"mean": "all"}})
    table = tj.sweep(model, {"duty.repeat": [1, 3], "duty.steps.0.flux": 2e4}, True)
    np.testing.assert_allclose(
        table.mean_C, 20 + 2e6 * np.array([1, 3]) / (4e6 * LENGTH), atol=1e-3
    )


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        (
            {"friction.inner_share": [0.7, 0.1, 0.6]},
            {"friction.outer_share": [0.1, 0.7, 0.6]},
            "more than all",
        ),
        (
            {"lubricant.viscosity_40_mm2_s": [20, 90, 30]},
            {"lubricant.viscosity_100_mm2_s": [9, 50, 40]},
            "thicker",
        ),
    ],
)
def test_each_row_of_values_is_validated_as_a_whole(first, second, message, small_bearing):
    values = pd.DataFrame(first | second)
    assert len(small_bearing.case.parse_values(values[:2])) == 2
    for solve in small_bearing.steady_many, lambda points: tj.sweep(small_bearing, points):
        with pytest.raises(tj.InputError, match=message):
            solve(values.assign(**POINT))


@pytest.mark.parametrize(
    "tables",
    [
        {"bearing": {"designation": "6206-2RS1"}, "friction": {"run_in": {"extra": 1}}},
        {"bearing": {"designation": "7206/HC5"}, "friction": {"model": "skf"}},
        {"bearing": {"type": "sliding"}, "lubricant": {"name": "5W-20"}},
    ],
)
def test_no_default_or_dimension_is_derived_from_a_parameter(tables):
    """A steady batch writes its values straight into θ, and shares the mesh."""
    case = Case(tables)
    for key, value in case.numbers.items():
        changed = case.with_values({key: 0.9 * value})
        assert changed.tables.geometry == case.tables.geometry, key
        expected = {k: 0.9 * v if k == key else v for k, v in parameters_of(case).items()}
        np.testing.assert_equal(parameters_of(changed), expected)


def test_node_below_absolute_zero_is_found_where_no_sensor_is():
    model = bar(sensors={"cold_C": {"mean": "x1"}})
    fluxes = np.linspace(-6e4, -1.2e5, 7)
    is_invalid = 20 + fluxes * (1 / 500 + LENGTH / 40) < -273.15
    table = tj.sweep(model, {"flux": fluxes})
    assert table.cold_C.isna().tolist() == is_invalid.tolist()
    assert "absolute zero" in table.attrs["notes"][0]
    with pytest.raises(tj.SolveError, match="absolute zero"):
        model.simulate_many([{"time_s": [0, 9000], "flux": flux} for flux in fluxes[[0, -1]]])


def test_notes_of_many_runs_keep_the_highest_value():
    notes = ["it reaches 900 °C", "'T1' is masked", "it reaches 1e+03 °C", "'T2' is masked"] * 2
    assert merge_notes(notes) == ("it reaches 1e+03 °C", "'T1' is masked", "'T2' is masked")


@pytest.mark.parametrize("change", ["nothing", "region", "log_unit", "condition"])
def test_checkpoint_is_discarded_after_any_change(change, tmp_path, monkeypatch):
    solved_parts = []

    def solve_first_part(work, part):
        if solved_parts:
            raise KeyboardInterrupt
        solved_parts.append(part.values.index[0])
        return [np.zeros((1, 4)), np.array([], str)]

    def interrupt_sweep(model, heading="power_W", first=100):
        solved_parts.clear()
        log = pd.DataFrame({"time_s": [0, 1], heading: 1})
        conditions = {"convection.air.coefficient": [first, 200, 300]}
        with pytest.raises(KeyboardInterrupt):
            tj.sweep(model, conditions, log, part_size=1, checkpoint=tmp_path / "checkpoint")
        return solved_parts[0]

    monkeypatch.setattr(sweeps._Work, "__call__", solve_first_part)
    model = bar(heat={"end": {"region": "x0", "power": "power_W"}})
    moved = replace(model.mesh, surfaces={**model.mesh.surfaces, "x0": model.mesh.surfaces["y0"]})
    assert interrupt_sweep(model) == 0
    first_solved = interrupt_sweep(
        tj.Model(model.case, mesh=moved if change == "region" else None),
        heading="power_kW" if change == "log_unit" else "power_W",
        first=101 if change == "condition" else 100,
    )
    assert first_solved == (1 if change == "nothing" else 0)


@pytest.mark.parametrize(
    "arguments", [["--points", "points.csv"], ["--set", "bearing.designation", "6204,6308"]]
)
def test_swept_designation_gets_its_own_catalogue_values(
    arguments, tmp_path, monkeypatch, small_bearing
):
    def report_dimensions(work, part):
        tables = part.case.tables
        readings = [
            tables.bearing.bore_mm,
            tables.bearing.ball_count,
            tables.housing.outside_mm or 0,
            0,
            0,
        ]
        return [np.array([readings]), np.array([], str)]

    monkeypatch.setattr(sweeps._Work, "__call__", report_dimensions)
    monkeypatch.setattr(loading, "set_up_jax", lambda device: None)  # not in this process
    monkeypatch.chdir(tmp_path)
    small_bearing.case.with_tables({"operation": POINT}).save("case.toml")
    (tmp_path / "points.csv").write_text(
        "bearing.designation,bearing.ball_count,housing.outside_mm\n"
        "6204,7,150\n6308,7,150\n6206-2RS1,7,150\n"
    )
    done = CliRunner().invoke(
        commands.thermojax, ["sweep", "case.toml", *arguments, "-o", "out.csv"]
    )
    assert done.exit_code == 0, done.output
    bores, counts, housings = pd.read_csv("out.csv")[list(small_bearing.sensors[:3])].to_numpy().T
    assert bores.tolist() == [20, 40, 30][: len(bores)]
    if "--points" in arguments:
        assert {*counts} == {7} and {*housings} == {150}
