"""Cells as VTU and XDMF files list them, with regions from their cell arrays. Host side."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from thermojax.fem.blocks import Block, Numbering, build_mesh, node_count, readable
from thermojax.fem.mesh import Mesh

# The first type is written. The others are polygons, pixels, voxels and Lagrange cells.
VTK_TYPES = {
    "vertex": [1],
    "line": [3, 68],
    "line3": [21, 68],
    "triangle": [5, 7, 69],
    "triangle6": [22, 69],
    "quad": [9, 7, 8, 70],
    "quad8": [23],
    "quad9": [28, 70],
    "tetra": [10, 71],
    "tetra10": [24, 71],
    "pyramid": [14],
    "wedge": [13, 73],
    "wedge15": [26],
    "wedge18": [32],
    "hexahedron": [12, 11, 72],
    "hexahedron20": [25],
    "hexahedron27": [29],
}
_KINDS = {(code, node_count(kind)): kind for kind, codes in VTK_TYPES.items() for code in codes}
_PIXEL, _VOXEL, _VOXEL_ORDER = 8, 11, [0, 1, 3, 2, 4, 5, 7, 6]
_MAX_LABEL_COUNT = 1000  # an array with more distinct values numbers cells, not regions
_PHYSICAL = "gmsh:physical"


class Grid(NamedTuple):
    types: np.ndarray  # VTK's, for each cell
    starts: np.ndarray  # of each cell's nodes in `connectivity`
    sizes: np.ndarray
    connectivity: np.ndarray
    cell_arrays: dict[str, np.ndarray]


def build_grid_mesh(source: str, points: np.ndarray, grids: Iterable[Grid]) -> Mesh:
    """A cell array of integers gives a region for each of its values."""
    nodes = Numbering(np.arange(len(points)), "node")
    labelled = [pair for grid in grids for pair in _split_by_type(grid, nodes, source)]
    dim = max(block.element.dim for block, _ in labelled)
    for block, arrays in labelled:
        separator = "_" if block.element.dim == dim else "_surface_"
        for name, labels in arrays.items():
            for label in np.unique(labels).tolist():
                key = label if name == _PHYSICAL else f"{name}{separator}{label}"
                block.regions[key] = np.flatnonzero(labels == label)
    blocks = [block for block, _ in labelled]
    return build_mesh(source, points.astype(float), blocks, has_shells=True)


def _split_by_type(
    grid: Grid, nodes: Numbering, source: str
) -> Iterator[tuple[Block, dict[str, np.ndarray]]]:
    labels = {
        name: values.ravel().astype(int)
        for name, values in grid.cell_arrays.items()
        if values.size == len(grid.types) and _is_label_array(name, values)
    }
    for code in np.unique(grid.types).tolist():
        for size in np.unique(grid.sizes[grid.types == code]).tolist():
            kind = readable(_KINDS.get((code, size), f"VTK type {code} with {size} nodes"), source)
            selected = (grid.types == code) & (grid.sizes == size)
            rows = sliding_window_view(grid.connectivity, size)[grid.starts[selected]]
            rows = rows[:, _VOXEL_ORDER[:size]] if code in (_PIXEL, _VOXEL) else rows
            if kind != "vertex":
                arrays = {name: values[selected] for name, values in labels.items()}
                yield Block.of(kind, nodes.of(rows), vtk_order=True), arrays


def _is_label_array(name: str, values: np.ndarray) -> bool:
    if name.startswith("gmsh:") and name != _PHYSICAL:
        return False
    labels = np.unique(values).astype(float)
    return len(labels) <= _MAX_LABEL_COUNT and bool(
        (np.abs(labels) < 2**31).all() and (labels % 1 == 0).all()
    )
