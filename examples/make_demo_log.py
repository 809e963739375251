"""Make the demo's log. It is simulated: a finer mesh, a known f0, and sensor noise."""

import numpy as np
import pandas as pd

import thermojax as tj
from thermojax.cli.demo import CASE, LOG, SHIPPED

F0, NOISE_K = 1.9, 0.2

time = np.arange(0, 5401, 10.0)
speeds = np.repeat([3000, 5000, 7000, 11000, 15000], 2)
corners = [0, 30, 1080, 1110, 2160, 2190, 3240, 3270, 4320, 4350, 5400]
log = pd.DataFrame(
    {
        "time_s": time,
        "speed_rpm": np.interp(time, corners, [0, *speeds]).round(),
        "radial_load_N": 2000,
        "axial_load_N": 0,
        "ambient_C": (25 + time / 5400).round(2),
    }
)
truth = tj.Model(SHIPPED / CASE, mesh={"refinement": 1.5}, friction={"f0": F0})
noise = np.random.default_rng(0).normal(0, NOISE_K, len(time))
log["outer_ring_C"] = (truth.simulate(log, tolerance=0.01)["outer_ring_C"] + noise).round(2)

label = f"# SIMULATED by thermojax and not measured: f0 = {F0} with {NOISE_K} K of noise\n"
(SHIPPED / LOG).write_text(label + log.to_csv(index=False, float_format="%g"))
