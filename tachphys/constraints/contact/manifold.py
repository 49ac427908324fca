"""What the solver does to one constraint in each part of a step."""

from tachphys.constraints.contact.impulse import sequential_impulse
from tachphys.constraints.contact.portable import portable_impulse
from tachphys.constraints.contact.rolling import apply_torque, resist_rolling
from tachphys.constraints.reactions import deposit
from tachphys.constraints.sides import (
    apply,
    is_active,
    node_count,
    relative,
    response,
    split_motion,
    store_split_motion,
    store_velocities,
    velocities,
)
from tachphys.core.tables import FIXED, PORTABLE
from tachphys.device.algebra import TINY, across, cross, dot, length, perpendicular, square, zero
from tachphys.device.language import Int, Real, Struct, Vec, func, ti
from tachphys.device.memory import Memory, Row

_DEPENETRATION = 0.5
"""The share of an overlap that one step removes."""
_DEPENETRATION_SPEED = 5.0
"""The fastest that bodies are eased apart, in their own sizes per second; but a step may always take 1%."""
_DEPENETRATION_SHARE = 0.25
"""Or at this share of the scene's greatest speed, since that is how fast new overlap can come."""


@func
def prepare(m: Memory, index: Int) -> None:
    """Work out how each point answers an impulse, and how b's surface moves."""
    constraint = m.constraint[index]
    sides = velocities(m, constraint)
    b, dt = m.body[constraint.body_b], m.world.dt
    belt_velocity = zero()
    if b.kind == FIXED:
        # Over a step a turntable takes its load along a chord, not the tangent, or the load would spiral outwards.
        first = m.point[constraint.first]
        belt_velocity = b.belt + cross(b.spin, cross(b.spin, first.lever_b - first.lever_a)) * (dt / 2)
    constraint.belt_velocity = belt_velocity
    constraint.rebound = 0.0
    speed = length(sides.velocity) + length(sides.spin_a) * m.body[constraint.body_a].swing
    constraint.tolerance = (m.world.tolerance + m.world.relative_tolerance * speed) * m.world.leniency
    for k in range(constraint.first, constraint.last):
        point = m.point[k]
        normal = point.normal
        normal_inverse, tangent_inverse, coupling = sides.inverse_mass, sides.inverse_mass, zero()
        if ti.static(m.has.solids):
            tangent = perpendicular(normal)
            other = cross(normal, tangent)
            coupling, answer = response(m, sides, point, normal), response(m, sides, point, tangent)
            p, q, r = dot(tangent, answer), dot(other, response(m, sides, point, other)), dot(other, answer)
            normal_inverse, tangent_inverse = (
                dot(normal, coupling),
                (p + q) / 2 + ti.sqrt((p - q) * (p - q) / 4 + r * r),
            )
        point.normal_mass = 1 / (normal_inverse + TINY)
        point.tangent_mass = 1 / (tangent_inverse + TINY)
        point.coupling = across(coupling, normal)
        point.friction = ti.select(point.sliding, constraint.friction[1], constraint.friction[0])
        point.rebound = 0.0
        point.push = 0.0


@func
def surface_velocity(m: Memory, constraint: Row, sides: Struct, point: Row) -> Vec:
    """The velocity of a's side of a point, seen from b's surface."""
    return relative(m, sides, point) - across(constraint.belt_velocity, point.normal)


@func
def warm_start(m: Memory, index: Int, sweep: Struct) -> None:
    """Apply the last step's impulses, and set how fast each gap may close."""
    constraint = m.constraint[index]
    sides, split = velocities(m, constraint), split_motion(m, constraint)
    for k in range(constraint.first, constraint.last):
        point = m.point[k]
        gap = point.gap
        if m.world.bouncy:
            gap += dot(relative(m, split, point), point.normal)
        point.closing = ti.select(gap > constraint.noise, gap / m.world.dt, 0.0)
        if square(point.impulse) > 0:
            apply(m, sides, point, point.impulse)
    if ti.static(m.has.solids):
        if constraint.rolling > 0:
            apply_torque(sides, constraint.torque)
    store_velocities(m, constraint, sides, sweep, False)


@func
def relax_points(m: Memory, constraint: Row, sides: Struct) -> Real:
    """One Gauss–Seidel pass over a constraint's points. Returns the square of the largest change of velocity."""
    change, portable, carried_along = 0.0, m.world.model == PORTABLE, square(constraint.belt_velocity) > 0
    for k in range(constraint.first, constraint.last):
        point = m.point[k]
        velocity, before = relative(m, sides, point), point.impulse
        if carried_along:
            velocity -= across(constraint.belt_velocity, point.normal)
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
    return change / (m.point[constraint.first].normal_mass * m.point[constraint.first].normal_mass)


@func
def relax(m: Memory, index: Int, sweep: Struct) -> None:
    constraint = m.constraint[index]
    if constraint.inverse_mass > 0 and (sweep.is_first or is_active(m, constraint, sweep)):
        sides = velocities(m, constraint)
        change = relax_points(m, constraint, sides)
        if ti.static(m.has.solids):
            if constraint.rolling > 0:
                change = ti.max(change, resist_rolling(m, constraint, sides))
        store_velocities(m, constraint, sides, sweep, change > constraint.tolerance * constraint.tolerance)
        sweep.rough |= ti.cast(change * m.world.dt * m.world.dt > constraint.slop * constraint.slop, int)


@func
def finish(m: Memory, index: Int) -> None:
    """Label each point, move its gap on to the end of the step, and pass the reaction to a fixed body."""
    constraint = m.constraint[index]
    sides, split = velocities(m, constraint), split_motion(m, constraint)
    total, overlap = zero(), 0.0
    most_removed = ti.max(_DEPENETRATION_SPEED * m.world.dt, 0.01) * m.node_state[constraint.nodes[0]].size
    most_removed = ti.max(most_removed, _DEPENETRATION_SHARE * m.world.fastest * m.world.dt)
    for k in range(constraint.first, constraint.last):
        point = m.point[k]
        velocity, normal = surface_velocity(m, constraint, sides, point), point.normal
        slipping = square(across(velocity, normal)) > (m.world.slip_speed + 3 * constraint.tolerance) ** 2
        pressed = dot(point.impulse, normal)
        # A point that slips only because the sweeps ended early has friction to spare.
        point.sliding = slipping and square(across(point.impulse, normal)) >= (0.999 * point.friction * pressed) ** 2
        point.gap += dot(velocity, normal) * m.world.dt
        gap = point.gap
        if m.world.bouncy:
            gap += dot(relative(m, split, point), normal)
        excess = -gap - constraint.slop
        removed = ti.min(_DEPENETRATION * excess, most_removed)
        point.closing = ti.select(excess > 0, point.gap - gap - removed, point.gap + constraint.slop)
        overlap = ti.max(overlap, excess)
        total += point.impulse
    constraint.overlapping = overlap > ti.min(0.3 * m.world.leniency, 4.0) * constraint.slop
    if not m.world.overlapping and constraint.overlapping:
        m.world.overlapping = 1
    if square(total) > 0 and (constraint.friction[1] > 0 or m.body[constraint.body_b].kind != FIXED):
        for k in ti.static(range(node_count(m))):
            m.node_state[constraint.nodes[k]].gripped = 1
    if m.body[constraint.body_b].kind == FIXED:
        deposit(m.body[constraint.body_b], -total)


@func
def depenetrate(m: Memory, index: Int, sweep: Struct) -> None:
    """Remove overlap by moving bodies without giving them speed. `closing` now holds a distance."""
    constraint = m.constraint[index]
    if constraint.inverse_mass > 0 and (constraint.overlapping or is_active(m, constraint, sweep)):
        sides, change = split_motion(m, constraint), 0.0
        for k in range(constraint.first, constraint.last):
            point = m.point[k]
            push = ti.max(
                point.push - (dot(relative(m, sides, point), point.normal) + point.closing) * point.normal_mass, 0.0
            )
            apply(m, sides, point, (push - point.push) * point.normal)
            change = ti.max(change, ti.abs(push - point.push) / point.normal_mass)
            point.push = push
        constraint.overlapping = 0
        store_split_motion(m, constraint, sides, sweep, change > 0.2 * constraint.slop)


@func
def note_split_motion(m: Memory, index: Int) -> None:
    constraint = m.constraint[index]
    split = split_motion(m, constraint)
    for k in range(constraint.first, constraint.last):
        point = m.point[k]
        point.gap += dot(relative(m, split, point), point.normal)
