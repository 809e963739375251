"""Simulated runs for a dataset, from a model that is calibrated to its training runs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from thermojax.calibration.calibrate import calibrate
from thermojax.core.model import Model
from thermojax.forecast.correction import Correction, mae
from thermojax.forecast.duties import random_duties
from thermojax.forecast.examples import stretches_of
from thermojax.forecast.record import Record, choose_step
from thermojax.forecast.run import SUPERSEDED, Run
from thermojax.forecast.signals import SPEED, Signals
from thermojax.logs.read import TIME
from thermojax.runtime.errors import InputError, suggest
from thermojax.runtime.files import PathLike
from thermojax.runtime.parallel import spread

MOST_RUNS = 20_000
_RUNS_A_PART = 500
_STEP_S, _STEPS = 60, 120  # rows of a simulated run
_CALIBRATED_STEPS = 180  # of each measured run, from its start
_TOLERANCE_K = 0.1  # well under the calibration's own error
_WORTHWHILE = 0.8  # of the uncorrected error
_REACH, _REACH_K = 0.2, 5  # past the measured conditions


def as_model(case: Model | PathLike) -> Model:
    return case if isinstance(case, Model) else Model(case)


def simulate_runs(
    signals: Signals,
    runs: Sequence[Run],
    case: Model | PathLike,
    count: int,
    ranges: Mapping[str, Sequence[float]],
    correct: bool,
    seed: int,
    client: Any,
) -> tuple[list[Run], list[Run], list[str]]:
    """Return `runs` with new twins, `count` generated runs, and notes on the calibration."""
    model = as_model(case)
    check_case(model, signals)
    if not 1 <= count <= MOST_RUNS:
        raise InputError(f"{count} simulated runs were asked for. Ask for 1 to {MOST_RUNS:,}.")
    training, validation = (
        [run for run in runs if (run.origin, run.split) == ("measured", split)]
        for split in ("train", "validation")
    )
    if not training:
        raise InputError("there is no measured training run to calibrate to. Add one.")
    stretches = stretches_of(training)
    step_s, limits = choose_step(stretches, _STEP_S), _ranges(signals, stretches, ranges)

    def openings(runs: Sequence[Run]) -> list[Record]:
        return [_opening(run.record, _CALIBRATED_STEPS * step_s) for run in runs]

    def with_target(records: Sequence[Record], tables: Sequence[pd.DataFrame]) -> list[Record]:
        pairs = zip(records, tables, strict=True)
        return [replace(r, readings=table[signals.target].to_numpy()) for r, table in pairs]

    taught = openings(training)
    logs = {run.name: signals.frame(part) for run, part in zip(training, taught, strict=True)}
    fit = calibrate(model, logs, tolerance=_TOLERANCE_K)
    simulate = partial(_simulated, fit.model.afresh(), signals.target)
    values, twins = fit.sample(count, seed), with_target(taught, fit.simulated)
    notes = [
        f"the calibrated case follows up to {_CALIBRATED_STEPS * step_s / 3600:.2g} h of each "
        f"training run with an MAE of {fit.mae_K:.2f} K."
    ]

    correction, checks = None, openings(validation)
    # Values that are fitted per run have taken up the miss already.
    shared = not any(entry.per_run for entry in fit.model.case.tables.calibration.values())
    if correct and checks and shared:
        pairs = zip(training, taught, twins, strict=True)
        paired = [replace(run, record=part, twin=twin.readings) for run, part, twin in pairs]
        trial = Correction.of(signals.inputs, paired, seed)
        plain = with_target(checks, simulate((list(map(signals.frame, checks)), None)))
        before, after = (mae(runs, checks) for runs in (plain, list(map(trial.applied_to, plain))))
        if after < _WORTHWHILE * before:
            correction, twins = trial, list(map(trial.applied_to, twins))
            # The values' spread stands for the misfit, most of which is now explained.
            values += (1 - after / before) * (pd.Series(fit.values)[values.columns] - values)
            notes.append(
                "simulations are corrected by what the case misses, which takes its MAE on the "
                f"validation runs from {before:.2f} to {after:.2f} K."
            )

    random = np.random.default_rng(seed)
    conditions = np.vstack([random.choice(part.inputs, 50) for part in taught])
    duties = random_duties(signals.inputs, limits, conditions, count, _STEPS, step_s, seed)
    planned = [
        Record(duty[TIME].to_numpy(), duty[list(signals.inputs)].to_numpy(), np.zeros(0))
        for duty in duties.values()
    ]
    typed, size = list(duties.values()), _RUNS_A_PART
    parts = [(typed[i : i + size], values[i : i + size]) for i in range(0, count, size)]
    answers = dict(spread(simulate, parts, client))
    simulated = with_target(planned, [table for i in sorted(answers) for table in answers[i]])
    if correction:
        simulated = list(map(correction.applied_to, simulated))

    twin_of = {run.name: twin for run, twin in zip(training, twins, strict=True)}
    kept = [_recalibrated(run, twin_of.get(run.name)) for run in runs]
    new = [
        Run(name, "simulated", "", record, generated=True)
        for name, record in zip(duties, simulated, strict=True)
    ]
    return kept, new, notes


def _simulated(
    model: Model, target: str, part: tuple[list[pd.DataFrame], pd.DataFrame | None]
) -> list[pd.DataFrame]:
    return model.afresh().simulate_many(*part, sensors=[target], tolerance=_TOLERANCE_K)


def check_case(model: Model, signals: Signals) -> None:
    where = model.case.source
    if signals.target not in model.sensors:
        raise InputError(
            f"{where}: has no sensor {signals.target!r} to simulate. Add it to [sensors]. "
            f"{suggest(signals.target, model.sensors)}"
        )
    for column in model.case.columns.values():
        if column.name not in signals.inputs and not column.zero_if_absent:
            raise InputError(
                f"{where}: reads {column.name!r}, which is not among the forecaster's inputs. "
                "Add it to them."
            )
    if extra := [name for name in signals.inputs if name not in model.inputs]:
        raise InputError(
            f"{where}: does not read the input {extra[0]!r}, so its simulations would teach that "
            "it has no effect. Leave it out of the inputs, or train without the case."
        )


def _opening(record: Record, seconds: float) -> Record:
    """From the first reading on, and only the rows that have every input."""
    whole = record.rows(np.isfinite(record.inputs).all(1))
    first = whole.read_rows[0]
    last = max(np.searchsorted(whole.time, whole.time[first] + seconds), whole.read_rows[1])
    return whole.rows(slice(first, last + 1))


def _recalibrated(run: Run, twin: Record | None) -> Run:
    """The run as it stands after a new calibration."""
    if twin is not None:
        values = np.interp(run.record.time, twin.time, twin.readings, left=np.nan, right=np.nan)
        return replace(run, twin=values)
    return replace(run, split=SUPERSEDED) if run.generated else run


def _ranges(
    signals: Signals, stretches: Sequence[Record], given: Mapping[str, Sequence[float]]
) -> np.ndarray:
    inputs = pd.DataFrame(np.vstack([part.inputs for part in stretches]), columns=signals.inputs)
    ranges = {}
    for name, (low, high) in inputs.quantile([0.001, 0.999]).items():
        reach = (_REACH_K,) * 2 if name.endswith("_C") else (_REACH * abs(low), _REACH * abs(high))
        ranges[name] = (0 if name == SPEED else low - reach[0], high + reach[1])
    for name, ends in given.items():
        if name not in ranges:
            raise InputError(f"{name!r} has a range, but is not an input. {suggest(name, ranges)}")
        if np.shape(ends) != (2,) or not -np.inf < ends[0] <= ends[1] < np.inf:
            raise InputError(f"the range of {name!r} is {ends!r}. Give (lowest, highest).")
        ranges[name] = ends[0], ends[1]
    return np.array(list(ranges.values()), float)
