"""How large a departure from the expected temperature must be, and how long, to count."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Self

import numpy as np

from thermojax.monitor.reference import Trial, robust_deviation

# Friction wanders as a bearing runs in and its grease settles, and a short log cannot show by how
# much. So the band allows this share of the rise, and less the longer the log is beside two days.
_WANDER, _WANDER_S = 0.18, 2 * 86_400


@dataclass(frozen=True)
class Limits:
    """Residuals are readings minus expected values. A `spread` is the reference's own.

    Attributes
    ----------
    spreads_above, spreads_below : The band's half-widths, in spreads.
    least_band_K : Added to them in quadrature: the user's margin, or the wander of friction.
    usual_band_K : The upper half-width at a familiar operating point.
    persistence_s : How long overheating must last to be an alarm.
    jump_K : A larger change of the residual between two readings is not a temperature's.
    shift_K : A change this large within ten persistences is a runaway, or a sensor coming loose.
    stuck_s : A reading that stays the same for longer is frozen.
    """

    spreads_above: float
    spreads_below: float
    least_band_K: float
    usual_band_K: float
    rise_K: float
    interval_s: float
    persistence_s: float
    jump_K: float
    shift_K: float
    stuck_s: float

    @classmethod
    def of(
        cls,
        trial: Trial,
        residuals: np.ndarray,
        readings: np.ndarray,
        *,
        rise_K: float,
        interval_s: float,
        false_alarm_rate: float,
        margin_K: float,
        persistence_s: float | None,
    ) -> Self:
        """From held-out errors, and from the healthy residuals and readings in order of time."""
        scores = trial.errors / trial.spreads
        scores = scores[abs(scores) < 20 * robust_deviation(scores)]  # a failed sensor's are out
        # A tail that the sample is too small to show is taken to be at least a normal one.
        normal = -NormalDist().inv_cdf(false_alarm_rate) * robust_deviation(scores)
        above, below = (
            max(float(np.quantile(side, 1 - false_alarm_rate)), float(normal))
            for side in (scores, -scores)
        )
        youth = 1 / (1 + len(readings) * interval_s / _WANDER_S)
        least = max(margin_K, _WANDER * rise_K * youth)
        usual = float(np.hypot(above * np.quantile(trial.spreads, 0.25), least))
        if persistence_s is None:
            persistence_s = float(np.clip(6 * interval_s, 60, max(3600, 3 * interval_s)))
        jumps = np.quantile(abs(np.diff(residuals)), 0.9)
        changes = np.flatnonzero(np.diff(readings, prepend=np.nan, append=np.nan) != 0)
        repeats = np.quantile(np.diff(changes), 0.99)
        return cls(
            above,
            below,
            least,
            usual,
            rise_K,
            interval_s,
            persistence_s,
            jump_K=max(10 * float(jumps), 0.12 * rise_K, 3.0),
            shift_K=max(
                5 * robust_deviation(residuals), 0.1 * rise_K, 3.0, 3 * usual * (1 - youth)
            ),
            stuck_s=max(30, 20 * float(repeats)) * interval_s,
        )

    def band(self, spread: np.ndarray, doubt: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The half-widths below and above [K]."""
        fixed = np.hypot(self.least_band_K, doubt)
        return np.hypot(self.spreads_below * spread, fixed), np.hypot(
            self.spreads_above * spread, fixed
        )

    @property
    def widest_band_K(self) -> float:
        """A wider half-width is of no use, and its row is out of range."""
        return max(1.6 * self.usual_band_K, self.usual_band_K + 4)
