"""A case's mesh, masses, inputs and values."""

from pathlib import Path

import numpy as np
import pandas as pd

from thermojax.case.case import Case
from thermojax.case.tables import BearingTables
from thermojax.core.model import Model
from thermojax.fem.assembly import load_vector
from thermojax.fem.mesh import Mesh
from thermojax.inspection.inspection import Inspection
from thermojax.inspection.mesh import region_tables, summary
from thermojax.network.schema import dotted, leaves


def inspect_case(file: Path) -> Inspection:
    """It is assembled as for a run, so whatever `simulate` would refuse in it is refused here."""
    model = Model(file)
    case, mesh = model.case, model.mesh
    lines = [f"{case.source}: {_subject(case)}.", summary(mesh)]
    if duty := case.tables.duty:
        steps = len(duty.lead_in) + duty.repeat * len(duty.steps)
        lines.append(f"Without a log it runs its own duty, of {steps:,} step{'s' * (steps > 1)}.")
    tables = region_tables(mesh) | {
        "Materials": _materials(case, mesh),
        "Log columns": _inputs(case),
        "Sensors": _sensors(case),
        "Values": _values(case),
    }
    return Inspection("case", "\n".join(lines), tables, mesh.notes)


def _subject(case: Case) -> str:
    if not isinstance(case.tables, BearingTables):
        return "a case on your own mesh"
    bearing = dict(dict(case.tables)["bearing"])
    facts = [f"{key} {value}" for key, value in bearing.items() if isinstance(value, str)]
    facts += [
        f"{key} {value:g}"
        for key, value in bearing.items()
        if value and key.endswith(("_mm", "_count"))
    ]
    return f"a bearing with {', '.join(facts)}"


def _materials(case: Case, mesh: Mesh) -> pd.DataFrame:
    """Of the meshed parts. A specific heat that varies is taken at 20 °C."""
    rows = {}
    for name, material in case.tables.materials.items():
        if regions := [region for region in material.regions if region in mesh.volumes]:
            mass = material.density * load_vector(mesh, mesh.region(regions, surface=False)).sum()
            heat = material.specific_heat
            heat = heat if isinstance(heat, float) else np.interp(20, *np.transpose(heat))
            heat *= case.numbers.get(f"{name}.capacity_factor", 1)
            rows[name] = [mass, mass * heat, ", ".join(regions)]
    return pd.DataFrame.from_dict(rows, "index", columns=["mass_kg", "capacity_J_K", "regions"])


def _inputs(case: Case) -> pd.DataFrame:
    readers: dict[str, list[str]] = {}
    for key, column in case.columns.items():
        readers.setdefault(column.name, []).append(key + " (0 if absent)" * column.zero_if_absent)
    return pd.DataFrame({"read by": {name: ", ".join(keys) for name, keys in readers.items()}})


def _sensors(case: Case) -> pd.DataFrame:
    reads = {
        name: sensor.quantity
        or (f"mean of {', '.join(sensor.mean)}" if sensor.mean else f"at {sensor.at_mm} mm")
        for name, sensor in case.tables.sensors.items()
    }
    return pd.DataFrame({"reads": reads})


def _values(case: Case) -> pd.DataFrame:
    typed = {dotted(path) for path, _ in leaves(case.given)}
    rows = {
        key: [
            value,
            "calibrated"
            if key in case.tables.calibration
            else "given"
            if key in typed
            else "default",
        ]
        for key, value in case.numbers.items()
    }
    return pd.DataFrame.from_dict(rows, "index", columns=["value", "is"])
