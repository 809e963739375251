"""The tables of a rolling bearing, and what a sliding bearing shares with them."""

import math
from collections.abc import Callable
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field, ValidationError, model_validator

from thermojax.bearing import catalogue
from thermojax.logs.drive import TEMPERATURE_RANGE_C, Column
from thermojax.network.schema import (
    CelsiusInput,
    Fraction,
    NotNegative,
    Positive,
    Table,
    explain,
    number,
    number_or_column,
)
from thermojax.runtime.errors import suggest
from thermojax.runtime.tracing import reject_tracers

_MAX_RPM, _MAX_LOAD_N = 1e6, 1e8
Kind = Literal["deep_groove", "angular_contact", "cylindrical_roller"]
_TYPES = get_args(Kind)
_SYNONYMS = {"roller_count": "ball_count", "roller_diameter_mm": "ball_diameter_mm"}
Length = Annotated[float, number(0.2, 5000)]  # [mm]
Viscosity = Annotated[float, number(1, 1e5)]  # [mm²/s]
Load = Annotated[float | Column, number_or_column(-_MAX_LOAD_N, _MAX_LOAD_N)]


class Bearing(Table):
    """A rolling bearing, by designation, by dimensions, or by both.

    >>> Bearing("6206-2RZ").pitch_diameter_mm
    46.0
    >>> Bearing("NU 206 ECP/C3").type
    'cylindrical_roller'
    """

    designation: str | None = None
    type: Kind = "deep_groove"
    bore_mm: Length
    outside_mm: Length
    width_mm: Length
    ball_count: Annotated[int, Field(ge=3, le=100, strict=True)]
    ball_diameter_mm: Length
    pitch_diameter_mm: Length
    static_rating_N: Positive
    roller_length_mm: Length | None = None
    seals: Literal["none", "non_contact", "light_contact", "contact"]
    clearance: Literal["C2", "CN", "C3", "C4", "C5"] = "CN"
    balls: Literal["steel", "ceramic"] = "steel"
    ball_conductance_factor: Positive = 1.0

    @reject_tracers
    def __init__(self, /, designation: str | int | None = None, **dimensions: Any) -> None:
        try:
            super().__init__(**{"designation": designation} | dimensions)
        except ValidationError as error:
            raise explain(error, "Bearing") from error

    @model_validator(mode="wrap")
    @classmethod
    def _record_typed_keys(cls, raw_table: Any, validate: Callable[[Any], Self]) -> Self:
        """Resolve synonyms, and keep catalogue values out of `model_fields_set`."""
        if not isinstance(raw_table, dict):
            return validate(raw_table)
        typed = {_SYNONYMS.get(key, key): value for key, value in raw_table.items()}
        bearing = validate(typed)
        bearing.model_fields_set.intersection_update(typed)
        return bearing

    @classmethod
    def with_defaults(cls, given: dict[str, Any]) -> dict[str, Any]:
        if given.get("type", _TYPES[0]) not in _TYPES:
            raise ValueError(
                f"has the type {given['type']!r}. {suggest(str(given['type']), _TYPES)} "
                'In a case\'s [bearing] it may also be "sliding".'
            )
        if given.get("designation") is not None:
            given["designation"] = str(given["designation"])
            listed = catalogue.look_up(given["designation"], "seals" in given)
            if given.keys() & {"bore_mm", "outside_mm"}:
                listed.pop("pitch_diameter_mm", None)
            given = listed | given
        grooved = given.get("type", "deep_groove") == "deep_groove"
        given.setdefault("seals", "non_contact" if grooved else "none")
        if given.get("type") == "cylindrical_roller":
            given.setdefault("roller_length_mm", given.get("ball_diameter_mm"))
        diameters = [given.get("bore_mm"), given.get("outside_mm")]
        if all(isinstance(diameter, int | float) for diameter in diameters):
            given.setdefault("pitch_diameter_mm", sum(diameters) / 2)  # type: ignore[arg-type]
        return given

    @model_validator(mode="after")
    def _balls_fit(self) -> Self:
        ball, pitch = self.ball_diameter_mm, self.pitch_diameter_mm
        if (self.type == "cylindrical_roller") != bool(self.roller_length_mm):
            raise ValueError('has roller_length_mm if, and only if, type = "cylindrical_roller".')
        if not self.bore_mm + 1.1 * ball <= pitch <= self.outside_mm - 1.1 * ball:
            room = "between bore_mm and outside_mm, with the rings"
        elif self.width_mm < (self.roller_length_mm or ball) + 0.2 * ball:
            room = "in width_mm, with the cage and seals"
        elif pitch * math.sin(math.pi / self.ball_count) < 1.08 * ball:
            room = f"{self.ball_count} times round the pitch circle, with the cage"
        else:
            return self
        raise ValueError(
            f"has {'rollers' if self.roller_length_mm else 'balls'} of {ball:g} mm, which do not "
            f"fit {room}. Check the dimensions."
        )


class Fluid(Table):
    name: str | None = None
    viscosity_40_mm2_s: Viscosity
    viscosity_100_mm2_s: Viscosity
    conductivity: Positive = 0.13
    density: Positive = 870.0
    specific_heat: Positive = 1900.0
    film_factor: Positive = 1.0

    @classmethod
    def with_defaults(cls, given: dict[str, Any]) -> dict[str, Any]:
        return catalogue.lubricant(str(given["name"])) | given if given.get("name") else given

    @model_validator(mode="after")
    def _thins_when_hot(self) -> Self:
        if self.viscosity_100_mm2_s > self.viscosity_40_mm2_s:
            raise ValueError("is thicker at 100 °C than at 40 °C. Are the viscosities swapped?")
        return self


class Lubricant(Fluid):
    method: Literal["grease", "oil_bath", "oil_jet"]
    fill: Annotated[float, number(0.001, 1)] = 0.3  # of the free space
    flow_l_min: Annotated[float | Column, number_or_column(0, 1e4)] | None = None
    inlet_C: CelsiusInput | None = None

    @classmethod
    def with_defaults(cls, given: dict[str, Any]) -> dict[str, Any]:
        still = "oil_bath" if catalogue.is_oil(str(given.get("name"))) else "grease"
        method = "oil_jet" if "flow_l_min" in given else still
        return {"method": method} | super().with_defaults(given)

    @model_validator(mode="after")
    def _only_oil_flows(self) -> Self:
        fed = [self.flow_l_min is not None, self.inlet_C is not None]
        if any(fed) and self.method == "grease":
            raise ValueError("is a grease, so it has no flow_l_min or inlet_C. Set its method.")
        if not all(fed) and (any(fed) or self.method == "oil_jet"):
            raise ValueError("needs both flow_l_min and inlet_C for oil that flows through.")
        return self


class Housing(Table):
    outside_mm: Length | None = None  # twice the bearing's
    width_mm: Length | None = None  # 2.5 times the bearing's
    fit_coefficient: Positive = 2800.0  # 10 µm of air
    capacity_factor: Positive = 1.0
    emissivity: Fraction = 0.9
    forced_coefficient: Annotated[float | Column, number_or_column(0)] = 0.0


class Shaft(Table):
    length_mm: Length | None = None  # four bores, or twice the housing's width if more
    fit_coefficient: Positive = 10_000.0
    cooling_factor: NotNegative = 1.0


class Mounting(Table):
    """A lumped frame that the housing is bolted to. The defaults are only a starting point."""

    conductance: NotNegative = 3.0
    heat_capacity: Positive = 5000.0
    ambient_conductance: NotNegative = 5.0


class Turning(Table):
    speed_rpm: Annotated[float | Column, number_or_column(-_MAX_RPM, _MAX_RPM)] = Column(
        "speed_rpm", -_MAX_RPM, _MAX_RPM
    )
    radial_load_N: Load = Column("radial_load_N", -_MAX_LOAD_N, _MAX_LOAD_N)


class Operation(Turning):
    axial_load_N: Load = Column("axial_load_N", -_MAX_LOAD_N, _MAX_LOAD_N, zero_if_absent=True)
    ambient_C: CelsiusInput = Column("ambient_C", *TEMPERATURE_RANGE_C)
