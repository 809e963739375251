"""A short random summary of a residual, whose length estimates the error that it causes.

Each multigrid level turns the residual into the temperature correction that it would make, and
hashes those into a few buckets with random signs, in bands by how fast each row responds. The
sum is linear in the residual, so the basis is sketched once, and every later check costs nothing
that grows with the mesh. Host side.
"""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp

from thermojax.solve.multigrid import Hierarchy

BANDS = 10.0 ** np.arange(4)  # response times, over that of the fastest cells
BUCKETS = 32 * len(BANDS)
_STEADY = 1e-7  # [1/s], a shift that only keeps insulated bodies solvable


class Sketch:
    def __init__(self, hierarchy: Hierarchy) -> None:
        random = np.random.default_rng(0)
        lags = [c / (k + _STEADY * c) for k, c in (grid.sums for grid in hierarchy.grids)]
        self.fastest = float(np.quantile(lags[0], 0.1))  # [s]
        bands = [np.searchsorted(self.fastest * BANDS[1:], lag) for lag in lags]
        self._stages = []  # each maps a level's residual to its buckets and the next level's
        for grid, restrict, band in zip(hierarchy.grids, hierarchy.restricts, bands, strict=False):
            diagonal = (grid.sums[0] + _STEADY * grid.sums[1]) / 2
            hashed = _hashing(random, band, 1 / diagonal)
            self._stages.append(sp.vstack([hashed, restrict], format="csr").tocsc())
        self._last = _hashing(random, bands[-1], 1.0) @ hierarchy.cycle(_STEADY).coarsest

    def on(self, rows: np.ndarray | slice) -> Callable[[np.ndarray], np.ndarray]:
        """The sketch, for blocks of columns that hold only the given rows."""
        *stages, last = [*self._stages, self._last]
        if stages:
            stages[0] = stages[0] if isinstance(rows, slice) else stages[0][:, rows]
        else:
            last = last[:, rows]

        def sketch(block: np.ndarray) -> np.ndarray:
            buckets = np.zeros((BUCKETS, block.shape[1]))
            for stage in stages:
                hashed, block = np.split(stage @ block, [BUCKETS])
                buckets += hashed
            return buckets + last @ block

        return sketch


def _hashing(
    random: np.random.Generator, band: np.ndarray, scale: np.ndarray | float
) -> sp.csr_array:
    size, width = len(band), BUCKETS // len(BANDS)
    # With this weight, a level counts as the square of a gradient does in three dimensions.
    signs = random.choice([-1.0, 1.0], size) * size ** (-1 / 6)
    buckets = width * band + random.permutation(size) % width
    return sp.csr_array((signs * scale, (buckets, np.arange(size))), shape=(BUCKETS, size))
