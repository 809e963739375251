"""The subspace solver's error and its own estimate of it, on seeded random problems.

The truth is the full-order solver at a sixth of the tolerance. Errors are the largest at any node
and row. Each model runs three duties with other parameters, so a reused basis is tested too.

    error_estimate.py [SEEDS]
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from boxes import box

import thermojax as tj

ROWS = 8


def history(random, low, high):
    """Levels that are held, ramped between, or at the low end."""
    levels = random.uniform(low, high, ROWS // 2)
    return np.repeat(np.where(random.random(ROWS // 2) < 0.25, low, levels), 2)


def times(random):
    gaps = 10 ** random.uniform(0.5, 2.5) * random.uniform(0.3, 3, ROWS - 1)
    gaps[1::2] *= np.where(random.random(ROWS // 2 - 1) < 0.4, 1e-4, 1)  # steps
    return np.append(0, gaps.cumsum())


def block(random):
    """Two materials of any contrast, in a box of any element."""
    kind = random.choice(["tetra", "hexahedron", "wedge", "tetra10"])
    size = 10 ** random.uniform(-1.7, -0.8)
    cells = 5 if kind == "tetra10" else 11
    edges = [size * np.append(0, random.uniform(0.5, 1.5, cells).cumsum()) / cells for _ in "xyz"]
    middle = edges[0][cells // 2]
    halves = {"a": lambda x, y, z: x < middle, "b": lambda x, y, z: x > middle}
    spot = {"spot": lambda x, y, z: (x == 0) & (y < edges[1][3]) & (z < edges[2][3])}
    model = tj.Model(
        mesh=box(kind, edges, halves, spot),
        materials={
            "a": {"regions": "a", "conductivity": 45, "density": 7800, "specific_heat": 460},
            "b": {
                "regions": "b",
                "conductivity": 10 ** random.uniform(0, 2.3),
                "density": 2700,
                "specific_heat": 900,
            },
        },
        heat={"spot": {"region": "spot", "power": "power_W"}},
        convection={
            "air": {"region": ["y1", "z1"], "coefficient": 15, "ambient_C": "ambient_C"},
            "jet": {"region": "x1", "coefficient": "film", "ambient_C": "ambient_C"},
        },
        sensors={"spot_C": {"mean": "spot"}},
    )
    inputs = {"power_W": (0, 800 * size), "film": (0, 600), "ambient_C": (15, 35)}
    return kind, model, inputs, ["materials.a.conductivity", "convection.air.coefficient"]


def reference(random):
    model = tj.Model(Path(__file__).with_name("reference") / "case.toml")
    inputs = {
        "race_heat_W": (0, 100),
        "ball_heat_W": (0, 200),
        "shaft_film_W_m2K": (10, 200),
        "ball_film_W_m2K": (50, 1500),
        "ambient_C": (15, 35),
    }
    return "reference", model, inputs, ["materials.steel.density", "convection.housing.coefficient"]


def bearing(random):
    """With viscosity feedback."""
    name = random.choice(["6204", "6206-2RS", "6308", "6008"])
    shape = [{"geometry": "axisymmetric"}, {"refinement": 0.6}][random.integers(2)]
    inputs = {
        "speed_rpm": (0, 12_000),
        "radial_load_N": (0, 4000),
        "axial_load_N": (0, 500),
        "ambient_C": (5, 35),
    }
    keys = ["friction.f0", "housing.fit_coefficient", "mounting.conductance"]
    return name, tj.Model(tj.Bearing(name), mesh=shape), inputs, keys


def with_rows_between(log):
    """A batch interpolates to rows that are no corners."""
    places = np.arange(0, len(log) - 0.9, 0.5)
    return pd.DataFrame({name: np.interp(places, log.index, log[name]) for name in log})


def trials(seed, runs=3):
    random = np.random.default_rng(seed)
    name, model, inputs, keys = [block, reference, bearing][seed % 3](random)
    for _ in range(runs):
        columns = {column: history(random, *limits) for column, limits in inputs.items()}
        log = pd.DataFrame({"time_s": times(random), **columns})
        varied = model.with_values(
            {k: model.parameters[k] * 2 ** random.uniform(-1, 1) for k in keys}
        )
        result = varied.simulate(log, field_times=log.time_s)
        twin = tj.Model(varied.case, mesh=model.mesh)
        truth = twin.simulate(
            dense := with_rows_between(log), solver="full", tolerance=0.005, field_times=log.time_s
        )
        error = max(np.abs(field - truth.fields[t]).max() for t, field in result.fields.items())
        (batch,) = varied.simulate_many([dense])
        yield {
            "seed": seed,
            "model": name,
            "vectors": result.vectors,
            "estimate_K": result.error_K,
            "error_K": error,
            "batch_error_K": (batch - truth.temperatures).abs().max().max(),
        }


if __name__ == "__main__":
    rows = []
    for seed in range(int(sys.argv[1]) if len(sys.argv) > 1 else 12):
        for row in trials(seed):
            rows.append(row)
            print(*(f"{v:.4f}" if isinstance(v, float) else v for v in row.values()), flush=True)
    table = pd.DataFrame(rows)
    ratio = table.error_K / table.estimate_K
    print(
        f"{len(table)} runs. Largest error {table.error_K.max():.4f} K, at a tolerance of 0.03 K."
    )
    print(f"Error over estimate: median {ratio.median():.2f}, largest {ratio.max():.2f}.")
    print(f"Largest error of simulate_many at a sensor: {table.batch_error_K.max():.4f} K.")
