"""Parts that touch without being joined are found, and parts that are near are left alone."""

from dataclasses import replace

import numpy as np
import pytest
from boxes import box
from helpers import STEEL
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

import thermojax as tj
from thermojax.case.build import mesh_of
from thermojax.case.case import Case
from thermojax.case.mesh_check import check_mesh
from thermojax.fem.blocks import Block, build_mesh
from thermojax.fem.prepare import prepared
from thermojax.fem.refine import refined
from thermojax.fem.search import boxed
from thermojax.fem.split import split_between
from thermojax.fem.touching import touches

KINDS = {2: ["triangle", "quad", "triangle6"], 3: ["tetra", "hexahedron", "wedge", "tetra10"]}
PLAIN = {"materials": {"steel": STEEL}, "sensors": {"T": {"mean": "all"}}}


def brick(kind, low, high, cells):
    return box(kind, [np.linspace(a, b, cells + 1) for a, b in zip(low, high, strict=True)])


def side_by_side(fuse=lambda points: np.zeros(len(points), bool), **parts):
    """One mesh of several, which share only the coincident nodes that `fuse` picks."""
    points = np.vstack([part.points for part in parts.values()])
    _, first, same = np.unique(points.round(9), axis=0, return_index=True, return_inverse=True)
    number, blocks = np.where(fuse(points), first[same.ravel()], np.arange(len(points))), []
    for name, part in parts.items():
        blocks += [Block(e, number[rows], {name: slice(None)}) for e, rows in part.solid.items()]
        number = number[len(part.points) :]
    return build_mesh("parts.msh", points, blocks)


def tube(inner, outer, around, kind="tetra"):
    mesh = box(kind, [[inner, outer], np.linspace(0, 2 * np.pi, around + 1), [0, 0.5, 1]])
    radius, angle, z = mesh.points.T
    points = np.column_stack([radius * np.cos(angle + around), radius * np.sin(angle + around), z])
    return side_by_side(lambda points: points[:, 0] < 99, tube=replace(mesh, points=points))


@given(st.data(), st.sampled_from([2, 3]), st.sampled_from([0, 1e-3]), st.integers(0, 999))
def test_flat_faces_touch_however_they_are_meshed_and_turned(data, dim, gap, seed):
    kinds, cells = st.sampled_from(KINDS[dim]), st.integers(1, 5)
    shift = data.draw(st.floats(-0.2, 0.2))
    mesh = side_by_side(
        left=brick(data.draw(kinds), [0] * dim, [1] * dim, data.draw(cells)),
        right=brick(
            data.draw(kinds), [1 + gap, shift, 0.1][:dim], [2, 0.9, 1.2][:dim], data.draw(cells)
        ),
    )
    turn = Rotation.random(None, seed) if dim == 3 else Rotation.from_rotvec([0, 0, seed])
    mesh = replace(mesh, points=(mesh.points @ turn.as_matrix()[:dim, :dim]).round(6))
    found = list(touches(mesh))
    assert {frozenset(t.names) for t in found} == (set() if gap else {frozenset(["left", "right"])})
    assert not any(touch.overlap for touch in found)
    assert not list(touches(mesh, [("left", "right")]))


@pytest.mark.parametrize(("inner", "outer"), [(12, 13), (12, 90), (90, 12), (24, 24)])
def test_a_fit_touches_and_a_clearance_does_not(inner, outer):
    assert list(touches(side_by_side(shaft=tube(0.5, 1, inner), ring=tube(1, 1.5, outer))))
    assert not list(touches(side_by_side(shaft=tube(0.5, 1, inner), ring=tube(1.04, 1.5, outer))))


@pytest.mark.parametrize(("outer", "where"), [(12, 1), (24, 1), (24, 0)])
def test_a_fit_that_is_merged_only_at_one_end_or_one_node_touches(outer, where):
    shaft, ring = tube(0.5, 1, 12), tube(1, 1.5, outer, "hexahedron")
    angle = np.angle(ring.points @ [1, 1j, 0]) + 12 - outer + 0.2 * ring.points[:, 2]
    radius = np.linalg.norm(ring.points[:, :2], axis=1)
    points = np.column_stack([radius * np.cos(angle), radius * np.sin(angle), ring.points[:, 2]])
    mesh = side_by_side(
        lambda points: (points[:, 2] == 0) & (points[:, 0] > [0.95, -9][where]),
        shaft=shaft,
        ring=replace(ring, points=points),
    )
    assert len(mesh.points) < len(shaft.points) + len(ring.points)
    assert set(next(touches(mesh)).names) == {"shaft", "ring"}


def test_a_coarse_facet_that_cuts_across_a_clearance_is_no_touch():
    ring = tube(1, 1.5, 8, "hexahedron")  # its flats come within 0.924 of the axis
    peg = brick("hexahedron", [0.5, -0.03, 0.2], [0.95, 0.03, 0.3], 1)
    peg.points[peg.points[:, 0] == 0.95, 0] -= [0.04, 0.04, 0, 0]
    turn = Rotation.from_rotvec([0, 0, 8 + np.pi / 8]).as_matrix()
    assert not list(touches(side_by_side(ring=ring, peg=replace(peg, points=peg.points @ turn.T))))


def test_two_bars_that_cross_touch_though_no_node_lies_on_the_other():
    lower = brick("hexahedron", [-5, -1, -1], [5, 1, 0], 1)
    upper = brick("hexahedron", [-1, -5, 0], [1, 5, 1], 1)
    assert list(touches(side_by_side(lower=lower, upper=upper)))


def test_parts_that_meet_along_an_edge_do_not_touch():
    one, other = brick("tetra", [0, 0, 0], [1, 1, 1], 3), brick("tetra", [1, 1, 0], [2, 2, 1], 2)
    assert not list(touches(side_by_side(one=one, other=other)))
    assert not list(touches(side_by_side(lambda points: points[:, 0] == 1, one=one, other=other)))


@pytest.mark.parametrize("dim", [2, 3])
@pytest.mark.parametrize(("low", "high"), [(0.4, 0.6), (0.5, 1.5), (0, 1)])
def test_overlapping_and_buried_parts(dim, low, high):
    block = brick(KINDS[dim][0], [0] * dim, [1] * dim, 9)
    insert = brick(KINDS[dim][1], [low] * dim, [high] * dim, 3)
    assert "overlap at" in str(next(touches(side_by_side(block=block, insert=insert))))


def test_a_ball_in_a_closed_cavity_touches_nothing():
    whole = box(
        "hexahedron", [range(4)] * 3, {"wall": lambda *at: np.abs(np.array(at) - 1.5).max(0) > 0}
    )
    shell = replace(whole, cells=whole.region("wall"))
    ball = brick("tetra", [1.2] * 3, [1.8] * 3, 1)
    assert not list(touches(side_by_side(shell=shell, ball=ball)))


@pytest.mark.parametrize("cells", [2, 3])
def test_parts_that_are_joined_only_at_a_rim_are_found(cells):
    left, right = brick("tetra", [0] * 3, [1] * 3, 2), brick("tetra", [1, 0, 0], [2, 1, 1], cells)
    mesh = side_by_side(lambda points: points[:, 1] == 0, left=left, right=right)
    assert "touch at (1000, " in str(next(touches(mesh)))


def test_a_crack_in_a_body_that_is_joined_elsewhere_is_found_though_it_has_a_contact():
    left, right = brick("tetra", [0] * 3, [1] * 3, 4), brick("tetra", [1, 0, 0], [2, 1, 1], 4)
    mesh = side_by_side(lambda points: points[:, 1] < 0.6, left=left, right=right)
    contact = {"joint": {"regions": ["left", "right"], "coefficient": 1}}
    with pytest.raises(tj.InputError, match=r"touch at \(1000, [6-9]"):
        check_mesh(Case(PLAIN | {"contact": contact}), mesh)


def test_a_brick_may_meet_two_tetrahedra():
    left = brick("tetra", [0] * 3, [1] * 3, 2)
    right = brick("hexahedron", [1, 0, 0], [2, 1, 1], 2)
    assert not list(touches(side_by_side(lambda points: points[:, 0] == 1, left=left, right=right)))


def test_a_contact_excuses_only_its_own_pair():
    mesh = side_by_side(
        **{n: brick("quad", [x, 0], [x + 1, 1], x + 1) for x, n in enumerate("abc")}
    )

    def check(*pairs, **table):
        contacts = {pair: {"regions": [*pair], "coefficient": 1} for pair in pairs}
        check_mesh(Case(PLAIN | {"contact": contacts, "mesh": table}), mesh)

    with pytest.raises(tj.InputError, match=r"'b' and 'c' touch at \(2000, .*\[contact\]"):
        check("ab")
    check("ab", "cb")
    check(touching="insulated")


def test_a_mesh_that_a_contact_has_parted_can_be_checked_again():
    volumes = {
        "a": lambda x, y, z: (x < 1) & (y < 1),
        "b": lambda x, y, z: (x > 1) & (y < 1),
        "c": lambda x, y, z: y > 1,
    }
    mesh = prepared(box("tetra", [np.arange(5) / 2] * 3, volumes))
    case = Case(PLAIN | {"contact": {"joint": {"regions": ["a", "b"], "coefficient": 1}}})
    check_mesh(case, refined(split_between(mesh, ("a", "b"), ("on a", "on b"))))


def test_a_bearings_parts_may_touch_each_other_but_not_a_loose_part():
    case = Case({"bearing": {"designation": "6206"}})
    mesh, case = mesh_of(case), case.with_mesh("bearing.msh")
    assert {"inner_ring", "shaft"} in [set(touch.names) for touch in touches(mesh)]
    check_mesh(case, mesh)
    end = mesh.points[:, 2].max()
    gear = brick("hexahedron", [-0.02, -0.02, end], [0.02, 0.02, end + 0.01], 4)
    ((element, rows),) = gear.solid.items()
    geared = replace(
        mesh,
        points=np.vstack([mesh.points, gear.points]),
        cells=mesh.cells | {element: rows + len(mesh.points)},
        volumes=mesh.volumes | {"gear": gear.volumes["all"]},
    )
    with pytest.raises(tj.InputError, match=r"('gear' and 'shaft'|'shaft' and 'gear') touch"):
        check_mesh(case, geared)


@given(st.integers(0, 2**32), st.sampled_from([2, 3]))
def test_the_grids_find_every_point_in_every_box(seed, dim):
    random = np.random.default_rng(seed)
    points, low = random.normal(size=(2, dim, 150))
    high = low + 10 ** random.uniform(-3, 1, 150) * random.random((dim, 150))
    within = (low[:, None] <= points[..., None]) & (points[..., None] <= high[:, None])
    found = {pair for batch in boxed(points, low, high) for pair in zip(*batch, strict=True)}
    assert found == set(zip(*np.nonzero(within.all(0)), strict=True))
