"""A whole case's tables: for a plain mesh, a rolling bearing or a sliding bearing."""

import re
from abc import abstractmethod
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

from pydantic import BeforeValidator, Field, model_validator

from thermojax.bearing import catalogue
from thermojax.bearing import parts as rolling
from thermojax.bearing.friction_tables import RUN_IN, AnyFriction, Friction, completed
from thermojax.bearing.geometry import Geometry
from thermojax.bearing.layout import Layout
from thermojax.bearing.outlines import Shape
from thermojax.bearing.sliding import parts as sliding
from thermojax.bearing.sliding.geometry import SlidingGeometry
from thermojax.bearing.sliding.tables import Block, Feed, FilmFriction, Oil, SlidingBearing
from thermojax.bearing.tables import (
    Bearing,
    Housing,
    Lubricant,
    Mounting,
    Operation,
    Shaft,
)
from thermojax.case.calibration_table import Unknown, by_dotted_key
from thermojax.case.common_tables import (
    Contact,
    Convection,
    Duty,
    Fixed,
    Heat,
    Material,
    Radiation,
    Sensor,
)
from thermojax.case.log_table import LogTable
from thermojax.case.mesh_table import MeshTable
from thermojax.logs.read import TIME
from thermojax.logs.units import shown, split_name
from thermojax.network.schema import (
    Celsius,
    NotNegative,
    Table,
)
from thermojax.network.terms import Part
from thermojax.runtime.errors import InputError

TORQUE_UNITS = {"_Nm": 1.0, "_Nmm": 1e-3}  # [N m], by the ending of a channel's name
BEARING_TABLES = {
    "lubricant": {"name": "WT"},
    **{name: {} for name in ("friction", "housing", "shaft", "mounting", "operation")},
}


class Tables(Table):
    AMBIENT: ClassVar[str | None] = None  # the key of the temperature that a run starts from
    OPTIONAL_NUMBERS: ClassVar[tuple[str, ...]] = ()  # absent by default, yet open to `with_values`

    initial_temperature_C: Celsius | None = None
    warm_start: NotNegative = 0.0
    mesh: MeshTable | None = None
    materials: dict[str, Material] = Field(default_factory=dict)
    heat: dict[str, Heat] = Field(default_factory=dict)
    convection: dict[str, Convection] = Field(default_factory=dict)
    fixed: dict[str, Fixed] = Field(default_factory=dict)
    radiation: dict[str, Radiation] = Field(default_factory=dict)
    contact: dict[str, Contact] = Field(default_factory=dict)
    sensors: dict[str, Sensor] = Field(default_factory=dict)
    duty: Duty | None = None
    log: LogTable | None = None
    calibration: Annotated[dict[str, Unknown], BeforeValidator(by_dotted_key)] = Field(
        default_factory=dict
    )

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if not self.materials:
            raise ValueError("has neither [bearing] nor [materials]. Add one of them.")
        if not self.sensors:
            raise ValueError('has no [sensors]. Add one, such as: part_C = { mean = "all" }')
        for name, sensor in self.sensors.items():
            # A spreadsheet would run a heading that starts like a formula.
            if not re.fullmatch(r"\w[^\r\n\t]*", name) or name.casefold() == TIME:
                raise ValueError(
                    f"sensors: {name!r} cannot head a column. Start the name with a letter or a "
                    f"digit, and do not call it {TIME}."
                )
            if sensor.quantity and not isinstance(self, BearingTables):
                raise ValueError(f"sensors.{name} is a torque, but the case has no [bearing].")
            if sensor.quantity and not name.endswith(tuple(TORQUE_UNITS)):
                raise ValueError(
                    f"sensors.{name} is a torque, whose name gives its unit. End it in "
                    f"{' or '.join(TORQUE_UNITS)}."
                )
            unit = split_name(name)[1]
            if not sensor.quantity and unit not in ("", "C", "N", "W"):  # N and W may be labels
                raise ValueError(
                    f"sensors.{name} is a temperature in °C, but its name says {shown(unit)}. "
                    'Rename it or, for a torque, give only quantity = "friction_torque".'
                )
        if all(sensor.quantity for sensor in self.sensors.values()):
            raise ValueError("has no temperature among its [sensors]. Add one.")
        for name, heat in self.heat.items():
            turns = heat.at_rpm or heat.times_friction is not None
            if turns and not isinstance(self, BearingTables):
                raise ValueError(f"heat.{name} follows the shaft, but the case has no [bearing].")
        return self


def _with_usual_sensors(given: Any, usual: dict[str, str]) -> Any:
    """A table that places no thermometer adds to the usual ones, or adjusts them."""
    if not isinstance(given, dict) or not all(isinstance(s, dict) for s in given.values()):
        return given
    placed = [name for name, sensor in given.items() if sensor.keys() & {"mean", "at_mm"}]
    return {
        name: ({"mean": usual[name]} if name in usual and name not in placed else {})
        | given.get(name, {})
        for name in (given if placed else usual | given)
    }


class BearingTables(Tables):
    """A case with a [bearing]. Validating it gives the subclass for that bearing's type."""

    SENSORS: ClassVar[dict[str, str]]
    MATERIALS: ClassVar[dict[str, Any]]
    CAPACITY_FACTOR: ClassVar[str]  # the material, and the table, that `capacity_factor` scales

    if TYPE_CHECKING:
        friction: Friction | FilmFriction

    @classmethod
    def with_defaults(cls, given: dict[str, Any]) -> dict[str, Any]:
        given["sensors"] = _with_usual_sensors(given.get("sensors", {}), cls.SENSORS)
        materials, usual = given.get("materials", {}), cls.MATERIALS
        if isinstance(materials, dict) and all(isinstance(m, dict) for m in materials.values()):
            for name, material in materials.items():
                if name not in usual and "regions" not in material:
                    raise ValueError(
                        f"has no material {name!r}. This bearing's are: {', '.join(usual)}. "
                        "Any other needs its regions."
                    )
            given["materials"] = {
                name: usual.get(name, {}) | materials.get(name, {}) for name in usual | materials
            }
        return given

    @model_validator(mode="after")
    def _can_be_built(self) -> Self:
        if self.geometry and self.mesh and self.mesh.geometry == "plane":
            raise ValueError('mesh.geometry of a bearing is "axisymmetric", or left out for 3-D.')
        return self

    @model_validator(mode="wrap")
    @classmethod
    def _of_its_type(cls, given: Any, validate: Callable[[Any], Any]) -> Any:
        if cls is not BearingTables:
            return validate(given)
        bearing = given.get("bearing")
        slides = isinstance(bearing, dict) and bearing.get("type") == "sliding"
        return (SlidingTables if slides else RollingTables).model_validate(given)

    @property
    @abstractmethod
    def geometry(self) -> Shape: ...

    @abstractmethod
    def shape_values(self) -> dict[str, float]:
        """What the rules need to know of the bearing, beside the case's numbers."""

    @abstractmethod
    def parts(self, layout: Layout) -> list[Part]:
        """The bearing's own heat and paths."""


class RollingTables(BearingTables):
    AMBIENT = rolling.AMBIENT
    OPTIONAL_NUMBERS = f"{RUN_IN}revolutions", f"{RUN_IN}time_s"
    SENSORS = rolling.SENSORS
    MATERIALS = catalogue.MATERIALS
    CAPACITY_FACTOR = "housing"

    bearing: Bearing
    lubricant: Lubricant
    friction: AnyFriction
    housing: Housing
    shaft: Shaft
    mounting: Mounting
    operation: Operation

    @classmethod
    def with_defaults(cls, given: dict[str, Any]) -> dict[str, Any]:
        given = BEARING_TABLES | given
        with suppress(ValueError, TypeError):  # reported, with its key, in each table's own turn
            bearing = Bearing.model_validate(given.get("bearing"))
            lubricant = Lubricant.model_validate(given["lubricant"])
            if isinstance(given["friction"], dict):
                fitted = by_dotted_key(given.get("calibration", {}))
                given["friction"] = completed(given["friction"], bearing, lubricant, fitted)
            if bearing.balls == "ceramic" and isinstance(own := given.get("materials", {}), dict):
                balls = catalogue.SILICON_NITRIDE | own.get("balls", {})
                given["materials"] = own | {"balls": balls}
        return super().with_defaults(given)

    @model_validator(mode="after")
    def _keys_have_an_effect(self) -> Self:
        spin = getattr(self.friction, "spin_coefficient", None)
        if self.bearing.roller_length_mm and spin is not None:
            raise ValueError("friction.spin_coefficient is for balls: rollers do not spin.")
        return self

    @property
    def geometry(self) -> Geometry:
        return Geometry.of(self.bearing, self.housing, self.shaft)

    def shape_values(self) -> dict[str, float]:
        return rolling.shape_values(self.bearing, self.geometry, self.friction)

    def parts(self, layout: Layout) -> list[Part]:
        layout.require(rolling.NEEDS)
        layout.check_size(("inner_ring", "outer_ring"), self.geometry)
        if not (self.convection or self.fixed or self.radiation):
            layout.require({"housing": ["housing_surface"], "shaft": ["shaft_surface"]})
        if not layout.has("balls") and isinstance(self.materials["balls"].specific_heat, tuple):
            raise InputError("materials.balls.specific_heat must be a number without meshed balls.")
        return rolling.parts_of(self.bearing, self.lubricant, self.friction, layout)


class SlidingTables(BearingTables):
    AMBIENT = sliding.INLET
    SENSORS = sliding.SENSORS
    MATERIALS = catalogue.SLIDING_MATERIALS
    CAPACITY_FACTOR = "block"

    bearing: SlidingBearing
    lubricant: Oil
    friction: FilmFriction
    block: Block
    operation: Feed

    @classmethod
    def with_defaults(cls, given: dict[str, Any]) -> dict[str, Any]:
        if "lubricant" not in given:
            raise ValueError('has no oil for its sliding bearing. Add: [lubricant] name = "10W-40"')
        return super().with_defaults({"friction": {}, "block": {}, "operation": {}} | given)

    @property
    def geometry(self) -> SlidingGeometry:
        return SlidingGeometry.of(self.bearing, self.block)

    def shape_values(self) -> dict[str, float]:
        return sliding.shape_values(self.geometry)

    def parts(self, layout: Layout) -> list[Part]:
        layout.require(sliding.NEEDS)
        layout.check_size(("shell",), self.geometry)
        return sliding.parts_of(self.friction, self.operation, layout)
