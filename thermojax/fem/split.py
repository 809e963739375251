"""Parting two volumes, so that a contact conductance can join them again. Host side."""

from dataclasses import replace

import numpy as np

from thermojax.fem.mesh import Mesh
from thermojax.fem.topology import boundary_faces
from thermojax.runtime.errors import InputError


def split_between(mesh: Mesh, volumes: tuple[str, str], sides: tuple[str, str]) -> Mesh:
    """Give the second volume its own copies of the nodes that it shares with the first.

    The faces on which they may touch become the surface regions named by `sides`.
    """
    selections = [mesh.select(name, surface=False) for name in volumes]
    first, second = (mesh.nodes_of(mesh.cells_of(selection)) for selection in selections)
    shared = first & second
    if (shared == first).all() and any(
        np.intersect1d(rows, selections[1].get(element, [])).size
        for element, rows in selections[0].items()
    ):
        raise InputError("the two volumes overlap. Name two parts that lie against each other.")
    copy = np.arange(len(mesh.points), dtype=np.int32)
    copy[shared] = len(copy) + np.arange(shared.sum())

    cells = {element: rows.copy() for element, rows in mesh.cells.items()}
    for element, rows in cells.items():
        if element.dim == mesh.dim:
            moved = selections[1].get(element, copy[:0])
        else:
            moved = second[rows].all(1) & ~first[rows].all(1)
        rows[moved] = copy[rows[moved]]
    mesh = replace(mesh, points=np.vstack([mesh.points, mesh.points[shared]]), cells=cells)

    # Parts that were meshed apart share nothing, and the contact finds where they touch.
    on_interface = np.append(shared, np.ones(shared.sum(), bool)) | ~shared.any()
    surfaces = dict(mesh.surfaces)
    for side, selection in zip(sides, selections, strict=True):
        added = {}
        for face, rows in boundary_faces(mesh.cells_of(selection)).items():
            rows, known = rows[on_interface[rows].all(1)], cells.get(face, rows[:0])
            if len(rows):
                cells[face], added[face] = (
                    np.vstack([known, rows]),
                    len(known) + np.arange(len(rows)),
                )
        if not added:
            raise InputError("the two volumes meet only along an edge. Name two that share a face.")
        surfaces[side] = added
    return replace(mesh, surfaces=surfaces)
