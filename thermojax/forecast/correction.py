"""What a calibrated model misses, for any duty. Host side.

The default model's heat balance is fitted twice, in the same way: to the measured runs, and to
their simulated twins. What it gets wrong in both cancels, and the difference left is the miss.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from thermojax.forecast.examples import examples_of, stretches_of
from thermojax.forecast.learner import Lesson, learner_named
from thermojax.forecast.predictor import Predictor
from thermojax.forecast.record import Record, choose_step
from thermojax.forecast.ripple import Ripple
from thermojax.forecast.run import Run
from thermojax.forecast.scaling import Scaling

_MODEL, _EPOCHS = "filter", 30


class Correction(NamedTuple):
    measured: Predictor
    simulated: Predictor

    @classmethod
    def of(cls, names: Sequence[str], runs: Sequence[Run], seed: int) -> "Correction":
        """From measured runs that have twins."""
        learner, fits = learner_named(_MODEL), []
        step_s = choose_step(stretches_of(runs), learner.step_s)
        for group in runs, [run.as_simulated() for run in runs]:
            ripple = Ripple.of(names, stretches_of(group), step_s)
            examples = examples_of(group, ripple, step_s)
            scaling = Scaling.of(names, [example.steps for example in examples])
            weights, _ = learner.fit(
                Lesson(examples, [], scaling, seed, _EPOCHS, name="Correcting")
            )
            fits.append(Predictor(_MODEL, weights, scaling, step_s, ripple))
        return cls(*fits)

    def applied_to(self, simulation: Record) -> Record:
        real, model = (fit.forecast(simulation, 0, simulation.time).celsius for fit in self)
        return replace(simulation, readings=simulation.readings + real - model)


def mae(simulations: Sequence[Record], measurements: Sequence[Record]) -> float:
    pairs = zip(simulations, measurements, strict=True)
    return float(np.mean([np.nanmean(np.abs(a.readings - b.readings)) for a, b in pairs]))
