"""What a user may say about a log where the file does not. docs/logs.md is the reference."""

import math
import zoneinfo
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, Literal, NamedTuple, get_args

from thermojax.logs.record import TIME
from thermojax.logs.units import bare, split_name
from thermojax.runtime.errors import InputError, suggest

DateOrder = Literal["day_first", "month_first", "year_first"]


class Mapped(NamedTuple):
    """Where a column comes from: `scale * cell + offset` is its value in `unit`."""

    column: str
    unit: str = ""
    scale: float = 1.0
    offset: float = 0.0

    @property
    def rescales(self) -> bool:
        return (self.scale, self.offset) != (1, 0)


@dataclass(frozen=True)
class Options:
    columns: Mapping[str, Mapped] = field(default_factory=dict)
    interval_s: float | None = None
    dates: DateOrder | None = None
    zone: str | None = None
    decimal: str | None = None
    missing: Sequence[float] | None = None
    sheet: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        if self.interval_s is not None and not (_finite(self.interval_s) and self.interval_s > 0):
            raise InputError(f"interval_s is {self.interval_s!r}, but must be a number above 0.")
        for key, choices in {"dates": get_args(DateOrder), "decimal": (".", ",")}.items():
            if (value := getattr(self, key)) not in (None, *choices):
                raise InputError(f"{key} is {value!r}. Choose {' or '.join(map(repr, choices))}.")
        if self.missing is not None and not (
            isinstance(self.missing, list | tuple) and all(map(_finite, self.missing))
        ):
            raise InputError(f"missing is {self.missing!r}, but must be a list of numbers.")
        try:
            if self.zone is not None:
                zoneinfo.ZoneInfo(self.zone)
        except (KeyError, ValueError, OSError, TypeError):
            advice = suggest(str(self.zone), sorted(zoneinfo.available_timezones()))
            raise InputError(f"zone is {self.zone!r}, which is no time zone. {advice}") from None
        try:
            "".encode(self.encoding or "utf-8")
        except (LookupError, ValueError, TypeError):
            raise InputError(f"encoding is {self.encoding!r}. Give one such as 'cp1251'.") from None


def column_map(given: Mapping[str, Any] | None) -> dict[str, Mapped]:
    if not isinstance(given, Mapping | None):
        raise InputError(f"columns is {given!r}, but must be like {{'speed_rpm': 'Speed'}}.")
    return {str(name): _entry(str(name), entry) for name, entry in (given or {}).items()}


def _entry(name: str, given: Any) -> Mapped:
    try:
        entry = Mapped(given) if isinstance(given, str) else Mapped(**given)
        entry = entry._replace(column=entry.column.strip(), unit=bare(entry.unit or ""))
    except (TypeError, AttributeError):
        raise InputError(
            f"columns.{name} is {given!r}. Give the log's heading, or a table of column and any of "
            "unit, scale and offset."
        ) from None
    if not entry.column:
        raise InputError(f"columns.{name} is empty. Give the log's heading for it.")
    if not (_finite(entry.scale) and entry.scale and _finite(entry.offset)):
        raise InputError(f"columns.{name} needs numbers as scale and offset, and a scale not 0.")
    own = "s" if name == TIME else split_name(name)[1]
    if entry.column.casefold() == name.casefold() and (
        entry.rescales or entry.unit not in ("", own)
    ):
        raise InputError(
            f"columns.{name} would also change every log whose {name} is right. "
            "Rename the file's column, or the case's input, and map the one to the other."
        )
    return entry


def _finite(value: Any) -> bool:
    return isinstance(value, Real) and math.isfinite(value)
