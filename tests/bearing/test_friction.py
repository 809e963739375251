"""Friction models against published and worked numbers, and as a case chooses them."""

import math

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from scipy.integrate import quad
from scipy.optimize import brentq

import thermojax as tj
from thermojax.bearing import skf
from thermojax.bearing.lubricant import viscosity
from thermojax.case.build import network_of, parameters_of
from thermojax.case.case import Case
from thermojax.case.inputs import parse_operating_point
from thermojax.case.scenario import build_scenario, build_steady_scenario
from thermojax.network.terms import Derived

pytestmark = pytest.mark.usefixtures("float64")
RPM = math.pi / 30
SPEEDS = 3600, 5000, 15000, 18000
INPUTS = {"speed_rpm": 5000, "radial_load_N": 2000, "ambient_C": 25}


def case_of(designation="6206", **tables):
    return Case({"bearing": {"designation": designation}} | tables)


def derived(case, inputs, temperature=60.0):
    """Everything that the case's rules compute, with the lubricant at a temperature."""
    network = network_of(case)
    values = network.values(jnp.array(list(parameters_of(case).values())), jnp.asarray(inputs))
    values |= {"grease_temperature": temperature, "housing_temperature": 40.0}
    for part in network.of(Derived):
        values |= part.rule(values)
    return values


def torque(case, rpm, temperature=60.0, radial=2000.0, axial=0.0):
    return derived(case, [rpm, radial, axial, 25.0, 1.0], temperature)["friction_torque"]


def test_skf_published_example_of_a_22208():
    rolling = skf.rolling_torque(3500, 68, 40, 80, 0.26, 3e-8, 5.5)
    sliding = skf.sliding_torque(3500, 68, 60, 434, 0.15, 0.05)
    drag = skf.roller_drag(3500, 40, 80, 23, 5.5, 0.8, 3e-5)
    assert rolling == pytest.approx(0.85 * 0.80 * 437, rel=0.01)
    assert drag == pytest.approx(14.5, rel=0.01)
    assert rolling + sliding + drag == pytest.approx(334, rel=0.01)


@pytest.mark.parametrize(
    ("rpm", "torques", "heats"),
    [
        (3600, (63.7, 42.4), (24.0, 16.0)),
        (5000, (64.6, 46.5), (33.8, 24.4)),
        (15000, (57.3, 56.0), (90.0, 88.0)),  # at 40 °C, the maximum over viscosity
        (18000, (55.9, 55.6), (105.3, 104.9)),
    ],
)
def test_skf_on_a_6206(rpm, torques, heats):
    found = np.array([torque(case_of(friction={"model": "SKF"}), rpm, t) for t in (40.0, 80.0)])
    assert 1e3 * found == pytest.approx(torques, abs=0.06)
    assert found * rpm * RPM == pytest.approx(heats, abs=0.06)


@pytest.mark.parametrize(
    ("model", "table"),
    [
        ("palmgren", {1.5: [47, 56, 106, 119], 3: [38, 44, 78, 87], 6: [33, 36, 60, 67]}),
        ("skf", {1.5: [41, 47, 83, 93], 3: [33, 36, 55, 60], 6: [29, 31, 40, 43]}),
    ],
)
def test_steady_temperatures_of_a_lumped_6206(model, table):
    case = case_of(friction={"model": model})
    excess = jax.jit(lambda t, n, cooling: torque(case, n, t) * n * RPM - cooling * (t - 25))
    for cooling, expected in table.items():
        found = [brentq(excess, 25, 200, (float(n), float(cooling))) for n in SPEEDS]
        assert found == pytest.approx(expected, abs=0.51)


@pytest.mark.parametrize("k_rs", [0, 1e-9, 3e-8, 6e-8])
def test_skf_rolling_torque_is_the_running_maximum_of_the_published_formula(k_rs):
    nu, rpm = np.logspace(0, 6, 4001), np.array([[300], [5000], [30000]])
    starvation = np.exp(-k_rs * nu * rpm * 130 * math.sqrt(3.1 / 100))
    published = (nu * rpm) ** 0.6 * starvation / (1 + 1.84e-9 * (65 * rpm) ** 1.28 * nu**0.64)
    actual = skf.rolling_torque(rpm, nu, 40, 90, 1, k_rs, 3.1)
    np.testing.assert_allclose(actual, np.maximum.accumulate(published, axis=1), rtol=1e-4)


@pytest.mark.slow
def test_skf_heats_a_cold_6308_at_least_as_much_as_a_warm_one():
    model = tj.Model(
        tj.Bearing("6308"), friction={"model": "skf"}, mesh={"geometry": "axisymmetric"}
    )
    cold_rise, warm_rise = (
        model.steady(INPUTS | {"ambient_C": ambient})["outer_ring_C"][0] - ambient
        for ambient in (-10, 40)
    )
    assert cold_rise >= warm_rise > 10


def test_skf_under_thrust_follows_its_formula_and_has_no_jump():
    constants = 3.9e-7, 3.23e-3, 36.5
    sine = math.sin(math.radians(24.6) * (500 / 11200) ** 0.24)
    assert np.array(skf.deep_groove(2000.0, 500.0, 46, 11200, constants)) == pytest.approx(
        [
            3.9e-7 * 46**1.96 * (2000 + 1.7 * 500 / sine) ** 0.54,
            3.23e-3 * 46**-0.145 * (2000**5 + 36.5 * 46**1.5 * 500**4 / sine) ** (1 / 3),
        ]
    )
    case = case_of(friction={"model": "skf"})
    assert torque(case, 5000, axial=0.01) == pytest.approx(float(torque(case, 5000)), rel=2e-3)


def test_each_type_has_its_own_laws():
    nu, dm = 1e6 * float(viscosity(60.0, 70e-6, 9.4e-6)), 46
    viscous = 1e-7 * 1.3 * (nu * 5000) ** (2 / 3)
    assert 1e3 * torque(case_of("7206"), 5000, radial=1000, axial=3000) == pytest.approx(
        viscous * dm**3 + 0.001 * (1280 / 15600) ** 0.33 * 2900 * dm
    )
    assert 1e3 * torque(case_of("NU206"), 5000) == pytest.approx(viscous * 46.5**3 + 0.6 * 46.5)
    flung = dm**4 * 5000**2 * 1e-12 * 3240 / 7830
    laws = {  # G_rr, G_sl, K_z and μ_EHL
        "7206/HC5": (
            5.03e-7 * dm**1.97 * (2000 + 1.9 * flung + 985) ** 0.54,
            0.013 * dm**0.26 * ((2000 + 1.91 * flung) ** (4 / 3) + 0.68 * 500 ** (4 / 3)),
            4.4,
            0.04,
        ),
        "NU206": (1.09e-6 * dm**2.41 * 2000**0.31, 80 * dm**0.9 + 3 * dm, 5.1, 0.02),
    }
    for name, (g_rr, g_sl, k_z, mu) in laws.items():
        expected = float(skf.rolling_torque(5000, nu, 30, 62, g_rr, 6e-8, k_z)) + mu * g_sl
        found = torque(case_of(name, friction={"model": "skf"}), 5000, axial=500)
        assert 1e3 * found == pytest.approx(expected)


def test_an_oil_bath_drags():
    case = case_of(friction={"model": "skf"}, lubricant={"name": "VG68"})
    added = torque(case, 5000) - torque(case.with_values({"friction.drag": 0}), 5000)
    assert 1e3 * added == pytest.approx(3e-5 * 3.1e-12 * 92 / 32 * 46**5 * 5000**2)


def test_a_case_with_a_function_is_not_saved(tmp_path):
    with pytest.raises(tj.InputError, match="holds no code"):
        case_of(friction={"model": lambda point: 0.0}).save(tmp_path / "case.toml")
    assert not list(tmp_path.iterdir())


def cube_root(point, drag):
    return drag * (point.viscosity * point.speed) ** (1 / 3) * point.radial_load**0.1


@pytest.mark.parametrize(
    "friction", [{"model": "skf"}, {"model": cube_root, "parameters": {"drag": 0.1}}]
)
def test_gradients_are_finite_at_rest_and_no_torque_is_read(friction):
    case = case_of(friction=friction)
    theta, inputs = np.nan_to_num(list(parameters_of(case).values())), np.array([0, 0, 0, 25, 1.0])
    slopes = jax.jit(jax.jacrev(network_of(case).varying, (0, 1, 2)))(theta, inputs, np.ones(2))
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(slopes))
    assert torque(case, 0.0) == 0


@pytest.mark.parametrize(("suffix", "scale"), [("2RS1", 0.023), ("2RSH", 0.028)])
def test_rubbing_seals_add_their_torque(suffix, scale):
    added = torque(case_of(f"6206-{suffix}"), 3000) - torque(case_of(), 3000)
    assert 1e3 * added == pytest.approx(scale * 40**2.25 + 2, rel=1e-3)


def test_ceramic_balls_conduct_and_spin_less():
    hybrid, inputs = case_of("6206-2RZTN9/HC5C3"), [18000, 0, 1000, 25, 1.0]
    assert hybrid.numbers["materials.balls.density"] == 3240
    ceramic, steel = derived(hybrid, inputs), derived(case_of(), inputs)
    # Effusivities 6638 and 12983, and contact moduli 270.2 and 228.6 GPa.
    assert ceramic["ball_link"] / steel["ball_link"] == pytest.approx(0.6766 * 0.9198, rel=1e-3)
    rolling = derived(case_of(friction={"spin_coefficient": 0}), inputs)["load_torque"]
    spins = [values["load_torque"] - rolling for values in (ceramic, steel)]
    assert spins[0] / spins[1] == pytest.approx((228.6 / 270.2) ** (1 / 3), rel=1e-3)


def extra_at(case, log, time):
    """Run-in's share on top of the viscous torque."""
    inputs = build_scenario(case, log).duty.at(np.array([time]))[0]
    plain = derived(case_of(), [*inputs[:4], inputs[-1]])
    return float(derived(case, inputs)["viscous_torque"] / plain["viscous_torque"] - 1)


def test_run_in_counts_revolutions_exactly_between_rows_and_through_a_reversal():
    times, speeds = [0, 600, 900, 1500, 2100], [0, 6000, 6000, -3000, -9000]
    log = pd.DataFrame(INPUTS | {"time_s": times, "speed_rpm": speeds})
    case = case_of(friction={"run_in": {"extra": 2, "revolutions": 1e5}})
    for time in (0, 250, 700, 1500, 1900):
        turns = quad(lambda t: abs(np.interp(t, times, speeds)) / 60, 0, time, points=[600, 1300])
        assert extra_at(case, log, time) == pytest.approx(2 * math.exp(-turns[0] / 1e5))


@pytest.mark.parametrize("scale", [{"time_s": 120}, {"revolutions": 10_000}])
def test_run_in_waits_in_a_hole_and_is_over_in_a_steady_state(scale):
    time = np.r_[0:61, 5000:5061]
    log = pd.DataFrame(INPUTS | {"time_s": time, "outer_ring_C": 25.0})
    case = case_of(friction={"run_in": {"extra": 1} | scale})
    assert extra_at(case, log, 5060) == pytest.approx(math.exp(-1), rel=1e-4)
    settled = build_steady_scenario(case, parse_operating_point(case, INPUTS)).duty.inputs[-1]
    assert derived(case, settled)["friction_torque"] == torque(case_of(), 5000)


def test_run_in_of_all_scales_the_load_and_seal_torques_too():
    def at_the_start(**run_in):
        case = case_of(bearing={"designation": "6206-2RS1"}, friction={"run_in": run_in})
        log = pd.DataFrame(INPUTS | {"time_s": [0, 60]})
        return derived(case, build_scenario(case, log).duty.inputs[0])["friction_torque"]

    plain = at_the_start()
    assert at_the_start(extra=0.5, of="all") == pytest.approx(1.5 * plain)
    assert plain < at_the_start(extra=0.5) < 1.3 * plain


def test_run_in_is_an_input_only_when_it_is_asked_for():
    plain = case_of()
    assert network_of(plain).inputs == tuple(plain.columns)
    for asked in (
        plain.with_values({"friction.run_in.extra": 0.5}),
        case_of(calibration={"friction.run_in.extra": [0, 3], "friction.run_in.time_s": [1, 9]}),
    ):
        assert len(network_of(asked).inputs) > len(plain.columns)


def test_an_own_function_makes_the_heat_and_its_parameters_can_vary():
    friction = {"model": lambda point, mu: mu * point.radial_load * 0.015, "parameters": {"mu": 1}}
    model = tj.Model(tj.Bearing("6206"), friction=friction)
    heat = model.with_values({"friction.parameters.mu": 0.002}).steady(INPUTS).heat.power_W
    assert heat.filter(like="friction.").sum() == pytest.approx(0.06 * 5000 * RPM)


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"friction": {"model": "skf", "f0": 2}}, 'f0, which only model = "palmgren" reads'),
        ({"bearing": {"designation": 6206, "bore_mm": -1}}, r"^[^:]+: bearing\.bore_mm is -1"),
        ({"bearing": {"designation": 6206, "self": 1}}, r"^[^:]+: bearing has no key 'self'"),
        ({"friction": {"model": "harris"}}, "friction has the model 'harris'"),
        ({"friction": {"model": "skf", "starvation": 6}}, "friction.starvation is 6"),
        ({"friction": {"model": cube_root}}, "missing a required argument: 'drag'"),
        ({"friction": {"run_in": {"time_s": 60}}}, "friction.run_in has a scale but no size"),
        ({"calibration": {"friction.run_in.time_s": [1, 9]}}, "has a scale but no size"),
        ({"friction": {"run_in": {"extra": 1, "time_s": 1, "revolutions": 1}}}, "has both"),
        ({"calibration": {"friction.f0": 2}}, "calibration gives friction.f0 as 2"),
        ({"sensors": {"torque": {"quantity": "friction_torque"}}}, "End it in _Nm or _Nmm"),
        ({"sensors": {"outer_ring_C": {"lag_s": -1}}}, "sensors.outer_ring_C.lag_s is -1"),
    ],
)
def test_mistakes_are_named(tables, message):
    with pytest.raises(tj.InputError, match=message):
        _ = case_of(**tables).tables


def test_sensors_without_a_place_adjust_the_usual_ones():
    added = {"grease_C": {"lag_s": 5}, "M_Nm": {"quantity": "friction_torque"}}
    sensors = case_of(sensors=added).tables.sensors
    assert list(sensors) == [*case_of().tables.sensors, "M_Nm"]
    assert (sensors["grease_C"].mean, sensors["grease_C"].lag_s) == (("grease",), 5)
