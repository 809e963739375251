"""The default reference: a regression on lagged inputs, with a smooth kernel term.

The linear part is a sum of first-order thermal responses, and carries the extrapolation. The kernel
part bends it where the data say so. `regression` fits it.
"""

from dataclasses import dataclass

import numpy as np

from thermojax.monitor.features import LagBank
from thermojax.monitor.reference import Expectation, Memory, Operation


@dataclass(frozen=True, eq=False)
class DynamicReference:
    bank: LagBank
    centres: np.ndarray
    weights: np.ndarray  # for `LagBank.columns`
    weight_spread: np.ndarray  # a square root of their covariance
    noise: np.ndarray  # the variance at rest [K²], and its growth with `LagBank.unrest`
    memory_covariance: np.ndarray  # (tau, tau) [K²]: of what each lag holds beyond a guess

    @property
    def standstill_K(self) -> np.ndarray:
        """By lag: what a long standstill adds."""
        return self.weights[1 : 1 + len(self.bank.taus)]

    def expect(self, operation: Operation, memory: Memory) -> tuple[Expectation, Memory]:
        lagged, memory = self.bank.run(operation, memory)
        columns, unknown = self.bank.columns(lagged, self.centres), lagged.unknown
        guessed = 2 * np.sqrt(abs(((unknown @ self.memory_covariance) * unknown).sum(1)))
        standstill = lagged.stopped @ self.standstill_K  # perhaps it ran after all
        # The heat of an unfamiliar stretch stays in each lag for a while after it.
        held = np.sqrt(np.diag(self.memory_covariance)) + 1e-9
        expectation = Expectation(
            columns @ self.weights,
            spread(columns, self.weight_spread, self.noise, self.bank.unrest(lagged)),
            np.maximum(lagged.doubt[:, 0], lagged.doubt[:, 1:] @ held / held.sum()),
            guessed + np.maximum(standstill, 0),
            guessed - np.minimum(standstill, 0),
        )
        return expectation, memory


def spread(
    columns: np.ndarray, weight_spread: np.ndarray, noise: np.ndarray, unrest: np.ndarray
) -> np.ndarray:
    parts = columns @ weight_spread
    return np.sqrt(noise[0] + noise[1] * unrest + np.einsum("ij,ij->i", parts, parts))
