"""The two solvers against outside answers, against each other, and against their own claims."""

import error_estimate
import jax
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from conftest import REFERENCE
from helpers import bar, pulse, rig_log
from hypothesis import given
from hypothesis import strategies as st

import thermojax as tj
from thermojax.solve import full, windows
from thermojax.solve.estimate import Averages
from thermojax.solve.padded import Padded


@pytest.mark.parametrize("solver", ["auto", "full"])
def test_reference_problem(reference, duty, solver):
    result = reference.simulate(duty, solver=solver)
    error = (result.temperatures - pd.read_csv(REFERENCE / "expected.csv")).abs().max().max()
    assert error <= result.error_K <= 0.03
    assert result.imbalance < 1e-5


@pytest.mark.slow
def test_reference_problem_on_the_large_mesh(duty, gmsh, tmp_path):
    from peer_race import reference_mesh

    model = tj.Model(REFERENCE / "case.toml", mesh=reference_mesh("large", tmp_path))
    error = model.simulate(duty).temperatures - pd.read_csv(REFERENCE / "expected_large.csv")
    assert error.abs().max().max() <= 0.05


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 102, 103, 104])  # 0 has heat in few of its rows
def test_subspace_is_within_tolerance_of_full_order(seed, gmsh):
    for trial in error_estimate.trials(seed, runs=2):
        assert trial["error_K"] <= 0.03
        assert trial["estimate_K"] <= 0.03
        assert trial["batch_error_K"] <= 0.03


def test_energy_balances_in_a_bearing(bearing):
    result = bearing.simulate(rig_log())
    heat = result.heat.energy_J
    assert result.imbalance < 1e-5
    # The frame keeps what it is given and does not lose: 5000 J/K times its rise.
    frame = tj.Model(bearing.case, sensors={"frame_C": {"mean": "frame"}}).simulate(rig_log())
    kept = heat["housing_to_frame"] + heat["air.frame"]
    assert kept == pytest.approx(5000 * (frame["frame_C"].iloc[-1] - 25), rel=2e-3)


def test_steady_state_is_where_a_long_run_ends(bearing):
    inputs = {"speed_rpm": 18000, "radial_load_N": 2000, "ambient_C": 25}
    steady = bearing.steady(inputs)
    long_run = bearing.simulate(pd.DataFrame({"time_s": [0, 1e6], **inputs}))
    assert steady.temperatures.iloc[0, 1:].to_numpy() == pytest.approx(
        long_run.temperatures.iloc[-1, 1:].to_numpy(), abs=0.03
    )
    assert steady.imbalance < 1e-8


def test_a_body_that_cannot_lose_heat_has_no_steady_state():
    model = bar(convection={"air": {"region": "x1", "coefficient": "film", "ambient_C": 20}})
    assert model.steady({"flux": 1e4, "film": 100})["cold_C"][0] == pytest.approx(120, abs=1e-3)
    with pytest.raises(tj.InputError, match=r"heat cannot leave the part at \("):
        model.steady({"flux": 1e4, "film": 0})


def test_new_lengths_and_values_compile_nothing():
    model = bar()
    model.simulate(pulse())
    with jax.no_tracing():  # raises on anything that would compile
        model.with_values({"convection.air.coefficient": 90}).simulate(pulse(rows=700))
        assert len(bar(cells=5).simulate(pulse(rows=33)).temperatures) == 33


@pytest.mark.slow
def test_repeating_windows_equal_marching_every_cycle(monkeypatch):
    steps = [{"duration_s": 7, "flux": [0, 5e4]}, {"duration_s": 4}, {"duration_s": 9, "flux": 0}]
    log, marched, resolve = tj.duty_cycle(steps, 2000), [], windows.resolve
    monkeypatch.setattr(windows, "resolve", lambda *a: marched.append(1) or resolve(*a))
    quick = bar().simulate(log)
    assert len(marched) < 20
    monkeypatch.setattr(windows, "_EQUAL", -1)
    slow = bar().simulate(log)
    assert len(marched) > 80
    assert (quick.temperatures - slow.temperatures).abs().max().max() < 1e-3
    assert quick.heat.energy_J.to_numpy() == pytest.approx(slow.heat.energy_J.to_numpy(), rel=1e-6)


def test_a_small_change_late_in_a_repeating_duty_is_seen():
    log = tj.duty_cycle(
        [{"duration_s": 7, "flux": [0, 5e4]}, {"duration_s": 9, "flux": [5e4, 0]}], 3000
    )
    changed = log.assign(
        flux=log.flux * np.where(log.index.to_series().between(4000, 4400), 1.01, 1)
    )
    before, after = (bar().simulate(duty)["cold_C"] for duty in (log, changed))
    assert (after - before)[4400] == pytest.approx(0.01 * (before[4400] - 20), abs=0.02)


def test_a_solve_that_cannot_converge_says_so():
    with pytest.raises(tj.SolveError, match="does not converge"):
        bar().simulate(pulse().assign(flux=1e29))


def test_conjugate_gradients_that_fail_are_reported(monkeypatch):
    monkeypatch.setattr(full, "_MAX_ITERATIONS", 1)
    monkeypatch.setattr(full, "_MAX_CORRECTIONS", 1)
    monkeypatch.setattr(full.FullSpace, "cycle", lambda *_: lambda residual: 0 * residual)
    model = bar(cells=19, across=4)
    monkeypatch.setattr("thermojax.solve.solver.Start", lambda *_: None)
    with pytest.raises(tj.SolveError, match="linear solver does not converge"):
        model.simulate(pulse(), solver="full")


@pytest.mark.parametrize("branch", ["cpu", "default"])
@pytest.mark.parametrize("density", [0.01, 0.1, 0.7])
def test_padded_product(density, branch, float64, monkeypatch):
    monkeypatch.setattr(jax.lax, "platform_dependent", lambda **branches: branches[branch]())
    random = np.random.default_rng(0)
    dense = random.normal(size=(60, 90)) * (random.random((60, 90)) < density)
    dense[7] = 1  # a lumped node's row
    x = random.normal(size=(90, 3))
    product = jax.device_put(Padded.of(sp.csr_array(dense))) @ jax.numpy.asarray(x)
    assert np.asarray(product) == pytest.approx(dense @ x)


@given(st.lists(st.floats(0.01, 10), min_size=2, max_size=12), st.floats(0.001, 30))
def test_averages_and_their_transpose_agree(lengths, fastest):
    times = np.append(0, np.cumsum(lengths))
    averages = Averages.before(np.union1d(times[::2], times[-1]), times, fastest)
    random = np.random.default_rng(0)
    values, mixes = (
        random.normal(size=(len(lengths), 2, 1)),
        random.normal(size=(len(averages.end), 1)),
    )
    assert (averages.of(values) * mixes).sum() == pytest.approx(
        (averages.weights(mixes) * values).sum()
    )


def test_a_model_with_no_heat_path_stays_as_it_is():
    result = bar(heat={}, convection={}).simulate(pulse())
    assert result["hot_C"].to_numpy() == pytest.approx(20)


def test_nothing_colder_than_absolute_zero_is_reported():
    with pytest.raises(tj.SolveError, match="absolute zero"):
        bar().steady({"flux": -1e6})


def test_a_typed_input_that_nothing_reads_is_refused():
    steps = [{"duration_s": 10, "flux": 1e4, "ambient_C": 80}]
    with pytest.raises(tj.InputError, match="nothing reads the input 'ambient_C'"):
        bar(duty={"steps": steps}).simulate()
