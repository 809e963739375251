"""Structured meshes of any element, made without gmsh."""

from itertools import permutations

import numpy as np

from thermojax.fem.elements import BY_NAME
from thermojax.fem.mesh import Mesh
from thermojax.fem.topology import boundary_faces

ELEMENTS = {
    name: BY_NAME[name]
    for name in ("triangle", "quad", "tetra", "hexahedron", "wedge", "triangle6", "tetra10")
}


def box(kind, edges, volumes=None, surfaces=None, axisymmetric=False):
    """A mesh on the grid that `edges` gives along each axis [m].

    Its faces are named x0, x1, y0 and so on. More regions are given as tests on cell centres.
    """
    element = BY_NAME[kind]
    axes = [
        np.interp(np.arange(element.order * (len(e) - 1) + 1) / element.order, range(len(e)), e)
        for e in edges
    ]
    shape = [len(axis) for axis in axes]
    points = np.stack(np.meshgrid(*axes, indexing="ij"), -1).reshape(-1, element.dim)
    origins = element.order * np.indices([len(e) - 1 for e in edges]).reshape(element.dim, -1).T
    lattice = np.rint(element.order * element.nodes).astype(int)
    blocks = []
    for order in permutations(range(element.simplex)):  # Kuhn's simplices fill a cube
        offsets = lattice.copy()
        offsets[:, order] = lattice[:, : element.simplex][:, ::-1].cumsum(1)[:, ::-1]
        blocks.append(np.ravel_multi_index((origins[:, None] + offsets).T, shape).T)
    cells = {element: np.vstack(blocks)}
    faces = boundary_faces(cells)

    def regions(group, tests):
        found = {
            name: {e: np.flatnonzero(test(*points[rows].mean(1).T)) for e, rows in group.items()}
            for name, test in tests.items()
        }
        return {name: {e: r for e, r in rows.items() if len(r)} for name, rows in found.items()}

    sides = {
        f"{'xyz'[i]}{side}": lambda *at, i=i, end=e[-side]: np.isclose(
            at[i], end, rtol=0, atol=1e-12
        )
        for i, e in enumerate(edges)
        for side in (0, 1)
    }
    return Mesh(
        points,
        cells | faces,
        regions(cells, {"all": lambda x, *_: x == x} | (volumes or {})),
        regions(faces, sides | (surfaces or {})),
        axisymmetric,
    ).tidied()
