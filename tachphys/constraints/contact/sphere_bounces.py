"""The second half of an impact between `spheres`.

In the step in which two sides meet, the solve brings them just into touch, together with every other contact. So an
impact causes no overlap, however crowded. The next step begins by parting them at e times the speed at which they met,
a pair at a time, with kinetic friction acting in both halves.
"""

from tachphys.constraints.contact.device_clamp import DEVICE, clamp
from tachphys.constraints.contact.spheres import (
    apply,
    move_apart,
    note_wall_velocity,
    relative_acceleration,
    set_coefficients,
    sides_of,
    surface_velocity,
)
from tachphys.constraints.reactions import react_to_constraint
from tachphys.core.tolerances.grains import FEW_GRAINS
from tachphys.device.algebra import across, cross, dot, limited, zero
from tachphys.device.language import Int, Struct, func, ti
from tachphys.device.memory import Memory, Row


@func
def _part(m: Memory, constraint: Row) -> None:
    a, b, point, on_wall = sides_of(m, constraint)
    if not m.world.contacts_stepped:
        set_coefficients(m, constraint)
    if on_wall:
        note_wall_velocity(m, constraint)
    normal, velocity, dt = point.normal, surface_velocity(m, constraint), m.world.dt
    lift, rising = dot(relative_acceleration(m, constraint, on_wall), normal), dot(velocity, normal)
    leaving = constraint.restitution * point.owed
    if m.world.first_face <= FEW_GRAINS:
        # They have lain together since they met, and now make up for that time. In a crowd there may be no room.
        delay = dt * limited(1 + (rising - lift * dt) / point.owed, 0.0, 1.0)
        move_apart(m, constraint, ti.max(leaving + lift * delay / 2, 0.0) * delay)
        leaving += lift * delay
    proposed = (
        point.tangent_mass * across(velocity, normal) + point.normal_mass * (rising - leaving - lift * dt) * normal
    )
    impulse, _ = clamp(DEVICE, proposed, normal, 0.0, constraint.friction[1], constraint.friction[1], 0.0)
    apply(m, constraint, impulse, zero())
    a.free += a.inverse_mass * impulse
    if not on_wall:
        b.free -= b.inverse_mass * impulse
    react_to_constraint(m, constraint, impulse, a.radius * cross(impulse, normal))
    point.impulse, constraint.impulse = zero(), zero()  # what stopped them is no guess at the next step's load


@func
def rebound(m: Memory, index: Int, sweep: Struct) -> None:
    constraint = m.constraint[index]
    point = m.point[constraint.first]
    if point.owed > 0:
        if dot(point.impulse, point.normal) > 0:  # or else something kept them from meeting
            _part(m, constraint)
        point.owed = 0.0
