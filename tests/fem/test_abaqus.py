import re

import numpy as np
import pytest
from conftest import ROOT
from mesh_files import size, steady_between

import thermojax as tj
from thermojax.fem.read import read_mesh
from thermojax.fem.refine import refined

CASES = ROOT / "tests" / "fem" / "cases"
DECK = (ROOT / "tests" / "fem" / "two_blocks.inp").read_text()
VOLUMES = {"all": 4, "A": 2, "B 2": 2, "A.Body": 2, "Body": 4, "material.Steel": 4, "Both": 2}
SURFACES = {"A.Base": 1, "Base": 2, "A.Middle": 1, "Top": 2, "Ends": 2, "Skin": 5}


def read(folder, text, encoding="utf-8"):
    (folder / "model.inp").write_bytes(text.encode(encoding))
    return read_mesh(folder / "model.inp")


def centre(mesh, name):
    return mesh.points[mesh.nodes_of(mesh.region(name))].mean(0)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (DECK, "utf-8"),
        (DECK.replace("\n", "\r\n"), "utf-8-sig"),
        (DECK.replace("bricks", "bricks at 20 °C").replace(", ", ",\t"), "cp1252"),
        (DECK.replace("*Element, type", "*ELEMENT,\n TYPE").replace("\n*", "\n\n*"), "utf-8"),
        (re.sub(r"(?i)(\*(?!end|solid)[a-z]{4}|, [a-z]{3})[a-z]*(?=[,=\n])", r"\1", DECK), "utf-8"),
    ],
    ids=["plain", "windows", "tabs", "continued", "abbreviated"],
)
def test_instances_sets_and_surfaces(tmp_path, text, encoding):
    mesh = read(tmp_path, text, encoding)
    assert len(mesh.points) == 24
    assert {name: size(mesh, name) for name in VOLUMES | SURFACES} == pytest.approx(
        VOLUMES | SURFACES
    )
    assert not mesh.surfaces.keys() & VOLUMES
    assert "_Top_S2" not in mesh.volumes
    assert centre(mesh, "Top") == pytest.approx([4.5, 1, 1])  # shifted, and then turned
    assert centre(mesh, "Ends") == pytest.approx([1, 0.5, 0.5])
    assert "no whole face are not regions: 'Probe'" in mesh.notes[0]


@pytest.mark.parametrize(
    ("kind", "nodes", "faces"),
    [  # From the element library of the Abaqus manual.
        ("DC3D4", "000 100 010 001", "123 142 243 341"),
        ("DC3D5", "000 200 220 020 111", "1234 152 253 354 451"),
        ("DC3D6", "000 100 010 001 101 011", "123 465 1452 2563 3641"),
        ("DC3D8", "000 100 110 010 001 101 111 011", "1234 5876 1562 2673 3784 4851"),
        ("DCAX3", "10 20 11", "12 23 31"),
        ("DC2D4", "00 10 11 01", "12 23 34 41"),
    ],
)
def test_face_numbers(tmp_path, kind, nodes, faces):
    points = np.array([list(node) for node in nodes.split()], int)
    lines = ["*Node", *(",".join(map(str, [n, *p])) for n, p in enumerate(points, start=1))]
    lines += [f"*Element, type={kind}", ",".join(map(str, [1, *range(1, len(points) + 1)]))]
    lines += [f"*Surface, name=S{n}\n1, S{n}" for n in range(1, len(faces.split()) + 1)]
    mesh = read(tmp_path, "\n".join(lines))
    assert mesh.axisymmetric == ("AX" in kind)
    for number, face in enumerate(faces.split(), start=1):
        corners = points[[int(node) - 1 for node in face]]
        assert centre(mesh, f"S{number}") == pytest.approx(corners.mean(0))


def test_a_name_in_windows_text(tmp_path):
    assert "Gehäuse" in read(tmp_path, DECK.replace("Both", "Gehäuse"), "cp1252").volumes


def test_an_axisymmetric_tube_between_two_node_sets(tmp_path):
    radii = np.linspace(1, 2, 21)
    nodes = [f"{100 * z + n + 1}, {r}, {z}" for z in (0, 1) for n, r in enumerate(radii)]
    (tmp_path / "nodes.inp").write_text("\n".join(nodes))
    (tmp_path / "sets.inp").write_text("*Nset, nset=bore\n1, 101\n*Nset, nset=rim\n21, 121")
    lines = ["*Node, input=nodes.inp", "*Element, type=DCAX4"]
    lines += [f"{n}, {n}, {n + 1}, {n + 101}, {n + 100}" for n in range(1, 21)]
    (tmp_path / "tube.inp").write_text("\n".join([*lines, "*Include, input=sets.inp"]))
    heat = steady_between(tmp_path / "tube.inp", "bore", "rim").heat["power_W"]
    assert heat["fixed.hot"] == pytest.approx(2 * np.pi * 40 * 100 / np.log(2), rel=1e-3)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("DC3D8", "COH3D8", r"not supported \(COH3D8\)"),
        ("*Elset, elset=Tip", "*Ngen\n1, 3\n*Elset, elset=Tip", r"with \*NGEN"),
        ("*Node\n", "*System\n1., 0., 0.\n*Node\n", r"with \*SYSTEM"),
        ("*Node\n", "*Include, input=model.inp\n*Node\n", "go on without end"),
        ("*Node\n", "*Include, input=lost.inp\n*Node\n", r"lost\.inp, which is not there"),
        ("2, 1., 0., 0.", "1, 1., 0., 0.", "node 1 is defined twice"),
        ("15, 14\n", "15, 17\n", "node 17 is used but not defined"),
        ("A.Tip, S4", "A.Top, S4", "the set 'A.Top' is used but not defined"),
        ("A.Tip, S4", "A.Tip, S7", "has no face S7"),
        (DECK[DECK.index("*Nset, nset=Probe") :], "", r"\*Assembly has no end"),
        ("*Node\n", "*Node, sys=S\n", r"with \*NODE, SYSTEM=S"),
        ("*Elset, elset=Tip", "*Ng\n1, 3\n*Elset, elset=Tip", r"with \*NGEN"),
        ("*Element,", "*El,", "EL may stand for ELCOPY or ELEMENT"),
        ("*Element,", "*Elemnet,", r"DC3D8 elements under the unknown keyword \*ELEMNET"),
    ],
    ids=range(14),
)
def test_what_would_be_misread_is_refused(tmp_path, old, new, message):
    with pytest.raises(tj.InputError, match=message):
        read(tmp_path, DECK.replace(old, new, 1))


@pytest.mark.parametrize(
    ("name", "expected_C", "note"),
    [  # Each by one-dimensional thermal resistances.
        ("abbrev_gen", 35, None),
        ("abbrev_elem", 60, None),
        ("abbrev_sys_c", 60, None),
        ("section_thickness", 60, None),
        ("two_thicknesses", 40, None),
        ("plane_beside_axisymmetric", 60.44, None),
        ("set_in_step", 60, None),
        ("shell_fin", 60, "off the volume were left out, with the regions 'FIN'"),
        ("network_elements", 60, "elements of type D were left out"),
        ("film_dflux_faces", 70, "loaded faces"),
        ("wedges", 30, None),
    ],
)
def test_deck_gives_the_exact_steady_temperature(name, expected_C, note):
    result = tj.Model(CASES / f"{name}.toml").steady()
    assert result.temperatures.iloc[0, -1] == pytest.approx(expected_C, abs=0.01)
    assert note in " ".join(result.notes) if note else not result.notes


def read_edited_case(directory, name, old, new):
    text = (CASES / f"{name}.inp").read_text()
    assert old in text
    return read(directory, text.replace(old, new))


def test_plane_elements_are_not_revolved_unless_gmsh_may_have_named_them(tmp_path):
    case = CASES / "plane_as_axisymmetric.toml"
    with pytest.raises(tj.InputError, match=r"has plane elements \(DC2D4\)"):
        tj.Model(case)
    text = case.with_suffix(".inp").read_text().replace("DC2D4", "CPS4")
    (tmp_path / "thick.inp").write_text(text)
    with pytest.raises(tj.InputError, match=r"has plane elements \(CPS4\)"):
        tj.Model(case, mesh=tmp_path / "thick.inp")
    (tmp_path / "gmsh.inp").write_text(text.partition("*SOLID")[0])
    mesh = tj.Model(case, mesh=tmp_path / "gmsh.inp").mesh
    assert size(mesh, "all") == pytest.approx(np.pi * (0.06**2 - 0.02**2) * 0.01)


@pytest.mark.parametrize(
    ("old", "new"),
    [("DC2D4", "DC2D4"), ("SOLID SECTION", "SHELL SECT"), ("2.5", "25d-1, 5"), ("DC2D4", "DS4")],
)
def test_thickness_scales_cells_and_edges_and_survives_refinement(tmp_path, old, new):
    mesh = read_edited_case(tmp_path, "two_thicknesses", old, new)
    expected = {"THICK": 2000, "THIN": 500, "x_min": 100, "x_max": 25, "y_min": 250}
    for each in (mesh, refined(mesh)):
        assert {name: size(each, name) for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("two_thicknesses", "2.5", ",", "plane DC2D4 elements with no thickness"),
        ("plane_beside_axisymmetric", "STEEL\n2.", "STEEL", "plane DC2D4 elements with no thick"),
        ("two_thicknesses", "2.5", "-2.5", "has the thickness -2.5"),
        ("two_thicknesses", "MATERIAL=STEEL", "COMPOSITE", "DC2D4 elements has COMPOSITE"),
    ],
)
def test_an_unknown_thickness_is_refused(tmp_path, name, old, new, message):
    with pytest.raises(tj.InputError, match=message):
        read_edited_case(tmp_path, name, old, new)


def test_loaded_faces_are_named_by_set_label_keyword_and_values(tmp_path):
    loads = (
        "*Film\n1, F3, 20., 5.\n2, F3NU, 20., 5.\n*Rad\nHEATED, R4, 20., 0.9\n*Dflux\nBAR, BF, 1."
    )
    mesh = read_edited_case(tmp_path, "film_dflux_faces", "*END STEP", loads)
    expected = {"COOLED": 100, "HEATED.S2": 100, "HEATED.R4": 100, "load.radiate": 100}
    expected |= {"load.dflux": 100, "load.film": 300, "load.film.1": 100, "load.film.2": 200}
    assert {name: size(mesh, name) for name in expected} == pytest.approx(expected)
    assert centre(mesh, "HEATED.S2") == pytest.approx([40, 5, 5])
    assert not {"HEATED", "BAR"} & mesh.surfaces.keys()  # two different faces; a body load


def test_using_a_shell_that_was_left_out_gives_the_cause():
    with pytest.raises(tj.InputError, match=r"no surface region 'FIN'.*off the volume"):
        read_mesh(CASES / "shell_fin.inp").region("FIN", surface=True)


def test_a_gmsh_deck_with_a_volume_missing_is_refused(tmp_path):
    text = (CASES / "shell_fin.inp").read_text().replace("DS4", "CPS4").partition("*SHELL")[0]
    with pytest.raises(tj.InputError, match="'FIN' does not lie on the volume's nodes"):
        read(tmp_path, text)


def test_loads_on_an_instances_set_and_element(tmp_path):
    step = "*Step\n*Film\nA.Tip, F4, 20., 5.\n*Dflux\nA.1, S1, 5.\n*End Step\n*End\n"
    mesh = read(tmp_path, DECK + step)
    names = "A.Tip.F4", "load.film", "load.dflux"
    assert [size(mesh, name) for name in names] == pytest.approx([1, 1, 1])


def test_a_contact_between_two_thicknesses_has_the_thinner_area():
    contact = {"joint": {"regions": ["THICK", "THIN"], "coefficient": 4000}}
    result = tj.Model(CASES / "two_thicknesses.toml", contact=contact).steady()
    resistance = 4 + 16 + 1 / (4000 * 25e-6)
    assert result.heat.power_W["fixed.hot"] == pytest.approx(100 / resistance, rel=1e-4)


def test_thickness_changes_a_models_hash(tmp_path):
    case = CASES / "two_thicknesses.toml"
    (tmp_path / "a.inp").write_text(case.with_suffix(".inp").read_text().replace("2.5", "5"))
    assert tj.Model(case).compute_hash() != tj.Model(case, mesh=tmp_path / "a.inp").compute_hash()
