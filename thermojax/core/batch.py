"""Many runs of one model, with only its sensors kept. Host side; callers enter `solving`."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
import pandas as pd

from thermojax.case.case import Case
from thermojax.case.guards import check_temperatures, get_melting_point
from thermojax.case.scenario import Scenario
from thermojax.logs.read import TIME
from thermojax.network.bounds import compute_bounds, describe_clipping
from thermojax.network.law import ZERO_CELSIUS
from thermojax.network.readout import Readout
from thermojax.runtime.errors import SolveError
from thermojax.solve.ensemble import USUAL_VECTORS, Answer, Ensemble, Job
from thermojax.solve.solver import Solver
from thermojax.solve.system import Duty

_FIELD_CHECK_C = -50  # with a sensor this cold, a node elsewhere may be below absolute zero


@dataclass(frozen=True, eq=False)
class Batch:
    """Runs in which the same keys vary. `values` hold those keys' values, a row for each run."""

    case: Case
    solver: Solver
    readout: Readout
    runs: Sequence[Scenario]
    keys: Sequence[str]

    def jobs(self, values: np.ndarray) -> list[Job]:
        return [
            Job(run.theta_at(self.keys, row), run.duty, run.duty.time[run.knots])
            for run, row in zip(self.runs, values, strict=True)
        ]

    def ensemble(
        self, values: np.ndarray, used: np.ndarray, tolerance: float, *, lanes: int, least: int = 0
    ) -> Ensemble:
        """For the channels marked as `used`. Rows of values past the last run start over."""
        runs = self.runs
        thetas = [runs[i % len(runs)].theta_at(self.keys, row) for i, row in enumerate(values)]
        duties, wanted = [run.duty for run in runs], self.readout.rows_behind(used)
        return Ensemble(self.solver, thetas, duties, wanted, tolerance, runs=lanes, least=least)

    def clip_to_bounds(self, run: Scenario, theta: np.ndarray, observed: np.ndarray) -> np.ndarray:
        bounds = compute_bounds(self.readout.network, theta, run.duty.inputs, run.knots)
        return bounds.clip(observed)

    def readings(self, jobs: Sequence[Job], answers: Sequence[Answer]) -> list[np.ndarray]:
        """(row, channel) of each run."""
        return [
            self.readout.read(
                job.theta,
                run.duty.inputs[run.knots],
                self.clip_to_bounds(run, job.theta, answer.sensors),
            )
            for run, job, answer in zip(self.runs, jobs, answers, strict=True)
        ]

    def simulate_runs(
        self, used: np.ndarray, tolerance: float, progress: Callable[[float], object]
    ) -> list[pd.DataFrame]:
        """The `used` channels of each run, at its own θ."""
        values = np.empty((len(self.runs), 0))
        jobs, names = self.jobs(values), [TIME, *compress(self.readout.names, used)]
        ensemble = self.ensemble(values, used, tolerance, lanes=len(jobs), least=USUAL_VECTORS)
        ensemble.ceiling = get_melting_point(self.case)
        answers, tables, minima = ensemble.solve(jobs, progress), [], []
        rows = self.readout.rows_behind(used & self.readout.thermal)
        for run, job, answer in zip(self.runs, jobs, answers, strict=True):
            observed = self.clip_to_bounds(run, job.theta, answer.sensors)
            table = self.readout.read(job.theta, run.duty.inputs[run.knots], observed)
            notes = (
                *run.notes,
                *check_temperatures(self.case, observed),
                *describe_clipping(answer.sensors[:, rows], observed[:, rows], tolerance),
            )
            minima.append(observed.min())
            tables.append(pd.DataFrame(np.column_stack([run.clock, table[:, used]]), columns=names))
            tables[-1].attrs = {"error_K": float(answer.error), "notes": notes}
        if minima[index := int(np.argmin(minima))] < _FIELD_CHECK_C:
            solution = self.solver.run(jobs[index].theta, jobs[index].duty, tolerance)
            check_temperatures(self.case, solution.sensors, *solution.fields.values())
        return tables

    def solve_points(
        self, tolerance: float, progress: Callable[[float], object]
    ) -> tuple[np.ndarray, list[str]]:
        """(point, channel) of one steady scenario, NaN where `steady` would raise; and notes."""
        (run,) = self.runs
        thetas, inputs, notes = run.theta, run.duty.inputs, []
        # Rows an hour apart ask the basis for the slow fields alone.
        hourly = Duty(3600.0 * np.arange(len(inputs) + 1), np.vstack([inputs, inputs[-1:]]))
        rows = self.readout.rows_behind(np.ones(len(self.readout.channels), bool))
        ensemble = Ensemble(self.solver, list(thetas), [hourly], rows, tolerance, runs=len(inputs))
        observed = ensemble.settle(thetas, inputs, progress)
        coldest, melted = observed.min(1), observed.max(1) > get_melting_point(self.case)
        if np.isnan(coldest).any():
            notes.append("a row is empty because it has no stable steady state.")

        def is_valid(point: int) -> bool:
            try:
                check_temperatures(self.case, observed[point])
                solution = self.solver.steady(thetas[point], inputs[point], tolerance)
                check_temperatures(self.case, observed[point], solution.fields[1])
            except SolveError as error:
                notes.append(f"a row is empty because {error}")
                return False
            return True

        cold_points = np.argsort(coldest)[: (coldest < _FIELD_CHECK_C).sum()]
        invalid = cold_points[: bisect_left(cold_points, True, key=is_valid)]
        observed[invalid] = observed[coldest < -ZERO_CELSIUS] = np.nan
        if melted.any() and not is_valid(int(melted.argmax())):
            observed[melted] = np.nan
        is_solved = np.isfinite(observed[:, 0])
        notes += check_temperatures(self.case, observed[is_solved])
        clipped = compute_bounds(self.readout.network, thetas, inputs).clip(observed)
        notes += describe_clipping(observed[:, rows], clipped[:, rows], tolerance)
        return self.readout.read(thetas, inputs, clipped), notes
