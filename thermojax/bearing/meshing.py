"""Bearing meshes: shipped with the package, cached, or made by gmsh. Host side."""

import hashlib
import json
import lzma
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from thermojax.bearing.outlines import Shape
from thermojax.fem.mesh import Mesh
from thermojax.fem.msh import parse_mesh
from thermojax.runtime.errors import InputError, ThermojaxError
from thermojax.runtime.files import atomic, cache_folder

SHIPPED = Path(__file__).with_name("meshes")
_MESHER_VERSION = 1  # raise it when mesher.py would make another mesh from the same recipe
_SYSTEM_PACKAGES = "libglu1-mesa libgl1 libxrender1 libxcursor1 libxft2 libxinerama1 libgomp1"


def bearing_mesh(geometry: Shape, refinement: float, axisymmetric: bool) -> tuple[Mesh, bytes]:
    """The mesh, and the same as a gmsh file in millimetres."""
    recipe = geometry.recipe(refinement, axisymmetric)
    name = file_name(recipe)

    def parsed(data: bytes) -> tuple[Mesh, bytes]:
        return replace(
            parse_mesh(data, "the bearing's mesh", 1e-3), axisymmetric=axisymmetric
        ), data

    if (shipped := SHIPPED / f"{name}.xz").exists():
        return parsed(lzma.decompress(shipped.read_bytes()))
    cached = cache_folder("meshes") / name
    with suppress(OSError, InputError):  # absent or damaged: make it again
        return parsed(cached.read_bytes())
    data = run_gmsh(recipe)
    with suppress(InputError), atomic(cached) as scratch:  # a read-only home only costs time
        scratch.write_bytes(data)
    return parsed(data)


def file_name(recipe: dict[str, Any]) -> str:
    # Rounded, so that the last bit of a sine does not depend on the platform.
    plain = json.loads(json.dumps(recipe), parse_float=lambda text: round(float(text), 6) + 0.0)
    digest = hashlib.sha256(json.dumps([_MESHER_VERSION, plain]).encode())
    return f"{digest.hexdigest()[:20]}.msh"


def run_gmsh(recipe: dict[str, Any]) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "bearing.msh"
        command = [sys.executable, "-P", str(Path(__file__).with_name("mesher.py")), str(path)]
        done = subprocess.run(command, input=json.dumps(recipe), capture_output=True, text=True)
        if done.returncode == 0:
            return path.read_bytes()
    reason = (done.stderr.strip().splitlines() or [f"exit status {done.returncode}"])[-1]
    if "import gmsh" in done.stderr:
        raise ThermojaxError(
            f"gmsh cannot start ({reason}). Its wheel needs system libraries; on Debian or "
            f"Ubuntu: apt-get install {_SYSTEM_PACKAGES}"
        )
    raise InputError(f"gmsh cannot mesh this bearing ({reason}). Check its dimensions.")
