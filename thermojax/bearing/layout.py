"""Which of a bearing's standard regions a mesh has, and so which heat paths apply. Host side."""

import difflib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np

from thermojax.bearing.outlines import Shape
from thermojax.fem.mesh import Mesh
from thermojax.network.terms import Contact, Film, Lump, Part, Regions
from thermojax.runtime.errors import InputError, suggest

_SIZE_TOLERANCE = 0.02
_checked: WeakKeyDictionary[Mesh, set[tuple]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Layout:
    mesh: Mesh | None  # None stands for one that has every region
    used: Collection[str] = ()  # the regions that the case's own tables name

    def has(self, region: str) -> bool:
        """Raises if the mesh seems to have it under a slightly wrong name."""
        if self.mesh is None or region in self._names:
            return True
        idle = {name.casefold(): name for name in self._names - {*self.used, *STANDARD}}
        for near in difflib.get_close_matches(region, idle, n=1, cutoff=0.9):
            raise InputError(
                f"{self.mesh.source} has {idle[near]!r}, but a bearing's heat paths look for "
                f"{region!r}. Rename it to that, or to something unlike it if it is not meant."
            )
        return False

    def present(self, *regions: str) -> Regions:
        return tuple(filter(self.has, regions))

    def require(self, needs: Mapping[str, Iterable[str]]) -> None:
        """The regions that each volume needs if it is there; those under "" are always needed."""
        for volume, regions in needs.items():
            for region in regions if not volume or self.has(volume) else ():
                if self.mesh and not self.has(region):
                    why = f"its {volume!r} needs" if volume else "a bearing needs"
                    raise InputError(
                        f"{self.mesh.source} has no region {region!r}, which {why}. Name it as "
                        f"`thermojax mesh` does. {suggest(region, self._names - STANDARD)}"
                    )

    def fit(
        self, name: str, volumes: tuple[str, str], seats: tuple[str, str], coefficient: str
    ) -> Contact | None:
        """Between two seats that were meshed apart, or else wherever the two volumes meet."""
        if self.present(*seats) == seats and not self._share_nodes(*seats):
            return Contact(name, seats, (coefficient,))
        return Contact(name, volumes, (coefficient,)) if self.present(*volumes) == volumes else None

    def fitted(self, *parts: Part | None) -> list[Part]:
        """The parts, with each film on those of its regions that exist."""
        lumps = {part.name for part in parts if isinstance(part, Lump)}
        kept: list[Part] = []
        for part in parts:
            if isinstance(part, Film) and part.regions[0] not in lumps:
                regions = self.present(*part.regions)
                part = replace(part, regions=regions) if regions else None
            if part:
                kept.append(part)
        return kept

    def check_size(self, rings: Regions, shape: Shape) -> None:
        """Another bearing, another unit or a sector would give a wrong answer silently."""
        mesh, wanted = self.mesh, (shape.bore, shape.outside)
        if mesh is None or (rings, wanted) in _checked.setdefault(mesh, set()):
            return
        points = 1e3 * mesh.points[mesh.nodes_of(mesh.region(rings, surface=False))]
        spans = [_span(points, axis) for axis in (range(3) if mesh.dim == 3 else [1])]
        found = max(spans, key=lambda span: span[0] / span[1])  # about the axis through the hole
        if not np.allclose(found, wanted, rtol=_SIZE_TOLERANCE):
            raise InputError(
                f"{mesh.source}: the diameters of its {' and '.join(rings)} span {found[0]:.4g} to "
                f"{found[1]:.4g} mm, but the bearing's are {wanted[0]:g} to {wanted[1]:g} mm. "
                "Check mesh.unit, that the mesh goes all the way round, and that its axis is "
                "parallel to x, y or z."
            )
        _checked[mesh].add((rings, wanted))

    @property
    def _names(self) -> set[str]:
        return {*self.mesh.volumes, *self.mesh.surfaces} if self.mesh else set()

    def _share_nodes(self, one: str, other: str) -> bool:
        if not (mesh := self.mesh):
            return False
        return bool((mesh.nodes_of(mesh.region(one)) & mesh.nodes_of(mesh.region(other))).any())


STANDARD = frozenset(
    """
    inner_ring outer_ring balls cage seals shaft housing inner_race outer_race shoulders
    ball_surface cage_surface seal_insides seal_tracks seal_rims seal_seats inner_seat shaft_seat
    outer_seat housing_seat housing_surface housing_flange bearing_faces shaft_surface
    shell journal block shell_bore shell_back shell_faces thermocouple journal_track journal_faces
    block_seat block_faces block_surface
    """.split()  # noqa: SIM905
)


def _span(points: np.ndarray, axis: int) -> tuple[float, float]:
    """The least and greatest diameter about an axis; in 3-D, one through the points' middle."""
    across = np.delete(points, axis, 1)
    if points.shape[1] == 3:
        across = across - (across.min(0) + across.max(0)) / 2
    diameters = 2 * np.linalg.norm(across, axis=1)
    return diameters.min(), diameters.max()
