"""Where a rolling bearing's heat is made, and the paths that it takes.

The balls orbit far faster than heat diffuses, so their heat and their conductance are spread
over each raceway. The rules here are pure JAX.
"""

import math
from collections.abc import Iterator

import jax.numpy as jnp
from jax import Array

from thermojax.bearing import catalogue, friction, heat_paths, torque
from thermojax.bearing.designation import parse_designation
from thermojax.bearing.friction_tables import Friction, Skf
from thermojax.bearing.geometry import Geometry
from thermojax.bearing.layout import Layout
from thermojax.bearing.lubricant import viscosity_at
from thermojax.bearing.tables import Bearing, Lubricant
from thermojax.network.terms import (
    RUNNING,
    Derived,
    Film,
    Lump,
    Part,
    Probe,
    Source,
    Values,
)

AMBIENT = "operation.ambient_C"
SENSORS = {
    "inner_ring_C": "inner_ring",
    "outer_ring_C": "outer_ring",
    "balls_C": "balls",
    "grease_C": "grease",
    "housing_C": "housing_surface",
}
NEEDS = {
    "": ("inner_ring", "outer_ring", "inner_race", "outer_race"),
    "balls": ("ball_surface",),
    "cage": ("cage_surface",),
}
_OIL = "lubricant.density", "lubricant.specific_heat"
_OIL_FILM_SHARE = 1e-3  # of the grease's capacity: the contacts hold next to nothing
_GREASE_GAP = 1 / 8  # in ball diameters
_LINE_CONTACT = 2.3  # a square roller's conductance over a ball's, as fast Hertzian contacts
_SEAL_FIT = 1000.0  # [W/(m² K)], better than the rubber behind it conducts


def compute_seal_torque(bearing: Bearing, geometry: Geometry) -> float:
    """[N m]. One contact seal has half the torque of two; one light seal has the same, by SKF."""
    diameters = 1e-3 * geometry.lip_diameter, 1e-3 * geometry.outside
    if bearing.seals != "contact":
        return friction.seal_torque(*diameters, "RSL") * (bearing.seals == "light_contact")
    designation = parse_designation(bearing.designation)
    design = "RSH" if "RSH" in designation.suffix else "RS1"
    pair = friction.seal_torque(
        *diameters, design if bearing.type == "deep_groove" else bearing.type
    )
    return pair * (designation.seal_count / 2 if designation.seals == "contact" else 1)


def shape_values(bearing: Bearing, geometry: Geometry, model: Friction) -> dict[str, float]:
    """What the rules need to know of the bearing, in SI units."""
    values = {
        "shape.bore": 1e-3 * geometry.bore,
        "shape.ball": 1e-3 * geometry.ball,
        "shape.pitch": 1e-3 * geometry.pitch,
        "shape.ball_count": geometry.ball_count,
        "shape.housing": 1e-3 * geometry.housing_outside,
        "shape.free_volume": 1e-9 * geometry.free_volume,
        "shape.ball_volume": 1e-9 * geometry.ball_volume,
        "shape.ball_area": 1e-6 * geometry.ball_area,
        "shape.oil_film_share": _OIL_FILM_SHARE,
        "shape.per_grease_gap": 1 / (1e-3 * _GREASE_GAP * geometry.ball),
        "shape.seal_fit": _SEAL_FIT,
        "shape.seal_torque": compute_seal_torque(bearing, geometry),
    }
    if bearing.balls == "ceramic":
        values["shape.contact_modulus"] = friction.HYBRID_MODULUS
    if bearing.type == "angular_contact":
        values["shape.contact_angle"] = math.radians(40)
    if geometry.roller_length:
        values["shape.line_contact"] = _LINE_CONTACT * geometry.roller_length / geometry.ball
    if isinstance(model, Skf):
        series = catalogue.series(bearing.type, bearing.designation)
        constants = zip(("R1", "S1", "S2"), series.skf, strict=False)
        values |= {f"shape.skf.{name}": constant for name, constant in constants}
        values |= {"shape.outside": 1e-3 * geometry.outside, "shape.width": 1e-3 * geometry.width}
    return values


def _running(values: Values) -> dict[str, Array]:
    viscosity = viscosity_at(values, values["grease_temperature"])
    return {"speed": torque.shaft_speed(values), "viscosity": viscosity}


def _paths(values: Values) -> dict[str, Array]:
    speed, ball, pitch = values["speed"], values["shape.ball"], values["shape.pitch"]
    housing, ambient = values["housing_temperature"], values[AMBIENT]
    ring_to_ring = heat_paths.ball_set_conductance(
        speed, values["shape.bore"], ball, values["shape.ball_count"]
    )
    if "shape.line_contact" in values:
        ring_to_ring *= values["shape.line_contact"]
    if "shape.contact_modulus" in values:
        ring_to_ring *= heat_paths.hybrid_factor(
            _effusivity(values, "rings"),
            _effusivity(values, "balls"),
            values["shape.contact_modulus"] / friction.STEEL_MODULUS,
        )
    return {
        # Four links in series: a ring, its oil film, the balls, the other film, the other ring.
        "ball_link": 4 * ring_to_ring * values["bearing.ball_conductance_factor"],
        "grease_film": heat_paths.grease_film(
            heat_paths.cage_velocity(speed, ball, pitch),
            pitch,
            values["viscosity"],
            values["lubricant.conductivity"],
            values["lubricant.density"] * values["lubricant.specific_heat"],
            gap=1 / values["shape.per_grease_gap"],
        ),
        "housing_film": heat_paths.free_convection(housing - ambient, values["shape.housing"])
        + heat_paths.radiation(housing, ambient, values["housing.emissivity"])
        + values["housing.forced_coefficient"],
        "shaft_film": heat_paths.shaft_film(speed, values["shape.bore"] / 2),
    }


def _effusivity(values: Values, material: str) -> Array:
    """With the catalogue's value for any property that is a curve."""
    usual = catalogue.SILICON_NITRIDE if material == "balls" else catalogue.STEEL
    return jnp.sqrt(math.prod(values.get(f"materials.{material}.{k}", v) for k, v in usual.items()))


def _oil_flow(values: Values) -> dict[str, Array]:
    return {"oil_flow": values["lubricant.flow_l_min"] * values[RUNNING] / 60e3}


def parts_of(bearing: Bearing, lubricant: Lubricant, model: Friction, layout: Layout) -> list[Part]:
    outside = layout.present("housing_surface", "bearing_faces", "outer_ring")
    return layout.fitted(
        Probe("grease_temperature", ("grease",)),
        Probe("housing_temperature", outside[:1]),
        *map(Derived, [_running, *torque.rules(model, bearing.type), _paths]),
        *_inside(layout),
        *_through_flow(lubricant),
        *_fits(layout),
        *_outside(),
    )


def _inside(layout: Layout) -> Iterator[Part]:
    grease = "shape.free_volume", "lubricant.fill", *_OIL
    yield Lump("grease", grease)
    yield Lump("inner_film", (*grease, "shape.oil_film_share"))
    yield Lump("outer_film", (*grease, "shape.oil_film_share"))
    lumped = not layout.has("ball_surface")
    balls = ("balls",) if lumped else ("ball_surface",)
    if lumped:
        material = "materials.balls.density", "materials.balls.specific_heat"
        yield Lump("balls", ("shape.ball_volume", *material))
    yield Source("friction.inner_race", ("inner_race",), ("rolling_heat", "friction.inner_share"))
    yield Source("friction.balls", balls, ("rolling_heat", "ball_share"))
    yield Source("friction.outer_race", ("outer_race",), ("rolling_heat", "friction.outer_share"))
    yield Source("friction.seals", layout.present("seal_tracks", "inner_race")[:1], ("seal_heat",))
    for name, regions, film in [
        ("inner_race_to_film", ("inner_race",), "inner_film"),
        ("balls_to_inner_film", balls, "inner_film"),
        ("balls_to_outer_film", balls, "outer_film"),
        ("outer_race_to_film", ("outer_race",), "outer_film"),
    ]:
        yield Film(name, regions, ("ball_link",), film, total=True)
    swept = "grease_film", "lubricant.film_factor"
    steel = "inner_race", "outer_race", "shoulders", "ball_surface"
    yield Film("steel_to_grease", steel, swept, "grease")
    if lumped:
        yield Film("balls_to_grease", balls, (*swept, "shape.ball_area"), "grease", total=True)
    # Grease rides with the cage and rests on the seals, so there it only conducts.
    still = "lubricant.conductivity", "shape.per_grease_gap"
    yield Film("cage_and_seals_to_grease", ("cage_surface", "seal_insides"), still, "grease")


def _through_flow(lubricant: Lubricant) -> Iterator[Part]:
    if lubricant.flow_l_min is not None:
        yield Derived(_oil_flow)
        yield Film("oil.flow", ("grease",), ("oil_flow", *_OIL), "lubricant.inlet_C", total=True)


def _fits(layout: Layout) -> Iterator[Part | None]:
    for first, second, seats, coefficient in [
        ("inner_ring", "shaft", ("inner_seat", "shaft_seat"), "shaft.fit_coefficient"),
        ("outer_ring", "housing", ("outer_seat", "housing_seat"), "housing.fit_coefficient"),
        ("seals", "outer_ring", ("seal_rims", "seal_seats"), "shape.seal_fit"),
    ]:
        yield layout.fit(f"{first}_to_{second}", (first, second), seats, coefficient)


def _outside() -> Iterator[Part]:
    flange = ("housing_flange",)
    yield Lump("frame", ("mounting.heat_capacity",))
    yield Film("housing_to_frame", flange, ("mounting.conductance",), "frame", total=True)
    yield Film("air.housing", ("housing_surface", "bearing_faces"), ("housing_film",), AMBIENT)
    yield Film("air.shaft", ("shaft_surface",), ("shaft_film", "shaft.cooling_factor"), AMBIENT)
    yield Film("air.frame", ("frame",), ("mounting.ambient_conductance",), AMBIENT, total=True)
