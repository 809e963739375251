"""No entry point shows a temperature that the maximum principle forbids."""

import numpy as np
import pandas as pd
import pytest
from boxes import box
from conftest import ROOT

import thermojax as tj

CASES = ROOT / "tests" / "fem" / "cases"
TIME = np.arange(0, 5.1, 0.5)
LOG = pd.DataFrame({"time_s": TIME, "flux": 1e6})
NOTE = "the mesh is too coarse for this load: an undershoot of"


@pytest.fixture(scope="module")
def model():
    return tj.Model(CASES / "undershoot_flux.toml")


@pytest.mark.parametrize("name", ["undershoot_flux", "undershoot_fixed"])
def test_a_heated_bar_stays_at_or_above_its_initial_temperature(name):
    result = tj.Model(CASES / f"{name}.toml").simulate(field_times=TIME)
    assert np.min([*result.fields.values()]) >= 20 - 1e-5
    # A half-space has 20.00 °C at 0.5 s, and at 2 s 20.80 or 20.98.
    assert result["at_10_mm_C"][[1, 4]].tolist() == pytest.approx([20, 20.5], abs=0.51)
    (note,) = result.notes
    assert note.startswith(NOTE)


@pytest.mark.parametrize("kind", ["tetra", "wedge", "tetra10", "hexahedron20"])
@pytest.mark.parametrize("sign", [1, -1])
def test_fields_of_every_element_keep_their_bound_when_heated_or_cooled(model, kind, sign):
    edges = [np.linspace(0, 0.04, 3), [0, 0.01], [0, 0.01]]
    mesh = box(kind, edges, surfaces={"x_min": lambda x, y, z: x == 0})
    result = tj.Model(model.case, mesh=mesh).simulate(LOG.assign(flux=sign * 5e5), field_times=TIME)
    assert np.min(sign * (np.array([*result.fields.values()]) - 20)) >= -1e-5
    assert ("undershoot" if sign > 0 else "overshoot") in result.notes[-1]


def test_clipping_leaves_the_mean_temperature_exact(model):
    sensors = {"face_C": {"mean": "x_min"}, "mean_C": {"mean": "all"}}
    result = tj.Model(model.case, sensors=sensors).simulate(LOG)
    assert result["mean_C"].to_numpy() == pytest.approx(20 + 1e6 * TIME / (0.04 * 4e6), abs=1e-3)


def test_every_entry_point_clips_alike(model):
    result = model.simulate(LOG)
    (batch,) = model.simulate_many([LOG])
    response = model.response(LOG, {"materials.steel.conductivity": (10, 20)})
    first = model.simulate(LOG[:3])
    continued = model.simulate(LOG[2:], start=first.state)
    for table in (batch, response({}), continued):
        values = np.asarray(table["at_10_mm_C"])
        assert values == pytest.approx(result["at_10_mm_C"].to_numpy()[-len(values) :], abs=0.03)
        assert values.min() >= 20 - 1e-5
    assert batch.attrs["notes"] == result.notes


def test_an_undershoot_past_absolute_zero_is_not_taken_for_a_heat_sink(model):
    assert model.simulate(LOG.assign(flux=2e7))["at_10_mm_C"].min() == pytest.approx(20)


def test_a_heat_sink_lifts_the_lower_bound_only_from_then_on(model):
    log = pd.DataFrame({"time_s": [0, 2, 2.001, 60], "flux": [1e6, 1e6, -2e5, -2e5]})
    temperatures = model.simulate(log)["at_10_mm_C"]
    assert temperatures[1] == pytest.approx(20)
    assert temperatures[3] < -20


def test_a_steady_state_stays_below_the_temperature_that_heats_it():
    # A strong film on part of a face overshoots at its edge, through the surface mass matrix.
    edges = [np.linspace(0, 0.04, 5), [0, 0.01]]
    mesh = box("quad", edges, surfaces={"patch": lambda x, y: (y == 0) & (x < 0.02)})
    model = tj.Model(
        mesh=mesh,
        materials={"foam": {"regions": "all", "conductivity": 1, "density": 1, "specific_heat": 1}},
        convection={
            "hot": {"region": "patch", "coefficient": 2000, "ambient_C": "hot_C"},
            "cold": {"region": "x1", "coefficient": 2000, "ambient_C": 0},
        },
        sensors={"patch_C": {"at_mm": [10, 0]}},
    )
    assert model.steady({"hot_C": 100})["patch_C"][0] == pytest.approx(100)
    assert model.steady_many({"hot_C": [50, 100]})["patch_C"].tolist() == pytest.approx([50, 100])
