"""Time and memory of `read_log` beside `pandas.read_csv`, on simulated CSV files.

    log_reading.py [ROWS [KIND...]]

Each figure is the best of three fresh processes, without the imports. pandas is told the separator
and the decimal mark, and leaves timestamps as text, or in a second run is told their format too.
`read_log` finds all three.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from timing import timed

KINDS = {"tidy": "", "iso_timestamps": "", "german_logger": "sep=';', decimal=','"}
DATES = {"iso_timestamps": "ISO8601", "german_logger": "%d.%m.%Y %H:%M:%S"}
MEASURE = """
import sys, time, pandas as pd, thermojax as tj
tj.read_log
start = time.perf_counter(), time.process_time()
rows = len({})
print(time.perf_counter() - start[0], time.process_time() - start[1], rows)
"""
BLOCK = 1_000_000


def block(kind, first, rows):
    random, time = np.random.default_rng(first), np.arange(first, first + rows)
    means = {"speed_rpm": 3000, "radial_load_N": 2000, "ambient_C": 25, "housing_C": 60}
    values = {name: random.normal(mean, mean / 50, rows).round(2) for name, mean in means.items()}
    if kind == "tidy":
        return {"time_s": time / 10, **values}
    stamps = pa.array(np.datetime64("2027-01-13T00:00:00") + time.astype("m8[s]"))
    if kind == "iso_timestamps":
        return {"timestamp": stamps, **values}
    values["housing_C"][::1000] = -9.9e37
    headings = "Speed [1/min]", "Radial load [kN]", "Ambient [°C]", "Housing [°C]"
    return {"Zeit": pc.strftime(stamps, "%d.%m.%Y %H:%M:%S")} | {
        heading: pc.replace_substring(pa.array(column).cast(pa.string()), ".", ",")
        for heading, column in zip(headings, values.values(), strict=True)
    }


def write(path, kind, rows):
    separator = ";" if KINDS[kind] else ","
    options = pyarrow.csv.WriteOptions(
        include_header=False, delimiter=separator, quoting_style="none"
    )
    with path.open("wb") as file:
        file.write(f"{separator.join(block(kind, 0, 1))}\n".encode())
        for first in range(0, rows, BLOCK):
            table = pa.table(block(kind, first, min(BLOCK, rows - first)))
            pyarrow.csv.write_csv(table, file, options)


def compare(kind, rows):
    with tempfile.TemporaryDirectory() as folder:
        write(path := Path(folder) / "log.csv", kind, rows)
        figures = []
        dates = f"parse_dates=[0], date_format={DATES[kind]!r}," if kind in DATES else ""
        peers = [f"pd.read_csv(sys.argv[1], {told} {KINDS[kind]})" for told in ("", dates)]
        for call in ("tj.read_log(sys.argv[1])", *peers):
            runs = [timed([sys.executable, "-c", MEASURE.format(call), path]) for _ in range(3)]
            run = min(runs, key=lambda one: one.seconds)
            seconds, cpu_seconds, read = map(float, run.output.split())
            assert read == rows
            figures.append(np.array([seconds, cpu_seconds, run.megabytes]))
    ours, theirs, dated = figures
    names = "read_log_s", "pandas_s", "time_ratio", "cpu_ratio", "memory_ratio", "with_dates_ratio"
    return dict(zip(names, [ours[0], theirs[0], *ours / theirs, ours[0] / dated[0]], strict=True))


if __name__ == "__main__":
    rows = int(float(sys.argv[1])) if sys.argv[1:] else 10_000_000
    table = pd.DataFrame({kind: compare(kind, rows) for kind in sys.argv[2:] or KINDS}).T
    print(f"pandas {pd.__version__}")
    print(table.round(2).to_string())
