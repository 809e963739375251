"""Finding parts that touch but share no nodes, so that no heat would cross. Host side."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from thermojax.fem.assembly import face_normals
from thermojax.fem.elements import Element
from thermojax.fem.locate import lying_in
from thermojax.fem.mesh import OUTSIDE, WHOLE, Cells, Mesh
from thermojax.fem.prepare import prepared
from thermojax.fem.search import bounds, meeting
from thermojax.fem.topology import node_marks, pieces, sheet_count, unglued

_OF_A_CELL = 1e-2  # a gap is a real clearance when it is wider than this share of a cell,
_OF_THE_MESH = 1e-5  # or than this share of the coordinates, which files round to six digits
_MOST_GRAZING = 5  # faces


@dataclass(frozen=True)
class Touch:
    place: str
    names: tuple[str | None, str | None]  # of the volumes on the two sides
    overlap: bool

    def __str__(self) -> str:
        one, other = self.names
        parts = f"{one!r} and {other!r}" if one and other and one != other else "two parts"
        parts += f" of {one!r}" if one and one == other else ""
        return f"{parts} {'overlap' if self.overlap else 'touch'} at {self.place}"


def touches(mesh: Mesh, contacts: Iterable[tuple[str, str]] = ()) -> Iterator[Touch]:
    """Where parts touch, but for the pairs of regions in `contacts`. A pair may come twice."""
    nodes_in = cache(lambda name: mesh.nodes_of(mesh.region(name)))
    masks = [(nodes_in(one), nodes_in(other)) for one, other in contacts]
    search = _Search(mesh if OUTSIDE in mesh.surfaces else prepared(mesh), masks)
    if sheet_count(search.faces, len(mesh.points)) > search.shell_count:
        # Merging the nodes that happen to coincide pins parts together, but does not join them.
        cells, old = unglued(mesh.solid, len(mesh.points))
        apart = prepared(replace(mesh, points=mesh.points[old], cells=cells, surfaces={}))
        search = _Search(apart, [(one[old], other[old]) for one, other in masks])
    if search.shell_count > 1:
        yield from search.between_shells()
        yield from search.buried()
    yield from search.cracks()


class _Search:
    """The outer faces fall into shells: one round each body, and one in each closed cavity."""

    def __init__(self, mesh: Mesh, contacts: list[tuple[np.ndarray, np.ndarray]]) -> None:
        self.mesh, self.faces = mesh, mesh.cells_of(mesh.surfaces[OUTSIDE])
        self.centres = {face: self._centres(rows) for face, rows in self.faces.items()}
        self.size = np.abs(mesh.axes).max()
        self.nodes = np.flatnonzero(mesh.nodes_of(self.faces))
        _, labels = np.unique(pieces(self.faces, len(mesh.points))[self.nodes], return_inverse=True)
        self.shell_count = int(labels.max()) + 1
        self.shell = np.full(len(mesh.points), -1, np.min_scalar_type(-self.shell_count))
        self.shell[self.nodes] = labels
        self.shell_of = {face: self.shell[rows[:, 0]] for face, rows in self.faces.items()}
        self.contacts = [*contacts, *(pair[::-1] for pair in contacts)]

    def between_shells(self) -> Iterator[Touch]:
        """Faces that lie in or on the cells just under another shell.

        Two facetings of one curved face leave gaps, but then the convex one's nodes stick into
        the other. So a face counts if its centre is in those cells, or if all its corners are.
        A few centres alone are only coarse facets that cut across a small clearance.
        """
        mesh, margin = self.mesh, _OF_THE_MESH * self.size
        points = np.hstack([mesh.axes[:, self.nodes], *self.centres.values()])
        labels = np.concatenate([self.shell[self.nodes], *self.shell_of.values()])
        starts = np.cumsum([len(self.nodes), *map(len, self.faces.values())])[:-1]
        for label, skin in enumerate(self._skins()):
            nodes = self.nodes[labels[: len(self.nodes)] == label]
            own = mesh.axes[:, nodes]
            near = meeting(points, points, own - margin, own + margin)
            near = near[labels[near] != label]
            if not len(near := near[self._lying_in(skin, points[:, near])]):
                continue
            inside, by_node = np.zeros(len(labels), bool), np.zeros(len(mesh.points), bool)
            inside[near] = True
            by_node[self.nodes], *by_centre = np.split(inside, starts)
            for (face, rows), hit in zip(self.faces.items(), by_centre, strict=True):
                whole = by_node[rows[:, : face.corners]].all(1)
                found = np.flatnonzero(hit | whole)
                found = found[~self._in_contact(rows[found], nodes)]
                for other in np.unique(self.shell_of[face][found]):
                    patch = found[self.shell_of[face][found] == other]
                    touch = self._touch(face, rows[patch], nodes[0])
                    sure = touch.overlap or len(patch) > _MOST_GRAZING or whole[patch].any()
                    if sure or self._on_shell(label, self.centres[face][:, patch]):
                        yield touch

    def buried(self) -> Iterator[Touch]:
        """Shells deep inside another body, where a ray from one leaves more than it enters."""
        mesh = self.mesh
        boxes = {face: bounds(mesh.axes[:-1], rows) for face, rows in self.faces.items()}
        for face, rows in self.faces.items():
            for label, first in zip(
                *np.unique(self.shell_of[face], return_index=True), strict=True
            ):
                corners = mesh.points[rows[first, : face.corners]]
                start = np.average(corners, 0, np.sqrt([2, 3, 5, 7])[: len(corners)])  # on no edge
                if self._crossings(start, label, boxes):
                    yield from self._burying(face, rows[[first]], start)

    def cracks(self) -> Iterator[Touch]:
        """Faces that lie on each other in one plane, though their shell is joined elsewhere.

        Nothing looser will do: where a ball is fused to a ring, their facets cross in the crevice.
        """
        planes = {face: self._planes(face, rows) for face, rows in self.faces.items()}
        known = np.sort(np.concatenate(list(planes.values())))
        known = known[np.append(True, known[1:] != known[:-1]) & (known != 0)]
        if not len(opposed := np.intersect1d(known, -known, assume_unique=True)):
            return
        suspects = {face: np.isin(keys, opposed) for face, keys in planes.items()}
        labels = [self.shell_of[face][mask] for face, mask in suspects.items()]
        for label in np.unique(np.concatenate(labels)):
            front, back = (
                {
                    face: rows[
                        suspects[face] & (self.shell_of[face] == label) & side(planes[face], 0)
                    ]
                    for face, rows in self.faces.items()
                }
                for side in (np.greater, np.less)
            )
            for one, other in ((front, back), (back, front)):
                nodes = self.mesh.nodes_of(other)
                for rows in one.values():
                    rows = rows[~self._in_contact(rows, nodes)]
                    if len(rows := rows[self._lying_in(other, self._centres(rows))]):
                        yield self._described(rows, other, overlap=False)

    def _skins(self) -> Iterator[Cells]:
        """For each shell, the cells that have enough nodes on it to make a face."""
        found = {}
        for element, rows in self.mesh.solid.items():
            labels = [self.shell.take(column) for column in rows.T[: element.corners]]
            outer = np.flatnonzero(
                sum((label >= 0).view(np.int8) for label in labels) >= element.dim
            )
            label = np.max([label[outer] for label in labels], axis=0)
            found[element] = rows.take(outer, 0), label
        for shell in range(self.shell_count):
            yield {element: rows[label == shell] for element, (rows, label) in found.items()}

    def _on_shell(self, shell: int, points: np.ndarray) -> bool:
        faces = {face: rows[self.shell_of[face] == shell] for face, rows in self.faces.items()}
        return bool(self._lying_in(faces, points).any())

    def _crossings(
        self, start: np.ndarray, shell: int, boxes: dict[Element, tuple[np.ndarray, np.ndarray]]
    ) -> int:
        """Exits less entries, through the other shells, of a ray along the last axis."""
        turns = 0.0
        for face, rows in self.faces.items():
            ahead = meeting(*boxes[face], start[:-1, None], start[:-1, None])
            ahead = ahead[
                (self.shell_of[face][ahead] != shell) & (self.centres[face][-1, ahead] > start[-1])
            ]
            ring = self.mesh.points[rows[ahead, : face.corners]] - start
            if face.dim == 1:
                turns += np.diff(np.sign(ring[..., 0])).sum() / 2
            else:
                seen = ring[..., 0] + 1j * ring[..., 1]
                turns += np.angle(np.roll(seen, -1, 1) * seen.conj()).sum() / (2 * np.pi)
        return round(turns)

    def _burying(self, face: Element, rows: np.ndarray, point: np.ndarray) -> Iterator[Touch]:
        """The other bodies that hold a point of one face. A cavity's wall has none."""
        bodies = self._bodies
        for node in np.unique(bodies, return_index=True)[1].tolist():
            if (
                bodies[node] != bodies[rows[0, 0]]
                and not self._in_contact(rows, bodies == bodies[node]).any()
                and self._lying_in(self._body_at(node), point[:, None]).any()
            ):
                yield self._touch(face, rows, node)

    def _planes(self, face: Element, rows: np.ndarray) -> np.ndarray:
        """A number for each face's plane, which changes sign when the face is turned over."""
        normals = face_normals(self.mesh, face, rows)
        normals /= np.sqrt((normals**2).sum(0)) + 1e-300
        offsets = (normals * self.centres[face]).sum(0) / self.size
        # Odd steps, so that round dimensions do not fall on the edge between two.
        rounded = np.rint([*(normals * 997.3), offsets * 9973.1]).astype(np.int64)
        return node_marks(len(rounded)).view(np.int64) @ rounded

    def _in_contact(self, faces: np.ndarray, others: np.ndarray) -> np.ndarray:
        """The faces on or beside one side of a contact whose other side has some of the nodes."""
        joined = np.zeros(len(faces), bool)
        for one, other in self.contacts:
            if other[others].any():
                joined |= one[faces].any(1)
        return joined

    def _touch(self, face: Element, rows: np.ndarray, node: int) -> Touch:
        """Of faces that lie in or on the body that has a node."""
        normals, body = face_normals(self.mesh, face, rows), self._body_at(node)
        lengths = np.linalg.norm(normals, axis=0) + 1e-300
        beneath = self._centres(rows) - 0.2 * normals / lengths * lengths ** (1 / face.dim)
        return self._described(rows, body, bool(self._lying_in(body, beneath).mean() > 0.5))

    def _described(self, rows: np.ndarray, cells: Cells, overlap: bool) -> Touch:
        def nearest(groups: Iterable[np.ndarray], point: np.ndarray) -> np.ndarray:
            gaps = [
                (np.linalg.norm(self._centres(g).T - point, axis=1), g) for g in groups if len(g)
            ]
            distances, group = min(gaps, key=lambda pair: pair[0].min())
            return group[distances.argmin()]

        near = nearest([rows], self._centres(rows).mean(1))
        far = nearest(cells.values(), self.mesh.points[near].mean(0))
        names = self._volume_at(far, near), self._volume_at(near, far)
        return Touch(self.mesh.place(near), names, overlap)

    def _volume_at(self, nodes: np.ndarray, others: np.ndarray) -> str | None:
        """The region that best tells some nodes from others: the largest within their body."""

        def merit(name: str) -> tuple[bool, bool, int]:
            held = self._volumes[name]
            within = (self._bodies[held] == self._bodies[nodes[0]]).all()
            return not held[others].all(), within, held.sum() * (1 if within else -1)

        holding = [name for name, held in self._volumes.items() if held[nodes].all()]
        return max(holding, key=merit, default=None)

    @cached_property
    def _volumes(self) -> dict[str, np.ndarray]:
        mesh = self.mesh
        return {
            n: mesh.nodes_of(mesh.cells_of(rows)) for n, rows in mesh.volumes.items() if n != WHOLE
        }

    @cached_property
    def _bodies(self) -> np.ndarray:
        return pieces(self.mesh.solid, len(self.mesh.points))

    def _body_at(self, node: int) -> Cells:
        own = self._bodies == self._bodies[node]
        return {element: rows[own[rows[:, 0]]] for element, rows in self.mesh.solid.items()}

    def _lying_in(self, cells: Cells, targets: np.ndarray) -> np.ndarray:
        if not targets.size:
            return np.zeros(0, bool)
        return lying_in(self.mesh, cells, targets, _OF_A_CELL, _OF_THE_MESH * self.size)

    def _centres(self, rows: np.ndarray) -> np.ndarray:
        return self.mesh.axes.take(rows.T, 1).mean(1)
