"""`inspect` and `init`. The cases that they write must run."""

import re
import tomllib

import numpy as np
import pytest
from click.testing import CliRunner
from conftest import REFERENCE, ROOT
from helpers import rig_log

import thermojax as tj
from thermojax.bearing.catalogue import BEARINGS
from thermojax.case.case import Case
from thermojax.cli.commands import thermojax
from thermojax.inspection.bearing_starter import bearing_case

DECK = (ROOT / "tests" / "fem" / "two_blocks.inp").read_text()


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: CliRunner().invoke(thermojax, list(map(str, arguments)))


def test_a_meshs_regions_and_bodies():
    found = tj.inspect(ROOT / "meshes" / "reference_small.msh")
    assert "4,340 nodes" in found.summary
    assert "so mm is assumed" in found.notes[0]
    volumes, bodies = found.tables["Volumes"], found.tables["Bodies"]
    assert volumes.volume_mm3["shaft"] == pytest.approx(np.pi * 15**2 * 120, rel=0.1)
    assert list(bodies.regions).count("balls") == 9
    assert bodies.volume_mm3.sum() == pytest.approx(volumes.volume_mm3["all"])


def test_a_starting_case_joins_parts_that_touch_and_runs_from_where_it_is_saved(run, tmp_path):
    deck = DECK.replace("5., 0., 0.\n5., 0., 0., 5., 0., 1., 90.", "2., 0.25, 0.")
    (tmp_path / "bar's.inp").write_text(
        deck.replace("name=A,", "name=A\\1,")
        .replace("A.", "A\\1.")
        .replace("instance=A", "instance=A\\1")
    )
    shown = run("inspect", "bar's.inp", "--unit", "cm", "-o", "cases/bar.toml").output
    assert re.search(r"Note: .* touch at \(20, .* but share no nodes", shown)
    model = tj.Model("cases/bar.toml")
    assert sorted(model.case.tables.contact["joint_1"].regions) == ["A\\1", "B 2"]
    assert model.steady()["surface_C"][0] == pytest.approx(25 + 2 / 25 / 20e-4, abs=0.03)


def test_parts_that_overlap_get_no_contact(tmp_path):
    (file := tmp_path / "a.inp").write_text(
        DECK.replace("5., 0., 0.\n5., 0., 0., 5., 0., 1., 90.", "")
    )
    found = tj.inspect(file)
    assert "overlap at" in found.notes[-1]
    assert "contact" not in tomllib.loads(found.starter)


def test_a_cases_masses_and_inputs():
    found = tj.inspect(REFERENCE / "case.toml").tables
    iron, housing = found["Materials"].loc["cast_iron"], found["Volumes"].volume_mm3["housing"]
    assert [iron.mass_kg, iron.capacity_J_K] == pytest.approx(
        np.array([1, 500]) * 7200e-9 * housing
    )
    assert found["Log columns"]["read by"]["race_heat_W"] == "heat.inner.power, heat.outer.power"


def test_a_log_is_described_alone_or_by_a_case(run):
    rig_log().rename(columns={"speed_rpm": "n [1/min]"}).to_csv("rig.csv", index=False)
    assert "[log.columns]" in run("inspect", "rig.csv").output
    assert "race_heat_W" in run("inspect", "rig.csv", "--columns", REFERENCE / "case.toml").output
    assert "is a log, and unit is for a mesh" in run("inspect", "rig.csv", "--unit", "mm").output


def test_init_writes_a_case_that_simulates_and_never_replaces_one(run, tmp_path):
    assert run("init", "6206").exit_code == 0
    result = tj.Model("case.toml").simulate()
    assert 25 < result["housing_C"].iloc[-1] < result["inner_ring_C"].iloc[-1] < 80
    assert re.search(r"friction\.f0 +1\.75 +calibrated", run("inspect", "case.toml").output)
    (tmp_path / "case.toml").write_text("edited")
    assert "case.toml: already exists" in run("init", "6205").output
    assert (tmp_path / "case.toml").read_text() == "edited"
    assert "not in the catalogue" in run("init", "9999", "-o", "new.toml").output


@pytest.mark.parametrize("bearing", [*BEARINGS, "6206-2RS/C3", "sliding"])
def test_the_commented_keys_show_the_defaults(bearing):
    text = bearing_case(bearing)
    plain, full = (Case(tomllib.loads(t)) for t in (text, re.sub(r"(?m)^# (\w+ = )", r"\1", text)))
    assert len(full.given["bearing"]) > 3
    assert (full.numbers, full.columns) == (plain.numbers, plain.columns)
    assert full.tables.geometry == plain.tables.geometry
    assert plain.tables.calibration.keys() <= plain.numbers.keys()
    assert plain.tables.duty.steps[0].keys() == {
        "duration_s",
        *(c.name for c in plain.columns.values()),
    }
