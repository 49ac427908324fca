"""Rolling friction: a torque against the relative spin of two solids, of at most a lever times their normal force."""

from tachphys.device.algebra import TINY, dot, square, times, trace
from tachphys.device.language import Real, Struct, Vec, formula, func, ti
from tachphys.device.memory import Memory, Row


@formula
def apply_torque(sides: Struct, torque: Vec) -> None:
    sides.spin_a._assign(sides.spin_a + times(sides.inverse_a, torque))
    sides.spin_b._assign(sides.spin_b - times(sides.inverse_b, torque))


@func
def resist_rolling(m: Memory, link: Row, sides: Struct) -> Real:
    """One update of the link's accumulated torque. Returns the square of the change of speed at a's surface."""
    pressed = 0.0
    for k in range(link.first, link.last):
        pressed += dot(m.point[k].impulse, m.point[k].normal)
    give = trace(sides.inverse_a) + trace(sides.inverse_b) + TINY  # a bound in any direction
    before, bound = link.torque, link.rolling * pressed
    after = before - (sides.spin_a - sides.spin_b) / give
    if square(after) > bound * bound:
        after *= bound / ti.sqrt(square(after))
    link.torque = after
    apply_torque(sides, after - before)
    return square((after - before) * (give * m.body[link.body_a].radius))
