"""[mesh], and reading the file that it names. Host side."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import numpy as np

from thermojax.fem.mesh import Mesh
from thermojax.fem.read import read_mesh
from thermojax.network.schema import Table, number
from thermojax.runtime.errors import InputError

METRES = {"m": 1.0, "cm": 1e-2, "mm": 1e-3, "um": 1e-6, "in": 0.0254}
USUAL_SIZE_M = 1e-3, 5.0  # outside this, a mesh is more likely in another unit


class MeshTable(Table):
    file: str | None = None
    unit: Literal["m", "cm", "mm", "um", "in"] | None = None
    geometry: Literal["axisymmetric", "plane"] | None = None
    touching: Literal["refused", "insulated"] = "refused"  # parts that are not joined
    refinement: Annotated[float, number(0.5, 6)] = 1.0  # of a bearing's own mesh


def read_case_mesh(table: MeshTable, file: Path | None, source: str, default_unit: str) -> Mesh:
    if not file:
        raise InputError(f"{source}: mesh.file is missing. Add it, or give a mesh to use.")
    mesh = read_mesh(file, scale=METRES[table.unit or default_unit])
    size, (small, large) = np.ptp(mesh.axes, axis=1).max(), USUAL_SIZE_M
    implied = "axisymmetric" if mesh.axisymmetric else "plane" if mesh.thickness else None
    geometry = table.geometry or implied
    if table.unit is None and size > large:
        problem = f'would be {size:.4g} m across. State mesh.unit, such as "mm" or "m".'
    elif mesh.dim == 2 and geometry is None:
        problem = 'is 2-D. Set mesh.geometry to "plane" or "axisymmetric".'
    elif mesh.dim == 3 and geometry is not None:
        problem = "is 3-D. Remove mesh.geometry."
    elif mesh.axisymmetric and geometry == "plane":
        problem = "has axisymmetric elements. Remove mesh.geometry."
    elif mesh.plane_types and geometry == "axisymmetric" and not mesh.axisymmetric:
        types = ", ".join(mesh.plane_types)
        problem = (
            f'has plane elements ({types}). Set mesh.geometry = "plane", or use DCAX elements.'
        )
    elif geometry == "axisymmetric" and mesh.axes[0].min() < -1e-6 * size:
        problem = "has points at x < 0, but x is the radius. Mesh one side of the axis."
    else:
        doubt = f"{mesh.source} is {size:.4g} m across. Is mesh.unit really {table.unit!r}?"
        notes = mesh.notes if small <= size <= large or not table.unit else (doubt, *mesh.notes)
        return replace(mesh, axisymmetric=geometry == "axisymmetric", notes=notes)
    raise InputError(f"{source}: {mesh.source} {problem}")
