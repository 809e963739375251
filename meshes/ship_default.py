"""Make the default 6206's and sliding bearing's meshes again. The package ships them, so that
those two need no gmsh."""

import lzma

from thermojax.bearing.meshing import SHIPPED, file_name, run_gmsh
from thermojax.case.case import Case

CASES = [
    {"bearing": {"designation": "6206"}},
    {"bearing": {"type": "sliding"}, "lubricant": {"name": "10W-40"}},
]

recipes = [Case(given).tables.geometry.recipe(1.0, axisymmetric=False) for given in CASES]
wanted = {SHIPPED / f"{file_name(recipe)}.xz": recipe for recipe in recipes}
for path in wanted.keys() - set(SHIPPED.iterdir()):
    path.write_bytes(lzma.compress(run_gmsh(wanted[path])))
for old in set(SHIPPED.glob("*.xz")) - wanted.keys():
    old.unlink()
