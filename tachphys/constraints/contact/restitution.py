"""Bounces, by Poisson's rule, under either contact model.

An impact is an event between the two bodies of one constraint, at the moment within the step when they meet. It stops
their approach, then gives back a share e of the normal impulse that this took, with friction acting in both halves. The
rebound is scaled back if it would return more energy than the stop removed. Sweeps pass impacts along a row of bodies.

A body that is struck towards what it lies on is *braced*: its support takes part in both halves. Such an impact is
stopped by the step's own solve, with every other contact, and the solve is then repeated with the rebound.
So is any impact on a link, whose joints take part.
"""

from tachphys.collision.colliders import ranks_of
from tachphys.constraints.contact.manifold import relax_points, surface_velocity
from tachphys.constraints.contact.pressure import shares_load
from tachphys.constraints.linked_sides import has_link, is_link
from tachphys.constraints.reactions import react_to_constraint
from tachphys.constraints.sides import (
    apply,
    is_active,
    relative,
    split_motion,
    store_split_motion,
    store_velocities,
    velocities,
)
from tachphys.core.tables import FIXED, RIGID
from tachphys.core.tolerances.collision import PATCH_COSINE, PATCH_SLOPS
from tachphys.core.tolerances.contact import (
    BRACED_COSINE,
    IMPACT_PASSES,
    IMPACT_TOLERANCE,
    SLOWEST_BOUNCE_STEPS,
    SLOWEST_BOUNCE_TOLERANCES,
)
from tachphys.device.algebra import HUGE, TINY, cross, dot, length, limited, zero
from tachphys.device.language import Bool, Int, Real, Struct, Vec, bundle, func, ti
from tachphys.device.memory import Memory, Row


@func
def _landing_time(m: Memory, constraint: Row, sides: Struct) -> Real:
    """The share of the step after which the bodies meet, or HUGE if they do not. Marks the points that take part."""
    split, dt = split_motion(m, constraint), m.world.dt
    earliest = HUGE
    for k in range(constraint.first, constraint.last):
        point = m.point[k]
        approach = -dot(relative(m, sides, point), point.normal)
        point.closing = point.gap + dot(relative(m, split, point), point.normal)
        slowest = (
            SLOWEST_BOUNCE_STEPS * length(m.body[constraint.body_a].acceleration) * dt
            + SLOWEST_BOUNCE_TOLERANCES * constraint.tolerance
        )
        if approach > slowest and point.closing < approach * dt:
            earliest = ti.min(earliest, ti.max(point.closing, 0.0) / (approach * dt))
    if earliest < HUGE:
        for k in range(constraint.first, constraint.last):
            point = m.point[k]
            gap = point.closing + dot(relative(m, sides, point), point.normal) * dt * earliest
            point.closing = ti.select(gap < constraint.slop, 0.0, HUGE)
            point.impulse = zero()
            point.friction = constraint.friction[1]
    return earliest


@func
def _work_rate(m: Memory, constraint: Row, sides: Struct) -> Real:
    """Σ impulse · velocity. Its mean before and after the impulses act is the kinetic energy that they add."""
    total = 0.0
    for k in range(constraint.first, constraint.last):
        point = m.point[k]
        total += dot(point.impulse + point.rebound * point.normal, surface_velocity(m, constraint, sides, point))
    return total


@func
def _stop_and_rebound(m: Memory, constraint: Row, sides: Struct) -> Vec:
    """Returns the moment of the impulses about a."""
    lost, moment = 0.0, zero()
    for half in range(2):
        start = bundle(velocity=sides.velocity, spin_a=sides.spin_a, spin_b=sides.spin_b, impulse=sides.impulse)
        for k in range(constraint.first, constraint.last):
            point = m.point[k]
            point.rebound = constraint.restitution * ti.max(dot(point.impulse, point.normal), 0.0)
            point.impulse = zero()
            apply(m, sides, point, point.rebound * point.normal)
        for _ in range(IMPACT_PASSES):
            if relax_points(m, constraint, sides) < (IMPACT_TOLERANCE * constraint.tolerance) ** 2:
                break
        # Scaled by s, this half's impulses would add the energy s × before + s² × (after − before) / 2.
        before, after = _work_rate(m, constraint, start), _work_rate(m, constraint, sides)
        share = 1.0
        if half == 0:
            lost = ti.max(-(before + after) / 2, 0.0)
        elif (before + after) / 2 > lost:
            growth = ti.max(after - before, TINY)
            share = limited((ti.sqrt(before * before + 2 * growth * lost) - before) / growth, 0.0, 1.0)
            sides.spin_a = start.spin_a + share * (sides.spin_a - start.spin_a)
            sides.spin_b = start.spin_b + share * (sides.spin_b - start.spin_b)
            sides.impulse = start.impulse + share * (sides.impulse - start.impulse)
        for k in range(constraint.first, constraint.last):
            point = m.point[k]
            moment += share * cross(point.lever_a, point.impulse + point.rebound * point.normal)
    for k in range(constraint.first, constraint.last):
        m.point[k].impulse = zero()
        m.point[k].rebound = 0.0
        m.point[k].sliding = 1
    return moment


@func
def _move_levers(m: Memory, constraint: Row, travel: Vec) -> None:
    """Angular momentum is kept only if both bodies are struck at one point, where they are when they meet."""
    for k in range(constraint.first, constraint.last):
        m.point[k].lever_b += travel


@func
def _fellow_support(m: Memory, index: Int, normal: Vec, gap: Real) -> Int:
    """The constraint with another fixed body or part that lies level with this one's, as across a seam; or −1."""
    constraint, fellow = m.constraint[index], -1
    if constraint.patch_owner >= 0:
        first, last = ranks_of(m, constraint.patch_owner)
        for rank in range(first, last):
            other = m.order[rank].constraint
            if other != index and shares_load(m, index, other):
                for k in range(m.constraint[other].first, m.constraint[other].last):
                    is_level = ti.abs(m.point[k].gap - gap) < PATCH_SLOPS * constraint.slop
                    if is_level and dot(m.point[k].normal, normal) > PATCH_COSINE:
                        fellow = ti.select(fellow < 0 or m.constraint[other].rebound > 0, other, fellow)
    return fellow


@func
def _brace(m: Memory, index: Int, sides: Struct, landing: Real) -> Bool:
    """If one body is braced, or lands on two at once, bring the striker up and set the constraint's `rebound`."""
    constraint, normal, approach, gap = m.constraint[index], zero(), 0.0, 0.0
    for k in range(constraint.first, constraint.last):
        point = m.point[k]
        speed = -dot(relative(m, sides, point), point.normal)
        if point.closing == 0 and speed > approach:
            normal, approach, gap = point.normal, speed, point.gap
    braced, fellow = False, -1
    if ti.static(m.has.solid_pairs or m.has.parts):
        fellow = _fellow_support(m, index, normal, gap)
        if fellow >= 0:
            other = m.constraint[fellow]
            constraint.rebound = ti.min(other.rebound * constraint.restitution / (other.restitution + TINY), 1.0)
            braced = constraint.rebound > 0
    for k in ti.static(range(2)):
        striker, held = m.node_state[constraint.nodes[k]], m.node_state[constraint.nodes[1 - k]].held
        away = constraint.weights[k] * normal
        is_held = m.body[constraint.body_b].kind != FIXED and dot(held, away) > BRACED_COSINE * length(held) + TINY
        if not braced and (is_held or fellow >= 0):
            braced = True
            # The impact is moved to the start of the step, with the speed that it would have when it lands.
            kick = -dot(m.body[striker.body].acceleration, away) * m.world.dt
            closing = approach + dot(held, away)
            constraint.rebound = limited(
                (constraint.restitution * (closing - kick * (1 - landing)) - kick) / closing, TINY, 1.0
            )
            striker.split_move -= away * (approach * m.world.dt * landing)
            m.world.revised, m.island[constraint.island].revised = 1, 1
            m.world.stale_contacts = 1
    return braced


@func
def _strike_link(m: Memory, constraint: Row, sides: Struct, landing: Real) -> None:
    """Set the constraint's `rebound`, and leave the time until they land in the column `push` of the points that do."""
    normal, approach, dt = zero(), TINY, m.world.dt
    for k in range(constraint.first, constraint.last):
        point = m.point[k]
        speed = -dot(relative(m, sides, point), point.normal)
        if point.closing == 0:
            point.push = landing * dt + TINY
            if speed > approach:
                normal, approach = point.normal, speed
    # The approach has the forces up to the step's end, or a link's up to its middle, but those after the landing act on
    # the way out.
    late = 0.0
    for side in range(2):
        body = m.body[ti.select(side, constraint.body_b, constraint.body_a)]
        until = ti.select(is_link(m, body.node), 0.5, 1.0)
        late += (2 * side - 1) * dot(body.acceleration, normal) * dt * (until - landing)
    constraint.rebound = limited((constraint.restitution * (approach - late) - late) / approach, TINY, 1.0)
    m.world.revised, m.island[constraint.island].revised, m.world.stale_contacts = 1, 1, 1


@func
def hold_back(m: Memory, constraint: Row, sweep: Struct) -> None:
    """Due before `apply_rebound`. Until they land, links still go the way they were going."""
    split = split_motion(m, constraint)
    for k in range(constraint.first, constraint.last):
        point = m.point[k]
        given = point.impulse + constraint.rebound * dot(point.impulse, point.normal) * point.normal
        apply(m, split, point, -point.push * given)
        point.push = 0.0
    store_split_motion(m, constraint, split, sweep, False)


@func
def apply_rebound(m: Memory, constraint: Row, sides: Struct) -> None:
    """The second half of a braced impact."""
    total, moment = zero(), zero()
    for k in range(constraint.first, constraint.last):
        point = m.point[k]
        point.rebound = constraint.rebound * dot(point.impulse, point.normal)
        given = point.impulse + point.rebound * point.normal
        total, moment, point.impulse = total + given, moment + cross(point.lever_a, given), zero()
        apply(m, sides, point, point.rebound * point.normal)
    react_to_constraint(m, constraint, total, moment)


@func
def bounce(m: Memory, index: Int, sweep: Struct) -> None:
    constraint = m.constraint[index]
    if constraint.restitution > 0 and constraint.rebound == 0 and (sweep.is_first or is_active(m, constraint, sweep)):
        a, b, dt = m.body[constraint.body_a], m.body[constraint.body_b], m.world.dt
        sides = velocities(m, constraint)
        landing = _landing_time(m, constraint, sides)
        if ti.static(m.has.joints):
            if landing < HUGE and has_link(m, constraint):
                if ti.static(m.has.articulated):  # an implicit step has its own way
                    _strike_link(m, constraint, sides, landing)
                landing = HUGE
        if ti.static(not m.has.implicit):
            if landing < HUGE:  # not `and`, which would call `_brace` whatever its left side is
                if _brace(m, index, sides, landing):
                    landing = HUGE
        if landing < HUGE:
            spin_a, spin_b, split = sides.spin_a, sides.spin_b, split_motion(m, constraint)
            travel = split.velocity + sides.velocity * (landing * dt)
            sides.velocity -= (a.acceleration - b.acceleration) * (dt * (1 - landing))  # as it is at that moment
            _move_levers(m, constraint, travel)
            moment = _stop_and_rebound(m, constraint, sides)
            _move_levers(m, constraint, -travel)
            store_velocities(m, constraint, sides, sweep, True)
            # Until they meet, the bodies still go the way they were going.
            split.impulse = sides.impulse * (-landing * dt)
            split.spin_a -= (sides.spin_a - spin_a) * (landing * dt)
            split.spin_b -= (sides.spin_b - spin_b) * (landing * dt)
            store_split_motion(m, constraint, split, sweep, True)
            for k in ti.static(range(2)):
                node, node_state = m.node[constraint.nodes[k]], m.node_state[constraint.nodes[k]]
                if node.inverse_mass > 0:
                    node_state.free = node.velocity
                    if m.body[node_state.body].kind == RIGID:
                        node_state.impulse += constraint.weights[k] * sides.impulse
            react_to_constraint(m, constraint, sides.impulse, moment)
            m.world.stale_contacts = 1
