"""Sequential impulses: a normal impulse, then a friction impulse, each accumulated and clamped."""

from tachphys.device.algebra import TINY, across, dot, length
from tachphys.device.language import Real, Vec, func, ti
from tachphys.device.memory import Row


@func
def sequential_impulse(point: Row, velocity: Vec, friction: Real, carried: Real) -> Vec:
    """A point's new accumulated impulse. Friction is clamped to a disc, so that it is the same in every direction."""
    normal, impulse = point.normal, point.impulse
    pressed = dot(impulse, normal)
    wanted = pressed - (dot(velocity, normal) + point.closing) / point.normal_give
    pressing = ti.max(wanted, 0.0)
    slip = velocity + point.coupling * (pressing - pressed)
    rubbing = across(impulse - slip / point.tangent_give, normal)
    bound = ti.max(friction * wanted + carried, 0.0)
    return pressing * normal + rubbing * ti.min(1.0, bound / (length(rubbing) + TINY))
