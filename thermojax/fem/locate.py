"""Finding points in a mesh: sensors in volumes, and partners across a contact. Host side."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from thermojax.fem.assembly import quadrature, rows_to_sparse, shape_gradients
from thermojax.fem.elements import Element
from thermojax.fem.mesh import Cells, Mesh
from thermojax.fem.search import bounds, boxed
from thermojax.fem.topology import boundary_faces
from thermojax.runtime.errors import InputError

_ON_CELL = 1e-4  # of a cell's size: coordinates typed to a few digits still lie on a face
_SMOOTH_ANGLE = np.radians(50)  # faces that meet more sharply form an edge, not a curve


class _Match(NamedTuple):
    """For each target, the nearest place on a candidate cell."""

    shapes: np.ndarray
    distance: np.ndarray
    overhang: np.ndarray  # the part of the distance that runs along the cell
    size: np.ndarray


def point_weights(mesh: Mesh, point: np.ndarray) -> np.ndarray:
    """Nodal weights that interpolate at a point, which may lie on the boundary."""
    distance = np.linalg.norm(mesh.points - point, axis=1)
    near = distance <= np.partition(distance, min(8, len(distance) - 1))[: 8 + 1].max()
    nodes, match = _best_cell(mesh, _touching(mesh, near), point)
    if match.distance > _ON_CELL * match.size:  # in a long cell whose nodes are all far away?
        cells = _boxed_round(mesh, point, near)
        nodes, match = _best_cell(mesh, {**cells, **boundary_faces(cells)}, point)
    slack = match.distance / match.size
    if slack > _ON_CELL and slack > _bulge(mesh, nodes, match.shapes):
        raise InputError(
            f"the point is {1e3 * match.distance:.3g} mm outside {mesh.source}, whose nearest "
            f"node is at {mesh.place(int(distance.argmin()))}. Move it, or check mesh.unit."
        )
    return np.bincount(nodes, match.shapes, len(mesh.points))


def contact_jump(mesh: Mesh, one: Cells, other: Cells) -> tuple[np.ndarray, sp.csr_array]:
    """Areas of the points where two surfaces face each other, and `one` minus `other` there.

    The meshes need not match. The finer side carries the integration points.
    """
    sides = [quadrature(mesh, one), quadrature(mesh, other)]
    swap = sides[1].weights.mean() < sides[0].weights.mean()
    (areas, values), own, facing = (sides[1], other, one) if swap else (sides[0], one, other)
    gap, partners = _partners(mesh, facing, values @ mesh.points)
    paired = np.flatnonzero(np.isfinite(gap))
    if paired.size:  # a face round the corner, or behind a thin part, is not its partner's nearest
        back, _ = _partners(mesh, own, partners[paired] @ mesh.points)
        paired = paired[0.7 * gap[paired] <= back + 1e-6 * np.ptp(mesh.points)]
    if not paired.size:
        raise InputError("the two surfaces do not touch. Name the faces that lie on each other.")
    jump = sp.csr_array(partners - values if swap else values - partners)
    return areas[paired], jump[paired]


def _partners(mesh: Mesh, faces: Cells, targets: np.ndarray) -> tuple[np.ndarray, sp.csr_array]:
    """The gap to the face opposite each target, infinite if none is; and weights for that place."""
    from scipy.spatial import KDTree

    best = np.full(len(targets), np.inf)
    partners = sp.csr_array((len(targets), len(mesh.points)))
    for element, rows in faces.items():
        count = min(8, len(rows))
        _, nearby = KDTree(mesh.points[rows].mean(1)).query(targets, np.arange(1, count + 1))
        match = _match(mesh, element, rows[nearby.ravel()], np.repeat(targets, count, axis=0))
        # Two facetings of one curved face leave a gap, but do not overhang each other.
        opposite = (match.overhang < 0.03 * match.size) & (match.distance < 0.3 * match.size)
        distance = np.where(opposite, match.distance, np.inf).reshape(-1, count)
        pick = count * np.arange(len(targets)) + distance.argmin(1)
        closer = distance.min(1) < best
        best = np.minimum(best, distance.min(1))
        found = rows_to_sparse(match.shapes[pick], rows[nearby.ravel()[pick]], len(mesh.points))
        partners = partners * ~closer[:, None] + found * closer[:, None]
    return best, sp.csr_array(partners)


def lying_in(
    mesh: Mesh, cells: Cells, targets: np.ndarray, share: float, at_most: float
) -> np.ndarray:
    """A mask of targets (axis, target) within `share` of a cell's size, and `at_most`, of it."""
    found = np.zeros(targets.shape[1], bool)
    for element, rows in cells.items():
        low, high = bounds(mesh.axes, rows)
        margin = at_most + 0.1 * (element.order > 1) * (high - low).max(0)  # a curved side bulges
        for target, cell in boxed(targets, low - margin, high + margin):
            if element.affine and element.dim == mesh.dim:
                close = _near_simplex(mesh, element, rows[cell], targets[:, target], share)
                target, cell = target[close], cell[close]
            if len(target):
                match = _match(mesh, element, rows[cell], targets.T[target])
                is_near = match.distance <= np.minimum(share * match.size, at_most)
                found[target[is_near]] = True
    return found


def _near_simplex(
    mesh: Mesh, element: Element, rows: np.ndarray, targets: np.ndarray, share: float
) -> np.ndarray:
    """A quick first test, by barycentric coordinates."""
    gradients, _ = shape_gradients(mesh, element, rows, element.nodes[:1])
    shapes = (gradients[:, 0] * (targets - mesh.axes[:, rows[:, 0]])[:, None]).sum(0)
    shapes[0] += 1
    return shapes.min(0) > -5 * share


def _match(mesh: Mesh, element: Element, rows: np.ndarray, targets: np.ndarray) -> _Match:
    corners = mesh.points[rows]
    xi = np.tile(element.nodes.mean(0), (len(rows), 1))
    for _ in range(1 if element.affine else 8):  # Gauss-Newton
        tangents = element.gradients(xi).swapaxes(0, 1) @ corners
        miss = targets - np.einsum("cn,cnx->cx", element.shapes(xi), corners)
        metric = tangents @ tangents.swapaxes(1, 2)
        metric += 1e-14 * np.einsum("cii->c", metric)[:, None, None] * np.eye(element.dim)
        xi = np.clip(xi + np.linalg.solve(metric, tangents @ miss[..., None])[..., 0], -1, 2)
    inside = element.clamp(xi)
    shapes = element.shapes(inside)
    found = np.einsum("cn,cnx->cx", shapes, corners)
    return _Match(
        shapes,
        np.linalg.norm(found - targets, axis=1),
        np.linalg.norm(np.einsum("cr,crx->cx", xi - inside, tangents), axis=1),
        np.linalg.norm(tangents, axis=2).max(1),
    )


def _best_cell(mesh: Mesh, cells: Cells, point: np.ndarray) -> tuple[np.ndarray, _Match]:
    found = []
    for element, rows in cells.items():
        if len(rows):
            match = _match(mesh, element, rows, point)
            best = match.distance.argmin()
            found.append((rows[best], _Match(*(column[best] for column in match))))
    return min(found, key=lambda pair: float(pair[1].distance))


def _touching(mesh: Mesh, nodes: np.ndarray) -> Cells:
    return {
        element: rows[np.unique(np.flatnonzero(nodes[rows]) // element.size)]
        for element, rows in mesh.solid.items()
    }


def _boxed_round(mesh: Mesh, point: np.ndarray, near: np.ndarray) -> Cells:
    """Cells whose grown bounding box holds the point, and those at the `near` nodes."""
    boxed = {}
    for element, rows in mesh.solid.items():
        offsets = mesh.points[rows.T] - point
        low, high = offsets.min(0), offsets.max(0)
        margin = 0.2 * (high - low).max(1, keepdims=True)
        boxed[element] = rows[((low < margin) & (high > -margin)).all(1) | near[rows].any(1)]
    return boxed


def _bulge(mesh: Mesh, cell: np.ndarray, shapes: np.ndarray) -> float:
    """How far the true surface may stand off a cell's flat face, in cell sizes."""
    on_face = np.zeros(len(mesh.points), bool)
    on_face[cell[np.abs(shapes) > 1e-9]] = True
    normals = []
    for rows in boundary_faces(_touching(mesh, on_face)).values():
        corners = mesh.points[rows[on_face[rows].any(1)]]
        normals.append(np.linalg.svd(corners - corners.mean(1, keepdims=True))[2][:, -1])
    normal = np.concatenate(normals)
    cosines = np.abs(normal @ normal.T)
    angles = np.arccos(cosines.clip(max=1))
    return float(angles[angles < _SMOOTH_ANGLE].max(initial=0)) / 5  # an arc's is 1/8
