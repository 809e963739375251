"""Whether a rolling bearing keeps some clearance as its inner ring runs hotter than its outer."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from thermojax.bearing.clearance import class_ranges, thermal_loss
from thermojax.case.inputs import InputSeries, parse_log
from thermojax.case.tables import RollingTables
from thermojax.core.model import TOLERANCE_K, Model
from thermojax.core.report_mixin import ReportMixin
from thermojax.logs.read import TIME, Log, find
from thermojax.runtime.errors import InputError
from thermojax.runtime.tracing import reject_tracers
from thermojax.studies.region_sensors import RINGS, add_region_sensors

_FIRST_DELAY_S = 2.0  # after a corner of a typed duty
_MAX_ROWS_PER_INTERVAL, _MAX_ADDED_ROWS = 40, 100_000


@dataclass(frozen=True, eq=False)
class Clearance(ReportMixin):
    """Simulated radial clearance. Below zero, the bearing is preloaded.

    Attributes
    ----------
    history : By `time_s`: the temperatures, `ring_difference_K` (inner less outer) and
        `thermal_loss_um`; and the `least_um` and `most_um` that are left of the bearing's range.
    ranges : For each class: its `least_um` and `most_um` before mounting, and what is left of each
        at the worst moment.
    own : The bearing's row of `ranges`, or None if it has none.
    """

    KIND = "clearance"

    history: pd.DataFrame
    ranges: pd.DataFrame
    own: str | None
    notes: tuple[str, ...]

    @property
    def worst(self) -> pd.Series:
        """The row of `history` in which the most clearance is lost."""
        return self.history.loc[self.history.thermal_loss_um.idxmax()]

    @property
    def smallest_safe_class(self) -> str | None:
        """The first in which even the tightest bearing is never preloaded."""
        return next(iter(self.ranges.index[self.ranges.least_left_um >= 0]), None)

    @property
    def account(self) -> list[str]:
        """The findings, in words."""
        peak = self.history.loc[self.history.ring_difference_K.idxmax()]
        peak_at, worst_at = (
            f", at {row[TIME]:.6g} s" if len(self.history) > 1 else "" for row in (peak, self.worst)
        )
        lines = [
            f"The inner ring is up to {peak.ring_difference_K:z.1f} K above the outer{peak_at}.",
            f"Heat takes up to {self.worst.thermal_loss_um:z.1f} µm of radial clearance{worst_at}.",
        ]
        return [*lines, self._verdict()] if self.own else lines

    def __str__(self) -> str:
        table = [self.ranges.to_string(float_format="{:z.1f}".format), ""] if self.own else []
        return "\n".join([*table, *self.account, *(f"Note: {note}" for note in self.notes)])

    __repr__ = __str__

    def _verdict(self) -> str:
        own, safe = self.ranges.loc[self.own], self.smallest_safe_class
        if own.least_left_um >= 0:
            return f"{self.own}: even the tightest bearing keeps {own.least_left_um:.1f} µm."
        return (
            f"{self.own}: {'every' if own.most_left_um < 0 else 'a tight'} bearing becomes "
            "preloaded, and then runs hotter than simulated. "
            + (f"{safe} is the smallest class that stays free." if safe else "No class stays free.")
        )


@reject_tracers
def operating_clearance(
    model: Model,
    log: Log | None = None,
    *,
    steady: bool = False,
    fit_loss_um: float = 0.0,
    clearance_um: tuple[float, float] | None = None,
    tolerance: float = TOLERANCE_K,
) -> Clearance:
    """The rings' temperature difference and the clearance left, over a log or the case's [duty].

    Parameters
    ----------
    steady : For the steady state of `log`'s inputs instead.
    fit_loss_um : What the interference fits take when the bearing is mounted.
    clearance_um : The least and the most before mounting, in place of `bearing.clearance`.
    """
    tables = model.case.tables
    if not isinstance(tables, RollingTables):
        raise InputError(f"{model.case.source}: has no rolling [bearing] to find a clearance for.")
    if not 0 <= fit_loss_um < 1e4:
        raise InputError(f"the fits' loss is {fit_loss_um:g} µm. Give a size from 0 up.")
    ranges = class_ranges(tables.bearing)
    own: str | None = tables.bearing.clearance if ranges else None
    if clearance_um is not None:
        if np.shape(clearance_um) != (2,) or not -1e4 < clearance_um[0] <= clearance_um[1] < 1e4:
            raise InputError(f"the clearance is {clearance_um!r}. Give (least, most) in µm.")
        ranges[own := "given"] = clearance_um

    model, names = add_region_sensors(model, RINGS)
    if steady:
        result = model.steady(log, tolerance=tolerance)
        rings, notes = result.temperatures, list(result.notes)
    else:
        series = parse_log(model.case, log)
        if not any(find(series.log, sensor) for sensor in model.sensors):
            series = _add_rows(series)
        (rings,) = model.simulate_many([series], sensors=names, tolerance=tolerance)
        notes = list(rings.attrs["notes"])
    history = pd.DataFrame({TIME: rings[TIME].to_numpy()})
    history[[f"{region}_C" for region in RINGS]] = rings[names].to_numpy()
    loss = thermal_loss(tables.bearing, *rings[names].to_numpy().T)
    history["ring_difference_K"] = history.inner_ring_C - history.outer_ring_C
    history["thermal_loss_um"] = loss
    table = pd.DataFrame(list(ranges.values()), list(ranges), ["least_um", "most_um"], float)
    for end in ("least", "most"):
        table[f"{end}_left_um"] = table[f"{end}_um"] - fit_loss_um - loss.max()
        if own:
            history[f"{end}_um"] = table.loc[own, f"{end}_um"] - fit_loss_um - loss
    if not own:
        notes.append("no class is tabled for this bearing. Give its clearance to compare with.")
    elif not fit_loss_um:
        notes.append("the fits are taken to cost no clearance. Give their loss if one is tight.")
    return Clearance(history, table, own, tuple(notes))


def _add_rows(series: InputSeries) -> InputSeries:
    """The difference peaks soon after a change, which may be far from any row of a typed duty."""
    times = series.time[series.knots]
    intervals = np.diff(times)
    count = min(_MAX_ROWS_PER_INTERVAL, _MAX_ADDED_ROWS // len(intervals))
    delays = np.geomspace(_FIRST_DELAY_S, max(intervals.max(), _FIRST_DELAY_S), count)
    added = (times[:-1, None] + delays)[delays < 0.9 * intervals[:, None]]
    return series.with_rows(np.union1d(times, added))
