"""Smoothed-aggregation multigrid for shift·C + K, and the conjugate gradients that it serves.

The hierarchy is built on the host. The cycle and the iteration use only `@` and arithmetic, on
blocks of columns, so the same lines run on SciPy matrices and on the JAX device.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

_COARSEST = 300  # rows
_STRONG = 0.02  # weaker links, such as a fit or steel against plastic, split aggregates
_DAMPING = 1.6  # of Jacobi scaled by absolute row sums; anything below 2 converges


class Level(NamedTuple):
    matrix: Any
    smoother: Any  # (row, 1)
    prolong: Any
    restrict: Any


class Cycle(NamedTuple):
    """One V-cycle: a symmetric positive definite approximation of the inverse."""

    levels: Sequence[Level]
    coarsest: Any  # the last level's inverse

    def __call__(self, residual: Any, depth: int = 0) -> Any:
        if depth == len(self.levels):
            return self.coarsest @ residual
        matrix, smoother, prolong, restrict = self.levels[depth]
        x = smoother * residual
        x += prolong @ self(restrict @ (residual - matrix @ x), depth + 1)
        x += smoother * (residual - matrix @ x)
        return x


class Krylov(NamedTuple):
    """Conjugate gradients for a block of independent columns."""

    update: Any  # what the last iteration added to the solution
    residual: Any
    direction: Any
    energy: Any

    @classmethod
    def start(cls, residual: Any) -> "Krylov":
        return cls(0 * residual, residual, 0 * residual, 1 + 0 * residual[0])

    def iterate(self, apply: Callable[[Any], Any], cycle: Cycle) -> "Krylov":
        smoothed = cycle(self.residual)
        energy = _column_dot(self.residual, smoothed)
        direction = smoothed + _ratio(energy, self.energy) * self.direction
        image = apply(direction)
        length = _ratio(energy, _column_dot(direction, image))
        return Krylov(length * direction, self.residual - length * image, direction, energy)


def _column_dot(a: Any, b: Any) -> Any:
    return a.__array_namespace__().einsum("ij,ij->j", a, b)


def _ratio(a: Any, b: Any) -> Any:
    return a / (b + (b == 0))  # a column that is already solved gives 0/0


@dataclass(frozen=True, eq=False)
class Grid:
    """One level's conductance and capacity on a shared pattern, ready for any shift."""

    both: sp.csr_array  # K + iC
    sums: tuple[np.ndarray, np.ndarray]  # absolute row sums of K and of C

    @classmethod
    def of(cls, both: sp.csr_array) -> "Grid":
        ones = np.ones(both.shape[0])
        parts = both.data.real, both.data.imag
        conductance, capacity = (_with_data(both, np.abs(part)) @ ones for part in parts)
        return cls(both, (conductance, capacity))

    def matrix(self, shift: float) -> sp.csr_array:
        return _with_data(self.both, self.both.data.real + shift * self.both.data.imag)


def smoother(absolute_row_sums: Any) -> Any:
    return (_DAMPING / absolute_row_sums)[:, None]


class Hierarchy:
    def __init__(self, capacity: sp.csr_array, conductance: sp.csr_array, lumped: int) -> None:
        self.grids = [Grid.of(conductance + 1j * capacity)]
        self.prolongs: list[sp.csr_array] = []
        self.restricts: list[sp.csr_array] = []
        while (size := self.grids[-1].both.shape[0]) > _COARSEST + lumped:
            prolong = _prolongator(self.grids[-1], lumped)
            if prolong.shape[1] > 0.8 * size:  # many loose bodies, of one row each
                break
            self.prolongs.append(prolong)
            self.restricts.append(prolong.T.tocsr())
            self.grids.append(Grid.of(self.restricts[-1] @ (self.grids[-1].both @ prolong)))

    def cycle(self, shift: float) -> Cycle:
        levels = [
            Level(
                grid.matrix(shift), smoother(grid.sums[0] + shift * grid.sums[1]), prolong, restrict
            )
            for grid, prolong, restrict in zip(
                self.grids, self.prolongs, self.restricts, strict=False
            )
        ]
        return Cycle(levels, np.linalg.inv(self.grids[-1].matrix(shift).toarray()))

    def approximate(
        self, shift: float, heat: np.ndarray, iterations: int, matrix: sp.csr_array | None = None
    ) -> np.ndarray:
        """A few iterations towards (shift·C + K)⁻¹ heat, or the same for a matrix like that one."""
        cycle = self.cycle(shift)
        if not cycle.levels:
            return cycle(heat) if matrix is None else np.linalg.solve(matrix.toarray(), heat)
        apply = (cycle.levels[0].matrix if matrix is None else matrix).dot
        krylov, solution = Krylov.start(heat), np.zeros_like(heat)
        for _ in range(iterations):
            krylov = krylov.iterate(apply, cycle)
            solution += krylov.update
        return solution


def _with_data(matrix: sp.csr_array, data: np.ndarray) -> sp.csr_array:
    return sp.csr_array((data, matrix.indices, matrix.indptr), shape=matrix.shape)


def _prolongator(grid: Grid, lumped: int) -> sp.csr_array:
    """Lumped rows pass through every level: aggregated, their long rows would fill it."""
    from pyamg.aggregation import standard_aggregation
    from pyamg.strength import symmetric_strength_of_connection

    size = grid.both.shape[0] - lumped
    matrix = grid.matrix(0.0)[:size, :size] if lumped else grid.matrix(0.0)
    groups = standard_aggregation(symmetric_strength_of_connection(matrix, _STRONG))[0].tocsr()
    alone = np.diff(groups.indptr) == 0
    label = np.empty(size, np.int32)
    label[~alone] = groups.indices
    label[alone] = groups.indices.max(initial=-1) + 1 + np.arange(alone.sum())
    constant = sp.csr_array((np.ones(size), label, np.arange(size + 1, dtype=np.int32)))
    # One Jacobi sweep smooths the aggregates. Taking out the row sums keeps constants exact.
    weight = 1.5 / (grid.sums[0][:size] + 1e-9 * grid.sums[1][:size])
    swept = matrix @ constant
    swept.data *= -np.repeat(weight, np.diff(swept.indptr))
    prolong = _with_data(constant, 1 + weight * (matrix @ np.ones(size))) + swept
    return sp.block_diag([prolong, sp.eye_array(lumped)], format="csr") if lumped else prolong
