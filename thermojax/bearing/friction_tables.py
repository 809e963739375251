"""[friction]: each model has its own keys, so that none is accepted and then ignored."""

import inspect
from collections.abc import Callable, Collection, Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, PlainValidator, model_validator

from thermojax.bearing import catalogue
from thermojax.bearing.tables import Bearing, Lubricant
from thermojax.network.schema import Fraction, NotNegative, Number, Positive, Table, number

RUN_IN = "friction.run_in."
_RUN_IN_SCALES = {"revolutions": 1e6, "time_s": 3600.0}


class RunIn(Table):
    """Off while it has no scale."""

    extra: NotNegative = 0.0  # of the torque, at the start of a log
    of: Literal["viscous", "all"] = "viscous"  # fresh grease alone, or new seals and raceways too
    revolutions: Positive | None = None  # in which the extra falls to 1/e
    time_s: Positive | None = None  # the same, in running time

    @property
    def on(self) -> bool:
        return bool(self.revolutions or self.time_s)

    @model_validator(mode="after")
    def _sized_and_scaled(self) -> Self:
        if self.revolutions and self.time_s:
            raise ValueError("has both revolutions and time_s. Keep or calibrate only one.")
        if self.on and "extra" not in self.model_fields_set:
            raise ValueError("has a scale but no size. Give or calibrate friction.run_in.extra.")
        return self


class Friction(Table):
    USUAL_FIT: ClassVar[dict[str, Any]] = {}  # what is calibrated if the case does not say

    seal_factor: NotNegative = 1.0
    inner_share: Fraction = 0.25
    outer_share: Fraction = 0.25
    run_in: RunIn

    @model_validator(mode="after")
    def _leaves_a_share(self) -> Self:
        if self.inner_share + self.outer_share > 1:
            raise ValueError("gives the rings more than all the heat. Lower their shares.")
        return self


class Palmgren(Friction):
    USUAL_FIT = {"friction.f0": {"start": 1.75, "bounds": [1.5, 2.0]}}  # noqa: RUF012

    model: Literal["palmgren"] = "palmgren"
    f0: NotNegative
    f1: NotNegative
    spin_coefficient: Fraction | None = None  # rollers do not spin


class Skf(Friction):
    USUAL_FIT = {"friction.rolling_factor": {"bounds": [0.2, 5.0]}}  # noqa: RUF012

    model: Literal["skf"]
    rolling_factor: NotNegative = 1.0
    sliding_factor: NotNegative = 1.0
    starvation: Annotated[float, number(0, 1e-5)]  # K_rs
    boundary_coefficient: Fraction = 0.12  # μ_bl
    film_coefficient: Fraction  # μ_EHL
    drag: Annotated[float, number(0, 0.01)] | None = None  # V_M; only oil drags


class OwnFriction(Friction):
    model: Callable[..., Any]
    parameters: dict[str, Number] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _takes_its_parameters(self) -> Self:
        for name in self.parameters:
            if name.endswith(("_mm", "_count", "_deg")):
                raise ValueError(
                    f"has the parameter {name!r}, whose ending marks a size of the mesh. Rename it."
                )
        try:
            inspect.signature(self.model).bind(None, **self.parameters)
        except TypeError as error:
            call = ", ".join(["point", *(f"{name}=..." for name in self.parameters)])
            raise ValueError(
                f"has a function that cannot be called as f({call}): {error}. Give a value for "
                "each of its other arguments under parameters."
            ) from None
        return self


MODELS: dict[str, type[Friction]] = {"palmgren": Palmgren, "skf": Skf}


def model_of(given: Mapping[str, Any]) -> type[Friction] | None:
    model = given.get("model", "palmgren")
    return OwnFriction if callable(model) else MODELS.get(str(model).lower())


def completed(
    given: dict[str, Any], bearing: Bearing, lubricant: Lubricant, fitted: Collection[str]
) -> dict[str, Any]:
    """With the defaults that follow from other tables, and from the keys being fitted."""
    series, greased = (
        catalogue.series(bearing.type, bearing.designation),
        lubricant.method == "grease",
    )
    defaults = {}
    if model_of(given) is Palmgren:
        # Spin is part of every measurement behind the f1 of an angular contact bearing.
        spin = {"deep_groove": 0.05, "angular_contact": 0.0}.get(bearing.type)
        f0 = series.f0_grease if greased else series.f0_bath
        defaults = {"f0": f0, "f1": series.f1, "spin_coefficient": spin}
    elif model_of(given) is Skf:
        film = 0.04 if str(lubricant.name).upper() in catalogue.SYNTHETIC else 0.05
        defaults = {
            "starvation": 6e-8 if greased else 3e-8,
            "film_coefficient": 0.02 if bearing.roller_length_mm else film,
            "drag": None if greased else 3e-5,
        }
    run_in = given.get("run_in", {})
    if isinstance(run_in, dict):
        starts = {"extra": 0.0} | _RUN_IN_SCALES
        named = {key: start for key, start in starts.items() if RUN_IN + key in fitted}
        run_in = named | run_in
        if (named or run_in.get("extra")) and not run_in.keys() & _RUN_IN_SCALES:
            run_in["revolutions"] = _RUN_IN_SCALES["revolutions"]
    return defaults | given | {"run_in": run_in}


def _of_its_model(given: Any) -> Friction:
    if not isinstance(given, Mapping):
        raise ValueError(f'is {given!r}, but must be a table, such as {{ model = "skf" }}.')
    if not (kind := model_of(given)):
        raise ValueError(
            f'has the model {given["model"]!r}. Choose "palmgren" or "skf", or in Python give a '
            "function."
        )
    for name, other in MODELS.items():
        for key in given.keys() & other.model_fields.keys() - kind.model_fields.keys():
            raise ValueError(f'has {key}, which only model = "{name}" reads. Remove one of them.')
    if isinstance(given.get("model"), str):
        given = {**given, "model": given["model"].lower()}
    return kind.model_validate(given)


AnyFriction = Annotated[Friction, PlainValidator(_of_its_model)]
