"""A batch's readings as a function of its keys: exactly, or roughly and with derivatives."""

import numpy as np

from thermojax.calibration.unknowns import Unknowns
from thermojax.core.batch import Batch
from thermojax.solve.corners import corners
from thermojax.solve.ensemble import USUAL_VECTORS, Ensemble
from thermojax.solve.lanes import Course
from thermojax.solve.system import Duty

_ROUGH_K = 0.3
_DENSE = 1000  # knots, over which a duty's jitter is left out
_JITTER = 0.02, 0.05, 0.1  # of an input's size


class Surrogate:
    """Its basis and steps are frozen for places near those that it is made at.

    A place is (run, key) in the unit box, and `used` marks the channels that matter.
    """

    def __init__(
        self,
        batch: Batch,
        unknowns: Unknowns,
        used: np.ndarray,
        place: np.ndarray,
        reach: float = 0.05,
        like: "Surrogate | None" = None,
    ) -> None:
        """`reach` is how far towards the box's sides it has to hold."""
        self.batch, self.unknowns, self.used, self.place = batch, unknowns, used, place
        self.lanes: int = like.lanes if like else len(place)
        aims = np.random.default_rng(0).random((64, *place.shape))
        near = unknowns.value(place + reach * (aims - place)).reshape(-1, place.shape[1])
        least = like._rough.size if like else USUAL_VECTORS
        self._rough: Ensemble = batch.ensemble(near, used, _ROUGH_K, lanes=self.lanes, least=least)
        self._jobs = [
            job._replace(duty=_thinned(job.duty)) for job in batch.jobs(unknowns.value(place))
        ]
        self._times = [answer.times for answer in self._rough.resolve(self._jobs)]

    def linearised(self, place: np.ndarray) -> list[np.ndarray]:
        """(row, value and then derivatives, channel) of each run."""
        scales = self.unknowns.slope(place)[:, :, None]
        seeds = [run.directions(self.batch.keys) for run in self.batch.runs]
        return self._march(place[None], scales * seeds)

    def roughly(self, places: np.ndarray) -> list[list[np.ndarray]]:
        """(row, channel) of each run, at each of several places."""
        runs = len(self._jobs)
        tables = self._march(places, np.zeros((runs, 0, len(self._jobs[0].theta))))
        return [[t[:, 0] for t in tables[i : i + runs]] for i in range(0, len(tables), runs)]

    def exactly(self, place: np.ndarray, tolerance: float) -> tuple[list[np.ndarray], float]:
        """(row, channel) of each run, and the estimated error [K]."""
        values = self.unknowns.value(place)
        exact = self.batch.ensemble(
            values, self.used, tolerance, lanes=self.lanes, least=self._rough.size
        )
        jobs = self.batch.jobs(values)
        answers = exact.solve(jobs)
        return self.batch.readings(jobs, answers), max(answer.error for answer in answers)

    def _march(self, places: np.ndarray, seeds: np.ndarray) -> list[np.ndarray]:
        batch = self.batch
        courses = [
            Course(moved.theta, seeds[run], self._jobs[run].duty, self._times[run])
            for place in places
            for run, moved in enumerate(batch.jobs(self.unknowns.value(place)))
        ]
        tables = []
        for i, (course, track) in enumerate(zip(courses, self._rough.march(courses), strict=True)):
            run = batch.runs[i % len(batch.runs)]
            with np.errstate(invalid="ignore", over="ignore"):  # far from where it was made
                observed = track.at(run.duty.time[run.knots])
                observed[:, 0] = batch.clip_to_bounds(run, course.theta, observed[:, 0])
                thetas = np.vstack([course.theta, course.seeds])
                tables.append(
                    batch.readout.linearised(thetas, run.duty.inputs[run.knots], observed)
                )
        return tables


def _thinned(duty: Duty) -> Duty:
    kept = np.arange(len(duty.time))
    for jitter in _JITTER:
        if len(kept) > _DENSE:
            kept = corners(duty, jitter)
    return Duty(duty.time[kept], duty.inputs[kept])
