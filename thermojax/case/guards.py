"""The limits on inputs and temperatures that every solve applies, and their notes. Host side."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from thermojax.bearing.designation import parse_designation
from thermojax.bearing.friction_tables import Palmgren
from thermojax.case.case import Case
from thermojax.case.tables import RollingTables
from thermojax.network.law import ZERO_CELSIUS
from thermojax.runtime.errors import InputError, SolveError
from thermojax.solve.control import check_ceiling

_MAX_N_DM = 1e7  # [mm/min]; the fastest bearings made reach about 4e6
_MAX_RATINGS = 10
_MAX_PA = 1e9  # on a sliding bearing's projected area; the best shells take about 1e8
_HOTTEST_C = 250  # that the best greases stand
_STEEL_MELTS_C = 1500
_REACHED_VALUE = re.compile(r"(?:reaches|is|shoot of) (-?\d+(?:\.\d+)?(?:e[+-]\d+)?) ")


def validate_inputs(case: Case, source: str, values: Mapping[str, Any]) -> Iterator[str]:
    """Yield notes on `values`, each a number or an array of rows, and refuse impossible ones."""
    if "bearing" not in case.given:
        if case.mesh_file and not case.mesh_table.unit:
            yield "mesh.unit is not stated, so the mesh is taken to be in metres."
        return
    speed, radial = (np.abs(values[f"operation.{n}"]) for n in ("speed_rpm", "radial_load_N"))
    if not isinstance(case.tables, RollingTables):
        bore = 2 * values["shape.radius"]
        _check_limits(source, speed, bore, radial, _MAX_PA * bore * values["shape.width"])
        return
    yield from parse_designation(case.tables.bearing.designation).notes
    axial = np.abs(values["operation.axial_load_N"])
    load, rating = np.maximum(radial, axial), values["bearing.static_rating_N"]
    _check_limits(source, speed, values["shape.pitch"], load, _MAX_RATINGS * rating)
    if peak := np.max(load * (load > rating)):
        yield f"the load reaches {peak:g} N, past the static rating, where no friction law holds."
    if (
        axial.any()
        and case.tables.bearing.roller_length_mm
        and isinstance(case.tables.friction, Palmgren)
    ):
        yield "Palmgren's law for rollers leaves the axial load out. The SKF model counts it."


def _check_limits(source: str, rpm: Any, diameter: float, load: Any, max_load: Any) -> None:
    for name, values, limits, unit in [
        ("speed", rpm, _MAX_N_DM / (1e3 * diameter), "r/min"),
        ("load", load, max_load, "N"),
    ]:
        pairs = np.column_stack(np.broadcast_arrays(values, limits))
        value, limit = pairs[np.argmax(values / limits)]
        if value > limit:
            raise InputError(
                f"{source}: the {name} reaches {value:g} {unit}, and this bearing would break "
                f"long before {limit:,.0f}. Check the unit."
            )


def get_melting_point(case: Case) -> float:
    """[°C], past which a run means nothing, and would take very long to resolve."""
    return _STEEL_MELTS_C if "bearing" in case.given else np.inf


def check_temperatures(case: Case, observed: np.ndarray, *fields: np.ndarray) -> list[str]:
    """Return the notes on solved temperatures [°C], or raise SolveError for impossible ones."""
    if min(part.min(initial=0) for part in (observed, *fields)) < -ZERO_CELSIUS:
        raise SolveError(
            "the model falls below absolute zero: more heat is drawn than it can give. "
            "Check the sign and the unit of each heat."
        )
    check_ceiling(observed, 0, get_melting_point(case))
    if "bearing" not in case.given or (hottest := observed.max(initial=0)) <= _HOTTEST_C:
        return []
    return [
        f"the bearing reaches {hottest:.0f} °C, where its lubricant fails and no friction law "
        "holds. Check the units of the inputs, and the cooling."
    ]


def merge_notes(notes: Iterable[str]) -> tuple[str, ...]:
    """Drop duplicates. Of notes that differ only in the value reached, keep the highest."""
    groups: dict[str, list[tuple[float, str]]] = {}
    for note in notes:
        match = _REACHED_VALUE.search(note)
        value = float(match[1]) if match else 0
        groups.setdefault(_REACHED_VALUE.sub("", note), []).append((value, note))
    return tuple(max(group)[1] for group in groups.values())
