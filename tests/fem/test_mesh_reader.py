"""Mesh files of every format, as other programs save them, and damaged."""

import re
from contextlib import contextmanager, suppress

import meshio
import numpy as np
import pytest
from boxes import box
from conftest import ROOT
from helpers import STEEL
from hypothesis import given, settings
from hypothesis import strategies as st
from mesh_files import ABAQUS_TYPES, size, steady_between, write, write_ascii_vtu

import thermojax as tj
from thermojax.fem.assembly import require_sound, reversed_cells, solid_matrices
from thermojax.fem.elements import BY_NAME
from thermojax.fem.export import write_fields
from thermojax.fem.msh import parse_mesh
from thermojax.fem.read import read_mesh
from thermojax.fem.touching import touches

SMALL = ROOT / "meshes" / "reference_small.msh"
SUFFIXES = [".msh", ".inp", ".vtu", ".xdmf"]
EDGES = [0, 0.3, 1], [0, 0.6, 2], [0, 1, 3]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("meshes")


def grid(kind):
    mesh = box(kind, EDGES[: BY_NAME[kind].dim])
    return mesh.points.copy(), BY_NAME[kind], mesh.cells[BY_NAME[kind]].copy()


@contextmanager
def session(gmsh, options):
    gmsh.initialize(readConfigFiles=False, interruptible=False)
    try:
        for name, value in ({"General.Terminal": 0} | options).items():
            gmsh.option.setNumber(name, value)
        yield gmsh.model
    finally:
        gmsh.finalize()


@pytest.mark.parametrize("version", [2.2, 4.1, 4.2])
@pytest.mark.parametrize("binary", [0, 1])
def test_every_gmsh_format_with_overlapping_groups(gmsh, tmp_path, version, binary):
    options = {"MshFileVersion": version, "Binary": binary, "SaveAll": version > 4}
    with session(gmsh, {f"Mesh.{name}": value for name, value in options.items()}) as model:
        model.occ.addBox(0, 0, 0, 1, 2, 3)
        model.occ.addPoint(9, 9, 9)
        on_face, inside = model.occ.addPoint(0, 1, 1), model.occ.addPoint(0.5, 1, 1)
        model.occ.synchronize()
        model.mesh.embed(0, [on_face], 2, 1)
        model.mesh.embed(0, [inside], 3, 1)
        groups = (3, [1], "a"), (3, [1], "b"), (2, [1], "end"), (2, [1, 2], "both ends")
        for dim, tags, name in groups:
            model.addPhysicalGroup(dim, tags, name=name)
        model.addPhysicalGroup(2, [6], tag=77)
        model.mesh.generate(3)
        model.mesh.createEdges()  # which 4.2 saves too
        model.mesh.createFaces()
        gmsh.write(str(tmp_path / "box.msh"))
    mesh = read_mesh(tmp_path / "box.msh")
    names = "all", ["a", "b"], "end", "both ends", ["end", "both ends"], "surface_77", "all_faces"
    assert [size(mesh, name) for name in names] == pytest.approx([6, 6, 6, 12, 12, 2, 22])
    assert mesh.points.max() == 3


@pytest.mark.parametrize(
    ("order", "incomplete", "suffixes"),
    [(1, 0, ".msh .inp .vtk"), (2, 1, ".msh .inp .vtk"), (2, 0, ".msh .vtk")],
)
@pytest.mark.parametrize("kind", ["tetra", "wedge", "hexahedron"])
def test_each_elements_nodes_are_where_gmsh_puts_them(
    gmsh, tmp_path, kind, order, incomplete, suffixes
):
    options = {"ElementOrder": order, "SecondOrderIncomplete": incomplete, "MeshSizeMin": 1}
    options |= {"RecombineAll": kind == "hexahedron", "SaveGroupsOfNodes": 1}
    with session(gmsh, {f"Mesh.{name}": value for name, value in options.items()}) as model:
        base = model.occ.addRectangle(0, 0, 0, 1, 2)
        model.occ.extrude([(2, base)], 0, 0, 3, [2], recombine=kind != "tetra")
        model.occ.synchronize()
        if kind == "hexahedron":
            for _, curve in model.getBoundary([(2, base)], oriented=False):
                model.mesh.setTransfiniteCurve(curve, 3)
            model.mesh.setTransfiniteSurface(base)
        model.addPhysicalGroup(3, [1], name="part")
        model.addPhysicalGroup(2, [base], name="base")
        model.mesh.generate(3)
        for suffix in suffixes.split():
            gmsh.write(str(tmp_path / f"box{suffix}"))
    convert_legacy_vtk(tmp_path / "box.vtk", tmp_path / "box.vtu")
    for suffix in suffixes.replace("vtk", "vtu").split():
        mesh = read_mesh(tmp_path / f"box{suffix}")
        ((element, rows),) = mesh.solid.items()
        assert element.name.startswith(kind)
        assert element.order == order
        straight = BY_NAME[kind].shapes(element.nodes) @ mesh.points[rows[:, : element.corners]]
        assert mesh.points[rows] == pytest.approx(straight, abs=1e-9)
        base = "CellEntityIds_surface_2" if suffix == ".vtu" else "base"
        assert [size(mesh, n) for n in ("all", base, "all_faces")] == pytest.approx([6, 2, 22])


def convert_legacy_vtk(source, target):
    """From gmsh's text output, with its node order untouched."""
    sections = re.split(
        r"\n(?:POINTS|CELLS|CELL_TYPES|CELL_DATA.*\n.*\nLOOKUP).*\n", source.read_text()
    )
    points, cells, types, tags = (
        [line.split() for line in text.strip().splitlines()] for text in sections[1:]
    )
    write_ascii_vtu(target, points, [cell[1:] for cell in cells], types, CellEntityIds=tags)


def test_pyramids_join_bricks_to_tetrahedra(gmsh, tmp_path):
    with session(gmsh, {"Mesh.MeshSizeMin": 0.5, "Mesh.MeshSizeMax": 0.5}) as model:
        model.occ.addBox(0, 0, 0, 1, 1, 1)
        model.occ.synchronize()
        model.mesh.setRecombine(2, 2)
        model.occ.extrude([(2, 2)], 1, 0, 0, [2], recombine=True)
        model.occ.synchronize()
        model.mesh.setRecombine(2, 2)
        model.mesh.generate(3)
        assert {4, 5, 7} <= set(model.mesh.getElementTypes())
        gmsh.write(str(tmp_path / "bar.msh"))
    result = steady_between(tmp_path / "bar.msh", "x_min", "x_max")
    assert size(result.mesh, "all_faces") == pytest.approx(10)
    assert result.fields[0] == pytest.approx(100 - 50 * result.mesh.points[:, 0], abs=0.03)


@pytest.mark.parametrize(
    ("name", "nodes", "cells", "sizes"),
    [
        ("box_tet4_v22_ascii.msh", 358, [1105], {"all": 1}),
        ("cuubat_tet4_v41_ascii.msh", 419, [1391], {"all": 2, "interface": 1}),
        ("tet10_groups_v41.msh", None, [1453], {"all": 2}),
        ("periodic_v22_binary.msh", None, [364], {"all": 1}),
        ("mixedtriquad_v41_ascii.msh", None, [16, 36], {}),
        ("hybrid_hexwedge.msh", None, [18, 84], {}),
        ("abaqus_3d_independent.inp", 176, [90], {}),
        ("abaqus_twoinstances.inp", 352, [180], {}),
    ],
)
def test_other_peoples_meshes_open_and_solve(shared, name, nodes, cells, sizes):
    mesh = read_mesh(file := shared / "meshes" / name)
    assert sorted(map(len, mesh.solid.values())) == cells
    assert nodes in (None, len(mesh.points))
    assert {region: size(mesh, region) for region in sizes} == pytest.approx(sizes)
    if "tet10" in name:
        assert [len(rows) for rows in mesh.region("extra").values()] == [136]
    case = {
        "mesh": {"file": file, "unit": "mm", "geometry": "plane" if mesh.dim == 2 else None},
        "materials": {"steel": STEEL},
        "heat": {"inside": {"region": "all", "power": 2}},
        "convection": {"air": {"region": "all_faces", "coefficient": 50, "ambient_C": 0}},
        "sensors": {"skin_C": {"mean": "all_faces"}},
    }
    if "twoinstances" in name:  # they are in the same place
        with pytest.raises(tj.InputError, match=r"Part-1-[12]' and 'Part-1-[12]' overlap"):
            tj.Model(case)
        case["mesh"]["touching"] = "insulated"
    result = tj.Model(case).steady()
    assert result["skin_C"][0] == pytest.approx(2 / 50 / size(result.mesh, "all_faces"), abs=0.03)


def test_a_fluent_mesh_is_named(shared):
    with pytest.raises(tj.InputError, match=r"is not a gmsh mesh.* It is a Fluent mesh"):
        read_mesh(shared / "meshes" / "fluent_hex.msh")


@pytest.mark.parametrize(
    ("name", "data", "expected"),
    [
        ("part.step", None, "STEP geometry.*mesh it"),
        ("part.cdb", None, "Ansys"),
        ("part.bdf", None, "Nastran"),
        ("part.med", b"\x89HDF\r\n", "MED"),
        ("part.dat", b"GRID    1       0.\nGRID    2       1.\n", "Nastran"),
        ("part.inp", b"/PREP7\nET,1,70\n", "Ansys"),
        ("part.txt", b"*KEYWORD\n*NODE\n1,0,0,0\n", "LS-DYNA"),
        ("part.x_t", b"**ABCDEFGHIJKLMNOPQRSTUVWXYZ\n", "Parasolid"),
        ("PART.STL", bytes(84), "STL geometry"),
        ("part.unv", b"    -1\n  2411\n", "I-deas"),
    ],
)
def test_a_foreign_format_is_named(tmp_path, name, data, expected):
    (tmp_path / name).write_bytes(data or (ROOT / "tests/fem/cases" / name).read_bytes())
    for call in (tj.inspect, read_mesh):
        with pytest.raises(tj.InputError, match=f"gmsh mesh, nor an Abaqus, VTU.*{expected}"):
            call(tmp_path / name)


@pytest.mark.parametrize(
    ("version", "node_sections", "element_sections"),
    [
        (
            4.1,
            ["1 4 1 4;3 1 0 4;1;2;3;4;0 0 0;1 0 0;0 1 0;0 0 1", "1 1 5 5;3 1 0 1;5;1 1 1"],
            ["1 1 1 1;3 1 4 1;1 1 2 3 4", "1 1 2 2;3 1 4 1;2 2 3 4 5"],
        ),
        (
            2.2,
            ["4;1 0 0 0;2 1 0 0;3 0 1 0;4 0 0 1", "1;5 1 1 1"],
            ["1;1 4 2 0 1 1 2 3 4", "1;2 4 2 0 1 2 3 4 5"],
        ),
    ],
)
def test_gmsh_sections_may_repeat(version, node_sections, element_sections):
    text = f"$MeshFormat;{version} 0 8;$EndMeshFormat;"
    for nodes, elements in zip(node_sections, element_sections, strict=True):
        text += f"$Nodes;{nodes};$EndNodes;$Elements;{elements};$EndElements;"
    mesh = parse_mesh(text.replace(";", "\n").encode(), "a.msh")
    assert size(mesh, "all") == pytest.approx(1 / 6 + 1 / 3)


def test_no_script_is_run(tmp_path):
    script = f'Printf("ran") > "{tmp_path / "ran"}";\n'
    (tmp_path / "script.msh").write_text(script)
    (tmp_path / "real.msh").write_bytes(SMALL.read_bytes())
    (tmp_path / "real.msh.opt").write_text(script)
    with pytest.raises(tj.InputError, match="is not a gmsh mesh"):
        read_mesh(tmp_path / "script.msh")
    model = tj.Model(ROOT / "benchmarks/reference/case.toml", mesh=tmp_path / "real.msh")
    assert len(model.mesh.points) == 4340
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("suffix", SUFFIXES)
@settings(max_examples=20)
@given(st.sampled_from(list(ABAQUS_TYPES)), st.integers(0, 2**32))
def test_numbering_spare_nodes_reversed_and_repeated_cells_change_nothing(
    folder, suffix, kind, seed
):
    random, (points, element, rows) = np.random.default_rng(seed), grid(kind)
    count, volume = len(points), {2: 2, 3: 6}[element.dim]
    points = np.vstack([points, random.normal(size=(random.integers(3), element.dim))])
    order = random.permutation(len(points))
    rows = np.vstack([rows, rows[: random.integers(3)]])
    rows = np.where(random.random((len(rows), 1)) < 0.5, rows, rows[:, element.mirror])
    tags = 1 + random.choice(10 ** random.integers(2, 9), len(points), replace=False)
    rows = order.argsort()[random.permutation(rows)]
    mesh = read_mesh(write(folder / f"a{suffix}", points[order], element, rows, tags))
    slope = random.normal(size=element.dim)
    field, (mass, stiffness) = mesh.points @ slope, solid_matrices(mesh, mesh.solid)
    assert len(mesh.points) == count
    assert not reversed_cells(mesh, element, mesh.cells[element]).any()
    assert [mass.sum(), size(mesh, "x_max")] == pytest.approx([volume, volume])
    assert field @ stiffness @ field == pytest.approx(volume * slope @ slope)
    assert not list(touches(mesh))


@settings(max_examples=80)
@given(st.sampled_from(list(ABAQUS_TYPES)), st.tuples(*[st.floats(-1.5, 1.5)] * 3))
def test_a_moved_node_leaves_the_volume_or_is_found_tangled(folder, kind, shift):
    points, element, rows = grid(kind)
    middle = np.abs(points - [0.3, 0.6, 1][: element.dim]).sum(1).argmin()
    points[middle] += shift[: element.dim]
    try:
        mesh = read_mesh(write(folder / "moved.msh", points, element, rows))
        require_sound(mesh)
    except tj.InputError as error:
        assert "flat or tangled" in str(error)
        assert np.abs(shift).max() > 0.1
    else:
        assert size(mesh, "all") == pytest.approx({2: 2, 3: 6}[element.dim])


def test_a_tangle_is_located(tmp_path):
    mesh = box("tetra", [np.arange(6) * 1e-3] * 3)
    points = mesh.points.copy()
    points[np.abs(points - 1e-3).sum(1).argmin()] += [1.4e-3, 0.1e-3, 0.2e-3]
    ((element, rows),) = mesh.solid.items()
    with pytest.raises(tj.InputError, match=r"near \([12][.\d]*, [012][.\d]*, [012].* tangled"):
        read_mesh(write(tmp_path / "tangled.msh", points, element, rows))


@given(st.integers(0, SMALL.stat().st_size - 30), st.integers(0, 5000))
def test_a_gmsh_file_with_a_piece_missing_is_refused(start, length):
    data = SMALL.read_bytes()
    with pytest.raises(tj.InputError, match=r"^cut\.msh: "):
        parse_mesh(data[:start] + data[start + length : -20], "cut.msh", 1)


SAMPLES = {
    ".binary.msh": SMALL,
    ".deck.inp": ROOT / "tests/fem/two_blocks.inp",
    ".raw.vtu": ROOT / "tests/fem/vtk_9_7/wedge_raw_lz4_big_endian.vtu",
}
JUNK = st.sampled_from([b"", b"-", b"0", b"99999999999", b"1e400", b"nan", b"\n", b",", b"\xff"])


@pytest.mark.parametrize("suffix", [*SUFFIXES, *SAMPLES])
@settings(max_examples=50)
@given(st.floats(0, 1), st.integers(0, 12), JUNK | st.binary(max_size=4))
def test_damage_gives_a_mesh_or_a_message(folder, suffix, where, length, junk):
    data = (SAMPLES.get(suffix) or write(folder / f"b{suffix}", *grid("wedge"))).read_bytes()
    start = int(where**3 * len(data) if suffix == ".binary.msh" else where * len(data))
    (path := folder / f"damaged{suffix}").write_bytes(data[:start] + junk + data[start + length :])
    with suppress(tj.InputError):
        mesh = read_mesh(path)
        require_sound(mesh)
        assert size(mesh, "all") > 0


def test_cell_arrays_number_regions_and_our_own_fields_read_back(tmp_path):
    mesh = box("wedge15", EDGES, volumes={"low": lambda x, y, z: z < 1})
    write_fields(tmp_path / "field.vtu", mesh, {0: mesh.points[:, 0]})
    again = read_mesh(tmp_path / "field.vtu", scale=1e-3)
    assert [size(again, "part_1"), size(again, "part_0")] == pytest.approx([2, 4])


def test_xdmf_with_its_tags_in_a_second_grid(tmp_path):
    import h5py

    with h5py.File(tmp_path / "square.h5", "w") as file:
        file["points"] = [[0.0, 0], [1, 0], [1, 2], [0, 2]]
        file["cells"], file["edges"], file["tags"] = [[0, 1, 2], [0, 2, 3]], [[1, 2]], [[7]]

    def item(name, shape):
        return f'<DataItem Dimensions="{shape}" Format="HDF">square.h5:/{name}</DataItem>'

    (path := tmp_path / "square.xdmf").write_text(
        f"""<Xdmf Version="3.0" xmlns:xi="https://www.w3.org/2001/XInclude"><Domain>
        <Grid Name="mesh"><Topology TopologyType="Triangle">{item("cells", "2 3")}</Topology>
        <Geometry GeometryType="XY">{item("points", "4 2")}</Geometry></Grid>
        <Grid Name="facets"><xi:include xpointer="xpointer(/Xdmf/Domain/Grid/Geometry)"/>
        <Topology TopologyType="PolyLine" NodesPerElement="2">{item("edges", "1 2")}</Topology>
        <Attribute Name="tags" Center="Cell">{item("tags", "1 1")}</Attribute></Grid>
        </Domain></Xdmf>"""
    )
    mesh = read_mesh(path)
    assert [size(mesh, "all"), size(mesh, "tags_surface_7")] == pytest.approx([2, 2])
    (tmp_path / "square.h5").unlink()
    with pytest.raises(tj.InputError, match=r"'square\.h5', which is not beside it"):
        read_mesh(path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("</Piece>", '</Piece><Piece NumberOfPoints="0"></Piece>', "is in 2 pieces"),
        ('NumberOfPoints="27"', 'NumberOfPoints="27000000"', "the limit is 20,000,000"),
        ("\n13\n13\n\n", "\n13\n2\n\n", "not supported"),
    ],
)
def test_a_vtu_file_that_would_lose_cells_is_refused(tmp_path, old, new, message):
    points, _, rows = grid("wedge")
    meshio.vtu.write(path := tmp_path / "a.vtu", meshio.Mesh(points, [("wedge", rows)]), False)
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(tj.InputError, match=message):
        read_mesh(path)


def test_a_size_that_suggests_another_unit_is_questioned(tmp_path):
    points, element, rows = grid("hexahedron")
    in_mm = write(tmp_path / "mm.msh", 20 * points, element, rows)
    in_m = write(tmp_path / "m.msh", 0.02 * points, element, rows)
    with pytest.raises(tj.InputError, match=r"would be 60 m across\. State mesh\.unit"):
        steady_between(in_mm, "x_min", "x_max", unit=None)
    for file, unit, doubted in [(in_mm, "m", 1), (in_m, "mm", 1), (in_mm, "mm", 0), (in_m, "m", 0)]:
        notes = steady_between(file, "x_min", "x_max", unit).mesh.notes
        assert sum(f"Is mesh.unit really {unit!r}?" in note for note in notes) == doubted
