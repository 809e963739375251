"""The state of each row, from that row and those before it.

This is the only part that sees the monitored sensor. It goes a row at a time, and all that it
remembers is a few numbers, so a log gives the same states however it is cut into pieces.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from thermojax.monitor.limits import Limits

STATES = {  # by cause
    "": "normal",
    "above_band": "alarm",
    "runaway": "alarm",
    "unfamiliar": "out_of_range",
    "impossible": "sensor_fault",
    "stuck": "sensor_fault",
    "jump": "sensor_fault",
    "erratic": "sensor_fault",
    "drop": "sensor_fault",
    "too_cold": "sensor_fault",
    "no_reading": "no_data",
    "no_input": "no_data",
}
_SLACK = 0.999  # so that rounding in a clock never decides a state
# In persistences:
_TRAIL, _SETTLE, _FORGET, _DISTRUST, _MOST_DISTRUST = 10, 5, 30, 2, 100


class Row(NamedTuple):
    time: float
    reading: float
    expected: float
    upper: float
    widening: float  # the band's half-width over its usual one, and at least 1
    excuse: str  # the cause, if the row cannot be judged


@dataclass(slots=True)
class Sensor:
    """Tells a reading that no bearing gives: one that jumps, or that does not move at all."""

    reading: float = 0.0
    expected: float = 0.0
    same_s: float = 0.0  # for how long the reading has not changed
    same_expected: float = 0.0  # the expected value when it last did
    is_stirred: bool = False  # that value has moved since
    jump_from: float | None = None  # the residual before an upward jump that has not come down
    jump_s: float = 0.0
    distrust_s: float = 0.0
    has_spiked: bool = False

    def fault(self, row: Row, step: float, fresh: bool, limits: Limits, in_alarm: bool) -> str:
        change, moved = row.reading - self.reading, row.expected - self.expected
        before = self.reading - self.expected
        self.reading, self.expected = row.reading, row.expected
        if fresh:
            self.jump_from, change, moved = None, 0.0, 0.0
        if change or fresh:
            self.same_s, self.same_expected, self.is_stirred = 0.0, row.expected, False
        else:
            self.same_s += min(step, 2 * limits.interval_s)  # sparse rows agree by chance
            self.is_stirred |= abs(row.expected - self.same_expected) > limits.usual_band_K / 2
            if self.same_s > _SLACK * limits.stuck_s * (0.1 if self.is_stirred else 1):
                return "stuck"

        if self.distrust_s:
            self.distrust_s = max(self.distrust_s - step, 0.0)
        elif self.jump_from is None and abs(change) <= limits.jump_K:
            return ""
        limit = limits.jump_K * row.widening * max(step / limits.interval_s, 1) + 2 * abs(moved)
        if change < -limit:
            # Overheating may come at once, but it never goes at once.
            self.has_spiked |= self.jump_from is not None
            more = 3 * self.distrust_s + _DISTRUST * limits.persistence_s
            self.distrust_s = min(more, _MOST_DISTRUST * limits.persistence_s)
            self.jump_from = None
            return "jump"
        self.has_spiked |= change > 3 * limit
        if change > limit and self.jump_from is None:
            self.jump_from, self.jump_s = before, 0.0
        if self.jump_from is not None:
            # It is a spike only until it has lasted, so it delays no alarm and interrupts none.
            self.jump_s += step
            if row.reading - row.expected < self.jump_from + limit / 2:
                self.jump_from = None
            elif self.jump_s >= _SLACK * limits.persistence_s:
                self.jump_from = self.jump_from if change > limit else None
            elif self.has_spiked or not in_alarm:
                return "jump"
        return "erratic" if self.distrust_s > 0 and row.reading > row.upper else ""


@dataclass(slots=True)
class Trend:
    """Tells a quick shift of the residual from where it has lately been.

    A bearing that ran in may be far below the band when it starts to run away. While a shift lasts,
    its origin closes in only as far as the expected value, so a fault never becomes normal.
    """

    level: float = 0.0
    calm_s: float = 0.0
    shifted: int = 0  # 1 above, -1 below

    def shift(self, residual: float, step: float, size: float, persistence_s: float) -> int:
        away = residual - self.level
        if not self.is_settled(persistence_s):  # the state after a start or a hole is unknown
            self.calm_s = self.calm_s + step if abs(away) < size / 2 else 0.0
        elif abs(away) > size or self.shifted * away > size / 2:
            self.shifted = 1 if away > 0 else -1
            if self.shifted * self.level < 0:
                self.level *= math.exp(-step / (_FORGET * persistence_s))
            return self.shifted
        self.shifted = 0
        self.level -= away * math.expm1(-step / (_TRAIL * persistence_s))
        return 0

    def is_settled(self, persistence_s: float) -> bool:
        return self.calm_s >= _SLACK * _SETTLE * persistence_s


@dataclass(slots=True)
class Alarm:
    """Fills while the bearing is too hot, and else drains: on when full, off when empty."""

    filled_s: float = 0.0
    is_on: bool = False
    onset: float = 0.0
    cause: str = ""

    def update(self, time: float, step: float, cause: str, persistence_s: float) -> None:
        if cause:
            self.onset = self.onset if self.filled_s else time
            self.cause, self.filled_s = cause, min(self.filled_s + step, persistence_s)
            self.is_on |= self.filled_s >= _SLACK * persistence_s
        else:
            self.filled_s -= step
            if self.filled_s <= (1 - _SLACK) * persistence_s:
                self.filled_s, self.is_on = 0.0, False


@dataclass(slots=True)
class Judge:
    sensor: Sensor = field(default_factory=Sensor)
    trend: Trend = field(default_factory=Trend)
    alarm: Alarm = field(default_factory=Alarm)
    time: float | None = None  # of the last row that could be judged

    def causes(self, rows: Iterable[Row], limits: Limits) -> tuple[list[str], list[float]]:
        """Each row's cause, and when the overheating of the moment began."""
        causes, onsets = [], []
        for row in rows:
            causes.append(row.excuse or self._cause(row, limits))
            onsets.append(self.alarm.onset)
        return causes, onsets

    def _cause(self, row: Row, limits: Limits) -> str:
        sensor, trend, alarm = self.sensor, self.trend, self.alarm
        persistence, residual = limits.persistence_s, row.reading - row.expected
        step = math.inf if self.time is None else row.time - self.time
        fresh = step > max(10 * limits.interval_s, persistence / 2)
        step, self.time = limits.interval_s if fresh else step, row.time
        if fresh:
            trend.level, trend.calm_s, trend.shifted = residual, 0.0, 0

        fault = sensor.fault(row, step, fresh, limits, alarm.is_on)
        if fault == "stuck":
            return fault
        shift = trend.shift(residual, step, limits.shift_K * row.widening, persistence)
        hot = "above_band" if row.reading > row.upper else "runaway" if shift > 0 else ""
        if hot or alarm.filled_s:
            alarm.update(row.time, min(step, 2 * limits.interval_s), hot, persistence)
        if fault or alarm.is_on:
            return fault or ("erratic" if sensor.distrust_s else alarm.cause)
        if residual >= 0:
            return ""
        if shift < 0:
            return "drop"
        coldest = -max(limits.rise_K / 2, 2 * limits.usual_band_K) * row.widening
        return "too_cold" if residual < coldest and trend.is_settled(persistence) else ""
