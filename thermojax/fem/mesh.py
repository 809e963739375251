"""A mesh with named regions. Host side."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from thermojax.fem.elements import Element
from thermojax.runtime.errors import InputError, suggest
from thermojax.runtime.limits import MAX_NODES, require_at_most, require_memory

Cells = Mapping[Element, np.ndarray]  # each element's rows of node numbers
Selection = Mapping[Element, np.ndarray]  # each element's row numbers in `Mesh.cells`

WHOLE, OUTSIDE = "all", "all_faces"
# For each entry of the cells' matrices, a little under what whole solves were seen to take.
# Linear tetrahedra share more of theirs with each other.
_BYTES_AN_ENTRY, _BYTES_A_TETRA_ENTRY = 55, 22


@dataclass(frozen=True, eq=False)
class Mesh:
    """Cells of the full dimension ("volumes") and of one less ("surfaces"), in named regions.

    Regions may overlap. The volume region "all" always exists.
    """

    points: np.ndarray = field(repr=False)  # [m], (node, axis)
    cells: Cells = field(repr=False)
    volumes: Mapping[str, Selection] = field(repr=False)
    surfaces: Mapping[str, Selection] = field(repr=False)
    axisymmetric: bool = False
    source: str = "the mesh"
    notes: tuple[str, ...] = ()  # what was put right, left out or doubted in reading it
    # [m], of each 2-D cell; infinite where it is revolved. By default a plane cell is 1 m thick.
    thickness: Mapping[Element, np.ndarray] = field(default_factory=dict, repr=False)
    plane_types: tuple[str, ...] = ()  # the file's element types that must not be revolved

    @property
    def dim(self) -> int:
        return self.points.shape[1]

    @cached_property
    def axes(self) -> np.ndarray:
        """The points as (axis, node), which is quicker to gather from."""
        return np.ascontiguousarray(self.points.T)

    @property
    def solid(self) -> Cells:
        return {element: rows for element, rows in self.cells.items() if element.dim == self.dim}

    def scale_lengths(self, factor: float) -> "Mesh":
        thickness = {element: factor * values for element, values in self.thickness.items()}
        return replace(self, points=factor * self.points, thickness=thickness)

    def select(self, names: str | Iterable[str], *, surface: bool | None = None) -> Selection:
        """The union of regions. Without `surface`, a name means its surface if it has one."""
        names = [names] if isinstance(names, str) else list(names)
        known = {None: {**self.volumes, **self.surfaces}, True: self.surfaces, False: self.volumes}
        chosen: dict[Element, np.ndarray] = {}
        for name in names:
            if name not in known[surface]:
                kind = {None: "region", True: "surface region", False: "volume region"}[surface]
                other = ", only one of another dimension" if name in known[None] else ""
                advice = suggest(name, known[surface])
                advice += "".join(f" Note: {note}" for note in self.notes if repr(name) in note)
                raise InputError(f"{self.source} has no {kind} {name!r}{other}. {advice}")
            for element, rows in known[surface][name].items():
                chosen.setdefault(element, np.zeros(len(self.cells[element]), bool))[rows] = True
        if len({element.dim for element in chosen}) > 1:
            raise InputError(f"{names} mixes volumes and surfaces. Give each its own table.")
        return {element: np.flatnonzero(mask) for element, mask in chosen.items()}

    def region(self, names: str | Iterable[str], *, surface: bool | None = None) -> Cells:
        return self.cells_of(self.select(names, surface=surface))

    def cells_of(self, selection: Selection) -> Cells:
        return {element: self.cells[element].take(rows, 0) for element, rows in selection.items()}

    def nodes_of(self, cells: Cells) -> np.ndarray:
        """A mask of the nodes that the cells use."""
        used = np.zeros(len(self.points), bool)
        for rows in cells.values():
            used[rows] = True
        return used

    def place(self, nodes: np.ndarray | int) -> str:
        """Where some nodes are, for a message."""
        centre = np.atleast_2d(self.points[nodes]).mean(0)
        centre[np.abs(centre) < 1e-9 * np.abs(self.points[nodes]).max()] = 0
        return "(" + ", ".join(f"{1e3 * x:.4g}" for x in centre) + ") mm"

    @property
    def solve_bytes(self) -> int:
        """Roughly the least memory in which it can be solved."""
        return sum(
            (_BYTES_A_TETRA_ENTRY if e.name == "tetra" else _BYTES_AN_ENTRY) * e.size * rows.size
            for e, rows in self.solid.items()
        )

    def require_room(self, times: int = 1) -> None:
        """Refuse to go on to a solve of this mesh, or of one that is `times` as large."""
        job = f"{self.source}{' after refinement' if times > 1 else ''}"
        require_at_most(times * len(self.points), MAX_NODES, "nodes", job)
        require_memory(times * self.solve_bytes, f"solving on {job}", "Use a coarser mesh")

    def tidied(self) -> "Mesh":
        """Without unused nodes, and numbered so that neighbours are close in memory."""
        used = np.flatnonzero(self.nodes_of(self.solid))
        order = used[np.argsort(_morton_code(self.points[used]))]
        number = np.full(len(self.points), -1, np.int32)
        number[order] = np.arange(len(order))
        cells = {element: number.take(rows) for element, rows in self.cells.items()}
        return replace(self, points=self.points[order], cells=cells)


def _morton_code(points: np.ndarray) -> np.ndarray:
    """Position along a Z-order curve."""
    bits, dim = 10, points.shape[1]
    shifted = points - points.min(0)
    boxes = (shifted * ((2**bits - 1) / (shifted.max() or 1))).astype(int)
    spread = sum(((np.arange(2**bits) >> bit) & 1) << (dim * bit) for bit in range(bits))
    return np.asarray(spread)[boxes] @ (1 << np.arange(dim))
