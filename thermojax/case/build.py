"""The mesh, the network and the sensors that a case describes. Host side."""

from collections.abc import Iterator

import numpy as np

from thermojax.bearing import run_in
from thermojax.bearing.friction_tables import RUN_IN
from thermojax.bearing.layout import Layout
from thermojax.bearing.meshing import bearing_mesh
from thermojax.bearing.neighbours import Growth
from thermojax.case.case import Case
from thermojax.case.common_tables import Heat, Material
from thermojax.case.mesh_table import read_case_mesh
from thermojax.case.tables import BearingTables, RollingTables, Tables
from thermojax.fem.mesh import Mesh
from thermojax.network import terms
from thermojax.network.assemble import Place, blame
from thermojax.network.law import Network
from thermojax.network.terms import INITIAL, RUNNING, Curve, Part, Product
from thermojax.runtime.errors import InputError
from thermojax.runtime.files import PathLike, atomic


def mesh_of(case: Case) -> Mesh:
    tables, table = case.tables, case.mesh_table
    if not isinstance(tables, BearingTables):
        return read_case_mesh(table, case.mesh_file, case.source, "m")
    if not table.file:
        return bearing_mesh(tables.geometry, table.refinement, table.geometry is not None)[0]
    return read_case_mesh(table, case.mesh_file, case.source, "mm")


def write_bearing_mesh(case: Case, path: PathLike) -> Mesh:
    tables, table = case.tables, case.mesh_table
    if not isinstance(tables, BearingTables):
        raise InputError(f"{case.source}: has no [bearing] to mesh. Add one.")
    mesh, data = bearing_mesh(tables.geometry, table.refinement, table.geometry is not None)
    with atomic(path) as scratch:
        scratch.write_bytes(data)
    return mesh


def parameters_of(case: Case) -> dict[str, float]:
    """θ by name. The initial temperature is first, and NaN if the case leaves it open."""
    tables = case.tables
    values = {INITIAL: np.nan} | case.numbers
    if not _accumulated(tables):
        values.pop(f"{RUN_IN}extra", None)
    return values | tables.shape_values() if isinstance(tables, BearingTables) else values


def network_of(case: Case, mesh: Mesh | None = None) -> Network:
    """A bearing gets the heat paths that the mesh has regions for; without a mesh, all of them."""
    tables = case.tables
    layout = Layout(mesh, _named_regions(tables))
    with blame(case.source):
        own = tables.parts(layout) if isinstance(tables, BearingTables) else []
        parts = *own, *_solids(tables, layout), *_parts(tables)
    return Network(parts, tuple(parameters_of(case)), (*case.columns, *_accumulated(tables)))


def with_history(
    case: Case, inputs: np.ndarray, time: np.ndarray | None, before: float = 0.0
) -> np.ndarray:
    """A network's inputs, from rows of the case's columns and then RUNNING.

    It adds what accumulates over the knots at `time`, starting from `before`. Without a time, each
    row is a steady state.
    """
    if not (names := _accumulated(case.tables)):
        return inputs
    if time is None:
        added = np.tile(run_in.finished(names), (len(inputs), 1))
    else:
        given = case.numbers | dict(zip(case.columns, inputs.T, strict=False))
        added = run_in.history(names, time, given["operation.speed_rpm"] * inputs[:, -1])
        added[:, 0] += before
    return np.column_stack([inputs[:, :-1], added, inputs[:, -1]])


def history_at(case: Case, row: np.ndarray) -> float:
    """The revolutions or the running time that a row of the network's inputs has behind it."""
    added = row[len(case.columns) : -1]
    return float(run_in.total(added)) if len(added) else 0.0


def _accumulated(tables: Tables) -> tuple[str, ...]:
    return run_in.inputs(tables.friction.run_in) if isinstance(tables, RollingTables) else ()


def sensors_of(case: Case) -> dict[str, Place]:
    for name in case.tables.sensors.keys() & {column.name for column in case.columns.values()}:
        raise InputError(f"sensors.{name}: an input has that name too. Rename the sensor.")
    return {
        name: sensor.mean or 1e-3 * np.array(sensor.at_mm)
        for name, sensor in case.tables.sensors.items()
        if not sensor.quantity
    }


def _named_regions(tables: Tables) -> set[str]:
    single = tables.heat, tables.convection, tables.fixed, tables.radiation
    lists = [
        *(entry.region for table in single for entry in table.values()),
        *(
            entry.regions
            for table in (tables.materials, tables.contact)
            for entry in table.values()
        ),
        *(sensor.mean or () for sensor in tables.sensors.values()),
    ]
    return {region for regions in lists for region in regions}


def _solids(tables: Tables, layout: Layout) -> Iterator[Part]:
    for name, material in tables.materials.items():
        key, density = f"materials.{name}", [f"materials.{name}.density"]
        if isinstance(tables, BearingTables):
            standard = list(material.regions) == tables.MATERIALS.get(name, {}).get("regions")
            if standard and not layout.present(*material.regions):
                continue
            density += [f"{name}.capacity_factor"] * (name == tables.CAPACITY_FACTOR)
        yield terms.Solid(
            key,
            material.regions,
            _property(material, key, "conductivity", ()),
            _property(material, key, "specific_heat", tuple(density)),
        )


def _heat(key: str, heat: Heat) -> Iterator[Part]:
    kinds = {"power": None, "flux": True, "power_density": False, "times_friction": None}
    kind = next(kind for kind in kinds if getattr(heat, kind) is not None)
    amount = [f"{key}.{kind}", RUNNING]
    if kind == "times_friction":
        amount += ["friction_torque", "speed"]
    if heat.factor is not None:
        amount.append(f"{key}.factor")
    if heat.at_rpm:
        yield terms.Derived(Growth(key))
        amount.append(f"{key}.growth")
    yield terms.Source(key, heat.region, tuple(amount), kinds[kind])


def _parts(tables: Tables) -> Iterator[Part]:
    for name, heat in tables.heat.items():
        yield from _heat(f"heat.{name}", heat)
    for name, film in tables.convection.items():
        key, total = f"convection.{name}", film.coefficient is None
        strength = f"{key}.conductance" if total else f"{key}.coefficient"
        yield terms.Film(key, film.region, (strength,), f"{key}.ambient_C", total)
    for name, fixed in tables.fixed.items():
        yield terms.Pin(f"fixed.{name}", fixed.region, f"fixed.{name}.temperature_C")
    for name, glow in tables.radiation.items():
        key = f"radiation.{name}"
        yield terms.Radiation(key, glow.region, f"{key}.emissivity", f"{key}.ambient_C")
    for name, contact in tables.contact.items():
        yield terms.Contact(f"contact.{name}", contact.regions, (f"contact.{name}.coefficient",))


def _property(material: Material, table: str, name: str, factor: Product) -> Product | Curve:
    value, key = getattr(material, name), f"{table}.{name}"
    if isinstance(value, float):
        return (key, *factor)
    points = range(len(value))
    return Curve(
        tuple(f"{key}.{i}.0" for i in points), tuple(f"{key}.{i}.1" for i in points), factor
    )
