"""Notices when friction on a patch resists so much twist that it matters how the patch's load is spread."""

from tachphys.collision.colliders import ranks_of
from tachphys.collision.merging import MERGED_UNEVENLY
from tachphys.core.tables import RIGID
from tachphys.core.tolerances.contact import (
    LEAST_PATCH_RADIUS,
    LEAST_TWIST,
    LEAST_UNEVEN_FRICTION,
    TWIST_OVERSTATED,
    TWISTED_USE,
)
from tachphys.device.algebra import across, cross, dot, normalised, square, zero
from tachphys.device.language import Bool, Struct, bundle, formula, func, ti
from tachphys.device.memory import Memory, Row


@func
def _add_points(m: Memory, constraint: Row, patch: Struct) -> None:
    for k in range(constraint.first, constraint.last):
        point = m.point[k]
        pressed, lever = dot(point.impulse, point.normal), point.lever_a - patch.origin
        patch.load, patch.centre = patch.load + pressed, patch.centre + pressed * lever
        patch.spread += pressed * square(lever)
        patch.total, patch.moment = patch.total + point.impulse, patch.moment + cross(lever, point.impulse)
        if ti.static(m.has.parts):
            patch.normal += pressed * point.normal


@func
def _add_parts(m: Memory, constraint: Row, patch: Struct) -> None:
    """The first constraint between two solids takes the points of all their parts, and the others take none."""
    if m.body[constraint.body_a].kind == RIGID:
        first, last = ranks_of(m, m.collider[constraint.body_a].first_proxy)
        patch.normal, is_first = zero(), True
        for rank in range(first, last):
            other = m.constraint[m.order[rank].constraint]
            if other.body_b == constraint.body_b:
                if is_first and other.first != constraint.first:
                    break
                is_first = False
                _add_points(m, other, patch)
                patch.is_uneven |= other.friction[1] != constraint.friction[1] or other.feature == MERGED_UNEVENLY
                patch.friction = ti.min(patch.friction, other.friction[1])
        patch.normal = normalised(patch.normal)
        patch.friction = ti.max(patch.friction, patch.is_uneven * LEAST_UNEVEN_FRICTION)


@formula
def may_be_twisted(m: Memory, constraint: Row) -> Bool:
    """Whether it has several points, or may have fellows on other parts."""
    return True if m.has.parts else constraint.last - constraint.first > 1


@func
def note_twist(m: Memory, constraint: Row) -> None:
    """Due after the solve. The spread also matters if parts differ in friction, and the least would not hold."""
    first = m.point[constraint.first]
    patch = bundle(
        origin=first.lever_a,
        normal=first.normal,
        friction=constraint.friction[1],
        is_uneven=0,
        load=0.0,
        centre=zero(),
        spread=0.0,
        total=zero(),
        moment=zero(),
    )
    if ti.static(m.has.parts):
        _add_parts(m, constraint, patch)
    else:
        _add_points(m, constraint, patch)
    limit = patch.load * patch.friction
    if limit > 0:
        centre = patch.centre / patch.load
        spread = patch.spread / patch.load - square(centre)
        if spread > (LEAST_PATCH_RADIUS * constraint.size) ** 2:
            # Each as the square of a share of what friction can hold.
            twist = (dot(patch.moment - cross(centre, patch.total), patch.normal) / limit) ** 2 / spread
            force = square(across(patch.total, patch.normal) / limit)
            if (twist > LEAST_TWIST**2 or patch.is_uneven) and force + TWIST_OVERSTATED**2 * twist > TWISTED_USE**2:
                m.node_state[constraint.nodes[0]].twisted = 1
                if constraint.patch_owner < 0:
                    m.world.stale_contacts = 1
