"""The tables that any case may have. docs/case.md is their reference."""

from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PlainValidator, model_validator

from thermojax.logs.drive import TEMPERATURE_RANGE_C
from thermojax.network.schema import (
    CelsiusInput,
    Count,
    Fraction,
    Input,
    NotNegative,
    NotNegativeInput,
    Number,
    Positive,
    Table,
    checked,
    number,
)

HEAT_AMOUNTS = "power", "flux", "power_density", "times_friction"


def _property(value: Any) -> float | tuple[tuple[float, float], ...]:
    if not isinstance(value, list | tuple):
        return checked(value, 0, above=True)
    if len(value) < 2 or not all(isinstance(p, list | tuple) and len(p) == 2 for p in value):
        raise ValueError("must be a number, or two or more [temperature_C, value] pairs.")
    curve = tuple((checked(t, *TEMPERATURE_RANGE_C), checked(v, 0, above=True)) for t, v in value)
    if any(a[0] >= b[0] for a, b in pairwise(curve)):
        raise ValueError("must list its temperatures in rising order.")
    return curve


def _held_or_ramped(value: Any) -> float | tuple[float, ...]:
    return tuple(map(checked, value)) if isinstance(value, list | tuple) else checked(value)


Property = Annotated[float | tuple[tuple[float, float], ...], PlainValidator(_property)]
Step = dict[str, Annotated[float | tuple[float, ...], PlainValidator(_held_or_ramped)]]
Names = Annotated[
    tuple[str, ...],
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
    Field(min_length=1),
]


class Material(Table):
    regions: Names
    conductivity: Property
    density: Positive
    specific_heat: Property


class Heat(Table):
    region: Names
    power: Input | None = None
    flux: Input | None = None
    power_density: Input | None = None
    times_friction: NotNegative | None = None  # of the bearing's own heat
    factor: Number | None = None  # so that an amount read from a column can be calibrated
    at_rpm: Positive | None = None  # where the amount holds, if it grows with speed
    speed_exponent: Annotated[float, number(0, 5)] | None = None

    @classmethod
    def with_defaults(cls, given: dict[str, Any]) -> dict[str, Any]:
        if any(isinstance(given.get(key), str) for key in HEAT_AMOUNTS):
            given.setdefault("factor", 1.0)
        if "at_rpm" in given:
            given.setdefault("speed_exponent", 1.0)
        return given

    @model_validator(mode="after")
    def _one_amount(self) -> Self:
        self.one_of(*HEAT_AMOUNTS)
        if self.speed_exponent is not None and not self.at_rpm:
            raise ValueError("has a speed_exponent. Add at_rpm, the speed at which its heat holds.")
        return self


class Convection(Table):
    region: Names
    coefficient: NotNegativeInput | None = None
    conductance: NotNegativeInput | None = None  # of the whole region
    ambient_C: CelsiusInput

    @model_validator(mode="after")
    def _one_strength(self) -> Self:
        self.one_of("coefficient", "conductance")
        return self


class Fixed(Table):
    region: Names
    temperature_C: CelsiusInput


class Radiation(Table):
    region: Names
    emissivity: Fraction
    ambient_C: CelsiusInput


class Contact(Table):
    regions: tuple[str, str]
    coefficient: NotNegativeInput


class Sensor(Table):
    mean: Names | None = None
    at_mm: Annotated[tuple[Number, ...], Field(min_length=2, max_length=3)] | None = None
    quantity: Literal["friction_torque"] | None = None  # in place of a temperature
    lag_s: NotNegative = 0.0
    offset_K: Number = 0.0

    @model_validator(mode="after")
    def _one_reading(self) -> Self:
        self.one_of("mean", "at_mm", "quantity")
        if self.quantity and (self.lag_s or self.offset_K):
            raise ValueError("is no temperature, so it has no lag_s or offset_K. Remove them.")
        return self


class Duty(Table):
    steps: Annotated[tuple[Step, ...], Field(min_length=1)]
    repeat: Count = 1
    lead_in: tuple[Step, ...] = ()
    interval_s: Positive | None = None
