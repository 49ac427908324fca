"""The points at which a rigid body can touch a plane. Round shapes touch at their exact support points."""

from tachphys.collision.colliders import Solid, origin_of
from tachphys.collision.hulls import furthest_vertex
from tachphys.collision.reduction import add_point
from tachphys.core.positions import in_fixed_axes
from tachphys.core.rotors import rotor_of
from tachphys.core.tables import CYLINDER, HULL, SPHERE, TORUS
from tachphys.core.tolerances.collision import FLAT_RING, LEAST_TIPPING_LOAD, LEVEL_RING, RIM_POINT_MOVE
from tachphys.device.algebra import across, cross, dot, normalised, row, square, times, transposed, zero
from tachphys.device.language import Struct, Vec, func, ti
from tachphys.device.memory import Memory, Row

_RING = 8
"""A ring that lies flat rests on this many points. `_RING_STEP` relies on their angle of 45°."""
_RING_STEP = 0.5**0.5
"""The sine and cosine of the angle between points of a ring."""


@func
def _radial_towards(axis: Vec, direction: Vec) -> Vec:
    """The unit vector at right angles to an axis that is closest to a direction.

    It is projected twice, because what the first projection leaves may be so short that its rounding error matters.
    """
    return normalised(across(across(direction, axis), axis))


@func
def touch_plane(m: Memory, manifold: Struct, body: Solid, shape: Row, plane: Row) -> None:
    """Add a body's points near a plane: the corners of its convex hull, or points on its spheres or rings."""
    kind, half, rotation = shape.kind, shape.half, body.rotation
    axes = transposed(rotation)
    axis, normal = row(axes, 2), row(transposed(plane.rotation), 2)
    height = in_fixed_axes(m, m.node[body.node], plane)[2]

    # A round shape is a ring or a point, at one end of its axis or both, thickened by a radius.
    count, per_end, ring, thickness = shape.last_hull - shape.first_hull, 1, 0.0, 0.0
    side, later_side = zero(), zero()
    if count == 0:
        thickness = ti.select(kind == CYLINDER, 0.0, half[0])
        if kind == CYLINDER or kind == TORUS:
            per_end, ring = _RING + 1, ti.select(kind == TORUS, half[2], half[0])
            # A ring that lies flat has no lowest point. It starts from the side over which it would tip.
            load = across(body.acceleration, normal)
            tipping = ti.select(
                square(load) > LEAST_TIPPING_LOAD * square(body.acceleration), normalised(load), row(axes, 0)
            )
            flatness = ti.max(FLAT_RING - square(across(normal, axis)), 0.0)
            side = _radial_towards(axis, flatness * tipping - normal)
            # Spin about the axis is left out, since it does not move the ring. With it, the predicted point would lie
            # ahead on a rolling rim, seem to strike the plane, and brake the body.
            tilting = across(rotor_of(m, body).spin - rotor_of(m, plane).spin, axis)
            later_side = _radial_towards(axis, cross(tilting, normal) * m.world.dt - normal)
        count = per_end * ti.select(kind == SPHERE or kind == TORUS, 1, 2)
    if ti.static(m.has.hulls):
        if kind == HULL:
            lowest = m.hull[furthest_vertex(m, shape.hull_starts, -times(axes, normal))].position
            if height + dot(origin_of(m, body, times(rotation, lowest)), normal) > manifold.margin:
                count = 0
    for k in range(count):
        core, feature, wanted = zero(), -1, True
        if shape.last_hull > shape.first_hull:
            core, feature = times(rotation, m.hull[shape.first_hull + k].position), k
        else:
            # A ring gives its lowest point, others for when it lies flat, and the one that is lowest after this step.
            spoke = later_side
            if k % per_end == _RING:
                wanted = square(later_side - side) > RIM_POINT_MOVE and square(across(normal, axis)) > LEVEL_RING
            else:
                spoke = side
                side = _RING_STEP * (side + cross(axis, side))
            core = ring * spoke + axis * ti.select(k < per_end, -half[1], half[1])
        if wanted:
            core = origin_of(m, body, core)
            add_point(manifold, core - thickness * normal, normal, height + dot(core, normal) - thickness, feature)
