"""The e-drive paper's CNN-LSTM, with its LSTM and BP baselines, in Flax NNX. JAX side.

Each takes the inputs, the time and the previous temperature, and gives the next increment. The
previous temperature is the reading where there is one, and else the network's own last answer.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array

from thermojax.forecast.learner import Lesson, Weights
from thermojax.forecast.record import Steps
from thermojax.forecast.recurrent import Batch, Recurrent, Tuning, smooth_mae
from thermojax.forecast.scaling import Scaling

CONVOLUTIONS = ((7, 64), (3, 128))  # (size, kernels), as in the paper's Table 3
UNITS = 128
PULL = 0.08  # a step moves this share of the way to the temperature that the network names
TIME_STEPS = 40  # time enters as 1 - exp(-t/40), so that no run is longer than those trained on
_NEAR_STEPS = 15
_FINISHING = Tuning(3e-4, 0.01)  # gentle, so that what the simulations taught stays


class Network(nnx.Module):
    """One time step. A causal convolution at one instant is a linear map of its last few inputs."""

    def __init__(
        self, inputs: int, convolutions: tuple[tuple[int, int], ...], lstm: bool, rngs: nnx.Rngs
    ) -> None:
        width, layers = 2 * inputs + 2, []
        self.shapes: tuple[tuple[int, int], ...] = ()
        for size, kernels in convolutions:
            self.shapes += ((size - 1, width),)
            layers.append(nnx.Linear(size * width, kernels, rngs=rngs))
            width = kernels
        self.convolutions = nnx.List(layers)
        # One product gives all four gates: input, forget, candidate and output.
        self.gates = nnx.Linear(width + UNITS, 4 * UNITS, rngs=rngs) if lstm else None
        self.output = nnx.Linear(UNITS if lstm else width, 1, rngs=rngs)

    def empty(self, batch: tuple[int, ...]) -> tuple[list[Array], list[Array]]:
        recent = [jnp.zeros((*batch, rows * width)) for rows, width in self.shapes]
        return recent, [jnp.zeros((*batch, UNITS))] * 2 if self.gates else []

    def __call__(self, memory: Any, x: Array) -> tuple[Any, Array]:
        recent, cell = [], memory[1]
        for layer, earlier in zip(self.convolutions, memory[0], strict=True):
            seen = jnp.concatenate([earlier, x], -1)
            recent.append(seen[..., x.shape[-1] :])
            x = nnx.silu(layer(seen))
        if self.gates:
            gates = self.gates(jnp.concatenate([x, cell[1]], -1))
            enter, forget, candidate, show = jnp.split(gates, 4, -1)
            held = nnx.sigmoid(forget + 1) * cell[0] + nnx.sigmoid(enter) * nnx.tanh(candidate)
            x = nnx.sigmoid(show) * nnx.tanh(held)
            cell = [held, x]
        return (recent, cell), self.output(x)[..., 0]


@dataclass(frozen=True)
class CnnLstm(Recurrent):
    memory: ClassVar = 72
    step_s: ClassVar = 60
    epochs: ClassVar = 60
    finishes: ClassVar = True
    candidates: ClassVar = (Tuning(3e-3, 0.01, 0.3), Tuning(3e-3, 0.01), Tuning(1e-3, 0.01))
    windows: ClassVar = 16
    knots: ClassVar = 121
    convolutions: ClassVar[tuple[tuple[int, int], ...]] = CONVOLUTIONS
    lstm: ClassVar[bool] = True

    def plan(self, lesson: Lesson) -> tuple[int, Sequence[Tuning]]:
        epochs, candidates = super().plan(lesson)
        if lesson.start:
            return -(-epochs // 3), [_FINISHING._replace(scatter=lesson.chosen.get("scatter", 0))]
        return epochs, candidates

    def initial_weights(self, scaling: Scaling, seed: int) -> Weights:
        random, weights = np.random.default_rng(seed), {}
        for name, shape in _layout(self, len(scaling.centre))[2].items():
            size = name.endswith("kernel") / np.sqrt(shape[0])  # LeCun's, without compiling
            weights[name] = random.normal(0, size, shape).astype(np.float32)
        return weights

    def network(self, weights: Weights, scaling: Scaling) -> Network:
        graph, tree, shapes = _layout(self, len(scaling.centre))
        return nnx.merge(graph, jax.tree.unflatten(tree, [weights[name] for name in shapes]))

    def begin(self, weights: Weights, scaling: Scaling, first: Steps) -> Any:
        memory = self.network(weights, scaling).empty(first.readings.shape)
        return memory, scaling.temperature(first.readings), jnp.zeros_like(first.readings)

    def march(
        self, weights: Weights, scaling: Scaling, state: Any, steps: Steps
    ) -> tuple[Any, Array]:
        network = self.network(weights, scaling)
        time = state[2] + jnp.cumsum(steps.length, 0)
        clock = 1 - jnp.exp(-time[..., None] / TIME_STEPS)
        given = [scaling.inputs(steps.mean), steps.spread / scaling.width, clock]

        def step(carried: Any, now: tuple[Array, Array, Array]) -> tuple[Any, Array]:
            (memory, previous), (features, length, reading) = carried, now
            x = jnp.concatenate([features, 2 * previous[..., None] - 1.5], -1)
            memory, heading = network(memory, x)
            estimate = previous + PULL * length * (1 + heading - previous)
            return (memory, jnp.where(jnp.isfinite(reading), reading, estimate)), estimate

        inputs = jnp.concatenate(given, -1), steps.length, scaling.temperature(steps.readings)
        carried, estimates = jax.lax.scan(step, state[:2], inputs)
        return (*carried, time[-1]), scaling.celsius(estimates)

    def origins(self, knots: int, random: np.random.Generator) -> np.ndarray:
        """Half the windows run free from their first knot."""
        latest = min(self.memory, knots // 2)
        return np.array([0 if random.random() < 0.5 else random.integers(latest + 1)])

    def loss(self, weights: Weights, scaling: Scaling, batch: Batch) -> Array:
        """The first steps after a history count as much as all, or far errors would drown them."""
        ahead = jnp.arange(self.knots) - batch.origins
        steps = batch.steps._replace(readings=jnp.where(ahead <= 0, batch.steps.readings, jnp.nan))
        by_time = jax.tree.map(lambda x: x.swapaxes(0, 1), steps)
        state = self.begin(weights, scaling, jax.tree.map(lambda x: x[0], by_time))
        _, estimates = self.march(weights, scaling, state, jax.tree.map(lambda x: x[1:], by_time))
        near = jnp.where((ahead <= _NEAR_STEPS) & (batch.origins > 0), batch.truth, jnp.nan)
        corner = 0.005 * scaling.rise
        short, whole = (smooth_mae(estimates, part.T[1:], corner) for part in (near, batch.truth))
        return jnp.log(short * whole)


@dataclass(frozen=True)
class Lstm(CnnLstm):
    convolutions: ClassVar = ()


@dataclass(frozen=True)
class BackPropagation(CnnLstm):
    """A perceptron with two hidden layers, which sees the present step only."""

    convolutions: ClassVar = tuple((1, kernels) for _, kernels in CONVOLUTIONS)
    lstm: ClassVar = False


@cache
def _layout(learner: CnnLstm, inputs: int) -> tuple[Any, Any, dict[str, tuple[int, ...]]]:
    """The network's structure, and its parameters' shapes by name."""
    abstract = nnx.eval_shape(
        lambda: Network(inputs, learner.convolutions, learner.lstm, nnx.Rngs(0))
    )
    graph, parameters = nnx.split(abstract, nnx.Param)
    paths = [".".join(map(str, path)) for path, _ in nnx.to_flat_state(parameters)]
    leaves, tree = jax.tree.flatten(parameters)
    return graph, tree, {path: leaf.shape for path, leaf in zip(paths, leaves, strict=True)}
