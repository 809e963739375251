"""Runs as the learners get them: fused, smoothed, stepped and weighted. Host side."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from thermojax.forecast.learner import Example
from thermojax.forecast.record import MOST_STEPS, Record
from thermojax.forecast.ripple import Ripple
from thermojax.forecast.run import Run
from thermojax.logs.gaps import bridge
from thermojax.runtime.errors import InputError

_LONGEST_SHARE = 720  # steps: a longer stretch is drawn no more often


def stretches_of(runs: Sequence[Run]) -> list[Record]:
    return [stretch for run in runs for stretch in run.stretches()]


def examples_of(runs: Sequence[Run], ripple: Ripple, step_s: float) -> list[Example]:
    """One for each stretch between holes. Their shares add up to one."""
    parts = [(run.name, stretch) for run in runs for stretch in run.stretches()]
    if (total := sum(np.ptp(stretch.time) for _, stretch in parts) / step_s) > MOST_STEPS:
        raise InputError(
            f"the runs make {total:,.0f} steps of {step_s:g} s; the limit is {MOST_STEPS:,}. "
            "Give fewer, or choose a longer step."
        )
    series = []
    for name, stretch in parts:
        smooth, _ = ripple.taken_from(stretch, step_s)
        whole = replace(smooth, readings=bridge(smooth.time, smooth.readings))
        knots = whole.knots(step_s, whole.time[0], whole.time[-1])
        if len(knots := knots[knots <= whole.time[-1] + 1e-3 * step_s]) > 2:
            series.append((name, whole.steps(knots, step_s)))
    if parts and not series:
        raise InputError(
            f"{parts[0][0]}: has no stretch of two steps of {step_s:g} s, which is too little "
            "data. Leave it out, or choose a shorter step."
        )
    sizes = np.array([min(len(steps.length), _LONGEST_SHARE) for _, steps in series])
    return [Example(*pair, size / sizes.sum()) for pair, size in zip(series, sizes, strict=True)]


def hybrid_examples(
    names: Sequence[str],
    measured: Sequence[Run],
    simulated: Sequence[Run],
    step_s: float,
    weight: float,
) -> list[Example]:
    """`weight` is both the twins' part in the fused readings, and the simulated runs' share."""
    if weight == 1:
        twins = [run.as_simulated() for run in measured if run.twin is not None]
        groups = [([*twins, *simulated], 1.0, 1.0)]
    else:
        fused = [run.fused(weight) for run in measured]
        groups = [(fused, 1 - weight, weight), (list(simulated), weight, 1.0)]
    noise, examples = _noise(stretches_of(measured)), []
    for runs, share, missing in groups:
        if runs:
            # A simulation's ripple is not the rig's.
            ripple = Ripple.of(names, stretches_of(runs), step_s)
            examples += [
                replace(example, share=share * example.share, missing_noise_K=missing * noise)
                for example in examples_of(runs, ripple, step_s)
            ]
    return examples


def _noise(stretches: Sequence[Record]) -> float:
    """A sensor's standard deviation [K], from the second differences of its readings."""
    bends = np.concatenate([np.diff(part.readings[part.read_rows], 2) for part in stretches])
    return float(np.median(np.abs(bends)) / (0.6745 * np.sqrt(6))) if bends.size else 0.0
