"""Writing small meshes in each format, without thermojax's own code."""

import meshio
import numpy as np
from helpers import STEEL

import thermojax as tj
from thermojax.fem.assembly import load_vector
from thermojax.fem.elements import BY_GMSH_TYPE

GMSH_TYPES = {element: number for number, element in BY_GMSH_TYPE.items()}
ABAQUS_TYPES = {
    "triangle": "DC2D3",
    "quad": "DC2D4",
    "tetra": "DC3D4",
    "wedge": "DC3D6",
    "hexahedron": "DC3D8",
}


def size(mesh, name):
    return load_vector(mesh, mesh.region(name)).sum()


def listed(rows, between):
    return [between.join(map(str, row)) for row in rows]


def write(path, points, element, rows, tags=None):
    """Linear cells of one kind, by the file's suffix. `tags` number the nodes where files may."""
    tags = np.arange(1, len(points) + 1) if tags is None else np.asarray(tags)
    points = np.pad(points, [(0, 0), (0, 3 - points.shape[1])])
    nodes = [[tag, *point] for tag, point in zip(tags.tolist(), points.tolist(), strict=True)]
    cells = list(enumerate(tags[rows].tolist(), start=1))
    if path.suffix == ".msh":
        lines = ["$MeshFormat", "2.2 0 8", "$EndMeshFormat", "$Nodes", len(nodes)]
        lines += [*listed(nodes, " "), "$EndNodes", "$Elements", len(cells)]
        lines += listed([[n, GMSH_TYPES[element], 2, 0, 1, *cell] for n, cell in cells], " ")
        path.write_text("\n".join(map(str, [*lines, "$EndElements", ""])))
    elif path.suffix == ".inp":
        lines = ["*Node", *listed(nodes, ", "), f"*Element, type={ABAQUS_TYPES[element.name]}"]
        path.write_text("\n".join([*lines, *listed([[n, *cell] for n, cell in cells], ", "), ""]))
    else:
        options = {"data_format": "XML"} if path.suffix == ".xdmf" else {}
        meshio.write(path, meshio.Mesh(points, [(element.name, rows)]), **options)
    return path


def write_ascii_vtu(path, points, cells, types, **cell_arrays):
    """`cells` lists each cell's nodes, and `types` its VTK type."""

    def format_arrays(vtk_type, **arrays):
        return "".join(
            f'<DataArray type="{vtk_type}" Name="{name}" format="ascii">'
            f"{' '.join(map(str, np.ravel(values)))}</DataArray>"
            for name, values in arrays.items()
        )

    topology = {"connectivity": np.hstack(cells), "offsets": np.cumsum([*map(len, cells)])}
    path.write_text(
        '<VTKFile type="UnstructuredGrid" version="1.0"><UnstructuredGrid>'
        f'<Piece NumberOfPoints="{len(points)}" NumberOfCells="{len(cells)}">'
        f"<Points>{format_arrays('Float64', Points=points)}</Points>"
        f"<Cells>{format_arrays('Int64', **topology, types=types)}</Cells>"
        f"<CellData>{format_arrays('Int64', **cell_arrays)}</CellData>"
        "</Piece></UnstructuredGrid></VTKFile>"
    )
    return path


def steady_between(file, hot, cold, unit="m", **mesh):
    """A solve with two surfaces held 100 K apart."""
    return tj.Model(
        mesh={"file": file, "unit": unit, **mesh},
        materials={"steel": STEEL},
        fixed={
            "hot": {"region": hot, "temperature_C": 100},
            "cold": {"region": cold, "temperature_C": 0},
        },
        sensors={"mean_C": {"mean": "all"}},
    ).steady()
