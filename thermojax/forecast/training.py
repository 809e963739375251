"""From a dataset to a fitted model: which runs teach it, and which size its intervals."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from importlib.metadata import version
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np

from thermojax.forecast.dataset import SHARES, SIMULATED_RUNS, SIMULATED_WEIGHT, Dataset
from thermojax.forecast.envelope import Envelope
from thermojax.forecast.examples import examples_of, hybrid_examples, stretches_of
from thermojax.forecast.intervals import Intervals, misses_of
from thermojax.forecast.learner import Example, Lesson, learner_named
from thermojax.forecast.predictor import Predictor
from thermojax.forecast.record import choose_step
from thermojax.forecast.ripple import Ripple
from thermojax.forecast.run import Run
from thermojax.forecast.scaling import Scaling
from thermojax.runtime.checkpoint import Checkpoint, resumable
from thermojax.runtime.errors import InputError
from thermojax.runtime.files import PathLike
from thermojax.runtime.hashing import compute_hash

FEWEST_READINGS = 30
_FEW_RUNS = 2  # measured: so few do more harm than good beside the simulations that they calibrate
_MOST_EPOCHS = 100_000
_UNCHECKED_MARGIN = 3.0  # on intervals that come from the errors of the training run itself
_MARGIN = 0.6  # divided by the runs that were left out: few of them understate the spread


@dataclass(frozen=True)
class Settings:
    model: str = "filter"
    step_s: float | None = None
    simulated_weight: float | None = None
    simulated_runs: int = SIMULATED_RUNS
    epochs: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        learner_named(self.model)
        for name, kind, low, high in (
            ("step_s", Real, 1e-3, 1e6),
            ("simulated_weight", Real, 0, 1),
            ("simulated_runs", Integral, 1, 2**31),
            ("epochs", Integral, 1, _MOST_EPOCHS),
            ("seed", Integral, 0, 2**31),
        ):
            value = getattr(self, name)
            if value is None and name in ("step_s", "simulated_weight", "epochs"):
                continue
            if not isinstance(value, kind) or not low <= float(value) <= high:
                number = "whole number" if kind is Integral else "number"
                raise InputError(f"{name} is {value!r}. Give a {number} from {low:g} to {high:g}.")
            object.__setattr__(self, name, (int if kind is Integral else float)(float(value)))


class Trained(NamedTuple):
    predictor: Predictor
    intervals: Intervals
    trained_range: Envelope
    measured_range: Envelope
    hyperparameters: dict[str, float]
    examiner: Predictor  # fitted like `predictor`, but without the `held_out` runs
    held_out: list[Run]
    notes: list[str]


class _Fold(NamedTuple):
    predictor: Predictor
    left_out: list[Run]


def train(dataset: Dataset, settings: Settings, checkpoint_path: PathLike | None) -> Trained:
    job = _compute_job_hash(dataset, settings) if checkpoint_path else ""
    with resumable(checkpoint_path, job) as checkpoint:
        course = _Course(dataset, settings, checkpoint)
        refit = course.learner.refits and course.weight < 1
        predictor, folds = course.by_folds() if refit else course.by_split()
    taught = course.taught
    held_out = course.validation + course.test if refit else course.test or course.validation

    notes = ["training went on from its checkpoint."] if checkpoint.resumed else []
    if folds:
        margin = 1 + _MARGIN / sum(len(fold.left_out) for fold in folds)
    else:
        folds, margin = [_Fold(predictor, taught)], _UNCHECKED_MARGIN
        notes.append("no run was left to test on, so the intervals are a guess. Give more runs.")
    trials = [(fold.predictor, stretches_of(fold.left_out)) for fold in folds]
    count = sum(len(stretches) for _, stretches in trials)
    misses = (miss for trial in trials for miss in misses_of(*trial, count))
    return Trained(
        predictor,
        Intervals.of(misses, margin),
        _envelope(taught + course.simulated, predictor),
        _envelope(taught, predictor),
        course.chosen,
        folds[0].predictor,
        held_out,
        notes,
    )


class _Course:
    """The fits of one training."""

    def __init__(self, dataset: Dataset, settings: Settings, checkpoint: Checkpoint) -> None:
        self.dataset, self.settings, self.checkpoint = dataset, settings, checkpoint
        self.learner, self.inputs = learner_named(settings.model), dataset.signals.inputs
        # Scores and intervals come from measured runs, unless there are none at all.
        real = "measured" if dataset.select("measured") else "simulated"
        self.training, self.validation, self.test = (dataset.select(real, s) for s in SHARES)
        self.taught = self.training  # by the last fit
        self.every = self.training + self.validation + self.test
        _check_enough(self.training, self.every, dataset.signals.target)
        stretches = stretches_of(self.training)
        self.step_s = settings.step_s or choose_step(stretches, self.learner.step_s)
        self.ripple = Ripple.of(self.inputs, stretches, self.step_s)
        weight = settings.simulated_weight
        if weight is None:
            weight = SIMULATED_WEIGHT if len(self.every) > _FEW_RUNS else 1.0
        helped = real == "measured" and weight > 0
        self.simulated = dataset.select("simulated", "train") if helped else []
        hybrid = bool(self.simulated) or any(run.twin is not None for run in self.training)
        self.weight = weight if hybrid else 0.0
        self.chosen: dict[str, float] = {}

    def by_split(self) -> tuple[Predictor, list[_Fold]]:
        """Learn from the training runs, and tune and stop on the validation runs."""
        finishes = self.learner.finishes and 0 < self.weight < 1
        checks = [] if self.learner.refits else self.validation
        if self.weight and not self.learner.refits and (self.weight == 1 or not checks):
            checks = self.dataset.select("simulated", "validation")
        predictor = examiner = self._fit("Training", self._hybrid(), checks)
        if finishes and self.validation:
            base, raw = predictor, self._examples(self.training)
            examiner = self._fit("Finishing", raw, self.validation, after=base)
            # The validation runs have done their work, and measured runs are scarce.
            self.taught = self.training + self.validation
            predictor = self._fit("Refitting", self._examples(self.taught), after=base)
        left_out = self.validation + self.test
        return predictor, [_Fold(examiner, left_out)] if left_out else []

    def by_folds(self) -> tuple[Predictor, list[_Fold]]:
        """Start from the hybrid runs, finish on all measured ones, and leave each out once."""
        base = self._fit("Hybrid training", self._hybrid()) if self.weight else None
        folds: list[_Fold] = []
        self.taught = self.every
        for group in self.validation + self.test, self.training[::2], self.training[1::2]:
            if 0 < len(group) < len(self.every):
                others = self._examples([run for run in self.every if run not in group])
                folds.append(_Fold(self._fit(f"Fold {len(folds) + 1}", others, after=base), group))
        return self._fit("Training", self._examples(self.every), after=base), folds

    def _examples(self, runs: Sequence[Run]) -> list[Example]:
        return examples_of(runs, self.ripple, self.step_s)

    def _hybrid(self) -> list[Example]:
        return hybrid_examples(self.inputs, self.training, self.simulated, self.step_s, self.weight)

    def _fit(
        self,
        name: str,
        examples: list[Example],
        checks: Sequence[Run] = (),
        after: Predictor | None = None,
    ) -> Predictor:
        series, settings = [example.steps for example in examples], self.settings
        scaling = after.scaling if after else Scaling.of(self.inputs, series)
        lesson = Lesson(
            examples,
            self._examples(checks),
            scaling,
            settings.seed,
            settings.epochs,
            after.weights if after else None,
            name,
            self.checkpoint,
            self.chosen,
        )
        weights, self.chosen = self.learner.fit(lesson)
        return Predictor(settings.model, weights, scaling, self.step_s, self.ripple)


def _check_enough(training: Sequence[Run], taught: Sequence[Run], target: str) -> None:
    readings = sum(len(stretch.read_rows) for stretch in stretches_of(taught))
    if not training:
        raise InputError("there is no training run. Give at least one log.")
    if readings < FEWEST_READINGS:
        raise InputError(
            f"the training runs hold {readings} usable readings of {target!r}, which is too little "
            f"data to learn from. Give at least {FEWEST_READINGS}, and better several whole runs."
        )
    if max(np.nanmax(run.record.readings) - np.nanmin(run.record.readings) for run in taught) == 0:
        raise InputError(f"{target!r} never changes in the training runs. Check the sensor.")


def _envelope(runs: Sequence[Run], predictor: Predictor) -> Envelope:
    inputs = np.vstack([stretch.inputs for stretch in stretches_of(runs)])
    return Envelope.of(inputs, predictor.scaling)


def _compute_job_hash(dataset: Dataset, settings: Settings) -> str:
    """Return the hash of everything that the trained weights depend on."""
    labels = [(run.name, run.origin, run.split) for run in dataset.runs]
    arrays = [(r.record.time, r.record.inputs, r.record.readings, r.twin) for r in dataset.runs]
    options = astuple(settings), astuple(dataset.signals)
    return compute_hash(version("thermojax"), options, labels, arrays)
