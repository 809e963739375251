"""The e-drive paper: calibration, the hybrid dataset, the CNN-LSTM, and its Section 6.3."""

from typing import Any

import numpy as np
import pandas as pd

from thermojax.calibration.calibrate import calibrate
from thermojax.core.model import Model
from thermojax.forecast.dataset import Dataset
from thermojax.forecast.evaluation import FREE, RISE_K_PER_MIN
from thermojax.forecast.forecaster import Forecaster, evaluate
from thermojax.logs.read import TIME
from thermojax.papers import stand_in
from thermojax.papers.comparison import Comparison, beside
from thermojax.papers.stand_in import DURATION_S, NOISE_K, TARGET, stages
from thermojax.runtime.progress import progress

# Its Table 2: each condition's speed and load, and its largest error and MAE [K].
_TABLE_2 = {
    "5,000 r/min, 2 kN": (5000, 2000, 1.599, 1.074),
    "15,000 r/min, 2 kN": (15000, 2000, 1.588, 1.025),
    "3,600 r/min, 2 kN": (3600, 2000, 0.816, 0.516),
    "3,600 r/min, 3 kN": (3600, 3000, 1.397, 0.911),
    "3,600 to 6,600 r/min": ([3600, 6600], 2000, 1.577, 0.749),
}
# Its conclusions: the CNN-LSTM's largest errors [K].
_LARGEST = {
    ("constant", "rise"): 0.773,
    ("constant", "steady"): 0.686,
    ("variable", "rise"): 0.713,
    ("variable", "steady"): 0.764,
}
_MODELS: dict[str, dict[str, Any]] = {
    "CNN-LSTM": {"model": "cnn_lstm"},
    "LSTM": {"model": "lstm"},
    "BP": {"model": "bp"},
    "filter (our default)": {"model": "filter"},
    "CNN-LSTM without simulations": {"model": "cnn_lstm", "simulated_weight": 0},
}
_SPEEDS, _LOADS_KN, _AMBIENT_C = (5000, 9000, 15000, 20000), range(1, 7), 25.0


@progress("The e-drive paper")
def edrive_paper(quick: bool = False) -> Comparison:
    """`quick` trains only the CNN-LSTM, and briefly: it shows the steps, but not the accuracy."""
    logs = stand_in.campaign()
    dataset = Dataset.from_logs([], TARGET)
    for split in "train", "validation":
        dataset = dataset.add(list(logs[split]), split=split)
    dataset = dataset.with_simulations(Model(stand_in.CASE), 40 if quick else 300)
    errors = _forecast_errors(dataset, logs, quick)
    largest = pd.concat([errors.max_error_K, pd.DataFrame({"CNN-LSTM, in the paper": _LARGEST}).T])
    rises, characteristics, claims = _section_6_3()
    tables = {
        "Table 2: the calibrated simulation's errors [K]": _simulation_errors(),
        "Free-running MAE on unseen conditions [K], simulated": errors.mae_K,
        "Largest errors there [K]; only the last row is measured": largest,
        "Section 6.3: the outer ring of our default 6206, simulated": characteristics,
        "Section 6.3: its findings": claims,
    }
    notes = (
        "the paper's measurements are not public. A simulated rig stands in for them, with other "
        f"friction and cooling laws than the calibrated case, and {NOISE_K} K of sensor noise.",
        "for Table 2, each condition has its own f0, and all share the other values.",
        "our forecasts run free for two hours from the first reading. The paper's network is given "
        "the previous temperature, and it does not say whether that is the measured one.",
        f"a temperature is in its rise while it changes by over {RISE_K_PER_MIN} K a minute.",
        *dataset.notes,
        *["this is the quick run, so the network is hardly trained."] * quick,
    )
    return Comparison("The e-drive paper", tables, notes, rises)


def _simulation_errors() -> pd.DataFrame:
    duties = [stages([speed], [load]) for speed, load, *_ in _TABLE_2.values()]
    logs = stand_in.logged(Model(stand_in.RIG), duties, np.random.default_rng(1))
    table = stand_in.CASE["calibration"]
    own_f0 = table | {"friction.f0": table["friction.f0"] | {"per_run": True}}
    fit = calibrate(Model(stand_in.CASE), dict(zip(_TABLE_2, logs, strict=True)), own_f0)
    columns = ["largest", "mae"]
    theirs = pd.DataFrame([row[2:] for row in _TABLE_2.values()], list(_TABLE_2), columns)
    return beside(fit.scores.set_index("log")[columns], theirs)


def _forecast_errors(
    dataset: Dataset, logs: dict[str, list[pd.DataFrame]], quick: bool
) -> pd.DataFrame:
    """A row for each model, and a column for each score, kind of duty and phase."""
    forecasters = {
        name: Forecaster.train(dataset, epochs=3 if quick else None, **settings)
        for name, settings in list(_MODELS.items())[: 1 if quick else None]
    }
    tables = {
        kind: evaluate(forecasters, list(logs[kind]), every_s=DURATION_S).xs(FREE, level="horizon")
        for kind in ("constant", "variable")
    }
    return pd.concat(tables, names=["duty"]).unstack(["duty", "phase"]).rename_axis(None)


def _section_6_3() -> tuple[dict[str, pd.DataFrame], pd.DataFrame, pd.DataFrame]:
    """The rises by minute, their characteristics, and the paper's findings about them."""
    families = {
        "At 2 kN": {f"{speed:,} r/min": stages([speed], [2000]) for speed in _SPEEDS},
        "At 3,600 r/min": {f"{load} kN": stages([3600], [1000 * load]) for load in _LOADS_KN},
        "Table 1": {"5,400 to 18,000 r/min": stand_in.table_1()},
    }
    model, rises = Model(stand_in.BEARING), {}
    for family, duties in families.items():
        typed = [duty.assign(ambient_C=_AMBIENT_C) for duty in duties.values()]
        runs = model.simulate_many(typed, sensors=[TARGET])
        columns = {name: run[TARGET] - _AMBIENT_C for name, run in zip(duties, runs, strict=True)}
        rises[family] = pd.DataFrame(columns).set_index(runs[0][TIME] / 60)
    table = pd.concat({family: rise.apply(_characteristics).T for family, rise in rises.items()})

    def proportion(family: str, causes: object) -> str:
        rise = table.loc[family, "rise_2h_K"]
        exponent = np.polyfit(np.log(np.array(causes)), np.log(rise), 1)[0]
        return f"grows as its power {exponent:.2f}"

    def rates(family: str) -> str:
        rate = table.loc[family, "first_K_per_min"]
        return f"goes from {rate.iloc[0]:.1f} to {rate.iloc[-1]:.1f} K/min"

    share, swing = table.share_in_1h.drop("Table 1"), table.loc["Table 1", "final_swing_K"].max()
    findings = {
        "The rise, against speed": (proportion("At 2 kN", _SPEEDS), "is proportional"),
        "The rise, against load": (proportion("At 3,600 r/min", _LOADS_KN), "is proportional"),
        "Its rate, against speed": (rates("At 2 kN"), "grows"),
        "Its rate, against load": (rates("At 3,600 r/min"), "grows"),
        "The first hour": (f"has {share.min():.0%} or more of the rise", "is the intense part"),
        "Under Table 1 it swings by": (f"{swing:.1f} K", "up to 2 K"),
    }
    ours, theirs = (pd.DataFrame({"": pd.Series(findings).str[side]}) for side in (0, 1))
    return rises, table, beside(ours, theirs).droplevel(1, axis=1)


def _characteristics(rise: pd.Series) -> pd.Series:
    def at(minute: float) -> float:
        return float(np.interp(minute, rise.index, rise))

    return pd.Series(
        {
            "rise_2h_K": at(120),
            "first_K_per_min": at(1),
            "at_1h_K_per_min": (at(63) - at(57)) / 6,
            "share_in_1h": at(60) / at(120),
            "final_swing_K": round(np.ptp(rise.loc[119:]), 2),
        }
    )
