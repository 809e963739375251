"""Simulated minus measured readings with their derivatives, and the robust loss of those."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

OUTLIER_K = 0.3  # larger misfits count by their size, not by its square


@dataclass(frozen=True, eq=False)
class Misfit:
    """A list entry is a log. A channel that is no temperature is scaled to count like one."""

    errors: list[np.ndarray]  # (row, channel) [K], NaN without a reading
    slopes: list[np.ndarray]  # (row, channel, key) in the unit box, zero without a reading
    index: np.ndarray  # (log, key): the entry of the position that each slope is for
    weights: list[np.ndarray]  # (row, channel), of each error in the loss

    @property
    def size(self) -> int:
        return int(self.index.max()) + 1

    @property
    def flat(self) -> np.ndarray:
        return np.concatenate([errors[np.isfinite(errors)] for errors in self.errors])

    @property
    def mae(self) -> float:
        return float(np.abs(self.flat).mean())

    @property
    def loss(self) -> float:
        """Soft L1: like the sum of squares for small errors [K²]."""
        pairs = zip(self.weights, self.errors, strict=True)
        return 2 * OUTLIER_K**2 * float(sum(np.nansum(w * (1 / softness(e) - 1)) for w, e in pairs))

    def build_jacobian(self) -> np.ndarray:
        """Return the dense derivative of `flat`: (reading, entry)."""
        logs = zip(self.errors, self.slopes, np.eye(self.size)[self.index], strict=True)
        return np.vstack([slopes[np.isfinite(e)] @ selection for e, slopes, selection in logs])

    def gradient(self, pulls: list[np.ndarray]) -> np.ndarray:
        """The slopes, each times its reading's pull, summed."""
        total = np.zeros(self.size)
        for entries, slopes, pull in zip(self.index, self.slopes, pulls, strict=True):
            total[entries] += np.tensordot(np.nan_to_num(pull), slopes, 2)
        return total

    def gram(self, weights: list[np.ndarray] | None = None) -> np.ndarray:
        """JᵀWJ, for weights that broadcast to each log's errors."""
        total = np.zeros((self.size, self.size))
        for log, (entries, slopes) in enumerate(self.blocks()):
            weighted = self.slopes[log] * np.nan_to_num(weights[log] if weights else 1.0)[..., None]
            total[np.ix_(entries, entries)] += slopes.T @ weighted.reshape(slopes.shape)
        return total

    def peaks(self, moves: np.ndarray) -> np.ndarray:
        """The largest change of any reading [K] for each column of moves in the box."""
        changes = (np.abs(slopes @ moves[entries]).max(0) for entries, slopes in self.blocks())
        return np.max(list(changes), axis=0)

    def blocks(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for entries, slopes in zip(self.index, self.slopes, strict=True):
            yield entries, slopes.reshape(-1, len(entries))


def softness(errors: np.ndarray) -> np.ndarray:
    """The weight of each error in the loss's gradient."""
    return 1 / np.hypot(1, errors / OUTLIER_K)
