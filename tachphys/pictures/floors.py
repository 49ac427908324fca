"""Endless planes, drawn as slabs just larger than the action. A tilted one stands on a wedge, to read as a slope."""

import numpy as np

from tachphys.arrays import Floats, Ints
from tachphys.pictures import palette
from tachphys.pictures.actors import CHECK_CONTRAST, Actor, Snapshot, body_tables, round_length
from tachphys.pictures.surfaces import unit
from tachphys.scene import Body, Plane, Scene

WALL = 0.25
"""A plane whose normal points up by less than this is a wall, drawn only from inside."""
LEVEL = 0.9999


def planes_of(scene: Scene) -> list[tuple[Body, int]]:
    """Each plane's table and body index."""
    tables = body_tables(scene)
    return [(spec, int(body)) for spec, bodies in tables if isinstance(spec.shape, Plane) for body in bodies]


def build_floors(scene: Scene, first: Snapshot, up: Floats, action: Floats, size: float) -> list[Actor]:
    """A slab for each plane, reaching past `action` (points, 3). `size`, in metres, sets margins and the pattern."""
    planes = planes_of(scene)
    if not planes:
        return []
    indices = np.array([body for _, body in planes])
    origins, rotations = first.position[indices], first.rotations(indices)
    still = [not (spec.motion or spec.oscillation) for spec, _ in planes]
    outlines = []
    for number, (origin, rotation) in enumerate(zip(origins, rotations, strict=True)):
        outline = _rectangle(origin, rotation, up, action, size * (1.0 if abs(rotation[:, 2] @ up) > LEVEL else 0.5))
        for other in range(len(planes)):
            if other != number and still[number] and still[other]:
                outline = _clip(outline, origins[other], rotations[other][:, 2])
        outlines.append(outline)
    base = min((float((outline @ up).min()) for outline in outlines if len(outline)), default=0) - 0.08 * size

    floors = []
    for (spec, body), outline, origin, rotation, rests in zip(planes, outlines, origins, rotations, still, strict=True):
        if len(outline) < 3 or spec.visuals:
            continue
        normal = rotation[:, 2]
        underside = None
        if normal @ up >= WALL:
            underside = outline - (np.outer(outline @ up - base, up) if rests else 0.08 * size * normal)
        points, triangles = _slab(outline, underside)
        points = (points - origin) @ rotation
        square = round_length(size / 1.9)
        # The sides are left plain by keeping them within one dark square.
        pattern = np.where(np.arange(len(points))[:, None] < len(outline), points[:, :2] / square, [0.5, 1.5])
        bodies, colours, source = np.array([body]), palette.rgb(palette.FLOOR)[None], np.empty((1, 0), np.int64)
        floors.append(Actor(spec, "floor", bodies, colours, points, triangles, source, pattern, CHECK_CONTRAST, square))
    return floors


def _rectangle(origin: Floats, rotation: Floats, up: Floats, action: Floats, margin: float) -> Floats:
    """(4, 3) corners, anticlockwise about the normal. On a tilted plane, two sides run straight downhill."""
    normal = rotation[:, 2]
    along = rotation[:, 0] if abs(normal @ up) > LEVEL else unit(normal * (normal @ up) - up)
    axes = np.stack([along, np.cross(normal, along)])
    flat = (action - origin) @ axes.T
    if normal @ up >= WALL:
        # A body's shadow falls straight down, which on a slope is not where the plane is nearest.
        below = action - np.outer((action - origin) @ normal / (normal @ up), up)
        flat = np.vstack([flat, (below - origin) @ axes.T])
    (x0, y0), (x1, y1) = flat.min(axis=0) - margin, flat.max(axis=0) + margin
    corners: Floats = origin + np.array([[x0, y0], [x1, y0], [x1, y1], [x0, y1]]) @ axes
    return corners


def _clip(polygon: Floats, origin: Floats, normal: Floats) -> Floats:
    """The part of a convex polygon on the open side of a plane."""
    height = (polygon - origin) @ normal + 1e-9
    kept = []
    for here in range(len(polygon)):
        after = (here + 1) % len(polygon)
        if height[here] >= 0:
            kept.append(polygon[here])
        if height[here] * height[after] < 0:
            share = height[here] / (height[here] - height[after])
            kept.append(polygon[here] + share * (polygon[after] - polygon[here]))
    return np.array(kept).reshape(-1, 3)


def _slab(top: Floats, underside: Floats | None) -> tuple[Floats, Ints]:
    """The top, then a side of its own for each edge. There is no bottom, so a view from below sees through."""
    points = [*top]
    triangles = [(0, corner, corner + 1) for corner in range(1, len(top) - 1)]
    if underside is not None:
        for here in range(len(top)):
            after, start = (here + 1) % len(top), len(points)
            points += [top[here], underside[here], underside[after], top[after]]
            triangles += [(start, start + 1, start + 2), (start, start + 2, start + 3)]
    return np.array(points), np.array(triangles)
