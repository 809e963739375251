"""Radial internal clearance: its classes, and what temperature does to it. Host side."""

from bisect import bisect_left

import numpy as np

from thermojax.bearing.tables import Bearing

CLASSES = "C2", "CN", "C3", "C4", "C5"
_REFERENCE_C = 20.0  # at which sizes are stated
_EXPANSION = {"steel": 12.5e-6, "ceramic": 3.2e-6}  # [1/K]

# ISO 5753. Up to and including each bore [mm]: the least and the most of each class [µm].
_RANGES = {
    "deep_groove": {
        10: (0, 7, 2, 13, 8, 23, 14, 29, 20, 37),
        18: (0, 9, 3, 18, 11, 25, 18, 33, 25, 45),
        24: (0, 10, 5, 20, 13, 28, 20, 36, 28, 48),
        30: (1, 11, 5, 20, 13, 28, 23, 41, 30, 53),
        40: (1, 11, 6, 20, 15, 33, 28, 46, 40, 64),
        50: (1, 11, 6, 23, 18, 36, 30, 51, 45, 73),
        65: (1, 15, 8, 28, 23, 43, 38, 61, 55, 90),
        80: (1, 15, 10, 30, 25, 51, 46, 71, 65, 105),
        100: (1, 18, 12, 36, 30, 58, 53, 84, 75, 120),
    },
    "cylindrical_roller": {
        24: (0, 25, 20, 45, 35, 60, 50, 75, 65, 90),
        30: (0, 25, 20, 45, 35, 60, 50, 75, 70, 95),
        40: (5, 30, 25, 50, 45, 70, 60, 85, 80, 105),
        50: (5, 35, 30, 60, 50, 80, 70, 100, 95, 125),
        65: (10, 40, 40, 70, 60, 90, 80, 110, 110, 140),
        80: (10, 45, 40, 75, 65, 100, 90, 125, 130, 165),
        100: (15, 50, 50, 85, 75, 110, 105, 140, 155, 190),
        120: (15, 55, 50, 90, 85, 125, 125, 165, 180, 220),
        140: (15, 60, 60, 105, 100, 145, 145, 190, 200, 245),
        160: (20, 70, 70, 120, 115, 165, 165, 215, 225, 275),
        180: (25, 75, 75, 125, 120, 170, 170, 220, 250, 300),
        200: (35, 90, 90, 145, 140, 195, 195, 250, 275, 330),
    },
}


def class_ranges(bearing: Bearing) -> dict[str, tuple[float, float]]:
    """Before mounting [µm]. There are none past the table, or for an angular contact bearing."""
    rows = _RANGES.get(bearing.type, {})
    for row in list(rows.values())[bisect_left(list(rows), bearing.bore_mm) :]:
        return {name: (row[2 * i], row[2 * i + 1]) for i, name in enumerate(CLASSES)}
    return {}


def thermal_loss(
    bearing: Bearing, inner_C: np.ndarray, balls_C: np.ndarray, outer_C: np.ndarray
) -> np.ndarray:
    """The clearance that is lost as the rings and the balls expand freely [µm]."""
    pitch, ball = bearing.pitch_diameter_mm, bearing.ball_diameter_mm
    rings = (pitch - ball) * (inner_C - _REFERENCE_C) - (pitch + ball) * (outer_C - _REFERENCE_C)
    balls = 2 * ball * (balls_C - _REFERENCE_C)
    return 1e3 * (_EXPANSION["steel"] * rings + _EXPANSION[bearing.balls] * balls)
