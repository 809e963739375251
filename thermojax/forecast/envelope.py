"""The conditions that a forecaster was trained on, and how far a duty lies outside them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from thermojax.forecast.scaling import Scaling

_CELLS_PER_WIDTH = 4
_MOST_CELLS = 2000
_MARGIN = 0.25  # of an input's width in the scaling, beyond its range
_NEAR = 1.5  # widths from the nearest trained condition
_STRETCH = 20_000  # conditions at a time


class Envelope(NamedTuple):
    low: np.ndarray  # of each input
    high: np.ndarray
    cells: np.ndarray  # visited conditions but for the ambient, scaled and rounded

    @classmethod
    def of(cls, inputs: np.ndarray, scaling: Scaling) -> "Envelope":
        fineness = float(_CELLS_PER_WIDTH)
        while len(cells := _cells(inputs, scaling, fineness)[0]) > _MOST_CELLS:
            fineness /= 1.3
        return cls(inputs.min(0), inputs.max(0), cells)

    def excess(self, inputs: np.ndarray, scaling: Scaling) -> np.ndarray:
        """By row, in widths: beyond each input's range, and then from all trained conditions."""
        beyond = np.maximum(self.low - inputs, inputs - self.high) / scaling.width
        # A few kelvin of ambient shift everything alike, and are no news.
        beyond -= np.where(scaling.is_ambient, 1, _MARGIN)
        cells, cell_of_row = _cells(inputs, scaling, _CELLS_PER_WIDTH)
        squares, apart = (self.cells**2).sum(1), []
        for part in np.array_split(cells, 1 + len(cells) // _STRETCH):
            nearest = (squares - 2 * part @ self.cells.T).min(1) + (part**2).sum(1)
            apart.append(np.sqrt(np.maximum(nearest, 0)))
        joint = np.concatenate(apart)[cell_of_row] - _NEAR
        return np.maximum(np.column_stack([beyond, joint]), 0)

    def explain(self, inputs: np.ndarray, excess: np.ndarray, names: Sequence[str]) -> list[str]:
        reasons = [
            f"{names[i]} reaches {inputs[excess[:, i].argmax(), i]:.5g}, and was trained from "
            f"{self.low[i]:.5g} to {self.high[i]:.5g}"
            for i in np.flatnonzero(excess[:, :-1].any(0)).tolist()
        ]
        if not reasons and excess.any():
            worst = zip(names, inputs[excess[:, -1].argmax()], strict=True)
            together = ", ".join(f"{name} {value:.5g}" for name, value in worst)
            reasons.append(f"no run came near {together} together")
        return reasons


def _cells(inputs: np.ndarray, scaling: Scaling, fineness: float) -> tuple[np.ndarray, np.ndarray]:
    rounded = np.rint(scaling.inputs(inputs) * (1 - scaling.is_ambient) * fineness) / fineness
    # Rows are told apart by one number each, which sorts many times faster than the rows do.
    key = rounded @ np.exp(np.linspace(0, 1, inputs.shape[1], endpoint=False) * np.pi)
    _, first, cell_of_row = np.unique(key, return_index=True, return_inverse=True)
    return rounded[first], cell_of_row
