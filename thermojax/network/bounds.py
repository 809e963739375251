"""The temperature bounds of the maximum principle. NumPy or JAX, as the parameters are.

Without a heat sink, no temperature can fall below both the initial one and those of the
surroundings; without a source, none can rise above them. Finite elements break this beside a
sudden load, where a cell is thicker than heat has yet diffused. Lumping the capacity cures only
linear cells of good shape, and changes results on adequate meshes. Clipping to the bounds holds for
every element, and can only move a value towards the exact one.
"""

import math
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from thermojax.network.law import Network
from thermojax.network.terms import INITIAL, Film, Pin, Radiation, Source

_MARGIN_K = 1e-6  # a temperature that equals its bound keeps its own derivative
_NOTE_THRESHOLD_K = 0.2


class Bounds(NamedTuple):
    """[°C], as columns with a value for each row."""

    lower: Any
    upper: Any

    def select(self, row: int) -> "Bounds":
        return Bounds(self.lower[row], self.upper[row])

    def clip(self, temperatures: Any) -> Any:
        """`temperatures` are (row, location)."""
        return temperatures.clip(self.lower - _MARGIN_K, self.upper + _MARGIN_K)


def compute_bounds(
    network: Network, theta: Any, inputs: Any, knots: Any = None, start: Any = None
) -> Bounds:
    """Return the bounds at some `knots` of a duty's `inputs`, each from the duty up to then.

    Without `knots`, each row of `inputs` is a steady state, and `theta` may have a row for each.
    `start` is a lower and an upper bound in place of the initial temperature.
    """
    xp = theta.__array_namespace__()
    values = {name: theta[..., i, None] for i, name in enumerate(network.parameters)}
    values |= {name: inputs[:, i, None] for i, name in enumerate(network.inputs)}
    surroundings = [
        *(values[film.to] for film in network.of(Film) if film.to not in network.lumps),
        *(values[pin.temperature] for pin in network.of(Pin)),
        *(values[part.ambient] for part in network.of(Radiation)),
    ]
    lower = reduce(xp.minimum, surroundings, xp.full((len(inputs), 1), np.inf))
    upper = reduce(xp.maximum, surroundings, xp.full((len(inputs), 1), -np.inf))
    for source in network.of(Source):
        # The factors that rules derive, such as friction, are never negative.
        amount = math.prod(values.get(name, 1.0) for name in source.amount)
        lower, upper = xp.where(amount < 0, -np.inf, lower), xp.where(amount > 0, np.inf, upper)
    if knots is not None:
        lower, upper = xp.minimum.accumulate(lower)[knots], xp.maximum.accumulate(upper)[knots]
    low, high = [values[INITIAL]] * 2 if start is None else start
    return Bounds(xp.where(lower < low, lower, low), xp.where(upper > high, upper, high))


def describe_clipping(original: np.ndarray, clipped: np.ndarray, tolerance: float) -> list[str]:
    """Return a note if much more was clipped than `tolerance` [K] explains."""
    excess = {"undershoot": clipped - original, "overshoot": original - clipped}
    return [
        f"the mesh is too coarse for this load: an {kind} of {size:.2g} K past the physically "
        "possible temperatures was clipped, and values near it may be as far off. Refine the mesh "
        "where the load is applied."
        for kind, values in excess.items()
        if (size := np.nanmax(values, initial=0)) > _NOTE_THRESHOLD_K + tolerance
    ]
