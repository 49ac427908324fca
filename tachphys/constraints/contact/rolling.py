"""Rolling friction: a torque against the relative spin of two solids, of at most a lever times their normal force."""

from tachphys.constraints.linked_sides import apply_wrench
from tachphys.device.algebra import TINY, dot, square, times, trace, zero
from tachphys.device.language import Real, Struct, Vec, formula, func, ti
from tachphys.device.memory import Memory, Row


@formula
def apply_torque(m: Memory, sides: Struct, torque: Vec) -> None:
    if m.has.articulated:
        apply_wrench(sides, zero(), torque, torque)
        return
    sides.spin_a._assign(sides.spin_a + times(sides.inverse_a, torque))
    sides.spin_b._assign(sides.spin_b - times(sides.inverse_b, torque))


@func
def resist_rolling(m: Memory, constraint: Row, sides: Struct) -> Real:
    """One update of the constraint's accumulated torque. Returns the square of the change of speed at a's surface."""
    pressed = 0.0
    for k in range(constraint.first, constraint.last):
        pressed += dot(m.point[k].impulse, m.point[k].normal)
    inverse_mass = trace(sides.inverse_a) + trace(sides.inverse_b) + TINY  # a bound in any direction
    before, bound = constraint.impulse, constraint.rolling * pressed
    after = before - (sides.spin_a - sides.spin_b) / inverse_mass
    if square(after) > bound * bound:
        after *= bound / ti.sqrt(square(after))
    constraint.impulse = after
    apply_torque(m, sides, after - before)
    return square((after - before) * (inverse_mass * m.body[constraint.body_a].radius))
