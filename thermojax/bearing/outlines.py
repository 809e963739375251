"""Pieces of a recipe for `mesher`, in millimetres.

An outline is a loop of [r, z, region] corners, where the region names the edge that follows, or
several regions joined by "+". A fourth number makes that edge an arc through (that radius, 0).
"""

from typing import Any, Protocol


class Shape(Protocol):
    @property
    def bore(self) -> float: ...

    @property
    def outside(self) -> float: ...

    def recipe(self, refinement: float, axisymmetric: bool) -> dict[str, Any]: ...


def body(name: str, outline: list) -> dict[str, Any]:
    return {"name": name, "outline": outline}


def seat(radius: float, width: float, length: float, name: str, beside: str | None) -> list[list]:
    """Corners from +z to -z, of a cylinder that a bearing of that width sits in the middle of."""
    corners = [[radius, width / 2, name]]
    if length > 1.02 * width:
        return [[radius, length / 2, beside], *corners, [radius, -width / 2, beside]]
    return corners


def check_lengths(*limits: tuple[str, float, float, float]) -> None:
    for key, length, least, most in limits:
        if not least <= length <= most:
            raise ValueError(
                f"{key} is {length:g}, but this bearing needs {least:g} to {most:g}. "
                "Check it and its unit."
            )
