"""Finite-element matrices and vectors for unit coefficients. Host side.

Arrays keep the cell as their last axis, so that NumPy's inner loops are long.
"""

from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from thermojax.fem.elements import Element
from thermojax.fem.mesh import Cells, Mesh
from thermojax.fem.topology import node_marks, set_keys
from thermojax.runtime.errors import InputError

_BATCH = 8192  # cells times quadrature points that stay in cache together
_PATCH = 2**18  # entries of cells' matrices that are summed at a time


class Quadrature(NamedTuple):
    """Integration points of a region."""

    weights: np.ndarray  # [m^3] or [m^2]
    values: sp.csr_array  # nodal values to values at the points


def solid_matrices(mesh: Mesh, cells: Cells) -> tuple[sp.csr_array, sp.csr_array]:
    """∫ u v and ∫ ∇u·∇v over volume cells."""
    # As the parts of one complex matrix, the two are sorted and summed in one pass.
    both = _assemble(mesh, cells, with_stiffness=True)
    mass, stiffness = (
        sp.csr_array((part.copy(), both.indices, both.indptr), shape=both.shape)
        for part in (both.data.real, both.data.imag)
    )
    return mass, stiffness


def mass_matrix(mesh: Mesh, cells: Cells) -> sp.csr_array:
    """∫ u v over volume or surface cells."""
    return _assemble(mesh, cells, with_stiffness=False)


def load_vector(mesh: Mesh, cells: Cells) -> np.ndarray:
    """∫ v: each node's share of the region's volume or area."""
    load = np.zeros(len(mesh.points))
    for element, rows in cells.items():
        xi, weights = element.quadrature()
        shares = np.hstack(
            [
                _integrate(mesh, element, batch, xi, weights, element.shapes(xi))
                for batch in _batches(mesh, element, rows, len(xi))
            ]
        )
        load += np.bincount(rows.T.ravel(), shares.ravel(), len(load))
    return load


def quadrature(mesh: Mesh, cells: Cells) -> Quadrature:
    weights, values = [], []
    for element, rows in cells.items():
        xi, reference = element.quadrature()
        weights.append((reference[:, None] * _density(mesh, element, rows, xi)).ravel())
        shapes = np.repeat(element.shapes(xi), len(rows), axis=0)
        values.append(rows_to_sparse(shapes, np.tile(rows, (len(xi), 1)), len(mesh.points)))
    return Quadrature(np.concatenate(weights), sp.vstack(values, format="csr"))


def rows_to_sparse(values: np.ndarray, columns: np.ndarray, width: int) -> sp.csr_array:
    """A matrix with the same number of entries in every row."""
    starts = np.arange(len(values) + 1) * values.shape[1]
    return sp.csr_array((values.ravel(), columns.ravel(), starts), shape=(len(values), width))


def _assemble(mesh: Mesh, cells: Cells, with_stiffness: bool) -> sp.csr_array:
    # Neighbouring cells share most entries, so summing a patch at a time keeps the lists short.
    size, halves = len(mesh.points), []
    for element, rows in cells.items():
        order = (rows[:, 0] // (1 + size // 2**16)).astype(np.uint16).argsort(kind="stable")
        step = max(_PATCH, 2 * size) // element.size**2 + 1
        halves += [
            _upper_half(mesh, element, rows.take(order[start : start + step], 0), with_stiffness)
            for start in range(0, len(rows), step)
        ]
    data, low, high = map(np.concatenate, zip(*((h.data, *h.coords) for h in halves), strict=True))
    half = sp.csr_array((data, (low, high)), (size, size))
    return half + half.T


def _upper_half(
    mesh: Mesh, element: Element, rows: np.ndarray, with_stiffness: bool
) -> sp.coo_array:
    first, second = np.triu_indices(element.size)
    xi, weights = _rule(element)
    shapes = element.shapes(xi)
    halved = np.where(first == second, 0.5, 1.0)  # the transpose adds the diagonal again
    products = weights[:, None] * shapes[:, first] * shapes[:, second] * halved
    if _is_uniform(mesh, element):
        xi, weights, products = xi[:1], weights.sum(keepdims=True), products.sum(0, keepdims=True)
    entries = np.empty((len(first), len(rows)), complex if with_stiffness else float)
    at = 0
    for batch in _batches(mesh, element, rows, len(xi)):
        here = entries[:, at : (at := at + len(batch))]
        if with_stiffness:
            gradients, density = shape_gradients(mesh, element, batch, xi)
            here.imag = _stiffness(gradients, weights[:, None] * density) * halved[:, None]
        else:
            density = _density(mesh, element, batch, xi)
        here.real = products.T * density if len(xi) == 1 else products.T @ density
    nodes = rows.T.astype(np.int32, order="C")
    ends = nodes[first].ravel(), nodes[second].ravel()
    places, size = (np.minimum(*ends), np.maximum(*ends)), len(mesh.points)
    return sp.csr_array((entries.ravel(), places), (size, size)).tocoo()


_rule = cache(Element.quadrature)


@cache
def _gradients(element: Element, points: bytes) -> np.ndarray:
    return element.gradients(np.frombuffer(points).reshape(-1, element.dim))


def _is_uniform(mesh: Mesh, element: Element) -> bool:
    """Whether one point tells a cell's whole geometry."""
    return element.affine and not mesh.axisymmetric


def _batches(mesh: Mesh, element: Element, rows: np.ndarray, points: int) -> Iterator[np.ndarray]:
    step = _BATCH if _is_uniform(mesh, element) else max(_BATCH // points, 1)
    return (rows[start : start + step] for start in range(0, len(rows), step))


def _integrate(
    mesh: Mesh,
    element: Element,
    rows: np.ndarray,
    xi: np.ndarray,
    weights: np.ndarray,
    functions: np.ndarray,
) -> np.ndarray:
    """Integrals of functions tabulated as (point, function): (function, cell)."""
    if _is_uniform(mesh, element):
        return (weights @ functions)[:, None] * _density(mesh, element, rows, xi[:1])
    return (weights[:, None] * functions).T @ _density(mesh, element, rows, xi)


def _stiffness(gradients: np.ndarray, volumes: np.ndarray) -> np.ndarray:
    """Upper triangles of the cells' matrices: (entry, cell)."""
    gradients *= np.sqrt(volumes)[:, None]
    flat = gradients.reshape(-1, *gradients.shape[2:])
    rows = [np.einsum("qc,qnc->nc", flat[:, i], flat[:, i:]) for i in range(flat.shape[1])]
    return np.vstack(rows)


def shape_gradients(
    mesh: Mesh, element: Element, rows: np.ndarray, xi: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Gradients as (axis, point, node, cell), and volume per reference volume."""
    tangents = _tangents(mesh, element, rows, xi)
    cofactors = _cofactors(tangents)
    determinant = (cofactors[:, 0] * tangents[:, 0]).sum(0)
    _require_sound(mesh, element, rows, tangents, determinant)
    inverse = (cofactors / determinant).swapaxes(1, 2)  # (axis, point, reference axis, cell)
    gradients = _gradients(element, xi.tobytes()).transpose(1, 2, 0) @ inverse
    return gradients, np.abs(determinant) * _depth(mesh, element, rows, xi)


def require_sound(mesh: Mesh) -> None:
    """Refuse the cells that assembly would, without assembling."""
    for element, rows in mesh.solid.items():
        xi = element.quadrature()[0][: 1 if element.affine else None]
        for batch in _batches(mesh, element, rows, len(xi)):
            tangents = _tangents(mesh, element, batch, xi)
            _require_sound(mesh, element, batch, tangents, _determinant(tangents))


def _require_sound(
    mesh: Mesh, element: Element, rows: np.ndarray, tangents: np.ndarray, determinant: np.ndarray
) -> None:
    scale = np.abs(tangents).max(axis=(0, 1)) ** element.dim
    # A reversed cell is harmless; one whose sign changes inside it is not.
    broken = (determinant * np.sign(determinant[0]) <= 1e-13 * scale).any(0)
    if broken.any():
        raise InputError(
            f"{mesh.source}: a {element.name} cell near {mesh.place(rows[broken.argmax()])} is "
            "flat or tangled. Mesh that part again."
        )


def reversed_cells(mesh: Mesh, element: Element, rows: np.ndarray) -> np.ndarray:
    """A mask of the cells whose volume, at their centre, is negative."""
    centre = element.nodes.mean(0, keepdims=True)
    return np.concatenate(
        [
            _determinant(_tangents(mesh, element, batch, centre))[0] < 0
            for batch in _batches(mesh, element, rows, 1)
        ]
    )


def face_normals(mesh: Mesh, element: Element, rows: np.ndarray) -> np.ndarray:
    """At the faces' centres, and about as long as the faces are large: (axis, face)."""
    tangents = _tangents(mesh, element, rows, element.nodes.mean(0, keepdims=True))[:, :, 0]
    if mesh.dim == 2:
        return np.array([tangents[1, 0], -tangents[0, 0]])
    return _cross(tangents[:, 0], tangents[:, 1])


def _tangents(mesh: Mesh, element: Element, rows: np.ndarray, xi: np.ndarray) -> np.ndarray:
    """Jacobians as (axis, reference axis, point, cell)."""
    corners = mesh.axes.take(rows.T, axis=1)
    flat = _gradients(element, xi.tobytes()).reshape(-1, element.size) @ corners
    return flat.reshape(mesh.dim, element.dim, len(xi), len(rows))


def _determinant(matrix: np.ndarray) -> np.ndarray:
    if len(matrix) == 2:
        return matrix[0, 0] * matrix[1, 1] - matrix[0, 1] * matrix[1, 0]
    return (_cross(matrix[:, 0], matrix[:, 1]) * matrix[:, 2]).sum(0)


def _cofactors(matrix: np.ndarray) -> np.ndarray:
    if len(matrix) == 2:
        return np.array([[matrix[1, 1], -matrix[1, 0]], [-matrix[0, 1], matrix[0, 0]]])
    return np.stack([_cross(matrix[:, i - 2], matrix[:, i - 1]) for i in range(3)], axis=1)


def _cross(u: np.ndarray, v: np.ndarray) -> np.ndarray:
    return np.array([u[i - 2] * v[i - 1] - u[i - 1] * v[i - 2] for i in range(3)])


def _density(mesh: Mesh, element: Element, rows: np.ndarray, xi: np.ndarray) -> np.ndarray:
    """Volume or area per reference volume: (point, cell)."""
    tangents = _tangents(mesh, element, rows, xi)
    if element.dim == mesh.dim:
        density = np.abs(_determinant(tangents))
    elif element.dim == 1:
        density = np.linalg.norm(tangents[:, 0], axis=0)
    else:
        density = np.linalg.norm(_cross(tangents[:, 0], tangents[:, 1]), axis=0)
    return density * _depth(mesh, element, rows, xi)


def _depth(mesh: Mesh, element: Element, rows: np.ndarray, xi: np.ndarray) -> np.ndarray | float:
    """A 2-D cell's thickness or circumference [m]; 1 in 3-D."""
    depth = 1.0
    if mesh.axisymmetric:
        depth = 2 * np.pi * np.abs(element.shapes(xi) @ mesh.points[rows.T, 0])
    if not mesh.thickness:
        return depth
    marks, keys, values = _index_thickness(mesh)
    thickness = values.take(keys.searchsorted(set_keys(marks, element, rows)), mode="clip")
    return np.where(np.isinf(thickness), depth, thickness)


@lru_cache(maxsize=1)
def _index_thickness(mesh: Mesh) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Node marks, and the sorted keys of cells and edges with their thickness, thinnest first."""
    marks, keys, values = node_marks(len(mesh.points)), [], []
    for element, rows in mesh.solid.items():
        for part, nodes in [(element, np.arange(element.size)), *element.faces]:
            keys.append(set_keys(marks, part, rows[:, nodes]))
            values.append(mesh.thickness[element])
    order = np.lexsort([np.concatenate(values), np.concatenate(keys)])
    return marks, np.concatenate(keys)[order], np.concatenate(values)[order]
