"""Sequential impulses: a normal impulse, then a friction impulse, each accumulated over the step and clamped.

For a point with the relative velocity v, the gap g and the effective masses mₙ and mₜ:

    Pₙ ← max(Pₙ − mₙ (vₙ + g / dt), 0)
    Pₜ ← Pₜ − mₜ vₜ, scaled back to the disc |Pₜ| ≤ μ Pₙ

where vₜ includes the slip that the change of Pₙ has just caused.
"""

from tachphys.device.algebra import dot, square
from tachphys.device.language import Real, Vec, func, ti
from tachphys.device.memory import Row


@func
def sequential_impulse(point: Row, velocity: Vec, friction: Real, carried: Real) -> Vec:
    """A point's new accumulated impulse, in N·s. `carried` is friction allowed beyond μ Pₙ, as in `clamp.py`."""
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
