"""Putting a mesh's cells right way out, and naming its outside. Host side."""

from dataclasses import replace

import numpy as np

from thermojax.fem.assembly import reversed_cells
from thermojax.fem.mesh import OUTSIDE, Mesh
from thermojax.fem.topology import boundary_faces, folded_face
from thermojax.runtime.errors import InputError

SIDES = tuple(f"{axis}_{end}" for axis in "xyz" for end in ("min", "max"))


def prepared(mesh: Mesh) -> Mesh:
    return _with_outside(_oriented(mesh))


def _oriented(mesh: Mesh) -> Mesh:
    """A cell of negative volume was either numbered backwards, or has folded over a neighbour."""
    backwards = {e: reversed_cells(mesh, e, rows) for e, rows in mesh.solid.items()}
    count = sum(int(mask.sum()) for mask in backwards.values())
    if not count:
        return mesh
    turned = {
        element: np.where(backwards[element][:, None], rows[:, element.mirror], rows)
        for element, rows in mesh.solid.items()
    }
    if (face := folded_face(turned, len(mesh.points))) is not None:
        raise InputError(
            f"{mesh.source}: the cells near {mesh.place(face)} are flat or tangled: one is folded "
            "over another. Mesh that part again."
        )
    note = f"{mesh.source}: reversed cells were put right ({count:,})."
    return replace(mesh, cells={**mesh.cells, **turned}, notes=(*mesh.notes, note))


def _with_outside(mesh: Mesh) -> Mesh:
    """So that a mesh without groups has surfaces: all of them, and those on its bounding box."""
    cells, outside = dict(mesh.cells), {}
    for face, rows in boundary_faces(mesh.solid).items():
        named = cells.get(face, rows[:0])
        cells[face], outside[face] = np.vstack([named, rows]), len(named) + np.arange(len(rows))
    if not outside:
        raise InputError(f"{mesh.source}: its cells are flat or tangled. Mesh it again.")

    ends = np.column_stack([mesh.axes.min(1), mesh.axes.max(1)])
    offsets, tolerance = mesh.axes[:, None] - ends[..., None], 1e-6 * np.diff(ends)
    gaps = np.abs(offsets) <= tolerance[..., None]
    surfaces = {**mesh.surfaces, OUTSIDE: outside}
    for name, on_side in zip(SIDES, gaps.reshape(2 * mesh.dim, -1), strict=False):
        side = {}
        for face, rows in outside.items():
            rows = rows[on_side.take(cells[face][rows[0] :, 0])]
            if len(rows := rows[on_side[cells[face][rows]].all(1)]):
                side[face] = rows
        if side and name not in mesh.volumes:
            surfaces.setdefault(name, side)
    return replace(mesh, cells=cells, surfaces=surfaces)
