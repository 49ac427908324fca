"""The portable model between two moving sides: the clamp, applied to their relative displacement."""

from tachphys.contact.friction import DEVICE, clamp
from tachphys.device.algebra import across, dot
from tachphys.device.language import Real, Vec, func
from tachphys.device.memory import Row


@func
def portable_impulse(point: Row, velocity: Vec, friction: Real, carried: Real) -> Vec:
    """A point's new accumulated impulse. The clamp scales with its input, so it is taken per second, on velocities.

    The proposal is the motion without this point's own correction. One scalar converts impulse to motion in both
    tangent directions; a full 3 × 3 mass would turn friction away from the slip. Friction is anchored where the step
    began, so the gap only shifts the proposal.
    """
    normal, impulse = point.normal, point.impulse
    normal_give, tangent_give = point.normal_give, point.tangent_give
    own = tangent_give * impulse + (normal_give - tangent_give) * dot(impulse, normal) * normal
    slope = friction * tangent_give / normal_give
    added, _ = clamp(DEVICE, velocity - own + point.closing * normal, normal, 0.0, slope, slope, carried * tangent_give)
    return normal * (dot(added, normal) / normal_give) + across(added, normal) / tangent_give
