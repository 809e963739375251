"""A network's matrices on a mesh, assembled once. Host side."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import add

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from thermojax.fem.assembly import load_vector, mass_matrix, solid_matrices
from thermojax.fem.locate import contact_jump, point_weights
from thermojax.fem.mesh import WHOLE, Mesh
from thermojax.fem.split import split_between
from thermojax.network.law import Link, Network
from thermojax.network.terms import (
    Contact,
    Film,
    Follower,
    Lump,
    Part,
    Pin,
    Probe,
    Radiation,
    Regions,
    Solid,
    Source,
)
from thermojax.runtime.errors import InputError
from thermojax.solve.system import Role, System

Place = Regions | np.ndarray  # a sensor reads a mean over regions, or a point [m]
_TRAILING = 1e-7  # [W/K], the conductance of a follower
_MOST_BODIES = 100  # each is a vector of the basis; smaller pieces than these share one


@dataclass(frozen=True, eq=False)
class Assembled:
    mesh: Mesh  # with its nodes doubled along contacts
    system: System
    row_of_node: np.ndarray
    paths: list[str]
    metering: np.ndarray  # the stepper's meters to the heat through each path
    external: np.ndarray  # paths that count heat into the model; the rest carry it within


def assemble(network: Network, mesh: Mesh, places: Mapping[str, Place]) -> Assembled:
    for contact in network.of(Contact):
        if not mesh.surfaces.keys() & contact.regions:
            with blame(contact.name):
                mesh = split_between(mesh, contact.regions, _sides(contact))
    return _Assembler(network, mesh).build(places)


@contextmanager
def blame(key: str) -> Iterator[None]:
    """Say which part of the case an error belongs to."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{key}: {error}") from None


def _sides(contact: Contact) -> tuple[str, str]:
    first, second = (f"{contact.name}:{region}" for region in contact.regions)
    return first, second


class _Assembler:
    """Rows are the free nodes, then one row for all the nodes of each pin, then lumped nodes."""

    def __init__(self, network: Network, mesh: Mesh) -> None:
        self.network, self.mesh = network, mesh
        pins = network.of(Pin)
        owner = np.full(len(mesh.points), -1)
        for number, pin in enumerate(pins):  # a node on two goes to the later
            with blame(pin.name):
                owner[mesh.nodes_of(mesh.region(pin.regions))] = number
        for number in set(range(len(pins))) - set(np.unique(owner)):
            raise InputError(f"{pins[number].name}: another table fixes all its nodes. Keep one.")
        free = owner < 0
        names = [pin.name for pin in pins] + network.lumps
        self.row = {name: free.sum() + i for i, name in enumerate(names)}
        self.size = int(free.sum()) + len(names)
        self.row_of_node = np.where(free, free.cumsum() - 1, free.sum() + owner).astype(np.int32)
        self._check_materials()
        with ThreadPoolExecutor() as pool:
            solids = network.of(Solid)
            self.solids = dict(zip(solids, pool.map(self._solid, solids), strict=True))

    def build(self, places: Mapping[str, Place]) -> Assembled:
        network = self.network
        matrix_of: dict[Part, sp.csr_array] = {s: self.solids[s][1] for s in network.bulk}
        observed = {key: self._reading(key, place) for key, place in places.items()}
        for follower in network.of(Follower):
            shares, name = _TRAILING * observed[follower.name], follower.name
            matrix_of[follower] = _compact(self._tied(sp.diags_array(shares).tocsr(), name))
            observed[name] = self._surface((name,)).sum(1)
        gauge_of = {}
        for part in network.metered:
            matrix_of[part], gauge_of[part] = self._link(part)
        varying = [
            reduce(add, (matrix_of[part] for part in network.changing if part.coefficient == names))
            for names in network.varying_coefficients
        ]
        loads = [
            self._source(part) if isinstance(part, Source) else gauge_of[part]
            for part in network.loaded
        ]
        system = System(
            capacities=[self._capacity(part) for part in network.stores],
            fixed=[matrix_of[part] for part in network.fixed],
            varying=varying,
            pointwise=[(role, self._pointwise(role, part)) for role, part in network.nonlinear],
            loads=self._stack(loads),
            probes=self._stack([self._reading(p.name, p.regions) for p in network.of(Probe)]),
            sensors=self._stack(list(observed.values())),
            gauges=self._stack(list(gauge_of.values())),
            bodies=self._bodies(),
            bulk=len(network.bulk),
            lumped=len(self.row),
            pinned=np.array([self.row[pin.name] for pin in network.of(Pin)], int),
            followers=np.array([self.row[part.name] for part in network.of(Follower)], int),
        )

        meters = [*network.metered, *(part for _, part in network.nonlinear), *network.loaded]
        paths = [p for p in network.parts if p in meters and not isinstance(p, Solid)]
        external = np.array([p in network.loaded or isinstance(p, Radiation) for p in paths], bool)
        weights = np.append(-np.ones(len(meters) - len(loads)), system.loads.sum(1))
        metering = np.reshape(
            [[m == path for m in meters] for path in paths], (len(paths), len(meters))
        )
        metering = metering * weights * np.where(external, 1, -1)[:, None]
        names = [path.name for path in paths]
        return Assembled(self.mesh, system, self.row_of_node, names, metering, external)

    def _check_materials(self) -> None:
        mesh, solids = self.mesh, self.network.of(Solid)
        owners = {element: np.full(len(rows), -1) for element, rows in mesh.solid.items()}
        for number, solid in enumerate(solids):
            with blame(solid.name):
                for element, rows in mesh.select(solid.regions, surface=False).items():
                    if (other := owners[element][rows].max()) >= 0:
                        raise InputError(
                            f"some of its cells also belong to {solids[other].name}. "
                            "Give each cell one material."
                        )
                    owners[element][rows] = number
        if any((owner < 0).any() for owner in owners.values()):
            bare = [
                name
                for name, selection in mesh.volumes.items()
                if any((owners[element][rows] < 0).any() for element, rows in selection.items())
            ]
            listed = ", ".join(repr(name) for name in bare if name != WHOLE) or "no named region"
            raise InputError(
                f"materials: {mesh.source} has cells with no material, in {listed}. "
                "Add them to a material's regions."
            )

    def _solid(self, solid: Solid) -> list[sp.csr_array]:
        cells = self.mesh.region(solid.regions, surface=False)
        return [self._on_rows(matrix) for matrix in solid_matrices(self.mesh, cells)]

    def _capacity(self, part: Solid | Lump | Follower) -> sp.csr_array:
        if isinstance(part, Solid):
            return self.solids[part][0]
        return self._surface((part.name,)) * (_TRAILING if isinstance(part, Follower) else 1)

    def _pointwise(self, role: Role, part: Solid | Radiation) -> sp.csr_array:
        if isinstance(part, Solid):
            return self.solids[part][role is Role.CONDUCTS]
        with blame(part.name):
            return self._surface(part.regions)

    def _link(self, part: Link) -> tuple[sp.csr_array, np.ndarray]:
        """Its matrix, and the row whose product with T is what it carries per coefficient."""
        with blame(part.name):
            if isinstance(part, Contact):
                return self._contact(part)
            matrix = self._surface((part.name,) if isinstance(part, Pin) else part.regions)
        if isinstance(part, Film) and part.total:
            matrix = matrix / matrix.sum()
        gauge = matrix.sum(1)
        if isinstance(part, Film) and part.to in self.row:
            matrix = self._tied(matrix, part.to)
            gauge[self.row[part.to]] = -gauge.sum()
        return _compact(matrix), gauge

    def _tied(self, matrix: sp.csr_array, lump: str) -> sp.csr_array:
        """A film's matrix, with a lumped node on its far side."""
        shares = matrix.sum(1)
        touched = np.flatnonzero(shares)
        places = touched, np.full(len(touched), self.row[lump])
        hub = sp.csr_array((shares[touched], places), shape=matrix.shape)
        return matrix - hub - hub.T + shares.sum() * self._surface((lump,))

    def _contact(self, contact: Contact) -> tuple[sp.csr_array, np.ndarray]:
        names = _sides(contact) if _sides(contact)[0] in self.mesh.surfaces else contact.regions
        one, other = (self.mesh.region(name, surface=True) for name in names)
        if (self.mesh.nodes_of(one) & self.mesh.nodes_of(other)).sum() > self.mesh.nodes_of(
            one
        ).sum() / 2:
            raise InputError("the two surfaces share their nodes. Name the two volumes instead.")
        areas, jump = contact_jump(self.mesh, one, other)
        matrix = self._on_rows(sp.csr_array(jump.T @ (jump * areas[:, None])))
        return _compact(matrix), self._gathered(areas @ jump)

    def _surface(self, regions: Regions) -> sp.csr_array:
        """∫ u v; for a lumped row, a single 1."""
        if regions[0] in self.row:
            row = np.array([self.row[regions[0]]], np.int32)
            return sp.csr_array(([1.0], (row, row)), shape=(self.size, self.size))
        return self._on_rows(mass_matrix(self.mesh, self.mesh.region(regions, surface=True)))

    def _shares(self, regions: Regions, surface: bool | None = None) -> np.ndarray:
        if regions[0] in self.network.lumps:
            return self._surface(regions).sum(1)
        shares = load_vector(self.mesh, self.mesh.region(regions, surface=surface))
        if not shares.sum() > 0:
            raise InputError(f"{', '.join(regions)} has no area. Is it on the axis?")
        return self._gathered(shares)

    def _source(self, source: Source) -> np.ndarray:
        with blame(source.name):
            shares = self._shares(source.regions, source.surface)
        return shares / shares.sum() if source.surface is None else shares

    def _reading(self, key: str, place: Place) -> np.ndarray:
        with blame(key):
            if isinstance(place, tuple):
                shares = self._shares(place)
                return shares / shares.sum()
            if len(place) != self.mesh.dim:
                raise InputError(f"at_mm needs {self.mesh.dim} numbers on this mesh.")
            return self._gathered(point_weights(self.mesh, place))

    def _bodies(self) -> np.ndarray:
        """Each connected piece, even a ball: nothing else tells how firmly it is held."""
        free = self.size - len(self.row)
        _, label, sizes = np.unique(self._pieces[:free], return_inverse=True, return_counts=True)
        label = np.argsort(np.argsort(-sizes))[label].clip(max=_MOST_BODIES - 1)
        return np.append(label, _MOST_BODIES + np.arange(len(self.row)))

    @cached_property
    def _pieces(self) -> np.ndarray:
        # The matrices are symmetric, and the strong components need no transpose.
        graph = reduce(add, (mass for mass, _ in self.solids.values()))
        return connected_components(graph, connection="strong")[1]

    def _on_rows(self, matrix: sp.csr_array) -> sp.csr_array:
        if self.network.of(Pin):
            entries = matrix.tocoo()
            places = tuple(self.row_of_node[index] for index in entries.coords)
            return sp.csr_array((entries.data, places), shape=(self.size, self.size))
        matrix.resize((self.size, self.size))
        return matrix

    def _gathered(self, nodal: np.ndarray) -> np.ndarray:
        return np.bincount(self.row_of_node, nodal, self.size)

    def _stack(self, rows: list[np.ndarray]) -> np.ndarray:
        return np.reshape(rows, (-1, self.size))


def _compact(matrix: sp.csr_array) -> sp.csr_array:
    """With 32-bit indices, which PyAMG needs and which sums with other terms inherit."""
    indices, starts = matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
    return sp.csr_array((matrix.data, indices, starts), shape=matrix.shape)
