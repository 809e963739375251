"""The one interface of every model that forecasts, and what each is taught from."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, ClassVar

import numpy as np

from thermojax.forecast.record import Steps
from thermojax.forecast.scaling import Scaling
from thermojax.runtime.checkpoint import Checkpoint
from thermojax.runtime.errors import InputError, suggest

Weights = dict[str, Any]

# Each is loaded on first use, since Flax and scikit-learn take seconds to import.
_HOMES = {
    "filter": "heat_filter.HeatFilter",
    "cnn_lstm": "networks.CnnLstm",
    "lstm": "networks.Lstm",
    "bp": "networks.BackPropagation",
    "svr": "baselines.SupportVectors",
    "ridge": "baselines.RidgeRegression",
    "persistence": "baselines.Persistence",
}
MODELS = tuple(_HOMES)


@dataclass(frozen=True)
class Example:
    """An unbroken stretch of a run."""

    run: str
    steps: Steps
    share: float = 1.0  # of the training windows, relative to the others
    missing_noise_K: float = 0.0  # that a real sensor would add to these readings


@dataclass(frozen=True)
class Lesson:
    train: Sequence[Example]
    validation: Sequence[Example]  # may be empty
    scaling: Scaling
    seed: int = 0
    epochs: int | None = None
    start: Weights | None = None  # to go on from
    name: str = "Training"
    checkpoint: Checkpoint = field(default_factory=Checkpoint)
    chosen: dict[str, float] = field(default_factory=dict)  # by the fit before


class Learner(ABC):
    memory: ClassVar[int]  # steps of history that a forecast reads
    step_s: ClassVar[float] = 30  # unless the logs ask for another
    # Cheap, and needs no validation runs: so it is fitted once for each fold, and once to all runs.
    refits: ClassVar[bool] = False
    finishes: ClassVar[bool] = False  # goes on from the hybrid runs to the raw measured ones

    @abstractmethod
    def fit(self, lesson: Lesson) -> tuple[Weights, dict[str, float]]:
        """The weights, and the hyperparameters that were chosen on the way."""

    @abstractmethod
    def estimate(self, weights: Weights, scaling: Scaling, steps: Steps) -> np.ndarray:
        """The temperature at each knot [°C], from the readings before it. Knot 0 has a reading."""

    def ready(self, arrays: Any) -> Any:
        """Weights or a scaling, in the form that `estimate` takes fastest."""
        return arrays


def learner_named(name: str) -> Learner:
    if name not in _HOMES:
        raise InputError(f"there is no forecasting model {name!r}. {suggest(str(name), MODELS)}")
    module, kind = _HOMES[name].split(".")
    return getattr(import_module(f"thermojax.forecast.{module}"), kind)()


def validation_error(learner: Learner, weights: Weights, lesson: Lesson) -> float:
    """Of forecasts from the start and from later origins [K].

    A geometric mean of MAEs, or the free-running ones would drown the others.
    """
    weights, scaling, errors = learner.ready(weights), learner.ready(lesson.scaling), []
    for example in lesson.validation[:8]:
        steps = example.steps.window(0, min(len(example.steps.length), 480))
        count = len(steps.length)
        for origin, horizon in (0, count), (count // 16, 30), (count // 4, 30), (count // 2, 30):
            seen = steps.window(0, min(origin + 1 + horizon, count))
            truth = seen.readings[origin + 1 :].copy()
            seen.readings[origin + 1 :] = np.nan
            error = np.abs(learner.estimate(weights, scaling, seen)[origin + 1 :] - truth)
            if np.isfinite(truth).any():
                errors.append(error[np.isfinite(truth)].mean())
    return float(np.nan_to_num(np.exp(np.log(np.add(errors, 1e-3)).mean()), nan=np.inf))
