"""An orthonormal basis that grows along the residual of the runs that it serves. Host side."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import jax
import numpy as np
import scipy.sparse as sp

from thermojax.runtime.errors import SolveError
from thermojax.solve.estimate import Directions, Residual
from thermojax.solve.multigrid import Hierarchy
from thermojax.solve.projected import Projected, Terms
from thermojax.solve.scope import use_host_device
from thermojax.solve.sketch import BUCKETS, Sketch
from thermojax.solve.stepper import Trace
from thermojax.solve.system import Constants, System

PADDED_SIZES = (32, 44, 60, 88, 120, 144, 176, 208, 256, 384)
# Each size compiles anew, which for a law that reads probes takes as long as thousands of steps.
# So such a basis starts in a roomy size, and moves to a snug one once the padding has cost as much.
_ROOMY_SIZES = (88, 176, 256, 384)
_WORTH_COMPILING = 1.2e8  # steps times the padding's entries in a matrix
_ITERATIONS = 4  # of multigrid CG on each new direction; the Galerkin solve does the rest
_WATCHED_PER_VECTOR = 4


class BasisFull(SolveError):
    """The problem needs more vectors than a dense solve at every step is worth."""


@dataclass(eq=False)
class _Term:
    """A matrix cut down to the rows that it touches, with its projection and its sketch."""

    rows: np.ndarray | slice
    block: sp.csr_array
    sketch: Callable[[np.ndarray], np.ndarray]
    projected: np.ndarray
    sketched: np.ndarray

    @classmethod
    def of(cls, matrix: sp.csr_array, sketch: Sketch) -> "_Term":
        touched = np.flatnonzero(np.diff(matrix.indptr))
        rows = touched if len(touched) < matrix.shape[0] / 2 else slice(None)
        block = matrix if isinstance(rows, slice) else matrix[rows][:, rows]
        return cls(rows, block, sketch.on(rows), np.zeros((0, 0)), np.zeros((BUCKETS, 0)))

    def extend(self, basis: np.ndarray, count: int) -> None:
        """Take in the last `count` vectors of the basis."""
        local = basis if isinstance(self.rows, slice) else basis.take(self.rows, axis=1)
        image = self.block @ np.ascontiguousarray(local[-count:].T)
        border = local @ image
        self.projected = np.pad(self.projected, (0, count))
        self.projected[:, -count:], self.projected[-count:] = border, border.T
        self.sketched = np.hstack([self.sketched, self.sketch(image)])


class Subspace:
    """The basis only ever gains vectors, so an old state stays valid when padded with zeros."""

    def __init__(
        self, system: System, hierarchy: Hierarchy, constants: Constants, roomy: bool = False
    ) -> None:
        self.system = system
        self._sizes = _ROOMY_SIZES if roomy else PADDED_SIZES
        self._width, self._waste = 0, 0.0
        self.sketch = Sketch(hierarchy)
        self.size = 0
        self._storage = np.empty((2 * PADDED_SIZES[0], system.size))
        self._watched = np.zeros(0, int)
        self._bulk_reference = np.asarray(constants.conductance[: system.bulk])
        self._groups = [
            [_Term.of(matrix, self.sketch) for matrix in matrices]
            for matrices in (system.capacities, system.fixed, system.varying)
        ]
        self._sketched_loads = self.sketch.on(slice(None))(system.loads.T).T
        self._rows = system.loads, system.probes, system.gauges, system.sensors
        self._projections = [rows[:, :0] for rows in self._rows]
        # With each body's constant in the basis, each body's energy balances exactly.
        labels, counts = np.unique(system.bodies, return_counts=True)
        self._append((system.bodies == labels[:, None]) / np.sqrt(counts)[:, None])
        self._uniform = np.sqrt(counts)
        self._publish()

    @property
    def basis(self) -> np.ndarray:
        """(vector, row)"""
        return self._storage[: self.size]

    def field(self, state: np.ndarray) -> np.ndarray:
        return state[: self.size] @ self.basis[: len(state)]

    def fit(self, state: np.ndarray) -> np.ndarray:
        """A state from an earlier basis, or one that was padded otherwise."""
        return np.pad(state, (0, self._width))[: self._width]

    def marched(self, steps: int) -> None:
        self.is_tried = True
        self._waste += steps * (self._width**2 - self._snug**2)

    def tighten(self, at_once: bool = False) -> None:
        """Drop spare padding, if that pays or is asked for `at_once`."""
        if self._width > self._snug and (at_once or self._waste > _WORTH_COMPILING):
            self._width, self._waste = self._snug, 0.0
            self._publish()

    @property
    def _snug(self) -> int:
        return next(size for size in PADDED_SIZES if size >= self.size)

    def enrich(
        self,
        hierarchy: Hierarchy,
        constants: Constants,
        trace: Trace,
        length: np.ndarray,
        directions: Directions,
    ) -> None:
        """Add the temperature corrections that the mixed residuals call for."""
        weights, loads = trace.balances(length)
        states = trace.states[..., : self.size]
        mixed = np.einsum("tbd,tbks->kdts", directions.weights, weights, optimize=True)
        amounts = np.tensordot(mixed, states, 2)
        fields = (amounts.reshape(-1, self.size) @ self.basis).reshape(*amounts.shape[:2], -1)
        capacity, fixed, *varying = fields
        factors = [
            *((factor, capacity) for factor in constants.capacity),
            *((factor, fixed) for factor in constants.conductance),
            *((1.0, field) for field in varying),
        ]
        residual = self.system.loads.T @ np.tensordot(loads, directions.weights, ([0, 1], [0, 1]))
        for term, (factor, field) in zip(self._terms, factors, strict=True):
            residual[term.rows] -= factor * (term.block @ field.T[term.rows])

        def solve(group: np.ndarray) -> np.ndarray:
            shift = np.exp(np.log(directions.shifts[group]).mean())
            return hierarchy.approximate(shift, residual[:, group].copy(), _ITERATIONS).T

        # The slow directions and the fast ones each get a shift, and a core.
        groups = np.array_split(directions.shifts.argsort(), min(2, len(directions.shifts)))
        with ThreadPoolExecutor() as pool:
            fresh = np.vstack(list(pool.map(solve, groups)))
        if not self.include(fresh):
            raise BasisFull("the subspace cannot be improved. Loosen the tolerance.")

    def include(self, vectors: np.ndarray) -> int:
        """Add what is new in some fields, and say how many vectors that took."""
        fresh = self._orthonormal(vectors)
        if len(fresh):
            self._append(fresh)
            self._publish()
        return len(fresh)

    @property
    def loads(self) -> np.ndarray:
        return np.asarray(self.space.terms.loads)[:, : self.size]

    @property
    def projected(self) -> np.ndarray:
        """(term, vector, vector) without padding: capacities, fixed and then varying terms."""
        return np.array([term.projected for term in self._terms])

    @property
    def sketched(self) -> np.ndarray:
        """(term, bucket, vector), likewise."""
        return np.array([term.sketched for term in self._terms])

    @property
    def _terms(self) -> list[_Term]:
        return [term for group in self._groups for term in group]

    def _orthonormal(self, vectors: np.ndarray) -> np.ndarray:
        vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-300)
        for _ in range(2):  # the second pass removes the rounding of the first
            vectors -= (vectors @ self.basis.T) @ self.basis
            strengths, mixes = np.linalg.eigh(vectors @ vectors.T)
            independent = strengths > 1e-12
            mixes, strengths = mixes[:, independent], strengths[independent]
            # Mixing back where possible keeps each vector's shape, whatever the rounding.
            back = mixes if independent.all() else np.eye(len(strengths))
            vectors = back @ (mixes / np.sqrt(strengths)).T @ vectors
        return vectors

    def _append(self, vectors: np.ndarray) -> None:
        size = self.size + len(vectors)
        if size > PADDED_SIZES[-1]:
            raise BasisFull(
                f"{PADDED_SIZES[-1]} basis vectors do not reach the tolerance. "
                "Use the full-order solver, or loosen the tolerance."
            )
        if size > len(self._storage):
            basis, self._storage = self.basis, np.empty((2 * size, self.system.size))
            self._storage[: self.size] = basis
        self._storage[self.size : size] = vectors
        self.size = size
        for term in self._terms:
            term.extend(self.basis, len(vectors))
        self._projections = [
            np.hstack([known, rows @ vectors.T])
            for known, rows in zip(self._projections, self._rows, strict=True)
        ]
        # Any field of the basis peaks at or near a peak of one of its vectors.
        for part in np.array_split(np.arange(self.system.size), _WATCHED_PER_VECTOR // 2):
            if part.size:
                piece = vectors[:, part[0] : part[-1] + 1]
                peaks = part[0] + np.concatenate([piece.argmin(1), piece.argmax(1)])
                self._watched = np.union1d(self._watched, peaks)

    def _publish(self) -> None:
        if self._width < self.size:
            self._width = next(size for size in self._sizes if size >= self.size)
        width = self._width
        self.is_tried = False  # by a march

        def padded(array: np.ndarray, *shape: int) -> np.ndarray:
            extra = [(0, 0)] * (array.ndim - len(shape))
            extra += [(0, n - m) for n, m in zip(shape, array.shape[-len(shape) :], strict=True)]
            return np.pad(array, extra)

        def stacked(part: str, height: int, loads: np.ndarray) -> Terms:
            capacities, fixed, varying = (
                np.reshape(
                    [padded(getattr(t, part), height, width) for t in group], (-1, height, width)
                )
                for group in self._groups
            )
            return Terms(capacities, fixed, varying, loads)

        loads, probes, gauges, self.sensors = (padded(rows, width) for rows in self._projections)
        self.watch = np.vstack([self.sensors, padded(self.basis[:, self._watched].T, width)])
        self.uniform = padded(self._uniform, width)
        sketched = stacked("sketched", BUCKETS, self._sketched_loads)
        self.residual = Residual(sketched, self._bulk_reference)
        terms, idle = stacked("projected", width, loads), 1.0 * (np.arange(width) >= self.size)
        space = Projected(terms, probes, gauges, self.sensors, self.uniform, idle)
        with use_host_device():
            self.space: Projected = jax.device_put(space)
