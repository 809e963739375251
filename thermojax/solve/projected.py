"""The equation projected on a small basis, as dense arrays. JAX side."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.scipy.linalg import cho_factor, cho_solve

from thermojax.solve.system import Constants, Law


class Terms(NamedTuple):
    """The system's parts, each multiplied from the left by the basis or by the sketch."""

    capacities: Any  # (term, row, vector)
    fixed: Any
    varying: Any
    loads: Any  # (load, row)


class Projected(NamedTuple):
    """Padded with idle vectors to one of a few sizes, so that growth seldom recompiles."""

    terms: Terms
    probes: Any
    gauges: Any
    sensors: Any
    uniform: Any  # the state that is 1 everywhere
    idle: Any  # 1 for padding

    def bind(self, law: Law, theta: Array, constants: Constants) -> "DenseOperators":
        return DenseOperators(
            jnp.tensordot(constants.capacity, self.terms.capacities, 1) + jnp.diag(self.idle),
            jnp.tensordot(constants.conductance, self.terms.fixed, 1),
            self.terms.varying,
            self.terms.loads,
            self.probes,
            self.gauges,
        )


class DenseOperators(NamedTuple):
    capacity: Array
    fixed: Array
    varying: Array
    loads: Array
    probes: Array
    gauges: Array

    def stored(self, state: Array, inputs: Array) -> Array:
        return self.capacity @ state

    def outflow(self, state: Array, inputs: Array) -> Array:
        return self.fixed @ state

    def spread(self, state: Array) -> Array:
        return self.varying @ state

    def emitted(self, state: Array, inputs: Array) -> Array:
        return jnp.zeros(0)

    def matrix(self, shift: Array, a: Array) -> Array:
        varying = (a[k] * self.varying[k] for k in range(len(a)))  # fuses into one pass
        return sum(varying, shift * self.capacity + self.fixed)

    def solve(
        self, shift: Array, a: Array, inputs: Array, heat: Array, guess: Array, extra: Array
    ) -> tuple[Array, Array]:
        solution = solve_definite(self.matrix(shift, a), jnp.vstack([heat, extra]).T).T
        return solution[0], solution[1:]

    def observe(self, state: Array) -> Array:
        return state


def solve_definite(matrix: Array, columns: Array) -> Array:
    """Differentiated through the equation, so derivatives reuse the factor."""
    # It is symmetric, and its transpose already lies in memory as LAPACK reads it.
    factor = cho_factor(jax.lax.stop_gradient(matrix).T, lower=True)
    return jax.lax.custom_linear_solve(
        matrix.__matmul__, columns, lambda _, b: cho_solve(factor, b), symmetric=True
    )
