"""How cells join, from their node numbers alone. Host side.

A set of nodes is known by the sum of random 64-bit marks, one a node, so matching faces is a
sort of plain integers. Two sets share a sum by chance in one of 4e19 / faces² meshes.
"""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from thermojax.fem.elements import BY_NAME, Element
from thermojax.fem.mesh import Cells

_BATCH = 16384
_TRIANGLE, _QUAD = BY_NAME["triangle"], BY_NAME["quad"]


def node_marks(count: int, seed: int = 0) -> np.ndarray:
    return np.random.default_rng(seed).integers(2**64, size=count, dtype=np.uint64)


def set_keys(marks: np.ndarray, element: Element, rows: np.ndarray) -> np.ndarray:
    """A number for each row that depends only on which nodes it has."""
    keys = marks.take(rows[:, 0])
    for column in rows.T[1:]:
        keys += marks.take(column)
    if len(collapsed := _collapsed(element, rows)):
        ordered = np.sort(rows[collapsed], axis=1)
        keys[collapsed] -= (marks[ordered[:, 1:]] * (np.diff(ordered) == 0)).sum(1)
    return keys


def distinct(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """If any key repeats: the first place of each, in order, and each key's rank among those."""
    ordered = np.sort(keys)
    if not (ordered[1:] == ordered[:-1]).any():
        return None
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return np.sort(first), first.argsort().argsort()[inverse]


def all_faces(cells: Cells) -> Iterator[tuple[Element, np.ndarray]]:
    """Each cell's faces in turn, but for those that a collapsed cell has shrunk to nothing."""
    for element, rows in cells.items():
        for face, nodes in element.faces:
            yield face, _with_area(face, rows[:, nodes])


def boundary_faces(cells: Cells) -> Cells:
    """The faces that belong to only one cell. They face outwards, unless it is reversed."""
    cells = {element: rows for element, rows in cells.items() if len(rows)}
    if not cells:
        return {}
    marks = node_marks(max(rows.max() for rows in cells.values()) + 1)
    keys = [_face_keys(marks, element, rows) for element, rows in cells.items()]
    lone = _lone(np.concatenate([k.ravel() for k in keys]) if len(keys) > 1 else keys[0].ravel())
    stacks, start = defaultdict(list), 0
    for element, rows in cells.items():
        for face, nodes in element.faces:
            first, last = lone.searchsorted([start, start + len(rows)])
            stacks[face].append(rows.take(lone[first:last] - start, 0)[:, nodes])
            start += len(rows)
    faces = {face: _with_area(face, np.concatenate(stack)) for face, stack in stacks.items()}
    if _TRIANGLE in faces and _QUAD in faces:  # a hexahedron may meet two tetrahedra
        thirds = set_keys(marks, _QUAD, faces[_QUAD])[:, None] - marks[faces[_QUAD]]
        triangles = set_keys(marks, _TRIANGLE, faces[_TRIANGLE])
        covered = np.isin(thirds, triangles).sum(1) == 2
        faces[_TRIANGLE] = faces[_TRIANGLE][~np.isin(triangles, thirds[covered])]
        faces[_QUAD] = faces[_QUAD][~covered]
    return {face: rows for face, rows in faces.items() if len(rows)}


def folded_face(cells: Cells, node_count: int) -> np.ndarray | None:
    """The nodes of a face that has two cells on the same side. No cell may be reversed."""
    tails, heads = node_marks(node_count), node_marks(node_count, seed=1)
    faces, keys = list(all_faces(cells)), []
    for face, rows in faces:  # by directed edges, so that a face differs from its mirror image
        ring = rows[:, : face.corners]
        tail, head = (ring[:, :1], ring[:, 1:]) if face.dim == 1 else (ring, np.roll(ring, -1, 1))
        keys.append((tails[tail] * heads[head] * (tail != head)).sum(1))
    ordered = np.sort(np.concatenate(keys))
    for twice in ordered[1:][ordered[1:] == ordered[:-1]][:1]:
        return next(r[k == twice][0] for (_, r), k in zip(faces, keys, strict=True) if twice in k)
    return None


def pieces(cells: Cells, node_count: int) -> np.ndarray:
    """For each node, a number that it shares with those to which the cells join it."""
    hubs = np.concatenate([rows[:, 0].repeat(e.size - 1) for e, rows in cells.items()])
    spokes = np.concatenate([rows[:, 1:].ravel() for rows in cells.values()])
    return _components(hubs, spokes, node_count)


def sheet_count(faces: Cells, node_count: int) -> int:
    """Into how many pieces a surface falls, if only a rim that just two faces have joins them."""
    marks, keys, owners, count = node_marks(node_count), [], [], 0
    for face, rows in faces.items():
        ring = marks.take(rows.T[: face.corners])
        rims = ring if face.dim == 1 else ring + np.roll(ring, 1, 0)
        real = ring != np.roll(ring, 1, 0)
        keys.append(rims[real])
        owners.append(count + np.nonzero(real)[1])
        count += len(rows)
    return int(_paired(np.concatenate(keys), np.concatenate(owners), count).max()) + 1


def unglued(cells: Cells, node_count: int) -> tuple[Cells, np.ndarray]:
    """Cells that share a node only if faces join them; and for each new node, the old one."""
    marks, starts = node_marks(node_count), np.cumsum([0, *map(len, cells.values())])
    keys = [_face_keys(marks, element, rows) for element, rows in cells.items()]
    owners = [
        np.tile(at + np.arange(k.shape[1]), len(k)) for at, k in zip(starts, keys, strict=False)
    ]
    body = _paired(np.concatenate(keys, None), np.concatenate(owners), starts[-1]).astype(np.int64)
    tagged = {
        element: rows + node_count * body[at : at + len(rows), None]
        for at, (element, rows) in zip(starts, cells.items(), strict=False)
    }
    nodes = np.unique(np.concatenate(list(tagged.values()), None))
    return {e: nodes.searchsorted(rows) for e, rows in tagged.items()}, nodes % node_count


def _paired(keys: np.ndarray, owners: np.ndarray, count: int) -> np.ndarray:
    """Groups of owners, linked by the keys that occur exactly twice."""
    order = keys.argsort()
    same = np.concatenate([[False], np.diff(keys[order]) == 0, [False]])
    pairs = np.flatnonzero(same[1:-1] & ~same[:-2] & ~same[2:])
    return _components(owners[order[pairs]], owners[order[pairs + 1]], count)


def _components(one: np.ndarray, other: np.ndarray, count: int) -> np.ndarray:
    links = sp.coo_array((np.ones(len(one), bool), (one, other)), (count, count))
    return connected_components(links, directed=False)[1]


def _face_keys(marks: np.ndarray, element: Element, rows: np.ndarray) -> np.ndarray:
    """As `set_keys`: (face, cell)."""
    keys = np.empty((len(element.faces), len(rows)), np.uint64)
    for start in range(0, len(rows), _BATCH):
        batch = marks.take(rows[start : start + _BATCH].T)
        for key, (_, nodes) in zip(keys[:, start : start + _BATCH], element.faces, strict=True):
            np.add(batch[nodes[0]], batch[nodes[1]], out=key)
            for node in nodes[2:]:
                key += batch[node]
    if len(collapsed := _collapsed(element, rows)):
        keys[:, collapsed] = [set_keys(marks, f, rows[collapsed][:, n]) for f, n in element.faces]
    return keys


def _lone(keys: np.ndarray) -> np.ndarray:
    """The places of the keys that occur once. A sort and a sieve are faster than an argsort."""
    ordered = np.sort(keys)
    steps = np.concatenate([[True], ordered[1:] != ordered[:-1], [True]])
    lone = ordered[steps[1:] & steps[:-1]]
    if not len(lone):
        return np.zeros(0, int)
    sieve = np.zeros(16 << len(lone).bit_length(), bool)
    sieve[lone.view(np.int64) & (len(sieve) - 1)] = True
    slots = np.bitwise_and(keys.view(np.int64), len(sieve) - 1, out=ordered.view(np.int64))
    places = np.flatnonzero(sieve.take(slots))
    places = places[keys[places].argsort()]
    candidates = keys[places]
    is_lone = lone.take(lone.searchsorted(candidates), mode="clip") == candidates
    return np.sort(places[is_lone])


def _collapsed(element: Element, rows: np.ndarray) -> np.ndarray:
    """The rows that repeat a corner, as a pyramid or a wedge that is stored as a brick does."""
    if element.dim > 1 and element.corners == element.dim + 1:
        return np.zeros(0, int)
    return np.flatnonzero(_corner_count(element, rows) < element.corners)


def _with_area(face: Element, rows: np.ndarray) -> np.ndarray:
    collapsed = _collapsed(face, rows)
    shrunk = collapsed[_corner_count(face, rows[collapsed]) <= face.dim]
    return np.delete(rows, shrunk, 0) if len(shrunk) else rows


def _corner_count(element: Element, rows: np.ndarray) -> np.ndarray:
    corners = np.sort(rows[:, : element.corners], axis=1)
    return 1 + np.count_nonzero(np.diff(corners), axis=1)
