"""One system's solver, which keeps its multigrid and its basis for later calls. Host side.

Callers enter `scope.solving`.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import jax
import jax.numpy as jnp
import numpy as np
from scipy.sparse.csgraph import connected_components

from thermojax.runtime.errors import SolveError
from thermojax.solve.control import COARSE_SHARE, FINE_SHARE, SETTLING, Run, halved
from thermojax.solve.estimate import Averages
from thermojax.solve.frozen import Check, FrozenMarch, SubspaceCheck
from thermojax.solve.full import FullSpace, Start
from thermojax.solve.marchers import FullMarcher, SubspaceMarcher
from thermojax.solve.multigrid import Hierarchy
from thermojax.solve.projected import Projected
from thermojax.solve.samples import Typical
from thermojax.solve.subspace import BasisFull, Subspace
from thermojax.solve.system import Duty, Law, Role, System, combine
from thermojax.solve.windows import SHORT_DUTY, between, resolved_windows, spans

Method = Literal["auto", "full"]
Marcher = SubspaceMarcher | FullMarcher

SPACE_SHARE = 0.5  # of the tolerance; the steps get the rest
_CG_SHARE = 0.05
_SWOLLEN = 256  # vectors


@dataclass(frozen=True)
class Solution:
    sensors: np.ndarray  # (knot, sensor)
    fields: dict[int, np.ndarray]  # by knot; those at time 0 and at the end are always there
    energy: np.ndarray  # [J] through each of the stepper's meters
    power: np.ndarray  # [W] at the end
    stored: float  # [J] gained
    time_error: float  # [K]
    space_error: float  # [K]
    steps: int
    vectors: int | None  # None at full order


class Solver:
    def __init__(self, system: System, law: Law) -> None:
        self.system, self.law = system, law
        self._built: tuple[Typical, Hierarchy] | None = None
        self._subspace: Subspace | None = None
        self._pool: Subspace | None = None
        self._last: tuple[float, Duty, np.ndarray] | None = None  # tolerance, duty and steps
        self._full: tuple[Hierarchy, FullSpace] | None = None

    def run(
        self,
        theta: np.ndarray,
        duty: Duty,
        tolerance: float,
        method: Method = "auto",
        keep: Sequence[int] | np.ndarray = (),
        progress: Callable[[float], object] = float,
        start: np.ndarray | None = None,
        ceiling: float = np.inf,
    ) -> Solution:
        """March through a duty, from every row's temperature if that is given as `start`.

        `keep` lists the knots whose fields are wanted. Energy is counted from time 0.
        A march that passes the `ceiling` [°C] is given up.
        """
        self._make_room()
        typical = self._typical(theta, duty)
        kept = np.union1d(np.array(keep), [duty.time.searchsorted(0), len(duty.time) - 1]).astype(
            int
        )
        if not self.system.pointwise:
            subspace = self._subspace_marcher(theta, duty, typical, tolerance)
            subspace.start, subspace.ceiling = start, ceiling
            try:
                if method == "auto":
                    return self._collect(
                        subspace, self._adaptive(subspace, tolerance), kept, progress
                    )
                # Steps that are right for the subspace are right for the mesh, and cheap to find.
                allowed = (1 - _CG_SHARE) * tolerance / COARSE_SHARE
                times, gap = _planned(subspace, duty.time, allowed)
            except BasisFull:
                self._subspace = None
            else:
                full = replace(self._full_marcher(theta, duty, typical, tolerance), start=start)
                return self._collect(full, _along(full, times, kept, gap), kept, progress)
        full = self._full_marcher(theta, duty, typical, tolerance)
        full.start, full.ceiling = start, ceiling
        return self._collect(full, self._adaptive(full, tolerance, kept), kept, progress)

    def steady(
        self, theta: np.ndarray, inputs: np.ndarray, tolerance: float, method: Method = "auto"
    ) -> Solution:
        """The state that a start from the initial temperature settles in."""
        self._make_room()
        duty = Duty(SETTLING[[0, -1]], np.stack([inputs, inputs]))
        typical = self._typical(theta, duty)
        linear = method == "auto" and not self.system.pointwise
        make = self._subspace_marcher if linear else self._full_marcher
        marcher = make(theta, duty, typical, tolerance)
        run = marcher.run_within(marcher.initial(), SETTLING, SETTLING[-2:], marcher.allowed)
        drift = np.abs(marcher.kelvin(np.diff(run.trace.seen[-2:], axis=0))).max()
        if not drift <= (1 - SPACE_SHARE) * tolerance:
            raise SolveError(
                "the solve does not converge to a steady state. "
                "Check that the heat can leave, and the case's values for a wrong unit."
            )
        return self._collect(marcher, iter([(run, float(drift))]), np.array([0, 1]), float)

    def freeze(
        self, thetas: np.ndarray, duty: Duty, tolerance: float, method: Method = "auto"
    ) -> tuple[FrozenMarch, Check]:
        """Choose one basis and one set of steps that hold for each of the parameter values."""
        self._make_room()
        times, linear = duty.time, not self.system.pointwise
        allowed = (1 - SPACE_SHARE) * tolerance / COARSE_SHARE
        make = self._subspace_marcher if linear else self._full_marcher
        for theta in thetas:
            typical = self._typical(theta, duty)
            marcher = make(theta, duty, typical, tolerance)
            times, _ = _planned(marcher, times, allowed)
        space: Projected | FullSpace
        if isinstance(marcher, SubspaceMarcher) and method == "auto":
            subspace = marcher.subspace
            subspace.tighten(at_once=True)
            averages = Averages.before(duty.time, times, subspace.sketch.fastest)
            space, check = (
                subspace.space,
                SubspaceCheck(subspace.residual, averages, subspace.watch),
            )
        else:
            space, check = self._full_marcher(theta, duty, typical, tolerance).space, None
        coarse, fine = (FrozenMarch.over(t, duty, self.law, space) for t in (times, halved(times)))
        return coarse, Check(fine, np.searchsorted(times, duty.time), check)

    def unanchored_row(self, theta: np.ndarray, inputs: np.ndarray) -> int | None:
        """A row from which no path leads to a known temperature, so that it has no steady state."""
        typical = self._typical(theta, Duty(np.array([0.0, 1.0]), np.stack([inputs, inputs])))
        terms = [matrix for a, matrix in zip(*typical.conductances(), strict=True) if a > 0]
        _, body = connected_components(combine(np.ones(len(terms)), [abs(m) for m in terms]))
        sinks = [m.diagonal() > 0 for m in terms if m.sum() > 1e-6 * m.diagonal().sum()]
        loose = ~np.isin(body, body[np.any(sinks, axis=0)] if sinks else [])
        return int(loose.argmax()) if loose.any() else None

    def hierarchy(self, typical: Typical) -> Hierarchy:
        """The last one, unless the materials have changed so much that it would mislead."""
        if (
            not self._built
            or np.abs(np.log2(typical.materials / self._built[0].materials)).max(initial=0) > 3
        ):
            conductance = combine(*typical.conductances())
            self._built = typical, Hierarchy(typical.capacity(), conductance, self.system.lumped)
        return self._built[1]

    def pool(self, typical: Typical) -> Subspace:
        """The fields that compact bases are mixed from."""
        if self._pool is None or self._pool.size > _SWOLLEN:
            self._pool = Subspace(self.system, self.hierarchy(typical), typical.constants)
        return self._pool

    def drop_pool(self) -> None:
        self._pool = None

    def full_space(self, typical: Typical, tolerance: float) -> FullSpace:
        hierarchy = self.hierarchy(typical)
        if not self._full or self._full[0] is not hierarchy:
            self._full = hierarchy, jax.device_put(FullSpace.of(self.system, hierarchy, 0.0))
        return replace(self._full[1], accuracy=np.float64(_CG_SHARE * tolerance))

    def _make_room(self) -> None:
        """A basis that many unlike runs have swollen is slower than a new one."""
        if self._subspace and self._subspace.size > _SWOLLEN:
            self._subspace = None

    def _typical(self, theta: np.ndarray, duty: Duty) -> Typical:
        return Typical.of(self.system, self.law, theta, duty)

    def _subspace_marcher(
        self, theta: np.ndarray, duty: Duty, typical: Typical, tolerance: float
    ) -> SubspaceMarcher:
        if self._subspace is None:
            self._built = None  # the sketch's scale rests on these very conductivities
            hierarchy, roomy = self.hierarchy(typical), len(self.system.probes) > 0
            self._subspace = Subspace(self.system, hierarchy, typical.constants, roomy)
        return SubspaceMarcher(
            self.law,
            theta,
            typical.constants,
            duty,
            self._subspace,
            lambda: self.hierarchy(typical),
            SPACE_SHARE * tolerance,
        )

    def _full_marcher(
        self, theta: np.ndarray, duty: Duty, typical: Typical, tolerance: float
    ) -> FullMarcher:
        space = self.full_space(typical, tolerance)
        if subspace := self._subspace:
            subspace.tighten(at_once=True)
            basis = np.pad(subspace.basis, [(0, len(subspace.uniform) - subspace.size), (0, 0)])
            space = replace(space, start=Start(jax.device_put(basis), subspace.space))
        return FullMarcher(self.law, theta, typical.constants, duty, space)

    def _adaptive(
        self, marcher: Marcher, tolerance: float, ends: Sequence[int] | np.ndarray = ()
    ) -> Iterator[tuple[Run, float]]:
        """A short duty that is run again, say with other parameters, starts from its last steps."""
        duty, times = marcher.duty, marcher.duty.time
        if (
            self._last
            and self._last[0] == tolerance
            and all(map(np.array_equal, duty, self._last[1]))
        ):
            times = self._last[2]
        allowed = (1 - SPACE_SHARE) * tolerance / FINE_SHARE
        used = [times[:1]]
        for window in resolved_windows(marcher, times, allowed, ends):
            used.append(window.coarse.times[1:])
            yield window.fine, FINE_SHARE * window.difference
        if len(duty.time) <= SHORT_DUTY:
            self._last = tolerance, duty, np.concatenate(used)

    def _collect(
        self,
        marcher: Marcher,
        runs: Iterator[tuple[Run, float]],
        kept: np.ndarray,
        progress: Callable[[float], object],
    ) -> Solution:
        knots = marcher.duty.time
        uniform = np.full(self.system.size, marcher.constants.initial)
        first = uniform if marcher.start is None else marcher.start
        sensors = np.tile(self.system.sensors @ first, (len(knots), 1))
        fields = {0: first} if kept[0] == 0 else {}
        energy, steps, errors = 0.0, 0, np.zeros(2)
        for run, time_error in runs:
            covered = np.arange(*np.searchsorted(knots, run.times[[0, -1]], side="right"))
            seen = run.trace.seen[np.searchsorted(run.times, knots[covered]) - 1]
            sensors[covered] = marcher.sensors(seen)
            for knot in kept[slice(*kept.searchsorted([covered[0], covered[-1] + 1]))].tolist():
                fields[knot] = marcher.field(run, seen[knot - covered[0]])
            energy = energy + run.trace.energy[run.times[1:] > 0].sum(0)
            steps += len(run.times) - 1
            errors = np.maximum(errors, [time_error, run.error])
            progress(max(run.times[-1], 0))
        stored = self._heat(marcher, fields[kept[-1]]) - self._heat(marcher, fields[kept[0]])
        vectors = marcher.subspace.size if isinstance(marcher, SubspaceMarcher) else None
        power = run.trace.power[-1]
        return Solution(
            sensors, fields, np.asarray(energy), power, stored, errors[0], errors[1], steps, vectors
        )

    @cached_property
    def _volumes(self) -> np.ndarray:
        return np.reshape([m.sum(1) for m in self.system.capacities], (-1, self.system.size))

    def _heat(self, marcher: Marcher, field: np.ndarray) -> float:
        heat = marcher.constants.capacity @ (self._volumes @ field)
        if self.system.pointwise:
            values = self.law.pointwise(
                *map(jnp.asarray, (marcher.theta, marcher.duty.inputs[0], field))
            )
            for (role, matrix), value in zip(self.system.pointwise, values, strict=True):
                heat += (matrix @ np.asarray(value)).sum() if role is Role.STORES else 0
        return float(heat)


def _planned(marcher: Marcher, times: np.ndarray, allowed: float) -> tuple[np.ndarray, float]:
    """`times`, refined until halving them changes no more than `allowed`; and that change."""
    windows = [
        (w.coarse.times[1:], w.difference) for w in resolved_windows(marcher, times, allowed)
    ]
    parts, gaps = zip(*windows, strict=True)
    return np.concatenate([times[:1], *parts]), max(gaps)


def _along(
    marcher: FullMarcher, times: np.ndarray, kept: np.ndarray, gap: float
) -> Iterator[tuple[Run, float]]:
    state, knots = marcher.initial(), marcher.duty.time
    for span in spans(len(knots), 32, kept):
        part = between(times, knots[span])
        run = marcher.run(state, part)
        if not np.isfinite(run.state).all():
            raise SolveError(
                f"the linear solver does not converge by {part[-1]:.6g} s into the run. "
                "Check the mesh for poor cells, and the case's values for a wrong unit."
            )
        state = run.state
        yield run, COARSE_SHARE * gap
