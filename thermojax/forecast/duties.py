"""Random duties that fill the conditions between and around the measured ones. Host side."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from thermojax.forecast.signals import SPEED
from thermojax.logs.cycle import DURATION, duty_cycle

KINDS = ("constant", "stepped", "ramped", "stepped", "cycle")
_ANYWHERE = 0.25  # the share of duties that roam the whole ranges; the others stay near the runs
_OVERSHOOT = 0.1  # of the way between two measured conditions
_STOP = 0.05  # the chance that a later stage stands still
_MOST_STAGES = 6
# The e-drive paper's Table 1: seconds, and the share of the way from the low to the high speed.
_TABLE_1 = ((6, 0, 0), (6, 0, 1), (18, 1, 1), (6, 1, 0))

Stage = tuple[float, np.ndarray, np.ndarray]  # seconds, and the inputs at its start and its end


def random_duties(
    names: Sequence[str],
    ranges: np.ndarray,
    measured: np.ndarray,
    count: int,
    steps: int,
    step_s: float,
    seed: int = 0,
) -> dict[str, pd.DataFrame]:
    """Constant, stepped, ramped and Table 1 duties by name, within each input's (low, high).

    `measured` has a row for each of some measured conditions. Temperatures stay as they start.
    """
    random, (low, high) = np.random.default_rng(seed), ranges.T
    held = np.array([name.endswith("_C") for name in names])
    driven = np.arange(len(names)) == (names.index(SPEED) if SPEED in names else held.argmin())

    def conditions() -> Iterator[np.ndarray]:
        anywhere, temperatures = random.random() < _ANYWHERE, random.uniform(low, high)
        one = random.choice(measured)
        while True:
            share = random.uniform(-_OVERSHOOT, 1 + _OVERSHOOT)
            near = np.clip(one + share * (random.choice(measured) - one), low, high)
            yield np.where(held, temperatures, random.uniform(low, high) if anywhere else near)

    def stages(kind: str, drawn: Iterator[np.ndarray]) -> Iterator[Stage]:
        now = next(drawn)
        if kind == "cycle":
            reduced = np.maximum(low, now * random.uniform(0.1, 0.7))
            slower = np.where(driven, reduced, now)
            stretch = max(1, step_s / 60)  # or a long duty would have millions of rows
            for seconds, *shares in _TABLE_1:
                start, end = (slower + share * (now - slower) for share in shares)
                yield seconds * stretch, start, end
            return
        count = 1 if kind == "constant" else random.integers(1 + (kind == "stepped"), _MOST_STAGES)
        for number, share in enumerate(random.dirichlet([3] * count)):
            start, end = now, next(drawn)
            if number and SPEED in names and random.random() < _STOP:
                start = now * ~driven
            yield share * steps * step_s, start, end if kind == "ramped" and start is now else start
            now = end

    duties = {}
    for number in range(count):
        kind = KINDS[number % len(KINDS)]
        typed: list[dict[str, Any]] = [
            {DURATION: seconds, **dict(zip(names, zip(start, end, strict=True), strict=True))}
            for seconds, start, end in stages(kind, conditions())
        ]
        repeat = max(1, round(steps * step_s / sum(stage[DURATION] for stage in typed)))
        interval_s = step_s / (10 if kind == "cycle" else 4)
        duties[f"{kind} {number + 1}"] = duty_cycle(typed, repeat, interval_s=interval_s)
    return duties
