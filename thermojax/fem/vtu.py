"""Reading and writing VTK's XML unstructured grids. Host side.

VTK itself is a 600 MB install, and meshio neither reads its default output nor orients its wedges.
"""

import lzma
import zlib
from base64 import b64decode, b64encode
from itertools import starmap
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import SubElement

import numpy as np

from thermojax.fem.blocks import damage_refused, require_reading_memory
from thermojax.fem.elements import Element
from thermojax.fem.mesh import WHOLE, Mesh
from thermojax.fem.vtk_cells import VTK_TYPES, Grid, build_grid_mesh
from thermojax.runtime.errors import InputError
from thermojax.runtime.files import atomic, read_bytes
from thermojax.runtime.limits import MAX_NODES, require_at_most


def read_vtu(path: Path) -> Mesh:
    source = str(path)
    with damage_refused(source, SyntaxError, TypeError, OSError, zlib.error, lzma.LZMAError):
        file = _VtuFile(read_bytes(path), source)
        if len(pieces := file.root.findall("UnstructuredGrid/Piece")) != 1:
            found = f"in {len(pieces)} pieces" if pieces else f"a VTK {file.root.get('type')}"
            raise InputError(
                f"{source}: is {found}. Convert it to one unstructured grid, with Merge Blocks and "
                "Clean to Grid in ParaView, and save that as .vtu."
            )
        (piece,) = pieces
        point_count = int(piece.attrib["NumberOfPoints"])
        require_at_most(point_count, MAX_NODES, "nodes", source)
        (points,) = file.read_arrays(piece, "Points").values()
        cells = file.read_arrays(piece, "Cells")
        ends, connectivity = (cells[n].astype(int, copy=False) for n in ("offsets", "connectivity"))
        sizes = np.diff(ends, prepend=0)
        if not len(cells["types"]) == len(ends) == int(piece.attrib["NumberOfCells"]):
            raise ValueError("NumberOfCells differs from the number of cells")
        cell_arrays = file.read_arrays(piece, "CellData")
        grid = Grid(cells["types"], ends - sizes, sizes, connectivity, cell_arrays)
        return build_grid_mesh(source, points.reshape(point_count, -1), [grid])


class _VtuFile:
    def __init__(self, data: bytes, source: str) -> None:
        # Raw appended data is not valid XML, so it is split off at its leading underscore.
        xml, tag, rest = data.partition(b"<AppendedData")
        attributes, _, self.appended = rest.partition(b"_")
        self.root = ElementTree.fromstring(xml + b"</VTKFile>" if tag else xml)
        self.source, self.is_raw = source, b"raw" in attributes
        self.offsets = {int(array.attrib["offset"]) for array in self.root.findall(".//*[@offset]")}
        self.offsets.add(self.appended.rfind(b"</AppendedData"))

    def read_arrays(self, piece: ElementTree.Element, tag: str) -> dict[str, np.ndarray]:
        """Return the numeric arrays under `tag`, by name."""
        return {
            array.get("Name", ""): self._read_array(array)
            for array in piece.findall(f"{tag}/DataArray")
            if array.get("type") not in ("Bit", "String")
        }

    def _read_array(self, array: ElementTree.Element) -> np.ndarray:
        text, dtype = array.text or "", array.attrib["type"]
        if array.get("format", "ascii") == "ascii":
            return np.fromstring(text, float if "Float" in dtype else np.int64, sep=" ")
        if array.get("format") == "binary":
            data = _decode_base64(text.encode())
        else:
            start = int(array.attrib["offset"])
            data = self.appended[start : min(end for end in self.offsets if end > start)]
            data = data if self.is_raw else _decode_base64(data)
        return np.frombuffer(self._unpack_blocks(data), self._get_dtype(dtype))

    def _get_dtype(self, name: str) -> np.dtype:
        is_big_endian = self.root.get("byte_order") == "BigEndian"
        return np.dtype(name.lower()).newbyteorder(">" if is_big_endian else "<")

    def _unpack_blocks(self, data: bytes) -> bytes:
        """The header is a byte count or, if compressed: block count, size, last size, lengths."""
        dtype = self._get_dtype(self.root.get("header_type", "UInt32"))
        count = int(np.frombuffer(data, dtype, 1)[0])
        if not (compressor := self.root.get("compressor")):
            return data[dtype.itemsize : dtype.itemsize + count]
        _, size, last_size, *lengths = np.frombuffer(data, dtype, 3 + count).tolist()
        require_reading_memory(count * size, self.source)
        start, blocks = (3 + count) * dtype.itemsize, []
        for index, length in enumerate(lengths, start=1):
            block = data[start : (start := start + length)]
            blocks.append(_decompress(block, (index == count and last_size) or size, compressor))
        return b"".join(blocks)


def _decode_base64(text: bytes) -> bytes:
    """A header and its data may be encoded separately, which leaves padding between them."""
    chunks = text.translate(None, b" \t\r\n").split(b"=")
    return b"".join(b64decode(chunk + b"=" * (-len(chunk) % 4)) for chunk in chunks)


def _decompress(block: bytes, size: int, compressor: str) -> bytes:
    if compressor == "vtkLZ4DataCompressor":
        import pyarrow

        return pyarrow.decompress(block, size, "lz4_raw", asbytes=True)
    stream = lzma.LZMADecompressor() if "LZMA" in compressor else zlib.decompressobj()
    data = stream.decompress(block, size + 1)
    if len(data) != size or not stream.eof:
        raise ValueError(f"a compressed block does not hold its stated {size} bytes")
    return data


def write_vtu(path: Path, mesh: Mesh, temperature: np.ndarray) -> None:
    """Write in millimetres, with each cell's `part`: the index of its region in `mesh.volumes`."""
    cells = mesh.solid
    parts = {element: np.zeros(len(rows), np.int32) for element, rows in cells.items()}
    for index, name in enumerate((name for name in mesh.volumes if name != WHOLE), start=1):
        for element, rows in mesh.volumes[name].items():
            parts[element][rows] = index
    types, sizes, connectivity = map(
        np.hstack, zip(*starmap(_list_cells, cells.items()), strict=True)
    )
    sections = {
        "Points": {"Points": np.pad(1e3 * mesh.points, [(0, 0), (0, 3 - mesh.dim)])},
        "Cells": {"connectivity": connectivity, "offsets": sizes.cumsum(), "types": types},
        "PointData": {"temperature_C": np.asarray(temperature)},
        "CellData": {"part": np.hstack([*parts.values()])},
    }
    root = ElementTree.Element("VTKFile", type="UnstructuredGrid", version="1.0")
    root.attrib |= {"byte_order": "LittleEndian", "compressor": "vtkZLibDataCompressor"}
    counts = {"NumberOfPoints": str(len(mesh.points)), "NumberOfCells": str(len(types))}
    piece = SubElement(SubElement(root, "UnstructuredGrid"), "Piece", counts)
    for tag, arrays in sections.items():
        SubElement(piece, tag).extend([_encode_array(*item) for item in arrays.items()])
    with atomic(path) as scratch:
        ElementTree.ElementTree(root).write(scratch, encoding="utf-8", xml_declaration=True)


def _list_cells(element: Element, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return VTK's types, sizes and connectivity. A hexahedron with one top node is a pyramid."""
    is_pyramid = (element.name == "hexahedron") & (rows[:, 4:] == rows[:, -1:]).all(1)
    types = np.where(is_pyramid, VTK_TYPES["pyramid"][0], VTK_TYPES[element.name][0])
    sizes = np.where(is_pyramid, 5, element.size)
    connectivity = rows[:, element.vtk_order][np.arange(element.size) < sizes[:, None]]
    return types.astype(np.uint8), sizes, connectivity


def _encode_array(name: str, values: np.ndarray) -> ElementTree.Element:
    type_name = values.dtype.name.title().replace("Uint", "UInt")
    array = ElementTree.Element("DataArray", type=type_name, Name=name, format="binary")
    if values.ndim == 2:
        array.set("NumberOfComponents", str(values.shape[1]))
    block = zlib.compress(values.tobytes(), level=1)
    header = np.array([1, values.nbytes, values.nbytes, len(block)], "<u4").tobytes()
    array.text = (b64encode(header) + b64encode(block)).decode()
    return array
