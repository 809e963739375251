"""The monitor with its default settings, on measured data.

    monitor_field.py FOLDER [turbine] [rig] [main_bearing]

FOLDER holds la_haute_borne/, paderborn/ and wind_main_bearing/, as docs/monitor.md lists them.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from thermojax.monitor.monitor import Monitor

WEATHER = ["generator_speed_rpm", "power_kW", "outdoor_C", "nacelle_C"]
TURBINE = {
    "gearbox_bearing_1_C": [*WEATHER, "gearbox_oil_sump_C"],
    "gearbox_bearing_2_C": [*WEATHER, "gearbox_oil_sump_C"],
    "generator_bearing_1_C": [*WEATHER, "generator_stator_C"],
    "generator_bearing_2_C": [*WEATHER, "generator_stator_C"],
    "rotor_bearing_C": WEATHER,
}
RIG = ["speed_rpm", "radial_load_N", "ambient_C"]
CLEAN = "B02", "B03", "B04", "B05", "B08", "B12", "B14", "B16"
MAIN_BEARING = ["ambient_C", "rotor_speed_rpm", "wind_speed_m_s", "generator_power_kW"]


def rmse(errors):
    return float(np.sqrt(np.nanmean(np.square(errors))))


def linear_errors(train, test, target, inputs):
    train = train.dropna(subset=[target, *inputs])
    weights = np.linalg.lstsq(train[inputs].assign(one=1), train[target])[0]
    return test[target] - test[inputs].assign(one=1) @ weights


def offsets_found(monitor, log, tries=100, size=5.0):
    """The share of steps, at random rows, that are an alarm within 6 h. Each has its own log."""
    found = 0
    for row in np.random.default_rng(0).integers(0, len(log) - 37, tries):
        piece = log[max(row - 432, 0) : row + 37].copy()
        hot = piece.index >= log.index[row]
        piece.loc[hot, monitor.target] += size
        rows = monitor.check(piece).rows[hot]
        found += (rows.state[rows.time_s <= rows.time_s.iloc[0] + 6 * 3600] == "alarm").any()
    return found / tries


def turbine(folder, targets=TURBINE, tries=100):
    """Fit before November, and check December and January."""
    log = pd.read_csv(folder / "la_haute_borne" / "R80721.csv")
    train, test = log[log.time_utc < "2017-11"], log[log.time_utc >= "2017-12"]
    table = {}
    for target in targets:
        monitor = Monitor.fit(train, target, TURBINE[target])
        check = monitor.check(test)
        table[target] = {
            "rmse_K": rmse(check["measured_C"] - check["expected_C"]),
            "linear_rmse_K": rmse(linear_errors(train, test, target, TURBINE[target])),
            "mean_rmse_K": rmse(test[target] - train[target].mean()),
            "band_K": (check["upper_C"] - check["expected_C"]).median(),
            "above_band": (check["measured_C"] > check["upper_C"]).mean(),
            "in_alarm": (check["state"] == "alarm").mean(),
            "judged": check["state"].isin(["normal", "alarm"]).mean(),
            "alarms": len(check.alarms),
            "offsets_found": offsets_found(monitor, test, tries),
        }
    return pd.DataFrame(table).T


def rig_run(folder, run, target="housing_T1_C", hours=2.0):
    """Fit on the first hours, or on half of a shorter run, and check the whole run."""
    log = pd.read_csv(folder / "paderborn" / f"{run}.csv")
    fitted_s = min(hours * 3600, log.time_s.iloc[-1] - 1800)
    return Monitor.fit(log[log.time_s <= fitted_s], target, RIG).check(log), fitted_s


def rig(folder, runs=None, hours=2.0):
    """A run is healthy up to 6 h or to 15 min before its end; B02 up to 4.4 h."""
    table = {}
    for run in runs or sorted(path.stem for path in (folder / "paderborn").glob("B*.csv")):
        check, fitted_s = rig_run(folder, run, hours=hours)
        time, alarms = check["time_s"], check.alarms
        end = time.iloc[-1]
        healthy_s = max(min((4.4 if run == "B02" else 6) * 3600, end - 900), fitted_s)
        final = alarms[alarms.ongoing]
        table[run] = {
            "clean": run in CLEAN,
            "healthy_h": (healthy_s - fitted_s) / 3600,
            "false_alarms": (alarms.raised_s <= healthy_s).sum(),
            "unscored_h": np.minimum(time.diff(), 60)[time > healthy_s].sum() / 3600,
            "later_alarms": ((alarms.raised_s > healthy_s) & ~alarms.ongoing).sum(),
            "warning_min": (end - final.raised_s.min()) / 60,
            "sensor_faults": (check.events.state == "sensor_fault").sum(),
            "judged": check["state"].isin(["normal", "alarm"]).mean(),
            "band_K": (check["upper_C"] - check["expected_C"]).median(),
        }
    table = pd.DataFrame.from_dict(table, orient="index")
    table.insert(3, "per_100_h", 100 * table.false_alarms / table.healthy_h)
    return table


def main_bearing(folder):
    """Fit on rows 13,000 to 21,000, and score the other rows against the publishers' labels."""
    log = pd.read_csv(folder / "wind_main_bearing" / "wt23_test.csv")
    log["time_s"] = 600.0 * log["sample"]
    fitted, faulty = log["sample"].between(13_000, 20_999), log.abnormal_label == 1
    table = {}
    for target in "main_bearing_rear_C", "main_bearing_front_C":
        state = Monitor.fit(log[fitted], target, MAIN_BEARING).check(log)["state"]
        judged = state.isin(["normal", "alarm"])
        limit = log[target] > log[target][fitted].max()
        for name, alarm in ("monitor", state == "alarm"), ("highest fitted reading", limit):
            table[target, name] = {
                "precision": faulty[alarm & ~fitted].mean(),
                "recall": alarm[faulty & ~fitted].mean(),
                "recall_of_judged": alarm[faulty & judged & ~fitted].mean(),
            }
    return pd.DataFrame(table).T


if __name__ == "__main__":
    data, parts = Path(sys.argv[1]), sys.argv[2:] or ["turbine", "rig", "main_bearing"]
    if "turbine" in parts:
        print(turbine(data).round(3).to_string(), end="\n\n")
    if "rig" in parts:
        runs = rig(data)
        print(runs.round(2).to_string(na_rep="missed"))
        false, healthy = runs[runs.clean][["false_alarms", "healthy_h"]].sum()
        print(f"Clean runs: {false:.0f} false alarms in {healthy:.1f} healthy hours.")
        for run, sensor in ("B09", "housing_T2_C"), ("B11", "housing_T1_C"):
            print(f"\n{run} {sensor}: {rig_run(data, run, sensor)[0]}")
    if "main_bearing" in parts:
        print("", main_bearing(data).round(3).to_string(), sep="\n")
