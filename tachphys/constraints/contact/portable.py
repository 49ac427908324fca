"""The portable model between two moving sides: the clamp, applied to their relative displacement."""

from tachphys.constraints.contact.device_clamp import DEVICE, clamp
from tachphys.device.algebra import dot
from tachphys.device.language import Real, Vec, func
from tachphys.device.memory import Row


@func
def portable_impulse(point: Row, velocity: Vec, friction: Real, carried: Real) -> Vec:
    """A point's new accumulated impulse. The clamp scales with its input, so it is taken per second, on velocities.

    The proposal is the motion without this point's own correction. One scalar mass serves both
    tangent directions; a full 3 × 3 one would turn friction away from the slip. Friction is anchored where the step
    began, so the gap only shifts the proposal.
    """
    normal, impulse = point.normal, point.impulse
    normal_mass, tangent_mass = point.normal_mass, point.tangent_mass
    # Each direction is scaled by its mass, which leaves the clamp's cone as Coulomb's and its correction an impulse.
    rising = dot(velocity, normal)
    proposed = tangent_mass * (velocity - rising * normal) + normal_mass * (rising + point.closing) * normal - impulse
    added, _ = clamp(DEVICE, proposed, normal, 0.0, friction, friction, carried)
    return added
