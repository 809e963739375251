"""The reference problem, from mesh file to CSV, against NGSolve and scikit-fem with PyAMG.

    peer_race.py [small] [medium] [large] [--meshes FOLDER] [--jaxfem PYTHON]

Needs the "peers" extra. JAX-FEM has an environment of its own: see peers/run_jaxfem.py.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from timing import THERMOJAX, seconds_of, timed

HERE = Path(__file__).parent
CASE, DUTY = HERE / "reference" / "case.toml", HERE / "reference" / "duty.csv"
ANSWERS = {"small": "expected.csv", "large": "expected_large.csv"}
CELL_MM = {"medium": 1.15, "large": 0.62}
FILM = "convection.housing.coefficient"


def reference_mesh(size, folder):
    if size == "small":
        return HERE.parent / "meshes" / "reference_small.msh"
    path, recipe = Path(folder) / f"{size}.msh", HERE.parent / "meshes" / "make_reference.py"
    if not path.exists():
        subprocess.run([sys.executable, recipe, str(CELL_MM[size]), path], check=True)
    return path


def race(size, mesh, scratch, jaxfem):
    """Returns the faster peer's time."""
    out, cache, rows = scratch / "out.csv", scratch / size, {}
    ours = [*THERMOJAX, "simulate", CASE, DUTY, "--mesh", mesh, "-o", out]
    repeats = 1 if size == "large" else 5
    entries = {
        "NGSolve": ([sys.executable, HERE / "peers/run_ngsolve.py", mesh, out], repeats),
        "scikit-fem + PyAMG": ([sys.executable, HERE / "peers/run_skfem.py", mesh, out], repeats),
        "thermojax, first run ever": (ours, 1),
        "thermojax": (ours, max(repeats, 3)),
        "thermojax --solver full": ([*ours, "--solver", "full"], 1),
    }
    for name, (command, count) in entries.items():
        runs = [timed(command, cache) for _ in range(count)]
        answer = pd.read_csv(HERE / "reference" / ANSWERS[size]) if size in ANSWERS else np.nan
        rows[name] = {
            "seconds": np.median([run.seconds for run in runs]),
            "peak_MB": runs[-1].megabytes,
            "error_K": (pd.read_csv(out) - answer).abs().max().max(),
        }
    if jaxfem:
        run = timed([jaxfem, HERE / "peers/run_jaxfem.py", mesh, out, "--steps", 6])
        per_step = float(re.search(r"seconds_per_step (\S+)", run.output)[1])
        rows["JAX-FEM, from 6 steps"] = {
            "seconds": run.seconds + 354 * per_step,
            "peak_MB": run.megabytes,
        }
    table = pd.DataFrame(rows).T
    peer = table.seconds.iloc[:2].min()
    print(
        f"\n{size} mesh\n{table.assign(speed_up=peer / table.seconds).round(3).to_string()}",
        flush=True,
    )
    return peer


def further_work(mesh, peer, scratch):
    duty = pd.read_csv(DUTY)
    log, case = scratch / "log.csv", scratch / "case.toml"
    duty.assign(housing_C=pd.read_csv(HERE / "reference" / ANSWERS["large"]).housing_C).to_csv(log)
    case.write_text(
        f'{CASE.read_text()}\n[calibration]\n"{FILM}" = {{ start = 60, bounds = [1, 200] }}'
    )
    command = [*THERMOJAX, "calibrate", case, log, "--mesh", mesh, "-o", scratch / "fitted.toml"]
    times = {"a whole calibration, as a process": [timed(command, scratch / "large").seconds]}

    import thermojax as tj

    model, random = tj.Model(CASE, mesh=mesh), np.random.default_rng(0)
    model.simulate(duty)
    times["another housing coefficient, 5 to 100"] = [
        seconds_of(lambda h: model.with_values({FILM: h}).simulate(duty), h)
        for h in random.uniform(5, 100, 10)
    ]

    def other_duty():
        changed = duty.copy()
        changed.iloc[:, 1:] = np.roll(duty.to_numpy()[:, 1:], random.integers(len(duty)), axis=0)
        changed.iloc[:, 1:5] *= random.uniform(0.6, 1.4, 4)
        return changed

    times["another duty, shifted and scaled"] = [
        seconds_of(model.simulate, other_duty()) for _ in range(10)
    ]
    table = pd.DataFrame({name: pd.Series(t).agg(["median", "max"]) for name, t in times.items()}).T
    table["speed_up"] = peer / table["median"]
    print(f"\nFurther work on the large mesh [s]\n{table.round(3)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", default=["small", "medium", "large"])
    parser.add_argument("--meshes", help="a folder in which to keep the larger meshes")
    parser.add_argument("--jaxfem", help="a Python that has JAX-FEM")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for size in arguments.sizes:
            mesh = reference_mesh(size, arguments.meshes or folder)
            peer = race(size, mesh, Path(folder), arguments.jaxfem)
            if size == "large":
                further_work(mesh, peer, Path(folder))
