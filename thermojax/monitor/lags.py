"""A first-order lag, exact for any spacing of the rows and able to go on from a stored state."""

import numpy as np


def lag(
    steps: np.ndarray, begins: np.ndarray, ends: np.ndarray, state: np.ndarray, tau: float
) -> np.ndarray:
    """Solve tau z' + z = u for each column, with u linear over each step.

    Parameters
    ----------
    steps : The time from the previous row to each row [s]. An infinite one starts z at u.
    begins, ends : u at the two ends of each step, by (row, column).
    state : z at the row before the first.
    """
    spans = steps / tau
    kept, mean_kept = np.exp(-spans), -np.expm1(-spans) / spans
    lagged = np.ascontiguousarray((1 - mean_kept) * ends.T + (mean_kept - kept) * begins.T)
    lagged[:, 0] += kept[0] * state
    # z[i] += kept[i] z[i - 1], by reaching twice as far back in each pass until nothing is left.
    reach = 1
    while reach < len(kept) and kept[reach:].max() > 1e-17:
        lagged[:, reach:] += kept[reach:] * lagged[:, :-reach]
        kept[reach:] *= kept[:-reach]
        reach *= 2
    return lagged.T
