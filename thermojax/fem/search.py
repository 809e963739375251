"""Which of many points lie in which of many boxes, on grids. Host side.

Coordinates are (axis, item). A k-d tree takes several times longer, and is slow to import.
"""

from collections.abc import Iterator
from itertools import product

import numpy as np

_STRIDES = np.array([1, 73_856_093, 19_349_663])  # scatter a grid's voxels over a table
_BATCH = 2**18  # pairs


def bounds(axes: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The lowest and highest coordinates of each row's nodes."""
    corners = axes.take(rows.T, 1)
    return corners.min(1), corners.max(1)


def meeting(
    low: np.ndarray, high: np.ndarray, other_low: np.ndarray, other_high: np.ndarray
) -> np.ndarray:
    """The boxes that meet the one box round all the others."""
    ends = other_low.min(1, initial=np.inf), other_high.max(1, initial=-np.inf)
    return np.flatnonzero(((high >= ends[0][:, None]) & (low <= ends[1][:, None])).all(0))


def boxed(
    points: np.ndarray, low: np.ndarray, high: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Batches of a point's number and the number of a box that holds it."""
    near = meeting(low, high, points, points)
    # Boxes of one size go on one grid, where each covers at most two voxels an axis.
    levels = np.frexp((high.take(near, 1) - low.take(near, 1)).max(0))[1]
    for level in np.unique(levels).tolist():
        boxes = near[levels == level]
        for point, box in _on_grid(points, low.take(boxes, 1), high.take(boxes, 1), 2.0**level):
            box = boxes[box]
            for axis, start, end in zip(points, low, high, strict=True):
                place = axis.take(point)
                within = np.flatnonzero((start.take(box) <= place) & (place <= end.take(box)))
                point, box = point.take(within), box.take(within)
            yield point, box


def _on_grid(
    points: np.ndarray, low: np.ndarray, high: np.ndarray, step: float
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    strides, size = _STRIDES[: len(points)], 4 << max(points.shape[1], low.shape[1]).bit_length()
    voxel, first, last = (np.floor(x / step).astype(np.int64) for x in (points, low, high))
    slots = (strides @ voxel) & (size - 1)
    offsets = np.array(list(product((0, 1), repeat=len(points))))
    reached = (offsets @ (first == last).astype(np.int8)) == 0
    covered = ((offsets @ strides)[:, None] + strides @ first) & (size - 1)
    is_covered = np.zeros(size, bool)
    is_covered[covered[reached]] = True
    order = np.flatnonzero(is_covered[slots])
    order = order[slots[order].argsort()]
    counts = np.bincount(slots[order], minlength=size)
    corner, box = np.nonzero(reached & (counts[covered] > 0))
    slots = covered[corner, box]
    starts, counts = (counts.cumsum() - counts)[slots], counts[slots]
    cuts = counts.cumsum().searchsorted(np.arange(_BATCH, counts.sum(), _BATCH))
    for part in np.split(np.arange(len(box)), cuts):
        each = counts[part]
        runs = np.arange(each.sum()) + (starts[part] - each.cumsum() + each).repeat(each)
        yield order[runs], box[part].repeat(each)
