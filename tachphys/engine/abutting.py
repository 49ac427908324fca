"""Finds the fixed bodies, and the parts of one body, that may have a seam between them: see `collision.seams`."""

from collections.abc import Iterable, Sequence

import numpy as np

from tachphys.arrays import Floats, Ints
from tachphys.core.tolerances.collision import SEAM_COSINE
from tachphys.core.tolerances.contact import MOST_SLOP
from tachphys.engine.colliders import Colliders
from tachphys.engine.neighbours import overlapping_balls
from tachphys.geometry.mesh import Mesh
from tachphys.model.bodies import BuiltBody
from tachphys.model.motion import is_driven
from tachphys.scene import Body, Box, Cylinder, Part, Plane

_REACH = 2 * MOST_SLOP


def _bounds(form: Body | Part, points: Floats) -> Floats:
    """(2, 3): a box that holds what can have a seam with these points."""
    return _widened(form, np.array([points.min(0), points.max(0)]))


def _widened(form: Body | Part, bounds: Floats) -> Floats:
    # A cylinder's mesh lies a little inside it.
    room = _REACH + 0.01 * np.ptp(bounds, axis=0) * isinstance(form.shape, Cylinder)
    return np.asarray(bounds + np.array([-room, room]))


def _swept_bounds(spec: Body, form: Body | Part, mesh: Mesh, origin: Floats, rotation: Floats) -> Floats:
    """(2, 3): a box that holds a collider of a fixed body wherever its keyframes and oscillation take it."""
    points = mesh.points @ rotation.T
    bounds, places = np.array([points.min(0), points.max(0)]), np.array([origin])
    if is_driven(spec):
        places = np.array([spec.position, *(key.position for key in spec.motion if key.position)])
        if any(key.rotation for key in spec.motion):
            bounds = np.linalg.norm(points, axis=1).max() * np.array([[-1.0] * 3, [1.0] * 3])
    swing = np.abs(spec.oscillation.amplitude) if spec.oscillation else 0.0
    return np.asarray(_widened(form, bounds) + np.array([places.min(0) - swing, places.max(0) + swing]))


def _overlapping(bounds: Floats) -> Ints:
    """(pairs, 2), both ways round, for boxes (n, 2, 3)."""
    every, radii = np.arange(len(bounds)), np.linalg.norm(np.ptp(bounds, axis=1), axis=1) / 2
    a, b = np.array(overlapping_balls(bounds.mean(1), radii, every, every), int).reshape(-1, 2).T
    meet = (bounds[a, 0] <= bounds[b, 1]).all(1) & (bounds[b, 0] <= bounds[a, 1]).all(1)
    return np.asarray(np.column_stack([a, b])[meet])


def _leaves_plane(mesh: Mesh, height: float, up: Floats) -> bool:
    """Whether a face lies flush with a plane, or rises gently from it. `up` is its normal in the body's axes."""
    corners = mesh.points[mesh.triangles]
    normals, heights = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), height + corners @ up
    facing = normals @ up if mesh.closed else np.abs(normals @ up)
    is_gentle = facing > SEAM_COSINE * np.linalg.norm(normals, axis=1)
    return bool((is_gentle & (heights.min(1) < _REACH)).any())


def abutting_pairs(bodies: Sequence[BuiltBody], colliders: Colliders, origin: Floats, rotation: Floats) -> Ints:
    """(pairs, 2), sorted: a collider with edges, and a neighbour that may cover one of them."""
    forms, pairs = colliders.forms, [np.empty((0, 2), int)]

    def with_edges(numbers: Iterable[int]) -> dict[int, Mesh]:
        edged = (c for c in numbers if forms[c].shape is None or isinstance(forms[c].shape, Box | Cylinder))
        return {c: mesh for c in edged if (mesh := colliders.placed[c])}

    fixed = [k for k, body in enumerate(bodies) if body.kind == "fixed"]
    edged = [(c, colliders.body[c], mesh) for c, mesh in with_edges(colliders.of_all(fixed)).items()]
    if len(edged) > 1:
        bounds = [_swept_bounds(bodies[k].spec, forms[c], mesh, origin[k], rotation[k]) for c, k, mesh in edged]
        pairs.append(np.array([c for c, _, _ in edged])[_overlapping(np.array(bounds))])
    for plane in (k for k in fixed if isinstance(bodies[k].spec.shape, Plane)):
        up, base = rotation[plane, :, 2], origin[plane]
        leaving = [c for c, k, mesh in edged if _leaves_plane(mesh, (origin[k] - base) @ up, up @ rotation[k])]
        pairs.append(np.array([(c, plane) for c in leaving], int).reshape(-1, 2))
    within: dict[int, Ints] = {}
    for k, body in enumerate(bodies):
        if body.kind == "rigid" and len(body.parts) > 1:
            own = colliders.of(k)
            if id(body.mesh) not in within:  # copies have the same
                parts = with_edges(own)
                boxes = np.array([_bounds(forms[c], mesh.points) for c, mesh in parts.items()]).reshape(-1, 2, 3)
                within[id(body.mesh)] = np.array(list(parts), int)[_overlapping(boxes)] - own.start
            pairs.append(within[id(body.mesh)] + own.start)
    return np.unique(np.concatenate(pairs), axis=0)
