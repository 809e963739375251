"""The e-drive paper's update: watch the error on new runs, and retrain once it is too large."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from thermojax.forecast import evaluation
from thermojax.forecast.dataset import Dataset
from thermojax.forecast.run import Run

_HORIZON = "10 min"


@dataclass(frozen=True, eq=False)
class Update[ForecasterT]:
    """What an update found. Errors are MAEs ten minutes ahead [K].

    Attributes
    ----------
    forecaster : The one to use now: the retrained one if it is `adopted`, and else `previous`.
    dataset : The old runs and the new ones.
    error_K : Of `previous` on the new runs.
    held_out : New runs that neither forecaster learned from. None were, if nothing was retrained.
    held_out_K : The errors of the previous and of the retrained forecaster on those.
    """

    forecaster: ForecasterT
    previous: ForecasterT
    dataset: Dataset
    error_K: float
    threshold_K: float
    held_out: tuple[str, ...] = ()
    held_out_K: tuple[float, float] | None = None

    @property
    def adopted(self) -> bool:
        """Whether `forecaster` is the retrained one."""
        return self.forecaster is not self.previous

    def __str__(self) -> str:
        side = "within" if self.error_K <= self.threshold_K else "over"
        lines = [
            f"MAE on the new runs: {self.error_K:.2f} K, {side} the threshold of "
            f"{self.threshold_K:g} K."
        ]
        if self.held_out_K:
            lines.append(
                "MAE on {}, held out: {:.2f} K before, and {:.2f} K retrained.".format(
                    ", ".join(self.held_out), *self.held_out_K
                )
            )
        elif side == "over":
            lines.append("Retraining needs two new runs: one to learn from, and one to test on.")
        verdict = "The retrained forecaster is adopted." if self.adopted else "The old one is kept."
        return "\n".join([*lines, verdict])

    __repr__ = __str__


def split_for_retraining(dataset: Dataset, new_runs: Sequence[Run]) -> tuple[Dataset, list[Run]]:
    """Return the dataset to retrain on, and the last third of `new_runs`, which it excludes.

    The latest runs are held out because they are the most similar to future runs.
    """
    held_out = list(new_runs[-max(1, len(new_runs) // 3) :])
    runs = (
        replace(run, split="train") if run in new_runs else run
        for run in dataset.runs
        if run not in held_out
    )
    return replace(dataset, runs=tuple(runs)), held_out


def compute_update_error(
    forecast: evaluation.Forecast, runs: Sequence[Run], step_s: float
) -> float:
    """Return the MAE [K] ten minutes ahead, or at all horizons if `runs` have no such reading."""
    errors = evaluation.backtest({"": forecast}, runs, step_s)
    at_horizon = errors[errors.horizon == _HORIZON]
    return float(np.abs((at_horizon if len(at_horizon) else errors).error_K).mean())
