"""Lagrange elements on unit reference cells, with nodes in gmsh's order. Host side."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np


@dataclass(frozen=True, eq=False)
class Element:
    """A reference cell: a simplex in its first `simplex` axes, times unit intervals.

    With whole-number node coordinates `lattice`, the monomials that have those same numbers
    as exponents span the element, so the lattice alone defines the shape functions. Only an
    element without mid-face nodes needs its own `powers`.
    """

    name: str
    simplex: int
    lattice: tuple[str, ...]  # a digit an axis: "101" is the node at (1, 0, 1) / order
    powers: tuple[str, ...]

    @cached_property
    def _places(self) -> np.ndarray:
        return _digits(self.lattice)

    @cached_property
    def _exponents(self) -> np.ndarray:
        return _digits(self.powers)

    @property
    def size(self) -> int:
        return len(self.lattice)

    @property
    def dim(self) -> int:
        return len(self.lattice[0])

    @property
    def order(self) -> int:
        return int(self._places.max())

    @property
    def affine(self) -> bool:
        return self.size == self.dim + 1

    @property
    def nodes(self) -> np.ndarray:
        return self._places / self.order

    @cached_property
    def corners(self) -> int:
        """How many there are. They come first, and on a face they go round it."""
        return int((self._places % self.order == 0).all(1).sum())

    @cached_property
    def mirror(self) -> np.ndarray:
        """The order of nodes that turns a cell or a face inside out."""
        if self.dim == 1:
            return np.array([1, 0, 2][: self.size])
        return self._order_of([node[1] + node[0] + node[2:] for node in self.lattice])

    @cached_property
    def vtk_order(self) -> np.ndarray:
        """Our number for each node in VTK's order, which is also Abaqus's."""
        extra = _VTK_MIDDLES.get(self.name, "").split()
        return self._order_of([*self.lattice[: self.size - len(extra)], *extra])

    def _order_of(self, nodes: list[str]) -> np.ndarray:
        return np.array([self.lattice.index(node) for node in nodes])

    @cached_property
    def _weights(self) -> np.ndarray:
        return np.linalg.inv((self.nodes[:, None] ** self._exponents).prod(-1))

    def shapes(self, xi: np.ndarray) -> np.ndarray:
        """Shape functions at reference points: (point, node)."""
        return (xi[:, None] ** self._exponents).prod(-1) @ self._weights

    def gradients(self, xi: np.ndarray) -> np.ndarray:
        """Their derivatives: (reference axis, point, node)."""
        each_axis = np.eye(self.dim, dtype=int)[:, None]
        lowered = (self._exponents - each_axis).clip(0)
        monomials = (xi[None, :, None] ** lowered[:, None]).prod(-1)
        return (monomials * self._exponents.T[:, None]) @ self._weights

    def quadrature(self, per_axis: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Gauss points and weights, collapsed onto the simplex. By default exact for mass."""
        abscissae, factors = np.polynomial.legendre.leggauss(
            per_axis or self.order + 1 + (self.simplex > 1)
        )
        xi: np.ndarray = np.array(list(product((abscissae + 1) / 2, repeat=self.dim)))
        weights = np.array(list(product(factors / 2, repeat=self.dim)), float).prod(1)
        for axis in range(1, self.simplex):
            room = 1 - xi[:, :axis].sum(1)
            xi[:, axis] *= room
            weights *= room
        return xi, weights

    def clamp(self, xi: np.ndarray) -> np.ndarray:
        """Reference points, moved onto the cell where they lie outside it."""
        xi = np.maximum(xi, 0)
        simplex = xi[:, : self.simplex]
        simplex /= np.maximum(simplex.sum(1, keepdims=True), 1)
        return np.minimum(xi, 1)

    @cached_property
    def faces(self) -> list[tuple["Element", np.ndarray]]:
        """Each face's element, and its nodes among this cell's, ordered to face outwards."""
        lattice = self._places
        planes = [(lattice[:, axis] == 0, axis) for axis in range(self.dim)]
        planes.append((lattice[:, : self.simplex].sum(1) == self.order, 0))
        planes += [(lattice[:, axis] == self.order, axis) for axis in range(self.simplex, self.dim)]
        faces = []
        for on_plane, axis in planes:
            nodes = {
                self.lattice[i][:axis] + self.lattice[i][axis + 1 :]: i
                for i in np.flatnonzero(on_plane)
            }
            face = next(e for e in BY_GMSH_TYPE.values() if set(e.lattice) == set(nodes))
            order = np.array([nodes[node] for node in face.lattice])
            frame = lattice[order[[0, 1, face.corners - 1][: self.dim]]] - lattice.mean(0)
            faces.append((face, order if np.linalg.det(frame) > 0 else order[face.mirror]))
        return faces


def _digits(words: tuple[str, ...]) -> np.ndarray:
    return np.array([[int(digit) for digit in word] for word in words])


def _element(name: str, simplex: int, lattice: str, powers: str = "") -> Element:
    return Element(name, simplex, tuple(lattice.split()), tuple((powers or lattice).split()))


_QUAD8 = "00 20 22 02 10 21 12 01"
_HEXAHEDRON20 = "000 200 220 020 002 202 222 022 100 010 001 210 201 120 221 021 102 012 212 122"
_WEDGE15 = "000 200 020 002 202 022 100 010 001 110 201 021 102 012 112"
_SQUARE_ONE_AXIS = str.maketrans("12", "21")  # a mid-edge node adds the square along its edge
_VTK_MIDDLES = {
    "tetra10": "101 011",
    "hexahedron20": "100 210 120 010 102 212 122 012 001 201 221 021",
    "hexahedron27": "100 210 120 010 102 212 122 012 001 201 221 021 011 211 101 121 110 112 111",
    "wedge15": "100 110 010 102 112 012 001 201 021",
    "wedge18": "100 110 010 102 112 012 001 201 021 101 111 011",
}

BY_GMSH_TYPE = {
    1: _element("line", 1, "0 1"),
    2: _element("triangle", 2, "00 10 01"),
    3: _element("quad", 1, "00 10 11 01"),
    4: _element("tetra", 3, "000 100 010 001"),
    5: _element("hexahedron", 1, "000 100 110 010 001 101 111 011"),
    6: _element("wedge", 2, "000 100 010 001 101 011"),
    8: _element("line3", 1, "0 2 1"),
    9: _element("triangle6", 2, "00 20 02 10 11 01"),
    10: _element("quad9", 1, f"{_QUAD8} 11"),
    11: _element("tetra10", 3, "000 200 020 002 100 110 010 001 011 101"),
    12: _element("hexahedron27", 1, f"{_HEXAHEDRON20} 110 101 011 211 121 112 111"),
    13: _element("wedge18", 2, f"{_WEDGE15} 101 011 111"),
    16: _element("quad8", 1, _QUAD8, _QUAD8.translate(_SQUARE_ONE_AXIS)),
    17: _element("hexahedron20", 1, _HEXAHEDRON20, _HEXAHEDRON20.translate(_SQUARE_ONE_AXIS)),
    18: _element(
        "wedge15", 2, _WEDGE15, "000 100 010 200 110 020 001 101 011 201 111 021 002 102 012"
    ),
}
BY_NAME = {element.name: element for element in BY_GMSH_TYPE.values()}
