"""Split impulses: removes overlap by moving bodies apart without giving them speed."""

from tachphys.constraints.sides import apply, is_active, relative, split_motion, store_split_motion
from tachphys.core.tolerances.contact import DEPENETRATION_TOLERANCE
from tachphys.device.algebra import dot
from tachphys.device.language import Int, Struct, func, ti
from tachphys.device.memory import Memory


@func
def depenetrate(m: Memory, index: Int, sweep: Struct) -> None:
    """One pass over a contact's points. The column `closing` now holds a distance, not a speed."""
    constraint = m.constraint[index]
    if constraint.inverse_mass > 0 and (constraint.overlapping or is_active(m, constraint, sweep)):
        sides, change = split_motion(m, constraint), 0.0
        for k in range(constraint.first, constraint.last):
            point = m.point[k]
            push = ti.max(
                point.push - (dot(relative(m, sides, point), point.normal) + point.closing) * point.normal_mass, 0.0
            )
            apply(m, sides, point, (push - point.push) * point.normal)
            change = ti.max(change, ti.abs(push - point.push) / point.normal_mass)
            point.push = push
        constraint.overlapping = 0
        store_split_motion(m, constraint, sides, sweep, change > DEPENETRATION_TOLERANCE * constraint.slop)


@func
def note_split_motion(m: Memory, index: Int) -> None:
    constraint = m.constraint[index]
    split = split_motion(m, constraint)
    for k in range(constraint.first, constraint.last):
        point = m.point[k]
        point.gap += dot(relative(m, split, point), point.normal)
