"""The engine paper: its study of five regressions, on a simulated campaign of its shape."""

import pandas as pd

from thermojax.monitor.study import compare, simulated_campaign
from thermojax.monitor.study.campaign import BEARINGS, INPUTS, PENALTIES
from thermojax.papers.comparison import Comparison, beside
from thermojax.runtime.progress import progress

_TABLE_4 = {  # the mean RMSE and MAE [K]
    "LM_all": (1.0508, 0.7908),
    "LM_bearing": (5.4586, 4.3627),
    "LM_lasso": (1.0105, 0.7644),
    "XGBoost": (1.6080, 1.1204),
    "SVR": (0.5514, 0.3611),
}
_TABLE_5 = {"kernel": "rbf", "C": 2.0**11, "epsilon": 2.0**-2, "gamma": 2.0**-10}
_TABLE_6 = {  # the RMSE and MAE on the test points, and then in cross-validation [K]
    "MB1_C": (0.2351, 0.1779, 0.3472, 0.2506),
    "MB3_C": (0.3622, 0.3247, 0.4915, 0.3393),
    "MB4_C": (0.2746, 0.2346, 0.3344, 0.2461),
    "MB5_C": (0.7151, 0.5289, 1.0296, 0.7715),
    "MB6_C": (0.3616, 0.2745, 0.4140, 0.3088),
    "MB7_C": (0.2311, 0.1724, 0.3369, 0.2502),
    "overall": (0.3995, 0.2855, 0.5514, 0.3611),
}


@progress("The engine paper")
def engine_paper(quick: bool = False) -> Comparison:
    """`quick` cross-validates once and not twice, and leaves XGBoost out."""
    study = compare(
        simulated_campaign(),
        BEARINGS,
        INPUTS,
        penalties=PENALTIES,
        procedures={"XGBoost": None} if quick else None,
        repeats=1 if quick else None,
        jobs=-1,
    )
    means = study.procedures[["rmse_mean_K", "mae_mean_K"]]
    settings = beside(study.settings["SVR"].to_frame(""), pd.Series(_TABLE_5).to_frame(""))
    tables = {
        "Table 4: nested cross-validation": beside(means, _table(_TABLE_4, means)),
        "Table 5: the SVR's settings": settings.droplevel(1, axis=1),
        f"Table 6: errors by bearing, of our {study.best} and their SVR": beside(
            study.bearings, _table(_TABLE_6, study.bearings)
        ),
    }
    notes = (
        "the paper's measurements are not public. Ours are from a simulated engine with assumed "
        "dimensions and 0.2 K of sensor noise, which is smoother than a real one.",
        "LM_bearing, each bearing's mean, is the trivial baseline.",
        f"our lasso's Equation 6 is {study.equation}",
    )
    return Comparison("The engine paper", tables, notes)


def _table(rows: dict, like: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame.from_dict(rows, "index", columns=like.columns)
