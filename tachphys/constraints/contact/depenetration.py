"""Split impulses: removes overlap by moving bodies apart without giving them speed."""

from tachphys.constraints.sides import apply, is_active, relative, split_motion, store_split_motion
from tachphys.core.tolerances.contact import DEPENETRATION_TOLERANCE
from tachphys.device.algebra import dot
from tachphys.device.language import Bool, Int, Real, Struct, formula, func, let, ti
from tachphys.device.memory import Memory, Row, store


@func
def is_due(m: Memory, constraint: Row, sweep: Struct) -> Bool:
    return (constraint.inverse_mass > 0) & ((constraint.overlapping != 0) | is_active(m, constraint, sweep))


@formula
def push_apart(m: Memory, sides: Struct, point: Row) -> Real:
    """Returns how far the point moved. The column `closing` now holds a distance, not a speed."""
    before, overlap = let(point.push), dot(relative(m, sides, point), point.normal) + point.closing
    push = let(ti.max(before - overlap * point.normal_mass, 0.0))
    apply(m, sides, point, (push - before) * point.normal)
    store(point, "push", push)
    return ti.abs(push - before) / point.normal_mass


@func
def end_visit(m: Memory, constraint: Row, sides: Struct, sweep: Struct, change: Real) -> None:
    constraint.overlapping = 0
    store_split_motion(m, constraint, sides, sweep, change > DEPENETRATION_TOLERANCE * constraint.slop)


@func
def depenetrate(m: Memory, index: Int, sweep: Struct) -> None:
    """One pass over a contact's points."""
    constraint = m.constraint[index]
    if is_due(m, constraint, sweep):
        sides, change = split_motion(m, constraint), 0.0
        for k in range(constraint.first, constraint.last):
            change = ti.max(change, push_apart(m, sides, m.point[k]))
        end_visit(m, constraint, sides, sweep, change)


@func
def note_split_motion(m: Memory, index: Int) -> None:
    constraint = m.constraint[index]
    split = split_motion(m, constraint)
    for k in range(constraint.first, constraint.last):
        point = m.point[k]
        point.gap += dot(relative(m, split, point), point.normal)
