"""A run whose basis and steps are chosen, as a pure function of the parameters. JAX side."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from thermojax.solve.control import COARSE_SHARE
from thermojax.solve.estimate import Averages, Residual, subspace_errors
from thermojax.solve.full import FullSpace
from thermojax.solve.projected import Projected
from thermojax.solve.stepper import Steps, march
from thermojax.solve.system import Duty, Law


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class FrozenMarch:
    """Its steps are padded to a power of four, so that most runs share their compiled code."""

    law: Law = field(metadata={"static": True})
    space: Projected | FullSpace
    steps: Steps

    @classmethod
    def over(
        cls, times: np.ndarray, duty: Duty, law: Law, space: Projected | FullSpace
    ) -> "FrozenMarch":
        power = max(
            math.ceil(math.log2(len(times) - 1) / 2), 5 if isinstance(space, Projected) else 2
        )
        return cls(law, space, Steps.between(times, duty, 4**power))

    def sensors(self, theta: Array) -> Array:
        """At the start and after each step: (step, sensor)."""
        if isinstance(self.space, Projected):
            later = self.seen(theta) @ self.space.sensors.T
        else:
            later = replace(self, space=replace(self.space, watched=np.zeros(0, int))).seen(theta)
        return jnp.vstack([jnp.full(later.shape[1], self.law.constants(theta).initial), later])

    def start(self, theta: Array) -> Array:
        return self.law.constants(theta).initial * self.space.uniform

    @jax.jit
    def seen(self, theta: Array) -> Array:
        if isinstance(self.space, Projected):
            return march(self.law, self.space, theta, self.start(theta), self.steps)[1].seen

        # √N legs of √N steps, so that a gradient holds 2√N fields, not N.
        @jax.checkpoint
        def leg(state: Array, steps: Steps) -> tuple[Array, Array]:
            state, trace = march(self.law, self.space, theta, state, steps)
            return state, trace.seen

        legs = math.isqrt(len(self.steps.length))
        folded = jax.tree.map(lambda part: part.reshape(legs, legs, *part.shape[1:]), self.steps)
        return lax.scan(leg, self.start(theta), folded)[1].reshape(legs * legs, -1)


class SubspaceCheck(NamedTuple):
    residual: Residual
    averages: Averages
    watch: Any


class Check(NamedTuple):
    """The solver's own error estimates, for a frozen march."""

    halved: FrozenMarch
    knots: Any  # how many steps precede each knot
    subspace: SubspaceCheck | None

    @jax.jit
    def error(self, frozen: FrozenMarch, theta: Array) -> Array:
        """[K], at any node and knot."""
        finer = self.halved.seen(theta)[2 * self.knots[1:] - 1]
        if self.subspace is None:
            return COARSE_SHARE * jnp.abs(frozen.seen(theta)[self.knots[1:] - 1] - finer).max()
        residual, averages, watch = self.subspace
        _, trace = march(frozen.law, frozen.space, theta, frozen.start(theta), frozen.steps)
        trace = trace.part(slice(len(averages.length)))
        gap = (trace.seen[self.knots[1:] - 1] - finer) @ watch.T
        means = averages.felt(residual.of(frozen.law.constants(theta), trace, averages.length))
        return COARSE_SHARE * jnp.abs(gap).max() + subspace_errors(means).max()
