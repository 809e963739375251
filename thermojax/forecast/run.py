"""One measured or simulated log in a dataset. Host side."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal, Self

import numpy as np
import pandas as pd

from thermojax.forecast.record import Record
from thermojax.forecast.signals import Signals
from thermojax.logs.read import source
from thermojax.runtime.errors import InputError

Origin = Literal["measured", "simulated"]

SUPERSEDED = "superseded"  # simulated from an earlier calibration: kept, but not learned from


@dataclass(frozen=True, eq=False)
class Run:
    """One log. A measured run may have a `twin`: the simulated temperature on the same rows."""

    name: str
    origin: Origin
    split: str
    record: Record
    twin: np.ndarray | None = None
    generated: bool = False  # by `with_simulations`

    @cached_property
    def fingerprint(self) -> str:
        """Of the readings and their times, so that a run is known again under another name."""
        rows = self.record.read_rows
        time = self.record.time[rows]
        rounded = np.round([time - time[:1], self.record.readings[rows]], 3) + 0.0
        return hashlib.sha256(rounded.tobytes()).hexdigest()[:16]

    def stretches(self) -> list[Record]:
        return list(self.record.stretches(holes=self.origin == "measured"))

    def as_simulated(self) -> Self:
        """With the twin in place of the readings."""
        assert self.twin is not None
        return replace(self, record=replace(self.record, readings=self.twin))

    def fused(self, simulated_weight: float) -> Self:
        """With the twin mixed into the readings, as far as there is one."""
        if self.twin is None:
            return self
        mixed = simulated_weight * self.twin + (1 - simulated_weight) * self.record.readings
        readings = np.where(np.isfinite(self.twin), mixed, self.record.readings)
        return replace(self, record=replace(self.record, readings=readings))


def read_run(log: pd.DataFrame, signals: Signals, origin: Origin = "measured") -> Run:
    run = Run(Path(log.attrs.get("source", "log")).name, origin, "", signals.read(log))
    if not run.stretches():
        raise InputError(
            f"{source(log)}: has no two rows in a row with {signals.target!r} and every input. "
            "Leave this log out."
        )
    return run
