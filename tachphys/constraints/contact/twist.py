"""Notices when friction on a patch resists so much twist that it matters how the patch's load is spread."""

from tachphys.core.tolerances.contact import LEAST_PATCH_RADIUS, LEAST_TWIST, TWIST_OVERSTATED, TWISTED_USE
from tachphys.device.algebra import across, cross, dot, square, zero
from tachphys.device.language import func
from tachphys.device.memory import Memory, Row


@func
def note_twist(m: Memory, constraint: Row) -> None:
    """Due after the solve, for a constraint of several points."""
    load, centre, spread, total, moment = 0.0, zero(), 0.0, zero(), zero()
    origin, normal = m.point[constraint.first].lever_a, m.point[constraint.first].normal
    for k in range(constraint.first, constraint.last):
        point = m.point[k]
        pressed, lever = dot(point.impulse, point.normal), point.lever_a - origin
        load, centre, spread = load + pressed, centre + pressed * lever, spread + pressed * square(lever)
        total, moment = total + point.impulse, moment + cross(lever, point.impulse)
    if load * constraint.friction[1] > 0:
        centre /= load
        spread = spread / load - square(centre)
        if spread > (LEAST_PATCH_RADIUS * constraint.size) ** 2:
            # Each as the square of a share of what friction can hold.
            limit = load * constraint.friction[1]
            twist = (dot(moment - cross(centre, total), normal) / limit) ** 2 / spread
            force = square(across(total, normal) / limit)
            if twist > LEAST_TWIST**2 and force + TWIST_OVERSTATED**2 * twist > TWISTED_USE**2:
                m.node_state[constraint.nodes[0]].twisted = 1
                if constraint.patch_owner < 0:
                    m.world.stale_contacts = 1
