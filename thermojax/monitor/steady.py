"""The engine paper's reference: an SVR of steady operating points. It judges only settled rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from thermojax.monitor.envelope import Envelope
from thermojax.monitor.features import gaussian_kernel
from thermojax.monitor.lags import lag
from thermojax.monitor.points import SETTLE_S, WINDOW_S, group, record, tolerances
from thermojax.monitor.reference import Expectation, Memory, Operation, Trial, robust_deviation
from thermojax.monitor.rows import Feed, Rows
from thermojax.runtime.errors import InputError

_FEWEST_POINTS, _MOST_RECORDINGS = 10, 1500


@dataclass(frozen=True, eq=False)
class SteadyReference:
    """Equation 4, on inputs that are scaled so that the kernel has no parameter."""

    envelope: Envelope
    mean: np.ndarray
    scale: np.ndarray
    vectors: np.ndarray
    weights: np.ndarray
    intercept: float
    is_linear: bool
    noise_K: float

    def expect(self, operation: Operation, memory: Memory) -> tuple[Expectation, Memory]:
        steps, inputs, _, unknown = operation
        scaled = (inputs - self.mean) / self.scale
        kernel = (
            scaled @ self.vectors.T if self.is_linear else gaussian_kernel(scaled, self.vectors)
        )

        # A lag of a quarter of the settling time forgets a full step, to 2%, in that time.
        now = inputs / _tolerances(self.envelope)
        before, quick, slow = memory.get("lags", np.zeros((3, now.shape[1])))
        before, flags = np.vstack([before, now[:-1]]), unknown[:, None]
        quick = lag(steps, before, now, quick, WINDOW_S / 3)
        slow = lag(steps, before, now, slow, SETTLE_S / 4)
        guessed = lag(steps, flags, flags, memory.get("guessed", np.ones(1)), SETTLE_S / 4)
        settled = (abs(quick - slow) <= 1).all(1) & (guessed[:, 0] <= 0.02)
        expectation = Expectation(
            kernel @ self.weights + self.intercept,
            np.full(len(steps), self.noise_K),
            np.where(settled, self.envelope.doubt_K(inputs), np.inf),
            *np.zeros((2, len(steps))),
        )
        return expectation, {
            "lags": np.array([now[-1], quick[-1], slow[-1]]),
            "guessed": guessed[-1],
        }

    @classmethod
    def fit(cls, feed: Feed, logs: Sequence[Rows]) -> tuple[Self, Trial]:
        from sklearn.model_selection import cross_val_predict

        from thermojax.monitor.study.folds import stratified_folds
        from thermojax.monitor.study.svr import TunedSVR

        close = _tolerances(feed.envelope)
        found = np.vstack([record(x.time, x.inputs, x.readings[:, None], close) for x in logs])
        found = found[:: 1 + len(found) // _MOST_RECORDINGS]
        inputs, readings = found[:, 1:-1], found[:, -1]
        points = group(inputs / close)
        if (count := len(set(points))) < _FEWEST_POINTS:
            raise InputError(
                f"the machine settles for {SETTLE_S / 60:g} min at only {count} operating points, "
                f"and the steady reference needs {_FEWEST_POINTS}. Use the dynamic reference."
            )
        pipeline = TunedSVR().fit(inputs, readings, points).best_estimator_
        # Other folds than the search's, which would flatter the settings that it chose.
        folds = stratified_folds(readings, points, 10, seed=1)
        errors = readings - cross_val_predict(pipeline, inputs, readings, cv=folds)
        scaler, svr = pipeline
        is_linear = svr.kernel == "linear"
        stretch = 1.0 if is_linear else np.sqrt(2 * svr.gamma)
        noise = robust_deviation(errors)
        reference = cls(
            feed.envelope,
            scaler.mean_,
            scaler.scale_ / stretch,
            svr.support_vectors_ * stretch,
            svr.dual_coef_[0],
            float(svr.intercept_[0]),
            is_linear,
            noise,
        )
        return reference, Trial(errors, np.full(len(errors), noise))


def _tolerances(envelope: Envelope) -> np.ndarray:
    return tolerances(envelope.is_temperature, envelope.scale)
