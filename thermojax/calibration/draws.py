"""Parameters drawn from a fit's spread, such that each draw still follows the logs."""

import numpy as np

from thermojax.calibration.identifiability import RESOLUTION_K
from thermojax.calibration.search import Found

_HALVINGS = 6
_TRIES = 200  # times the draws that are wanted
_EDGE = 0.002  # of the box


def straight_axes(found: Found) -> np.ndarray:
    """(entry, axis): the covariance's axes, each cut short where the model stops being linear.

    Values that trade off lie along a curved valley, which a normal distribution would leave.
    """
    position, index = found.position, found.unknowns.index
    free = np.flatnonzero(~found.idle & (np.minimum(position, 1 - position) > _EDGE))
    precision = np.linalg.inv(found.covariance)[np.ix_(free, free)]  # with the others held
    sizes, directions = np.linalg.eigh(precision)
    axes = np.zeros((len(position), len(free)))
    axes[free] = directions / np.sqrt(sizes)
    allowed = max(RESOLUTION_K, float(np.sqrt(np.mean(found.misfit.flat**2))))
    counted = np.isfinite(np.vstack(found.misfit.errors)) * found.scales
    centre = np.vstack(found.surrogate.roughly(position[index][None])[0])
    room = np.minimum(position, 1 - position)[free, None].clip(0.05)
    axes[free] /= np.maximum(1, (np.abs(axes[free]) / room).max(0, initial=0))
    bent = np.arange(len(free))
    for _ in range(_HALVINGS):
        if not bent.size:
            break
        ends = position + 2 * np.vstack([axes.T[bent], -axes.T[bent]])
        tables = np.array([np.vstack(t) for t in found.surrogate.roughly(ends[:, index])])
        bend = (tables.reshape(2, len(bent), *centre.shape).mean(0) - centre) * counted
        bent = bent[~(np.sqrt((bend**2).sum((1, 2)) / (counted > 0).sum()) <= allowed)]
        axes[:, bent] /= 2
    return axes


def draw(found: Found, axes: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """(draw, key), in the bounds. Values that are per run are those of a run picked at random."""
    position, unknowns = found.position, found.unknowns
    places = np.zeros((0, len(unknowns.keys)))
    for attempt in range(_TRIES):
        moved = position + random.normal(size=(count, axes.shape[1])) @ axes.T
        entries = unknowns.index[random.integers(len(unknowns.logs), size=count)]
        new = np.take_along_axis(moved, entries, axis=1)
        inside = ((new >= 0) & (new <= 1)).all(1) | (attempt == _TRIES - 1)
        places = np.vstack([places, new[inside]])
        if len(places) >= count:
            break
    return unknowns.value(places[:count])
