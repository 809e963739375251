"""A log as a monitor sees it: a clock, inputs that may be missing, and one sensor."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from thermojax.logs.columns import find, open_circuit, unit_of
from thermojax.logs.drive import HOLE_INTERVALS
from thermojax.logs.read import TIME, numbers
from thermojax.logs.units import kind_of
from thermojax.monitor.envelope import Envelope
from thermojax.monitor.reference import Memory, Operation

PLAUSIBLE_C = (-90.0, 600.0)  # of a bearing; failed sensors read -200, 850 or 1372


class Rows(NamedTuple):
    time: np.ndarray  # [s], since 1970 if the log has dates
    inputs: np.ndarray
    readings: np.ndarray  # NaN where empty or impossible
    impossible: np.ndarray  # the cell held a logger's error code, or no bearing's temperature

    @classmethod
    def of(
        cls, log: pd.DataFrame, target: str, inputs: Sequence[str], speed_indices: list[int]
    ) -> Self:
        readings = numbers(log, target, may_be_empty=True, unit="C")
        impossible = (readings < PLAUSIBLE_C[0]) | (readings > PLAUSIBLE_C[1])
        columns = [numbers(log, name, may_be_empty=True) for name in inputs]
        for index in speed_indices:
            columns[index] = abs(columns[index])
        return cls(
            origin(log) + log[TIME].to_numpy(float),
            np.array(columns).reshape(len(inputs), len(log)).T,
            np.where(impossible, np.nan, readings),
            impossible | open_circuit(log, target),
        )

    def part(self, rows: slice) -> "Rows":
        return Rows(*(column[rows] for column in self))


def column_names(given: Sequence[str] | str) -> tuple[str, ...]:
    """From a list, or from text with commas."""
    names = given.split(",") if isinstance(given, str) else given
    return tuple(name.strip() for name in names if name.strip())


def find_speed_indices(log: pd.DataFrame, inputs: Sequence[str]) -> list[int]:
    """Return the indices of the `inputs` whose unit is a rotational speed."""
    units = (unit_of(log, find(log, name) or name) for name in inputs)
    return [index for index, unit in enumerate(units) if kind_of(unit) == "rpm"]


def origin(log: pd.DataFrame) -> float:
    """The time of `time_s` = 0 since 1970, or 0 if the log has no dates."""
    return pd.Timestamp(log.attrs["start"]).timestamp() if "start" in log.attrs else 0.0


def usual_interval(times: Sequence[np.ndarray]) -> float:
    """The median over several logs, or infinity if none has two rows."""
    steps = np.concatenate([np.diff(time) for time in times])
    return float(np.median(steps)) if steps.size else np.inf


@dataclass(frozen=True, eq=False)
class Feed:
    """Turns rows into an `Operation`, using only rows that came before."""

    envelope: Envelope
    interval_s: float
    input_intervals_s: np.ndarray
    speed_indices: list[int]  # of the inputs whose sign is ignored

    @property
    def hole_s(self) -> float:
        return max(HOLE_INTERVALS * self.interval_s, 30.0)

    def run(
        self, rows: Rows, memory: Memory, running: bool = False
    ) -> tuple[Operation, np.ndarray, Memory]:
        """Also says which rows have all their inputs. `running` makes a start a warm one."""
        envelope, count = self.envelope, len(self.envelope.scale)
        steps = np.diff(rows.time, prepend=memory.get("time", -np.inf))
        values = np.vstack([memory.get("inputs", envelope.middle), rows.inputs])
        times = np.vstack(
            [memory.get("seen", np.full(count, -np.inf)), np.c_[(rows.time,) * count]]
        )
        numbered = np.where(np.isfinite(values), np.arange(len(values))[:, None], 0)
        latest = np.maximum.accumulate(numbered), np.arange(count)
        held, seen = values[latest][1:], times[latest][1:]

        # An input that is logged more slowly than the rows is not missing between its samples.
        slow = self.input_intervals_s > 1.5 * self.interval_s
        complete = (rows.time[:, None] - seen <= np.where(slow, 2 * self.input_intervals_s, 0)).all(
            1
        )
        limited = envelope.limited(held, 2)  # so that one wild cell does not ring for days
        hole = steps > self.hole_s
        operation = Operation(
            steps,
            limited,
            stopped=hole & ~(running & np.isinf(steps)),
            unknown=hole | ~complete | (limited != held).any(1),
        )
        return operation, complete, {"time": rows.time[-1:], "inputs": held[-1], "seen": seen[-1]}
