"""The barrier model's two terms, as functions of a contact's gap and slip.

    barrier     κ (d̂ − d)³ / (3 d)  for a gap d < d̂: smooth where it begins, infinite at zero, and with no logarithm
    friction    μ λ φ(|slip|), where φ′ = x (2 − x) for x = |slip| / (creep × dt) < 1, and 1 beyond

λ is the barrier's force, lagged, and updated until the two agree.
"""

from tachphys.device.algebra import TINY, across, length, outer, plus_diagonal, square
from tachphys.device.language import Bool, Mat, Real, Vec, formula, func, ti
from tachphys.device.memory import Memory, Row
from tachphys.solvers.implicit.scales import creep_speed

MOST_FRICTION = 30.0


@func
def pressure_at(m: Memory, contact: Row, gap: Real) -> tuple[Real, Real]:
    """The barrier's force, and its stiffness. Trial moves may cross, so below a floor it goes on as a spring."""
    distance, floored = contact.distance, ti.max(gap, contact.floor)
    depth = ti.max(distance / floored - 1, 0.0)
    force = contact.stiffness * floored * depth * depth * (1 + depth / 3)
    stiffness = 2 * contact.stiffness * depth * (1 + depth * (1 + depth / 3))
    return force + stiffness * (floored - gap), stiffness


@formula
def _width(m: Memory, contact: Row) -> Real:
    """Of the smoothing. Friction far stiffer than the barrier would be more than single precision can solve for."""
    return ti.max(creep_speed(m, contact) * m.world.dt, contact.bound / (100 * contact.stiffness))


@func
def _grip(m: Memory, contact: Row, slip: Vec) -> tuple[Real, Real]:
    """φ′ / |slip|, and φ″."""
    width, distance = _width(m, contact), length(slip)
    share = distance / width
    return ti.select(share < 1, (2 - share) / width, 1 / (distance + TINY)), 2 * ti.max(1 - share, 0.0) / width


@func
def response(m: Memory, contact: Row, gap: Real, slip: Vec) -> tuple[Vec, Mat]:
    """The force on a, and minus its derivative."""
    normal, bound = contact.normal, contact.bound
    slip = across(slip, normal)  # rounding off the plane would make the Hessian indefinite
    pressure, stiffness = pressure_at(m, contact, gap)
    sideways, along = _grip(m, contact, slip)
    hessian = plus_diagonal((stiffness - bound * sideways) * outer(normal, normal), bound * sideways)
    hessian += outer(slip, slip / (square(slip) + TINY)) * (bound * (along - sideways) * (1 - contact.caution))
    return pressure * normal - (bound * sideways) * slip, hessian


@func
def mismatch(m: Memory, contact: Row, normal_force: Real) -> Real:
    """The square of how far friction is from what the barrier's force allows."""
    sideways, _ = _grip(m, contact, contact.slip)
    return square((contact.friction * normal_force - contact.bound) * sideways * contact.slip)


@func
def is_stuck(m: Memory, contact: Row) -> Bool:
    return contact.friction > 0 and length(contact.slip) < _width(m, contact)


@func
def update(m: Memory, contact: Row, normal_force: Real) -> None:
    shortfall = contact.friction * normal_force - contact.bound
    if shortfall * contact.last_shortfall != 0:
        steady = shortfall * contact.last_shortfall > 0
        contact.relaxation = ti.select(steady, ti.min(1.5 * contact.relaxation, 1.0), contact.relaxation / 2)
    contact.last_shortfall = shortfall
    contact.bound += contact.relaxation * shortfall
