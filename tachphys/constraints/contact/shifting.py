"""Shifts load between the points of a link's contact, two at a time.

A light jaw gives way under any one point, so a pass over single points barely changes how they share their load, and
a heavy part rocks between the jaws. A shift keeps the total, so the jaw stays where it is and the part is stopped.
"""

from tachphys.constraints.linked_sides import answer, apply_wrench, least_mobility
from tachphys.constraints.sides import relative
from tachphys.core.tolerances.joints import SHIFTED_BELOW
from tachphys.device.algebra import cross, dot, limited
from tachphys.device.language import Real, Struct, formula, func, ti
from tachphys.device.memory import Memory, Row


@formula
def _opening(m: Memory, sides: Struct, point: Row) -> Real:
    return dot(relative(m, sides, point), point.normal) + point.closing


@func
def _shift(m: Memory, sides: Struct, to: Row, away: Row) -> Real:
    """Returns the change of the difference of their speeds."""
    gained, lost, change = dot(to.impulse, to.normal), dot(away.impulse, away.normal), 0.0
    if gained + lost > 0:
        force = to.normal - away.normal
        moment_a = cross(to.lever_a, to.normal) - cross(away.lever_a, away.normal)
        moment_b = cross(to.lever_b, to.normal) - cross(away.lever_b, away.normal)
        velocity, spin_a, spin_b = answer(sides, force, moment_a, moment_b)
        mobility = dot(force, velocity) + dot(moment_a, spin_a) - dot(moment_b, spin_b)
        if least_mobility(sides, to) < mobility and 0 < mobility * to.normal_mass < SHIFTED_BELOW:
            amount = limited((_opening(m, sides, away) - _opening(m, sides, to)) / mobility, -gained, lost)
            to.impulse += amount * to.normal
            away.impulse -= amount * away.normal
            apply_wrench(sides, amount * force, amount * moment_a, amount * moment_b)
            change = ti.abs(amount) * mobility
    return change


@func
def shift_loads(m: Memory, constraint: Row, sides: Struct) -> Real:
    """Pairs each point with the next two. Returns the square of the greatest change of velocity."""
    count, change = constraint.last - constraint.first, 0.0
    for ahead in range(1, ti.min(count // 2, 2) + 1):
        for k in range(ti.select(2 * ahead == count, ahead, count)):
            to, away = m.point[constraint.first + k], m.point[constraint.first + (k + ahead) % count]
            change = ti.max(change, _shift(m, sides, to, away))
    return change * change
