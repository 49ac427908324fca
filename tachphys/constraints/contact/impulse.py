"""Sequential impulses: a normal impulse, then a friction impulse, each accumulated and clamped."""

from tachphys.device.algebra import dot, square
from tachphys.device.language import Real, Vec, func, ti
from tachphys.device.memory import Row


@func
def sequential_impulse(point: Row, velocity: Vec, friction: Real, carried: Real) -> Vec:
    """A point's new accumulated impulse. Friction is clamped to a disc, so that it is the same in every direction."""
    normal, impulse, tangent_mass = point.normal, point.impulse, point.tangent_mass
    pressed, rising = dot(impulse, normal), dot(velocity, normal)
    wanted = pressed - (rising + point.closing) * point.normal_mass
    pressing = ti.max(wanted, 0.0)
    slip = velocity - rising * normal + point.coupling * (pressing - pressed)
    rubbing = impulse - pressed * normal - slip * tangent_mass
    bound = ti.max(friction * wanted + carried, 0.0)
    if square(rubbing) > bound * bound:
        rubbing *= bound / ti.sqrt(square(rubbing))
    return pressing * normal + rubbing
