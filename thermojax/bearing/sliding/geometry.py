"""A journal in its shell and block, in millimetres. The axis is z."""

from dataclasses import dataclass
from typing import Any, Self

from thermojax.bearing.outlines import body, check_lengths, seat
from thermojax.bearing.sliding.tables import Block, SlidingBearing

_DRAWN_GAP = 1e-3  # in bores; the true clearance is a parameter, so that it can be calibrated
_THERMOCOUPLE = 1 / 4  # of the width


@dataclass(frozen=True)
class SlidingGeometry:
    bore: float
    outside: float  # of the shell
    width: float
    groove: float
    journal_length: float
    block_outside: float
    block_width: float

    @classmethod
    def of(cls, bearing: SlidingBearing, block: Block) -> Self:
        bore, width = bearing.bore_mm, bearing.width_mm
        shape = cls(
            bore,
            bore + 2 * bearing.shell_mm,
            width,
            bearing.groove_mm,
            bearing.journal_length_mm,
            block.outside_mm or 2 * bore,
            block.width_mm or width,
        )
        check_lengths(
            ("bearing.width_mm", width, 0.1 * bore, bore),  # a longer one is not Ocvirk's
            ("bearing.shell_mm", bearing.shell_mm, 0.01 * bore, 0.4 * bore),
            ("bearing.groove_mm", shape.groove, 0, 0.8 * width),
            ("bearing.journal_length_mm", shape.journal_length, width, 50 * bore),
            ("block.outside_mm", shape.block_outside, 1.05 * shape.outside, 50 * bore),
            ("block.width_mm", shape.block_width, width, 50 * bore),
        )
        return shape

    def recipe(self, refinement: float, axisymmetric: bool) -> dict[str, Any]:
        """What `mesher` needs, as plain data."""
        radius, back, side = self.bore / 2, self.outside / 2, self.width / 2
        tip = _THERMOCOUPLE * side
        shell = [
            [radius, side, "shell_bore"],
            [radius, -side, "shell_faces"],
            [back, -side, "shell_back"],
            [back, -tip, "shell_back+thermocouple"],
            [back, tip, "shell_back"],
            [back, side, "shell_faces"],
        ]
        running = radius - _DRAWN_GAP * self.bore
        journal = seat(running, self.width, self.journal_length, "journal_track", "journal_faces")
        end = journal[0][1]
        journal += [[running, -end, "journal_faces"], [0, -end, None], [0, end, "journal_faces"]]
        block = seat(back, self.width, self.block_width, "block_seat", "block_faces")
        end, rim = block[0][1], self.block_outside / 2
        block += [
            [back, -end, "block_faces"],
            [rim, -end, "block_surface"],
            [rim, end, "block_faces"],
        ]
        size = (0.06 if axisymmetric else 0.22) / refinement
        return {
            "axisymmetric": axisymmetric,
            "size": f"{size:.6g}*Max(R,{radius:.6g})",
            "bodies": [body("shell", shell), body("journal", journal), body("block", block)],
        }
