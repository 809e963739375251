"""The reference problem in scikit-fem: CG, preconditioned by one PyAMG hierarchy."""

import os

# The sparse kernels are serial; a second BLAS thread only spins between dot products.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np
import problem as reference
import pyamg
import skfem
from scipy.sparse import coo_array
from scipy.sparse.linalg import LinearOperator, cg
from skfem.helpers import dot, grad

TOLERANCE = 1e-4  # residual, relative to the step's surface load


@skfem.BilinearForm
def conduction(u, v, w):
    return w.conductivity * dot(grad(u), grad(v))


@skfem.BilinearForm
def mass(u, v, w):
    return w.heat_capacity * u * v


def volume_matrices(problem):
    mesh = skfem.MeshTet(problem.points.T.copy(), problem.tetrahedra.T.copy())
    element = skfem.ElementTetP1()
    # Gradients are constant, so one quadrature point is exact for conduction.
    centroid = np.full((3, 1), 1 / 4), np.array([1 / 6])
    stiffness = conduction.assemble(
        skfem.Basis(mesh, element, quadrature=centroid),
        conductivity=problem.by_tetrahedron("conductivity")[:, None],
    )
    capacity = mass.assemble(
        skfem.Basis(mesh, element, intorder=2),
        heat_capacity=problem.by_tetrahedron("heat_capacity")[:, None],
    )
    return stiffness, capacity


def surface_mass(points, triangles):
    # In closed form: a FacetBasis would first sort every face of the volume mesh.
    local = reference.triangle_areas(points, triangles)[:, None] * (1 + np.eye(3)).ravel() / 12
    rows, columns = np.repeat(triangles, 3, axis=1), np.tile(triangles, 3)
    shape = len(points), len(points)
    return coo_array((local.ravel(), (rows.ravel(), columns.ravel())), shape).tocsr()


def flat_positions(matrix):
    """Where each stored entry would lie in the flattened dense matrix; ascending."""
    entries = matrix.tocoo()
    return entries.row.astype(np.int64) * matrix.shape[1] + entries.col


def v_cycle(hierarchy):
    """As `aspreconditioner`, less the two residual norms it computes on every call."""
    # Smoothed aggregation leaves 1 × 1 blocks, which SciPy and PyAMG handle faster as CSR.
    *levels, coarsest = hierarchy.levels
    operators = [(level.A.tocsr(), level.R.tocsr(), level.P.tocsr()) for level in levels]

    def cycle(load, depth=0):
        if depth == len(levels):
            return hierarchy.coarse_solver(coarsest.A, load)
        matrix, restrict, prolong = operators[depth]
        solution = np.zeros_like(load)
        levels[depth].presmoother(matrix, solution, load)
        solution += prolong @ cycle(restrict @ (load - matrix @ solution), depth + 1)
        levels[depth].postsmoother(matrix, solution, load)
        return solution

    return LinearOperator(levels[0].A.shape, cycle, dtype=float)


def simulate(problem):
    stiffness, capacity = volume_matrices(problem)
    mass_rate = capacity / problem.step
    without_films = stiffness + reference.BDF2_LEAD * mass_rate
    without_films.sort_indices()
    surfaces = {
        name: surface_mass(problem.points, triangles)
        for name, triangles in problem.surfaces.items()
    }
    loads = {name: matrix.sum(axis=1) for name, matrix in surfaces.items()}

    # A step rewrites only the entries that a film touches, instead of adding matrices.
    system = without_films.copy()
    positions = flat_positions(system)
    touched = {
        name: np.searchsorted(positions, flat_positions(surfaces[name])) for name in problem.films
    }

    def set_films(films):
        for entries in touched.values():
            system.data[entries] = without_films.data[entries]
        for name, entries in touched.items():
            system.data[entries] += films[name] * surfaces[name].data

    set_films({name: film.mean() for name, film in problem.films.items()})
    # One sweep down and its mirror image up: symmetric, at half the default's cost.
    hierarchy = pyamg.smoothed_aggregation_solver(
        system.copy(),
        strength=("symmetric", {"theta": 0.05}),
        presmoother=("gauss_seidel", {"sweep": "forward"}),
        postsmoother=("gauss_seidel", {"sweep": "backward"}),
        max_coarse=300,
    )
    preconditioner = v_cycle(hierarchy)

    def solve_step(row, past, guess):
        set_films({name: film[row] for name, film in problem.films.items()})
        heat = sum(flux[row] * loads[name] for name, flux in problem.fluxes.items())
        load, target = heat + mass_rate @ past, TOLERANCE * np.linalg.norm(heat)
        solution, failed = cg(system, load, guess, rtol=0, atol=target, M=preconditioner)
        if failed:
            raise RuntimeError(f"CG did not converge at {problem.time[row]:g} s")
        return solution

    return reference.march_bdf2(problem, solve_step)


if __name__ == "__main__":
    arguments = reference.command_line(__doc__).parse_args()
    problem = reference.load(arguments.mesh)
    reference.write_csv(arguments.output, problem, simulate(problem))
