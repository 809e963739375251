"""How long the forecaster takes to train and to answer, and an epoch of it beside PyTorch's.

FOLDER holds the Paderborn runs, in either layout of paderborn_data.py.
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
from forecast_paderborn import CASE, TARGET
from paderborn_data import CLEAN, load_run
from timing import THERMOJAX, seconds_of, timed

from thermojax.forecast.dataset import Dataset
from thermojax.forecast.examples import examples_of, stretches_of
from thermojax.forecast.forecaster import Forecaster
from thermojax.forecast.learner import Lesson, learner_named
from thermojax.forecast.recurrent import BATCHES
from thermojax.forecast.ripple import Ripple
from thermojax.forecast.scaling import Scaling

TORCH = Path(__file__).parent / "peers" / "run_torch.py"


def commands(logs, folder, with_case):
    """Whole processes. Training starts from an empty cache, so it compiles."""
    files = [folder / f"{name}.csv" for name in logs]
    for file, log in zip(files, logs.values(), strict=True):
        log.to_csv(file, index=False)
    train = [*THERMOJAX, "forecast", "train", *files[:-1], "--target", TARGET, "-o"]
    runs = {"train": timed([*train, folder / "model"], folder / "cache")}
    if with_case:
        runs["train --case"] = timed([*train, folder / "hybrid", "--case", CASE], folder / "other")
    question(logs[CLEAN[-1]], 1).to_csv(folder / "plan.csv", index=False)
    predict = ["forecast", "predict", folder / "model", folder / "plan.csv", "-o", folder / "T.csv"]
    runs["predict"] = timed([*THERMOJAX, *predict], folder / "cache")
    for name, run in runs.items():
        print(f"thermojax forecast {name}: {run.seconds:.1f} s, {run.megabytes:.0f} MB")


def question(log, hours):
    log = log[log.time_s <= 3600 * hours + 600]
    return log.assign(**{TARGET: log[TARGET].where(log.time_s <= 3600 * hours)})


def answers(model, log):
    forecaster = Forecaster.load(model)
    for hours in 1, 5:
        asked = question(log, hours)
        times = [1e3 * seconds_of(forecaster.predict, asked) for _ in range(50)]
        print(f"10 minutes after {hours} h: {np.median(times):.1f} ms, at first {times[0]:.1f} ms")


def epoch(logs, torch_python):
    dataset, learner = Dataset.from_logs(list(logs.values()), TARGET), learner_named("cnn_lstm")
    names = dataset.signals.inputs
    examples = examples_of(dataset.runs, Ripple.of(names, stretches_of(dataset.runs), 60), 60)
    lesson = Lesson(examples, [], Scaling.of(names, [e.steps for e in examples]), epochs=1)
    learner.fit(lesson)  # compiles
    ours = min(seconds_of(learner.fit, lesson) for _ in range(2))
    print(f"An epoch of the CNN-LSTM: {ours:.2f} s")
    if torch_python:
        sizes = len(names), learner.windows, learner.knots, BATCHES
        for kind, seconds in json.loads(timed([torch_python, TORCH, *sizes]).output).items():
            print(f"In PyTorch, {kind}: {seconds:.2f} s, which is {seconds / ours:.2f} times ours")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--torch", metavar="PYTHON", help="an interpreter that has torch")
    parser.add_argument("--case", action="store_true", help="also time training with the case")
    parser.add_argument("--epoch-only", action="store_true")
    given = parser.parse_args()
    runs = {name: load_run(given.folder, name, scored=True) for name in CLEAN}
    if not given.epoch_only:
        with tempfile.TemporaryDirectory() as scratch:
            commands(runs, Path(scratch), given.case)
            answers(Path(scratch) / "model", runs[CLEAN[-1]])
    epoch(runs, given.torch)
