"""How time and memory grow with nodes and with rows, and the e-drive paper's endurance test.

Each figure is a process of its own. In the growth tables, time counts from the mesh to the
result, so that imports do not flatter the ratios.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from peer_race import CASE, DUTY
from timing import THERMOJAX, timed

import thermojax as tj
from thermojax.cli import demo
from thermojax.fem.refine import refined


def solve(refinements, hours):
    """Prints nodes, rows and seconds. Each hour has other heat, so that none repeats."""
    small, duty = tj.Model(CASE), pd.read_csv(DUTY)
    small.simulate(duty)
    mesh = small.mesh
    for _ in range(refinements):
        mesh = refined(mesh)
    log = pd.concat([duty[:-1]] * hours, ignore_index=True)
    log["time_s"] = 10.0 * np.arange(len(log))
    log[["race_heat_W", "ball_heat_W"]] *= 1 + 0.2 * np.sin(log[["time_s"]].to_numpy() / 2000)
    start = time.perf_counter()
    tj.Model(CASE, mesh=mesh).simulate(log)
    print(len(mesh.points), len(log), time.perf_counter() - start)


def growth(sizes, along):
    rows = []
    for size in sizes:
        run = timed([sys.executable, __file__, *size])
        rows.append([*map(float, run.output.split()), run.megabytes])
    table = pd.DataFrame(rows, columns=["nodes", "rows", "seconds", "peak_MB"])
    steps = np.log10(table).diff()
    for cost in ("seconds", "peak_MB"):
        table[f"{cost} for 10× the {along}"] = 10 ** (steps[cost] / steps[along])
    print(table.round(2).to_string(index=False), end="\n\n", flush=True)


def endurance(folder):
    case, log, out = (Path(folder) / name for name in ("case.toml", "log.csv", "out.csv"))
    case.write_text(
        (demo.SHIPPED / demo.CASE).read_text().replace("repeat = 100", "repeat = 40000")
    )
    duty = tj.Model(case).case.tables.duty
    drifting = tj.duty_cycle(duty.steps, 2000, lead_in=duty.lead_in)
    drifting.assign(ambient_C=25 + 3 * np.sin(drifting.time_s * 2 * np.pi / 86400)).to_csv(log)
    for name, arguments in {
        "The demo, empty cache": ["demo", Path(folder) / "demo"],
        "40,000 cycles, empty cache": ["simulate", case, "-o", out],
        "2,000 cycles under a drifting ambient": ["simulate", case, log, "-o", out],
    }.items():
        run = timed([*THERMOJAX, *arguments], cache=Path(folder) / arguments[0])
        print(f"{name}: {run.seconds:.1f} s, {run.megabytes:.0f} MB", flush=True)


if __name__ == "__main__":
    if sys.argv[1:]:
        solve(*map(int, sys.argv[1:]))
    else:
        growth([(1, 1), (2, 1), (3, 1)], "nodes")
        growth([(0, 10), (0, 100), (0, 1000)], "rows")
        with tempfile.TemporaryDirectory() as folder:
            endurance(folder)
