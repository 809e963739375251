"""The shape of a rolling bearing in its housing, in millimetres. The axis is z.

Each body is meshed alone: conductances join them, so their meshes need not match.
"""

import math
from dataclasses import dataclass
from typing import Any, Self

from thermojax.bearing.friction import GROOVE_RADIUS
from thermojax.bearing.outlines import body, check_lengths, seat
from thermojax.bearing.tables import Bearing, Housing, Shaft

# From the pitch circle, in ball diameters: at -z and +z of the inner ring, +z and -z of the outer.
_SHOULDERS = {
    "deep_groove": (0.315, 0.315),  # as on a 6206
    "angular_contact": (0.25, 0.46),
    "cylindrical_roller": (0.315, 0.315),  # the outer ring's ribs; the inner has none
}
_ROLLER_PLAY = 0.01  # in roller diameters, drawn so that no nodes of two bodies coincide
_CAGE_HALF_DEPTH, _POCKET = 0.17, 0.51  # in ball diameters
_CELLS_PER_BALL = 5


@dataclass(frozen=True)
class Geometry:
    bore: float
    outside: float
    width: float
    ball_count: int
    ball: float
    pitch: float
    housing_outside: float
    housing_width: float
    shaft_length: float
    kind: str
    roller_length: float | None
    sealed: bool

    @classmethod
    def of(cls, bearing: Bearing, housing: Housing, shaft: Shaft) -> Self:
        housing_width = housing.width_mm or 2.5 * bearing.width_mm
        geometry = cls(
            bearing.bore_mm,
            bearing.outside_mm,
            bearing.width_mm,
            bearing.ball_count,
            bearing.ball_diameter_mm,
            bearing.pitch_diameter_mm,
            housing.outside_mm or 2 * bearing.outside_mm,
            housing_width,
            shaft.length_mm or max(4 * bearing.bore_mm, 2 * housing_width),
            bearing.type,
            bearing.roller_length_mm,
            bearing.seals != "none",
        )
        most = 50 * geometry.outside
        check_lengths(
            ("housing.outside_mm", geometry.housing_outside, 1.05 * geometry.outside, most),
            ("housing.width_mm", geometry.housing_width, geometry.width, most),
            ("shaft.length_mm", geometry.shaft_length, geometry.width, most),
        )
        return geometry

    def shoulders(self, side: int) -> tuple[float, float]:
        """Radii of the inner and the outer ring beside their raceways, towards z = side."""
        inner, outer = _SHOULDERS[self.kind][:: 1 if side < 0 else -1]
        if self.roller_length:
            inner = 0.5 + _ROLLER_PLAY
        return self.pitch / 2 - inner * self.ball, self.pitch / 2 + outer * self.ball

    @property
    def lip_diameter(self) -> float:
        return self.shoulders(-1)[0] + self.shoulders(1)[0]

    @property
    def element_width(self) -> float:
        return self.roller_length or self.ball

    @property
    def seal_thickness(self) -> float:
        return min(0.06 * self.width, 0.15 * (self.width - self.element_width)) * self.sealed

    @property
    def cage_width(self) -> float:
        room = self.width - 2 * self.seal_thickness - self.element_width
        return self.element_width + min(0.45 * room, 0.24 * self.ball)

    @property
    def ball_volume(self) -> float:
        length = self.roller_length or 2 / 3 * self.ball
        return self.ball_count * math.pi * self.ball**2 / 4 * length

    @property
    def ball_area(self) -> float:
        length = self.roller_length + self.ball / 2 if self.roller_length else self.ball
        return self.ball_count * math.pi * self.ball * length

    @property
    def cage_volume(self) -> float:
        half, pocket = _CAGE_HALF_DEPTH * self.ball, _POCKET * self.ball
        if self.roller_length:
            angle = 2 * math.asin(half / pocket)
            each = pocket**2 * (angle + math.sin(angle)) * self._pocket_length
        else:
            each = 2 * math.pi * half * (pocket**2 - half**2 / 3)
        return math.pi * self.pitch * 2 * half * self.cage_width - self.ball_count * each

    @property
    def free_volume(self) -> float:
        """Between the rings and the seals, less the balls and the cage."""
        inner, outer = self.shoulders(1)
        section = (outer - inner) * (self.width - 2 * self.seal_thickness)
        if self.roller_length:
            section += (self.pitch - inner - outer) * self._pocket_length
        else:
            radius = GROOVE_RADIUS * self.ball
            angles = [2 * math.asin(self._groove_edge(r) / radius) for r in (inner, outer)]
            section += sum(radius**2 * (angle - math.sin(angle)) for angle in angles) / 2
        return math.pi * self.pitch * section - self.ball_volume - self.cage_volume

    @property
    def _pocket_length(self) -> float:
        return self.element_width + 2 * _ROLLER_PLAY * self.ball

    def _groove_edge(self, shoulder: float) -> float:
        """How far from the middle a groove meets a shoulder of that radius."""
        height = abs(shoulder - self.pitch / 2) / self.ball + GROOVE_RADIUS - 0.5
        return self.ball * math.sqrt(GROOVE_RADIUS**2 - height**2)

    def recipe(self, refinement: float, axisymmetric: bool) -> dict[str, Any]:
        """What `mesher` needs, as plain data."""
        size = self.ball / (_CELLS_PER_BALL * (2 if axisymmetric else 1) * refinement)
        distance = f"Sqrt((R-{self.pitch / 2:.6g})^2+Z^2)"
        growing = f"{size:.6g}*(1+Max(0,{distance}-{0.55 * self.ball:.6g})/{0.7 * self.ball:.6g})"
        round_enough = (
            f"{(0.1 if axisymmetric else 0.22) / refinement:.6g}*Max(R,{self.bore / 2:.6g})"
        )
        rolling = self._smeared_ball_set() if axisymmetric else self._ball_set()
        return {
            "axisymmetric": axisymmetric,
            "size": f"Min({growing},{round_enough})",
            "bodies": [*self._rings(), *rolling, *self._seals(), *self._surroundings()],
        }

    def _rings(self) -> list[dict[str, Any]]:
        side, lip = self.width / 2, self.width / 2 - self.seal_thickness
        rings = []
        for ring, (name, seat_radius, face, sealing) in enumerate(
            [
                ("inner", self.bore / 2, "shaft_surface", "seal_tracks"),
                ("outer", self.outside / 2, "bearing_faces", "seal_seats"),
            ]
        ):
            near, far = (self.shoulders(sign)[ring] for sign in (-1, 1))
            outline = [
                [seat_radius, side, f"{name}_seat"],
                [seat_radius, -side, face],
                *[[near, -side, sealing]] * self.sealed,
                [near, -lip, "shoulders"],
                *self._raceway(f"{name}_race", near, far),
                *[[far, lip, sealing]] * self.sealed,
                [far, side, face],
            ]
            rings.append(body(f"{name}_ring", outline))
        return rings

    def _raceway(self, name: str, near: float, far: float) -> list[list]:
        """Corners from the shoulder at -z to that at +z, which have those radii."""
        outwards = 1 if near > self.pitch / 2 else -1
        if not self.roller_length:
            bottom = (self.pitch + outwards * self.ball) / 2
            return [
                [near, -self._groove_edge(near), name, bottom],
                [far, self._groove_edge(far), "shoulders"],
            ]
        end, floor = self._pocket_length / 2, self.pitch / 2 + (0.5 + _ROLLER_PLAY) * self.ball
        if outwards < 0:
            return [[near, -end, name], [far, end, "shoulders"]]
        ribs = [(near, -end), (floor, -end), (floor, end), (far, end)]
        return [[r, z, name if (r, z) == ribs[1] else "shoulders"] for r, z in ribs]

    def _cage(self, near: float, far: float) -> dict[str, Any]:
        low, high = (self.pitch / 2 + sign * _CAGE_HALF_DEPTH * self.ball for sign in (-1, 1))
        corners = [(low, near), (high, near), (high, far), (low, far)]
        return body("cage", [[r, z, "cage_surface"] for r, z in corners])

    def _ball_set(self) -> list[dict[str, Any]]:
        angles = [2 * math.pi * i / self.ball_count for i in range(self.ball_count)]
        centres = [[self.pitch / 2 * f(angle) for f in (math.cos, math.sin)] for angle in angles]
        length = [self.roller_length] if self.roller_length else []
        pocket = [_POCKET * self.ball, *[self._pocket_length] * len(length)]
        return [
            self._cage(-self.cage_width / 2, self.cage_width / 2)
            | {"pockets": [[*centre, *pocket] for centre in centres]},
            *(_ball([*centre, self.ball / 2, *length]) for centre in centres),
        ]

    def _smeared_ball_set(self) -> list[dict[str, Any]]:
        """A ring and two rails, with the volumes of the balls and the cage."""
        circumference = math.pi * self.pitch
        section = self.ball_volume / circumference
        rail = self.cage_volume / circumference / (4 * _CAGE_HALF_DEPTH * self.ball)
        edge = self.cage_width / 2
        rails = [self._cage(sign * (edge - rail), sign * edge) for sign in (-1, 1)]
        if not self.roller_length:
            return [*rails, _ball([self.pitch / 2, 0, math.sqrt(section / math.pi)])]
        corners = [
            [(self.pitch + r * section / self.roller_length) / 2, z * self.roller_length / 2]
            for r, z in [(-1, -1), (1, -1), (1, 1), (-1, 1)]
        ]
        return [*rails, body("balls", [[r, z, "ball_surface"] for r, z in corners])]

    def _seals(self) -> list[dict[str, Any]]:
        seals = []
        for sign in (-1, 1) if self.sealed else ():
            inner, outer = self.shoulders(sign)
            inner += 0.03 * self.ball
            face, back = sign * self.width / 2, sign * (self.width / 2 - self.seal_thickness)
            outline = [
                [inner, back, "seal_insides"],
                [outer, back, "seal_rims"],
                [outer, face, "bearing_faces"],
                [inner, face, None],
            ]
            seals.append(body("seals", outline))
        return seals

    def _surroundings(self) -> list[dict[str, Any]]:
        shaft = seat(self.bore / 2, self.width, self.shaft_length, "shaft_seat", "shaft_surface")
        end = shaft[0][1]
        shaft += [
            [self.bore / 2, -end, "shaft_surface"],
            [0, -end, None],
            [0, end, "shaft_surface"],
        ]
        housing = seat(self.outside / 2, self.width, self.housing_width, "housing_seat", None)
        end, rim = housing[0][1], self.housing_outside / 2
        housing += [
            [self.outside / 2, -end, "housing_flange"],
            [rim, -end, "housing_surface"],
            [rim, end, "housing_surface"],
        ]
        return [body("shaft", shaft), body("housing", housing)]


def _ball(centre_and_size: list[float]) -> dict[str, Any]:
    return {"name": "balls", "ball": centre_and_size, "surface": "ball_surface"}
