"""CPU against GPU, on simulated problems. Needs no gmsh.

    devices.py [--check] [--refinements 1 3] [--duties 4096]

--check first compares the two devices' results on every job of device_jobs.py, and exits with 1
if one differs. The large mesh is the small reference mesh, subdivided: 3 refinements give 1.5
million nodes.
"""

import argparse
import multiprocessing
import operator
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from device_jobs import (
    BEARING,
    FILM,
    JOBS,
    build_reference_model,
    compute_mean_temperature,
    generate_duties,
    read_reference_duty,
)
from jax.experimental import sparse
from timing import seconds_of

import thermojax as tj
from thermojax.solve.padded import Padded

PRODUCT_COUNT = 50  # in one compiled loop, so that dispatch does not count


def run_job(name, platform):
    function, arguments, _ = JOBS[name]
    with jax.default_device(platform):
        return function(*arguments)


def compare_results():
    """Return whether the devices agree. Compiling dominates, so each job gets a process."""
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        results = {
            name: [pool.submit(run_job, name, platform) for platform in ("cpu", "gpu")]
            for name in JOBS
        }
    rows = [
        (name, np.abs(cpu.result() - gpu.result()).max(), JOBS[name][2])
        for name, (cpu, gpu) in results.items()
    ]
    table = pd.DataFrame(rows, columns=["job", "difference", "allowed"])
    print(table.to_string(index=False), end="\n\n", flush=True)
    return (table.difference <= table.allowed).all()


def measure_call(function, *arguments):
    """Return the seconds of the first call, which compiles, and of the second."""
    return [seconds_of(lambda: jax.block_until_ready(function(*arguments))) for _ in range(2)]


def print_times(label, platforms, prepare_call):
    """`prepare_call()` returns the function to time, on the default device."""
    times = {}
    for platform in platforms:
        with jax.default_device(platform):
            times[platform] = measure_call(prepare_call())
    cells = [
        f"{name} {first:.3g} s, then {second:.3g} s" for name, (first, second) in times.items()
    ]
    if "gpu" in times:
        cells.append("GPU speed-up {:.1f}×, then {:.1f}×".format(*np.divide(*times.values())))
    print(f"{label}: {'; '.join(cells)}", flush=True)


def print_bandwidth(matrix):
    """On the default device. A product moves each value, column index and both vectors once."""

    def measure_loop(function, operand, x):
        def repeat(operand, x):
            return jax.lax.fori_loop(0, PRODUCT_COUNT, lambda _, x: function(operand, x), x)

        return measure_call(jax.jit(repeat), *jax.device_put((operand, x)))[1] / PRODUCT_COUNT

    random = np.random.default_rng(0)
    x, stream = random.random(matrix.shape[0]), random.random(2**26)
    print(f"Memory bandwidth: {2e-9 * stream.nbytes / measure_loop(jnp.add, 1.0, stream):.0f} GB/s")
    csr = sparse.CSR((matrix.data, matrix.indices, matrix.indptr), shape=matrix.shape)
    library = "cuSPARSE" if jax.default_backend() == "gpu" else "JAX's CSR"
    for name, seconds in {
        "thermojax": measure_loop(operator.matmul, Padded.of(matrix), x[:, None]),
        library: measure_loop(sparse.csr_matvec, csr, x),
    }.items():
        rate = 1e-9 * (12 * matrix.nnz + 2 * x.nbytes) / seconds
        print(
            f"Product with {matrix.nnz:,} entries, {name}: {1e3 * seconds:.3g} ms, {rate:.0f} GB/s"
        )


def print_mesh_times(platforms, refinement_count):
    model, duty = build_reference_model(refinement_count), read_reference_duty()
    print_times(
        f"simulate at full order, {len(model.mesh.points):,} nodes",
        platforms,
        lambda: partial(model.afresh().simulate, duty, solver="full"),
    )
    return model


def print_batch_times(platforms, duty_count):
    model, logs = tj.Model(BEARING), generate_duties(duty_count, 600)
    print_times(
        f"simulate_many, {duty_count:,} duties of 10 min at 1 Hz",
        platforms,
        lambda: partial(model.afresh().simulate_many, logs),
    )
    response = build_reference_model().response(read_reference_duty(), {FILM: (20, 30)})
    gradients = jax.jit(jax.vmap(jax.grad(compute_mean_temperature), (0, None)))
    print_times(
        f"{duty_count:,} gradients of a response",
        platforms,
        lambda: partial(gradients, np.linspace(20, 30, duty_count), response),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    parser.add_argument("--refinements", type=int, nargs="+", default=[1, 3])
    parser.add_argument("--duties", type=int, default=4096)
    options = parser.parse_args()
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # the processes share a card
    platforms = list(dict.fromkeys(["cpu", jax.default_backend()]))
    print(f"{jax.devices()[0].device_kind}, {os.cpu_count()} CPU cores, jax {jax.__version__}")
    if options.check and "gpu" not in platforms:
        sys.exit("--check compares the CPU with a GPU, but JAX finds no GPU.")
    devices_differ = options.check and not compare_results()
    jax.config.update("jax_enable_x64", True)
    print_batch_times(platforms, options.duties)
    for count in options.refinements:
        model = print_mesh_times(platforms, count)
    print_bandwidth(sum(model._assembled.system.fixed))
    if devices_differ:
        sys.exit("The CPU's and the GPU's results differ by more than is allowed.")
