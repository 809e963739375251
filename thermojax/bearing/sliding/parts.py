"""A sliding bearing's heat is made in its oil, and most of it leaves with that oil.

The film is one well-mixed node, so its viscosity is that of the oil as it leaves. The rules here
are pure JAX.
"""

import math
from dataclasses import dataclass

import jax.numpy as jnp
from jax import Array

from thermojax.bearing.layout import Layout
from thermojax.bearing.lubricant import viscosity_at
from thermojax.bearing.sliding import film
from thermojax.bearing.sliding.geometry import SlidingGeometry
from thermojax.bearing.sliding.tables import Feed, FilmFriction
from thermojax.bearing.torque import TINY, shaft_speed
from thermojax.network.terms import RUNNING, Derived, Film, Lump, Part, Probe, Source, Values

INLET = "operation.oil_inlet_C"
SENSORS = {"shell_C": "thermocouple", "oil_C": "oil", "journal_C": "journal", "block_C": "block"}
NEEDS = {"": ("shell", "shell_bore"), "journal": ("journal_track",)}
_OIL_DEPTH = 2e-3  # in bores: the film and the groove's oil, spread over the bore
_FILM_NUSSELT = 6.0  # by the gap, for a film heated evenly and cooled through both walls


def shape_values(shape: SlidingGeometry) -> dict[str, float]:
    """What the rules need to know of the shape, in SI units."""
    return {
        "shape.radius": 1e-3 * shape.bore / 2,
        "shape.width": 1e-3 * shape.width,
        "shape.land": 1e-3 * (shape.width - shape.groove) / 2,
        "shape.oil_volume": 1e-9 * math.pi * shape.bore**2 * shape.width * _OIL_DEPTH,
    }


@dataclass(frozen=True)
class _OilFilm:
    model: str

    def __call__(self, values: Values) -> dict[str, Array]:
        speed, load = shaft_speed(values), jnp.abs(values["operation.radial_load_N"]) + TINY
        clearance, density = (
            1e-6 * values["bearing.radial_clearance_um"],
            values["lubricant.density"],
        )
        gap = film.Gap(values["shape.radius"], values["shape.width"], clearance)
        viscosity = density * viscosity_at(values, values["oil_temperature"])
        offset = film.offset(speed + TINY, load, viscosity, gap)
        torque = values["friction.factor"] * (
            film.ocvirk_torque(speed, load, viscosity, gap, offset)
            if self.model == "ocvirk"
            else film.petroff_torque(speed, viscosity, gap)
        )
        pressure = 1e5 * jnp.maximum(values["operation.oil_pressure_bar"], 0) * values[RUNNING]
        flow = film.flow(speed, pressure, viscosity, gap, offset, values["shape.land"])
        return {
            "speed": speed,
            "friction_torque": jnp.sign(speed) * torque,
            "film_heat": speed * torque,
            "oil_flow": flow * values["lubricant.flow_factor"],
            "oil_to_metal": _FILM_NUSSELT * values["lubricant.conductivity"] / clearance,
        }


def parts_of(friction: FilmFriction, feed: Feed, layout: Layout) -> list[Part]:
    oil = "lubricant.density", "lubricant.specific_heat"
    wetted, splashed = (
        ("shell_bore", "journal_track"),
        ("shell_faces", "journal_faces", "block_faces"),
    )
    coolant = INLET if feed.coolant_C is None else "operation.coolant_C"
    return layout.fitted(
        Probe("oil_temperature", ("oil",)),
        Derived(_OilFilm(friction.model)),
        Lump("oil", ("shape.oil_volume", *oil)),
        Source("friction.film", ("oil",), ("film_heat",)),
        Film("metal_to_oil", wetted, ("oil_to_metal", "lubricant.film_factor"), "oil"),
        layout.fit(
            "shell_to_block",
            ("shell", "block"),
            ("shell_back", "block_seat"),
            "block.fit_coefficient",
        ),
        Film("oil.flow", ("oil",), ("oil_flow", *oil), INLET, total=True),
        Film("oil.splash", splashed, ("block.splash_coefficient",), INLET),
        Film("coolant", ("block_surface",), ("block.coolant_conductance",), coolant, total=True),
    )
