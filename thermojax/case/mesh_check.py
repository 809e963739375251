"""Refusing a mesh that cannot fit in memory, or whose parts a case leaves unjoined. Host side."""

from itertools import combinations

from thermojax.case.build import network_of
from thermojax.case.case import Case
from thermojax.case.tables import BearingTables
from thermojax.fem.mesh import Mesh
from thermojax.fem.touching import touches
from thermojax.network.terms import Contact
from thermojax.runtime.errors import InputError


def check_mesh(case: Case, mesh: Mesh) -> None:
    mesh.require_room()
    tables, table = case.tables, case.mesh_table
    if table.touching == "insulated" or (isinstance(tables, BearingTables) and not table.file):
        return
    joined = [contact.regions for contact in network_of(case, mesh).of(Contact)]
    known = mesh.volumes.keys() | mesh.surfaces.keys()
    if not all(known >= set(pair) for pair in joined):
        return  # assembly says which table names a region that is not there
    # A contact between fused volumes covers only the faces that they share.
    fused = [set(pair) for pair in joined if _fused(mesh, pair)]
    if isinstance(tables, BearingTables):  # its own heat paths join its parts
        parts = {name for material in tables.MATERIALS.values() for name in material["regions"]}
        joined += combinations(parts & mesh.volumes.keys(), 2)
    for touch in touches(mesh, [pair for pair in joined if set(pair) not in fused]):
        raise InputError(
            f"{case.source}: in {mesh.source}, {touch} but share no nodes, so no heat would "
            "cross. Fuse them in the mesher (in gmsh, BooleanFragments), or give them a "
            '[contact]. If they are meant to be apart, set mesh.touching = "insulated".'
        )


def _fused(mesh: Mesh, pair: tuple[str, str]) -> bool:
    if mesh.surfaces.keys() & pair:
        return False
    one, other = (mesh.nodes_of(mesh.region(name)) for name in pair)
    return bool((one & other).any())
