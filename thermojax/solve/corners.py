"""The knots of a duty at which its inputs really turn. Host side."""

import numpy as np

from thermojax.solve.system import Duty


def corners(duty: Duty, straightness: float) -> np.ndarray:
    """Knots between which no input strays from a line by over `straightness` of its size."""
    time, inputs = duty
    scaled = inputs / (np.abs(inputs).max(0) + 1e-300)
    share = ((time[1:-1] - time[:-2]) / (time[2:] - time[:-2]))[:, None]
    bend = np.abs(scaled[1:-1] - scaled[:-2] - share * (scaled[2:] - scaled[:-2])).max(1)
    kept = np.flatnonzero(np.r_[True, bend > straightness, True])
    while True:  # a gentle curve bends too little at any one knot
        stray = np.abs(Duty(time[kept], scaled[kept]).at(time) - scaled).max(1)
        worst = np.maximum.reduceat(stray, kept[:-1])
        if worst.max() <= straightness:
            return kept
        peaks = (stray > straightness) & (
            stray == np.repeat(np.r_[worst, 0], np.r_[np.diff(kept), 1])
        )
        middles = ((kept[:-1] + kept[1:]) // 2)[worst > straightness]
        kept = np.unique(np.r_[kept, middles, np.flatnonzero(peaks)])


def first_steps(duty: Duty, straightness: float) -> np.ndarray:
    """The corners' times, and after each a few more, ever further apart as its transient dies."""
    kept = corners(duty, straightness)
    reach = 2 ** np.arange(1, 1 + int(np.diff(kept).max()).bit_length())
    inside = 1.4 * reach < np.diff(kept)[:, None]
    return duty.time[np.union1d(kept, (kept[:-1, None] + reach)[inside])]
