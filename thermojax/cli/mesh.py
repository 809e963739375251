"""`mesh`."""

from pathlib import Path

import click

from thermojax.cli.options import output_option
from thermojax.cli.outputs import say
from thermojax.runtime.errors import InputError


@click.command()
@click.argument("bearing")
@output_option
@click.option(
    "--refinement", type=float, help="Divides the cells' size.  [default: the case's, or 1]"
)
@click.option("--axisymmetric", is_flag=True, help="A 2-D section in place of the 3-D mesh.")
def mesh(bearing: str, output: Path, refinement: float | None, axisymmetric: bool) -> None:
    """Write the gmsh mesh, in mm, of BEARING: 6206, NU206 and the like, sliding, or a case file."""
    from thermojax.case.build import write_bearing_mesh
    from thermojax.case.case import Case

    if output.suffix != ".msh":
        raise InputError(f"{output}: the mesh is in gmsh's format. Name a .msh file.")
    if bearing.lower().endswith(".toml") or Path(bearing).is_file():
        case = Case.load(bearing)
    elif bearing.lower() == "sliding":
        case = Case({"bearing": {"type": "sliding"}, "lubricant": {"name": "10W-40"}})
    else:
        case = Case({"bearing": {"designation": bearing}}, "the command")
    changes = {"refinement": refinement, "geometry": "axisymmetric" if axisymmetric else None}
    table = case.mesh_table.model_dump(warnings=False) | {
        k: v for k, v in changes.items() if v is not None
    }
    made = write_bearing_mesh(case.with_tables({"mesh": table}), output)
    say(f"{output}: {len(made.points):,} nodes, in mm")
    say(f"Volumes: {', '.join(made.volumes)}\nSurfaces: {', '.join(made.surfaces)}")
