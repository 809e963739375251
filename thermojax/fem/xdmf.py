"""Reading XDMF meshes, with their arrays inline, in HDF5 or in binary files. Host side."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from thermojax.fem.blocks import damage_refused, node_count, readable, require_reading_memory
from thermojax.fem.mesh import Mesh
from thermojax.fem.vtk_cells import VTK_TYPES, Grid, build_grid_mesh
from thermojax.runtime.errors import InputError, ThermojaxError
from thermojax.runtime.path_registry import register_input

_TOPOLOGIES = {  # a kind's code in a mixed topology, and its names
    "vertex": (1, "polyvertex"),
    "line": (2, "polyline"),
    "triangle": (4, "triangle"),
    "quad": (5, "quadrilateral"),
    "tetra": (6, "tetrahedron"),
    "pyramid": (7, "pyramid"),
    "wedge": (8, "wedge"),
    "hexahedron": (9, "hexahedron"),
    "line3": (34, "edge_3"),
    "quad9": (35, "quadrilateral_9", "quad_9"),
    "triangle6": (36, "triangle_6", "tri_6"),
    "quad8": (37, "quadrilateral_8", "quad_8"),
    "tetra10": (38, "tetrahedron_10", "tet_10"),
    "wedge15": (40, "wedge_15"),
    "wedge18": (41, "wedge_18"),
    "hexahedron20": (48, "hexahedron_20", "hex_20"),
    "hexahedron27": (50, "hexahedron_27", "hex_27"),
}
_KINDS = {key: kind for kind, keys in _TOPOLOGIES.items() for key in keys}


def read_xdmf(path: Path) -> Mesh:
    """FEniCS saves one grid for the cells, and one more on the same points for each set of tags."""
    with damage_refused(str(path), SyntaxError, TypeError, OSError):
        root = ElementTree.parse(path).getroot()
        geometries = {_get_text(geometry): geometry for geometry in root.iter("Geometry")}
        if len(geometries) != 1:
            raise InputError(
                f"{path}: has {len(geometries)} lists of points. Save one mesh, at one time."
            )
        (geometry,) = geometries.values()
        file = _XdmfFile(path, root)
        width = len(geometry.get("GeometryType", geometry.get("Type", "XYZ")).replace("_", ""))
        points = np.column_stack([file.read_item(item) for item in geometry.findall("DataItem")])
        grids = {  # of a time series, the first
            _get_text(topology): (topology, grid)
            for grid in root.findall(".//Grid")[::-1]
            for topology in grid.findall("Topology")
        }
        cells = [file.read_grid(topology, grid) for topology, grid in grids.values()]
        return build_grid_mesh(str(path), points.reshape(-1, width), cells)


def _get_text(element: ElementTree.Element) -> str:
    return "".join(element.itertext()).strip()


class _XdmfFile:
    def __init__(self, path: Path, root: ElementTree.Element) -> None:
        self.path, self.root = path, root

    def read_grid(self, topology: ElementTree.Element, grid: ElementTree.Element) -> Grid:
        values = self.read_item(topology[0]).astype(np.int64)
        name = topology.get("TopologyType", topology.get("Type", "")).lower()
        if name == "mixed":
            types, starts, sizes = np.array(list(self._split_mixed(values.tolist()))).T
        else:
            code, size = self._get_cell_type(name)
            starts = np.arange(0, len(values), size)
            types, sizes = np.full_like(starts, code), np.full_like(starts, size)
        cell_arrays = {
            attribute.attrib["Name"]: self.read_item(attribute[0])
            for attribute in grid.findall("Attribute[@Center='Cell']")
        }
        return Grid(types, starts, sizes, values - int(topology.get("BaseOffset", 0)), cell_arrays)

    def _split_mixed(self, values: list[int]) -> Iterator[tuple[int, int, int]]:
        """Yield each cell's type, start and size. A vertex or a line also states its size."""
        index = 0
        while index < len(values):
            code, size = self._get_cell_type(values[index])
            if size <= 2:
                size = max(values[index := index + 1], 0)
            yield code, index + 1, size
            index += 1 + size

    def _get_cell_type(self, key: int | str) -> tuple[int, int]:
        kind = readable(_KINDS.get(key, f"XDMF type {key}"), str(self.path))
        return VTK_TYPES[kind][0], node_count(kind)

    def read_item(self, item: ElementTree.Element) -> np.ndarray:
        """Return the values of a DataItem, flattened."""
        if reference := item.get("Reference"):
            xpath = _get_text(item) if reference == "XML" else reference
            item = self.root.findall(xpath.replace("/Xdmf", ".", 1))[0]
        shape = [int(length) for length in item.attrib["Dimensions"].split()]
        require_reading_memory(16 * np.prod(shape, dtype=float), str(self.path))
        text, storage = _get_text(item), item.get("Format", "XML")
        if len(item):
            raise InputError(
                f"{self.path}: has a DataItem of ItemType {item.get('ItemType')!r}, which is not "
                "supported. Save the mesh as .vtu."
            )
        if storage == "XML":
            return np.fromstring(text, sep=" ").reshape(shape).ravel()
        name, _, dataset = text.rpartition(":") if storage == "HDF" else (text, "", "")
        if not (file := self.path.parent / name).is_file():
            raise InputError(
                f"{self.path}: its numbers are in {name!r}, which is not beside it. Put it there."
            )
        register_input(file)
        if storage == "HDF":
            return _read_hdf5(file, dataset)
        kind = item.get("NumberType", item.get("DataType", "Float"))[0].lower()
        byte_order = ">" if item.get("Endian") == "Big" else "<"
        dtype = f"{byte_order}{kind}{item.get('Precision', 4)}"
        return np.fromfile(file, dtype, np.prod(shape), offset=int(item.get("Seek", 0)))


def _read_hdf5(path: Path, dataset: str) -> np.ndarray:
    try:
        import h5py
    except ImportError:
        raise ThermojaxError(
            f'{path}: XDMF needs h5py. Install thermojax with its "xdmf" extra.'
        ) from None
    with h5py.File(path) as file:
        return file[dataset][()].ravel()
