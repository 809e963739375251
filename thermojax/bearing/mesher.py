"""Mesh a recipe of `outlines` with gmsh: mesher.py OUT.msh < RECIPE.json

This runs in a process of its own, because gmsh's state is global and it cannot be interrupted.
It imports nothing of thermojax, so that it starts quickly.
"""

import json
import math
import sys
from collections import defaultdict
from typing import Any

import gmsh

occ = gmsh.model.occ


def mesh(recipe: dict[str, Any], path: str) -> None:
    gmsh.initialize(readConfigFiles=False, interruptible=False)
    options = {
        "General.Terminal": 0,
        "Mesh.MeshSizeExtendFromBoundary": 0,
        "Mesh.MeshSizeFromPoints": 0,
        "Mesh.Binary": 1,
        # gmsh 5 has other defaults for these two.
        "Mesh.MshFileVersion": 4.1,
        "Mesh.Algorithm3D": 1,
    }
    for name, value in options.items():
        gmsh.option.setNumber(name, value)

    dim = 2 if recipe["axisymmetric"] else 3
    groups: dict[tuple[int, str], list[int]] = defaultdict(list)
    for body in recipe["bodies"]:
        tag, edges = _solid(body, dim)
        occ.synchronize()
        groups[dim, body["name"]].append(tag)
        for _, face in gmsh.model.getBoundary([(dim, tag)], oriented=False):
            regions = _region(face, edges, dim) if edges else body["surface"]
            for region in regions.split("+") if regions else ():
                groups[dim - 1, region].append(face)
    for (group_dim, name), tags in groups.items():
        gmsh.model.addPhysicalGroup(group_dim, tags, name=name)

    radius, axial = ("x", "y") if dim == 2 else ("Sqrt(x*x+y*y)", "z")
    field = gmsh.model.mesh.field.add("MathEval")
    gmsh.model.mesh.field.setString(
        field, "F", recipe["size"].replace("R", radius).replace("Z", axial)
    )
    gmsh.model.mesh.field.setAsBackgroundMesh(field)
    gmsh.model.mesh.generate(dim)
    gmsh.write(path)


def _solid(body: dict[str, Any], dim: int) -> tuple[int, list[tuple]]:
    """The body's tag, and its outline's edges as (region, length, centre r, centre z)."""
    if "ball" in body:
        x, y, radius, *_ = body["ball"]
        return _rolling(*body["ball"]) if dim == 3 else occ.addDisk(x, y, 0, radius, radius), []

    def point(r: float, z: float) -> int:
        return occ.addPoint(r, z, 0) if dim == 2 else occ.addPoint(r, 0, z)

    outline = body["outline"]
    corners = [point(r, z) for r, z, *_ in outline]
    curves, edges = [], []
    for (_, _, region, *through), start, end in zip(
        outline, corners, [*corners[1:], corners[0]], strict=True
    ):
        curve = (
            occ.addCircleArc(start, point(through[0], 0), end, center=False)
            if through
            else occ.addLine(start, end)
        )
        centre = occ.getCenterOfMass(1, curve)
        curves.append(curve)
        edges.append((region, occ.getMass(1, curve), centre[0], centre[dim - 1]))
    section = occ.addPlaneSurface([occ.addCurveLoop(curves)])
    if dim == 2:
        return section, edges
    turned = occ.revolve([(2, section)], 0, 0, 0, 0, 0, 1, 2 * math.pi)
    solid = [entity for entity in turned if entity[0] == 3]
    occ.remove([(2, section)])
    if pockets := [(3, _rolling(*pocket)) for pocket in body.get("pockets", [])]:
        solid, _ = occ.cut(solid, pockets)
    return solid[0][1], edges


def _rolling(x: float, y: float, radius: float, length: float | None = None) -> int:
    """A ball, or a roller if it has a length."""
    if length is None:
        return occ.addSphere(x, y, 0, radius)
    return occ.addCylinder(x, y, -length / 2, 0, 0, length, radius)


def _region(face: int, edges: list[tuple], dim: int) -> str | None:
    """Revolving renumbers everything, so know each face by its area and its centre."""
    size, centre = occ.getMass(dim - 1, face), occ.getCenterOfMass(dim - 1, face)

    def mismatch(edge: tuple) -> float:
        _, length, r, z = edge
        if dim == 2:
            return math.hypot(r - centre[0], z - centre[1])
        return abs(math.sqrt(abs(2 * math.pi * r * length)) - math.sqrt(size)) + abs(z - centre[2])

    return min(edges, key=mismatch)[0]


if __name__ == "__main__":
    mesh(json.load(sys.stdin), sys.argv[1])
