from dataclasses import replace
from xml.etree import ElementTree

import meshio
import numpy as np
import pytest
import skfem
from boxes import box
from helpers import bar, pulse
from skfem.models.poisson import laplace, mass

import thermojax as tj
from thermojax.fem.assembly import load_vector, solid_matrices
from thermojax.fem.elements import BY_NAME
from thermojax.fem.locate import point_weights
from thermojax.fem.refine import refined

EDGES = [0, 0.3, 1], [0, 0.6, 2], [0, 1, 3]


def size(mesh, name):
    return load_vector(mesh, mesh.region(name)).sum()


def test_matrices_equal_scikit_fems(reference):
    mesh = reference.mesh
    (cells,) = mesh.solid.values()
    basis = skfem.Basis(skfem.MeshTet(mesh.points.T.copy(), cells.T.copy()), skfem.ElementTetP1())
    for ours, form in zip(solid_matrices(mesh, mesh.solid), (mass, laplace), strict=True):
        assert abs(ours - form.assemble(basis)).max() < 1e-12 * abs(ours).max()


@pytest.mark.parametrize("kind", [name for name, element in BY_NAME.items() if element.dim > 1])
def test_elements_reproduce_a_linear_field_before_and_after_refinement(kind):
    dim = BY_NAME[kind].dim
    coarse = box(kind, EDGES[:dim])
    fine, volume, slope = refined(coarse), {2: 2, 3: 6}[dim], np.array([1.0, -2, 0.5])[:dim]
    assert len(fine.points) == len(box(kind, [range(5)] * dim).points)
    for mesh in (coarse, fine):
        field, stiffness = mesh.points @ slope, solid_matrices(mesh, mesh.solid)[1]
        assert field @ stiffness @ field == pytest.approx(volume * slope @ slope)
        assert [size(mesh, "all"), size(mesh, "x1")] == pytest.approx([volume, volume])
        for point in np.array([[0.37, 1.1, 2.2], [1, 0.7, 0.2], [0, 0, 3]])[:, :dim]:
            assert point_weights(mesh, point) @ field == pytest.approx(point @ slope)


@pytest.mark.parametrize(
    "kind", [name for name, element in BY_NAME.items() if element.order == 2][1:]
)
def test_quadratic_elements_hold_a_quadratic_field(kind):
    mesh = box(kind, EDGES[: BY_NAME[kind].dim])
    x, y = mesh.points.T[:2]
    field, depth = x**2 + x * y, {2: 1, 3: 3}[mesh.dim]
    mass, stiffness = solid_matrices(mesh, mesh.solid)
    # Over 0 < x < 1 and 0 < y < 2: the integrals of (x² + xy)², and of (2x + y)² + x².
    assert field @ mass @ field == pytest.approx(depth * (2 / 5 + 1 + 8 / 9))
    assert field @ stiffness @ field == pytest.approx(depth * 10)


def test_a_sensor_on_a_curved_face_is_inside_but_one_off_a_flat_face_is_not(reference):
    for angle in np.linspace(0, 6, 12):
        on_shaft = np.array([0.015 * np.cos(angle), 0.015 * np.sin(angle), 0.047])
        assert point_weights(reference.mesh, on_shaft).sum() == pytest.approx(1)
    with pytest.raises(tj.InputError, match=r"0\.2 mm outside"):
        point_weights(reference.mesh, np.array([0, 0.0552, 0]))


def test_reversed_cells_are_harmless_and_flat_ones_are_located():
    mesh = box("tetra", EDGES)
    points = mesh.points.copy()
    mirrored = replace(mesh, points=-points)
    assert (
        abs(solid_matrices(mirrored, mesh.solid)[1] - solid_matrices(mesh, mesh.solid)[1]).max()
        < 1e-12
    )
    points[points[:, 0] == 0.3, 0] = 0
    with pytest.raises(tj.InputError, match=r"cell near \(0, .* is flat or tangled"):
        solid_matrices(replace(mesh, points=points), mesh.solid)


@pytest.mark.parametrize("kind", ["tetra10", "quad"])
def test_fields_reach_paraview(kind, tmp_path):
    result = bar(kind).simulate(pulse(), field_times=[0, 52, 200])
    result.write_fields(tmp_path / "run.pvd")
    _, middle, _ = ElementTree.parse(tmp_path / "run.pvd").iter("DataSet")
    assert middle.get("timestep") == "50"
    frame = meshio.vtu.read(tmp_path / middle.get("file"))
    at_end = frame.point_data["temperature_C"][frame.points[:, 0] == 0]
    assert at_end == pytest.approx(result["hot_C"][5], abs=0.05)
    if kind == "tetra10":  # VTK's node 8 halves the edge from 1 to 3
        cell = frame.points[frame.cells[0].data[0]]
        assert cell[8] == pytest.approx((cell[1] + cell[3]) / 2)
