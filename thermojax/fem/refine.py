"""Uniform refinement, which needs no gmsh. Host side."""

from dataclasses import replace
from itertools import product

import numpy as np

from thermojax.fem.elements import Element
from thermojax.fem.mesh import Mesh, Selection
from thermojax.fem.topology import node_marks

# Corners of a simplex's children, in halves of its edges.
_CHILDREN = {
    1: ["0 1", "1 2"],
    2: ["00 10 01", "10 20 11", "01 11 02", "11 01 10"],
    3: [
        *("000 100 010 001", "100 200 110 101", "010 110 020 011", "001 101 011 002"),
        *("100 010 001 101", "101 010 110 100", "010 001 101 011", "011 110 101 010"),
    ],
}


def refined(mesh: Mesh) -> Mesh:
    """Every edge halved. New nodes lie on the old cells, so the shape stays as it was."""
    mesh.require_room(2**mesh.dim)
    # A new node is known by its weights on the old ones, whichever cell it is seen from.
    marks = node_marks(len(mesh.points))
    keys, places, layouts = [], [], {}
    for element, rows in mesh.cells.items():
        xi, layout = np.unique(_child_nodes(element), axis=0, return_inverse=True)
        shapes = element.shapes(xi)
        keys.append((marks[rows] @ np.rint(64 * shapes.T).astype(np.int64).view(np.uint64)).ravel())
        places.append((shapes @ mesh.points[rows]).reshape(-1, mesh.dim))
        layouts[element] = layout.ravel()
    _, first, number = np.unique(np.concatenate(keys), return_index=True, return_inverse=True)
    blocks = np.split(number, np.cumsum([len(key) for key in keys])[:-1])
    cells = {
        element: block.reshape(len(mesh.cells[element]), -1)[:, layout].reshape(-1, element.size)
        for (element, layout), block in zip(layouts.items(), blocks, strict=True)
    }

    def children(selection: Selection) -> Selection:
        return {
            element: (2**element.dim * rows[:, None] + np.arange(2**element.dim)).ravel()
            for element, rows in selection.items()
        }

    return replace(
        mesh,
        points=np.concatenate(places)[first],
        cells=cells,
        volumes={name: children(selection) for name, selection in mesh.volumes.items()},
        surfaces={name: children(selection) for name, selection in mesh.surfaces.items()},
        thickness={e: values.repeat(2**e.dim) for e, values in mesh.thickness.items()},
    ).tidied()


def _child_nodes(element: Element) -> np.ndarray:
    """Reference coordinates of the nodes of each child, one child after another."""
    simplex, rest = np.split(element.nodes, [element.simplex], axis=1)
    nodes = []
    for child, offset in product(_CHILDREN[element.simplex], product((0, 1), repeat=rest.shape[1])):
        corners = np.array([[int(digit) for digit in corner] for corner in child.split()])
        nodes.append(np.hstack([corners[0] + simplex @ (corners[1:] - corners[0]), rest + offset]))
    return np.vstack(nodes) / 2
