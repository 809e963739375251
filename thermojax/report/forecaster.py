"""A trained forecaster's figure and section."""

import pandas as pd

from thermojax.forecast.forecaster import Forecaster
from thermojax.report.drawing import Figures
from thermojax.report.forecast import CAVEATS
from thermojax.report.scores import by_horizon
from thermojax.report.section import Section


def figures(forecaster: Forecaster) -> Figures:
    return (
        {"horizons": lambda trained: by_horizon(trained.scores)} if len(forecaster.scores) else {}
    )


def section(forecaster: Forecaster, whole: bool) -> Section:
    ends = {"lowest": forecaster.trained_range.low, "highest": forecaster.trained_range.high}
    tables = {
        "Errors on the held-out runs": forecaster.scores,
        "Trained range": pd.DataFrame(ends, list(forecaster.signals.inputs)),
    }
    if whole:
        tables["Measured runs"] = pd.DataFrame({"run": list(forecaster.runs.values())})
    return Section("Forecaster", forecaster.account, tables, forecaster.notes, CAVEATS)
