"""The fixed interface, case files, and what bad input is told."""

import re
import shutil
import tomllib

import pandas as pd
import pytest
from click.testing import CliRunner
from conftest import REFERENCE, ROOT

import thermojax as tj
from thermojax.cli import commands, loading
from thermojax.runtime.files import atomic

CASE = (REFERENCE / "case.toml").read_text().replace("../../meshes/reference_small.msh", "part.msh")
FIT = '\n[calibration]\n"convection.housing.coefficient" = { start = 60, bounds = [1, 200] }\n'


@pytest.fixture
def run(tmp_path, monkeypatch, duty):
    for module in (commands, loading):
        monkeypatch.setattr(module, "set_up_jax", lambda device: None)  # not in this process
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "meshes" / "reference_small.msh", "part.msh")
    (tmp_path / "case.toml").write_text(CASE)
    duty.to_csv("duty.csv", index=False)
    return lambda line: CliRunner().invoke(commands.thermojax, line, catch_exceptions=False)


def test_simulate_for_the_sensors_alone(run):
    done = run("simulate case.toml duty.csv -o T.csv --sensors-only")
    assert "error at the sensors" in done.stdout
    expected = pd.read_csv(REFERENCE / "expected.csv")
    pd.testing.assert_frame_equal(pd.read_csv("T.csv"), expected, atol=0.03)
    assert run("simulate case.toml duty.csv -o T.csv --sensors-only --fields T.vtu").exit_code == 2


def test_simulate(run):
    done = run("simulate case.toml duty.csv -o out/T.csv --fields T.vtu")
    assert done.exit_code == 0
    assert "Estimated solver error" in done.stdout
    expected = pd.read_csv(REFERENCE / "expected.csv")
    pd.testing.assert_frame_equal(pd.read_csv("out/T.csv"), expected, atol=0.03)
    assert run("simulate case.toml duty.csv -o T.csv --steady").exit_code == 0
    assert pd.read_csv("T.csv").shape == (1, 4)


def test_calibrate_writes_a_case_that_runs_from_where_it_is(run, duty, tmp_path, monkeypatch):
    log = duty.assign(housing_C=pd.read_csv(REFERENCE / "expected.csv").housing_C + 0.05)
    log.drop(index=range(340, 355)).to_csv("rig.csv", index=False)
    (tmp_path / "case.toml").write_text(CASE.replace("part.msh", "missing.msh") + FIT)
    done = run("calibrate case.toml rig.csv -o far/away/fitted.toml --mesh part.msh --until 3000")
    text = (tmp_path / "far/away/fitted.toml").read_text()
    assert text.startswith("# A 6206 in a square housing")
    assert tomllib.loads(text)["convection"]["housing"]["coefficient"] == pytest.approx(
        25, rel=0.01
    )

    done = run("calibrate far/away/fitted.toml rig.csv -o far/again.toml")
    assert "a hole" in done.stdout
    monkeypatch.chdir("far/away")
    assert "a hole" in run("simulate ../again.toml ../../rig.csv -o T.csv").stdout
    mae = (pd.read_csv("T.csv").housing_C - pd.read_csv("../../rig.csv").housing_C).abs().mean()
    assert float(re.search(r"MAE (\S+) K", done.stdout)[1]) == pytest.approx(mae, abs=2e-3)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"inner_race"\npower', '"inner_rac"\npower', "heat.inner: .*Did you mean 'inner_race'"),
        ("density = 7810", "densty = 7810", "materials.steel has no key 'densty'.*'density'"),
        ("[heat.inner]", "[heats.inner]", "Did you mean 'heat'"),
        ("density = 7810", "density = -1", "materials.steel.density is -1, but must be above 0"),
        ("density = 7810", 'density = "7810"', "without quotes"),
        ("density = 7810", "density = nan", "must be a number"),
        ("density = 7810", "density = 7,8", "not valid TOML.*line 12"),
        ("density = 7810", "", "materials.steel.density is missing"),
        ('"balls", "shaft"]', '"balls"]', "no material, in 'shaft'"),
        ('["housing"]', '["housing", "shaft"]', "also belong to materials.steel"),
        ('"housing_surface"', '"housing"', "no surface region 'housing'"),
        ("[0, 40, 0]", "[0, 400, 0]", "sensors.housing_C: the point is 345 mm outside"),
        ("[0, 40, 0]", "[0, 40]", "needs 3 numbers"),
        ('"ball_heat_W"', '"ball_W"', "duty.csv: has no column 'ball_W'"),
        ('power = "ball_heat_W"', "power = 1\nflux = 2", "exactly one of"),
        ('"ball_heat_W"', "1e300", "does not converge"),
        ('unit = "mm"', "", "120 m across"),
        ("part.msh", "gone.msh", "gone.msh: cannot be read"),
        ("housing_C =", '"=1+1" =', "cannot head a column"),
    ],
)
def test_bad_cases(run, tmp_path, old, new, message):
    assert old in CASE
    (tmp_path / "case.toml").write_text(CASE.replace(old, new))
    (earlier := tmp_path / "T.csv").write_text("earlier")
    done = run("simulate case.toml duty.csv -o T.csv")
    assert done.exit_code == 2
    assert re.fullmatch(f"Error: .*{message}.*\n", done.stderr)
    assert earlier.read_text() == "earlier"


def test_an_input_is_never_written_over(run, tmp_path):
    before = (tmp_path / "duty.csv").read_bytes()
    assert "is one of the inputs" in run("simulate case.toml duty.csv -o ./duty.csv").stderr
    assert "your files" in run("demo .").stderr
    assert (tmp_path / "duty.csv").read_bytes() == before
    assert (tmp_path / "case.toml").read_text() == CASE


def test_an_interrupted_write_leaves_the_old_file_and_no_other(tmp_path):
    (path := tmp_path / "T.csv").write_text("earlier")
    with pytest.raises(KeyboardInterrupt), atomic(path) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.slow
def test_a_bearing_runs_on_the_mesh_that_the_mesh_command_writes(run, tmp_path):
    assert run("mesh 6206 -o b.msh").exit_code == 0
    case = "[operation]\nspeed_rpm = 5000\nradial_load_N = 2000\nambient_C = 25\n[bearing]\n"
    (tmp_path / "b.toml").write_text(case + "designation = 6206")
    run("simulate b.toml --steady -o own.csv")
    run("simulate b.toml --steady -o given.csv --mesh b.msh")
    pd.testing.assert_frame_equal(pd.read_csv("own.csv"), pd.read_csv("given.csv"))
    (tmp_path / "b.toml").write_text(case + "designation = 6208")
    assert "are 40 to 80 mm" in run("simulate b.toml --steady -o x.csv --mesh b.msh").stderr


def test_a_model_made_in_python_is_saved_with_its_defaults_intact(bearing, tmp_path):
    changes = {"lubricant.fill": 0.5, "materials.housing.density": 2700, "initial_temperature_C": 9}
    changed = bearing.with_values(changes)
    changed.save(tmp_path / "b.toml")
    assert tj.Model(tmp_path / "b.toml").parameters == bearing.parameters | changes


@pytest.mark.slow
def test_demo(run, tmp_path):
    done = run("demo here")
    assert "simulated, not measured" in done.stdout
    fitted = tomllib.loads((tmp_path / "here/fitted.toml").read_text())
    assert fitted["friction"]["f0"] == pytest.approx(1.9, rel=0.01)  # which made its log
    assert pd.read_csv("here/prediction.csv").time_s.iloc[-1] == 3603
    assert len(list(tmp_path.glob("here/*.png"))) == 3
