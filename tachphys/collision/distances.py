"""The distance from a point to the surface of any solid, mesh or primitive."""

from tachphys.collision.bounds import overlap
from tachphys.collision.colliders import Solid, in_shape_axes
from tachphys.collision.hulls import height_over_hull
from tachphys.collision.primitives import distance_to
from tachphys.collision.triangles import nearest_on_triangle
from tachphys.core.tables import HULL, MESH
from tachphys.core.tolerances.collision import FRONT_PREFERENCE, LEAST_DISTANCE
from tachphys.device.algebra import (
    HUGE,
    cross,
    dot,
    length,
    normalised,
    row,
    sign,
    smallest,
    times,
    unit,
)
from tachphys.device.language import Real, Vec, func, ti
from tachphys.device.memory import Memory, Row


@func
def _distance_to_mesh(m: Memory, shape: Row, point: Vec, reach: Real) -> tuple[Real, Vec]:
    distance, normal, best, k = HUGE, unit(2), reach, shape.first_facet_branch
    while k < shape.last_facet_branch:
        branch = m.branch[k]
        k += 1
        if not overlap(point - reach, point + reach, branch.low, branch.high):
            k = branch.skip
        elif branch.piece >= 0:
            corners = m.facet[branch.piece].corners
            a, b, c = row(corners, 0) - point, row(corners, 1) - point, row(corners, 2) - point
            weights, facing = nearest_on_triangle(a, b, c), normalised(cross(b - a, c - a))
            away, height = -(weights[0] * a + weights[1] * b + weights[2] * c), -dot(a, facing)
            is_over = smallest(weights) > 0 or length(away) < LEAST_DISTANCE
            apart = ti.select(is_over, ti.abs(height), length(away))
            if apart - FRONT_PREFERENCE * height < best:
                best, distance = apart - FRONT_PREFERENCE * height, apart * sign(height)
                normal = ti.select(is_over, facing, normalised(away) * sign(height))
    return distance, normal


@func
def distance_to_solid(m: Memory, solid: Solid, arm: Vec, reach: Real) -> tuple[Real, Vec]:
    """The signed distance and the outward normal, for a point at `arm` from the body's centre, in world axes.

    A mesh or a hull is searched only within `reach`, and gives HUGE beyond that.
    """
    shape, rotation = solid.shape, solid.rotation
    local, distance, normal = in_shape_axes(m, solid, arm), HUGE, unit(2)
    if shape.kind == MESH:
        distance, normal = _distance_to_mesh(m, shape, local, reach)
    elif shape.kind != HULL:
        distance, normal = distance_to(shape, local)
    elif ti.static(m.has.hulls):
        distance, normal = height_over_hull(m, shape, local, reach)
    return distance, times(rotation, normal)
