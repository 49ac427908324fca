"""The contact of a grain with another or with a fixed body, in explicit steps.

A sphere's levers lie along the normal, so its contact has one mass along that and one across it, and no coupling. The
normal between two grains is worked out anew in each step. Any other contact of a grain is a `manifold`.
"""

from tachphys.constraints.contact.device_clamp import DEVICE, clamp
from tachphys.core.positions import between
from tachphys.core.rotors import rotor_index
from tachphys.core.tolerances.collision import NOISE_LENGTHS
from tachphys.core.tolerances.grains import (
    GRAIN_PUSH,
    GRAIN_PUSH_TOLERANCE,
    GRAIN_SLOP,
    MOST_GRAIN_PUSH,
    SLOWEST_GRAIN_BOUNCE,
)
from tachphys.device.algebra import TINY, across, cross, dot, length, normalised, square, unit, zero
from tachphys.device.language import Bool, Int, Real, Struct, Vec, at, bundle, formula, func, let, ti
from tachphys.device.memory import Memory, Row


@formula
def is_of_spheres(m: Memory, constraint: Row) -> Bool:
    """Whether this module solves it. For a row of `constraint` or of `definition`."""
    a, b, world = at(constraint.nodes, 0), at(constraint.nodes, 1), m.world
    is_grain_a, is_grain_b = ((node >= world.soft_nodes) & (node < world.grain_end) for node in (a, b))
    return is_grain_a & (is_grain_b | (b >= world.moving_nodes))


@formula
def sides_of(m: Memory, constraint: Row) -> tuple[Row, Row, Row, Bool]:
    """Its two nodes, its point, and whether b is fixed."""
    a, b = at(constraint.nodes, 0), let(at(constraint.nodes, 1))
    return m.node[a], m.node[b], m.point[constraint.first], let(b >= m.world.moving_nodes)


@formula
def wall_spin(m: Memory, constraint: Row) -> Vec:
    return m.rotor[rotor_index(m, at(constraint.nodes, 1))].spin


@func
def surface_velocity(m: Memory, constraint: Row) -> Vec:
    """That of a's side of the point, seen from b's. A wall's `belt_velocity` includes that of its turning."""
    a, b, point, on_wall = sides_of(m, constraint)
    velocity = a.velocity - b.velocity - cross(a.radius * a.spin + b.radius * b.spin, point.normal)
    if on_wall:
        velocity -= constraint.belt_velocity
    return velocity


@func
def apply(m: Memory, constraint: Row, impulse: Vec, torque: Vec) -> None:
    a, b, point, on_wall = sides_of(m, constraint)
    turning = cross(impulse, point.normal)
    a.velocity += a.inverse_mass * impulse
    a.spin += a.inverse_inertia * (a.radius * turning + torque)
    if not on_wall:  # other threads may be reading it
        b.velocity -= b.inverse_mass * impulse
        b.spin += b.inverse_inertia * (b.radius * turning - torque)


@func
def move_apart(m: Memory, constraint: Row, distance: Real) -> None:
    """By inverse mass, and giving no speed."""
    a, b, point, on_wall = sides_of(m, constraint)
    shift = point.normal * (distance * point.normal_mass)
    a.offset += a.inverse_mass * shift
    m.node_state[constraint.nodes[0]].drift += a.inverse_mass * shift
    if not on_wall:
        b.offset -= b.inverse_mass * shift
        m.node_state[constraint.nodes[1]].drift -= b.inverse_mass * shift


@formula
def relative_acceleration(m: Memory, constraint: Row, on_wall: Bool) -> Vec:
    return m.body[constraint.body_a].acceleration - ti.select(on_wall, 0.0, m.body[constraint.body_b].acceleration)


@func
def set_coefficients(m: Memory, constraint: Row) -> None:
    """Due in the first step after contacts have been found, before anything else reads them."""
    a, b, point, _ = sides_of(m, constraint)
    inverse_mass, friction = a.inverse_mass + b.inverse_mass, constraint.friction
    turning = a.inverse_inertia * a.radius * a.radius + b.inverse_inertia * b.radius * b.radius
    point.normal_mass, point.tangent_mass = 1 / inverse_mass, 1 / (inverse_mass + turning)
    point.friction = ti.select(point.sliding, friction[1], friction[0])
    point.rolling = ti.select(turning > 0, constraint.rolling, 0.0)
    if friction[0] != friction[1] and not m.world.follows_slip:
        m.world.follows_slip = 1


@func
def note_wall_velocity(m: Memory, constraint: Row) -> None:
    """Over a step a turntable takes its load along a chord, not the tangent, or the load would spiral outwards."""
    a, _b, point, _on_wall = sides_of(m, constraint)
    spin, lever, normal = wall_spin(m, constraint), point.lever_b, point.normal
    chord = cross(spin, cross(spin, lever + a.radius * normal)) * (m.world.dt / 2)
    constraint.belt_velocity = cross(spin, lever) + across(m.body[constraint.body_b].belt + chord, normal)


@func
def _foresee_impact(m: Memory, constraint: Row, contact: Struct) -> None:
    """For sides that will meet in this step. They land in it, and `sphere_bounces` parts them in the next."""
    a, b, point, on_wall = sides_of(m, constraint)
    dt, load = m.world.dt, m.body[constraint.body_a].acceleration
    if contact.approach**2 > SLOWEST_GRAIN_BOUNCE**2 * length(load) * contact.diameter:
        if not on_wall and contact.gap > 0:  # the normal is taken where they meet, or a near miss would be a hit
            offset, velocity = between(m, b, a), a.free - b.free
            point.normal = normalised(offset + velocity * (contact.gap / contact.approach))
            contact.gap = ti.max(dot(offset, point.normal) - a.radius - b.radius, 0.0)
            contact.approach = -dot(velocity, point.normal)
        if constraint.restitution > 0:
            pull = -dot(relative_acceleration(m, constraint, on_wall), point.normal)
            point.owed = ti.sqrt(ti.max((contact.approach - pull * dt) ** 2 + 2 * pull * ti.max(contact.gap, 0.0), 0.0))


@func
def warm_start(m: Memory, index: Int, sweep: Struct) -> None:
    """Measure the gap, and apply the last step's impulses."""
    constraint = m.constraint[index]
    a, b, point, on_wall = sides_of(m, constraint)
    if not m.world.contacts_stepped:
        set_coefficients(m, constraint)
    contact, noise = bundle(gap=0.0, approach=0.0, diameter=2 * a.radius), NOISE_LENGTHS * m.world.rounding * a.radius
    if on_wall:
        note_wall_velocity(m, constraint)
        contact.gap = point.gap + dot(m.node_state[constraint.nodes[0]].drift, point.normal)
        contact.approach, noise = dot(constraint.belt_velocity, point.normal), constraint.noise
    else:
        offset = between(m, b, a)
        distance = length(offset)
        point.normal = ti.select(distance > 0, offset * (1 / (distance + TINY)), unit(2))
        contact.gap, contact.diameter = distance - a.radius - b.radius, 2 * ti.min(a.radius, b.radius)
    if square(point.impulse) > 0:
        apply(m, constraint, point.impulse, constraint.impulse)
    else:
        contact.approach -= dot(a.free - ti.select(on_wall, b.velocity, b.free), point.normal)
        if contact.approach * m.world.dt > ti.max(contact.gap, 0.0):
            _foresee_impact(m, constraint, contact)
    point.closing = ti.select(contact.gap > noise, contact.gap / m.world.dt, 0.0)


@func
def overlap_ahead(m: Memory, constraint: Row) -> tuple[Real, Real]:
    """At the end of the step, and the smaller diameter. An overlap within the slop may be given as none."""
    a, b, point, on_wall = sides_of(m, constraint)
    travel, overlap, diameter = (a.velocity - b.velocity) * m.world.dt, 0.0, 2 * a.radius
    if on_wall:
        travel += m.node_state[constraint.nodes[0]].drift - constraint.belt_velocity * m.world.dt
        overlap = -point.gap - dot(travel, point.normal)
    else:
        diameter = 2 * ti.select(a.radius < b.radius, a.radius, b.radius)
        squared = square(between(m, b, a) + travel)
        if squared < (a.radius + b.radius - GRAIN_SLOP * diameter) ** 2:
            overlap = a.radius + b.radius - ti.sqrt(squared)
    return overlap, diameter


@func
def depenetrate(m: Memory, index: Int, sweep: Struct) -> None:
    """Due after the solve. It removes the overlap that the step would end with, and gives no speed."""
    constraint = m.constraint[index]
    a, b, _point, on_wall = sides_of(m, constraint)
    if sweep.is_first | (ti.max(a.active, b.active) >= sweep.since):
        overlap, diameter = overlap_ahead(m, constraint)
        excess = overlap - GRAIN_SLOP * diameter
        if excess > 0:
            move_apart(m, constraint, ti.min(GRAIN_PUSH * excess, MOST_GRAIN_PUSH * diameter))
            if excess > GRAIN_PUSH_TOLERANCE * diameter:
                a.active, sweep.active = sweep.number, 1
                if not on_wall:
                    b.active = sweep.number


@formula
def resisted(before: Vec, spin: Vec, inverse_inertia: Real, bound: Real) -> Vec:
    """The new accumulated torque against a relative spin, whether that rolls or twists."""
    torque = let(before - spin * let(1 / (inverse_inertia + TINY)))
    size, bound = length(torque), let(ti.max(bound, 0.0))
    return torque * let(ti.select(size > bound, bound / size, 1.0))


@func
def clamped(point: Row, velocity: Vec, friction: Real, carried: Real) -> Vec:
    """The new accumulated impulse: `portable_impulse`, with the terms along the normal gathered."""
    rising = dot(velocity, point.normal)
    along = point.normal_mass * (rising + point.closing) - point.tangent_mass * rising
    proposed = point.tangent_mass * velocity + along * point.normal - point.impulse
    after, _stuck = clamp(DEVICE, proposed, point.normal, 0.0, friction, friction, carried)
    return after


@func
def solve(m: Memory, constraint: Row) -> Real:
    """One pass. Returns the square of the change of velocity."""
    a, b, point, on_wall = sides_of(m, constraint)
    normal, before, velocity, change = point.normal, point.impulse, surface_velocity(m, constraint), 0.0
    if (dot(velocity, normal) + point.closing < 0) | (square(before) > 0):
        friction, carried = point.friction, 0.0
        if friction > 1:  # see manifold.relax_point
            friction, carried = 1.0, (1 - 1 / friction) * length(across(before, normal))
        after, torque = clamped(point, velocity, friction, carried), zero()
        point.impulse, change = after, square(after - before)
        if point.rolling > 0:
            gain = a.inverse_inertia * a.radius - b.inverse_inertia * b.radius
            spin, inverse = (
                a.spin - b.spin + gain * cross(after - before, normal),
                a.inverse_inertia + b.inverse_inertia,
            )
            if on_wall:
                spin -= wall_spin(m, constraint)
            torque = (
                resisted(constraint.impulse, spin, inverse, point.rolling * dot(after, normal)) - constraint.impulse
            )
            constraint.impulse += torque
            change += square(torque) * (inverse * point.normal_mass)
        apply(m, constraint, after - before, torque)
        change *= (a.inverse_mass + b.inverse_mass) ** 2
    return change
