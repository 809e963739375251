"""The figure and section of permissible speeds."""

import pandas as pd

from thermojax.report import simulation
from thermojax.report.drawing import Figures
from thermojax.report.section import Section
from thermojax.report.sweep import chart

CAVEATS = (
    "The maker's limiting speed for the cage and seals is not considered.",
    *simulation.CAVEATS,
)


def figures(table: pd.DataFrame) -> Figures:
    if not table.attrs["conditions"]:
        return {}
    return {"speed": lambda table: chart(table, "permissible_rpm", _limit(table))}


def section(table: pd.DataFrame, whole: bool) -> Section:
    notes = table.attrs["notes"]
    return Section("Permissible speed", [f"{_limit(table)}."], {"Speeds": table}, notes, CAVEATS)


def _limit(table: pd.DataFrame) -> str:
    return "Simulated speeds for at most {limit_C:g} °C at {at}".format(**table.attrs)
