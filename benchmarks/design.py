"""Permissible speeds of the default 6206, against a root search over single steady solves."""

import time

import numpy as np
from scipy.optimize import brentq

import thermojax as tj
from thermojax.studies.design_speed import permissible_speed

LIMIT_C, CHECKED = 70, 8
GRID = {"radial_load_N": np.linspace(200, 6000, 20), "ambient_C": np.linspace(10, 60, 20)}


def searched(model, row):
    def excess(rpm):
        inputs = {name: row[name] for name in GRID} | {"speed_rpm": rpm}
        return model.steady(inputs)["outer_ring_C"][0] - LIMIT_C

    return brentq(excess, 0, 30_000, rtol=1e-3)


def main():
    model = tj.Model(tj.Bearing("6206"))
    for label in ("first call", "once compiled"):
        start = time.perf_counter()
        table = permissible_speed(model, LIMIT_C, GRID)
        batch = time.perf_counter() - start
        print(f"{len(table)} conditions, {label}: {batch:.2f} s")
    sample = table[table.limited_by == "temperature"].sample(CHECKED, random_state=0)
    searched(model, sample.iloc[0])  # compiles
    start = time.perf_counter()
    speeds = np.array([searched(model, row) for _, row in sample.iterrows()])
    single = (time.perf_counter() - start) / CHECKED * len(table)
    print(f"A root search, scaled up from {CHECKED} conditions: {single / batch:.1f} times as long")
    difference = np.abs(sample.permissible_rpm / speeds - 1).max()
    print(f"Largest difference in speed: {difference:.2%}")


if __name__ == "__main__":
    main()
