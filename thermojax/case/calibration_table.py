"""[calibration]: what is to be fitted."""

from typing import Any

from pydantic import StrictBool

from thermojax.network.schema import Number, Table


class Unknown(Table):
    """A value to calibrate. A bare pair gives its bounds."""

    start: Number | None = None
    bounds: tuple[Number, Number] | None = None
    prior: tuple[Number, Number] | None = None  # the range in which it is 95% likely to lie
    per_run: StrictBool = False


def by_dotted_key(given: Any, prefix: str = "") -> Any:
    """Without quotes, TOML reads a dotted key as nested tables."""
    if not isinstance(given, dict):
        return given
    flat: dict[str, Any] = {}
    for key, value in given.items():
        if isinstance(value, dict) and value and not any(map(_is_setting, value)):
            flat |= by_dotted_key(value, f"{prefix}{key}.")
        elif isinstance(value, dict | list | tuple):
            flat[f"{prefix}{key}"] = value if isinstance(value, dict) else {"bounds": value}
        else:
            raise ValueError(
                f"gives {prefix}{key} as {value!r}. Write {{ start = ..., bounds = [..., ...] }}."
            )
    return flat


def _is_setting(key: str) -> bool:
    return key.lower().startswith(("start", "bound", "prior", "per_", "per-"))
