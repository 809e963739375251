"""The sizes by which inputs and temperatures are normalised, taken from training runs only."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from thermojax.forecast.record import Steps
from thermojax.forecast.signals import AMBIENT, LOADS, SPEED

_LEAST_TEMPERATURE_WIDTH_K = 5
_LEAST_RISE_K = 0.5


class Scaling(NamedTuple):
    """All arrays, so that one compiled program serves every dataset. Works on either side."""

    centre: Any  # of each input
    width: Any
    size: Any  # root mean square; the loads share the largest
    is_speed: Any  # 1 or 0 for each input
    is_load: Any
    is_ambient: Any
    rest: Any  # the usual temperature with no heat [°C]
    rise: Any  # the usual excess over it [K]

    @classmethod
    def of(cls, names: Sequence[str], series: Sequence[Steps]) -> "Scaling":
        mean = np.vstack([steps.mean for steps in series])
        readings = np.concatenate([steps.readings for steps in series])
        speed, load, ambient = (np.isin(names, group) for group in (SPEED, LOADS, AMBIENT))
        size = np.sqrt((mean**2).mean(0))
        size = np.where(load, size[load].max(initial=0), size)
        size = np.where(size > 0, size, 1)
        # An input that hardly moved in training must not look huge when it does.
        celsius = np.strings.endswith(np.array(names), "_C")
        width = np.maximum(mean.std(0), np.where(celsius, _LEAST_TEMPERATURE_WIDTH_K, size / 4))
        rest = mean @ ambient if ambient.any() else np.nanquantile(readings, 0.001)
        rise = max(np.sqrt(np.nanmean((readings - rest) ** 2)), _LEAST_RISE_K)
        values = (mean.mean(0), width, size, speed, load, ambient, np.mean(rest), rise)
        return cls(*(np.asarray(value, np.float32) for value in values))

    def inputs(self, mean: Any) -> Any:
        return (mean - self.centre) / self.width

    def temperature(self, celsius: Any) -> Any:
        return (celsius - self.rest) / self.rise

    def celsius(self, temperature: Any) -> Any:
        return self.rest + self.rise * temperature

    def surroundings(self, mean: Any) -> Any:
        """The ambient temperature [°C], or `rest` where that is not an input."""
        return self.rest + ((mean - self.rest) * self.is_ambient).sum(-1)
