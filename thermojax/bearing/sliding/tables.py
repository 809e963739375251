"""The tables of a sliding bearing. The defaults suggest a truck engine's main bearing."""

from typing import Annotated, Any, ClassVar, Literal

from thermojax.bearing.tables import Fluid, Length, Turning
from thermojax.logs.drive import TEMPERATURE_RANGE_C, Column
from thermojax.network.schema import (
    CelsiusInput,
    NotNegative,
    Positive,
    Table,
    number,
    number_or_column,
)

_MAX_PRESSURE_BAR = 200
_OF_THE_BORE = {"width_mm": 0.35, "shell_mm": 0.035, "radial_clearance_um": 0.4}


class SlidingBearing(Table):
    type: Literal["sliding"]
    bore_mm: Length = 104.0
    width_mm: Length
    shell_mm: Length  # its thickness
    groove_mm: Annotated[float, number(0, 5000)]  # the width of the feed groove round its middle
    journal_length_mm: Length
    radial_clearance_um: Annotated[float, number(0.5, 5000)]

    @classmethod
    def with_defaults(cls, given: dict[str, Any]) -> dict[str, Any]:
        def size(key: str, default: float) -> float:
            return given[key] if isinstance(given.get(key), int | float) else default

        bore = size("bore_mm", cls.model_fields["bore_mm"].default)
        usual = {key: round(share * bore, 6) for key, share in _OF_THE_BORE.items()}
        width = size("width_mm", usual["width_mm"])
        return usual | {"groove_mm": width / 6, "journal_length_mm": 3 * width} | given


class Oil(Fluid):
    flow_factor: Positive = 1.0


class FilmFriction(Table):
    USUAL_FIT: ClassVar[dict[str, Any]] = {"lubricant.flow_factor": {"bounds": [0.1, 10.0]}}

    model: Literal["ocvirk", "petroff"] = "ocvirk"
    factor: NotNegative = 1.0


class Block(Table):
    outside_mm: Length | None = None  # twice the bore
    width_mm: Length | None = None  # the shell's
    fit_coefficient: Positive = 10_000.0
    capacity_factor: Positive = 1.0
    coolant_conductance: NotNegative = 10.0
    splash_coefficient: NotNegative = 200.0


class Feed(Turning):
    oil_inlet_C: CelsiusInput = Column("oil_inlet_C", *TEMPERATURE_RANGE_C)
    oil_pressure_bar: Annotated[float | Column, number_or_column(-1, _MAX_PRESSURE_BAR)] = Column(
        "oil_pressure_bar", -1, _MAX_PRESSURE_BAR
    )
    coolant_C: CelsiusInput | None = None  # as warm as the oil at its inlet
