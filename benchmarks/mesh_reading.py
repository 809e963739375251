"""Time reading and checking one mesh in each format, beside meshio's reading alone.

    python benchmarks/mesh_reading.py [MESH.msh]

The default is the reference problem's smallest mesh. Times are CPU seconds, the best of three.
"""

import sys
import tempfile
import time
from pathlib import Path

import meshio
import pandas as pd

from thermojax.fem.read import read_mesh
from thermojax.fem.touching import touches


def best(call):
    times = []
    for _ in range(3):
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return min(times)


def main(source):
    mesh, rows = read_mesh(source), {}
    grid = meshio.Mesh(mesh.points, [(e.name, r[:, e.vtk_order]) for e, r in mesh.solid.items()])
    with tempfile.TemporaryDirectory() as folder:
        for kind, suffix in {"gmsh": "", "abaqus": ".inp", "vtu": ".vtu", "xdmf": ".xdmf"}.items():
            path, library = Path(folder) / f"mesh{suffix}", getattr(meshio, kind)
            if suffix:
                library.write(path, grid)
            else:
                path = source
            ours = best(lambda path=path: list(touches(read_mesh(path))))
            rows[kind] = [ours, best(lambda path=path, library=library: library.read(path))]
    table = pd.DataFrame.from_dict(rows, "index", columns=["read_and_checked_s", "meshio_read_s"])
    print(f"{len(mesh.points):,} nodes\n{table.round(3)}")


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else Path(__file__).parents[1] / "meshes/reference_small.msh")
