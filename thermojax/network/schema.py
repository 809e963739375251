"""Building blocks for the tables of a case, and plain words for what is wrong with one."""

import math
from collections.abc import Iterator, Mapping
from numbers import Real
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, PlainValidator, ValidationError, model_validator

from thermojax.logs.drive import TEMPERATURE_RANGE_C, Column
from thermojax.runtime.errors import InputError, suggest

Path = tuple[str | int, ...]


def checked(
    value: Any, low: float = -math.inf, high: float = math.inf, above: bool = False
) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        hint = " Write it without quotes or a unit." if isinstance(value, str) else ""
        raise ValueError(f"is {value!r}, but must be a number.{hint}")
    number = float(value)
    if not low <= number <= high or (above and number == low):
        limits = f"{'above' if above else 'at least'} {low:g}"
        limits += f" and at most {high:g}" if high < math.inf else ""
        raise ValueError(f"is {number:g}, but must be {limits}. Check it and its unit.")
    return number


def number(low: float = -math.inf, high: float = math.inf, *, above: bool = False) -> Any:
    return PlainValidator(lambda value: checked(value, low, high, above))


def number_or_column(low: float = -math.inf, high: float = math.inf) -> Any:
    def check(value: Any) -> float | Column:
        return Column(value, low, high) if isinstance(value, str) else checked(value, low, high)

    return PlainValidator(check)


Number = Annotated[float, number()]
Positive = Annotated[float, number(0, above=True)]
NotNegative = Annotated[float, number(0)]
Fraction = Annotated[float, number(0, 1)]
Celsius = Annotated[float, number(*TEMPERATURE_RANGE_C)]
Count = Annotated[int, Field(ge=1, strict=True)]
Input = Annotated[float | Column, number_or_column()]
NotNegativeInput = Annotated[float | Column, number_or_column(0)]
CelsiusInput = Annotated[float | Column, number_or_column(*TEMPERATURE_RANGE_C)]


class Table(BaseModel):
    """A table whose unknown keys are errors that suggest the nearest."""

    # Validators are built on first use, so a case pays only for the tables that it has.
    model_config = ConfigDict(frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if isinstance(given, Mapping):
            for key in given:
                if key not in cls.model_fields:
                    advice = suggest(str(key), cls.model_fields)
                    if key == "initial_temperature_C":
                        advice = "Move it to the top of the file, above every table."
                    raise ValueError(f"has no key {key!r}. {advice}")
            return cls.with_defaults(dict(given))
        return given

    @classmethod
    def with_defaults(cls, given: dict[str, Any]) -> dict[str, Any]:
        """Fill in defaults that depend on other keys."""
        return given

    def one_of(self, *keys: str) -> None:
        if sum(getattr(self, key) is not None for key in keys) != 1:
            raise ValueError(f"needs exactly one of {', '.join(keys)}.")


def explain(error: ValidationError, source: str, within: Path = ()) -> InputError:
    first = error.errors()[0]
    key = dotted((*within, *first["loc"]))
    if first["type"] == "value_error":
        if isinstance(cause := first["ctx"]["error"].__cause__, ValidationError):
            return explain(cause, source, (*within, *first["loc"]))  # from a table's constructor
        problem = str(first["ctx"]["error"])
    elif first["type"] == "missing":
        problem = "is missing. Add it."
    elif first["type"] in ("model_type", "dict_type"):
        problem = f"is {first['input']!r}, but must be a table."
    elif first["type"] == "too_long":
        problem = (
            f"is {first['input']!r}, but may have only {first['ctx']['max_length']} items. "
            "Write a number with a decimal point, not a comma."
        )
    else:
        problem = f"is {first['input']!r}. {first['msg']}."
    return InputError(f"{source}: {key} {problem}" if key else f"{source}: {problem}")


def dotted(path: Path) -> str:
    return ".".join(map(str, path))


def leaves(value: Any, path: Path = ()) -> Iterator[tuple[Path, float | Column]]:
    """Every number and column in a table, with its path."""
    if isinstance(value, Table | Mapping | tuple):
        items = enumerate(value) if isinstance(value, tuple) else dict(value).items()
        for key, inner in items:
            yield from leaves(inner, (*path, key))
    elif isinstance(value, float | int | Column):
        yield path, value
