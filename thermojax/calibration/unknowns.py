"""What is to be fitted, and the unit box in which the optimisers see it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from thermojax.calibration.initial_temperature import (
    compute_initial_bounds,
    guess_initial_temperature,
    needs_initial_temperature,
)
from thermojax.calibration.records import Record
from thermojax.case.calibration_table import Unknown
from thermojax.case.case import Case
from thermojax.network.terms import INITIAL
from thermojax.runtime.errors import InputError

Z95 = 1.959964  # a 95% interval's half-width, in standard deviations
_MAX_UNKNOWNS = 2000
_NEAR_BOUND = 0.002  # of the box
_TEMPERATURE_REACH_K = 30
# For numbers that are zero unless stated, by the end of their key.
_USUAL_BOUNDS = {"lag_s": (0, 120), "offset_K": (-5, 5), "warm_start": (0, 2), "extra": (0, 10)}


@dataclass(frozen=True, eq=False)
class Unknowns:
    """A position has an entry for each shared key, and for each log of each key that is per run.

    A positive range is spread by its logarithm, so that ratios count alike.
    """

    keys: tuple[str, ...]
    start: np.ndarray  # (log, key)
    bounds: np.ndarray  # (key, low and high)
    priors: np.ndarray  # the same, of a 95% range, or NaN
    per_run: np.ndarray
    logs: tuple[str, ...]
    estimates_initial: bool  # the last key is then INITIAL, which [calibration] does not list

    @classmethod
    def from_case(cls, case: Case, records: Sequence[Record], starts: Mapping[str, float]) -> Self:
        """Build from the case's [calibration]. `starts` overrides its start values."""
        table = dict(case.tables.calibration)
        rows = np.array([_checked(case, key, entry) for key, entry in table.items()])
        shared_start = [starts.get(k, v) for k, v in zip(table, rows[:, 0], strict=True)]
        start: np.ndarray = np.clip(shared_start, *rows.T[1:3])
        start = np.tile(start, (len(records), 1))
        if estimates_initial := needs_initial_temperature(case):
            guesses = [guess_initial_temperature(case, record) for record in records]
            bounds = compute_initial_bounds(case, records, guesses)
            table[INITIAL], start = Unknown(per_run=True), np.column_stack([start, guesses])
            rows = np.vstack([rows, [np.nan, *bounds, np.nan, np.nan]])
        per_run = np.array([entry.per_run and len(records) > 1 for entry in table.values()])
        logs = tuple(record.name for record in records)
        unknowns = cls(
            tuple(table), start, rows[:, 1:3], rows[:, 3:], per_run, logs, estimates_initial
        )
        if unknowns.size > _MAX_UNKNOWNS:
            raise InputError(
                f"there are {unknowns.size:,} values to fit, and the limit is {_MAX_UNKNOWNS:,}. "
                f"Share more of them between the logs, {INITIAL} included, or give fewer logs."
            )
        return unknowns

    def only(self, kept: np.ndarray) -> "Unknowns":
        """With some of the keys."""
        keys = tuple(np.array(self.keys)[kept].tolist())
        arrays = {name: getattr(self, name)[kept] for name in ("bounds", "priors", "per_run")}
        return replace(self, keys=keys, start=self.start[:, kept], **arrays)

    @property
    def stated_keys(self) -> tuple[str, ...]:
        """The keys of [calibration]."""
        return self.keys[:-1] if self.estimates_initial else self.keys

    @property
    def has_run_values(self) -> bool:
        """Whether any key of [calibration] has a value for each log."""
        return bool(self.per_run[: len(self.stated_keys)].any())

    @cached_property
    def nuisance(self) -> np.ndarray:
        """Mask of the entries that are estimated initial temperatures."""
        return self.key_of == len(self.stated_keys)

    @cached_property
    def index(self) -> np.ndarray:
        """(log, key): the entry of a position that holds each value."""
        counts = np.where(self.per_run, len(self.logs), 1)
        return counts.cumsum() - counts + np.arange(len(self.logs))[:, None] * self.per_run

    @property
    def size(self) -> int:
        return int(self.index.max()) + 1

    @cached_property
    def key_of(self) -> np.ndarray:
        """For each entry of a position."""
        return np.searchsorted(self.index[0], np.arange(self.size), side="right") - 1

    @cached_property
    def labels(self) -> list[str]:
        return [
            f"{key} in {log}" if per_run else key
            for key, per_run in zip(self.keys, self.per_run, strict=True)
            for log in (self.logs if per_run else self.logs[:1])
        ]

    def place(self, values: np.ndarray) -> np.ndarray:
        """In the box, for values with a key on their last axis."""
        low, high = self._warp(self.bounds.T)
        return (self._warp(values) - low) / (high - low)

    def value(self, place: np.ndarray) -> np.ndarray:
        low, high = self._warp(self.bounds.T)
        warped = low + place.clip(0, 1) * (high - low)
        return np.where(self._ratios, np.exp(warped * self._ratios), warped).clip(*self.bounds.T)

    def slope(self, place: np.ndarray) -> np.ndarray:
        """Of `value`."""
        return np.ptp(self._warp(self.bounds.T), axis=0) * np.where(
            self._ratios, self.value(place), 1
        )

    def flatten(self, table: np.ndarray) -> np.ndarray:
        """Convert (log, key) to (entry,)."""
        entries = np.empty(self.size)
        entries[self.index] = table
        return entries

    def entries(self, position: np.ndarray) -> np.ndarray:
        """The value of each entry of a position."""
        return self.flatten(self.value(position[self.index]))

    def prior(self) -> tuple[np.ndarray, np.ndarray]:
        """Each entry's mean and precision in the box. Without a prior the precision is zero."""
        low, high = self.place(self.priors.T)[:, self.key_of]
        return np.nan_to_num((low + high) / 2), np.nan_to_num((2 * Z95 / (high - low)) ** 2)

    def notable(self, position: np.ndarray) -> np.ndarray:
        """The distance in the box that is a tenth of each value, or 1 K of a temperature."""
        place = position[self.index]
        least = np.where(self._ratios, 0, np.ptp(self.bounds, axis=1) / 4)
        step = 0.1 * np.maximum(np.abs(self.value(place)), least)
        in_kelvin = [key.endswith(("_C", "_K")) for key in self.keys]
        return self.flatten(np.where(in_kelvin, 1, step) / self.slope(place))

    def on_bounds(self, position: np.ndarray) -> dict[str, str]:
        return {
            label: "lower" if place < 0.5 else "upper"
            for label, place in zip(self.labels, position, strict=True)
            if min(place, 1 - place) < _NEAR_BOUND
        }

    @cached_property
    def _ratios(self) -> np.ndarray:
        return (self.bounds[:, 0] > 0) & [not key.endswith("_C") for key in self.keys]

    def _warp(self, values: np.ndarray) -> np.ndarray:
        return np.where(self._ratios, np.log(np.where(self._ratios, values, 1)), values)


def _checked(case: Case, key: str, entry: Unknown) -> tuple[float, ...]:
    """The start, the bounds, and the prior's range."""
    case.path_of(key)
    where = f'{case.source}: calibration."{key}"'
    start = entry.start if entry.start is not None else case.numbers.get(key)
    for name, pair in (("bounds", entry.bounds), ("prior", entry.prior)):
        if pair and not pair[0] < pair[1]:
            raise InputError(
                f"{where} has the {name} {pair[0]:g} and {pair[1]:g}. Give the lower first."
            )
    low, high = entry.bounds or _usual_bounds(key, start, where)
    if entry.prior and not low <= entry.prior[0] < entry.prior[1] <= high:
        raise InputError(
            f"{where} has a prior that reaches past its bounds, {low:g} to {high:g}. Widen them."
        )
    if entry.start is None:
        start = (low + high) / 2 if start is None else min(max(start, low), high)
    elif not low <= entry.start <= high:
        raise InputError(f"{where} starts at {start:g}, outside its bounds. Move one of them.")
    assert start is not None
    inset = 1e-6 * (high - low)  # zero may bound a value that has to stay above it
    for value in (low + inset, high - inset):
        try:
            _ = case.with_values({key: value}).tables
        except InputError as error:
            reason = str(error).removeprefix(f"{case.source}: ")
            raise InputError(
                f"{where} needs narrower bounds, since at one of them {reason}"
            ) from None
    return start, low, high, *(entry.prior or (np.nan, np.nan))


def _usual_bounds(key: str, start: float | None, where: str) -> tuple[float, float]:
    usual = _USUAL_BOUNDS.get(key.rpartition(".")[2])
    if usual and usual[0] <= (start or 0) < usual[1]:
        return usual
    if start is not None and key.endswith(("_C", "_K")):
        return start - _TEMPERATURE_REACH_K, start + _TEMPERATURE_REACH_K
    if not start:
        raise InputError(f"{where} has no size to go by. Give it bounds = [lowest, highest].")
    return min(start / 10, start * 10), max(start / 10, start * 10)
