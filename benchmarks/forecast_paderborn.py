"""Forecast the clean Paderborn runs ten minutes ahead, leaving whole runs out. Measured data.

FOLDER holds the runs in either layout of paderborn_data.py.
"""

import argparse
import sys
from pathlib import Path

import pandas as pd
from paderborn_data import CLEAN, load_run

import thermojax as tj
from thermojax.forecast.dataset import Dataset
from thermojax.forecast.forecaster import Forecaster

CASE = Path(__file__).parents[1] / "examples" / "paderborn" / "case.toml"
TARGET = "housing_T1_C"
HISTORY_S = 300  # before the first origin
WEIGHTS = {"measured": 0, "simulated": 1, "hybrid": 0.7}


def summary(errors, by):
    errors = errors.assign(
        size=errors.error_K.abs(),
        inside=errors.measured_C.between(errors.lower_C, errors.upper_C).where(
            errors.lower_C.notna()
        ),
    )
    ahead = errors[(errors.horizon == "10 min") & (errors.history_s >= HISTORY_S - 15)]
    parts = {
        "first hour": ahead[ahead.origin_s < 3600],
        "later": ahead[ahead.origin_s >= 3600],
        "all": ahead,
        "30 min": errors[errors.horizon == "30 min"],
        "free": errors[errors.horizon == "free-running"],
    }
    table = {
        (label, name): part.groupby(by, sort=False)[column].mean().astype(float)
        for label, column in (("MAE [K]", "size"), ("in the 90% interval", "inside"))
        for name, part in parts.items()
    }
    return pd.DataFrame(table).round(2).to_string(na_rep="")


def leave_one_out(logs, models, epochs):
    errors = []
    for model in models:
        for name, log in logs.items():
            others = [other for other in logs.values() if other is not log]
            forecaster = Forecaster.train(others, TARGET, model=model, epochs=epochs)
            errors.append(forecaster.backtest(log, every_s=30))
            print(model, name, file=sys.stderr)
    errors = pd.concat(errors).drop_duplicates(["model", "run", "horizon", "origin_s", "time_s"])
    print(summary(errors, "model"), summary(errors[errors.model == models[0]], "run"), sep="\n\n")


def ablation(logs, model, counts, epochs):
    """Of four disjoint pairs of runs, one run, the pair, or the other six teach; the rest test."""
    case, errors = tj.Model(CASE), []
    for count in counts:
        for pair in zip(CLEAN[:4], CLEAN[4:], strict=True):
            one = pair[CLEAN.index(pair[0]) % 2]
            taught = {1: [one], 2: pair, 6: [name for name in CLEAN if name not in pair]}[count]
            tests = [log for name, log in logs.items() if name not in taught]
            dataset = Dataset.from_logs([logs[name] for name in taught], TARGET)
            dataset = dataset.with_simulations(case)
            for data, weight in WEIGHTS.items():
                forecaster = Forecaster.train(
                    dataset, model=model, simulated_weight=weight, epochs=epochs
                )
                found = forecaster.backtest(tests, every_s=150)
                errors.append(found[found.model == model].assign(runs=count, data=data))
            print(*taught, *dataset.notes, file=sys.stderr)
    print(summary(pd.concat(errors), ["runs", "data"]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--models", nargs="+", default=["filter", "ridge"])
    parser.add_argument("--epochs", type=int)
    parser.add_argument("--ablation", nargs="*", type=int, choices=[1, 2, 6], metavar="RUNS")
    given = parser.parse_args()
    runs = {name: load_run(given.folder, name, scored=True) for name in CLEAN}
    if given.ablation is None:
        leave_one_out(runs, given.models, given.epochs)
    else:
        ablation(runs, given.models[0], given.ablation or [1, 2, 6], given.epochs)
