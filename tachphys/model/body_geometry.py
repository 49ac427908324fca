"""The mesh and unit-density mass properties that a body's shape or mesh file gives it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tachphys.arrays import Floats
from tachphys.errors import InputError
from tachphys.geometry import primitives
from tachphys.geometry.grains import expected_grains, grains_in_primitive
from tachphys.geometry.limits import MAX_GRAINS, MAX_NODES, MAX_TETRAHEDRA, check_count
from tachphys.geometry.mass import MassProperties, grain_properties, polyhedron_properties
from tachphys.geometry.mesh import Mesh
from tachphys.scene import Body, Box, Capsule, Cylinder, Sphere, Torus

_NOTHING = MassProperties(0.0, np.zeros(3), np.zeros((3, 3)))


@dataclass(frozen=True, eq=False)
class Geometry:
    mesh: Mesh | None
    properties: MassProperties
    notes: tuple[str, ...] = ()
    """What the user should be warned of."""


@dataclass(frozen=True, eq=False)
class Blueprint:
    """A geometry whose size is known, at least roughly, before it is built."""

    build: Callable[[], Geometry]
    nodes: float = 0
    tetrahedra: float = 0
    grains: float = 0

    @property
    def size(self) -> Floats:
        return np.array([self.grains, self.tetrahedra, self.nodes], float)


def check_totals(size: Floats) -> None:
    """Refuse a sum of `Blueprint.size` that is past the limits."""
    grains, tetrahedra, nodes = size
    check_count(grains, MAX_GRAINS, "grains", "Use a larger radius or fewer copies.")
    check_count(tetrahedra, MAX_TETRAHEDRA, "tetrahedra", "Use a larger resolution or fewer copies.")
    check_count(nodes, MAX_NODES, "nodes", "Use a coarser mesh or fewer copies.")


def geometry_key(spec: Body) -> object:
    """Equal for bodies that can share one geometry."""
    return (spec.kind, spec.shape, spec.mesh, spec.units, spec.up, spec.scale, spec.resolution, spec.radius)


def blueprint(spec: Body) -> Blueprint:
    if spec.mesh is not None:
        return _file_blueprint(spec)
    shape = _primitive(spec)
    if shape is None:
        return Blueprint(lambda: Geometry(None, _NOTHING))
    if spec.kind == "soft":
        plan = shape.plan(spec.resolution)
        return Blueprint(lambda: _polyhedron(plan.build()), nodes=plan.tetrahedra / 5, tetrahedra=plan.tetrahedra)
    if spec.kind == "particles":
        radius = spec.radius or 0.0
        grains = expected_grains(shape.mass_properties().volume, radius)
        return Blueprint(lambda: _grains(grains_in_primitive(shape, radius), radius), grains=grains)
    surface = shape.surface()
    return Blueprint(lambda: Geometry(surface, shape.mass_properties()), nodes=len(surface.points))


def _primitive(spec: Body) -> primitives.Primitive | None:
    match spec.shape:
        case Box(size=size):
            return primitives.BoxPrimitive(size)
        case Sphere(radius=radius):
            return primitives.CapsulePrimitive(radius)
        case Cylinder(radius=radius, height=height):
            return primitives.CylinderPrimitive(radius, height)
        case Capsule(radius=radius, height=height):
            return primitives.CapsulePrimitive(radius, height)
        case Torus(major_radius=major, minor_radius=minor):
            return primitives.TorusPrimitive(major, minor)
    return None


def _file_blueprint(spec: Body) -> Blueprint:
    raise InputError("mesh files cannot be read yet. Use a shape.")


def _polyhedron(mesh: Mesh, notes: tuple[str, ...] = ()) -> Geometry:
    return Geometry(mesh, polyhedron_properties(mesh.points, mesh.triangles), notes)


def _grains(centres: Floats, radius: float, notes: tuple[str, ...] = ()) -> Geometry:
    if len(centres) == 0:
        raise InputError(f"no grain of radius {radius:g} m fits inside it. Use a smaller radius.")
    return Geometry(Mesh(centres, closed=False), grain_properties(centres, radius), notes)
