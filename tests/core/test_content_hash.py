"""A model's content hash, and saving only what a case file can hold."""

import pickle
from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import bar

import thermojax as tj
from thermojax.bearing.custom_friction import OperatingPoint, TracedFriction
from thermojax.case.case import Case

DRAG = 0.4
POINT = OperatingPoint(600.0, 2000.0, 1.0, 2e-5, 50.0)


def compute_drag_torque(point):
    return DRAG * (point.viscosity * point.speed) ** 0.5


def test_hash_covers_values_nodes_and_regions():
    model = bar()
    mesh = model.mesh
    swapped = {**mesh.surfaces, "x0": mesh.surfaces["y0"]}
    others = [
        model.with_values({"convection.air.coefficient": 500.0000001}),
        tj.Model(model.case, mesh=replace(mesh, points=1.01 * mesh.points)),
        tj.Model(model.case, mesh=replace(mesh, surfaces=swapped)),
    ]
    assert len({each.compute_hash() for each in [model, *others]}) == 4
    assert bar().compute_hash() == tj.Model(model.case).compute_hash() == model.compute_hash()


@pytest.mark.parametrize("index", range(3), ids=["scalar", "array", "nested_jit"])
def test_traced_friction_fixes_and_hashes_closed_over_values(index, float64):
    scale, table, inner = [1.0], np.ones(3000), np.ones(2)

    def compute_torque(point):
        nested = jax.jit(lambda speed: (inner * speed).sum())
        return scale[0] * jnp.mean(table * nested(point.speed))

    before = TracedFriction(compute_torque, ())
    assert before == TracedFriction(lambda point: compute_torque(point), ())
    [scale, table, inner][index][0] += 1e-9
    after = TracedFriction(compute_torque, ())
    assert before != after
    assert before(POINT) == pytest.approx(1200, rel=1e-14, abs=0)
    assert after(POINT) > before(POINT)


def test_only_a_new_model_reads_changed_globals(monkeypatch):
    case = Case({"bearing": {"designation": "6206"}, "friction": {"model": compute_drag_torque}})
    old = tj.Model(case, mesh={"geometry": "axisymmetric"})
    pickled = pickle.dumps(old.case.given)
    assert pickle.loads(pickled) == old.case.given
    monkeypatch.setitem(globals(), "DRAG", 0.8)
    assert old.with_settings({}).compute_hash() == old.compute_hash()
    new = tj.Model(old.case)
    assert new.compute_hash() != old.compute_hash()
    assert new._solver.law != old._solver.law  # the key of the compiled code
    with pytest.raises(tj.InputError, match="other values than when the Model was created"):
        pickle.loads(pickled)


def test_untraceable_friction_function_is_rejected():
    with pytest.raises(tj.InputError, match=r"jnp\.where in place of `if`"):
        TracedFriction(lambda point: 1.0 if point.speed > 0 else 0.0, ())


def test_mesh_object_is_not_dropped(tmp_path):
    with pytest.raises(tj.InputError, match="Mesh object"):
        bar().save(tmp_path / "case.toml")
    assert not list(tmp_path.iterdir())
    with pytest.raises(tj.InputError, match=r"mesh\.refinement has no effect"):
        bar().with_settings({"mesh.refinement": 2})


def test_bearing_object_stores_only_typed_keys():
    case = Case({}).with_tables({"bearing": tj.Bearing("6206", roller_count=8, seals="none")})
    assert case.given["bearing"] == {"designation": "6206", "ball_count": 8, "seals": "none"}
    changed = case.with_settings({"bearing.designation": "6308-2RS1"}).tables.bearing
    assert changed == tj.Bearing("6308", ball_count=8, seals="none").model_copy(
        update={"designation": "6308-2RS1"}
    )
