"""The parts and instances of an Abaqus input file, as it gives them. Host side."""

import re
from dataclasses import dataclass, field

import numpy as np

from thermojax.fem.abaqus.keywords import CONSTRAINTS, FACE_LOADS, GENERATORS, SECTIONS, Keyword
from thermojax.fem.blocks import node_count, readable
from thermojax.runtime.errors import InputError

_FAMILIES = {  # a type's letters; then its kind by the number that follows
    "(?:DCC|DC|C|AC)3D": {
        **{4: "tetra", 5: "pyramid", 6: "wedge", 8: "hexahedron", 10: "tetra10"},
        **{15: "wedge15", 20: "hexahedron20"},
    },
    "DCC?2D|DCC?AX|CG?AX|CPS|CPEG?|DS|STRI|S|(?:SF)?M3D": {
        **{3: "triangle", 4: "quad", 6: "triangle6", 65: "triangle6", 8: "quad8", 9: "quad9"}
    },
    "T[23]D": {2: "line", 3: "line3"},
}
_NO_VOLUME = (  # points, springs, links, beams, rigid bodies and fluid networks
    "MASS|ROTARYI|HEATCAP|SPRING|DASHPOT|CONN|JOINT|DCOUP|D?GAP|DC?C?1D|D?SAX|MG?AX|B[23]|PIPE"
    "|ELBOW|FRAME|RB?[23A]|FPC?[23]D|D$"
)


@dataclass
class Part:
    """A part, an instance, or what stands outside both. Numbers count from its own first."""

    name: str = ""
    nodes: list[np.ndarray] = field(default_factory=list)  # rows of tag, x, y, z
    elements: list[tuple[str, np.ndarray]] = field(default_factory=list)  # type; tag, nodes
    regions: list[Keyword] = field(default_factory=list)  # that define sets and surfaces
    placement: list[list[float]] = field(default_factory=list)

    def points(self) -> np.ndarray:
        """Shifted, and then turned about a line, as its instance says."""
        points = np.vstack([np.zeros((0, 4)), *self.nodes])[:, 1:]
        for line in self.placement:
            if len(line) <= 3:
                points = points + np.pad(line, (0, 3 - len(line)))
                continue
            from scipy.spatial.transform import Rotation

            start, end, (degrees,) = np.split(np.array(line), [3, 6])
            axis = (end - start) / np.linalg.norm(end - start)
            points = start + Rotation.from_rotvec(degrees * axis, True).apply(points - start)
        return points


class Deck:
    """The file's parts and instances, as it gives them."""

    def __init__(self, source: str) -> None:
        self.source, self.top = source, Part()
        self.current = self.top
        self.parts: dict[str, Part] = {}
        self.instances: list[Part] = []
        self.open: list[str] = []
        self.notes: dict[str, None] = {}

    def take(self, keyword: Keyword) -> None:
        name, options = keyword.name, keyword.options
        if name in GENERATORS or (name == "system" and keyword.data.strip()):
            self._refuse_generator(f"*{name.upper()}")
        if name in ("part", "instance", "assembly"):
            self._begin(keyword)
        elif name in ("endpart", "endinstance", "endassembly"):
            if self.open[-1:] != [name[3:]]:
                raise ValueError(f"*End {name[3:]} ends nothing")
            self.open.pop()
            self.current = self.top
        elif name == "node":
            self._nodes(keyword)
        elif name == "element":
            self._elements(keyword)
        elif name in CONSTRAINTS:
            self.notes[
                "its ties and contacts are not read: give the case a [contact] for each."
            ] = None
        elif name in ("nset", "elset", "surface", *SECTIONS, *FACE_LOADS):
            self.current.regions.append(keyword)
        elif get_cell_kind(options.get("type", "").upper()) and keyword.data.strip():
            raise InputError(
                f"{self.source}: has {options['type']} elements under the unknown keyword "
                f"*{name.upper()}. Write *ELEMENT."
            )

    def _refuse_generator(self, keyword: str) -> None:
        raise InputError(
            f"{self.source}: makes or moves nodes with {keyword}, which is not supported. "
            "Import it into Abaqus/CAE and write it again."
        )

    def _begin(self, keyword: Keyword) -> None:
        self.open.append(keyword.name)
        if keyword.name == "part":
            self.current = self.parts[keyword.options["name"].lower()] = Part()
        elif keyword.name == "instance":
            if (part := self.parts.get(keyword.options["part"].lower())) is None:
                raise ValueError(f"the part {keyword.options['part']!r} is used but not defined")
            own = [*part.nodes], [*part.elements], [*part.regions]  # it may add to them
            self.current = Part(keyword.options["name"], *own, keyword.reals())
            self.instances.append(self.current)

    def _nodes(self, keyword: Keyword) -> None:
        nodes = np.array([[*line, 0, 0, 0][:4] for line in keyword.reals()]).reshape(-1, 4)
        system = keyword.options.get("system", "R").upper()
        if system.startswith("C"):  # radius, angle in degrees, height
            radius, angle = nodes[:, 1], np.radians(nodes[:, 2])
            nodes[:, 1], nodes[:, 2] = radius * np.cos(angle), radius * np.sin(angle)
        elif not system.startswith("R"):
            self._refuse_generator(f"*NODE, SYSTEM={system}")
        self.current.nodes.append(nodes)
        self._into_set("nset", keyword, nodes[:, 0].astype(np.int64))

    def _elements(self, keyword: Keyword) -> None:
        name = keyword.options["type"].upper()
        if re.match(_NO_VOLUME, name):
            self.notes[f"elements of type {name} were left out."] = None
            rows = np.array([[int(line[0])] for line in keyword.lines()], int).reshape(-1, 1)
            self.current.elements.append(("", rows))
        else:
            kind = readable(get_cell_kind(name) or name, self.source)
            tags, width = keyword.tags(), 1 + node_count(kind)
            if len(tags) % width:
                raise ValueError(f"a {name} element has the wrong number of nodes")
            rows = tags.reshape(-1, width)
            self.current.elements.append((name, rows[:, [0, 1, 3, 2]] if kind == "line3" else rows))
        self._into_set("elset", keyword, rows[:, 0])

    def _into_set(self, kind: str, keyword: Keyword, tags: np.ndarray) -> None:
        if name := keyword.options.get(kind):
            self.current.regions.append(
                Keyword(kind, {kind: name}, ",".join(map(str, tags.tolist())))
            )


def get_cell_kind(element_type: str) -> str | None:
    for letters, kinds in _FAMILIES.items():
        if match := re.match(rf"(?:{letters})(\d+)", element_type):
            return kinds.get(int(match[1]))
    return None
