"""The mesh and the mass of a body that is made of parts."""

from dataclasses import replace

import numpy as np

from tachphys.arrays import Floats, Ints
from tachphys.geometry.mass import MassProperties
from tachphys.geometry.mesh import Mesh
from tachphys.model import turns
from tachphys.model.body_geometry import BuiltPart, Geometry
from tachphys.scene import Body


def assembled(spec: Body, geometries: list[Geometry]) -> Geometry:
    """`geometries` are those of its parts, each in its own axes. Where parts overlap, both count."""
    points: list[Floats] = [np.empty((0, 3))]
    triangles: list[Ints] = [np.empty((0, 3), np.int32)]
    parts, count = [], 0
    for part, geometry in zip(spec.parts, geometries, strict=True):
        assert geometry.mesh is not None
        mesh, rotation = geometry.mesh, turns.to_matrix(part.quaternion)
        placed = replace(mesh, points=np.einsum("ij,nj->ni", rotation, mesh.points) + part.position)
        turned = geometry.properties.transformed(rotation)
        parts.append(BuiltPart(mesh, placed, replace(turned, centre=turned.centre + part.position)))
        points.append(placed.points)
        triangles.append(mesh.triangles + count)
        count += len(mesh.points)
    mesh = Mesh(np.concatenate(points), np.concatenate(triangles), closed=all(part.mesh.closed for part in parts))
    return Geometry(mesh, MassProperties(*_summed(parts, [1.0] * len(parts))), parts=tuple(parts))


def weighed_parts(spec: Body, parts: tuple[BuiltPart, ...]) -> tuple[float, Floats, Floats]:
    """The mass, the centre of mass (3,), and the inertia about that (3, 3), of a rigid body's parts."""
    densities = [
        part.mass / built.properties.volume if part.mass else part.density or spec.density
        for part, built in zip(spec.parts, parts, strict=True)
    ]
    return _summed(parts, densities)


def _summed(parts: tuple[BuiltPart, ...] | list[BuiltPart], densities: list[float]) -> tuple[float, Floats, Floats]:
    each = [(part.properties, density) for part, density in zip(parts, densities, strict=True)]
    mass = sum(unit.volume * density for unit, density in each)
    centre, inertia = np.zeros(3), np.zeros((3, 3))
    for unit, density in each if mass else ():
        centre += unit.centre * (unit.volume * density / mass)
    for unit, density in each:
        arm = unit.centre - centre
        inertia += density * (unit.inertia + unit.volume * ((arm * arm).sum() * np.eye(3) - np.outer(arm, arm)))
    return float(mass), centre, inertia
