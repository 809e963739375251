"""The equation's scalars at sample points of some runs, to build preconditioners and bases on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse as sp
from jax import Array

from thermojax.solve.scope import use_host_device
from thermojax.solve.system import Constants, Duty, Law, Role, System, combine

_COUNT = 64
_WARMEST_K = 60  # that a probe is taken to be, over the start
_JUMP_S = 0.0015  # a sensor hardly moves within a typed duty's jump of a millisecond
_SHARP = 0.1  # of an input's size, between two knots


@dataclass(frozen=True)
class Typical:
    """The mean coefficients of one run."""

    system: System
    constants: Constants
    varying: np.ndarray
    slopes: np.ndarray  # of the pointwise terms

    @classmethod
    def of(cls, system: System, law: Law, theta: np.ndarray, duty: Duty) -> "Typical":
        inputs = duty.at(np.linspace(max(duty.time[0], 0), duty.time[-1], 32))
        with use_host_device():
            values = _mean_coefficients(law, len(system.probes), theta, inputs)
        return cls(system, *jax.tree.map(np.asarray, values))

    @property
    def materials(self) -> np.ndarray:
        capacity, conductance, _ = self.constants
        return np.concatenate([capacity, conductance[: self.system.bulk]]) + 1e-9

    def conductances(self) -> tuple[np.ndarray, list[sp.csr_array]]:
        slopes, matrices = self._pointwise(stores=False)
        amounts = np.concatenate([self.constants.conductance, self.varying, slopes])
        return amounts, [*self.system.fixed, *self.system.varying, *matrices]

    def capacity(self) -> sp.csr_array:
        slopes, matrices = self._pointwise(stores=True)
        return combine(
            np.append(self.constants.capacity, slopes), self.system.capacities + matrices
        )

    def _pointwise(self, stores: bool) -> tuple[np.ndarray, list[sp.csr_array]]:
        terms = self.system.pointwise
        chosen = [i for i, (role, _) in enumerate(terms) if (role is Role.STORES) == stores]
        return self.slopes[chosen], [terms[i][1] for i in chosen]


class Implicit(NamedTuple):
    """Backward Euler steps, a row each. Terms are the capacities, the fixed and the varying."""

    amounts: np.ndarray  # of each term in the step's matrix
    conductances: np.ndarray  # the same, with none of the capacities
    heats: np.ndarray
    shift: np.ndarray  # [1/s], one over its length


class Samples(NamedTuple):
    """Pairs of steps from a uniform start, with a sudden change of the inputs between them."""

    initial: np.ndarray
    earlier: Implicit
    later: Implicit

    @classmethod
    def of(
        cls,
        system: System,
        law: Law,
        thetas: Sequence[np.ndarray],
        duties: Sequence[Duty],
        random: np.random.Generator,
    ) -> "Samples":
        """At random among the parameters and the duties, and at every time scale of those."""
        theta = np.array([thetas[i] for i in random.integers(len(thetas), size=_COUNT).tolist()])
        picked = random.integers(len(duties), size=_COUNT).tolist()
        extremes = {i: _extremes(duties[i]) for i in set(picked)}
        shortest = min(_shortest(duties[i]) for i in extremes)
        longest = max(np.diff(duties[i].time).clip(_JUMP_S).sum() for i in extremes)
        steps = []
        for stride in (0.755, 0.57):  # so that any few samples in a row spread over all lengths
            place = (random.random() + stride * np.arange(_COUNT)) % 1
            shift = 3 / shortest * (shortest / longest / 6) ** place
            inputs = np.array([_somewhere(duties[i], extremes[i], random) for i in picked])
            warmth = random.uniform(0, _WARMEST_K, (_COUNT, 1)).repeat(len(system.probes), 1)
            with use_host_device():
                values = _coefficients(law, theta, inputs, warmth)
            (capacity, fixed, initial), varying, heats = jax.tree.map(np.asarray, values)
            amounts = np.hstack([shift[:, None] * capacity, fixed, varying])
            steps.append(Implicit(amounts, np.hstack([0 * capacity, fixed, varying]), heats, shift))
        return cls(initial, *steps)

    def only(self, some: list[int]) -> "Samples":
        return jax.tree.map(lambda part: part[some], self)


def _shortest(duty: Duty) -> float:
    """The quickest response that its rows can show: in short intervals, or to a sharp change."""
    intervals = np.diff(duty.time).clip(_JUMP_S)
    sharp = (np.abs(np.diff(duty.inputs, axis=0)) > _SHARP * np.abs(duty.inputs).max(0)).any(1)
    seen = intervals > _JUMP_S
    return intervals[sharp & seen].min(
        initial=np.quantile(np.r_[intervals[seen], intervals.max()], 0.1)
    )


def _extremes(duty: Duty) -> np.ndarray:
    """The knots at which an input that moves is lowest or highest."""
    moving = duty.inputs[:, np.ptp(duty.inputs, axis=0) > 0]
    return np.r_[moving.argmin(0), moving.argmax(0)]


def _somewhere(duty: Duty, extremes: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The inputs at any knot, or at an extreme one, which may be rare."""
    anywhere = not extremes.size or random.random() < 0.4
    return duty.inputs[random.choice(len(duty.time) if anywhere else extremes)]


@jax.jit(static_argnums=0)
def _coefficients(law: Law, thetas: Array, inputs: Array, warmth: Array) -> tuple:
    def at(theta: Array, inputs: Array, warmth: Array) -> tuple:
        constants = law.constants(theta)
        return constants, *law.varying(theta, inputs, constants.initial + warmth)

    return jax.vmap(at)(thetas, inputs, warmth)


@jax.jit(static_argnums=(0, 1))
def _mean_coefficients(law: Law, probes: int, theta: Array, inputs: Array) -> tuple:
    constants = law.constants(theta)

    def at(inputs: Array) -> tuple[Array, Array]:
        warm = constants.initial + 20
        a, _ = law.varying(theta, inputs, jnp.full(probes, warm))
        slopes = jax.jacfwd(law.pointwise, 2)(theta, inputs, warm)
        return a, jnp.array(slopes)

    return constants, *(part.mean(0) for part in jax.vmap(at)(inputs))
