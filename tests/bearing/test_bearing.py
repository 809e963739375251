"""Correlations against published or hand-worked numbers, and the bearing's mesh."""

import math

import jax
import numpy as np
import pandas as pd
import pytest
from helpers import rig_log
from scipy.optimize import brentq
from test_friction import case_of, torque

import thermojax as tj
from thermojax.bearing import catalogue, friction, heat_paths, meshing
from thermojax.bearing.lubricant import viscosity
from thermojax.case.build import parameters_of
from thermojax.fem.assembly import load_vector

pytestmark = pytest.mark.usefixtures("float64")
RPM = math.pi / 30
INPUTS = {"speed_rpm": 15000, "radial_load_N": 2000, "ambient_C": 25}


def test_walther():
    found = 1e6 * viscosity(np.array([40, 70, 80, 100]), 70e-6, 9.4e-6)
    assert np.asarray(found) == pytest.approx([70, 21.42, 15.77, 9.4], abs=0.005)


@pytest.mark.parametrize(
    ("rpm", "torques", "heats"),
    [
        (3600, (68.0, 25.2), (38.8, 22.7)),
        (5000, (84.6, 31.3), (62.6, 34.7)),
        (15000, (176.0, 65.2), (331.4, 157.3)),
        (18000, (198.7, 73.6), (440.5, 204.6)),
    ],
)
def test_palmgren_on_a_6206(rpm, torques, heats):
    viscous = friction.viscous_torque(
        rpm * RPM, viscosity(np.array([40, 80]), 70e-6, 9.4e-6), 0.046, 1.75
    )
    load = friction.load_torque(2000, 0, 11_200, 0.046, 0.0009)
    assert np.asarray(1e3 * viscous) == pytest.approx(torques, abs=0.06)
    assert np.asarray((viscous + load) * rpm * RPM) == pytest.approx(heats, abs=0.06)


DEEP_GROOVE_REFERENCE_SPEEDS = {
    "6204": 16300,
    "6205": 14400,
    "6206": 12000,
    "6207": 10300,
    "6208": 9300,
    "6305": 12300,
    "6306": 10800,
    "6308": 9000,
    "6008": 10700,
}


@pytest.mark.parametrize(
    ("name", "published", "within"),
    [
        *((name, speed, 0.01) for name, speed in DEEP_GROOVE_REFERENCE_SPEEDS.items()),
        ("7206 BE", 11600, 0.05),
        ("NU 206 E", 9500, 0.02),
    ],
)
def test_iso_15312_reference_speeds(name, published, within):
    """With a case's own defaults for an oil bath, at 70 °C and 12 mm²/s."""
    oil = {"method": "oil_bath", "viscosity_40_mm2_s": 12, "viscosity_100_mm2_s": 12}
    case = case_of(name, lubricant=oil)
    bearing = case.tables.bearing
    cooling = 0.016 * math.pi * bearing.width_mm * (bearing.bore_mm + bearing.outside_mm)
    load = 0.05 * bearing.static_rating_N
    excess = jax.jit(lambda rpm: rpm * RPM * torque(case, rpm, 70.0, load) - cooling)
    assert brentq(excess, 1e3, 1e5) == pytest.approx(published, rel=within)


def test_hertz_and_spin():
    assert friction.inner_contact(971.0, 9.525e-3, 0.046)[0] == pytest.approx(1.400e-3, rel=2e-3)
    shape = 11_200, 9, 9.525e-3, 0.046, 0.05
    assert friction.spin_torque(1799.0, 257.0, *shape) * 18000 * RPM == pytest.approx(11, abs=0.5)
    assert friction.spin_torque(1799.0, 0.0, *shape) < 1e-9


def test_heat_paths():
    conductance = heat_paths.ball_set_conductance(np.array([5000, 15000]) * RPM, 0.03, 9.525e-3, 9)
    assert np.asarray(conductance) == pytest.approx([1.28, 1.38], abs=0.005)
    assert heat_paths.free_convection(50.0, 0.12) == pytest.approx(5.6, abs=0.1)
    assert heat_paths.radiation(75.0, 25.0, 0.9) == pytest.approx(6.9, abs=0.05)
    # With unit properties the film coefficient is Nu / Pr^(1/3), and the branches meet.
    below, above, far = (
        heat_paths.grease_film(re, 1, 1, 1, 1, 1e9) for re in (499_999, 500_001, 5e6)
    )
    assert [below, above] == pytest.approx([469.5, 469.8], abs=0.2)
    assert far == pytest.approx(0.037 * 5e6**0.8 - 871)
    assert heat_paths.grease_film(0.0, 0.046, 1e-5, 0.13, 1.6e6, 1e-3) == pytest.approx(130)


@pytest.mark.parametrize("speed", [0.0, -3000.0])
def test_coefficients_have_finite_gradients_at_rest_and_in_reverse(bearing, speed):
    law = bearing._solver.law
    theta = np.nan_to_num(list(parameters_of(bearing.case).values()))
    inputs = np.array([speed, 0, 0, 25, 1.0])
    slopes = jax.jit(jax.jacrev(law.varying, (0, 1, 2)))(theta, inputs, np.full(2, 25.0))
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(slopes))


def test_heat_follows_the_grease_and_is_shared_1_2_1(bearing):
    result = bearing.steady(INPUTS)
    nu = viscosity(result["grease_C"][0], 70e-6, 9.4e-6)
    heat = 15000 * RPM * float(friction.viscous_torque(15000 * RPM, nu, 0.046, 1.75) + 0.0350)
    made = result.heat.power_W[["friction.inner_race", "friction.balls", "friction.outer_race"]]
    assert made.to_numpy() == pytest.approx(heat * np.array([0.25, 0.5, 0.25]), rel=1e-3)
    backwards = bearing.steady(INPUTS | {"speed_rpm": -15000})
    pd.testing.assert_frame_equal(backwards.temperatures, result.temperatures, atol=1e-6)


def test_rubbing_seals_add_their_heat():
    result = tj.Model(tj.Bearing("6206-2RS1")).steady(INPUTS | {"speed_rpm": 3000})
    torque = 1e-3 * (0.023 * 40**2.25 + 2)
    assert result.heat.power_W["friction.seals"] == pytest.approx(torque * 3000 * RPM, rel=1e-3)


def test_oil_that_flows_through_takes_its_heat_away():
    oil = {"name": "ISO VG 32", "flow_l_min": 0.3, "inlet_C": 40}
    result = tj.Model(tj.Bearing("6206"), lubricant=oil).steady(INPUTS)
    carried = 0.3 / 60e3 * 870 * 1900 * (result["grease_C"][0] - 40)
    assert result.heat.power_W["oil.flow"] == pytest.approx(-carried, rel=1e-4)


def test_designations():
    assert tj.Bearing("EV6206E-2RZTN/C3").seals == "non_contact"
    assert tj.Bearing("61806-2RS").pitch_diameter_mm == 35.5
    assert tj.Bearing("6206", static_rating_N=12_900).static_rating_N == 12_900
    assert tj.Bearing("6206-2RZTN9/HC5C3").clearance == "C3"
    assert tj.Bearing("NU206", roller_count=12).ball_count == 12
    assert (tj.Bearing("7206 BECBP").type, tj.Bearing("7206").seals) == ("angular_contact", "none")
    with pytest.raises(tj.InputError, match="contact angle of 40°"):
        tj.Bearing("7206 CD")
    with pytest.raises(tj.InputError, match="not in the catalogue"):
        tj.Bearing("6299")
    with pytest.raises(tj.InputError, match="do not fit"):
        tj.Bearing("6206", ball_count=16)


def sizes(mesh, names, power):
    return [1e3**power * load_vector(mesh, mesh.region(name)).sum() for name in names]


@pytest.mark.slow
@pytest.mark.parametrize("name", catalogue.BEARINGS)
def test_every_catalogue_bearing_meshes(name, gmsh):
    model = tj.Model(tj.Bearing(name), mesh={"refinement": 0.6})
    shape = model.case.tables.geometry
    seats = [
        math.pi * shape.width * d for d in (shape.bore, shape.bore, shape.outside, shape.outside)
    ]
    names = "inner_seat", "shaft_seat", "outer_seat", "housing_seat"
    assert sizes(model.mesh, names, 2) == pytest.approx(seats, rel=0.01)
    # Coarse facets cut the balls short, and so leave more of the cage.
    volumes = sizes(model.mesh, ["balls", "cage"], 3)
    assert volumes == pytest.approx([shape.ball_volume, shape.cage_volume], rel=0.17)


def test_shipped_mesh_has_the_6206s_shape(bearing):
    # Groove radius 4.953 mm over a half angle of 49.9°, round arcs centred at r = 19.21 and 26.79.
    names = "inner_race", "outer_race"
    arc = 2 * math.radians(49.9) * 4.953
    assert sizes(bearing.mesh, names, 2) == pytest.approx(
        [2 * math.pi * r * arc for r in (18.84, 27.16)], rel=0.01
    )


@pytest.mark.slow
def test_default_mesh_is_within_a_percent_of_converged(bearing, gmsh):
    inputs = INPUTS | {"speed_rpm": 18000}
    assert (tj.mesh_convergence(bearing, inputs, steady=True).percent_of_rise < 1).all()


@pytest.mark.slow
def test_axisymmetric_bearing_agrees_with_the_solid(bearing, gmsh):
    section = tj.Model(tj.Bearing("6206"), mesh={"geometry": "axisymmetric"})
    solid, flat = (m.simulate(rig_log()).temperatures.iloc[:, 1:] for m in (bearing, section))
    assert ((solid - flat).abs().max() < 0.015 * (solid.max() - 25)).all()


def test_meshes_are_cached_and_a_damaged_one_is_made_again(gmsh, tmp_path, monkeypatch):
    monkeypatch.setenv("THERMOJAX_CACHE", str(tmp_path))
    runs, run_gmsh = [], meshing.run_gmsh
    monkeypatch.setattr(meshing, "run_gmsh", lambda recipe: runs.append(1) or run_gmsh(recipe))
    tables = {"bearing": {"designation": "6204"}, "mesh": {"geometry": "axisymmetric"}}
    tj.Model(tables)
    tj.Model(tables, friction={"f0": 3})
    tj.Model(tj.Bearing("6206"))  # shipped
    assert len(runs) == 1
    (cached,) = tmp_path.rglob("*.msh")
    cached.write_bytes(cached.read_bytes()[:5000])
    tj.Model(tables)
    tj.Model(tables, housing={"outside_mm": 80})
    assert len(runs) == 3


def test_missing_system_libraries_are_named(tmp_path, monkeypatch):
    (tmp_path / "gmsh.py").write_text("raise OSError('libGLU.so.1: cannot open')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(tj.ThermojaxError, match=r"libGLU.*apt-get install libglu1-mesa"):
        tj.Model(tj.Bearing("6205"), shaft={"length_mm": 77})


USUAL = {"time_s": [0, 60], "speed_rpm": 3000, "radial_load_N": 1000, "ambient_C": 21}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"housing_C": [295, 297]}, r"first reading is 295 °C.*kelvin"),
        ({"radial_load_N": 2e6}, r"load reaches 2e\+06 N"),
        ({"speed_rpm": -5e5}, "speed reaches 500000"),
    ],
)
def test_a_column_in_the_wrong_unit_is_refused(bearing, change, message):
    with pytest.raises(tj.InputError, match=message):
        bearing.simulate(USUAL | change)


def test_a_run_that_would_melt_is_given_up(bearing):
    with pytest.raises(tj.SolveError, match="passes 1500 °C"):
        bearing.afresh().with_values({"friction.f1": 2}).simulate(
            USUAL | {"time_s": [0, 900], "speed_rpm": 9000}
        )


def test_a_bearing_too_hot_for_any_grease_says_so(bearing):
    assert "lubricant fails" in bearing.simulate(USUAL | {"ambient_C": 294}).notes[-1]
    assert "lubricant fails" not in str(bearing.simulate(USUAL))
