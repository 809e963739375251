"""Step control: subdivide the duty's intervals until halving every step changes little. Host side.

Comparing two whole marches measures the global error, so nothing is assumed about how local
errors add up. Steps end at every knot, so none crosses a corner of the inputs.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from thermojax.runtime.errors import SolveError
from thermojax.solve.stepper import Trace
from thermojax.solve.system import Duty

# Shares of the difference between the marches. At second order they are 1/3 and 4/3.
FINE_SHARE, COARSE_SHARE = 0.5, 1.5
SETTLING = np.append(0, np.geomspace(0.1, 1e10, 28))  # [s], steps that end in the steady state
_MAX_ROUNDS = 25
_MAX_STEPS = 500_000  # in one march, beyond a few for each row
_MOST_PIECES = 8
_ROUGH = 30  # times the allowed errors, while the steps are still far off
_SURE = 5  # times the difference between the marches
_AIM = 0.8  # of the allowed error, so that one more round is usually enough


class Run(NamedTuple):
    times: np.ndarray
    state: np.ndarray  # at the end
    trace: Trace
    error: float  # [K], of the space


class Marcher(Protocol):
    @property
    def duty(self) -> Duty: ...

    def initial(self) -> np.ndarray: ...

    @property
    def allowed(self) -> float:
        """[K], for the error of the space."""

    @property
    def ceiling(self) -> float:
        """[°C], past which the march is given up."""

    def run(self, state: np.ndarray, times: np.ndarray) -> Run: ...

    def run_later(self, state: np.ndarray, times: np.ndarray) -> Callable[[], Run]:
        """A `run` in the space as it will be when that is called. It may begin at once."""

    def run_within(
        self, state: np.ndarray, times: np.ndarray, knots: np.ndarray, allowed: float
    ) -> Run:
        """Also improve the space until its error at the knots is `allowed`."""

    def sensors(self, seen: np.ndarray) -> np.ndarray: ...

    def kelvin(self, seen: np.ndarray) -> np.ndarray:
        """Temperatures at the sensors, then at the nodes where errors show."""


class Resolved(NamedTuple):
    coarse: Run
    fine: Run
    difference: float  # [K], the largest at any knot


def halved(times: np.ndarray) -> np.ndarray:
    return subdivided(times, np.full(len(times) - 1, 2))


def subdivided(times: np.ndarray, pieces: np.ndarray) -> np.ndarray:
    position = np.concatenate([[0], pieces.cumsum()])
    return np.interp(np.arange(position[-1] + 1), position, times)


def resolve(
    marcher: Marcher,
    states: tuple[np.ndarray, np.ndarray],
    knots: np.ndarray,
    times: np.ndarray,
    allowed: float,
    allowed_at_end: float,
) -> Resolved:
    """Refine `times` until the marches from the coarse and the fine state agree at the knots."""
    limits = np.append(np.full(len(knots) - 2, allowed), allowed_at_end)
    history: list[float] = []
    rough = True  # steps that are far too long would teach the space their own ringing
    while True:
        coarse_run = marcher.run_later(states[0], times)
        fine = marcher.run_within(
            states[1], halved(times), knots, marcher.allowed * (_ROUGH if rough else 1)
        )
        coarse = coarse_run()
        with np.errstate(invalid="ignore", over="ignore"):
            gap = marcher.kelvin(coarse.trace.seen - fine.trace.seen[1::2])
        sizes = np.abs(gap).max(1)
        at_knots = np.searchsorted(times, knots[1:]) - 1
        with np.errstate(invalid="ignore", over="ignore"):
            check_ceiling(marcher.sensors(coarse.trace.seen), sizes, marcher.ceiling)
        excess = sizes[at_knots] / limits
        rough = rough and not excess.max() < _ROUGH
        if excess.max() <= 1 and fine.error <= marcher.allowed:
            return Resolved(coarse, fine, float(sizes[at_knots].max()))
        if excess.max() <= 1:
            continue

        inherited = marcher.kelvin(coarse.trace.states[:1, 0] - fine.trace.states[:1, 0])
        times = refined(times, inherited, gap, at_knots, excess, history)


def check_ceiling(sensors: np.ndarray, gaps: np.ndarray | float, ceiling: float) -> None:
    """A step that is far too long may overshoot, so `sensors` must exceed `ceiling` by far more
    than the `gaps` between the two marches."""
    if (sensors.max(-1, initial=0) - _SURE * gaps > ceiling).any():
        raise SolveError(
            f"the model passes {ceiling:g} °C, and would melt. "
            "Check the inputs and the case's values for a wrong unit."
        )


def refined(
    times: np.ndarray,
    inherited: np.ndarray,
    gap: np.ndarray,
    checked: np.ndarray,
    excess: np.ndarray,
    history: list[float],
    aim: float = _AIM,
) -> np.ndarray:
    """Split the steps that are to blame for an `excess` over 1 after the `checked` ones.

    `gap` is the difference between the two marches after each step, and `inherited` before all.
    `history` collects the worst excess of each round.
    """
    sound = np.abs(gap).max(1) < 1e100
    worst, failing = checked[excess.argmax()], checked[excess > 1]
    history.append(excess.max())
    if sound.all() and len(history) > 1 and _AIM * history[-2] < history[-1] < history[-2] / _AIM:
        pieces = 1 + (np.arange(len(gap)) <= failing[-1])  # the cause is out of sight
    elif sound.all():
        aim = max(aim * _AIM ** (len(history) - 1), 0.2)  # an earlier aim was too mild
        pieces = _pieces(inherited, gap, failing, excess[excess > 1] / aim)
    else:  # a step so long that it broke down
        worst, pieces = np.argmin(sound), np.ones(len(gap), int)
        pieces[max(worst - 1, 0) : worst + 1] = _MOST_PIECES
    finer = subdivided(times, pieces)
    if (
        len(history) > _MAX_ROUNDS
        or pieces.sum() > _MAX_STEPS + 4 * len(checked)
        or (np.diff(finer) < 1e-14 * np.abs(finer[1:]).clip(times[-1])).any()
    ):
        raise SolveError(
            f"the solve does not converge {times[worst + 1]:.6g} s into the run, however short the "
            "steps. Check the inputs there and the case's values for a wrong unit, or loosen the "
            "tolerance."
        )
    return finer


def _pieces(
    inherited: np.ndarray, gap: np.ndarray, failing: np.ndarray, excess: np.ndarray
) -> np.ndarray:
    """How to split each step, so that the errors after the failing ones fall by their excess.

    Each step is taken to keep a share of the last one's error and to add its own, which falls
    with the square of the pieces. Those that add most to a failure are split first.
    """
    before = np.vstack([inherited, gap[:-1]])
    kept = np.einsum("tn,tn->t", before, gap) / (np.einsum("tn,tn->t", before, before) + 1e-300)
    added = np.log(np.abs(gap - kept.clip(0, 1)[:, None] * before).max(1) + 1e-300)
    decay = np.log(kept.clip(0.5, 1)).cumsum()  # a slow error may hide behind a fast one
    at_failure = np.full(len(gap), -np.inf)
    at_failure[failing] = decay[failing]
    blame = added + np.maximum.accumulate(at_failure[::-1])[::-1] - decay

    def log_errors(pieces: np.ndarray | int) -> np.ndarray:
        return np.logaddexp.accumulate(added - decay - 2 * np.log(pieces))[failing]

    wanted = log_errors(1) - np.log(excess)
    for level in blame.max() - 0.3 * np.arange(1, 60):
        pieces = np.ceil(np.exp((blame - level) / 2)).clip(1)
        if (log_errors(pieces) <= wanted).all():
            break
    return pieces.clip(max=_MOST_PIECES).astype(int)
