"""Temperature fields for ParaView. Host side."""

import hashlib
import re
from collections.abc import Mapping
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from thermojax.fem.mesh import Mesh
from thermojax.fem.vtu import write_vtu
from thermojax.runtime.errors import InputError
from thermojax.runtime.files import PathLike, atomic, remove, together

_FRAME = re.compile(r"[0-9a-f]{8}_\d{4,}\.vtu")


def check_field_path(path: PathLike) -> None:
    if Path(path).suffix not in (".vtu", ".pvd"):
        raise InputError(f"{path}: name a .vtu file (the last field) or a .pvd file (a series).")


def write_fields(path: PathLike, mesh: Mesh, fields: Mapping[float, np.ndarray]) -> None:
    """Write the last field as .vtu, or all as a .pvd series with its frames in a folder."""
    check_field_path(path)
    path = Path(path)
    if path.suffix == ".vtu":
        write_vtu(path, mesh, fields[max(fields)])
        return
    # Other fields get other names, so an earlier series stays whole until its index is replaced.
    digest = hashlib.sha256(np.ascontiguousarray(mesh.points))
    for field in fields.values():
        digest.update(np.ascontiguousarray(field))
    folder = path.with_name(f"{path.stem}_frames")
    names = [f"{digest.hexdigest()[:8]}_{number:04d}.vtu" for number in range(len(fields))]
    root = ElementTree.Element("VTKFile", type="Collection", version="0.1")
    collection = ElementTree.SubElement(root, "Collection")
    with together():
        for name, (time, field) in zip(names, fields.items(), strict=True):
            write_vtu(folder / name, mesh, field)
            file = f"{folder.name}/{name}"
            ElementTree.SubElement(collection, "DataSet", timestep=f"{time:.15g}", file=file)
        with atomic(path) as scratch:
            ElementTree.ElementTree(root).write(scratch, encoding="utf-8", xml_declaration=True)
        for stale in {file.name for file in folder.iterdir()} - set(names):
            if _FRAME.fullmatch(stale):
                remove(folder / stale)
