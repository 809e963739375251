"""What the models that step through a log in JAX share: marching, and training by optax."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from thermojax.forecast.learner import Learner, Lesson, Weights, validation_error
from thermojax.forecast.record import Steps
from thermojax.forecast.scaling import Scaling
from thermojax.runtime.errors import SolveError
from thermojax.runtime.progress import progress

BATCHES = 50  # in an epoch
_CHUNK = 96  # steps a call, so that no length of log compiles anything
_FROM_START = 0.6  # the share of windows that begin where their run does
_TRIAL = 0.15  # of the epochs, for each candidate of the tuning
_PATIENCE = 0.4  # of the epochs


class Batch(NamedTuple):
    steps: Steps  # each (window, knot, ...), with the readings as a sensor would give them
    truth: Any  # (window, knot) [°C]; NaN where unknown
    origins: Any  # (window, origin): knots to forecast from


class Tuning(NamedTuple):
    learning_rate: float
    weight_decay: float
    scatter: float = 0.0  # by which the rise of each training window is scaled at random


class _Progress(NamedTuple):
    epoch: Any
    weights: Weights
    moments: Any
    best_epoch: Any
    best_error: Any
    best_weights: Weights


@dataclass(frozen=True)
class Recurrent(Learner):
    """Has no fields, so that all instances of a kind share their compiled code."""

    epochs: ClassVar[int]
    candidates: ClassVar[tuple[Tuning, ...]]  # the first serves where nothing can be tuned
    windows: ClassVar[int]  # in a batch
    knots: ClassVar[int]  # in a window

    @abstractmethod
    def initial_weights(self, scaling: Scaling, seed: int) -> Weights: ...

    @abstractmethod
    def begin(self, weights: Weights, scaling: Scaling, first: Steps) -> Any:
        """The state at a knot with a reading."""

    @abstractmethod
    def march(
        self, weights: Weights, scaling: Scaling, state: Any, steps: Steps
    ) -> tuple[Any, Array]:
        """The state after the steps, and each knot's estimate before its reading [°C]."""

    @abstractmethod
    def origins(self, knots: int, random: np.random.Generator) -> np.ndarray:
        """Where to forecast from, in a window that has this many knots before its padding."""

    @abstractmethod
    def loss(self, weights: Weights, scaling: Scaling, batch: Batch) -> Array: ...

    def penalty(self, weights: Weights, start: Weights, runs: Array) -> Array | float:
        return 0.0

    def plan(self, lesson: Lesson) -> tuple[int, Sequence[Tuning]]:
        """The most epochs, and the settings to choose from."""
        return lesson.epochs or self.epochs, self.candidates

    def ready(self, arrays: Any) -> Any:
        return jax.device_put(arrays)

    def estimate(self, weights: Weights, scaling: Scaling, steps: Steps) -> np.ndarray:
        count, pieces = len(steps.length), [steps.readings[:1]]
        padded = _single(steps.window(0, count + _CHUNK))
        with _use_float32():
            state = _begin(self, weights, scaling, Steps(*(values[0] for values in padded)))
            for start in range(1, count, _CHUNK):
                chunk = Steps(*(values[start : start + _CHUNK] for values in padded))
                state, piece = _march(self, weights, scaling, state, chunk)
                pieces.append(piece)
        return np.concatenate(pieces, dtype=float)[:count]

    def fit(self, lesson: Lesson) -> tuple[Weights, dict[str, float]]:
        epochs, candidates = self.plan(lesson)
        tuning = candidates[0]
        with _use_float32():
            start = lesson.start or self.initial_weights(lesson.scaling, lesson.seed)
            if lesson.validation and len(candidates) > 1 and round(_TRIAL * epochs):
                errors = [
                    self._descend(lesson, start, trial, round(_TRIAL * epochs), f"trial {i + 1}")
                    for i, trial in enumerate(candidates)
                ]
                tuning = candidates[int(np.argmin([trial.best_error for trial in errors]))]
            done = self._descend(lesson, start, tuning, epochs, "")
        weights = {name: np.asarray(value) for name, value in done.best_weights.items()}
        if not all(np.isfinite(value).all() for value in weights.values()):
            raise SolveError("training diverged. Look for wild values in the logs.")
        counts = {"epochs": int(done.epoch), "best_epoch": int(done.best_epoch)}
        return weights, tuning._asdict() | counts

    def _descend(
        self, lesson: Lesson, start: Weights, tuning: Tuning, epochs: int, part: str
    ) -> _Progress:
        """Adam on a cosine schedule. Keeps the weights that do best on the validation runs."""
        stage = f"{lesson.name} {part}".strip()
        moments = _moments(start)
        now = _Progress(0, start, moments, 0, np.inf, start)
        if saved := lesson.checkpoint.get(stage):
            now = jax.tree.unflatten(jax.tree.structure(now), saved)
        draw = sampler(self, lesson, tuning.scatter)
        runs = len({example.run for example in lesson.train})
        fixed = jax.device_put((lesson.scaling, start, np.float32(runs)))
        with progress(stage, epochs * BATCHES, " batches") as report:
            while now.epoch < epochs and now.epoch - now.best_epoch <= max(_PATIENCE * epochs, 3):
                epoch, weights, moments = int(now.epoch), now.weights, now.moments
                random = np.random.default_rng([lesson.seed, epoch])
                for done in range(epoch * BATCHES, (epoch + 1) * BATCHES):
                    rate = tuning.learning_rate * _schedule(done, epochs * BATCHES)
                    rates = np.float32([rate, tuning.weight_decay])
                    weights, moments = update(self, weights, moments, rates, draw(random), *fixed)
                    report(done)
                now = now._replace(epoch=epoch + 1, weights=weights, moments=moments)
                error = validation_error(self, weights, lesson) if lesson.validation else 0.0
                if error <= now.best_error:
                    now = now._replace(best_epoch=epoch + 1, best_error=error, best_weights=weights)
                lesson.checkpoint.put(stage, jax.tree.leaves(now))
        return now


def sampler(
    learner: Recurrent, lesson: Lesson, scatter: float
) -> Callable[[np.random.Generator], Batch]:
    """Batches of windows. Most begin with their run, where the temperature changes fastest."""
    examples = lesson.train
    shares = np.array([example.share for example in examples])
    read = [np.flatnonzero(np.isfinite(example.steps.readings)) for example in examples]

    def window(i: int, random: np.random.Generator) -> Batch:
        steps = examples[i].steps
        reach = max(len(read[i]) - learner.knots // 2, len(read[i]) // 2)
        # A long run holds many windows, so its start must not take up most of them.
        from_start = random.random() < _FROM_START * min(1, 8 * learner.knots / len(steps.length))
        start = 0 if from_start else int(read[i][int(reach * random.random() ** 1.5)])
        part = steps.window(start, learner.knots)
        part = _another_bearing(part, lesson.scaling, scatter, random) if scatter else part
        noisy = part.readings + random.normal(0, examples[i].missing_noise_K, learner.knots)
        origins = learner.origins(min(len(steps.length) - start, learner.knots), random)
        return Batch(part._replace(readings=noisy), part.readings, origins)

    def draw(random: np.random.Generator) -> Batch:
        picks = random.choice(len(examples), learner.windows, p=shares / shares.sum())
        steps, truth, origins = zip(*(window(i, random) for i in picks.tolist()), strict=True)
        stacked = Steps(*map(np.stack, zip(*steps, strict=True)))
        return Batch(_single(stacked), np.float32(truth), np.int32(origins))

    return draw


def _another_bearing(
    steps: Steps, scaling: Scaling, scatter: float, random: np.random.Generator
) -> Steps:
    """So that a network reads the friction from the history, and knows no run by its load."""
    rise = steps.readings - scaling.surroundings(steps.mean)
    factors = np.exp(random.normal(0, scatter, len(scaling.centre) + 1))
    gain = np.where(scaling.is_speed + scaling.is_load, factors[1:], 1)
    mean = gain * steps.mean + scaling.is_ambient * scaling.width * random.normal(0, scatter)
    readings = scaling.surroundings(mean) + factors[0] * rise
    return Steps(steps.length, mean, gain * steps.spread, readings)


def smooth_mae(estimates: Array, truth: Array, corner: Array | float) -> Array:
    """Over the knots that have a reading. Errors under `corner` count by their square."""
    known = jnp.isfinite(truth)
    sizes = jnp.sqrt(jnp.where(known, estimates - truth, 0) ** 2 + corner**2)
    return (jnp.sum(sizes, where=known) + corner) / (known.sum() + 1)


_ADAM = optax.chain(optax.zero_nans(), optax.clip_by_global_norm(1.0), optax.scale_by_adam(b2=0.98))
_moments = jax.jit(_ADAM.init)


@partial(jax.jit, static_argnums=0)
def update(
    learner: Recurrent,
    weights: Weights,
    moments: Any,
    rates: Array,
    batch: Batch,
    scaling: Scaling,
    start: Weights,
    runs: Array,
) -> tuple[Weights, Any]:
    def objective(weights: Weights) -> Array:
        return learner.loss(weights, scaling, batch) + learner.penalty(weights, start, runs)

    moves, moments = _ADAM.update(jax.grad(objective)(weights), moments)
    rate, decay = rates
    return jax.tree.map(lambda w, move: w - rate * (move + decay * w), weights, moves), moments


@partial(jax.jit, static_argnums=0)
def _begin(learner: Recurrent, *arguments: Any) -> Any:
    return learner.begin(*arguments)


@partial(jax.jit, static_argnums=0)
def _march(learner: Recurrent, *arguments: Any) -> tuple[Any, Array]:
    return learner.march(*arguments)


@contextmanager
def _use_float32() -> Iterator[None]:
    """With every bit: by default a GPU rounds the operands of a product to TF32."""
    with jax.enable_x64(False), jax.default_matmul_precision("float32"):
        yield


def _schedule(done: int, total: int) -> float:
    return min(1, (done + 1) / (0.03 * total)) * (1 + np.cos(np.pi * done / total)) / 2


def _single(steps: Steps) -> Steps:
    return Steps(*(values.astype(np.float32) for values in steps))
