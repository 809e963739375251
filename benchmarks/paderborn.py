"""Calibrate the example case on the first 2 h of each clean Paderborn run. The data are measured.

    paderborn.py FOLDER [RUN...]

FOLDER holds the runs in either layout of paderborn_data.py. Each fit's time is that of a whole
`thermojax calibrate` process with an empty cache, so it meshes and compiles. The errors are those
of the written case, which starts at the first reading.
"""

import sys
import tempfile
from pathlib import Path

import pandas as pd
from paderborn_data import CLEAN, load_run
from timing import THERMOJAX, timed
from two_nodes import two_nodes

import thermojax as tj

CASE = Path(__file__).parents[1] / "examples" / "paderborn" / "case.toml"
FITTED_S, SENSOR = 7200, "housing_T1_C"


def score(log):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        log.to_csv(path := folder / "run.csv", index=False)
        outputs = ["-o", folder / "fitted.toml", "--runs", folder / "bands"]
        command = [*THERMOJAX, "calibrate", CASE, path, "--until", FITTED_S, *outputs]
        seconds = timed(command, cache=folder).seconds
        model = pd.read_csv(folder / "bands" / "run.csv").set_index(log.index)
        (run,) = tj.Model(folder / "fitted.toml").simulate_many([path], tolerance=0.01)
    early, measured = log.time_s <= FITTED_S, log[SENSOR]
    errors = {
        "model": (run[SENSOR].to_numpy() - measured).abs(),
        "two nodes": (two_nodes(log, early, SENSOR) - measured).abs(),
    }
    trivial = {
        ("fitted MAE [K]", "their mean"): (measured - measured[early].mean()).abs()[early].mean(),
        ("later MAE [K]", "hold last"): (measured - measured[early].iloc[-1]).abs()[~early].mean(),
    }
    held = measured.between(model[f"{SENSOR}_lower"], model[f"{SENSOR}_upper"])
    width = (model[f"{SENSOR}_upper"] - model[f"{SENSOR}_lower"]) / 2
    return {
        **{("fitted MAE [K]", name): error[early].mean() for name, error in errors.items()},
        **{("later MAE [K]", name): error[~early].mean() for name, error in errors.items()},
        **trivial,
        ("95% band", "held, fitted"): held[early].mean(),
        ("95% band", "held, later"): held[~early].mean(),
        ("95% band", "± later [K]"): width[~early].mean(),
        ("time", "[s]"): seconds,
    }


if __name__ == "__main__":
    runs = sys.argv[2:] or CLEAN
    table = pd.DataFrame({run: score(load_run(sys.argv[1], run, scored=True)) for run in runs}).T
    table.loc["median"] = table.median()
    print(table[table.columns.unique(0)].round(3).to_string())
