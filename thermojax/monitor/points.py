"""Steady operating points: picking them out of a log, and telling one from another."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from thermojax.logs.drive import HOLE_INTERVALS
from thermojax.logs.read import TIME, Log, numbers, read_log, source
from thermojax.monitor.envelope import are_temperatures
from thermojax.monitor.rows import column_names, usual_interval
from thermojax.runtime.errors import InputError

POINT = "point"
SETTLE_S, WINDOW_S, RECORDINGS = 900.0, 30.0, 3  # the engine paper's
_DRIFT_K = 0.5


def steady_points(
    log: Log,
    targets: Sequence[str] | str,
    inputs: Sequence[str] | str,
    *,
    settle_s: float = SETTLE_S,
    window_s: float = WINDOW_S,
    recordings: int = RECORDINGS,
) -> pd.DataFrame:
    """Averaged recordings from the end of each stretch in which the machine had settled.

    A recording is the mean over `window_s`. It counts if the inputs had been steady for `settle_s`,
    and no temperature moved by over 0.5 K in the last third of that. Inputs are steady within 2% of
    their largest value, or 1 K. The table has `point`, `time_s`, the inputs and the targets.
    """
    if not (0 < settle_s < np.inf and 0 < window_s < np.inf and recordings >= 1):
        raise InputError("the settling time, the window and the recordings must be above 0.")
    log, targets, inputs = read_log(log), column_names(targets), column_names(inputs)
    if not targets or not inputs:
        raise InputError("name at least one target and one input.")
    given, read = (
        np.column_stack([numbers(log, name, may_be_empty=True) for name in names])
        for names in (inputs, targets)
    )
    if not np.isfinite(given).any(0).all():
        raise InputError(f"{source(log)}: one of {', '.join(inputs)} is empty. Leave it out.")
    close = tolerances(are_temperatures(log, inputs), np.nanmax(abs(given), axis=0))
    found = record(log[TIME].to_numpy(), given, read, close, settle_s, window_s, recordings)
    if not len(found):
        raise InputError(
            f"{source(log)}: has no stretch that stays steady for {settle_s:g} s. Give a shorter "
            "settling time, or fewer inputs."
        )
    table = pd.DataFrame(found, columns=[TIME, *inputs, *targets])
    table.insert(0, POINT, group(found[:, 1 : 1 + len(inputs)] / close))
    return table


def tolerances(is_temperature: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """By how much each input may vary within one operating point."""
    return np.where(is_temperature | (sizes == 0), 1.0, 0.02 * sizes)


def record(
    time: np.ndarray,
    inputs: np.ndarray,
    temperatures: np.ndarray,
    close: np.ndarray,
    settle_s: float = SETTLE_S,
    window_s: float = WINDOW_S,
    recordings: int = RECORDINGS,
) -> np.ndarray:
    """Rows of (time, inputs, temperatures)."""
    table = pd.DataFrame(np.column_stack([time, inputs, temperatures]))
    count = inputs.shape[1]
    means = table.groupby((time - time[0]) // window_s).mean()
    means = means.dropna(subset=range(1, 1 + count)).to_numpy()
    hole = HOLE_INTERVALS * max(usual_interval([time]), window_s / 5)
    found = [means[:0]]
    for stretch in np.split(means, _changes(means[:, 0], means[:, 1 : 1 + count] / close, hole)):
        if len(stretch):
            clock, read = stretch[:, 0], stretch[:, 1 + count :]
            earlier = np.maximum(np.searchsorted(clock, clock - settle_s / 3, "right") - 1, 0)
            moving = (abs(read - read[earlier]) > _DRIFT_K).any(1)
            settled = (clock - clock[0] >= settle_s) & ~moving & np.isfinite(read).any(1)
            found.append(stretch[settled][-recordings:])
    return np.vstack(found)


def _changes(time: np.ndarray, inputs: np.ndarray, hole_s: float) -> list[int]:
    """The rows that follow a hole, or are over 1 away from the mean of their stretch so far."""
    starts, total = [0], np.zeros(inputs.shape[1])
    for i, (row, step) in enumerate(zip(inputs, np.diff(time, prepend=time[:1]), strict=True)):
        if i and (step > hole_s or abs(row - total / (i - starts[-1])).max() > 1):
            starts.append(i)
            total[:] = 0
        total += row
    return starts[1:]


def number_points(table: pd.DataFrame, names: Sequence[str], inputs: np.ndarray) -> np.ndarray:
    """The operating point of each recording."""
    return group(inputs / tolerances(are_temperatures(table, names), abs(inputs).max(0)))


def group(inputs: np.ndarray) -> np.ndarray:
    """Each row joins the first earlier row that leads a group and is within 1 of it."""
    points = np.full(len(inputs), -1)
    for number in range(len(inputs)):
        free = np.flatnonzero(points < 0)
        if not free.size:
            break
        points[free[abs(inputs[free] - inputs[free[0]]).max(1) <= 1]] = number
    return points
