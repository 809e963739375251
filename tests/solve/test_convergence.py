"""Orders of accuracy, and published cases, against exact solutions."""

import numpy as np
import pandas as pd
import pytest
import verification
from boxes import ELEMENTS, box
from helpers import DIFFUSIVITY, LENGTH, STEEL, bar, orders, pulse, rig_log
from scipy.integrate import solve_ivp
from scipy.linalg import expm

import thermojax as tj
from thermojax.case.scenario import build_scenario
from thermojax.solve.control import subdivided


@pytest.mark.parametrize("case", verification.CASES)
@pytest.mark.slow
def test_published_case(case):
    checks = list(case())
    assert checks
    for check in checks:
        assert check.found == pytest.approx(check.exact, abs=0.05), check


@pytest.mark.parametrize("kind", ELEMENTS)
def test_order_in_space(kind):
    # A slab at 0 °C under a constant flux, insulated behind: Carslaw and Jaeger's series.
    flux, time, n = 1e5, 40.0, np.arange(1, 200)[:, None]

    def error(cells):
        result = bar(kind, cells, cells // 2, convection={}).simulate(
            pd.DataFrame({"time_s": [0, time], "flux": flux}), tolerance=1e-4
        )
        x, fourier = result.mesh.points[:, 0] / LENGTH, DIFFUSIVITY * time / LENGTH**2
        series = (np.exp(-((n * np.pi) ** 2) * fourier) * np.cos(n * np.pi * x) / n**2).sum(0)
        exact = flux * LENGTH / 40 * (fourier + 1 / 3 - x + x**2 / 2 - 2 / np.pi**2 * series)
        return np.sqrt(np.mean((result.fields[time] - 20 - exact) ** 2))

    quadratic = ELEMENTS[kind].order == 2
    found = orders([error(cells) for cells in ((2, 4) if quadratic else (4, 8, 16))])
    assert (found > 2.8).all() if quadratic else found == pytest.approx(2, abs=0.25)


def fixed_steps(model, log, pieces):
    """The last sensor readings with every interval cut in `pieces`, in an all but exact space."""
    model.simulate(log, tolerance=3e-3)
    run, solver = build_scenario(model.case, log), model._solver
    marcher = solver._subspace_marcher(run.theta, run.duty, solver._typical(run.theta, run.duty), 1)
    times = subdivided(run.duty.time, np.full(len(log) - 1, pieces))
    return marcher.sensors(marcher.run(marcher.initial(), times).trace.seen[-1])


def test_second_order_in_time(float64):
    # A linear ramp has a closed form in the matrix exponential, so only time error remains.
    model, log = bar(), pd.DataFrame({"time_s": [0, 60.0], "flux": [0, 6e4]})
    model.simulate(log, tolerance=1e-5)
    system = model._solver.system
    capacity = 4e6 * system.capacities[0].toarray()
    conductance = 40 * system.fixed[0].toarray() + 500 * system.fixed[1].toarray()
    size = system.size
    grown = np.zeros((size + 2, size + 2))
    grown[:size, :size] = -np.linalg.solve(capacity, conductance)
    grown[:size, size], grown[size, size + 1] = np.linalg.solve(capacity, system.loads[0]), 1e3
    exact = 20 + system.sensors @ expm(60 * grown)[:size, -1]
    errors = [np.abs(fixed_steps(model, log, n) - exact).max() for n in (8, 16, 32)]
    assert orders(errors) == pytest.approx(2, abs=0.1)


def test_second_order_in_time_with_viscosity_feedback(float64, gmsh):
    model = tj.Model(tj.Bearing("6206"), mesh={"geometry": "axisymmetric", "refinement": 0.5})
    log = rig_log((3000, 15000), interval=20, stage=20)
    answers = np.array([fixed_steps(model, log, n) for n in (32, 64, 128, 256)])
    assert orders(np.abs(np.diff(answers, axis=0)).max(1)) == pytest.approx(2, abs=0.2)


@pytest.mark.parametrize("solver", ["auto", "full"])
def test_rows_far_apart_are_subdivided(solver):
    model = bar()
    sparse = pd.DataFrame({"time_s": [0, 30, 30.001, 2000], "flux": [5e4, 5e4, 0, 2e4]})
    time = np.union1d(sparse.time_s, np.arange(0, 2000, 2.0))
    dense = pd.DataFrame({"time_s": time, "flux": np.interp(time, sparse.time_s, sparse.flux)})
    result = model.simulate(sparse, solver=solver)
    truth = (
        model.simulate(dense, tolerance=1e-3).temperatures.set_index("time_s").loc[sparse.time_s]
    )
    error = np.abs(result.temperatures.set_index("time_s") - truth).max().max()
    assert error <= result.error_K <= 0.03


def test_conductivity_that_depends_on_temperature():
    # With k = 20 + 0.1 T, the integral 20 T + 0.05 T² is linear along the bar.
    model = bar(
        materials={"steel": STEEL | {"conductivity": [[0, 20], [300, 50], [600, 80]]}},
        heat={},
        convection={},
        fixed={
            "hot": {"region": "x0", "temperature_C": 500},
            "cold": {"region": "x1", "temperature_C": 0},
        },
    )
    result = model.steady()
    integral = 22_500 * (1 - result.mesh.points[:, 0] / LENGTH)
    assert result.fields[0.0] == pytest.approx(np.sqrt(40_000 + 20 * integral) - 200, abs=0.01)
    assert result.heat.power_W["fixed.hot"] == pytest.approx(22_500 / LENGTH * 1e-4, rel=1e-3)


@pytest.mark.slow
def test_radiation_and_a_heat_capacity_that_depends_on_temperature():
    # So good a conductor is one lumped mass, whose equation SciPy integrates.
    heat_capacity = [[100, 400], [400, 900], [700, 500]]
    model = bar(
        "hexahedron",
        cells=2,
        initial_temperature_C=800,
        materials={"m": STEEL | {"conductivity": 1e7, "specific_heat": heat_capacity}},
        heat={"inside": {"region": "all", "power_density": 1e5}},
        convection={},
        radiation={"side": {"region": "y1", "emissivity": 0.8, "ambient_C": 20}},
    )
    time = np.linspace(0, 4000, 9)

    def cooling(_, t):
        lost = 0.8 * 5.670374e-8 * ((t + 273.15) ** 4 - 293.15**4) / 0.01
        return (1e5 - lost) / (8000 * np.interp(t, *np.transpose(heat_capacity)))

    exact = solve_ivp(cooling, time[[0, -1]], [800.0], t_eval=time, rtol=1e-9, atol=1e-9).y[0]
    result = model.simulate({"time_s": time})
    assert result["hot_C"].to_numpy() == pytest.approx(exact, abs=0.04)
    assert result.imbalance < 1e-3


def test_contact_between_meshes_that_do_not_match():
    left = box("tetra", [np.linspace(0, 0.02, 4), *[np.linspace(0, 0.01, 4)] * 2])
    right = box("hexahedron", [np.linspace(0.02, 0.05, 4), *[np.linspace(0, 0.01, 6)] * 2])
    mesh = type(left)(
        np.vstack([left.points, right.points]),
        left.cells | {element: rows + len(left.points) for element, rows in right.cells.items()},
        {"left": left.volumes["all"], "right": right.volumes["all"]},
        {
            f"{name}_{x}": m.surfaces[x]
            for name, m in [("l", left), ("r", right)]
            for x in ("x0", "x1")
        },
    )
    steel = {"steel": STEEL | {"regions": ["left", "right"]}}
    with pytest.raises(tj.InputError, match=r"touch at \(20, .*share no nodes"):
        tj.Model(mesh=mesh, materials=steel, sensors={"hot_C": {"mean": "l_x0"}})
    for regions in (["l_x1", "r_x0"], ["left", "right"]):
        result = tj.Model(
            mesh=mesh,
            materials=steel,
            heat={"end": {"region": "l_x0", "flux": 2e4}},
            contact={"joint": {"regions": regions, "coefficient": 2000}},
            fixed={"end": {"region": "r_x1", "temperature_C": 0}},
            sensors={"hot_C": {"mean": "l_x0"}},
        ).steady()
        assert result["hot_C"][0] == pytest.approx(2e4 * (0.05 / 40 + 1 / 2000), abs=0.03)
        assert result.heat.power_W["contact.joint"] == pytest.approx(2.0, rel=1e-6)


def test_mesh_convergence_estimates_the_true_error():
    # A fin: its base temperature is q coth(mL) / (k m), with m² = h / (k t).
    model = tj.Model(
        mesh=box("quad", [np.linspace(0, 0.1, 7), [0, 1e-4]]),
        materials={"steel": STEEL},
        heat={"base": {"region": "x0", "flux": 1e5}},
        convection={"air": {"region": "y1", "coefficient": 10, "ambient_C": 0}},
        sensors={"base_C": {"mean": "x0"}},
    )
    true_error = 1e5 / np.tanh(5) / (40 * 50) - model.steady()["base_C"][0]
    estimate = tj.mesh_convergence(model, steady=True).mesh_error_K["base_C"]
    assert estimate == pytest.approx(true_error, rel=0.1)


def test_an_insulated_bar_keeps_all_its_heat():
    log = pulse()
    result = bar(convection={}, sensors={"mean_C": {"mean": "all"}}).simulate(log)
    heat = np.trapezoid(log.flux, log.time_s) * 1e-4
    assert result.heat.energy_J["heat.end"] == pytest.approx(heat, rel=1e-12)
    assert result["mean_C"].iloc[-1] == pytest.approx(20 + heat / (4e6 * 5e-6), rel=1e-10)
