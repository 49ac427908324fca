"""Finds the fixed bodies that may have a seam between them: see `collision.seams`."""

from collections.abc import Sequence

import numpy as np

from tachphys.arrays import Floats, Ints
from tachphys.core.tolerances.collision import SEAM_COSINE
from tachphys.core.tolerances.contact import MOST_SLOP
from tachphys.engine.neighbours import overlapping_balls
from tachphys.model.bodies import BuiltBody
from tachphys.model.motion import is_driven
from tachphys.scene import Box, Cylinder, Plane

_REACH = 2 * MOST_SLOP


def _swept_bounds(body: BuiltBody, origin: Floats, rotation: Floats) -> Floats:
    """(2, 3): a box that holds the body wherever its keyframes and oscillation take it."""
    assert body.mesh is not None
    spec, points = body.spec, body.mesh.points @ rotation.T
    bounds, places = np.array([points.min(0), points.max(0)]), np.array([origin])
    if is_driven(spec):
        places = np.array([spec.position, *(key.position for key in spec.motion if key.position)])
        if any(key.rotation for key in spec.motion):
            bounds = np.linalg.norm(points, axis=1).max() * np.array([[-1.0] * 3, [1.0] * 3])
    # A cylinder's mesh lies a little inside it.
    room = _REACH + 0.01 * np.ptp(bounds, axis=0) * isinstance(spec.shape, Cylinder)
    room = room + (np.abs(spec.oscillation.amplitude) if spec.oscillation else 0.0)
    return np.asarray(bounds + np.array([places.min(0) - room, places.max(0) + room]))


def _overlapping(bounds: Floats) -> Ints:
    """(pairs, 2), both ways round, for boxes (n, 2, 3)."""
    every, radii = np.arange(len(bounds)), np.linalg.norm(np.ptp(bounds, axis=1), axis=1) / 2
    a, b = np.array(overlapping_balls(bounds.mean(1), radii, every, every), int).reshape(-1, 2).T
    meet = (bounds[a, 0] <= bounds[b, 1]).all(1) & (bounds[b, 0] <= bounds[a, 1]).all(1)
    return np.asarray(np.column_stack([a, b])[meet])


def _leaves_plane(body: BuiltBody, height: float, up: Floats) -> bool:
    """Whether a face lies flush with a plane, or rises gently from it. `up` is its normal in the body's axes."""
    assert body.mesh is not None
    corners = body.mesh.points[body.mesh.triangles]
    normals, heights = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), height + corners @ up
    facing = normals @ up if body.mesh.closed else np.abs(normals @ up)
    is_gentle = facing > SEAM_COSINE * np.linalg.norm(normals, axis=1)
    return bool((is_gentle & (heights.min(1) < _REACH)).any())


def abutting_pairs(bodies: Sequence[BuiltBody], origin: Floats, rotation: Floats) -> Ints:
    """(pairs, 2), sorted: a body with edges, and a neighbour that may cover one of them."""
    fixed = {k: body.spec.shape for k, body in enumerate(bodies) if body.kind == "fixed"}
    edged = np.array([k for k, shape in fixed.items() if shape is None or isinstance(shape, Box | Cylinder)], int)
    pairs = [np.empty((0, 2), int)]
    if len(edged) > 1:
        pairs.append(edged[_overlapping(np.array([_swept_bounds(bodies[k], origin[k], rotation[k]) for k in edged]))])
    for plane in (k for k, shape in fixed.items() if isinstance(shape, Plane)):
        up = rotation[plane, :, 2]
        leaving = [k for k in edged if _leaves_plane(bodies[k], (origin[k] - origin[plane]) @ up, up @ rotation[k])]
        pairs.append(np.array([(k, plane) for k in leaving], int).reshape(-1, 2))
    return np.unique(np.concatenate(pairs), axis=0)
