"""The measured Paderborn runs (O. K. Aimiyekagbon, 2024, doi:10.5281/zenodo.10805042).

A folder holds them either as the authors keep them, in op/B02.csv and temp/B02.csv (data/LDM of
github.com/alireza-javanmardi/bearing-RUL), or as one table a run, B02.csv, under our names.
"""

import tomllib
from pathlib import Path

import thermojax as tj

COLUMNS = Path(__file__).parents[1] / "examples" / "paderborn" / "columns.toml"
CLEAN = "B02", "B03", "B04", "B05", "B08", "B12", "B14", "B16"
NAMES = "speed_rpm", "radial_load_N", "dynamic_load_N", "ambient_C", "housing_T1_C", "housing_T2_C"


def files(folder, run):
    tidy = Path(folder) / f"{run}.csv"
    return [tidy] if tidy.exists() else [Path(folder) / part / tidy.name for part in ("op", "temp")]


def columns(run):
    mapped = tomllib.loads(COLUMNS.read_text(encoding="utf-8"))["log"]["columns"]
    # B04's measured speed reads half.
    return mapped | ({"speed_rpm": "setSpeed / rpm"} if run == "B04" else {})


def scoring_end_s(run, log):
    """Leaves out each run's failure, and the damage that shows late in B02."""
    return min((4.4 if run == "B02" else 6) * 3600, log.time_s.iloc[-1] - 900)


def load_run(folder, run, scored=False):
    """A run from either layout; with `scored`, only up to where it is scored."""
    log = tj.read_log(files(folder, run), columns(run))[["time_s", *NAMES]]
    return log[log.time_s <= scoring_end_s(run, log)] if scored else log
