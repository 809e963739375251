"""Which columns a forecaster reads, and how it reads them. Host side."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from thermojax.forecast.record import Record
from thermojax.logs.columns import notes
from thermojax.logs.drive import TEMPERATURE_RANGE_C, Column, drive
from thermojax.logs.gaps import bridge
from thermojax.logs.read import TIME, find, source
from thermojax.runtime.errors import InputError

SPEED, AXIAL, AMBIENT = "speed_rpm", "axial_load_N", "ambient_C"
LOADS = ("radial_load_N", AXIAL)
DEFAULT_INPUTS = (SPEED, *LOADS, AMBIENT)
LOWER, UPPER, OUT_OF_RANGE = "lower_C", "upper_C", "out_of_range"
# Columns of a forecast and of a saved dataset.
_TAKEN = (LOWER, UPPER, OUT_OF_RANGE, "run", "origin", "split")
MOST_INPUTS = 32
_LARGEST = 1e12  # its square still fits a float32


@dataclass(frozen=True)
class Signals:
    target: str
    inputs: tuple[str, ...]

    @classmethod
    def of(cls, target: str, inputs: Sequence[str] | None) -> Self:
        usual = {name.casefold(): name for name in DEFAULT_INPUTS}
        given = DEFAULT_INPUTS if inputs is None else inputs
        names = [given] if isinstance(given, str) else given
        names = [usual.get(name.strip().casefold(), name.strip()) for name in names]
        if not 0 < len(names) <= MOST_INPUTS:
            raise InputError(f"there are {len(names)} inputs. Name 1 to {MOST_INPUTS} columns.")
        every = [name.strip().casefold() for name in (TIME, target, *names)]
        for name, plain in zip((TIME, target, *names), every, strict=True):
            if every.count(plain) > 1:
                raise InputError(
                    f"{name!r} is given twice among the time, the target and the inputs. "
                    "Name each column once."
                )
            if name in _TAKEN:
                raise InputError(f"forecasts use the name {name!r} themselves. Rename that column.")
        return cls(target.strip(), tuple(names))

    def read(self, log: pd.DataFrame) -> Record:
        """Short gaps in the inputs are bridged. Other empty cells become NaN."""
        time = log[TIME].to_numpy(float)
        inputs = np.column_stack([bridge(time, _input(log, name)) for name in self.inputs])
        return Record(time, inputs, self.readings(log))

    def cells(self, log: pd.DataFrame) -> np.ndarray:
        """(row, input), with NaN in every empty cell."""
        return np.column_stack([_input(log, name) for name in self.inputs])

    def readings(self, log: pd.DataFrame) -> np.ndarray:
        return Column(self.target, *TEMPERATURE_RANGE_C).read(log, may_be_empty=True)

    def notes(self, log: pd.DataFrame) -> list[str]:
        return notes(log, [self.target, *self.inputs])

    def frame(self, record: Record) -> pd.DataFrame:
        inputs = dict(zip(self.inputs, record.inputs.T, strict=True))
        return pd.DataFrame({TIME: record.time, **inputs, self.target: record.readings})


def _input(log: pd.DataFrame, name: str) -> np.ndarray:
    if not find(log, name):
        if name == AXIAL:  # zero, unless `drive` refuses a column that looks like it
            drive(log[:1], [Column(name, zero_if_absent=True)], [], "standstill")
            return np.zeros(len(log))
        try:
            Column(name).read(log)
        except InputError as error:
            raise InputError(f"{error} It is one of the forecaster's inputs.") from None
    limits = TEMPERATURE_RANGE_C if name.endswith("_C") else (-_LARGEST, _LARGEST)
    values = Column(name, *limits).read(log, may_be_empty=True)
    if not np.isfinite(values).any():
        raise InputError(f"{source(log)}: the input {name!r} is empty in every row. Fill it in.")
    return np.abs(values) if name in (SPEED, *LOADS) else values
