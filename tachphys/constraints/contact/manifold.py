"""What the solver does to one link in each part of a step."""

from tachphys.constraints.contact.impulse import sequential_impulse
from tachphys.constraints.contact.portable import portable_impulse
from tachphys.constraints.contact.rolling import apply_torque, resist_rolling
from tachphys.constraints.reactions import deposit
from tachphys.constraints.sides import (
    apply,
    is_stirred,
    node_count,
    relative,
    response,
    shifts,
    store_shifts,
    store_velocities,
    velocities,
)
from tachphys.core.tables import FIXED, PORTABLE
from tachphys.device.algebra import TINY, across, cross, dot, length, perpendicular, square, zero
from tachphys.device.language import Int, Real, Struct, Vec, func, ti
from tachphys.device.memory import Memory, Row

_EASING = 0.5
"""The share of an overlap that one step removes."""
_EASING_SPEED = 5.0
"""The fastest that bodies are eased apart, in their own sizes per second; but a step may always take 1%."""
_EASING_PACE = 0.25
"""Or at this share of the scene's greatest speed, since that is how fast new overlap can come."""


@func
def prepare(m: Memory, index: Int) -> None:
    """Work out how each point answers an impulse, and how b's surface moves."""
    link = m.link[index]
    sides = velocities(m, link)
    b, dt = m.body[link.body_b], m.world.dt
    carry = zero()
    if b.kind == FIXED:
        # Over a step a turntable takes its load along a chord, not the tangent, or the load would spiral outwards.
        first = m.point[link.first]
        carry = b.belt + cross(b.spin, cross(b.spin, first.lever_b - first.lever_a)) * (dt / 2)
    link.carry = carry
    link.rebound = 0.0
    speed = length(sides.velocity) + length(sides.spin_a) * m.body[link.body_a].swing
    link.tolerance = (m.world.tolerance + m.world.relative_tolerance * speed) * m.world.leniency
    for k in range(link.first, link.last):
        point = m.point[k]
        normal = point.normal
        normal_give, tangent_give, coupling = sides.give, sides.give, zero()
        if ti.static(m.has.solids):
            tangent = perpendicular(normal)
            other = cross(normal, tangent)
            coupling, answer = response(m, sides, point, normal), response(m, sides, point, tangent)
            p, q, r = dot(tangent, answer), dot(other, response(m, sides, point, other)), dot(other, answer)
            normal_give, tangent_give = dot(normal, coupling), (p + q) / 2 + ti.sqrt((p - q) * (p - q) / 4 + r * r)
        point.normal_mass = 1 / (normal_give + TINY)
        point.tangent_mass = 1 / (tangent_give + TINY)
        point.coupling = across(coupling, normal)
        point.friction = ti.select(point.sliding, link.friction[1], link.friction[0])
        point.rebound = 0.0
        point.push = 0.0


@func
def surface_velocity(m: Memory, link: Row, sides: Struct, point: Row) -> Vec:
    """The velocity of a's side of a point, seen from b's surface."""
    return relative(m, sides, point) - across(link.carry, point.normal)


@func
def warm_start(m: Memory, index: Int, sweep: Struct) -> None:
    """Apply the last step's impulses, and set how fast each gap may close."""
    link = m.link[index]
    sides, shifted = velocities(m, link), shifts(m, link)
    for k in range(link.first, link.last):
        point = m.point[k]
        gap = point.gap
        if m.world.bouncy:
            gap += dot(relative(m, shifted, point), point.normal)
        point.closing = ti.select(gap > link.hover, gap / m.world.dt, 0.0)
        if square(point.impulse) > 0:
            apply(m, sides, point, point.impulse)
    if ti.static(m.has.solids):
        if link.rolling > 0:
            apply_torque(sides, link.torque)
    store_velocities(m, link, sides, sweep, False)


@func
def relax_points(m: Memory, link: Row, sides: Struct) -> Real:
    """One Gauss–Seidel pass over a link's points. Returns the square of the largest change of velocity."""
    change, portable, carried_along = 0.0, m.world.model == PORTABLE, square(link.carry) > 0
    for k in range(link.first, link.last):
        point = m.point[k]
        velocity, before = relative(m, sides, point), point.impulse
        if carried_along:
            velocity -= across(link.carry, point.normal)
        if dot(velocity, point.normal) + point.closing < 0 or square(before) + point.rebound > 0:
            # Above μ = 1 the bound μ Pₙ would overshoot from pass to pass. Letting it go a share 1/μ of the way there
            # from the friction now in use leads to the same answer, and still works for μ = ∞.
            friction = point.friction
            carried = friction * point.rebound
            if friction > 1:
                carried = point.rebound + (1 - 1 / friction) * length(across(before, point.normal))
                friction = 1.0
            if point.rebound > 0:
                leaving = dot(velocity, point.normal) + point.closing - dot(before, point.normal) / point.normal_mass
                velocity -= ti.max(leaving, 0.0) * point.normal
            after = zero()
            if portable:
                after = portable_impulse(point, velocity, friction, carried)
            else:
                after = sequential_impulse(point, velocity, friction, carried)
            point.impulse = after
            apply(m, sides, point, after - before)
            change = ti.max(change, square(after - before))
    return change / (m.point[link.first].normal_mass * m.point[link.first].normal_mass)


@func
def relax(m: Memory, index: Int, sweep: Struct) -> None:
    link = m.link[index]
    if link.give > 0 and (sweep.is_first or is_stirred(m, link, sweep)):
        sides = velocities(m, link)
        change = relax_points(m, link, sides)
        if ti.static(m.has.solids):
            if link.rolling > 0:
                change = ti.max(change, resist_rolling(m, link, sides))
        store_velocities(m, link, sides, sweep, change > link.tolerance * link.tolerance)
        sweep.rough |= ti.cast(change * m.world.dt * m.world.dt > link.slop * link.slop, int)


@func
def finish(m: Memory, index: Int) -> None:
    """Label each point, move its gap on to the end of the step, and pass the reaction to a fixed body."""
    link = m.link[index]
    sides, shifted = velocities(m, link), shifts(m, link)
    total, overlap = zero(), 0.0
    most_eased = ti.max(_EASING_SPEED * m.world.dt, 0.01) * m.track[link.nodes[0]].size
    most_eased = ti.max(most_eased, _EASING_PACE * m.world.fastest * m.world.dt)
    for k in range(link.first, link.last):
        point = m.point[k]
        velocity, normal = surface_velocity(m, link, sides, point), point.normal
        slipping = square(across(velocity, normal)) > (m.world.slip_speed + 3 * link.tolerance) ** 2
        pressed = dot(point.impulse, normal)
        # A point that slips only because the sweeps ended early has friction to spare.
        point.sliding = slipping and square(across(point.impulse, normal)) >= (0.999 * point.friction * pressed) ** 2
        point.gap += dot(velocity, normal) * m.world.dt
        gap = point.gap
        if m.world.bouncy:
            gap += dot(relative(m, shifted, point), normal)
        excess = -gap - link.slop
        eased = ti.min(_EASING * excess, most_eased)
        point.closing = ti.select(excess > 0, point.gap - gap - eased, point.gap + link.slop)
        overlap = ti.max(overlap, excess)
        total += point.impulse
    link.overlapping = overlap > ti.min(0.3 * m.world.leniency, 4.0) * link.slop
    if not m.world.overlapping and link.overlapping:
        m.world.overlapping = 1
    if square(total) > 0 and (link.friction[1] > 0 or m.body[link.body_b].kind != FIXED):
        for k in ti.static(range(node_count(m))):
            m.track[link.nodes[k]].gripped = 1
    if m.body[link.body_b].kind == FIXED:
        deposit(m.body[link.body_b], -total)


@func
def ease_apart(m: Memory, index: Int, sweep: Struct) -> None:
    """Remove overlap by moving bodies without giving them speed. `closing` now holds a distance."""
    link = m.link[index]
    if link.give > 0 and (link.overlapping or is_stirred(m, link, sweep)):
        sides, change = shifts(m, link), 0.0
        for k in range(link.first, link.last):
            point = m.point[k]
            push = ti.max(
                point.push - (dot(relative(m, sides, point), point.normal) + point.closing) * point.normal_mass, 0.0
            )
            apply(m, sides, point, (push - point.push) * point.normal)
            change = ti.max(change, ti.abs(push - point.push) / point.normal_mass)
            point.push = push
        link.overlapping = 0
        store_shifts(m, link, sides, sweep, change > 0.2 * link.slop)


@func
def note_shifts(m: Memory, index: Int) -> None:
    link = m.link[index]
    shifted = shifts(m, link)
    for k in range(link.first, link.last):
        point = m.point[k]
        point.gap += dot(relative(m, shifted, point), point.normal)
