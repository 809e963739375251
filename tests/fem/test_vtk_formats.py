"""VTU and XDMF files. VTK 9.7.3 wrote those in vtk_9_7/: a cube of side 2, in 16 wedges."""

import zlib
from base64 import b64decode
from pathlib import Path
from xml.etree import ElementTree

import meshio
import numpy as np
import pytest
from boxes import box
from mesh_files import size, write_ascii_vtu

import thermojax as tj
from thermojax.fem import vtu
from thermojax.fem.prepare import prepared

DIRECTORY = Path(__file__).parent
CUBE = np.array([[x, y, z] for z in (0, 1) for y in (0, 1) for x in (0, 1)], float)


@pytest.mark.parametrize("path", sorted(DIRECTORY.glob("vtk_9_7/*.vtu")), ids=lambda p: p.stem)
def test_vtk_output_is_read_with_no_reversed_cell(path):
    mesh = tj.read_mesh(path)
    assert [size(mesh, name) for name in ("all", "mat_0", "all_faces")] == pytest.approx([8, 4, 24])
    assert not mesh.notes


@pytest.mark.parametrize(
    ("vtk_type", "nodes", "measure"),
    [(10, [0, 1, 2, 4], 1 / 6), (71, [0, 1, 2, 4], 1 / 6), (11, range(8), 1), (8, range(4), 1)],
    ids=["tetra", "lagrange", "voxel", "pixel"],
)
def test_vtu_version_2_with_a_string_in_field_data(tmp_path, vtk_type, nodes, measure):
    path = write_ascii_vtu(tmp_path / "a.vtu", CUBE, [list(nodes)], [vtk_type])
    title = '<FieldData><Array type="String" Name="Title" format="ascii">65 0</Array></FieldData>'
    path.write_text(path.read_text().replace('"1.0"', '"2.2"').replace("<Piece", f"{title}<Piece"))
    assert size(tj.read_mesh(path), "all") == pytest.approx(measure)


@pytest.mark.parametrize("kind", ["wedge", "wedge15", "wedge18"])
def test_written_wedges_have_vtks_orientation(tmp_path, kind):
    mesh = prepared(box(kind, [[0, 1]] * 3))
    vtu.write_vtu(tmp_path / "a.vtu", mesh, mesh.points[:, 0])
    arrays = {
        array.get("Name"): decode_array(array)
        for array in ElementTree.parse(tmp_path / "a.vtu").iter("DataArray")
    }
    corners = arrays["Points"].reshape(-1, 3)[arrays["connectivity"].reshape(2, -1)]
    # VTK 9.7's parametric coordinates put nodes 1, 2 and 3 on a right-handed frame at node 0.
    assert np.linalg.det(corners[:, 1:4] - corners[:, :1]) == pytest.approx([1e9, 1e9])


def decode_array(array):
    data = zlib.decompress(b64decode(array.text.partition("==")[2]))
    return np.frombuffer(data, array.get("type").lower())


@pytest.mark.parametrize("data_format", ["XML", "HDF", "Binary"])
def test_xdmf_with_mixed_cells_and_a_shell(tmp_path, data_format):
    points = np.vstack([CUBE, [[0, 0, 2], [5, 5, 5]]])
    cells = {
        "vertex": [[0]],
        "line": [[0, 1]],
        "hexahedron": [[0, 1, 3, 2, 4, 5, 7, 6]],
        "pyramid": [[4, 5, 7, 6, 8]],
        "triangle": [[0, 1, 9]],
        "quad": [[0, 1, 3, 2]],
    }
    grid = meshio.Mesh(points, cells, cell_data={"tag": [[number] for number in range(6)]})
    meshio.xdmf.write(tmp_path / "a.xdmf", grid, data_format=data_format)
    mesh = tj.read_mesh(tmp_path / "a.xdmf")
    sizes = [size(mesh, name) for name in ("tag_2", "tag_3", "tag_surface_5")]
    assert sizes == pytest.approx([1, 1 / 3, 1])
    assert "left out, with the regions 'tag_surface_4' (1)" in mesh.notes[0]
    vtu.write_vtu(tmp_path / "a.vtu", mesh, mesh.points[:, 0])
    assert meshio.vtu.read(tmp_path / "a.vtu").cells_dict.keys() == {"hexahedron", "pyramid"}


def test_another_vtk_data_set_is_named(tmp_path):
    (tmp_path / "a.vtp").write_text('<VTKFile type="PolyData"><PolyData/></VTKFile>')
    with pytest.raises(tj.InputError, match="is a VTK PolyData"):
        tj.read_mesh(tmp_path / "a.vtp")
