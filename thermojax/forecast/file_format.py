"""The file of a forecaster. The strings are keys of released files."""

import pandas as pd

from thermojax.forecast.envelope import Envelope
from thermojax.forecast.intervals import Intervals
from thermojax.forecast.predictor import Predictor
from thermojax.forecast.ripple import Ripple
from thermojax.forecast.scaling import Scaling
from thermojax.forecast.signals import Signals
from thermojax.forecast.training import Settings
from thermojax.runtime.archive import Arrays, Document, FileFormat


def _migrate_forecaster_from_version_1(document: Document, arrays: Arrays) -> Document:
    """Version 1 grouped its arrays by their names alone, and held the scores as records."""

    def list_arrays(group: str) -> dict[str, str]:
        return {name.split("/")[1]: name for name in arrays if name.startswith(f"{group}/")}

    scores = pd.DataFrame(document["scores"])
    scores = scores.set_index(["model", "horizon", "phase"]) if len(scores) else scores
    predictor = {group: list_arrays(group) for group in ("weights", "scaling", "ripple")}
    return document | {
        "predictor": predictor
        | {"model": document["settings"]["model"], "step_s": document["step_s"]},
        "scores": scores.to_dict("tight"),
        **{group: list_arrays(group) for group in ("intervals", "trained_range", "measured_range")},
    }


FORECASTER_FORMAT = FileFormat(
    "forecaster",
    "signals settings predictor intervals trained_range measured_range hyperparameters scores "
    "held_out runs simulated_runs notes -",
    {
        Signals: "target inputs",
        Settings: "model step_s simulated_weight simulated_runs epochs seed",
        Predictor: "model weights scaling step_s ripple",
        Scaling: "centre width size is_speed is_load is_ambient rest rise",
        Ripple: "per_unit is_speed weights",
        Intervals: "horizons weights",
        Envelope: "low high cells",
    },
    migrations=[_migrate_forecaster_from_version_1],
)
