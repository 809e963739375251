"""Many runs of the default 6206, from a new process with nothing compiled. All are simulated.

    batches.py [runs|map|calibration]

Each is compared with the same work done by `simulate` or `steady`, timed on a few of the runs.
"""

import sys
import time

import numpy as np
import pandas as pd
from timing import seconds_of, timed

import thermojax as tj

INPUTS = {"speed_rpm": (1000, 18000), "radial_load_N": (500, 5000), "ambient_C": (15, 35)}
SPREAD = {"friction.f0": (1.4, 2.1), "mounting.conductance": (1.5, 3)}
TRUTH = {
    "friction.f0": 1.3,
    "friction.f1": 0.0012,
    "housing.capacity_factor": 1.6,
    "housing.fit_coefficient": 4500,
    "mounting.conductance": 3.5,
    "mounting.heat_capacity": 9000,
}


def uniform(ranges, count, random):
    return pd.DataFrame({key: random.uniform(*ends, count) for key, ends in ranges.items()})


def duties(count, step_s):
    """Of two hours, with four rows a step, or ten in Table 1's cycles."""
    from thermojax.forecast.duties import random_duties

    ranges = np.array(list(INPUTS.values()))
    conditions = uniform(INPUTS, 1000, np.random.default_rng(1)).to_numpy()
    return random_duties(list(INPUTS), ranges, conditions, count, 7200 // step_s, step_s)


def report(name, seconds, one_by_one, gap):
    print(f"{name}: {seconds:.1f} s, {one_by_one / seconds:.0f}× one at a time, within {gap:.3f} K")


def runs(count=1000):
    """As a forecaster's dataset asks for them."""
    start = time.perf_counter()
    model, values = tj.Model(tj.Bearing("6206")), uniform(SPREAD, count, np.random.default_rng(0))
    logs = list(duties(count, 60).values())
    tables = model.simulate_many(logs, values, sensors=["outer_ring_C"], tolerance=0.1)
    seconds, gaps, start = time.perf_counter() - start, [], time.perf_counter()
    for log, row, table in zip(logs[:5], values.to_dict("records"), tables, strict=False):
        gaps.append((model.with_values(row).simulate(log).temperatures - table).abs().max().max())
    alone = (time.perf_counter() - start) / 5
    report(f"{count:,} two-hour runs, one sensor to 0.1 K", seconds, count * alone, max(gaps))


def steady_map(count=10_000):
    points, start = uniform(INPUTS, count, np.random.default_rng(0)), time.perf_counter()
    model = tj.Model(tj.Bearing("6206"))
    table = model.steady_many(points)[list(model.sensors)]
    seconds, rows = time.perf_counter() - start, points[:20].to_dict("records")
    exact = pd.concat([model.steady(row).temperatures for row in rows], ignore_index=True)
    alone = seconds_of(lambda: [model.steady(row) for row in rows]) / len(rows)
    report(f"{count:,} steady points", seconds, count * alone, (exact - table).abs().max().max())


def calibration(count=12):
    """Logs at 1 Hz whose inputs jitter, so that every row is a corner."""
    import tempfile
    from pathlib import Path

    from timing import THERMOJAX

    random, logs = np.random.default_rng(0), list(duties(count, 60).values())
    clock = pd.Index(np.arange(7200.0), name="time_s")
    logs = [
        pd.DataFrame({name: np.interp(clock, log.time_s, log[name]) for name in INPUTS}, clock)
        for log in logs
    ]
    logs = [log.reset_index() for log in logs]
    for log in logs:
        log[list(INPUTS)] *= random.normal(1, 0.003, (len(log), len(INPUTS)))
    model, sensors = tj.Model(tj.Bearing("6206")), ["outer_ring_C", "housing_C"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for i, table in enumerate(model.with_values(TRUTH).simulate_many(logs)):
            noisy = table[sensors] + random.normal(0, 0.2, (len(table), len(sensors)))
            logs[i].join(noisy).to_csv(folder / f"{i}.csv", index=False)
        model.fitting({key: {} for key in TRUTH}).save(folder / "case.toml")
        files = [folder / "case.toml", *folder.glob("*.csv"), "-o", folder / "fitted.toml"]
        done = timed([*THERMOJAX, "calibrate", *files], cache=folder / "cache")
        fitted = tj.Model(folder / "fitted.toml").parameters
    worst = max(abs(fitted[key] / value - 1) for key, value in TRUTH.items())
    print(
        f"{count} logs of 2 h at 1 Hz, {len(TRUTH)} values, as a whole command: "
        f"{done.seconds:.1f} s and {done.megabytes:.0f} MB; all within {worst:.1%} of the truth"
    )


if __name__ == "__main__":
    parts = {
        "runs": runs,
        "map": steady_map,
        "calibration": calibration,
    }
    if len(sys.argv) > 1:
        parts[sys.argv[1]]()
    for part in parts if len(sys.argv) == 1 else ():
        print(timed([sys.executable, __file__, part]).output, end="", flush=True)
