"""The one mesh reader. It reads numbers and names, and runs nothing. Host side."""

import re
from pathlib import Path

from thermojax.fem.abaqus.read import read_abaqus
from thermojax.fem.blocks import require_reading_memory
from thermojax.fem.mesh import Mesh
from thermojax.fem.msh import parse_mesh
from thermojax.fem.prepare import prepared
from thermojax.fem.vtu import read_vtu
from thermojax.fem.xdmf import read_xdmf
from thermojax.runtime.errors import InputError
from thermojax.runtime.files import PathLike, read_bytes
from thermojax.runtime.progress import progress
from thermojax.runtime.tracing import reject_tracers

_SUFFIXES = (".msh", ".inp", ".vtu", ".xdmf", ".xmf")
_HEAD_BYTES = 65536
_MEMORY_PER_FILE_BYTE = 3  # a lower bound
_ABAQUS_KEYWORD = rb"(?im)^(\xef\xbb\xbf)?[ \t]*\* *(head(ing)?|node?|part|incl\w*)\s*[,\r\n]"
_SIGNATURES = {  # several programs use .msh and .inp, so the contents decide
    rb"\$MeshFormat\s": lambda path: parse_mesh(read_bytes(path), str(path)),
    rb"<VTKFile\b": read_vtu,
    rb"<Xdmf\b": read_xdmf,
    _ABAQUS_KEYWORD: read_abaqus,
}
_CAD = "{} geometry, with no volume cells: mesh it first, with gmsh for example"
_FOREIGN_FORMATS = [  # description, suffixes, signature
    (_CAD.format("STEP"), "step stp", rb"\A\W*ISO-10303-21"),
    (_CAD.format("IGES"), "iges igs", rb"\A.{72}S[ 0]{6}1\s"),
    (_CAD.format("STL"), "stl", rb"\Asolid.*\s+facet normal"),
    (_CAD.format("Parasolid"), "x_t x_b", rb"\A\*\*ABCDEFGHIJ"),
    (_CAD.format("CAD"), "brep sat sldprt sldasm catpart ipt prt fcstd obj ply 3mf geo", None),
    ("an Ansys file", "cdb mechdb rst rth", rb"(?im)^(/PREP7|NBLOCK,|/COM, ?ANSYS)"),
    (
        "a Nastran deck",
        "bdf nas fem op2",
        rb"(?m)^(BEGIN BULK|CEND\s|GRID\*?[ ,]+\d+[ ,]+.*\nGRID)",
    ),
    ("an LS-DYNA deck", "k key dyn", rb"(?im)^\*(KEYWORD|ELEMENT_SOLID)\b"),
    ("a Fluent mesh", "cas", rb"\A\s*\((0 \"|[12] [\"23]|10 \()"),
    ("a MED mesh", "med rmed", None),
    ("a CGNS mesh", "cgns", None),
    ("an Exodus mesh", "e exo ex2", None),
    ("an I-deas universal file", "unv", rb"\A {4}-1\s+(151|164|2411)\s"),
    ("a COMSOL file", "mph mphtxt mphbin", None),
    ("a Medit mesh", "mesh meshb", rb"\A\s*MeshVersionFormatted"),
    ("a results or model database of Abaqus or CalculiX", "odb cae frd", None),
    ("in VTK's legacy or HDF format", "vtk vtkhdf", rb"\A# vtk DataFile"),
]
_CONTAINERS = {  # a log may be in one of these too
    rb"\s*\Z": "empty",
    rb"\x89HDF": "HDF5: name the .xdmf file that goes with it",
    rb"\xff\xfe|\xfe\xff": "UTF-16 text: save it as UTF-8",
    rb"\x1f\x8b|PK\x03\x04|\xfd7zXZ": "compressed: unpack it",
}


@progress("Reading the mesh")
@reject_tracers
def read_mesh(path: PathLike, *, scale: float = 1.0) -> Mesh:
    """Read a gmsh, Abaqus, VTU or XDMF mesh whose lengths times `scale` are metres."""
    return prepared(read_as_saved(path).scale_lengths(scale))


def read_as_saved(path: PathLike) -> Mesh:
    """In the file's length unit, before it is checked, repaired, or given default regions."""
    path, head = Path(path), read_bytes(path, _HEAD_BYTES)
    require_reading_memory(_MEMORY_PER_FILE_BYTE * path.stat().st_size, str(path))
    if not (description := _describe_foreign_format(head)):
        for signature, reader in _SIGNATURES.items():
            if re.search(signature, head):
                return reader(path)
        if head.lstrip().startswith(b"*"):  # a long comment precedes the first keyword
            return read_abaqus(path)
        containers = (text for pattern, text in _CONTAINERS.items() if re.match(pattern, head))
        description = _describe_foreign_suffix(path) or next(containers, None)
    raise InputError(
        f"{path}: is not a gmsh mesh, nor an Abaqus, VTU or XDMF one. "
        f"{f'It is {description}. ' if description else ''}Give a mesh in one of those formats."
    )


def is_mesh(path: Path) -> bool:
    """Whether a file is a mesh or CAD geometry, in a supported format or not."""
    head = read_bytes(path, _HEAD_BYTES)
    if path.suffix.lower() in _SUFFIXES or any(re.search(s, head) for s in _SIGNATURES):
        return True
    return bool(_describe_foreign_format(head) or _describe_foreign_suffix(path))


def _describe_foreign_format(head: bytes) -> str | None:
    matches = (
        text for text, _, pattern in _FOREIGN_FORMATS if pattern and re.search(pattern, head)
    )
    return next(matches, None)


def _describe_foreign_suffix(path: Path) -> str | None:
    suffix = path.suffix.lower().removeprefix(".")
    return next(
        (text for text, suffixes, _ in _FOREIGN_FORMATS if suffix in suffixes.split()), None
    )
