"""The sliding bearing: its film against quadrature, and its heat balance."""

import math

import jax
import numpy as np
import pandas as pd
import pytest
from scipy.integrate import quad

import thermojax as tj
from thermojax.bearing.lubricant import viscosity
from thermojax.bearing.sliding import film
from thermojax.case.build import network_of, parameters_of

pytestmark = pytest.mark.usefixtures("float64")
TABLES = {"bearing": {"type": "sliding"}, "lubricant": {"name": "SAE 10W-40"}}
INPUTS = {"speed_rpm": 1500, "radial_load_N": 30e3, "oil_inlet_C": 90, "oil_pressure_bar": 4}


@pytest.fixture(scope="module")
def engine():
    return tj.Model(TABLES)


@pytest.mark.parametrize("ratio", [0.01, 0.3, 0.6, 0.9, 0.99])
def test_ocvirk_against_the_integrals_of_pressure_and_shear(ratio):
    gap, speed, mu = film.Gap(0.05, 0.03, 4e-5), 150.0, 0.01
    radius, length, clearance = gap

    def thickness(angle):
        return clearance * (1 + ratio * math.cos(angle))

    def per_angle(angle):  # the short bearing's pressure, summed across the width
        return mu * speed * radius * length**3 * clearance * ratio * math.sin(angle) / 2

    along, across = (
        quad(lambda a, f=f: per_angle(a) / thickness(a) ** 3 * f(a), 0, math.pi)[0]
        for f in (math.cos, math.sin)
    )
    shear = quad(lambda a: mu * speed * radius**3 * length / thickness(a), 0, 2 * math.pi)[0]
    load = math.hypot(along, across)
    offset = film.offset(speed, load, mu, gap)
    assert float(film.eccentricity(offset)) == pytest.approx(ratio, rel=1e-7)
    assert float(film.ocvirk_torque(speed, load, mu, gap, offset)) == pytest.approx(
        shear + clearance * ratio * across / 2, rel=1e-6
    )


def test_without_load_the_heat_is_petroffs_and_the_feed_alone_cools(engine):
    result = engine.steady(INPUTS | {"radial_load_N": 0})
    oil, power = result["oil_C"][0], result.heat.power_W
    mu, speed, clearance = 870 * float(viscosity(oil, 95e-6, 14.3e-6)), 50 * math.pi, 41.6e-6
    petroff = 2 * math.pi * mu * speed**2 * 0.052**3 * 0.0364 / clearance
    flow = math.pi * 4e5 * 0.052 * clearance**3 / (3 * mu * 0.0364 * 5 / 12)
    assert power["friction.film"] == pytest.approx(petroff, rel=1e-3)
    assert power["oil.flow"] == pytest.approx(-870 * 1900 * flow * (oil - 90), rel=1e-3)


def test_the_shell_follows_speed_load_feed_and_oil(engine):
    def shell(model=engine, **changes):
        return model.steady(INPUTS | changes)["shell_C"][0]

    result = engine.steady(INPUTS)
    power, usual = result.heat.power_W, result["shell_C"][0]
    assert 90 < result["block_C"][0] < usual < result["oil_C"][0]
    assert 0.6 < -power["oil.flow"] / power["friction.film"] < 0.9
    assert shell(oil_pressure_bar=6) < usual < shell(oil_pressure_bar=3)
    assert usual < min(shell(speed_rpm=1800), shell(radial_load_N=50e3))
    assert usual - 10 < shell(oil_inlet_C=80) < usual  # colder oil is thicker
    thin = {"lubricant.viscosity_40_mm2_s": 46, "lubricant.viscosity_100_mm2_s": 8.4}
    assert shell(engine.with_values(thin)) < usual
    assert shell(speed_rpm=0, oil_pressure_bar=0) == pytest.approx(90, abs=1e-3)


def test_a_cold_start_settles_in_the_steady_state(engine):
    ramps = {
        "speed_rpm": [0, 1500, 1500],
        "oil_pressure_bar": [0, 4, 4],
        "oil_inlet_C": [-20, 0, 90],
    }
    log = pd.DataFrame(INPUTS | ramps | {"time_s": [0, 5, 600]})
    log.loc[3] = INPUTS | {"time_s": 9000}
    run = engine.simulate(log)
    assert run["shell_C"][0] == pytest.approx(-20)
    assert run["shell_C"][3] == pytest.approx(engine.steady(INPUTS)["shell_C"][0], abs=0.05)


def test_gradients_are_finite_at_rest(engine):
    theta = np.nan_to_num(list(parameters_of(engine.case).values()))
    slopes = jax.jit(jax.jacrev(network_of(engine.case).varying, (0, 1, 2)))
    found = slopes(theta, np.array([0, 0, 90, 0, 1.0]), np.array([90.0]))
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(found))


@pytest.mark.slow
def test_default_mesh_agrees_with_a_fine_section(engine, gmsh):
    section = tj.Model(TABLES, mesh={"geometry": "axisymmetric", "refinement": 2})
    solid, flat = (m.steady(INPUTS).temperatures.iloc[0, 1:] for m in (engine, section))
    errors = (solid - flat).abs() / (flat.max() - 90)
    assert errors.shell_C < 0.01
    assert errors.max() < 0.02


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"bearing": {"type": "sliding"}}, "has no oil"),
        (TABLES | {"bearing": {"type": "sliding", "width_mm": 300}}, "bearing.width_mm is 300"),
        (TABLES | {"bearing": {"type": "sliding", "bore_mm": -1}}, "bearing.bore_mm is -1"),
        (TABLES | {"bearing": {"type": "journal"}}, "bearing has the type 'journal'.*sliding"),
        (TABLES | {"lubricant": {"name": "10W-4O"}}, "Did you mean '10W-40'"),
        (TABLES | {"friction": {"f0": 2}}, "friction has no key 'f0'"),
    ],
)
def test_mistakes_are_named(tables, message):
    with pytest.raises(tj.InputError, match=message):
        tj.Model(tables)
