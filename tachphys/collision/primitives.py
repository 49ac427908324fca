"""Distances from a point to the primitive shapes, in the shape's own axes."""

from tachphys.core.tables import BOX, CYLINDER, PLANE, TORUS
from tachphys.core.tolerances.collision import LEAST_DISTANCE
from tachphys.device.algebra import HUGE, dot, largest, length, limited, normalised, sign, square, unit, vec
from tachphys.device.language import Real, Vec, func, ti
from tachphys.device.memory import Row


@func
def _outwards(point: Vec) -> Vec:
    """The unit vector from the z axis towards a point."""
    radial = vec(point[0], point[1], 0.0)
    return ti.select(square(radial) > LEAST_DISTANCE**2, normalised(radial), unit(0))


@func
def distance_to(shape: Row, point: Vec) -> tuple[Real, Vec]:
    """The signed distance, and the outward normal at the nearest point of the surface."""
    kind, half = shape.kind, shape.half
    distance, normal = point[2], unit(2)
    if kind == BOX or kind == CYLINDER:
        # A cylinder is a rectangle in the plane through its axis and the point.
        first, beyond = vec(sign(point[0]), 0.0, 0.0), ti.abs(point) - half
        if kind == CYLINDER:
            first = _outwards(point)
            beyond = vec(dot(first, point) - half[0], -HUGE, ti.abs(point[2]) - half[1])
        distance = largest(beyond)
        weights = ti.max(beyond, 0.0)
        if distance > LEAST_DISTANCE:
            distance = length(weights)
            weights /= distance
        else:
            weights = unit(ti.select(beyond[2] == distance, 2, ti.select(beyond[0] == distance, 0, 1)))
        normal = weights[0] * first + vec(0.0, weights[1] * sign(point[1]), weights[2] * sign(point[2]))
    elif kind != PLANE:
        core = vec(0.0, 0.0, limited(point[2], -half[1], half[1]))
        if kind == TORUS:
            core = half[2] * _outwards(point)
        distance = length(point - core)
        if distance > LEAST_DISTANCE:
            normal = (point - core) / distance
        distance -= half[0]
    return distance, normal


@func
def barrier_for(shape: Row, point: Vec, motion: Vec, rounding: Real) -> tuple[Real, Vec]:
    """The gap to, and normal of, a plane that keeps a moving point out of a shape.

    Beside an edge, several faces would do. The one with the largest gap after the `motion` is taken, so that a node
    does not trip over the seam between two boxes. A face qualifies if the point is less than `rounding` metres behind
    it.
    """
    gap, normal = distance_to(shape, point)
    kind, half = shape.kind, shape.half
    if (kind == BOX or kind == CYLINDER) and gap > -rounding:
        best = gap + dot(normal, motion)
        for k in range(3):
            axis = unit(k)
            face, extent = axis * sign(dot(axis, point)), dot(axis, half)
            if kind == CYLINDER:
                extent = ti.select(k == 2, half[1], half[0])
                if k < 2:
                    face = _outwards(point)
            height = dot(face, point) - extent
            if height > -rounding and height + dot(face, motion) > best:
                gap, normal, best = height, face, height + dot(face, motion)
    return gap, normal
