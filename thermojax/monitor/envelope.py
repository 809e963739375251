"""The operation that a monitor was fitted on, and how far a row lies outside it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from thermojax.logs.columns import channel_of, find, unit_of
from thermojax.logs.units import TEMPERATURES, is_unit

_TEMPERATURE = re.compile(r"[_(\[°º](deg_?)?[ck]\W*$|temp|ambient|^t_", re.IGNORECASE)
_TEMPERATURE_SCALE_K = 45.0


def are_temperatures(log: pd.DataFrame, names: Sequence[str]) -> np.ndarray:
    """Return a flag for each of `names`, from its unit or, where none is stated, from the name.

    Any other input is a load, for which zero means none.
    """
    flags = []
    for name in names:
        column = find(log, name) or name
        unit = unit_of(log, column)
        is_label = re.search("temp.*_[NW]$", name, re.I) and not channel_of(log, column).stated
        has_unit = is_unit(unit) and not is_label  # winding_temp_W is that of phase W
        flags.append(unit in TEMPERATURES if has_unit else bool(_TEMPERATURE.search(name)))
    return np.array(flags, bool)


@dataclass(frozen=True, eq=False)
class Envelope:
    """By input: its range, its median, and the change that counts as large.

    A load's `scale` is its size and not its scatter, so that a speed that was held constant does
    not make its own ripple look important. `rise_K` is how far the machine heats the bearing.
    """

    low: np.ndarray
    high: np.ndarray
    middle: np.ndarray
    scale: np.ndarray
    is_temperature: np.ndarray
    rise_K: float

    @classmethod
    def of(cls, is_temperature: np.ndarray, inputs: np.ndarray, readings: np.ndarray) -> Self:
        first, middle, last = np.nanquantile(inputs, [0.02, 0.5, 0.98], axis=0)
        size = np.maximum(abs(first), abs(last))
        reach = np.where(is_temperature, _TEMPERATURE_SCALE_K, np.where(size > 0, 3 * size, np.inf))
        # A logger's 9999 is not part of the range.
        sane = np.where((inputs >= first - reach) & (inputs <= last + reach), inputs, middle)
        low, high = sane.min(0), sane.max(0)
        size = np.maximum(abs(low), abs(high))
        scale = np.where(is_temperature, _TEMPERATURE_SCALE_K, np.where(size > 0, size, 1.0))
        cold, hot = np.nanquantile(readings, [0.02, 0.9])
        rise = max(hot - min([cold, *middle[is_temperature]]), 5.0)
        return cls(low, high, middle, scale, is_temperature, float(rise))

    def scaled(self, inputs: np.ndarray) -> np.ndarray:
        return (inputs - self.middle) / self.scale

    def limited(self, inputs: np.ndarray, scales: float) -> np.ndarray:
        """Inputs moved to within so many scales of the range."""
        return np.clip(inputs, self.low - scales * self.scale, self.high + scales * self.scale)

    def doubt_K(self, inputs: np.ndarray) -> np.ndarray:
        """What extrapolating to these inputs may cost. It grows faster than the distance.

        Surroundings 10 K colder than ever cost 1.5 K, and a load 20% higher than ever costs 7% of
        the rise: heat follows a temperature almost linearly, and a load much less so.
        """
        excess = np.minimum(abs(inputs - self.limited(inputs, 0)) / self.scale, 10)
        unit = np.where(self.is_temperature, 0.4 * _TEMPERATURE_SCALE_K, self.rise_K)
        return np.linalg.norm(unit * excess * (0.2 + 0.8 * excess), axis=1)
