"""Every command and public call, on a small and a large simulated job.

    everything.py [small] [large] [--only WORD] [--folder DIR]

A command is timed as a whole process: with an empty cache, and then again. A call is timed in one
new process, in the order of the table: at first, which compiles, and then again.
"""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from timing import THERMOJAX, seconds_of, timed

import thermojax as tj

SENSOR, INPUTS = "housing_C", ["speed_rpm", "radial_load_N", "ambient_C"]
FITTED = {"friction.f0": {}, "mounting.conductance": {}, "housing.capacity_factor": {}}


class Job(NamedTuple):
    bearing: str
    refinement: float
    hours: float
    interval_s: float
    logs: int
    side: int  # of a sweep's grid


JOBS = {"small": Job("6204", 1, 1, 10, 2, 10), "large": Job("6308", 1.7, 6, 1, 4, 300)}


def prepare(job):
    """The case, and logs of a rig that changes its speed and load every 20 minutes."""
    random, time = np.random.default_rng(0), np.arange(0, 3600 * job.hours + 1, job.interval_s)
    model = tj.Model(tj.Bearing(job.bearing), mesh={"refinement": job.refinement})
    model.fitting(FITTED).save("case.toml")
    stages, logs = np.arange(0, time[-1] + 1200, 1200), []
    for _ in range(job.logs):
        corners = (stages[:, None] + [20, 1200]).ravel()
        columns = {
            name: np.interp(time, corners, random.uniform(*ends, len(stages)).repeat(2))
            * random.normal(1, 0.002, len(time))
            for name, ends in zip(INPUTS, [(2000, 9000), (500, 3000), (22, 24)], strict=True)
        }
        logs.append(pd.DataFrame({"time_s": time} | columns).round(2))
    truth = model.with_values({"friction.f0": 1.3, "mounting.conductance": 2})
    for number, run in enumerate(truth.simulate_many(logs, sensors=[SENSOR], tolerance=0.1)):
        log = logs[number].assign(**{SENSOR: run[SENSOR] + random.normal(0, 0.1, len(time))})
        log.round(2).to_csv(f"{number}.csv", index=False)
    log.loc[time > time[-1] - 600, SENSOR] = np.nan
    log.round(2).to_csv("plan.csv", index=False)


def commands(job):
    logs, inputs = " ".join(f"{i}.csv" for i in range(1, job.logs)), ",".join(INPUTS)
    grid = f"--set speed_rpm 500:12000:{job.side} --set radial_load_N 200:4000:{job.side}"
    loads = f"--radial 500:3000:{job.side}"
    return {
        "--help": "--help",
        "init": f"init {job.bearing} -o new.toml",
        "mesh": "mesh case.toml -o bearing.msh",
        "inspect LOG": "inspect 0.csv",
        "inspect MESH": "inspect bearing.msh",
        "simulate": "simulate case.toml 0.csv -o out.csv",
        "simulate --sensors-only": "simulate case.toml 0.csv --sensors-only -o out.csv",
        "simulate --steady": "simulate case.toml 0.csv --steady -o out.csv",
        "simulate --steady --report": "simulate case.toml 0.csv --steady -o a.csv --report a.html",
        "converge --steady": "converge case.toml 0.csv --steady",
        "calibrate": f"calibrate case.toml {logs} -o fitted.toml",
        "sweep": f"sweep case.toml {grid} --set ambient_C 25 -o out.csv",
        "design speed": f"design speed case.toml --limit 70 {loads} --ambient 25",
        "design clearance": "design clearance case.toml 0.csv",
        "forecast train": f"forecast train {logs} --target {SENSOR} -o forecaster",
        "forecast predict": "forecast predict forecaster plan.csv -o out.csv",
        "forecast evaluate": "forecast evaluate 0.csv -m forecaster",
        "forecast update": "forecast update forecaster 0.csv -o updated",
        "monitor fit": f"monitor fit {logs} --target {SENSOR} --inputs {inputs} -o monitor",
        "monitor check": "monitor check monitor 1.csv -o out.csv",
        "monitor points": f"monitor points 0.csv --targets {SENSOR} --inputs {inputs} -o out.csv",
    }


def calls(job):
    """Each may use what those before it gave, by name."""
    names = [f"{i}.csv" for i in range(1, job.logs)]
    point = dict(zip(INPUTS, (5000, 1500, 25), strict=True))
    grid = {name: np.linspace(0.2, 2, job.side) * point[name] for name in INPUTS[:2]}
    return {
        "Model": lambda _: tj.Model("case.toml"),
        "read_log": lambda _: tj.read_log("0.csv"),
        "read_mesh": lambda _: tj.read_mesh("bearing.msh"),
        "steady": lambda got: got["Model"].steady(point),
        "simulate": lambda got: got["Model"].simulate(got["read_log"]),
        "simulate_many": lambda got: got["Model"].simulate_many(names),
        "response": lambda got: got["Model"].response(
            got["read_log"][:360], {"friction.f0": (1, 2)}
        )({"friction.f0": 1.5}),
        "sweep": lambda got: tj.sweep(got["Model"], point | grid),
        "calibrate": lambda got: tj.calibrate(got["Model"], names),
        "Fit.predict": lambda got: got["calibrate"].predict(got["read_log"]),
        "Fit.sample": lambda got: got["calibrate"].sample(1000),
        "plot": lambda got: got["simulate"].plot("field", "field.png"),
        "write_report": lambda got: tj.write_report(got["calibrate"], "a.html"),
        "Forecaster.train": lambda _: tj.Forecaster.train(names, SENSOR),
        "Forecaster.predict": lambda got: got["Forecaster.train"].predict("plan.csv"),
        "Monitor.fit": lambda _: tj.Monitor.fit(names, SENSOR, INPUTS),
        "Monitor.check": lambda got: got["Monitor.fit"].check(got["read_log"]),
    }


def time_calls(job):
    got, seconds = {}, {}
    for name, call in calls(job).items():
        seconds[name] = [seconds_of(lambda n=name, c=call: got.update({n: c(got)})) for _ in "ab"]
    print(json.dumps(seconds))


def measure(size, only):
    job, rows = JOBS[size], {}
    if not Path("plan.csv").exists():
        prepare(job)
    for name, line in commands(job).items():
        if only in name:
            with tempfile.TemporaryDirectory() as cache:
                rows[name] = []
                for _ in "ab":
                    Path("new.toml").unlink(missing_ok=True)
                    rows[name].append(timed([*THERMOJAX, *line.split()], cache).seconds)
            print(size, name, np.round(rows[name], 2), file=sys.stderr, flush=True)
    if only in "calls":
        rows |= {
            f"tj {name}": seconds
            for name, seconds in json.loads(
                timed([sys.executable, HERE, size, "--calls"]).output
            ).items()
        }
    return pd.DataFrame(rows, ["first [s]", "again [s]"]).T


HERE = Path(__file__).resolve()

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", default=list(JOBS))
    parser.add_argument("--only", default="", help='part of a command\'s name, or "calls"')
    parser.add_argument("--folder", help="in which to keep the inputs")
    parser.add_argument("--calls", action="store_true", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.calls:
        sys.exit(time_calls(JOBS[given.sizes[0]]))
    with tempfile.TemporaryDirectory() as scratch:
        root, tables = Path(given.folder or scratch).resolve(), {}
        for size in given.sizes:
            (root / size).mkdir(parents=True, exist_ok=True)
            os.chdir(root / size)
            tables[size] = measure(size, given.only)
    print(pd.concat(tables, axis=1).round(2).to_string())
