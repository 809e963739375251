"""A long duty, resolved a window at a time so that memory stays bounded. Host side.

Windows hold whole cycles of a repeating duty. One that resembles the last starts from the last's
steps. One that equals it, and starts from the same state, has the same answer and is not marched.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from thermojax.solve.control import Marcher, Resolved, resolve
from thermojax.solve.system import Duty

_WINDOW = 96  # knots, unless one cycle is longer; a sharp event is refined in its window alone
SHORT_DUTY = 1024  # knots; no cycle is looked for
_LONGEST_CYCLE, _MOST_CANDIDATES = 4096, 200
_SIMILAR, _EQUAL = 0.02, 1e-12  # relative
_DRIFT_SHARE = 0.02  # of the allowed error, for all that repeating a window may leave out


class _Done(NamedTuple):
    span: slice
    window: Resolved
    drift: float  # [K], from its start to its end


def spans(knots: int, length: int, ends: Sequence[int] | np.ndarray = ()) -> list[slice]:
    """Consecutive stretches of knots, each sharing its last with the next."""
    edges = np.unique(np.r_[0:knots:length, ends, knots - 1].astype(int)).tolist()
    return [slice(first, last + 1) for first, last in pairwise(edges)]


def between(times: np.ndarray, knots: np.ndarray) -> np.ndarray:
    first, last = np.searchsorted(times, knots[[0, -1]])
    return times[first : last + 1]


def resolved_windows(
    marcher: Marcher, times: np.ndarray, allowed: float, ends: Sequence[int] | np.ndarray = ()
) -> Iterator[Resolved]:
    """Refine `times` until halving the steps changes no knot by more than `allowed`."""
    duty, cycle = marcher.duty, _cycle(marcher.duty)
    todo = spans(len(duty.time), cycle * max(1, _WINDOW // cycle), ends)
    states, last = (marcher.initial(), marcher.initial()), None
    for remaining, span in zip(range(len(todo), 0, -1), todo, strict=True):
        knots = duty.time[span]
        part = between(times, knots)
        if last and len(part) == len(knots) and _alike(duty, last.span, span, _SIMILAR):
            moved = [_moved(run.times, duty.time[last.span], knots) for run in last.window[:2]]
            part = moved[0]
            # The drift of a window cannot grow, so this bounds all that repeating leaves out.
            omitted = last.drift * remaining
            if omitted <= _DRIFT_SHARE * allowed and _alike(duty, last.span, span, _EQUAL):
                coarse, fine, difference = last.window
                runs = coarse._replace(times=moved[0]), fine._replace(times=moved[1])
                yield Resolved(*runs, difference + 2 * omitted)
                continue
        # A window cannot undo the error that it inherits, so each leaves room for the next.
        limit = (1 - 2 * _DRIFT_SHARE) * allowed
        window = resolve(marcher, states, knots, part, limit, limit * (0.9 if remaining > 1 else 1))
        states = window.coarse.state, window.fine.state
        change = window.fine.trace.seen[-1] - window.fine.trace.states[0, 0]
        last = _Done(span, window, float(np.abs(marcher.kelvin(change)).max()))
        yield window


def _cycle(duty: Duty) -> int:
    """The fewest knots after which the end of the duty repeats, or 1."""
    count = len(duty.time)
    if count <= SHORT_DUTY:
        return 1
    longest = min(_LONGEST_CYCLE, count // 3)
    rows = np.column_stack([np.diff(duty.time[-longest - 1 :]), duty.inputs[-longest:]])[::-1]
    recurs = (np.abs(rows - rows[0]) <= _SIMILAR * np.abs(rows).max(0)).all(1)
    ending = slice(count - longest, count)
    for length in np.flatnonzero(recurs)[1:_MOST_CANDIDATES].tolist():
        if _alike(duty, ending, slice(ending.start - length, count - length), _SIMILAR):
            return length
    return 1


def _alike(duty: Duty, one: slice, other: slice, within: float) -> bool:
    times, inputs = ((column[one], column[other]) for column in duty)
    if len(times[0]) != len(times[1]):
        return False
    lengths, rounding = np.diff(times), 8 * np.spacing(duty.time[-1])
    return bool(
        (np.abs(lengths[0] - lengths[1]) <= within * lengths[0] + rounding).all()
        and (np.abs(inputs[0] - inputs[1]) <= within * np.abs(inputs[0]).max(0)).all()
    )


def _moved(times: np.ndarray, knots: np.ndarray, new_knots: np.ndarray) -> np.ndarray:
    """The same subdivision, of other knots."""
    numbers = np.arange(len(knots))
    return np.interp(np.interp(times, knots, numbers), numbers, new_knots)
