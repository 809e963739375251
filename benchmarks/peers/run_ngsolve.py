"""The reference problem in NGSolve: iterative refinement with one sparse Cholesky factor."""

import netgen.meshing
import ngsolve
import numpy as np
import problem as reference
from ngsolve import ds, dx, grad

TOLERANCE = 1e-3  # residual, relative to the step's surface load
MAX_ITERATIONS = 100


def build_mesh(problem):
    # From arrays: Netgen's own gmsh reader is a Python loop, and reads only ASCII 2.2.
    mesh = netgen.meshing.Mesh(dim=3)
    mesh.AddPoints(problem.points)
    for name, material in problem.materials.items():
        index = mesh.AddRegion(name, dim=3)
        mesh.AddElements(dim=3, index=index, data=material.tetrahedra, base=0)
    for name, triangles in problem.surfaces.items():
        index = mesh.AddRegion(name, dim=2)
        mesh.AddElements(dim=2, index=index, data=triangles, base=0)
    return ngsolve.Mesh(mesh)


def flat_positions(matrix):
    """Where each stored entry would lie in the flattened dense matrix; ascending."""
    rows, columns, _ = matrix.COO()
    return np.asarray(rows, dtype=np.int64) * matrix.width + np.asarray(columns)


def refine(system, factor, solution, residual, target):
    """Improve `solution` in place, given its `residual`, until that is below `target`.

    The factor is exact but for the films, so plain refinement converges in one or two passes.
    CG needs more here: its step length spoils the part that the factor had already solved.
    """
    correction = residual.CreateVector()
    for _ in range(MAX_ITERATIONS):
        if residual.Norm() <= target:
            return
        correction.data = factor * residual
        solution.data += correction
        residual.data -= system * correction
    raise RuntimeError(f"refinement did not converge in {MAX_ITERATIONS} iterations")


def simulate(problem):
    mesh = build_mesh(problem)
    space = ngsolve.H1(mesh, order=1)
    u, v = space.TnT()

    def assemble(form):
        return ngsolve.BilinearForm(form, check_unused=False).Assemble().mat

    materials = problem.materials.items()
    conductivity = mesh.MaterialCF({name: m.conductivity for name, m in materials})
    heat_capacity = mesh.MaterialCF({name: m.heat_capacity for name, m in materials})
    mass_rate = assemble(heat_capacity / problem.step * u * v * dx)
    system = assemble(conductivity * grad(u) * grad(v) * dx)
    loads = {name: ngsolve.LinearForm(v * ds(name)).Assemble().vec for name in problem.surfaces}

    # A step rewrites only the entries that a film touches, instead of assembling again.
    entries = system.AsVector().FV().NumPy()
    entries += reference.BDF2_LEAD * mass_rate.AsVector().FV().NumPy()
    without_films = entries.copy()
    positions = flat_positions(system)
    film_entries = {}
    for name in problem.films:
        surface_mass = assemble(u * v * ds(name))
        touched = np.searchsorted(positions, flat_positions(surface_mass))
        film_entries[name] = touched, surface_mass.AsVector().FV().NumPy().copy()

    def set_films(films):
        for touched, _ in film_entries.values():
            entries[touched] = without_films[touched]
        for name, (touched, values) in film_entries.items():
            entries[touched] += films[name] * values

    set_films({name: film.mean() for name, film in problem.films.items()})
    factor = system.Inverse(inverse="sparsecholesky")
    work, residual = system.CreateColVector(), system.CreateColVector()

    def solve_step(row, past, guess):
        set_films({name: film[row] for name, film in problem.films.items()})
        work.FV().NumPy()[:] = past
        residual[:] = 0
        for name, flux in problem.fluxes.items():
            residual.data += float(flux[row]) * loads[name]
        target = TOLERANCE * residual.Norm()
        residual.data += mass_rate * work
        work.FV().NumPy()[:] = guess
        residual.data -= system * work
        refine(system, factor, work, residual, target)
        return work.FV().NumPy().copy()

    return reference.march_bdf2(problem, solve_step)


if __name__ == "__main__":
    arguments = reference.command_line(__doc__).parse_args()
    problem = reference.load(arguments.mesh)
    with ngsolve.TaskManager():
        readings = simulate(problem)
    reference.write_csv(arguments.output, problem, readings)
