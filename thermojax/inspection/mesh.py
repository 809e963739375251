"""A mesh's size, regions and bodies."""

from collections.abc import Mapping
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from thermojax.bearing.catalogue import STEEL
from thermojax.case.mesh_table import METRES, USUAL_SIZE_M
from thermojax.fem.assembly import load_vector, require_sound
from thermojax.fem.mesh import WHOLE, Cells, Mesh, Selection
from thermojax.fem.prepare import prepared
from thermojax.fem.read import read_as_saved
from thermojax.fem.topology import pieces
from thermojax.fem.touching import Touch, touches
from thermojax.inspection.inspection import Inspection
from thermojax.inspection.mesh_starter import mesh_case
from thermojax.runtime.errors import InputError, suggest

_MOST_TOUCHES = 200


def inspect_mesh(file: Path, unit: str | None, case_folder: Path) -> Inspection:
    if unit is not None and unit not in METRES:
        raise InputError(f"the unit {unit!r} is not known. {suggest(unit, METRES)}")
    mesh = read_as_saved(file)
    across, (small, large) = np.ptp(mesh.axes, axis=1).max(), USUAL_SIZE_M
    notes = []
    if unit is None:
        unit = "mm" if across > large else "m"
        notes.append(
            f"a mesh file states no unit. This one is {across:.4g} across, so {unit} is assumed."
        )
    if not small <= across * METRES[unit] <= large:
        notes.append(f"it is {across * METRES[unit]:.4g} m across. Is its unit really {unit}?")
    mesh = prepared(mesh.scale_lengths(METRES[unit]))
    require_sound(mesh)
    if mesh.dim == 2 and not (mesh.axisymmetric or mesh.thickness):
        notes.append("it is 2-D, and is measured here as a plane part one metre deep.")
    found = _first_of_each_pair(mesh)
    notes += [*mesh.notes, *(f"{touch} but share no nodes, so no heat crosses." for touch in found)]
    starter = mesh_case(mesh, file, unit, found, case_folder)
    tables = region_tables(mesh)
    volumes = tables["Volumes"]
    volumes.insert(2, "kg_if_steel", 1e-9 * STEEL["density"] * volumes["volume_mm3"])
    return Inspection("mesh", summary(mesh), tables, tuple(notes), starter)


def summary(mesh: Mesh) -> str:
    cells = ", ".join(f"{len(rows):,} {element.name}" for element, rows in mesh.solid.items())
    ends = zip("xyz", 1e3 * mesh.axes.min(1), 1e3 * mesh.axes.max(1), strict=False)
    spans = ", ".join(f"{axis} {low:z.5g} to {high:z.5g}" for axis, low, high in ends)
    shape = "3-D" if mesh.dim == 3 else "axisymmetric" if mesh.axisymmetric else "2-D"
    return (
        f"{mesh.source}: {shape}, {len(mesh.points):,} nodes; cells: {cells}.\n"
        f"It spans {spans} mm. Solving takes about {0.4 + mesh.solve_bytes / 1e9:.1f} GB of memory."
    )


def region_tables(mesh: Mesh) -> dict[str, pd.DataFrame]:
    return {
        "Volumes": _regions(mesh, mesh.volumes, "cells", "volume_mm3", 1e9),
        "Surfaces": _regions(mesh, mesh.surfaces, "faces", "area_mm2", 1e6),
        "Bodies": _bodies(mesh),
    }


def _regions(
    mesh: Mesh, regions: Mapping[str, Selection], count: str, size: str, scale: float
) -> pd.DataFrame:
    rows = {}
    for name in regions:
        cells = mesh.region(name, surface=regions is mesh.surfaces)
        shares = load_vector(mesh, cells)
        rows[name] = [_count(cells), scale * shares.sum(), _centre(mesh, shares)]
    return pd.DataFrame.from_dict(rows, "index", columns=[count, size, "centre_mm"])


def _bodies(mesh: Mesh) -> pd.DataFrame:
    """The pieces that share no node with each other, largest first."""
    body, shares = pieces(mesh.solid, len(mesh.points)), load_vector(mesh, mesh.solid)
    volumes = np.bincount(body, shares)
    names: list[list[str]] = [[] for _ in volumes]
    for name in mesh.volumes:
        for label in np.unique(body[mesh.nodes_of(mesh.region(name, surface=False))]):
            names[label] += [name] * (name != WHOLE)
    centres = np.array([np.bincount(body, shares * axis) for axis in mesh.axes]) / volumes
    table = pd.DataFrame(
        {
            "nodes": np.bincount(body),
            "volume_mm3": 1e9 * volumes,
            "centre_mm": [_place(mesh, centre) for centre in centres.T],
            "regions": [", ".join(listed) for listed in names],
        }
    )
    table = table.sort_values("volume_mm3", ascending=False, kind="stable")
    return table.set_axis(range(1, len(table) + 1))


def _count(cells: Cells) -> int:
    return sum(map(len, cells.values()))


def _centre(mesh: Mesh, shares: np.ndarray) -> str:
    return _place(mesh, mesh.axes @ shares / shares.sum()) if shares.sum() > 0 else "on the axis"


def _place(mesh: Mesh, point: np.ndarray) -> str:
    """To a ten-thousandth of the mesh's size."""
    decimals = 4 - int(np.ceil(np.log10(1e3 * np.ptp(mesh.axes, axis=1).max())))
    return ", ".join(f"{x:zg}" for x in np.round(1e3 * point, decimals))


def _first_of_each_pair(mesh: Mesh) -> list[Touch]:
    found: dict[frozenset[str | None], Touch] = {}
    for touch in islice(touches(mesh), _MOST_TOUCHES):
        found.setdefault(frozenset(touch.names), touch)
    return list(found.values())
