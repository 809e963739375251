"""A duty typed as steps with a repeat count, written out as a log."""

from collections.abc import Mapping, Sequence
from numbers import Real

import numpy as np
import pandas as pd

from thermojax.logs.drive import JUMP_S
from thermojax.logs.record import MAX_ROWS, TIME, Record
from thermojax.runtime.errors import InputError
from thermojax.runtime.tracing import reject_tracers

DURATION = "duration_s"
MAX_STEPS = 100_000
MAX_REPEATS = 10_000_000

Step = Mapping[str, float | Sequence[float]]


@reject_tracers
def duty_cycle(
    steps: Sequence[Step],
    repeat: int = 1,
    *,
    lead_in: Sequence[Step] = (),
    interval_s: float | None = None,
) -> pd.DataFrame:
    """A log that runs `lead_in` once and then `steps`, `repeat` times.

    A step gives `duration_s` and its inputs: a number is held, a pair is ramped, and an input
    that is left out keeps its last value. There is a row at each step's end, a row just after
    each jump, and with `interval_s` at least one that often.

    >>> duty_cycle([{"duration_s": 6, "rpm": [0, 900]}, {"duration_s": 4, "rpm": [900, 0]}], 2)
       time_s    rpm
    0     0.0    0.0
    1     6.0  900.0
    2    10.0    0.0
    3    16.0  900.0
    4    20.0    0.0
    """
    if not steps or repeat < 1 or repeat % 1 or not (interval_s is None or interval_s > 0):
        raise InputError(
            "the duty needs a step, a whole repeat from 1 up, and any interval_s above 0."
        )
    for count, limit, what in (
        (len(lead_in) + len(steps), MAX_STEPS, "steps"),
        (repeat, MAX_REPEATS, "repeats"),
    ):
        if count > limit:
            raise InputError(f"the duty has {count:,} {what}; the limit is {limit:,}. Shorten it.")
    opening, repeat = [*lead_in, *steps], int(repeat)
    names = [name for name in opening[0] if name != DURATION]
    for number, step in enumerate(opening, start=1):
        duration = step.get(DURATION)
        if not isinstance(duration, Real) or not 0 < float(duration) < np.inf:
            raise InputError(f"step {number} of the duty needs a {DURATION} above zero.")
        if any(np.shape(value) not in ((), (2,)) for value in step.values()):
            raise InputError(
                f"step {number} of the duty must give each input as a number to hold, or as a "
                "[from, to] pair to ramp."
            )
        if late := [name for name in step if name not in (DURATION, *names)]:
            raise InputError(
                f"step {number} of the duty sets {late[0]!r}, but the first step does not. "
                "Give every input in the first step."
            )
    if interval_s:
        lead_rows, cycle_rows = (
            sum(np.ceil(np.array(step[DURATION]) / interval_s) for step in part)
            for part in (lead_in, steps)
        )
        _limit(lead_rows + repeat * cycle_rows)

    start = np.array([0, *(np.ravel(opening[0][name])[0] for name in names)], float)
    first = _rows(opening, names, start, interval_s)
    # Only from the second pass on is every pass alike: the first inherits from the lead-in.
    later = _rows(steps, names, np.append(0, first[-1, 1:]), interval_s)
    _limit(len(first) + (repeat - 1) * len(later))
    repeats = np.tile(later, (repeat - 1, 1))
    repeats[:, 0] += first[-1, 0] + np.repeat(np.arange(repeat - 1) * later[-1, 0], len(later))
    log = pd.DataFrame(np.vstack([start, first, repeats]), columns=[TIME, *names])
    log.attrs = {"source": "the duty", "record": Record({}, typed=True)}
    return log


def _limit(rows: float) -> None:
    if rows > MAX_ROWS:
        raise InputError(
            f"the duty would have {rows:,.0f} rows; the limit is {MAX_ROWS:,}. "
            "Lower its repeat, or raise its interval_s."
        )


def _rows(
    steps: Sequence[Step], names: list[str], last: np.ndarray, interval: float | None
) -> np.ndarray:
    """The rows that follow the row `last`, each as time and inputs."""
    blocks = []
    for step in steps:
        duration = float(np.array(step[DURATION]))
        values = [np.ravel(step.get(name, now)) for name, now in zip(names, last[1:], strict=True)]
        begin = np.array([last[0], *(value[0] for value in values)])
        end = np.array([last[0] + duration, *(value[-1] for value in values)])
        pieces = int(np.ceil(duration / interval - 1e-9)) if interval else 1
        shares = np.arange(1, pieces + 1) / pieces
        if (begin != last).any():
            shares = np.append(min(JUMP_S / duration, shares[0] / 10), shares)
        block = begin + shares[:, None] * (end - begin)
        block[-1] = last = end
        blocks.append(block)
    return np.vstack(blocks)
