"""Every node at every step, wholly on the JAX device: multigrid CG inside the time loop.

A solve whose true residual stays too large gives NaN, forward and adjoint alike, and the host
raises on that.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse as sp
from jax import Array, lax

from thermojax.solve.multigrid import Cycle, Hierarchy, Krylov, Level, smoother
from thermojax.solve.padded import Padded
from thermojax.solve.projected import DenseOperators, Projected, solve_definite
from thermojax.solve.system import Constants, Law, Role, System

_MAX_ITERATIONS = 200
_MAX_CORRECTIONS = 60
_DERIVATIVE_TOLERANCE = 1e-8  # relative

Map = Callable[[Array], Array]


class _Coarse(NamedTuple):
    conductance: Padded
    capacity: Any  # values on the same pattern
    sums: tuple[Any, Any]


class _Scatter(NamedTuple):
    """One term's entries, and their places in the shared pattern."""

    slots: Any
    values: Any


class Start(NamedTuple):
    """A basis on which each solve is first projected, which leaves CG little to do."""

    basis: Any  # (vector, row)
    space: Projected


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class FullSpace:
    pattern: Padded
    capacities: list[_Scatter]
    fixed: list[_Scatter]
    varying: list[Padded]
    pointwise: list[Padded]
    loads: Any
    probes: Any
    gauges: Any
    sensors: Any
    pinned: Any
    watched: Any  # nodes whose temperatures each step keeps, after the sensors'
    transfers: list[tuple[Padded, Padded]]  # prolong and restrict, from the finest level down
    coarse: list[_Coarse]  # the levels between the finest and the coarsest
    modes: Any  # of the coarsest level, which diagonalise its K and its C together
    mode_terms: tuple[Any, Any]
    accuracy: Any  # [K] of each solve
    start: Start | None
    roles: tuple[Role, ...] = field(metadata={"static": True})

    @classmethod
    def of(cls, system: System, hierarchy: Hierarchy, accuracy: float) -> "FullSpace":
        """Host side."""
        terms = [*system.capacities, *system.fixed]
        pattern, scatters = _shared_pattern(terms)
        coarse = []
        for grid in hierarchy.grids[1:-1]:
            both = Padded.of(grid.both)
            conductance = both.holding(both.values.real.copy())
            coarse.append(_Coarse(conductance, both.values.imag.copy(), grid.sums))
        pairs = zip(hierarchy.prolongs, hierarchy.restricts, strict=True)
        return cls(
            pattern,
            scatters[: len(system.capacities)],
            scatters[len(system.capacities) :],
            [Padded.of(matrix) for matrix in system.varying],
            [Padded.of(matrix) for _, matrix in system.pointwise],
            system.loads,
            system.probes,
            system.gauges,
            system.sensors,
            system.pinned,
            _telling_nodes(system),
            [(Padded.of(prolong), Padded.of(restrict)) for prolong, restrict in pairs],
            coarse,
            *_modes(hierarchy.grids[-1].both.toarray()),
            np.float64(accuracy),
            None,
            tuple(role for role, _ in system.pointwise),
        )

    def bind(self, law: Law, theta: Array, constants: Constants) -> "FullOperators":
        def combined(coefficients: Array, scatters: list[_Scatter]) -> Padded:
            values = jnp.zeros(len(self.pattern.columns))
            for k, (slots, entries) in enumerate(scatters):
                values = values.at[slots].add(coefficients[k] * entries, unique_indices=True)
            return self.pattern.holding(values)

        capacity = combined(constants.capacity, self.capacities)
        fixed = combined(constants.conductance, self.fixed)
        terms = [capacity, fixed, *self.varying, *self.pointwise]
        return FullOperators(
            self,
            partial(law.pointwise, theta),
            capacity,
            fixed,
            [term.holding(jnp.abs(term.values)) @ self.uniform[:, None] for term in terms],
            self.start and self.start.space.bind(law, theta, constants),
        )

    @property
    def uniform(self) -> Array:
        return jnp.ones(self.pattern.height)

    def cycle(self, shift: Array, finest: Map, sums: Array) -> Cycle:
        """Only the finest level follows the coefficients; the others need not be exact."""
        matrices = [
            (_Product(finest), smoother(sums)),
            *(
                (matrix.holding(matrix.values + shift * capacity), smoother(k + shift * c))
                for matrix, capacity, (k, c) in self.coarse
            ),
        ]
        levels = [Level(*a, *b) for a, b in zip(matrices, self.transfers, strict=False)]
        return Cycle(levels, _Modal(self.modes, self.mode_terms[0] + shift * self.mode_terms[1]))


class _Product(NamedTuple):
    apply: Map

    def __matmul__(self, columns: Array) -> Array:
        return self.apply(columns)


class _Modal(NamedTuple):
    """An inverse for any shift, with nothing to factor."""

    modes: Array
    diagonal: Array

    def __matmul__(self, columns: Array) -> Array:
        return self.modes @ (self.modes.T @ columns / self.diagonal[:, None])


@dataclass(frozen=True)
class FullOperators:
    space: FullSpace
    functions: Callable[[Array, Array], list[Array]]
    capacity: Padded
    fixed: Padded
    sums: list[Array]  # absolute row sums of those two, the varying and the pointwise terms
    dense: DenseOperators | None

    @property
    def loads(self) -> Array:
        return self.space.loads

    @property
    def probes(self) -> Array:
        return self.space.probes

    @property
    def gauges(self) -> Array:
        return self.space.gauges

    def stored(self, state: Array, inputs: Array) -> Array:
        return self._with_pointwise(self.capacity, state, inputs, (Role.STORES,))

    def outflow(self, state: Array, inputs: Array) -> Array:
        return self._with_pointwise(self.fixed, state, inputs, (Role.CONDUCTS, Role.EMITS))

    def spread(self, state: Array) -> Array:
        products = [(matrix @ state[:, None]).T for matrix in self.space.varying]
        return jnp.vstack([jnp.zeros((0, len(state))), *products])

    def emitted(self, state: Array, inputs: Array) -> Array:
        return jnp.array(
            [
                (matrix @ values[:, None]).sum() if role is Role.EMITS else 0.0
                for role, matrix, values in self._pointwise(self.functions(inputs, state))
            ]
        )

    def observe(self, state: Array) -> Array:
        return jnp.concatenate([self.space.sensors @ state, state[self.space.watched]])

    def solve(
        self, shift: Array, a: Array, inputs: Array, heat: Array, guess: Array, extra: Array
    ) -> tuple[Array, Array]:
        space = self.space
        matrix = self.fixed.holding(self.fixed.values + shift * self.capacity.values)
        factors = [shift if role is Role.STORES else 1.0 for role in space.roles]

        def linear(x: Array) -> Array:
            return sum((a[k] * (term @ x) for k, term in enumerate(space.varying)), matrix @ x)

        def slopes(x: Array) -> list[Array]:
            functions = partial(self.functions, inputs)
            tangents = jax.jvp(functions, (x[:, 0],), (jnp.ones(len(x)),))[1]
            return [factor * d[:, None] for factor, d in zip(factors, tangents, strict=True)]

        def residual(x: Array) -> Array:
            """Of the state in column 0, and of its linear responses in the others."""
            values = self.functions(inputs, x[:, 0])
            result = jnp.vstack([heat, extra]).T - linear(x)
            for term, factor, value, d in zip(
                space.pointwise, factors, values, slopes(x), strict=True
            ):
                result -= term @ jnp.column_stack([factor * value, d * x[:, 1:]])
            return result

        def linearised(x: Array) -> _Linearised:
            """The symmetric part of the Jacobian, so that CG applies; corrections do the rest."""
            terms = [
                (term, d, term @ d if role is Role.CONDUCTS else 0.0)
                for role, term, d in self._pointwise(slopes(x))
            ]

            def apply(v: Array) -> Array:
                parts = (term @ (d * v) + d * (term @ v) - sums * v for term, d, sums in terms)
                return sum((part / 2 for part in parts), linear(v))

            amounts: list[Any] = [shift, 1.0, *a, *(d for _, d, _ in terms)]
            sums = jnp.asarray(sum(k * part for k, part in zip(amounts, self.sums, strict=True)))
            return _Linearised(apply, space.cycle(shift, apply, sums[:, 0]), sums)

        x = jnp.column_stack([guess, jnp.zeros_like(extra).T])

        def search(x: Array) -> Array:
            if self.dense and space.start:
                basis = space.start.basis
                x += basis.T @ solve_definite(self.dense.matrix(shift, a), basis @ residual(x))
            x, left = _correct(residual, linearised, x, space.accuracy)
            # What CG leaves at a pinned row is tiny in kelvin, but large in watts.
            return x.at[space.pinned].add(left[space.pinned])

        def solve_derivative(jacobian: Map, x: Array, columns: Array) -> Array:
            frozen = linearised(x)
            scale = jnp.abs(frozen.cycle(columns)).max(0) + 1e-300
            unit, _ = _correct(
                lambda v: columns / scale - jacobian(v),
                lambda _: frozen,
                jnp.zeros_like(columns),
                _DERIVATIVE_TOLERANCE,
            )
            return scale * unit

        solution = _implicit_root(residual, search, solve_derivative, x).T
        return solution[0], solution[1:]

    def _pointwise(self, values: list[Array]) -> list[tuple[Role, Padded, Array]]:
        return list(zip(self.space.roles, self.space.pointwise, values, strict=True))

    def _with_pointwise(
        self, matrix: Padded, state: Array, inputs: Array, roles: tuple[Role, ...]
    ) -> Array:
        terms = self._pointwise(self.functions(inputs, state))
        products = (term @ values[:, None] for role, term, values in terms if role in roles)
        return sum(products, matrix @ state[:, None])[:, 0]


class _Linearised(NamedTuple):
    apply: Map
    cycle: Cycle
    sums: Array


def _correct(
    residual: Map, linearised: Callable[[Array], _Linearised], x: Array, accuracy: Array | float
) -> tuple[Array, Array]:
    """Drive the true residual down by rounds of CG; one round does for a linear problem.

    Returns the solution, and the residual in kelvin.
    """

    def converged(kelvin: Array) -> Array:
        return jnp.abs(kelvin).max() <= accuracy / 20  # a smooth error is larger than its residual

    def unfinished(carry: tuple) -> Array:
        _, _, kelvin, count = carry
        return (count == 0) | (count < _MAX_CORRECTIONS) & jnp.isfinite(kelvin[0, 0]) & ~converged(
            kelvin
        )

    def correct(carry: tuple) -> tuple:
        x, left, _, count = carry
        apply, cycle, sums = linearised(x)

        def iterate(inner: tuple) -> tuple:
            x, krylov, iterations = inner
            krylov = krylov.iterate(apply, cycle)
            return x + krylov.update, krylov, iterations + 1

        def moving(inner: tuple) -> Array:
            _, krylov, iterations = inner
            large = jnp.abs(krylov.update).max() > accuracy
            return (iterations == 0) | large & (iterations < _MAX_ITERATIONS)

        x, _, _ = lax.while_loop(moving, iterate, (x, Krylov.start(left), 0))
        left = residual(x)
        return x, left, left / sums, count + 1

    x, _, kelvin, _ = lax.while_loop(unfinished, correct, (x, residual(x), jnp.zeros_like(x), 0))
    return jnp.where(converged(kelvin), x, jnp.nan), kelvin


def _implicit_root(
    residual: Map, search: Map, solve: Callable[[Map, Array, Array], Array], guess: Array
) -> Array:
    """The root that `search` finds, differentiated through its equation."""
    root = lax.stop_gradient(search(lax.stop_gradient(guess)))

    def tangent_solve(jacobian: Map, columns: Array) -> Array:
        def inverse(product: Map, b: Array) -> Array:
            return solve(lambda v: -product(v), root, -b)

        return lax.custom_linear_solve(jacobian, columns, inverse, transpose_solve=inverse)

    return lax.custom_root(residual, root, lambda _, x: x, tangent_solve)


def _shared_pattern(terms: list[sp.csr_array]) -> tuple[Padded, list[_Scatter]]:
    marks = [sp.csr_array((np.ones(m.nnz), m.indices, m.indptr), shape=m.shape) for m in terms]
    union = sum(marks[1:], marks[0])
    union.sort_indices()
    pattern, slots = Padded.with_slots(union)

    def keys(matrix: sp.csr_array) -> np.ndarray:
        size = matrix.shape[0]
        return np.repeat(np.arange(size) * size, np.diff(matrix.indptr)) + matrix.indices

    known = keys(union)
    scatters = [
        _Scatter(slots[np.searchsorted(known, keys(m))].astype(np.int32), m.data) for m in terms
    ]
    return pattern.holding(None), scatters


def _modes(both: np.ndarray) -> tuple[np.ndarray, tuple[np.ndarray, np.ndarray]]:
    from scipy.linalg import eigh

    conductance, capacity = both.real, both.imag
    _, modes = eigh(capacity, conductance + 1e-3 * capacity)
    parts = (np.einsum("im,im->m", modes, part @ modes).clip(0) for part in (conductance, capacity))
    return modes, (next(parts), next(parts))


def _telling_nodes(system: System, count: int = 2000) -> np.ndarray:
    """Nodes on which to judge the time error: all of a small mesh, else mostly loaded ones."""
    random = np.random.default_rng(0)
    pools = [np.arange(system.size), *map(np.flatnonzero, system.loads)]
    pools += [np.flatnonzero(np.diff(matrix.indptr)) for _, matrix in system.pointwise]
    shares = [count] + [count // len(pools)] * (len(pools) - 1)
    chosen = [random.permutation(pool)[:n] for pool, n in zip(pools, shares, strict=True)]
    return np.unique(np.concatenate(chosen))
