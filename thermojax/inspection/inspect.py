"""One call for a log, a mesh or a case."""

from collections.abc import Sequence
from os import PathLike as OsPath
from pathlib import Path

from thermojax.fem.read import is_mesh
from thermojax.inspection.inspection import Inspection
from thermojax.runtime.errors import InputError
from thermojax.runtime.files import PathLike
from thermojax.runtime.progress import progress


@progress("Inspecting")
def inspect(
    file: PathLike | Sequence[PathLike],
    *,
    unit: str | None = None,
    columns: PathLike | None = None,
    case_folder: PathLike = ".",
) -> Inspection:
    """Show what is understood of a log, a mesh or a case.

    Parameters
    ----------
    file : Its path, or the paths of a log that is in several files.
    unit : Of a mesh's lengths. By default it is judged from the mesh's size, and a note says so.
    columns : For a log: a case, or a file with only its [log] table, to read it by.
    case_folder : For a mesh: where its starting case will be saved, which names it from there.
    """
    first, *more = files = [Path(f) for f in ([file] if isinstance(file, str | OsPath) else file)]
    kind = (
        "log"
        if more
        else "case"
        if first.suffix.lower() == ".toml"
        else "mesh"
        if is_mesh(first)
        else "log"
    )
    for option, given, wanted in (("unit", unit, "mesh"), ("columns", columns, "log")):
        if given and kind != wanted:
            raise InputError(f"{first}: is a {kind}, and {option} is for a {wanted}. Leave it out.")
    if kind == "mesh":
        from thermojax.inspection.mesh import inspect_mesh

        return inspect_mesh(first, unit, Path(case_folder))
    if kind == "case":
        from thermojax.inspection.case import inspect_case

        return inspect_case(first)
    from thermojax.inspection.log import inspect_log

    return inspect_log(tuple(files), columns)
