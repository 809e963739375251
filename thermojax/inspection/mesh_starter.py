"""A case to start from on a user's own mesh."""

import os
from pathlib import Path

import tomlkit

from thermojax.bearing.catalogue import STEEL
from thermojax.fem.assembly import load_vector
from thermojax.fem.mesh import OUTSIDE, WHOLE, Mesh
from thermojax.fem.touching import Touch

_FILM, _RISE_K = 25, 40


def mesh_case(mesh: Mesh, file: Path, unit: str, touches: list[Touch], folder: Path) -> str:
    try:
        file = (
            file if file.is_absolute() else Path(os.path.relpath(file.resolve(), folder.resolve()))
        )
    except ValueError:  # on another drive
        file = file.resolve()
    power = _FILM * _RISE_K * load_vector(mesh, mesh.region(OUTSIDE)).sum()
    lines = [
        "# A case to start from. Its material, heat and cooling are made up.",
        "# Keys without a unit suffix are SI. An input may be a log column's name, in quotes.",
        "",
        "[mesh]",
        f"file = {_quoted(file.as_posix())}",
        f"unit = {_quoted(unit)}",
    ]
    if mesh.dim == 2 and not (mesh.axisymmetric or mesh.thickness):
        lines.append(
            'geometry = "plane"  # one metre deep; or "axisymmetric", with x as the radius'
        )
    joinable = [t.names for t in touches if not t.overlap and len(set(t.names) - {None}) == 2]
    if len(joinable) < len(touches):
        lines.append("# It will not run until the parts that touch are fused, or you allow this:")
        lines.append('# touching = "insulated"')
    lines += ["", "[materials.steel]", f'regions = ["{WHOLE}"]  # each cell needs one material']
    lines += [f"{key} = {value}" for key, value in STEEL.items()]
    lines += ["", "[heat.source]", f'region = "{WHOLE}"  # a volume or a surface']
    lines += ['power = "power_W"', "", "[convection.air]", f'region = "{OUTSIDE}"']
    lines += [f"coefficient = {_FILM}", 'ambient_C = "ambient_C"']
    for number, pair in enumerate(joinable, start=1):
        names = ", ".join(_quoted(str(name)) for name in pair)
        lines += ["", f"[contact.joint_{number}]", f"regions = [{names}]", "coefficient = 5000"]
    lines += ["", "[sensors]  # { mean = REGION }, or { at_mm = POINT }"]
    lines += [f'mean_C = {{ mean = "{WHOLE}" }}', f'surface_C = {{ mean = "{OUTSIDE}" }}']
    lines += ["", "[duty]  # what runs when no log is given", "interval_s = 60"]
    lines.append(
        f"steps = [{{ duration_s = 3600, power_W = {float(f'{power:.1g}')!r}, ambient_C = 25 }}]"
    )
    return "\n".join(lines) + "\n"


def _quoted(text: str) -> str:
    return tomlkit.string(text).as_string()
