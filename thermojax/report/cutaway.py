"""A temperature field, cut open. Cells are drawn as straight simplices between their nodes."""

from collections.abc import Iterator
from functools import cache
from itertools import combinations

import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.collections import TriMesh
from matplotlib.colors import Normalize
from matplotlib.tri import Triangulation
from scipy.spatial import Delaunay
from scipy.spatial.transform import Rotation

from thermojax.fem.elements import Element
from thermojax.fem.mesh import Cells, Mesh
from thermojax.fem.topology import boundary_faces
from thermojax.report.drawing import CELSIUS, Figure

_COLOURS = "inferno"
# To the right, up, and towards the viewer: z runs across, x up, and the cut faces us.
_VIEW = Rotation.from_euler("yx", [-32, 14], degrees=True).as_matrix() @ np.eye(3)[[2, 0, 1]]
_LIGHT = np.array([-0.3, 0.5, 0.81])


def cutaway(mesh: Mesh, field: np.ndarray, title: str) -> Figure:
    """A 3-D mesh without the half above its middle in y. A 2-D mesh is shown as it is."""
    figure = Figure(7.5, 6)
    axes = figure.subplots()
    scale = ScalarMappable(Normalize(field.min(), max(field.max(), field.min() + 1e-3)), _COLOURS)
    nodal = np.column_stack([1e3 * mesh.points, field])
    if mesh.dim == 2:
        corners, shade = nodal[np.vstack(list(_simplices(mesh.solid)))], np.ones(1)
        axes.set(xlabel=f"{'r' if mesh.axisymmetric else 'x'} [mm]", ylabel="y [mm]")
    else:
        corners, shade = _opened(mesh, nodal)
        size = " × ".join(f"{1e3 * extent:.4g}" for extent in np.ptp(mesh.points, axis=0))
        title += f"\n{size} mm in all, cut across y"
        axes.set_axis_off()
    colours = np.array(colormaps[_COLOURS](scale.norm(corners[..., -1])))
    # Blended with grey and not black, so that cold parts keep their shape.
    colours[..., :3] = shade * colours[..., :3] + (1 - shade) * 0.55
    x, y = corners[..., 0].ravel(), corners[..., 1].ravel()
    triangles = Triangulation(x, y, np.arange(len(x)).reshape(-1, 3))
    axes.add_collection(TriMesh(triangles, facecolors=colours.reshape(-1, 4), rasterized=True))
    axes.update_datalim([(x.min(), y.min()), (x.max(), y.max())])
    axes.autoscale_view()
    axes.set(aspect="equal", title=title)
    figure.colorbar(scale, ax=axes, label=CELSIUS, shrink=0.8)
    return figure


def _opened(mesh: Mesh, nodal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(triangle, corner, place in the view and temperature) from back to front, and their shade."""
    y = nodal[:, 1]
    middle = (y.min() + y.max()) / 2 + 1e-6 * np.ptp(y)  # just off it, so that no node lies there
    crossing = {e: rows[np.ptp(np.sign(y[rows] - middle), 1) > 0] for e, rows in mesh.solid.items()}
    cut = _sliced(nodal, np.vstack(list(_simplices(crossing))), y - middle)
    skin = nodal[np.vstack(list(_simplices(boundary_faces(mesh.solid))))]
    skin = _clipped(skin, middle)
    for part in skin, cut:
        part[..., :3] = part[..., :3] @ _VIEW.T
    skin = skin[np.argsort(skin[..., 2].mean(1))]
    normals = np.cross(skin[:, 1, :3] - skin[:, 0, :3], skin[:, 2, :3] - skin[:, 0, :3])
    lit = np.abs(normals @ _LIGHT) / (np.linalg.norm(normals, axis=1) + 1e-300)
    shade = np.r_[0.9 - 0.5 * lit, np.ones(len(cut))]
    return np.vstack([skin, cut]), shade[:, None, None]


def _clipped(triangles: np.ndarray, middle: float) -> np.ndarray:
    """What is left of them below that y."""

    def reach(start: np.ndarray, end: np.ndarray) -> np.ndarray:
        room = middle - start[:, 1:2]
        edge = end - start
        share = room / edge[:, 1:2].clip(room)
        return start + share * edge

    ordered = np.take_along_axis(triangles, triangles[..., 1].argsort(1)[..., None], 1)
    a, b, c = ordered[ordered[:, 0, 1] < middle].swapaxes(0, 1)
    first = np.stack([a, reach(a, b), reach(a, c)], 1)
    a, b, c = ordered[(ordered[:, 1, 1] < middle) & (ordered[:, 2, 1] > middle)].swapaxes(0, 1)
    return np.vstack([first, np.stack([b, reach(b, c), reach(a, c)], 1)])


def _sliced(nodal: np.ndarray, tetrahedra: np.ndarray, height: np.ndarray) -> np.ndarray:
    ends = tetrahedra[:, list(combinations(range(4), 2))]  # (cell, edge, end)
    cut = height[ends].prod(2) < 0
    # Three or four edges are cut. In edge order, four form a strip of two triangles.
    ends = np.take_along_axis(ends, np.argsort(~cut, axis=1, kind="stable")[..., None], 1)
    low, high = np.moveaxis(np.vstack([ends[cut.sum(1) > 2 + i, i : i + 3] for i in (0, 1)]), 2, 0)
    share = (height[low] / (height[low] - height[high]))[..., None]
    return nodal[low] + share * (nodal[high] - nodal[low])


def _simplices(cells: Cells) -> Iterator[np.ndarray]:
    for element, rows in cells.items():
        yield rows[:, _pattern(element)].reshape(-1, element.dim + 1)


@cache
def _pattern(element: Element) -> np.ndarray:
    if element.affine:
        return np.arange(element.size)[None]
    return Delaunay(element.nodes, qhull_options="QJ").simplices
