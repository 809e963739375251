"""The engine paper's study, on a simulated campaign with 0.2 K of sensor noise.

    monitor_study.py [study] [search]

`search` runs the quick SVR search and GridSearchCV on the same folds. It takes some 20 CPU-minutes.
"""

import sys
import time

import numpy as np

from thermojax.monitor.study import TunedSVR, compare, simulated_campaign
from thermojax.monitor.study.campaign import BEARINGS, INPUTS, PENALTIES
from thermojax.monitor.study.selection import Samples


def race(campaign):
    train, test = Samples.of(campaign, BEARINGS, INPUTS).split(0)
    for search in "quick", "grid":
        start = time.process_time()
        svr = TunedSVR(search).fit(train.X, train.y, train.point)
        seconds = time.process_time() - start
        rmse = np.sqrt(np.mean((svr.predict(test.X) - test.y) ** 2))
        print(
            f"{search}: {seconds:.1f} CPU s, cross-validated RMSE {np.sqrt(svr.best_mse_):.4f} K, "
            f"test RMSE {rmse:.4f} K, {svr.best_params_}",
            flush=True,
        )


if __name__ == "__main__":
    table, parts = simulated_campaign(), sys.argv[1:] or ["study"]
    if "study" in parts:
        start = time.process_time()
        print(compare(table, BEARINGS, INPUTS, penalties=PENALTIES))
        print(f"{time.process_time() - start:.0f} CPU s")
    if "search" in parts:
        race(table)
