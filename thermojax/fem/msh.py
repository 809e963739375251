"""Reading gmsh's .msh files, versions 2.2, 4.1 and 4.2, text or binary. Host side.

Neither library will do: gmsh runs a file that turns out to be a script, and meshio loses or
doubles cells that belong to two groups.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from thermojax.fem.blocks import Block, Numbering, build_mesh, damage_refused, node_count, readable
from thermojax.fem.elements import BY_GMSH_TYPE
from thermojax.fem.mesh import Mesh
from thermojax.runtime.errors import InputError
from thermojax.runtime.limits import MAX_NODES, require_at_most
from thermojax.runtime.text import decode

_KINDS = {7: "pyramid", 15: "vertex"} | {n: element.name for n, element in BY_GMSH_TYPE.items()}
_INT, _SIZE, _REAL = np.dtype("<i4"), np.dtype("<i8"), np.dtype("<f8")

_Run = tuple[str, np.ndarray, list[int]]  # a kind of cell, rows of node tags, physical groups
_Contents = tuple[list[np.ndarray], list[np.ndarray], list[_Run]]  # node tags, points, cells


def parse_mesh(data: bytes, source: str, scale: float = 1.0) -> Mesh:
    header = re.search(rb"\$MeshFormat\s+(\S+) +([01]) +(\d+)", data[:65536])
    if not header:
        raise InputError(f"{source}: is not a gmsh mesh (no $MeshFormat). Save it as .msh in gmsh.")
    version = header[1].decode(errors="replace")
    if version not in _READERS or header[3] != b"8":
        raise InputError(f"{source}: msh version {version} is not supported. Save as 4.1 or 2.2.")
    with damage_refused(source):
        file = _File(data, source, binary=header[2] == b"1")
        tags, points, runs = _READERS[version](file)
        if not (tags and runs):
            raise ValueError("no $Nodes or no $Elements")
        nodes, names, blocks = Numbering(np.concatenate(tags), "node"), file.names(), []
        for kind, rows, groups in runs:
            if kind != "vertex":
                blocks.append(block := Block.of(kind, nodes.of(rows)))
                for tag in groups:
                    block.regions[names.get((block.element.dim, tag), tag)] = slice(None)
        return build_mesh(source, np.concatenate(points) * scale, blocks)


class _File:
    """Hands out the numbers of one section after another, whether text or binary."""

    def __init__(self, data: bytes, source: str, binary: bool) -> None:
        self.data, self.source, self.binary = data, source, binary

    def _find_sections(self, name: str) -> Iterator[tuple[int, int]]:
        """Yield the start and end of each section of that name: the format lets them repeat."""
        end = 0
        while (start := self.data.find(f"\n${name}".encode(), end)) >= 0:
            if (end := self.data.find(f"$End{name}".encode(), start)) < 0:
                raise ValueError(f"no whole ${name} section")
            yield self.data.index(b"\n", start + 1) + 1, end

    def read_sections(self, name: str, text_type: np.dtype = _REAL) -> Iterator[None]:
        """Position the cursor at each section in turn, and check that it is then read whole."""
        for span in self._find_sections(name):
            self.at, self.end = span
            if not self.binary:
                self.numbers = np.fromstring(self.data[self.at : self.end], text_type, sep=" ")
                self.at, self.end = 0, len(self.numbers)
            yield
            if self.data[self.at : self.end].strip() if self.binary else self.at < self.end:
                raise ValueError(f"a ${name} section holds more than it says")

    def take(self, dtype: np.dtype, count: int) -> np.ndarray:
        start = self.at
        self.at += int(count) * (dtype.itemsize if self.binary else 1)
        if not start <= self.at <= self.end:
            raise ValueError("a section ends early")
        if self.binary:
            return np.frombuffer(self.data, dtype, count, start)
        return self.numbers[start : self.at].astype(dtype, copy=False)

    def one(self, dtype: np.dtype) -> int:
        return int(self.take(dtype, 1)[0])

    def rest(self, dtype: np.dtype) -> np.ndarray:
        return self.take(dtype, (self.end - self.at) // (dtype.itemsize if self.binary else 1))

    def count_line(self) -> int:
        """Version 2 writes a section's count as text even in a binary file."""
        if not self.binary:
            return self.one(_SIZE)
        start, self.at = self.at, self.data.index(b"\n", self.at) + 1
        return int(self.data[start : self.at])

    def kind(self, gmsh_type: int) -> str:
        return readable(_KINDS.get(gmsh_type, f"gmsh type {gmsh_type}"), self.source)

    def names(self) -> dict[tuple[int, int], str]:
        spans = self._find_sections("PhysicalNames")
        text = decode(b"".join(self.data[start:end] for start, end in spans))
        lines = re.findall(r'(\d) +(\d+) +"(.*)"', text)
        return {(int(dim), int(tag)): name for dim, tag, name in lines}


def _read_v4(file: _File, embeds: bool = False) -> _Contents:
    if b"$PartitionedEntities" in file.data:
        raise InputError(f"{file.source}: the mesh is partitioned. Save it without partitions.")
    groups: dict[tuple[int, int], list[int]] = defaultdict(list)
    for _ in file.read_sections("Entities"):
        for dim, count in enumerate(file.take(_SIZE, 4)):
            for _ in range(count):
                tag = file.one(_INT)
                file.take(_REAL, 6 if dim else 3)
                groups[dim, tag] = np.abs(file.take(_INT, file.one(_SIZE))).tolist()
                if dim:
                    file.take(_INT, file.one(_SIZE))
                if dim and embeds:  # the dimension and tag of each embedded entity
                    file.take(_INT, 2 * file.one(_SIZE))

    tags, points, runs = [], [], []
    for _ in file.read_sections("Nodes"):
        block_count, total, _, _ = file.take(_SIZE, 4)
        require_at_most(total, MAX_NODES, "nodes", file.source)
        for _ in range(block_count):
            dim, _, parametric = file.take(_INT, 3).tolist()
            count, width = file.one(_SIZE), 3 + dim * parametric
            tags.append(file.take(_SIZE, count))
            points.append(file.take(_REAL, count * width).reshape(count, width)[:, :3])

    for _ in file.read_sections("Elements", _SIZE):
        for _ in range(file.take(_SIZE, 4)[0]):
            dim, tag, gmsh_type = file.take(_INT, 3).tolist()
            count, kind = file.one(_SIZE), file.kind(gmsh_type)
            width = 1 + node_count(kind)
            rows = file.take(_SIZE, count * width).reshape(count, width)
            runs.append((kind, rows[:, 1:], groups[dim, tag]))
    return tags, points, runs


def _read_v2(file: _File) -> _Contents:
    tags, points, runs = [], [], []
    for _ in file.read_sections("Nodes"):
        count = file.count_line()
        require_at_most(count, MAX_NODES, "nodes", file.source)
        tag_type = _INT if file.binary else _REAL
        record = np.dtype([("tag", tag_type), ("xyz", _REAL, 3)])
        nodes = (
            file.take(record, count) if file.binary else file.take(_REAL, 4 * count).view(record)
        )
        tags.append(nodes["tag"].astype(int))
        points.append(nodes["xyz"])

    for _ in file.read_sections("Elements", _SIZE):
        missing_count = file.count_line()
        for kind, groups, rows in _v2_runs(file, file.rest(_INT)):
            missing_count -= len(rows)
            for tag in np.unique(groups).tolist():
                runs.append((kind, rows[groups == tag], [tag] * (tag != 0)))
        if missing_count:
            raise ValueError("the element count is wrong")
    return tags, points, runs


def _v2_runs(file: _File, numbers: np.ndarray) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Version 2 records vary in length, so cut them into runs of one layout."""
    at = 0
    while at < len(numbers):
        if file.binary:  # type, count, tag count; then for each: number, tags, nodes
            layout, lead = slice(0, 3), 3
            gmsh_type, count, tag_count = numbers[at : at + 3].tolist()
            first_tag = 1
        else:  # number, type, tag count, tags, nodes
            layout, lead = slice(1, 3), 0
            gmsh_type, tag_count = numbers[at + 1 : at + 3].tolist()
            count, first_tag = 1, 3
        kind = file.kind(gmsh_type)
        size = node_count(kind)
        width = first_tag + tag_count + size
        stride = lead + count * width
        if count < 1 or tag_count < 0:
            raise ValueError("a negative count")
        fit = min((len(numbers) - at) // stride, 4096)
        records = numbers[at : at + fit * stride].reshape(fit, stride)
        alike = np.logical_and.accumulate((records[:, layout] == records[0, layout]).all(1))
        rows = records[alike, lead:].reshape(-1, width)
        at += stride * int(alike.sum())
        yield kind, rows[:, first_tag] * (tag_count > 0), rows[:, -size:]


_READERS: dict[str, Callable[[_File], _Contents]] = {
    "4.2": partial(_read_v4, embeds=True),
    "4.1": _read_v4,
    **dict.fromkeys(["2.2", "2.1", "2"], _read_v2),
}
