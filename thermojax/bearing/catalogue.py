"""Published data for bearings, lubricants and materials. docs/physics.md gives the sources."""

import re
from typing import Any, NamedTuple

from thermojax.bearing.designation import parse_designation
from thermojax.runtime.errors import suggest

_KEYS = "bore_mm", "outside_mm", "width_mm", "ball_count", "ball_diameter_mm", "static_rating_N"
BEARINGS: dict[str, dict[str, Any]] = {
    name: dict(zip(_KEYS, row, strict=True))
    for name, row in {
        "6008": (40, 68, 15, 12, 7.938, 11_000),
        "6204": (20, 47, 14, 8, 7.938, 6_550),
        "6205": (25, 52, 15, 9, 7.938, 7_800),
        "6206": (30, 62, 16, 9, 9.525, 11_200),
        "6207": (35, 72, 17, 9, 11.112, 15_300),
        "6208": (40, 80, 18, 9, 12.303, 19_000),
        "6305": (25, 62, 17, 7, 11.5, 11_600),
        "6306": (30, 72, 19, 8, 12.303, 16_000),
        "6308": (40, 90, 23, 8, 15.081, 24_000),
        "61806": (30, 42, 7, 19, 3.18, 3_150),
        "7206": (30, 62, 16, 13, 9.525, 15_600),
        "NU206": (30, 62, 16, 13, 9, 36_500),
    }.items()
}
BEARINGS["61806"]["pitch_diameter_mm"] = 35.5
BEARINGS["7206"]["type"] = "angular_contact"
BEARINGS["NU206"] |= {
    "type": "cylindrical_roller",
    "roller_length_mm": 10,
    "pitch_diameter_mm": 46.5,
}


class Series(NamedTuple):
    f0_grease: float  # Palmgren's; for a deep groove, the middle of the e-drive paper's range
    f0_bath: float
    f1: float  # divided by its power of P0/C0
    skf: tuple[float, ...] = ()  # R1, S1 and S2


SERIES = {  # by what a deep groove bearing's designation starts with, or by type
    "618": Series(1.75, 1.7, 0.0005, (4.7e-7, 6.50e-3, 0.78)),
    "60": Series(1.75, 1.7, 0.0007, (4.1e-7, 3.73e-3, 14.6)),
    "62": Series(1.75, 2.0, 0.0009, (3.9e-7, 3.23e-3, 36.5)),
    "63": Series(1.75, 2.3, 0.0009, (3.7e-7, 2.84e-3, 92.8)),
    "angular_contact": Series(1.3, 2.0, 0.001),
    "cylindrical_roller": Series(1.3, 2.0, 0.0003),
}

# Base oil viscosity at 40 °C and at 100 °C [mm²/s].
GREASES = {"WT": (70, 9.4), "LHT23": (27, 5.1), "GE2": (25, 4.9), "MT33": (100, 10)}
OILS = {
    "10W-40": (95, 14.3),
    "10W-20": (50, 8.0),
    "5W-20": (46, 8.4),
    "VG32": (32, 5.4),
    "VG46": (46, 6.8),
    "VG68": (68, 8.7),
    "VG100": (100, 11.4),
}
SYNTHETIC = {"WT", "LHT23", "GE2"}

STEEL = {"conductivity": 46, "density": 7830, "specific_heat": 468}
SILICON_NITRIDE = {"conductivity": 20, "density": 3240, "specific_heat": 680}
GREY_IRON = {"conductivity": 47.5, "density": 7250, "specific_heat": 460}
MATERIALS = {
    "rings": {"regions": ["inner_ring", "outer_ring"], **STEEL},
    "balls": {"regions": ["balls"], **STEEL},
    "cage": {"regions": ["cage"], "conductivity": 0.3, "density": 1450, "specific_heat": 1600},
    "seals": {"regions": ["seals"], "conductivity": 0.25, "density": 1200, "specific_heat": 1900},
    "shaft": {"regions": ["shaft"], **STEEL},
    "housing": {"regions": ["housing"], **GREY_IRON},
}
SLIDING_MATERIALS = {
    "shell": {"regions": ["shell"], **STEEL},
    "journal": {"regions": ["journal"], **STEEL},
    "block": {"regions": ["block"], **GREY_IRON},
}


def look_up(designation: str, has_seals_key: bool = False) -> dict[str, Any]:
    """What a designation such as "6206" or "EV6206E-2RZTN/C3" says of a bearing."""
    prefix, number, suffix, codes = parsed = parse_designation(designation)
    if number not in BEARINGS:
        raise ValueError(
            f"has the designation {designation!r}, which is not in the catalogue "
            f"({', '.join(BEARINGS)}). Leave it out, and give {', '.join(_KEYS)}."
        )
    if number.startswith("7") and re.match(r"[ -]*(A|C(?![0-5MN])|E\b)", suffix):
        raise ValueError(
            f"has the designation {designation!r}, but the friction constants here are for a "
            'contact angle of 40° (suffix B). Give its dimensions, type = "angular_contact", and '
            "calibrate its friction."
        )
    # What follows a slash or a clearance code is never a seal.
    seal_position = re.split(r"/|C[2-5MN]", suffix)[0]
    for code in codes.get("unknown", []):
        if code in seal_position and not (parsed.seals or has_seals_key):
            raise ValueError(
                f"has the designation {designation!r}, whose suffix {code!r} is not understood and "
                'may be a seal. Set seals to "contact", "light_contact", "non_contact" or "none".'
            )
    stated = {"seals": parsed.seals} if parsed.seals else {}
    if prefix == "HC" or "HC5" in suffix:
        stated["balls"] = "ceramic"
    return BEARINGS[number] | stated | {"clearance": parsed.clearance}


def series(kind: str, designation: str | None) -> Series:
    name = parse_designation(designation).number if kind == "deep_groove" else kind
    return next((row for start, row in SERIES.items() if name.startswith(start)), SERIES["62"])


def lubricant(name: str) -> dict[str, Any]:
    """The viscosities of a grease or an oil, such as "WT", "SAE 10W-40" or "ISO VG 32"."""
    listed = {_bare(key): pair for key, pair in (GREASES | OILS).items()}
    if _bare(name) not in listed:
        raise ValueError(
            f"has the name {name!r}, which is not in the catalogue. "
            f"{suggest(name, GREASES | OILS)} "
            "Or leave it out, and give viscosity_40_mm2_s and viscosity_100_mm2_s."
        )
    at_40, at_100 = listed[_bare(name)]
    return {"viscosity_40_mm2_s": at_40, "viscosity_100_mm2_s": at_100}


def is_oil(name: str) -> bool:
    return _bare(name) in map(_bare, OILS)


def _bare(name: str) -> str:
    return re.sub(r"SAE|ISO|[ -]", "", name.upper())
