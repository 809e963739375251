"""A deck's instances side by side, and the sets and surfaces that it names. Host side."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from thermojax.fem.abaqus.deck import Deck, Part, get_cell_kind
from thermojax.fem.abaqus.keywords import FACE_LOADS, SECTIONS, Keyword
from thermojax.fem.blocks import Block, Numbering, require_reading_memory
from thermojax.runtime.limits import MAX_NODES, require_at_most

_Members = dict[str, list[np.ndarray]]
_FACE_LABEL = re.compile(r"[FSR](\d)[A-Z]*")  # as in F1, S2NU or R3CR
_MAX_LOAD_GROUPS = 50  # more are a mapped field, whose values name no regions


class Assembly:
    """Nodes and elements are numbered through all the instances."""

    def __init__(self, deck: Deck) -> None:
        if deck.open:
            raise ValueError(f"*{deck.open[-1].title()} has no end")
        self.deck = deck
        # A file of parts alone, with no assembly, means each once.
        alone = [] if deck.instances else [replace(p, name=n) for n, p in deck.parts.items()]
        self.parts = [*deck.instances, *alone, deck.top]
        count = sum(len(nodes) for part in self.parts for nodes in part.nodes)
        require_at_most(count, MAX_NODES, "nodes", deck.source)
        size = sum(rows.nbytes for part in self.parts for _, rows in part.elements)
        require_reading_memory(2 * size, deck.source)
        self.points = np.vstack([part.points() for part in self.parts])
        self.blocks: list[tuple[int, str, Block]] = []  # its first element's number, and type
        self.numbering: dict[tuple[str, str], tuple[int, Numbering]] = {}
        self.sets: dict[str, _Members] = {kind: defaultdict(list) for kind in ("nset", "elset")}
        self.sides: dict[str, _Members] = defaultdict(lambda: defaultdict(list))  # by face label
        self.sections: list[tuple[np.ndarray, Keyword]] = []  # with their elements
        self.spelling: dict[str, tuple[str, str]] = {}  # with its instance, and without
        self.hidden: set[str] = set()
        self._number()
        for part in self.parts:
            for keyword in sorted(part.regions, key=lambda k: not k.name.endswith("set")):
                self._define(part, keyword)
        self.loaded_sets = self._define_loaded_faces()

    def _number(self) -> None:
        first_node = first_element = 0
        taken = {k.options["elset"].lower() for k in self.deck.top.regions if k.name == "elset"}
        for part in self.parts:
            tags = np.concatenate([[], *(nodes[:, 0] for nodes in part.nodes)]).astype(np.int64)
            nodes = Numbering(tags, "node")
            labels = np.concatenate([np.zeros(0, int), *(rows[:, 0] for _, rows in part.elements)])
            if ("nset", part.name.lower()) in self.numbering:
                raise ValueError(f"the instance {part.name!r} is defined twice")
            self.numbering["nset", part.name.lower()] = first_node, nodes
            self.numbering["elset", part.name.lower()] = first_element, Numbering(labels, "element")
            for element_type, rows in part.elements:
                if kind := get_cell_kind(element_type):
                    block = Block.of(kind, first_node + nodes.of(rows[:, 1:]), vtk_order=True)
                    self.blocks.append((first_element, element_type, block))
                first_element += len(rows)
            if part.name and part.name.lower() not in taken:
                key = self._key(self.deck.top, part.name)
                self.sets["elset"][key].append(first_element - 1 - np.arange(len(labels)))
            first_node += len(tags)

    def _key(self, part: Part, name: str) -> str:
        """Names ignore case. A part's set is INSTANCE.SET, and plain SET in all its instances."""
        full = f"{part.name}.{name}" if part.name else name
        self.spelling.setdefault(full.lower(), (full, name))
        return full.lower()

    def _define(self, part: Part, keyword: Keyword) -> None:
        kind, options = keyword.name, keyword.options
        if kind in SECTIONS and "elset" in options:
            numbers = self._find("elset", part.name, options["elset"])
            self.sections.append((numbers, keyword))
            if "material" in options:
                key = self._key(self.deck.top, f"material.{options['material']}")
                self.sets["elset"][key].append(numbers)
        elif kind == "surface":
            self._surface(part, keyword)
        elif kind in self.sets:
            owner = options.get("instance", part.name)
            if "generate" in options:
                found = [self._span(kind, owner, *map(int, line)) for line in keyword.reals()]
            elif kind == "nset" and "elset" in options:
                cells = self.rows_of(self._find("elset", owner, options["elset"]))
                found = [block.rows[rows].ravel() for _, block, rows in cells]
            elif keyword.holds_names:
                found = [self._find(kind, owner, word) for line in keyword.lines() for word in line]
            else:
                found = [self._numbers(kind, owner, keyword.tags())]
            self.sets[kind][self._key(part, options[kind])] += found

    def _surface(self, part: Part, keyword: Keyword) -> None:
        kind = keyword.options.get("type", "element").lower()
        key = self._key(part, keyword.options["name"])
        if "combine" in keyword.options or "crop" in keyword.options:
            kind = "combined"
        for line in keyword.lines():
            if "node".startswith(kind):
                self.sets["nset"][key].append(self._find("nset", part.name, line[0]))
            elif "element".startswith(kind):
                side = line[1].upper() if len(line) > 1 else ""
                self.sides[key][side].append(self._find("elset", part.name, line[0]))
                if line[0].startswith("_"):  # CAE's own, for this surface alone
                    self.hidden.add(self._key(part, line[0]))

    def _define_loaded_faces(self) -> list[str]:
        """Make surfaces of the faces under *FILM, *DFLUX and *RADIATE; return the sets so used."""
        top = self.deck.top
        groups: dict[str, dict[tuple[str, ...], list]] = defaultdict(lambda: defaultdict(list))
        set_sides: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        for keyword in (keyword for keyword in top.regions if keyword.name in FACE_LOADS):
            for target, label, *values in (line for line in keyword.lines() if len(line) > 1):
                if match := _FACE_LABEL.fullmatch(label.upper()):
                    side, numbers = f"S{match[1]}", self._find("elset", "", target)
                    groups[keyword.name][tuple(values)].append((side, numbers))
                    if not target.rpartition(".")[2].isdecimal():
                        set_sides[self._key(top, target)][keyword.name].add(side)
                        self.sides[self._key(top, f"{target}.{label}")][side].append(numbers)
        for load, by_values in groups.items():
            for index, faces in enumerate(by_values.values(), start=1):
                suffixes = ["", f".{index}"] if 1 < len(by_values) <= _MAX_LOAD_GROUPS else [""]
                for suffix, (side, numbers) in product(suffixes, faces):
                    self.sides[self._key(top, f"load.{load}{suffix}")][side].append(numbers)
        loaded_sets = []
        for key, by_load in set_sides.items():  # a set's own name, where that is unambiguous
            first, *others = by_load.values()
            if key not in self.sides and all(sides == first for sides in others):
                self.sides[key] = {side: [self._find("elset", "", key)] for side in sorted(first)}
                loaded_sets.append(self.shown(key)[0])
        return loaded_sets

    def _find(self, kind: str, owner: str, word: str) -> np.ndarray:
        """The numbers that a tag or a set's name stands for, with or without its instance."""
        instance, _, tag = word.rpartition(".")
        if tag.isdecimal() and (kind, (instance or owner).lower()) in self.numbering:
            return self._numbers(kind, instance or owner, np.array([int(tag)]))
        for key in (
            f"{owner}.{word}".lower(),
            word.lower(),
            word.lower().partition("assembly.")[2],
        ):
            if key in self.sets[kind]:
                return self.members(kind, key)
        raise ValueError(f"the set {word!r} is used but not defined")

    def _numbers(self, kind: str, owner: str, tags: np.ndarray) -> np.ndarray:
        first, numbering = self.numbering[kind, owner.lower()]
        return first + numbering.of(tags)

    def _span(self, kind: str, owner: str, *ends: int) -> np.ndarray:
        """A generated range, which may pass over tags that are not in use."""
        low, high, step = [*ends, 1][:3]
        known = self.numbering[kind, owner.lower()][1].ordered
        known = known[known.searchsorted(low) : known.searchsorted(high, "right")]
        return self._numbers(kind, owner, known[(known - low) % (step or 1) == 0])

    def rows_of(self, numbers: np.ndarray) -> Iterator[tuple[str, Block, np.ndarray]]:
        """Some elements, given in rising order, as rows of their blocks."""
        for first, element_type, block in self.blocks:
            start, end = numbers.searchsorted([first, first + len(block.rows)])
            if start < end:
                yield element_type, block, numbers[start:end] - first

    def members(self, kind: str, key: str) -> np.ndarray:
        return np.unique(np.concatenate([np.zeros(0, int), *self.sets[kind][key]]))

    def shown(self, key: str) -> list[str]:
        """A plain name stands for the parts' sets only if the assembly has no set of that name."""
        full, plain = self.spelling[key]
        if plain.lower() in self.spelling:
            return [full]
        return [full, plain] if len(self.parts) > 2 else [plain]
