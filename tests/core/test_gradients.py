"""The pure function that a model hands out, under the user's own transformations."""

from dataclasses import replace
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import STEEL, bar, pulse, rig_log

import thermojax as tj

FILM = "convection.air.coefficient"
BAR = {"convection.air.coefficient": (250, 1000), "materials.steel.density": (6000, 9000)}
# These programs run for milliseconds, so LLVM's optimisation would be most of each test.
compile_quickly = partial(jax.jit, compiler_options={"xla_backend_optimization_level": 0})


def loss_of(response, sensor):
    return lambda parameters: jnp.mean(response(parameters)[sensor] ** 2)


def assert_matches_differences(loss, at):
    """Return the gradient. One compiled program gives it and the values for the differences."""
    evaluate = compile_quickly(jax.value_and_grad(loss))
    at = jax.tree.map(np.float64, at)
    _, gradient = evaluate(at)
    for key, value in at.items():
        step = 1e-4 * value
        up, down = (evaluate(at | {key: value + sign * step})[0] for sign in (1, -1))
        assert float(gradient[key]) == pytest.approx(float(up - down) / (2 * step), rel=1e-5), key
    return gradient


@pytest.mark.slow
def test_bearing_gradients_through_standstill_and_reversal(bearing, float64):
    keys = ["friction.f0", "friction.f1", "housing.fit_coefficient", "lubricant.viscosity_40_mm2_s"]
    at = {key: bearing.parameters[key] for key in keys}
    log = rig_log((0, 0, 5000, -5000, 0, 0), stage=60).assign(axial_load_N=0.0)
    log.loc[:2, "radial_load_N"] = 0
    response = bearing.response(log, {key: (v, v) for key, v in at.items()}, tolerance=0.3)
    assert_matches_differences(loss_of(response, "outer_ring_C"), at)


@pytest.mark.slow
def test_forward_reverse_batched_and_full_order_agree(float64):
    model = bar(cells=24, across=4)
    small, whole = (model.response(pulse(), BAR, solver=solver) for solver in ("auto", "full"))
    at, loss = small.parameters, loss_of(small, "hot_C")
    reverse = assert_matches_differences(loss, at)
    for other, within in [
        (jax.jacfwd(loss), 1e-9),
        (jax.grad(loss_of(whole, "hot_C")), 1e-3),
        (jax.jacfwd(loss_of(whole, "hot_C")), 1e-3),
    ]:
        assert jax.tree.map(float, compile_quickly(other)(at)) == pytest.approx(
            jax.tree.map(float, reverse), rel=within
        )

    films = jnp.array([300.0, 900.0])
    batch = jax.vmap(lambda h: small({"convection.air.coefficient": h})["hot_C"])(films)
    for film, row in zip(films, batch, strict=True):
        alone = model.with_values({"convection.air.coefficient": film}).simulate(pulse())
        assert np.asarray(row) == pytest.approx(alone["hot_C"].to_numpy(), abs=0.03)


@pytest.mark.slow
def test_gradients_with_pointwise_terms(float64):
    curves = {"conductivity": [[0, 50], [500, 25]], "specific_heat": [[0, 450], [500, 700]]}
    model = bar(
        materials={"steel": STEEL | curves},
        radiation={"side": {"region": "y1", "emissivity": 0.7, "ambient_C": 600}},
    )
    at = {"radiation.side.emissivity": 0.7, "materials.steel.conductivity.1.1": 25.0}
    response = model.response(pulse(rows=6), {key: (v, v) for key, v in at.items()}, tolerance=0.3)
    # Differences need tighter linear solves than the gradient does.
    space = replace(response.march.space, accuracy=np.float64(1e-9))
    exact = replace(response, march=replace(response.march, space=space))
    assert_matches_differences(loss_of(exact, "hot_C"), at)


@pytest.mark.slow
def test_full_order_gradient_memory_grows_as_the_root_of_the_steps(float64):
    model = bar(cells=24, across=4)

    def scratch_bytes(rows):
        response = model.response(pulse(rows), {FILM: (500, 500)}, solver="full", tolerance=1)
        gradient = compile_quickly(jax.grad(lambda at, response: loss_of(response, "hot_C")(at)))
        compiled = gradient.lower(response.parameters, response).compile()
        return compiled.memory_analysis().temp_size_in_bytes

    assert scratch_bytes(4097) < 4 * scratch_bytes(257)


@pytest.mark.slow
def test_error_estimate_is_traceable_and_grows_outside_the_bounds(reference, duty, float64):
    key = "materials.steel.conductivity"
    model = tj.Model(reference.case)
    response = model.response(duty[:60], {key: (40, 50)})
    error = compile_quickly(lambda value: response.error({key: value}))
    assert 0 < error(44.0) <= 0.03
    truth = model.with_values({key: 4}).simulate(duty[:60], tolerance=0.003)["inner_race_C"]
    actual = np.abs(response({key: 4.0})["inner_race_C"] - truth.to_numpy()).max()
    assert error(4.0) > max(actual, 0.03)


HOST_CALLS = {
    "with_values": lambda model, x: model.with_values({FILM: x}).steady({"flux": 1}),
    "with_settings": lambda model, x: model.with_settings({FILM: x}),
    "Model": lambda model, x: tj.Model(model.case, initial_temperature_C=x),
    "Bearing": lambda _, x: tj.Bearing("6206", static_rating_N=x),
    "steady": lambda model, x: model.steady({"flux": x}),
    "simulate": lambda model, x: model.simulate(pulse(2).assign(flux=[x, x])),
    "simulate_many": lambda model, x: model.simulate_many([pulse()], {FILM: [x]}),
    "steady_many": lambda model, x: model.steady_many({"flux": [x]}),
    "response": lambda model, x: model.response(pulse(), {FILM: (x, 900)}),
    "sweep": lambda model, x: tj.sweep(model, {"flux": x}),
    "permissible_speed": lambda model, x: tj.permissible_speed(model, x),
    "operating_clearance": lambda model, x: tj.operating_clearance(model, fit_loss_um=x),
    "calibrate": lambda model, x: tj.calibrate(model, pulse(), {FILM: (1, 9)}, start={FILM: x}),
    "duty_cycle": lambda _, x: tj.duty_cycle([{"duration_s": x, "flux": 1}]),
    "read_log": lambda _, x: tj.read_log({"time_s": [0, 1], "flux": x}),
    "closure": lambda _, x: tj.Model(tj.Bearing("6206"), friction={"model": lambda point: x}),
}


@pytest.mark.parametrize("name", HOST_CALLS)
def test_traced_value_in_host_call_names_response(name):
    call = partial(HOST_CALLS[name], bar())
    for transform in jax.grad, jax.jacfwd, jax.jit, jax.vmap:
        with pytest.raises(tj.InputError, match=r"Use Model\.response"):
            transform(call)(jnp.ones(1) if transform is jax.vmap else 2.0)


def test_float64_is_scoped_and_asked_for():
    response = bar().response(pulse(), BAR)
    assert not jax.config.jax_enable_x64
    assert response({})["hot_C"].dtype == np.float64
    with pytest.raises(tj.InputError, match="jax_enable_x64"):
        jax.grad(loss_of(response, "hot_C"))({"convection.air.coefficient": 400.0})
    with pytest.raises(tj.InputError, match=r"Did you mean 'convection\.air\.coefficient'"):
        response({"convection.air.coeficient": 400.0})
