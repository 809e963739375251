"""Gaps in time: between a log's rows, and between one channel's values."""

import numpy as np

HOLE_INTERVALS = 10  # a gap of more sample intervals than this is a hole
JUMP_S = 1e-3  # a step change is a ramp this short
_FEWEST_LOGGED_ROWS = 12


def median_interval(time: np.ndarray) -> float:
    return float(np.median(np.diff(time))) if len(time) > 1 else 0.0


def find_holes(time: np.ndarray, least_interval: float = 0.0) -> np.ndarray:
    """The rows that a hole follows.

    The rows of two loggers may come in close pairs. `least_interval` is one logger's own, if known.
    """
    interval = max(median_interval(time), least_interval)
    steps = np.diff(time)
    rows = np.flatnonzero(steps > HOLE_INTERVALS * interval)
    if rows.size and len(time) > _FEWEST_LOGGED_ROWS:
        double_steps = time[2:] - time[:-2]
        interval = max(interval, float(np.median(double_steps)) / 2)
    return rows[steps[rows] > HOLE_INTERVALS * _compute_local_intervals(steps, rows, interval)]


def _compute_local_intervals(steps: np.ndarray, indices: np.ndarray, interval: float) -> np.ndarray:
    """Return the sample interval around each of `steps[indices]`, at least `interval`.

    It is the median of five steps, so three long ones among them mean a slower rate.
    """
    padded = np.pad(steps, 3, constant_values=interval)
    windows = padded[indices[:, None] + np.arange(1, 6)]
    return np.median(windows, axis=1).clip(interval)


def is_sampled(time: np.ndarray) -> bool:
    """Whether the rows come at a logger's rates, and not at a typed duty's corners."""
    if len(time) < _FEWEST_LOGGED_ROWS:
        return False
    steps = np.diff(time) / median_interval(time)
    is_regular = (steps > 0.4) & (steps < 2.5)
    if is_regular.mean() < 0.8:  # the rate may have changed
        is_regular[1:] |= np.abs(np.diff(steps)) < 0.2 * steps[1:]
    return bool(is_regular.mean() >= 0.8)


def bridge(time: np.ndarray, values: np.ndarray) -> np.ndarray:
    """With NaN interpolated, except where it is too far from any value of the channel."""
    empty = np.isnan(values)
    if empty.all() or not empty.any():
        return values
    known, wanted = time[~empty], time[empty]
    after = np.searchsorted(known, wanted)
    interval = median_interval(known) or median_interval(time)
    reach = HOLE_INTERVALS / 2 * _compute_local_intervals(np.diff(known), after - 1, interval)
    padded = np.concatenate([[-np.inf], known, [np.inf]])
    near = np.minimum(wanted - padded[after], padded[after + 1] - wanted) <= reach * (1 + 1e-9)
    filled = values.copy()
    filled[empty] = np.interp(wanted, known, values[~empty])
    filled[np.flatnonzero(empty)[~near]] = np.nan
    return filled


def runs(flags: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first and the last index of each run of True."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return edges[::2], edges[1::2] - 1


def spans_in_words(spans: np.ndarray, most: int = 8) -> str:
    """Of (first, last) times."""
    words = [f"{a:.10g} s" if a == b else f"{a:.10g} to {b:.10g} s" for a, b in spans[:most]]
    return ", ".join(words) + (f" and {len(spans) - most:,} more" if len(spans) > most else "")
