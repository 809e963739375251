"""How fast a monitor fits and checks, by the API and as whole commands. The log is made up.

monitor_speed.py [ROWS_TO_CHECK]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from timing import THERMOJAX, seconds_of, timed

from thermojax.monitor.monitor import Monitor

YEAR = 52_560
TARGET, INPUTS = "bearing_C", ["speed_rpm", "power_kW", "outdoor_C", "nacelle_C", "oil_C"]


def turbine(rows):
    rng, days = np.random.default_rng(0), np.arange(rows) / 144
    wind = np.clip(0.5 + 2.5 * pd.Series(rng.normal(size=rows)).ewm(span=100).mean(), 0, 1)
    outdoor = 10 + 10 * np.sin(days / 58.1) + 4 * np.sin(2 * np.pi * days)
    oil = outdoor / 2 + 20 + 35 * wind.ewm(span=30).mean()
    bearing = oil + 15 * (wind**2).ewm(span=4).mean() + rng.normal(0, 0.3, rows)
    columns = 1800 * wind, 2000 * wind**3, outdoor, outdoor + 10 * wind, oil, bearing
    log = pd.DataFrame(dict(zip([*INPUTS, TARGET], columns, strict=True))).round(2)
    return log.assign(timestamp=pd.date_range("2020-01-01", periods=rows, freq="10min"))


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 10 * YEAR
    long = turbine(max(count, YEAR))
    year, long = long[:YEAR], long[:count]
    monitor = Monitor.fit(year, TARGET, INPUTS)
    print(f"API: fit a year in {seconds_of(Monitor.fit, year, TARGET, INPUTS):.2f} s")
    print(f"API: check {count / seconds_of(monitor.check, long):,.0f} rows/s")
    stream = monitor.stream()
    one = np.median([seconds_of(stream.check, long[i : i + 1]) for i in range(50)])
    print(f"API: one row of a stream in {1e3 * one:.1f} ms")
    with tempfile.TemporaryDirectory() as folder:
        year_file, long_file, model, out = (Path(folder) / f"{n}.csv" for n in "abcd")
        year.to_csv(year_file, index=False)
        long.to_csv(long_file, index=False)
        options = ["--target", TARGET, "--inputs", ",".join(INPUTS), "-o", model]
        fit = timed([*THERMOJAX, "monitor", "fit", year_file, *options])
        print(f"Command: fit a year in {fit.seconds:.2f} s and {fit.megabytes:.0f} MB")
        for rows, file in (YEAR, year_file), (count, long_file):
            run = timed([*THERMOJAX, "monitor", "check", model, file, "-o", out])
            print(
                f"Command: check {rows:,} rows in {run.seconds:.2f} s "
                f"({rows / run.seconds:,.0f} rows/s) and {run.megabytes:.0f} MB"
            )
