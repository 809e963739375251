"""An Abaqus file's mesh, with its sets and surfaces as regions. Host side."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from thermojax.fem.abaqus.assembly import Assembly
from thermojax.fem.abaqus.deck import Deck, get_cell_kind
from thermojax.fem.abaqus.keywords import keywords
from thermojax.fem.blocks import Block, build_mesh, damage_refused
from thermojax.fem.elements import Element
from thermojax.fem.mesh import Cells, Mesh
from thermojax.fem.topology import all_faces, boundary_faces, node_marks, set_keys
from thermojax.runtime.errors import InputError

_FACES = {  # the corners of S1, S2 and so on, by dimension and number of corners
    (2, 3): "01 12 20",
    (2, 4): "01 12 23 30",
    (3, 4): "012 013 123 023",
    (3, 5): "0123 0145 1256 2367 0347",
    (3, 6): "012 345 0134 1245 0235",
    (3, 8): "0123 4567 0145 1256 2367 0347",
}
_VARYING_THICKNESS = {"composite", "nodalthickness", "shellthickness"}


def read_abaqus(path: Path) -> Mesh:
    with damage_refused(str(path)):
        deck = Deck(str(path))
        for keyword in keywords(path):
            deck.take(keyword)
        assembly = Assembly(deck)
        regions = _Regions(assembly)
        dims = {name: block.element.dim for _, name, block in assembly.blocks if len(block.rows)}
        # gmsh writes no sections, and calls any 2-D cell CPS and any edge T3D.
        stated = [name for name in dims if assembly.sections or not name.startswith(("CPS", "T3D"))]
        shell_types = [name for name in stated if dims[name] < regions.dim]
        remarks = {
            "shell and line elements hold and carry no heat, and are at most surfaces": shell_types,
            "node sets that hold no whole face are not regions": regions.bare,
            "sets with loaded faces mean those faces in `power` and `mean`": assembly.loaded_sets,
        }
        notes = [
            f"{text}: {', '.join(map(repr, names))}." for text, names in remarks.items() if names
        ]
        thickness = _read_thickness(assembly) if regions.dim == 2 else {}
        mesh = build_mesh(
            deck.source,
            assembly.points,
            regions.blocks,
            [*deck.notes, *notes],
            has_shells=bool(shell_types),
            thickness=thickness,
        )
    types = [name for name, dim in dims.items() if dim == mesh.dim == 2]
    plane_types = [n for n in types if "AX" not in n and (thickness or not n.startswith("CPS"))]
    return replace(
        mesh, axisymmetric=any("AX" in name for name in types), plane_types=tuple(plane_types)
    )


def _read_thickness(assembly: Assembly) -> dict[Element, np.ndarray]:
    """Return `Mesh.thickness`, which is empty unless a section states one for a plane element."""
    source = assembly.deck.source
    blocks = [(n, b) for _, n, b in assembly.blocks if b.element.dim == 2 and len(b.rows)]
    values = {id(b): np.full(len(b.rows), np.inf if "AX" in n else np.nan) for n, b in blocks}
    for numbers, section in assembly.sections:
        for name, block, rows in assembly.rows_of(numbers):
            if id(block) not in values or "AX" in name:
                continue
            for option in section.options.keys() & _VARYING_THICKNESS:
                raise InputError(
                    f"{source}: a section of {name} elements has {option.upper()}, which is not "
                    "supported. Give each section one thickness."
                )
            if first_line := next(iter(section.lines()), None):
                if not 0 < (thickness := float(first_line[0].lower().replace("d", "e"))) < np.inf:
                    raise ValueError(f"a section of {name} elements has the thickness {thickness}")
                values[id(block)][rows] = thickness
    joined = np.concatenate([*values.values()])
    if np.isnan(joined).all() or np.isinf(joined).all():
        return {}
    stacks = defaultdict(list)
    for name, block in blocks:
        if np.isnan(values[id(block)]).any():
            raise InputError(
                f"{source}: has plane {name} elements with no thickness, beside elements that are "
                "axisymmetric or have one. State it under their *Solid Section."
            )
        stacks[block.element].append(values[id(block)])
    return {element: np.concatenate(stack) for element, stack in stacks.items()}


class _Regions:
    def __init__(self, assembly: Assembly) -> None:
        self.assembly, self.blocks = assembly, [block for *_, block in assembly.blocks]
        self.dim = max((block.element.dim for block in self.blocks if len(block.rows)), default=0)
        self.solids = [block for block in self.blocks if block.element.dim == self.dim]
        self.bare: list[str] = []
        if self.dim < 2:
            return
        for key in assembly.sets["elset"]:
            if key not in assembly.hidden:
                self._element_set(key)
        for key, sides in assembly.sides.items():
            for side, numbers in sides.items():
                self._add_faces(key, self._side(np.unique(np.concatenate(numbers)), side))
        for key in assembly.sets["nset"]:
            if key not in assembly.sides:
                self._node_set(key)

    def _element_set(self, key: str) -> None:
        """One that has volume cells is a volume, whatever else it has."""
        found = list(self.assembly.rows_of(self.assembly.members("elset", key)))
        dim = max((block.element.dim for _, block, _ in found), default=0)
        for _, block, rows in found:
            if block.element.dim == dim:
                self._add_rows(key, block, rows)

    def _add_rows(self, key: str, block: Block, rows: np.ndarray) -> None:
        for name in self.assembly.shown(key):
            block.regions[name] = np.union1d(block.regions.get(name, rows), rows)  # type: ignore[arg-type]

    def _add_faces(self, key: str, faces: Iterable[tuple[Element, np.ndarray]]) -> None:
        for element, rows in faces:
            names = self.assembly.shown(key)
            self.blocks.append(Block(element, rows, dict.fromkeys(names, slice(None))))

    def _side(self, numbers: np.ndarray, side: str) -> Iterator[tuple[Element, np.ndarray]]:
        """One face of each of some elements, or without a `side` all their faces that are free."""
        for element_type, block, chosen in self.assembly.rows_of(numbers):
            element, rows = block.element, block.rows[chosen]
            if element.dim < self.dim:
                yield element, rows
            elif not side:
                for face, nodes in all_faces({element: rows}):
                    yield face, nodes[np.isin(set_keys(self._marks, face, nodes), self._free)]
            else:
                kind = get_cell_kind(element_type)
                listed = _FACES[self.dim, 5 if kind == "pyramid" else element.corners].split()
                names = {f"S{number}": corners for number, corners in enumerate(listed, start=1)}
                if side not in names:
                    raise ValueError(f"a {kind} element has no face {side}")
                corners = set(map(int, names[side]))
                yield next((f, rows[:, nodes]) for f, nodes in element.faces if corners <= {*nodes})

    def _node_set(self, key: str) -> None:
        """The cells that its nodes fill, or else the outer faces that they span, or any faces."""
        assembly, given = self.assembly, np.zeros(len(self.assembly.points), bool)
        given[assembly.members("nset", key)] = True
        filled = [(block, _spanned(given, block.rows)) for block in self.solids]
        left = given & self._used
        for block, rows in filled:
            left[block.rows[rows]] = False
        if not left.any() and any(len(rows) for _, rows in filled):
            # CAE writes a part's set twice, as nodes and as elements, and the latter is exact.
            for block, rows in [] if key in assembly.sets["elset"] else filled:
                self._add_rows(key, block, rows)
            return
        for faces in (self._outside.items(), self._faces_at(given)):
            spanned = [(face, rows[_spanned(given, rows)]) for face, rows in faces]
            if any(len(rows) for _, rows in spanned):
                self._add_faces(key, spanned)
                return
        self.bare.append(assembly.shown(key)[0])

    def _faces_at(self, nodes: np.ndarray) -> Iterator[tuple[Element, np.ndarray]]:
        for element, rows, _ in self.solids:
            yield from all_faces({element: rows[nodes[rows].any(1)]})

    @cached_property
    def _used(self) -> np.ndarray:
        used = np.zeros(len(self.assembly.points), bool)
        for block in self.solids:
            used[block.rows] = True
        return used

    @cached_property
    def _outside(self) -> Cells:
        stacks = defaultdict(list)
        for element, rows, _ in self.solids:
            stacks[element].append(rows)
        return boundary_faces({element: np.vstack(stack) for element, stack in stacks.items()})

    @cached_property
    def _marks(self) -> np.ndarray:
        return node_marks(len(self.assembly.points))

    @cached_property
    def _free(self) -> np.ndarray:
        return np.concatenate([set_keys(self._marks, *faces) for faces in self._outside.items()])


def _spanned(nodes: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The rows all of whose nodes are in the mask."""
    chosen = np.flatnonzero(nodes[rows[:, 0]])
    return chosen[nodes[rows[chosen]].all(1)]
