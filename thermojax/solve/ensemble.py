"""Many runs of one system, of which only some sensors matter. Host side.

They share a compact basis, and their steps end at the corners of their inputs but need not end
at their rows. Halving the steps measures one error, and dropping the last vectors the other.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import count, pairwise
from typing import NamedTuple

import numpy as np

from thermojax.solve.compact import distilled, gather, projected_on
from thermojax.solve.control import SETTLING, check_ceiling, halved, refined
from thermojax.solve.corners import first_steps
from thermojax.solve.full import FullSpace
from thermojax.solve.lanes import (
    LEG,
    Course,
    Track,
    march_courses,
    march_lanes,
    on_cores,
    select_layout,
)
from thermojax.solve.projected import Projected
from thermojax.solve.samples import Samples, Typical
from thermojax.solve.solver import SPACE_SHARE, Solver
from thermojax.solve.stepper import Steps
from thermojax.solve.subspace import BasisFull
from thermojax.solve.system import Duty

# Each size of the basis, and the smaller one that it is checked against.
_SIZES = {16: 12, 24: 20, 32: 28, 48: 40, 64: 52, 96: 80, 144: 120}
_POOL_MARGIN = 60  # the error over a history is many times that of one step
_BASIS_MARGIN = 10
_HALVING_SHARE = 0.75  # of the difference, in which steps and interpolation may partly cancel
_TRIM_SHARE = 1.5  # of the difference between the two sizes
_ROUGH = 200  # times the tolerance
_NEARLY = 0.7  # of the allowed error: a few more steps there cost less than another round
_AIM = 0.7  # of that
_WIDESPREAD = 12  # times the allowed error, which two halvings remove
_MOST_HALVINGS = 6
_SCOUTS = 24  # runs
USUAL_VECTORS = 24  # fewer seldom do for a transient, and each size compiles anew
_STRAIGHT = 1 / 3000  # [1/K]: times the tolerance, the share by which inputs may be straightened


class Job(NamedTuple):
    theta: np.ndarray
    duty: Duty
    rows: np.ndarray  # the times at which the sensors matter


class Answer(NamedTuple):
    sensors: np.ndarray  # (row, sensor)
    times: np.ndarray  # of steps twice as long
    error: float  # [K], at the wanted sensors


class _Compared(NamedTuple):
    """A march, and the same with its steps halved."""

    sensors: np.ndarray  # at the rows, by the finer
    roughly: np.ndarray  # by the coarser
    gap: np.ndarray  # at each coarse step's worst row, or at its end if it has none
    checked: np.ndarray  # the steps that have rows


class Ensemble:
    """Accurate for parameters like `thetas` on duties like `duties`.

    Pointwise nonlinear systems, and those that no small basis suits, are marched at full order.
    """

    def __init__(
        self,
        solver: Solver,
        thetas: Sequence[np.ndarray],
        duties: Sequence[Duty],
        wanted: np.ndarray,
        tolerance: float,
        *,
        runs: int,
        least: int = 0,
    ) -> None:
        self.law, self.wanted, self.tolerance, self.runs = solver.law, wanted, tolerance, runs
        self.ceiling = np.inf  # [°C], past which `resolve` raises SolveError
        self._spaces = _spaces(solver, thetas, duties, wanted, tolerance, least)
        self.space, self._trimmed = next(self._spaces)

    @property
    def size(self) -> int:
        return len(self.space.idle) if isinstance(self.space, Projected) else 0

    def march(self, courses: Sequence[Course]) -> list[Track]:
        return march_courses(self.law, self.space, courses, self.runs)

    def solve(
        self, jobs: Sequence[Job], progress: Callable[[float], object] = float
    ) -> list[Answer]:
        """Within the tolerance at every row."""
        answers: list[Answer] = []
        for some in _manageable(jobs):
            answers += self.resolve(some, check_basis=True)
            progress(len(answers))
        return answers

    def settle(
        self, thetas: np.ndarray, inputs: np.ndarray, progress: Callable[[float], object] = float
    ) -> np.ndarray:
        """(point, sensor) in the steady state that a start from cold reaches, or NaN if none."""
        lengths = np.pad(np.diff(SETTLING), (0, LEG - len(SETTLING) + 1))
        done = count(1)

        def settled(space: Projected | FullSpace, points: np.ndarray) -> np.ndarray:
            layout = select_layout(space, self.runs, len(thetas))
            width = layout.width

            def group(first: int) -> np.ndarray:
                some = points[first : first + width]
                held = inputs[some, None].repeat(LEG, 1)
                steps = Steps(np.tile(lengths, (len(some), 1)), held, held)
                seeds = np.zeros((len(some), 0, thetas.shape[1]))
                values = march_lanes(self.law, space, thetas[some], seeds, steps, layout)
                start, _, end = values[:, len(SETTLING) - 2, :, 0].swapaxes(0, 1)
                with np.errstate(invalid="ignore"):
                    drift = np.abs(end - start)[:, self.wanted].max(1, keepdims=True)
                progress(min(width * next(done), len(thetas)))
                return np.where(drift <= (1 - SPACE_SHARE) * self.tolerance, end, np.nan)

            return np.vstack(on_cores(group, range(0, len(points), width)))

        while True:
            sensors = settled(self.space, np.arange(len(thetas)))
            if self._trimmed is None:
                return sensors
            # A steady state's error is smooth in the inputs, so the extremes and a spread tell.
            order = np.argsort(np.nan_to_num(sensors[:, self.wanted]).sum(1))
            some = order[np.unique(np.linspace(0, len(order) - 1, 256).round().astype(int))]
            gap = np.abs(settled(self._trimmed, some) - sensors[some])[:, self.wanted]
            if _TRIM_SHARE * np.nan_to_num(gap).max() <= SPACE_SHARE * self.tolerance:
                return sensors
            self.space, self._trimmed = next(self._spaces)

    def resolve(self, jobs: Sequence[Job], check_basis: bool = False) -> list[Answer]:
        """Refine each job's steps. Without `check_basis`, the error is only that of the steps."""
        straightness = _STRAIGHT * self.tolerance
        open_ = {i: first_steps(job.duty, straightness) for i, job in enumerate(jobs)}
        histories: list[list[float]] = [[] for _ in jobs]
        unchecked = set(open_) if check_basis else set()
        # The steps get whatever the basis leaves of the tolerance.
        space_errors = np.full(len(jobs), SPACE_SHARE * self.tolerance)
        answers: dict[int, Answer] = {}
        marched: dict[int, Track] = {}
        while open_:
            coarse = {i: _course(jobs[i], times) for i, times in open_.items()}
            halves = [course._replace(times=halved(course.times)) for course in coarse.values()]
            new = [i for i in coarse if i not in marched]
            tracks = self.march([*halves, *(coarse[i] for i in new)])
            fine = dict(zip(coarse, tracks, strict=False))
            marched |= zip(new, tracks[len(coarse) :], strict=True)
            compared = {i: self._compare(jobs[i].rows, marched.pop(i), fine[i]) for i in coarse}
            # The basis shows its error as soon as the steps are roughly right.
            due = [
                i
                for i in unchecked
                if np.abs(compared[i].gap).max() < _ROUGH * self.tolerance
                or len(histories[i]) >= _MOST_HALVINGS
            ]
            errors = self._space_errors(jobs, coarse, compared, due)
            if not np.max(errors, initial=0) <= SPACE_SHARE * self.tolerance:
                self.space, self._trimmed = next(self._spaces)
                continue
            space_errors[due], unchecked = errors, unchecked - set(due)
            for i, (sensors, _, gap, checked) in compared.items():
                allowed = (self.tolerance - space_errors[i]) / _HALVING_SHARE
                excess = np.abs(gap[checked]).max(1) / allowed
                if excess.max() <= 1 and i not in unchecked:
                    error = _HALVING_SHARE * allowed * excess.max() + check_basis * space_errors[i]
                    answers[i] = Answer(sensors, open_.pop(i), error)
                elif _halving_is_best(excess, histories[i]):
                    histories[i].append(excess.max() / _NEARLY)
                    open_[i], marched[i] = fine[i].times, fine[i]
                else:
                    told = 0 * gap[:1], gap, checked, excess / _NEARLY
                    open_[i] = refined(open_[i], *told, histories[i], _AIM)
        return [answers[i] for i in range(len(jobs))]

    def _compare(self, rows: np.ndarray, rough: Track, fine: Track) -> _Compared:
        with np.errstate(invalid="ignore", over="ignore"):
            sensors, roughly = fine.at(rows)[:, 0], rough.at(rows)[:, 0]
            gap = rough.values[:, -1, 0] - fine.values[1::2, -1, 0]
            check_ceiling(rough.values[:, -1, 0], np.abs(gap).max(1), self.ceiling)
            gap = gap[:, self.wanted]
            at_rows = (roughly - sensors)[:, self.wanted]
        step = rough.step_of(rows)
        order = np.lexsort([-np.nan_to_num(np.abs(at_rows).max(1), nan=np.inf), step])
        checked, first = np.unique(step[order], return_index=True)
        gap[checked] = at_rows[order[first]]
        return _Compared(sensors, roughly, gap, checked)

    def _space_errors(
        self,
        jobs: Sequence[Job],
        courses: dict[int, Course],
        compared: dict[int, _Compared],
        due: list[int],
    ) -> list[float]:
        if self._trimmed is None or not due:
            return [0.0] * len(due)
        tracks = march_courses(self.law, self._trimmed, [courses[i] for i in due], self.runs)
        gaps = (
            t.at(jobs[i].rows)[:, 0] - compared[i].roughly for i, t in zip(due, tracks, strict=True)
        )
        return [_TRIM_SHARE * np.abs(gap[:, self.wanted]).max() for gap in gaps]


def _halving_is_best(excess: np.ndarray, history: list[float]) -> bool:
    """It reuses the finer march, and cannot miss errors that arise away from the sensors."""
    worst = excess.max()
    widespread = worst < _WIDESPREAD and np.mean(excess > _NEARLY) > 0.5
    stalled = bool(history) and worst / _NEARLY > history[-1] / 2
    return len(history) < _MOST_HALVINGS and bool(worst <= 1 or widespread or stalled)


def _course(job: Job, times: np.ndarray) -> Course:
    return Course(job.theta, np.zeros((0, len(job.theta))), job.duty, times)


def _manageable(jobs: Sequence[Job], most_rows: int = 1_000_000) -> Iterator[Sequence[Job]]:
    """The first few go ahead, so that too small a basis is found out cheaply."""
    part = np.cumsum([len(job.duty.time) for job in jobs]) // most_rows
    part[_SCOUTS:] += len(jobs) > 4 * _SCOUTS
    edges = np.r_[0, np.flatnonzero(np.diff(part)) + 1, len(jobs)]
    return (jobs[first:last] for first, last in pairwise(edges.tolist()))


def _spaces(
    solver: Solver,
    thetas: Sequence[np.ndarray],
    duties: Sequence[Duty],
    wanted: np.ndarray,
    tolerance: float,
    least: int,
) -> Iterator[tuple[Projected | FullSpace, Projected | None]]:
    """Ever larger spaces, each with the one to check it against."""
    system, allowed = solver.system, SPACE_SHARE * tolerance
    typical = Typical.of(system, solver.law, thetas[0], duties[0])
    if not system.pointwise:
        pool = solver.pool(typical)
        random = np.random.default_rng(pool.size)
        lessons, samples = (Samples.of(system, solver.law, thetas, duties, random) for _ in "ab")
        try:
            gather(pool, solver.hierarchy(typical), lessons, wanted, allowed / _POOL_MARGIN)
        except BasisFull:
            solver.drop_pool()
        else:
            bases, basis = distilled(pool, samples, wanted), np.zeros((0, 0))
            for size, smaller in _SIZES.items():
                while basis.shape[1] < min(smaller, pool.size):
                    basis, error = next(bases)
                if size < least or _BASIS_MARGIN * error > allowed:
                    continue
                trimmed = projected_on(pool, basis, size)
                while basis.shape[1] < min(size, pool.size):
                    basis, error = next(bases)
                yield projected_on(pool, basis, size), trimmed
    yield solver.full_space(typical, tolerance), None
