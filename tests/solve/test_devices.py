"""What can be checked of the GPU path on a CPU. benchmarks/devices.py --check does the rest."""

from types import SimpleNamespace

import jax
import numpy as np
import pytest
from helpers import bar, pulse

from thermojax.solve import lanes

KEY = "convection.air.coefficient"


@pytest.mark.parametrize("solver", ["auto", "full"])
def test_batched_gradient_lowers_for_cuda_without_host_callback(solver, float64):
    response = bar().response(pulse(rows=3), {KEY: (500, 500)}, solver=solver)
    gradient = jax.grad(lambda value, response: response({KEY: value})["hot_C"].mean())
    traced = jax.jit(jax.vmap(gradient, (0, None))).trace(np.full(2, 500.0), response)
    program = traced.lower(lowering_platforms=("cuda",)).as_text()
    assert "cusolver" in program
    assert "callback" not in program


@pytest.mark.parametrize(("march_count", "platform"), [(1, "cpu"), (128, "cpu"), (8192, "gpu")])
def test_only_wide_batches_run_on_gpu(march_count, platform, monkeypatch):
    monkeypatch.setattr(lanes, "get_devices", lambda: [SimpleNamespace(platform="gpu")])
    layout = lanes.select_layout(None, march_count, march_count)
    assert [device.platform for device in layout.devices] == [platform]
    assert layout.width <= march_count
