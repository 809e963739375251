"""A bearing on a user's own mesh, and beside neighbours that heat it."""

import math
from dataclasses import replace

import numpy as np
import pytest

import thermojax as tj
from thermojax.case.case import Case

INPUTS = {"speed_rpm": 6000, "radial_load_N": 2000, "ambient_C": 25}
BEARING = {"bearing": {"designation": "6206"}}


def friction(result):
    return result.heat.power_W.filter(regex="^friction").sum()


@pytest.mark.slow
def test_neighbours_give_their_heat():
    heat = {
        "steady": {"region": "housing", "power": 5},
        "rotor": {"region": "shaft", "power": "rotor_W"},
        "windage": {"region": "shaft_surface", "power": 3, "at_rpm": 3000, "speed_exponent": 3},
        "support": {"region": "frame", "times_friction": 2},
    }
    stator = {"stator": {"region": "housing_flange", "conductance": 0.5, "ambient_C": 120}}
    sensors = {"flange_C": {"mean": "housing_flange"}}
    model = tj.Model(BEARING, heat=heat, convection=stator, sensors=sensors)
    model = model.with_values({"heat.rotor.factor": 0.25})
    result = model.steady(INPUTS | {"rotor_W": 40, "speed_rpm": -6000})
    found = result.heat.power_W[[*(f"heat.{name}" for name in heat), "convection.stator"]]
    expected = [5, 10, 24, 2 * friction(result), 0.5 * (120 - result["flange_C"][0])]
    assert found.to_numpy() == pytest.approx(expected, rel=1e-4)


def test_heat_cannot_follow_a_shaft_that_is_not_there(reference):
    heat = {"heat": {"rotor": {"region": "all", "power": 1, "at_rpm": 100}}}
    with pytest.raises(tj.InputError, match=r"heat\.rotor follows the shaft"):
        _ = reference.case.with_tables(heat).tables


def without(mesh, volumes=(), surfaces=()):
    """The mesh less some bodies, with their surfaces, and less some other surfaces' names."""
    kept = [name for name in mesh.volumes if name not in (*volumes, "all")]
    solid = mesh.nodes_of(mesh.region(kept))
    stays = {element: solid[rows].all(1) for element, rows in mesh.cells.items()}

    def renumbered(regions):
        moved = {
            name: {e: (stays[e].cumsum() - 1)[rows[stays[e][rows]]] for e, rows in cells.items()}
            for name, cells in regions.items()
        }
        return {n: c for n, c in moved.items() if n not in surfaces and all(map(len, c.values()))}

    cells = {element: rows[stays[element]] for element, rows in mesh.cells.items()}
    regions = {"volumes": renumbered(mesh.volumes), "surfaces": renumbered(mesh.surfaces)}
    return replace(mesh, cells=cells, **regions).tidied()


@pytest.mark.slow
def test_a_mesh_without_balls_cage_seals_or_seats_is_nearly_as_hot(bearing):
    bare = without(bearing.mesh, ["balls", "cage", "seals"], ["inner_seat", "shaft_seat"])
    turned = replace(bare, points=bare.points[:, [2, 0, 1]] + 0.1)
    model = tj.Model(BEARING, mesh=turned)
    own, whole = (m.steady(INPUTS).temperatures.iloc[0, 1:] for m in (model, bearing))
    assert ((own - whole).abs() < 0.03 * (whole.max() - 25)).all()


@pytest.fixture(scope="module")
def pillow_block(gmsh, tmp_path_factory):
    """Plain rings on the x axis, fused to a shaft and to a square housing on a foot."""
    path = tmp_path_factory.mktemp("own") / "block.msh"
    gmsh.initialize(readConfigFiles=False, interruptible=False)
    gmsh.option.setNumber("General.Terminal", 0)
    occ = gmsh.model.occ

    def rod(radius, length=16):
        return [(3, occ.addCylinder(-length / 2, 0, 0, length, 0, 0, radius))]

    bodies = {
        "shaft": rod(15, 40),
        "inner_ring": occ.cut(rod(19), rod(15))[0],
        "outer_ring": occ.cut(rod(31), rod(27))[0],
        "housing": occ.cut([(3, occ.addBox(-8, -40, -40, 16, 80, 80))], rod(31))[0],
        "foot": [(3, occ.addBox(-8, -60, -50, 16, 120, 10))],
    }
    _, pieces = occ.fragment([body[0] for body in bodies.values()], [])
    occ.synchronize()
    for name, piece in zip(bodies, pieces, strict=True):
        gmsh.model.addPhysicalGroup(3, [tag for _, tag in piece], name=name)
    areas = {
        "inner_race": 2 * math.pi * 19 * 16,
        "outer_race": 2 * math.pi * 27 * 16,
        "shaft_surface": 2 * math.pi * 15 * 12,
        "housing_surface": 80**2 - math.pi * 31**2,
        "housing_flange": 120 * 16,
    }
    for name, area in areas.items():
        faces = [tag for _, tag in occ.getEntities(2) if abs(occ.getMass(2, tag) - area) < 0.01]
        gmsh.model.addPhysicalGroup(2, faces, name=name)
    gmsh.option.setNumber("Mesh.MeshSizeMax", 6)
    gmsh.model.mesh.generate(3)
    gmsh.write(str(path))
    gmsh.finalize()
    return path


@pytest.mark.slow
def test_fused_parts_keep_their_fits_and_extra_regions_their_material(pillow_block):
    with pytest.raises(tj.InputError, match="cells with no material, in 'foot'"):
        tj.Model(BEARING, mesh=pillow_block)
    foot = {"foot": {"regions": "foot", "conductivity": 167, "density": 2700, "specific_heat": 900}}
    model = tj.Model(BEARING, mesh=pillow_block, materials=foot)
    snug, loose = (
        model.with_values({"housing.fit_coefficient": fit}).steady(INPUTS) for fit in (1e7, 500)
    )
    power = loose.heat.power_W
    assert friction(loose) == pytest.approx(-power.filter(regex="^air").sum(), rel=1e-3)
    steps = [
        (run["outer_ring_C"][0] - run["housing_C"][0]) / run.heat.power_W["outer_ring_to_housing"]
        for run in (snug, loose)
    ]
    assert steps[1] - steps[0] == pytest.approx(1 / (500 * math.pi * 0.062 * 0.016), rel=0.05)


def renamed(mesh, old, new):
    return replace(mesh, surfaces={new if n == old else n: c for n, c in mesh.surfaces.items()})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda m: renamed(m, "inner_race", "track"), "no region 'inner_race', which a bearing"),
        (lambda m: renamed(m, "shoulders", "Shoulder"), "has 'Shoulder', but .* 'shoulders'"),
        (lambda m: renamed(m, "ball_surface", "skin"), "'ball_surface', which its 'balls' needs"),
        (lambda m: renamed(m, "housing_surface", "skin"), "which its 'housing' needs"),
        (lambda m: replace(m, points=25.4 * m.points), "span 762 to 1575 mm"),
        (lambda m: replace(m, points=np.abs(m.points)), "all the way round"),
    ],
)
def test_a_mesh_that_would_mislead_is_refused(bearing, change, message):
    with pytest.raises(tj.InputError, match=message):
        tj.Model(Case(BEARING), mesh=change(bearing.mesh))
