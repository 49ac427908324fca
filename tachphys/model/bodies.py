"""From the bodies that a scene describes to their meshes, masses and pins."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from tachphys.arrays import Floats, Ints
from tachphys.errors import InputError, TachphysWarning
from tachphys.geometry.mesh import Mesh
from tachphys.model.body_geometry import Blueprint, Geometry, blueprint, check_totals, geometry_key
from tachphys.scene import Body, Scene


@dataclass(frozen=True, eq=False)
class BuiltBody:
    """A body in its own axes, in SI units. Copies share their arrays, so treat them as read-only."""

    spec: Body
    name: str
    kind: str
    mesh: Mesh | None
    """None for a plane. Soft: tetrahedra and their boundary. Rigid and fixed: triangles. Particles: grain centres."""
    mass: float
    """0 for a fixed body."""
    volume: float
    centre_of_mass: Floats
    """(3,)."""
    inertia: Floats
    """(3, 3), about the centre of mass."""
    pinned: Ints
    """For each node of a soft body: −1 if it is free, else an index into `spec.pin`. Empty for other kinds."""


def build_bodies(scene: Scene) -> list[BuiltBody]:
    """Every body of the scene, in the order of `scene.expanded_bodies()`."""
    keys = [geometry_key(spec) for spec in scene.bodies]
    blueprints: dict[object, Blueprint] = {}
    totals = np.zeros(3)
    # All are sized before any is built, so that a scene past the limits is refused at once.
    for key, spec in zip(keys, scene.bodies, strict=True):
        with _blaming(scene, spec):
            if key not in blueprints:
                blueprints[key] = blueprint(spec)
            totals += blueprints[key].size * (spec.repeat.copies if spec.repeat else 1)
            check_totals(totals)

    geometries: dict[object, Geometry] = {}
    bodies: list[BuiltBody] = []
    for key, spec in zip(keys, scene.bodies, strict=True):
        if key not in geometries:
            with _blaming(scene, spec):
                geometries[key] = blueprints[key].build()
            for note in geometries[key].notes:
                warnings.warn(f"{scene.source}: {spec.name}: {note}", TachphysWarning, stacklevel=2)
        first = _weighed(scene, spec, geometries[key])
        bodies += [replace(first, spec=copy, name=copy.name) for copy in spec.copies()]
    return bodies


@contextmanager
def _blaming(scene: Scene, spec: Body) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        key = "shape" if spec.mesh is None else "mesh"
        raise InputError(f"{scene.source}: {spec.name}.{key}: {error}") from None


def _weighed(scene: Scene, spec: Body, geometry: Geometry) -> BuiltBody:
    unit = geometry.properties
    if spec.kind == "fixed":
        mass, inertia = 0.0, np.zeros((3, 3))
    else:
        mass = spec.density * unit.volume if spec.mass is None else spec.mass
        inertia = unit.inertia * (mass / unit.volume) if spec.inertia is None else np.diag(spec.inertia)
    pinned = np.empty(0, np.int32)
    if spec.kind == "soft" and geometry.mesh is not None:
        pinned = _pinned_nodes(scene, spec, geometry.mesh.points)
    return BuiltBody(spec, spec.name, spec.kind, geometry.mesh, mass, unit.volume, unit.centre, inertia, pinned)


def _pinned_nodes(scene: Scene, spec: Body, points: Floats) -> Ints:
    """Where boxes overlap, the first has the node."""
    pinned = np.full(len(points), -1, np.int32)
    for number, pin in enumerate(spec.pin):
        low, high = points.min(axis=0), points.max(axis=0)
        # A node on a box's face is inside it, whichever way it was rounded.
        slack = 1e-6 * float((high - low).max())
        inside = ((points >= np.array(pin.min) - slack) & (points <= np.array(pin.max) + slack)).all(axis=1)
        if not inside.any():
            spans = " to ".join("[" + ", ".join(f"{x:.4g}" for x in corner) + "]" for corner in (low, high))
            raise InputError(
                f"{scene.source}: {spec.name}.pin.{number}: the box holds no node. It is given in the body's own "
                f"axes, where the nodes span {spans}. Move or widen it, or set a finer resolution."
            )
        pinned[inside & (pinned < 0)] = number
    return pinned
