"""What a monitor asks of the model that gives the expected temperature."""

from typing import NamedTuple, Protocol

import numpy as np

Memory = dict[str, np.ndarray]  # what a reference keeps from one piece to the next


class Operation(NamedTuple):
    """How the machine ran. The monitored sensor is not in here, so no reference can follow it."""

    steps: np.ndarray  # [s] from the previous row; infinite at a start
    inputs: np.ndarray  # (row, input), with the last good value in place of a missing one
    stopped: np.ndarray  # the step is a hole or a cold start, taken as standstill
    unknown: np.ndarray  # the inputs over the step are a guess


class Expectation(NamedTuple):
    """By row, in °C and K."""

    value: np.ndarray
    spread: np.ndarray  # the standard deviation of a healthy reading, up to one factor
    doubt: np.ndarray  # the half-width that extrapolation adds
    colder: np.ndarray  # how much colder and hotter it may be, after a start or a hole,
    hotter: np.ndarray  # because what the machine did before is not known


class Trial(NamedTuple):
    """Readings minus predictions from models that had not seen them, with the stated spreads."""

    errors: np.ndarray
    spreads: np.ndarray


class Reference(Protocol):
    """A dataclass of arrays and plain values, so that it can be saved."""

    def expect(self, operation: Operation, memory: Memory) -> tuple[Expectation, Memory]:
        """Go on from `memory`, which is empty at a start."""


def robust_deviation(values: np.ndarray) -> float:
    """The standard deviation about zero of a normal sample, whatever its outliers."""
    return float(max(1.4826 * np.median(abs(values)), 1e-3))
