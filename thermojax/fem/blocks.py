"""From the cells of any file format to a `Mesh`. Host side."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from thermojax.fem.elements import BY_NAME, Element
from thermojax.fem.mesh import WHOLE, Mesh
from thermojax.fem.topology import distinct, node_marks, set_keys
from thermojax.runtime.errors import InputError, ThermojaxError
from thermojax.runtime.limits import MAX_NODES, require_at_most, require_memory

_OTHER_SIZES = {"vertex": 1, "pyramid": 5}
_FARTHEST = 1e30  # a coordinate whose cube does not overflow


class Block(NamedTuple):
    """Cells of one kind. A region that is known by a number is named once its dimension is."""

    element: Element
    rows: np.ndarray  # of node numbers
    regions: dict[str | int, np.ndarray | slice]  # the rows of each

    @classmethod
    def of(cls, kind: str, rows: np.ndarray, *, vtk_order: bool = False) -> "Block":
        if rows.shape[1:] != (node_count(kind),):
            raise ValueError(f"a {kind} cell has the wrong number of nodes")
        if kind == "pyramid":  # a brick whose top is one node fits both bricks and tetrahedra
            return cls(BY_NAME["hexahedron"], rows[:, [0, 1, 2, 3, 4, 4, 4, 4]], {})
        element = BY_NAME[kind]
        return cls(element, rows[:, element.vtk_order.argsort()] if vtk_order else rows, {})


class Numbering:
    """Turns a file's tags, which may have gaps and any order, into places in its list."""

    def __init__(self, tags: np.ndarray, thing: str) -> None:
        self.thing, self.order = thing, np.argsort(tags, kind="stable").astype(np.int32)
        self.ordered = tags[self.order]
        if (twice := self.ordered[1:][np.diff(self.ordered) == 0]).size:
            raise ValueError(f"{thing} {twice[0]} is defined twice")

    def of(self, tags: np.ndarray) -> np.ndarray:
        if not tags.size:
            return np.zeros(tags.shape, np.int32)
        known = self.ordered
        if len(known) and int(known[-1]) - int(known[0]) == len(known) - 1:  # needs no search
            places = tags - known[0]
            if places.min() >= 0 and places.max() < len(known):
                return self.order.take(places)
        elif (
            len(known)
            and (known.take(places := known.searchsorted(tags), mode="clip") == tags).all()
        ):
            return self.order.take(places)
        raise ValueError(f"{self.thing} {np.setdiff1d(tags, known)[0]} is used but not defined")


def readable(kind: str, source: str) -> str:
    if kind not in BY_NAME and kind not in _OTHER_SIZES:
        raise InputError(
            f"{source}: has cells of a kind that is not supported ({kind}). Use tetrahedra, "
            "hexahedra, wedges, triangles or quads of order 1 or 2, or linear pyramids."
        )
    return kind


def node_count(kind: str) -> int:
    return _OTHER_SIZES.get(kind) or BY_NAME[kind].size


def require_reading_memory(byte_count: float, source: str) -> None:
    require_memory(byte_count, f"reading {source}", "Use a coarser mesh")


@contextmanager
def damage_refused(source: str, *more: type[Exception]) -> Iterator[None]:
    """Whatever a parser trips over is the file's fault."""
    faults: tuple[type[Exception], ...] = (ValueError, LookupError, ArithmeticError, *more)
    try:
        with np.errstate(all="raise", under="ignore"):
            yield
    except (ThermojaxError, MemoryError):
        raise
    except faults as error:
        raise InputError(
            f"{source}: the mesh is damaged or cut short ({str(error) or type(error).__name__}). "
            "Export it again."
        ) from None


def build_mesh(
    source: str,
    points: np.ndarray,
    blocks: list[Block],
    notes: Iterable[str] = (),
    *,
    has_shells: bool = False,
    thickness: Mapping[Element, np.ndarray] | None = None,
) -> Mesh:
    """Keep each volume cell once, the faces that are in a region, and the nodes in use.

    Unless the file `has_shells`, a named surface off the volume means that a volume is missing.
    `thickness` has a value for each 2-D cell, in the order of `blocks`.
    """
    require_at_most(len(points), MAX_NODES, "nodes", source)
    if not (np.abs(points) < _FARTHEST).all():
        raise ValueError("a coordinate is not a usable number")
    blocks = [block for block in blocks if len(block.rows)]
    dim = max((block.element.dim for block in blocks), default=0)
    if dim < 2 or (dim == 2 and not _is_flat(points, blocks)):
        raise InputError(
            f"{source}: holds no volume cells, and is not a 2-D mesh in the x-y plane. Mesh in "
            "3-D. In gmsh, put the volumes in a physical group: it saves only cells in groups."
        )
    blocks, detached_count, detached = _drop_detached_cells(blocks, dim, len(points))
    if detached and not has_shells:
        raise InputError(
            f"{source}: the surface {detached[0]!r} does not lie on the volume's nodes. Put every "
            "volume in a physical group, embed inner surfaces in theirs, and remove any shells."
        )
    by_element, thickness = defaultdict(list), dict(thickness or {})
    for block in blocks:
        if block.element.dim == dim or (block.element.dim == dim - 1 and block.regions):
            by_element[block.element].append(block)

    marks, cells, repeats = node_marks(len(points)), {}, 0
    regions: dict[int, dict[str, dict[Element, np.ndarray]]] = {dim: {}, dim - 1: {}}
    for element, alike in by_element.items():
        rows = np.concatenate([block.rows for block in alike], dtype=np.int32)
        first, numbers = distinct(set_keys(marks, element, rows)) or (None, np.arange(len(rows)))
        cells[element] = rows if first is None else rows[first]
        if element in thickness and first is not None:
            thickness[element] = thickness[element][first]
        repeats += (len(rows) - len(cells[element])) * (element.dim == dim)
        unnamed = "volume" if element.dim == dim else "surface"
        for name, members in _members(alike, numbers, unnamed).items():
            regions[element.dim].setdefault(name, {})[element] = members
    whole = {element: np.arange(len(rows)) for element, rows in cells.items() if element.dim == dim}
    regions[dim].setdefault(WHOLE, whole)
    mesh = Mesh(points[:, :dim], cells, regions[dim], regions[dim - 1], source=source).tidied()
    lost_regions = f", with the regions {', '.join(map(repr, detached))}" if detached else ""
    repairs = {
        "cells that were listed again count once": repeats,
        f"shell or line cells off the volume were left out{lost_regions}": detached_count,
        "nodes that no cell uses were dropped": len(points) - len(mesh.points),
    }
    notes = [*notes, *(f"{what} ({count:,})." for what, count in repairs.items() if count)]
    return replace(mesh, thickness=thickness, notes=tuple(f"{source}: {note}" for note in notes))


def _drop_detached_cells(
    blocks: list[Block], dim: int, point_count: int
) -> tuple[list[Block], int, list[str | int]]:
    """Drop cells with a node outside the volume, and their surfaces; also return which."""
    if all(block.element.dim == dim for block in blocks):
        return blocks, 0, []
    in_volume = np.zeros(point_count, bool)
    for element, rows, _ in blocks:
        in_volume[rows if element.dim == dim else []] = True
    kept_blocks, count = [], 0
    detached: dict[str | int, None] = {}
    for element, rows, regions in blocks:
        if element.dim < dim and not (kept := in_volume[rows].all(1)).all():
            count += int((~kept).sum())
            if element.dim == dim - 1:
                detached |= {name: None for name, some in regions.items() if not kept[some].all()}
            indices = kept.cumsum() - 1
            rows, regions = rows[kept], {name: indices[some] for name, some in regions.items()}
        kept_blocks.append(Block(element, rows, regions))
    for block in kept_blocks:
        for name in detached.keys() & block.regions if block.element.dim < dim else ():
            del block.regions[name]
    return kept_blocks, count, list(detached)


def _is_flat(points: np.ndarray, blocks: list[Block]) -> bool:
    used = points[np.concatenate([b.rows.ravel() for b in blocks if b.element.dim == 2])]
    return points.shape[1] == 2 or np.ptp(used[:, 2]) <= 1e-6 * np.ptp(used, axis=0).max()


def _members(blocks: list[Block], numbers: np.ndarray, unnamed: str) -> dict[str, np.ndarray]:
    parts, start = defaultdict(list), 0
    for block in blocks:
        own = numbers[start : (start := start + len(block.rows))]
        for label, rows in block.regions.items():
            if len(members := own[rows]):
                parts[label].append(members)
    return {
        _printable(label) if isinstance(label, str) else f"{unnamed}_{label}": np.concatenate(stack)
        for label, stack in parts.items()
    }


def _printable(name: str) -> str:
    """Names reach terminals and case files."""
    return "".join(letter if letter.isprintable() else "_" for letter in name)
