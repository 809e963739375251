"""Host loops that feed a duty to the compiled march, a fixed number of steps at a time."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from thermojax.solve.control import Run
from thermojax.solve.estimate import Averages, main_directions, subspace_errors
from thermojax.solve.full import FullSpace
from thermojax.solve.multigrid import Hierarchy
from thermojax.solve.scope import for_thread, use_host_device
from thermojax.solve.stepper import Space, Steps, Trace, march
from thermojax.solve.subspace import Subspace
from thermojax.solve.system import Constants, Duty, Law

_LESSON_STEPS, _CHUNK = 200, 256


def _march(
    marcher: "SubspaceMarcher | FullMarcher",
    space: Space,
    chunk: int,
    state: Any,
    times: np.ndarray,
) -> tuple[np.ndarray, Trace]:
    """A chunk has one shape whatever the duty's length, so a new length compiles nothing."""
    count = len(times) - 1
    steps = Steps.between(times, marcher.duty, -(-count // chunk) * chunk)
    traces = []
    with nullcontext() if isinstance(space, FullSpace) else use_host_device():
        for start in range(0, count, chunk):
            part = Steps(*(column[start : start + chunk] for column in steps))
            state, trace = march(marcher.law, space, marcher.theta, state, part)
            traces.append(trace)
    return np.asarray(state), Trace(
        *(np.concatenate(rows)[:count] for rows in zip(*traces, strict=True))
    )


@dataclass
class SubspaceMarcher:
    law: Law
    theta: np.ndarray
    constants: Constants
    duty: Duty
    subspace: Subspace
    hierarchy: Callable[[], Hierarchy]  # called only if the basis has to grow
    allowed: float
    start: np.ndarray | None = None  # every row's temperature, in place of a uniform one
    ceiling: float = np.inf

    def initial(self) -> np.ndarray:
        if self.start is None:
            return float(self.constants.initial) * self.subspace.uniform
        self.subspace.include(self.start[None])
        return self.subspace.fit(self.subspace.basis @ self.start)

    def run(self, state: np.ndarray, times: np.ndarray) -> Run:
        end, trace = _march(self, self.subspace.space, _CHUNK, self.subspace.fit(state), times)
        self.subspace.marched(len(times))
        return Run(times, end, trace, np.nan)

    def run_later(self, state: np.ndarray, times: np.ndarray) -> Callable[[], Run]:
        """On another core, in the hope that the basis stays as it is."""
        subspace, space = self.subspace, self.subspace.space
        if not subspace.is_tried:  # it is likely to grow, and both threads would compile
            return partial(self.run, state, times)
        thread = ThreadPoolExecutor(1)
        ahead = thread.submit(for_thread(_march), self, space, _CHUNK, subspace.fit(state), times)
        thread.shutdown(wait=False)

        def run() -> Run:
            if subspace.space is not space:
                return self.run(state, times)
            return Run(times, *ahead.result(), np.nan)

        return run

    def run_within(
        self, state: np.ndarray, times: np.ndarray, knots: np.ndarray, allowed: float
    ) -> Run:
        """A long run teaches the basis on its opening first, where each lesson is cheap."""
        self.subspace.tighten()
        horizon = len(knots)
        while True:
            part = knots[:horizon]
            run = self.run(state, times[: np.searchsorted(times, part[-1]) + 1])
            is_sound = np.abs(run.state).max() < 1e100
            if not is_sound or self.sensors(run.state).max(initial=0) > 2 * self.ceiling:
                return run if horizon >= len(knots) else self.run(state, times)
            length = np.diff(run.times)
            residual = self._residual(run.trace, length)
            averages = Averages.before(part, run.times, self.subspace.sketch.fastest)
            errors = subspace_errors(averages.felt(residual))
            if errors.max() <= allowed:
                if horizon >= len(knots):
                    return run._replace(error=float(errors.max()))
                horizon = len(knots)
                continue
            directions = main_directions(residual, averages, allowed)
            self.subspace.enrich(self.hierarchy(), self.constants, run.trace, length, directions)
            failing = run.times[averages.end[errors > allowed].min()]
            reach = times[min(2 * np.searchsorted(times, failing) + _LESSON_STEPS, len(times) - 1)]
            horizon = int(np.searchsorted(knots, reach)) + 1

    def _residual(self, trace: Trace, length: np.ndarray) -> np.ndarray:
        pieces = [slice(start, start + 128) for start in range(0, len(length), 128)]  # in cache
        return np.concatenate(
            [
                self.subspace.residual.of(self.constants, trace.part(piece), length[piece])
                for piece in pieces
            ]
        )

    def kelvin(self, seen: np.ndarray) -> np.ndarray:
        return seen @ self.subspace.watch.T

    def sensors(self, seen: np.ndarray) -> np.ndarray:
        return seen @ self.subspace.sensors.T

    def field(self, run: Run, seen: np.ndarray) -> np.ndarray:
        return self.subspace.field(seen)


@dataclass
class FullMarcher:
    law: Law
    theta: np.ndarray
    constants: Constants
    duty: Duty
    space: FullSpace
    start: np.ndarray | None = None
    ceiling: float = np.inf

    def initial(self) -> np.ndarray:
        if self.start is not None:
            return self.start
        return np.full(self.space.pattern.height, self.constants.initial)

    @property
    def allowed(self) -> float:
        return float(self.space.accuracy)

    def run(self, state: np.ndarray, times: np.ndarray) -> Run:
        return Run(times, *_march(self, self.space, 32, state, times), self.allowed)

    def run_later(self, state: np.ndarray, times: np.ndarray) -> Callable[[], Run]:
        return partial(self.run, state, times)

    def run_within(
        self, state: np.ndarray, times: np.ndarray, knots: np.ndarray, allowed: float
    ) -> Run:
        return self.run(state, times)

    def kelvin(self, seen: np.ndarray) -> np.ndarray:
        return seen

    def sensors(self, seen: np.ndarray) -> np.ndarray:
        return seen[:, : len(self.space.sensors)]

    def field(self, run: Run, seen: np.ndarray) -> np.ndarray:
        """Only a run's last field exists, so runs end where a field is wanted."""
        return run.state
