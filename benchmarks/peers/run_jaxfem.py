"""The reference problem in JAX-FEM: backward Euler, each step solved by PETSc's CG.

JAX-FEM is GPL-3.0 and is only called from here. It needs an environment of its own:

    micromamba create -y -p ENV -c conda-forge python=3.12 petsc4py pip
    ENV/bin/pip install jax-fem==0.0.12 jax scipy meshio gmsh fenics-basix pyfiglet
"""

import contextlib
import io
import logging
import time

import jax.numpy as jnp
import numpy as np
import problem as reference
from jax_fem import logger
from jax_fem.generate_mesh import Mesh
from jax_fem.problem import Problem
from jax_fem.solver import solver

# The equation is linear, so Newton's tolerance is loose enough to accept its first update.
NEWTON = {"rel_tol": 1e-3, "linear": {"petsc_solver": {"ksp_type": "cg", "pc_type": "icc"}}}


class HeatStep(Problem):
    """Volume and surface terms of one step; their coefficients are internal variables."""

    def get_tensor_map(self):
        return lambda gradient, conductivity, capacity_rate, previous: conductivity * gradient

    def get_mass_map(self):
        return lambda u, x, conductivity, capacity_rate, previous: capacity_rate * (u - previous)

    def get_surface_maps(self):
        return [lambda u, x, film, flux: film * u - flux] * len(self.location_fns)


def node_selector(node_count, triangles):
    selected = jnp.zeros(node_count, dtype=bool).at[triangles].set(True)
    return lambda point, node: selected[node]


def surface_mask(element, faces, triangles):
    """1 on the faces that are among the triangles, by quadrature point.

    JAX-FEM selects every face whose nodes are all on a surface, which takes in a few
    faces inside the body.
    """
    cells, local_faces = np.asarray(faces).T
    face_nodes = element.cells[cells[:, None], element.face_inds[local_faces]]
    wanted = set(map(frozenset, triangles.tolist()))
    mask = np.array([frozenset(nodes) in wanted for nodes in face_nodes.tolist()], dtype=float)
    return jnp.repeat(mask[:, None], element.num_face_quads, axis=1)


def march(problem):
    """Yield the temperature at each row of the duty, the first once set-up is done."""
    node_count = len(problem.points)
    heat = HeatStep(
        Mesh(problem.points, problem.tetrahedra),
        vec=1,
        dim=3,
        ele_type="TET4",
        quadrature_order=2,  # the default single point does not give the consistent mass
        location_fns=[node_selector(node_count, faces) for faces in problem.surfaces.values()],
    )
    element = heat.fes[0]
    masks = {
        name: surface_mask(element, faces, problem.surfaces[name])
        for name, faces in zip(problem.surfaces, heat.boundary_inds_list, strict=True)
    }
    conductivity, heat_capacity = (
        jnp.repeat(problem.by_tetrahedron(name)[:, None], element.num_quads, axis=1)
        for name in ("conductivity", "heat_capacity")
    )
    capacity_rate = heat_capacity / problem.step
    no_film = np.zeros_like(problem.time)

    temperature = jnp.full((node_count, 1), problem.initial_temperature)
    yield np.asarray(temperature)[:, 0]
    for row in range(1, len(problem.time)):
        previous = element.convert_from_dof_to_quad(temperature)
        heat.internal_vars = [conductivity, capacity_rate, previous]
        heat.internal_vars_surfaces = [
            [mask * problem.films.get(name, no_film)[row], mask * problem.fluxes[name][row]]
            for name, mask in masks.items()
        ]
        with contextlib.redirect_stdout(io.StringIO()):  # the solver prints blank lines
            (temperature,) = solver(heat, {"newton": NEWTON | {"initial_guess": [temperature]}})
        yield np.asarray(temperature)[:, 0]


def main():
    parser = reference.command_line(__doc__.splitlines()[0])
    parser.add_argument("--steps", type=int, metavar="N", help="run only the first N steps")
    arguments = parser.parse_args()
    if arguments.steps is not None and arguments.steps < 2:
        parser.error("--steps must be at least 2, because the first step is not timed alone")
    logger.setLevel(logging.WARNING)

    started = time.perf_counter()
    problem = reference.load(arguments.mesh)
    readings, finished = [], []
    for row, temperature in enumerate(march(problem)):
        readings.append(problem.read_sensors(temperature))
        finished.append(time.perf_counter())
        if row == arguments.steps:
            break
    reference.write_csv(arguments.output, problem, readings)

    print(f"setup_s {finished[0] - started:.3f}")  # imports excluded
    print(f"first_step_s {finished[1] - finished[0]:.3f}")  # compilation included
    print(f"seconds_per_step {np.diff(finished[1:]).mean():.4f}")


if __name__ == "__main__":
    main()
