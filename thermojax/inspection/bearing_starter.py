"""A commented case for a bearing. Its values are read from the tables, so they are the defaults."""

from collections.abc import Iterator
from typing import Any

import tomlkit

from thermojax.bearing.catalogue import GREASES, OILS
from thermojax.case.case import Case
from thermojax.logs.drive import Column

_HEAD = """\
# Run its own duty:   thermojax simulate CASE -o temperatures.csv
# Run a rig's log:    thermojax simulate CASE LOG -o temperatures.csv
# Fit it to the log:  thermojax calibrate CASE LOG -o fitted.toml
#
# A key behind a # shows its default: take the # away to change it.
# Keys without a unit suffix are in SI units.
"""
_TITLES = {
    "housing": "A ring. These are a plausible rig, not yours: calibrate them.",
    "mounting": "The frame that the housing is bolted to.",
    "block": "A ring. These are a plausible engine, not yours: calibrate them.",
    "operation": "Each is a number, or the name of a log's column.",
}
_KEYS = {  # those that are worth showing, where the bearing has them
    "bearing": {
        "bore_mm": "",
        "outside_mm": "",
        "width_mm": "",
        "ball_count": "of balls or rollers; check it and their size against your make",
        "ball_diameter_mm": "",
        "pitch_diameter_mm": "",
        "static_rating_N": "C0",
        "seals": '"none", "non_contact" or "contact"',
        "balls": 'or "ceramic"',
        "shell_mm": "its thickness",
        "radial_clearance_um": "",
    },
    "lubricant": {
        "viscosity_40_mm2_s": "of the base oil; give both for one that is not listed",
        "viscosity_100_mm2_s": "",
        "fill": "its share of the free space",
        "flow_factor": "scales the oil's flow through the film",
    },
    "friction": {
        "model": "",
        "f0": "Palmgren's viscous factor",
        "f1": "Palmgren's load factor",
        "factor": "scales the film's friction",
    },
    "housing": {
        "outside_mm": "",
        "width_mm": "",
        "fit_coefficient": "from the outer ring [W/(m² K)]",
        "capacity_factor": "scales its heat capacity",
        "emissivity": "painted; bare aluminium has about 0.1",
        "forced_coefficient": "a fan's, added to still air's [W/(m² K)]",
    },
    "shaft": {
        "length_mm": "",
        "fit_coefficient": "from the inner ring [W/(m² K)]",
        "cooling_factor": "scales its convection",
    },
    "mounting": {
        "conductance": "from the housing [W/K]",
        "heat_capacity": "[J/K]",
        "ambient_conductance": "[W/K]",
    },
    "block": {
        "fit_coefficient": "from the shell [W/(m² K)]",
        "capacity_factor": "scales its heat capacity",
        "coolant_conductance": "[W/K]",
    },
    "operation": dict.fromkeys(
        ("speed_rpm", "radial_load_N", "ambient_C", "oil_inlet_C", "oil_pressure_bar"), ""
    ),
}
_ROLLING_END = """
[calibration]  # what `calibrate` fits
"friction.f0" = {{ bounds = [0.2, 8] }}{seals}
"mounting.conductance" = {{ bounds = [0.1, 50] }}
"housing.capacity_factor" = {{ bounds = [0.2, 10] }}

[duty]  # what runs when no log is given
interval_s = 30

[[duty.steps]]
duration_s = 30
speed_rpm = [0, 3000]  # a pair is a ramp
radial_load_N = {load:.0f}
axial_load_N = {axial:.0f}
ambient_C = 25

[[duty.steps]]  # an input that is left out keeps its last value
duration_s = 3570
"""
_SLIDING_END = """
[calibration]  # what `calibrate` fits
"lubricant.flow_factor" = { bounds = [0.1, 10] }

[duty]  # what runs when no log is given
interval_s = 10

[[duty.steps]]
duration_s = 30
speed_rpm = [600, 1500]  # a pair is a ramp
radial_load_N = 10000
oil_inlet_C = 90
oil_pressure_bar = 3

[[duty.steps]]  # an input that is left out keeps its last value
duration_s = 570
"""


def bearing_case(designation: str | int) -> str:
    """The text of a commented case, for a designation such as "6206-2RZ" or for "sliding".

    >>> 'designation = "6206"' in bearing_case(6206)
    True
    """
    sliding = str(designation).lower() == "sliding"
    given = {
        "bearing": {"type": "sliding"} if sliding else {"designation": str(designation)},
        "lubricant": {"name": "10W-40" if sliding else "WT"},
    }
    tables: Any = Case(given, "the command").tables
    lines = [_HEAD.rstrip()]
    for name, table in tables:
        if name in _KEYS:
            lines += _table(name, given.get(name, {}), dict(table) | _sizes(name, tables))
    lines += ["", "[sensors]  # Name each as the log's column that measures it."]
    lines += [f'{name} = {{ mean = "{at.mean[0]}" }}' for name, at in tables.sensors.items()]
    lines.append("# One at a point is written { at_mm = [x, y, z] }. The axis is z.")
    if sliding:
        return "\n".join([*lines, _SLIDING_END])
    load = round(tables.bearing.static_rating_N / 10, -2)
    axial = load if tables.bearing.type == "angular_contact" else 0
    rubs = tables.bearing.seals in ("contact", "light_contact")
    seals = '\n"friction.seal_factor" = { bounds = [0.1, 5] }' if rubs else ""
    return "\n".join([*lines, _ROLLING_END.format(load=load, axial=axial, seals=seals)])


def _table(name: str, given: dict[str, str], values: dict[str, Any]) -> Iterator[str]:
    yield ""
    yield _line(f"[{name}]", _TITLES.get(name, ""))
    for key, value in given.items():
        listed = ""
        if key == "name":
            listed = (
                ", ".join(OILS) if value in OILS else f"{', '.join(GREASES)}; or an oil, as VG46"
            )
        yield _line(f"{key} = {_typed(value)}", listed)
    for key, comment in _KEYS[name].items():
        if values.get(key) is not None:
            yield _line(f"# {key} = {_typed(values[key])}", comment)


def _sizes(name: str, tables: Any) -> dict[str, float]:
    """The defaults that follow from the bearing's own size."""
    shape = tables.geometry
    if name == "housing":
        return {"outside_mm": shape.housing_outside, "width_mm": shape.housing_width}
    return {"length_mm": shape.shaft_length} if name == "shaft" else {}


def _typed(value: Any) -> str:
    value = value.name if isinstance(value, Column) else value
    return tomlkit.string(value).as_string() if isinstance(value, str) else f"{value:.12g}"


def _line(text: str, comment: str) -> str:
    return f"{text:<32} # {comment}" if comment else text
