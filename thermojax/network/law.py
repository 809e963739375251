"""The scalars of the equation, from a network's parts. JAX side.

The lists here fix the order of the terms; `assemble` builds their matrices in the same order.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import jax.numpy as jnp
from jax import Array

from thermojax.network.terms import (
    INITIAL,
    RUNNING,
    WARM_START,
    Contact,
    Curve,
    Derived,
    Film,
    Follower,
    Lump,
    Part,
    Pin,
    Probe,
    Product,
    Radiation,
    Solid,
    Source,
    Values,
)
from thermojax.solve.system import Constants, Role

ZERO_CELSIUS = 273.15
STEFAN_BOLTZMANN = 5.670374419e-8
_PINNING = 1e9  # [W/K]: a megawatt moves a fixed temperature by a millikelvin

Link = Film | Contact | Pin


@dataclass(frozen=True)
class Network:
    parts: tuple[Part, ...]
    parameters: tuple[str, ...]  # the names in θ
    inputs: tuple[str, ...]  # the names in u, before RUNNING

    def __hash__(self) -> int:
        return hash((self.parameters, self.inputs))  # at every compiled call, so skip the parts

    def of[P](self, kind: type[P]) -> list[P]:
        return [part for part in self.parts if isinstance(part, kind)]

    @cached_property
    def lumps(self) -> list[str]:
        return [lump.name for lump in self.of(Lump)] + [part.name for part in self.of(Follower)]

    @cached_property
    def stores(self) -> list[Solid | Lump | Follower]:
        solids = [solid for solid in self.of(Solid) if not isinstance(solid.capacity, Curve)]
        return [*solids, *self.of(Lump), *self.of(Follower)]

    @cached_property
    def bulk(self) -> list[Solid]:
        return [solid for solid in self.of(Solid) if not isinstance(solid.conductivity, Curve)]

    @cached_property
    def fixed(self) -> list[Solid | Link | Follower]:
        links = [part for part in self._links if part not in self.changing]
        return [*self.bulk, *links, *self.of(Pin), *self.of(Follower)]

    @cached_property
    def changing(self) -> list[Film | Contact]:
        constant = set(self.parameters)
        return [part for part in self._links if not constant.issuperset(part.coefficient)]

    @cached_property
    def varying_coefficients(self) -> list[Product]:
        """Paths that share a coefficient share a matrix, which makes each step cheaper."""
        return list(dict.fromkeys(part.coefficient for part in self.changing))

    @cached_property
    def metered(self) -> list[Link]:
        return [*(part for part in self.fixed if isinstance(part, Link)), *self.changing]

    @cached_property
    def gauged(self) -> tuple[int, ...]:
        shared = [self.varying_coefficients.index(part.coefficient) for part in self.changing]
        fixed = [k for k, part in enumerate(self.fixed) if isinstance(part, Link)]
        return (*fixed, *(len(self.fixed) + k for k in shared))

    @cached_property
    def loaded(self) -> list[Source | Film | Pin]:
        films = [film for film in self.of(Film) if film.to not in self.lumps]
        return [*self.of(Source), *films, *self.of(Pin)]

    @cached_property
    def nonlinear(self) -> list[tuple[Role, Solid | Radiation]]:
        solids = self.of(Solid)
        return [
            *((Role.STORES, solid) for solid in solids if solid not in self.stores),
            *((Role.CONDUCTS, solid) for solid in solids if solid not in self.bulk),
            *((Role.EMITS, part) for part in self.of(Radiation)),
        ]

    @property
    def _links(self) -> list[Film | Contact]:
        return [*self.of(Film), *self.of(Contact)]

    def values(self, theta: Array, inputs: Array | None = None) -> dict[str, Array]:
        values = {name: theta[i] for i, name in enumerate(self.parameters)}
        if inputs is not None:
            values |= {name: inputs[i] for i, name in enumerate((*self.inputs, RUNNING))}
            state = values[RUNNING]
            values[RUNNING] = jnp.where(state < 0, -state * values[WARM_START], state)
        return values

    def constants(self, theta: Array) -> Constants:
        values = self.values(theta)
        return Constants(
            jnp.array([_product(values, part.capacity) for part in self.stores]),
            jnp.array([_conductance(values, part) for part in self.fixed]),
            values[INITIAL],
        )

    def derived(self, theta: Array, inputs: Array, probes: Array) -> dict[str, Array]:
        values = self.values(theta, inputs)
        values |= {probe.name: probes[i] for i, probe in enumerate(self.of(Probe))}
        for derived in self.of(Derived):
            values |= derived.rule(values)
        return values

    def varying(self, theta: Array, inputs: Array, probes: Array) -> tuple[Array, Array]:
        values = self.derived(theta, inputs, probes)
        conductances = [_product(values, names) for names in self.varying_coefficients]
        return jnp.array(conductances), jnp.array([_load(values, part) for part in self.loaded])

    def pointwise(self, theta: Array, inputs: Array, temperature: Array) -> list[Array]:
        if not self.nonlinear:
            return []
        values = self.values(theta, inputs)
        return [
            radiated_flux(temperature, values[part.ambient], values[part.emissivity])
            if isinstance(part, Radiation)
            else _integral(
                values, part.capacity if role is Role.STORES else part.conductivity, temperature
            )
            for role, part in self.nonlinear
        ]


def radiated_flux(surface: Array, ambient: Array, emissivity: Array) -> Array:
    """[W/m²] from a grey surface to large surroundings, both in °C."""
    hot, cold = surface + ZERO_CELSIUS, ambient + ZERO_CELSIUS
    # Odd in `hot`, so that an iterate below absolute zero is pulled back.
    return emissivity * STEFAN_BOLTZMANN * (hot**3 * jnp.abs(hot) - cold**4)


def _product(values: Values, names: Product | Curve) -> Array:
    assert not isinstance(names, Curve)
    factors = [values[name] for name in names]
    return math.prod(factors[1:], start=factors[0]) if factors else jnp.ones(())


def _conductance(values: Values, part: Solid | Link | Follower) -> Array:
    if isinstance(part, Follower):
        return jnp.ones(())
    if isinstance(part, Pin):
        return jnp.asarray(_PINNING)
    return _product(values, part.conductivity if isinstance(part, Solid) else part.coefficient)


def _load(values: Values, part: Source | Film | Pin) -> Array:
    if isinstance(part, Source):
        return _product(values, part.amount)
    far = part.to if isinstance(part, Film) else part.temperature
    return _conductance(values, part) * values[far]


def _integral(values: Values, curve: Product | Curve, temperature: Array) -> Array:
    """Of the curve up to each temperature: Kirchhoff's transform, or the enthalpy."""
    assert isinstance(curve, Curve)
    at, level = ([values[name] for name in names] for names in (curve.temperatures, curve.values))
    total = level[0] * (temperature - at[0])
    for i in range(1, len(at)):  # each piece adds a ramp, and then its whole rise
        width = at[i] - at[i - 1]
        inside = jnp.clip(temperature - at[i - 1], 0, width)
        total += (level[i] - level[i - 1]) * inside / width * (temperature - at[i - 1] - inside / 2)
    return _product(values, curve.factor) * total
