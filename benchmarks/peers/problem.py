"""The reference problem as every peer sees it: case, duty, mesh, time loop and CSV.

NumPy and meshio only, because a peer's imports count towards its time. Each peer assembles

    M dT/dt + (K + sum_i film_i(t) B_i) T = sum_j flux_j(t) s_j

with its own library, where B_i is the mass matrix of a cooled surface and s_j the integral of
each shape function over a surface. Temperatures are in °C, everything else is SI.
"""

import argparse
import tomllib
from dataclasses import dataclass
from pathlib import Path

import meshio
import numpy as np

REFERENCE = Path(__file__).resolve().parents[1] / "reference"
METRES_PER_UNIT = {"mm": 1e-3, "m": 1.0}
BDF2_LEAD = 1.5  # weight of the new temperature in BDF2's rate


@dataclass(frozen=True)
class Material:
    tetrahedra: np.ndarray
    conductivity: float  # [W/(m K)]
    heat_capacity: float  # [J/(m^3 K)]


@dataclass(frozen=True)
class Problem:
    """The case on one mesh. A history has one value for each entry of `time`."""

    points: np.ndarray  # [m]
    materials: dict[str, Material]
    surfaces: dict[str, np.ndarray]  # triangles
    time: np.ndarray  # [s], evenly spaced
    films: dict[str, np.ndarray]  # history by surface [W/(m^2 K)]
    fluxes: dict[str, np.ndarray]  # history by surface, into a body at 0 °C [W/m^2]
    sensors: dict[str, tuple[np.ndarray, np.ndarray]]  # nodes and their weights
    initial_temperature: float

    @property
    def step(self):
        return float(self.time[1] - self.time[0])

    @property
    def tetrahedra(self):
        return np.concatenate([material.tetrahedra for material in self.materials.values()])

    def by_tetrahedron(self, material_property):
        materials = self.materials.values()
        return np.repeat(
            [getattr(material, material_property) for material in materials],
            [len(material.tetrahedra) for material in materials],
        )

    def read_sensors(self, temperature):
        # Not a dot product: BLAS threads would spin against the peer's own.
        return [(temperature[nodes] * weights).sum() for nodes, weights in self.sensors.values()]


def command_line(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("mesh", type=Path, help="gmsh file of the reference geometry")
    parser.add_argument("output", type=Path, help="CSV file for the sensor readings")
    return parser


def locality_order(points, bits=10):
    """Nodes along a Z-order curve: gmsh's numbering misses the cache in every sparse product."""
    offsets = points - points.min(axis=0)
    boxes = (offsets / offsets.max() * (2**bits - 1)).astype(np.int64)
    curve = sum(
        (boxes[:, axis] >> bit & 1) << (3 * bit + axis) for bit in range(bits) for axis in range(3)
    )
    return np.argsort(curve, kind="stable")


def triangle_areas(points, triangles):
    a, b, c = points[triangles.T]
    return np.linalg.norm(np.cross(b - a, c - a), axis=1) / 2


def mean_sensor(points, triangles):
    nodal_area = np.bincount(triangles.ravel(), np.repeat(triangle_areas(points, triangles), 3))
    nodes = np.flatnonzero(nodal_area)
    return nodes, nodal_area[nodes] / nodal_area.sum()


def point_sensor(points, tetrahedra, position):
    # For a single point, a bounding-box sweep beats building a library's search tree.
    for axis, coordinate in enumerate(position):
        offset = points[:, axis][tetrahedra] - coordinate
        tetrahedra = tetrahedra[(offset <= 0).any(axis=1) & (offset >= 0).any(axis=1)]
    for nodes in tetrahedra:
        weights = np.linalg.solve(np.vstack([points[nodes].T, np.ones(4)]), [*position, 1])
        if weights.min() > -1e-9:
            return nodes, weights
    raise ValueError(f"the sensor at {position} m is outside the mesh; check the mesh's unit")


def load(mesh_path):
    case = tomllib.loads((REFERENCE / "case.toml").read_text(encoding="utf-8"))
    duty = np.genfromtxt(REFERENCE / "duty.csv", delimiter=",", names=True)
    mesh = meshio.gmsh.read(mesh_path)
    order = locality_order(mesh.points)
    new_number = np.argsort(order).astype(np.int32)
    points = mesh.points[order] * METRES_PER_UNIT[case["mesh"]["unit"]]

    def cells(*regions):
        return np.concatenate(
            [
                new_number[block.data[members]]
                for region in regions
                for block, members in zip(mesh.cells, mesh.cell_sets[region], strict=True)
                if len(members)
            ]
        )

    def history(value):
        return duty[value] if isinstance(value, str) else np.full(len(duty), float(value))

    materials = {
        name: Material(
            cells(*entry["regions"]),
            float(entry["conductivity"]),
            float(entry["density"] * entry["specific_heat"]),
        )
        for name, entry in case["materials"].items()
    }
    heat, convection = case["heat"].values(), case["convection"].values()
    surfaces = {entry["region"]: cells(entry["region"]) for entry in (*heat, *convection)}

    films = {entry["region"]: history(entry["coefficient"]) for entry in convection}
    fluxes = {region: np.zeros(len(duty)) for region in surfaces}
    for entry in heat:
        area = triangle_areas(points, surfaces[entry["region"]]).sum()
        fluxes[entry["region"]] += history(entry["power"]) / area
    for entry in convection:
        fluxes[entry["region"]] += films[entry["region"]] * history(entry["ambient_C"])

    tetrahedra = np.concatenate([material.tetrahedra for material in materials.values()])
    sensors = {
        name: mean_sensor(points, cells(entry["mean"]))
        if "mean" in entry
        else point_sensor(points, tetrahedra, np.array(entry["at_mm"]) * 1e-3)
        for name, entry in case["sensors"].items()
    }
    initial = float(case["initial_temperature_C"])
    return Problem(points, materials, surfaces, duty["time_s"], films, fluxes, sensors, initial)


def march_bdf2(problem, solve_step):
    """Sensor readings at every row of the duty.

    `solve_step(row, past, guess)` returns the T that solves, with that row's films and fluxes,

        (BDF2_LEAD M / step + K + sum film B) T = M past / step + sum flux s.

    The duty begins at rest, so the step before the first repeats the initial temperature and
    BDF2 needs no starting scheme with a matrix of its own.
    """
    previous = current = np.full(len(problem.points), problem.initial_temperature)
    readings = [problem.read_sensors(current)]
    for row in range(1, len(problem.time)):
        past = 2 * current - 0.5 * previous
        extrapolated = 2 * current - previous
        previous, current = current, solve_step(row, past, extrapolated)
        readings.append(problem.read_sensors(current))
    return readings


def write_csv(path, problem, readings):
    np.savetxt(
        path,
        np.column_stack([problem.time[: len(readings)], readings]),
        fmt=["%g"] + ["%.4f"] * len(problem.sensors),
        delimiter=",",
        header=",".join(["time_s", *problem.sensors]),
        comments="",
    )
