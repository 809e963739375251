"""The parts of a thermal model, as plain hashable values.

A part holds no number, only the names of values: a case's dotted keys, probes, and whatever the
network's rules derive from those. So one compiled march serves any parameters and any mesh.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from jax import Array

Values = Mapping[str, Array]
Rule = Callable[[Values], dict[str, Array]]
Product = tuple[str, ...]  # names of values to multiply
Regions = tuple[str, ...]  # names of the mesh's regions, or of one lumped node

INITIAL = "initial_temperature_C"
RUNNING = "running"  # the last input: 0 in a log's holes, -1 before a warm start, else 1
WARM_START = "warm_start"  # what RUNNING stands for before a warm start


@dataclass(frozen=True)
class Curve:
    """A property that is linear in temperature between points, and level beyond them."""

    temperatures: tuple[str, ...]
    values: tuple[str, ...]
    factor: Product = ()


@dataclass(frozen=True)
class Solid:
    name: str
    regions: Regions
    conductivity: Product | Curve
    capacity: Product | Curve  # per volume


@dataclass(frozen=True)
class Lump:
    name: str
    capacity: Product


@dataclass(frozen=True)
class Follower:
    """A node that trails the observed place of the same name, and takes no heat to speak of."""

    name: str
    capacity: Product  # over its conductance, so its lag [s]


@dataclass(frozen=True)
class Film:
    """A surface or a lumped node, tied to a known temperature or to a lumped node."""

    name: str
    regions: Regions
    coefficient: Product
    to: str  # a lumped node, or the name of a temperature
    total: bool = False  # the coefficient is for the whole region, in W/K


@dataclass(frozen=True)
class Contact:
    name: str
    regions: tuple[str, str]
    coefficient: Product


@dataclass(frozen=True)
class Source:
    name: str
    regions: Regions
    amount: Product
    surface: bool | None = None  # True for W/m², False for W/m³, None for W over either


@dataclass(frozen=True)
class Pin:
    name: str
    regions: Regions
    temperature: str


@dataclass(frozen=True)
class Radiation:
    name: str
    regions: Regions
    emissivity: str
    ambient: str


@dataclass(frozen=True)
class Probe:
    """A mean temperature that rules may read under its name."""

    name: str
    regions: Regions


@dataclass(frozen=True)
class Derived:
    """Values that a pure JAX function computes from the others."""

    rule: Rule


Part = Solid | Lump | Follower | Film | Contact | Source | Pin | Radiation | Probe | Derived
