"""The integrators, as weights in one minimisation.

With F the sum of the forces, and u the step's displacement, every rule has the form

    v₁ = v₀ + carry × (the last step's change of v) + duration × F / m        u = coast + lag × v₁

so u minimises m |u − aim|² / (2 × lag × duration) plus the other energies. With h the step and r its ratio to the last:

    rule             carry             duration               coast                 lag
    backward Euler   0                 h                      0                     h
    Newmark          0                 h                      h v₀ / 2              h / 2
    BDF2             r² / (1 + 2r)     h (1 + r) / (1 + 2r)   carry × the last u    duration

Newmark's F has 2β of the elastic force at the step's end and the rest at its start; contact and damping act over the
step as a whole. An unknown that is in contact takes backward Euler's coast and lag under every rule, so that it ends
with the speed of what it touches and does not chatter. A quasi-static step has no inertia.
"""

from tachphys.core.implicit_tables import BDF2, EULER, NEWMARK, STATIC
from tachphys.core.positions import between
from tachphys.core.rotors import rotor_of
from tachphys.core.tables import PINNED_IN_PLACE, SOFT
from tachphys.device.algebra import (
    cross,
    length,
    outer,
    plus_diagonal,
    product,
    rotation_matrix,
    row,
    rows,
    square,
    times,
    trace,
    transposed,
    turned,
    zero,
)
from tachphys.device.language import Int, Mat, Real, Vec, at, formula, func, let, ti
from tachphys.device.memory import Memory, Row
from tachphys.device.stages import Each, Stages
from tachphys.solvers.implicit.common import crossing, diagonal, inverted, is_turn, nowhere
from tachphys.solvers.implicit.scales import own_barrier_distance, usual_acceleration
from tachphys.solvers.implicit.sums import AGGREGATES, GROUP_COST, GROUPS, by_aggregate


@func
def set_rule(m: Memory, rule: Int) -> None:
    clock, dt = m.clock[0], m.world.dt
    ratio = ti.select(rule == BDF2, dt / ti.max(clock.previous, 1e-30), 0.0)
    clock.carry, clock.duration = ratio * ratio / (1 + 2 * ratio), dt * (1 + ratio) / (1 + 2 * ratio)
    clock.rule, clock.elastic_share = rule, ti.select(rule == NEWMARK, 2 * clock.beta, 1.0)


@formula
def turned_by(angle: Vec) -> Mat:
    """A rotation less the identity, which keeps its digits when the angle is small."""
    about, squared = crossing(angle), square(angle)
    sine = let(1 - squared / 6 * (1 - squared / 20 * (1 - squared / 42 * (1 - squared / 72))))
    versine = let((1 - squared / 12 * (1 - squared / 30 * (1 - squared / 56 * (1 - squared / 90)))) / 2)
    return sine * about + versine * product(about, about)


@formula
def in_world(body: Row, rotation: Mat, moments: Vec) -> Mat:
    """The tensor with these values along a rigid body's principal axes."""
    axes = product(body.principal_axes, transposed(rotation))
    return product(transposed(axes), rows(*(row(axes, k) * at(moments, k) for k in range(3))))


@func
def _free_turn(m: Memory, body: Row, momentum: Vec, dt: Real) -> Vec:
    """By the midpoint rule."""
    angle = times(rotor_of(m, body).inverse_inertia, momentum) * dt
    for _ in range(4):
        halfway = rotation_matrix(turned(body.orientation, angle / 2))
        angle = times(in_world(body, halfway, body.inverse_moments), momentum) * dt
    return angle


@func
def _sum_motion(m: Memory, g: Int) -> None:
    group = m.group[g]
    moment, linear, angular, second = zero(), zero(), zero(), diagonal(0.0)
    for i in range(group.first, ti.min(group.last, m.world.soft_nodes)):
        node, unknown = m.node[i], m.unknown[i]
        place = between(m, m.node[m.body[unknown.body].node], node)
        m.trial[i].start = place
        moment += node.mass * place
        linear += node.mass * unknown.velocity
        angular += node.mass * cross(place, unknown.velocity)
        second += outer(node.mass * place, place)
    group.moment, group.linear, group.angular, group.turning = moment, linear, angular, second


@func
def _fit_motion(m: Memory, k: Int) -> None:
    aggregate = m.aggregate[k]
    aggregate.touching = square(aggregate.force) > 0
    # TR-BDF2 damps what a stiff body's step leaves out of balance, so ten times as much of it will do.
    is_stiff = m.clock[0].scheme == BDF2 and aggregate.frequency * m.clock[0].whole_step > 3
    aggregate.care = ti.select(is_stiff, 0.01, 1.0)
    if aggregate.body >= 0:
        centre = aggregate.moment / aggregate.mass
        second = aggregate.turning - outer(aggregate.moment, centre)
        aggregate.centre, aggregate.velocity = centre, aggregate.linear / aggregate.mass
        aggregate.inverse_inertia = inverted(plus_diagonal(-second, trace(second)))
        # BDF2 gains angular momentum with the fourth power of a step's turn. In flight that is taken out again.
        momentum, aggregate.turn = aggregate.angular - cross(centre, aggregate.linear), zero()
        if (
            aggregate.flights >= 2
            and m.clock[0].scheme == BDF2
            and aggregate.loose
            and m.body[aggregate.body].mass_damping == 0
        ):
            aggregate.turn = times(aggregate.inverse_inertia, aggregate.spin_momentum - momentum)
            momentum = aggregate.spin_momentum
        aggregate.spin_momentum, aggregate.spin = momentum, times(aggregate.inverse_inertia, momentum)


@func
def _prescribed(m: Memory, i: Int) -> Vec:
    body, velocity = m.body[m.unknown[i].body], zero()
    if is_turn(m, i):
        velocity = rotor_of(m, body).spin
    elif i >= m.world.soft_nodes:
        velocity = m.node[i].velocity
    elif m.node_state[i].pin != PINNED_IN_PLACE:
        base = m.body[m.node_state[i].pin]
        velocity = m.node[base.node].velocity + times(base.rotation_rate, m.rest[i].anchor)
    return velocity * (m.world.dt * m.clock[0].driving)


@func
def _guess(m: Memory, i: Int) -> None:
    """A soft body is turned whole, not along tangents: at 1 GPa their strain would be most of the work."""
    unknown, trial, clock, dt = m.unknown[i], m.trial[i], m.clock[0], m.world.dt
    body, aggregate, velocity = m.body[unknown.body], m.aggregate[unknown.aggregate], unknown.velocity
    move, flying = velocity * dt, square(unknown.last_kick) == 0
    if i < m.world.soft_nodes:
        arm = trial.start - aggregate.centre
        velocity += cross(aggregate.turn, arm)
        trial.start, unknown.velocity = arm, velocity
        ripple = velocity - aggregate.velocity - cross(aggregate.spin, arm)
        move = aggregate.velocity * dt + times(turned_by(aggregate.spin * dt), arm)
        move += ti.select(aggregate.frequency * dt < 2 or not aggregate.loose, dt, 0.0) * ripple
        flying = aggregate.loose and not aggregate.touching and body.mass_damping == 0
    if ti.static(m.has.solids):
        if is_turn(m, i) and m.vector[i].free:
            move, flying = _free_turn(m, body, velocity, dt), False
            trial.coast = move
    if flying:
        move += body.acceleration * (dt * dt * ti.select(clock.rule == EULER, 1.0, 0.5))
    move = ti.select(clock.rule == STATIC, 0.0, move + unknown.split_move * (dt / clock.bounce_step))
    if not m.vector[i].free:
        move = zero()
        if i != nowhere(m):
            move = _prescribed(m, i)
    trial.move, trial.safe = move, ti.select(ti.static(m.has.barrier), 0.0, move)


GUESS: Stages = (
    Each(GROUPS, _sum_motion, cost=GROUP_COST),
    by_aggregate("moment", "linear", "angular", "turning"),
    Each(AGGREGATES, _fit_motion, brief=True),
    Each("unknowns", _guess),
)


@func
def aim(m: Memory, i: Int) -> None:
    unknown, trial, vector, clock, dt = m.unknown[i], m.trial[i], m.vector[i], m.clock[0], m.world.dt
    if vector.free:
        body, touching = m.body[unknown.body], False
        for k in range(vector.first_tie, vector.first_tie + vector.tie_count):
            contact = m.contact[m.tie[k].code >> 3]
            touching = touching or contact.gap < contact.distance or square(contact.multiplier) > 0
        coast, lag = unknown.velocity * (dt / 2), dt / 2
        if touching or clock.scheme == EULER or (clock.rule == EULER and body.kind == SOFT):
            coast, lag = zero(), dt
        elif clock.rule == BDF2 and body.kind == SOFT:
            coast, lag = clock.carry * unknown.last_move, clock.duration
        carried, split_move = clock.carry * unknown.last_change, unknown.split_move * (dt / clock.bounce_step)
        trial.lag = lag
        if is_turn(m, i):
            trial.coast += split_move
            trial.aim = trial.coast + lag * times(rotor_of(m, body).inverse_inertia, carried)
            trial.inertia = in_world(body, body.rotation, 1 / body.inverse_moments) / (lag * clock.duration)
        else:
            trial.coast = coast + split_move
            trial.aim = trial.coast + lag * (unknown.velocity + carried)
            trial.inertia = diagonal(m.node[i].mass / (lag * clock.duration))


@formula
def parting_spring(m: Memory, body: Int, move: Vec) -> Real:
    """Per unit mass. While touching bodies are parted, each resists with its weight, to end near its resting gap."""
    if not m.has.barrier:
        return 0.0
    return usual_acceleration(m.body[body]) / ti.max(length(move), 0.3 * own_barrier_distance(m, body))


@func
def steady(m: Memory, i: Int, contact_force: Real) -> None:
    """Sets the part of the Hessian that is neither stiffness nor contact.

    In place of inertia, a quasi-static step has a weak spring to where the round began. It exerts no force once the
    rounds have converged, and until then it keeps a body that nothing holds from moving more than its own size.
    """
    unknown, trial, vector, clock = m.unknown[i], m.trial[i], m.vector[i], m.clock[0]
    if vector.free:
        body = m.body[unknown.body]
        spring = (length(body.acceleration) + usual_acceleration(body)) / body.radius
        if is_turn(m, i):
            if clock.unsettled:
                spring = parting_spring(m, unknown.body, zero()) / 10
            if clock.rule == STATIC:
                trial.inertia = in_world(body, body.rotation, spring / body.inverse_moments)
        else:
            mass, inertia = m.node[i].mass, trial.inertia[0, 0]
            damping = clock.loaded * body.mass_damping * mass / m.world.dt
            if clock.rule == STATIC:
                inertia = spring * mass + contact_force / body.radius
                if damping > 0 or (body.kind == SOFT and not m.aggregate[unknown.aggregate].loose):
                    inertia = 1e-3 * spring * mass
            if clock.unsettled:
                inertia = mass * parting_spring(m, unknown.body, trial.move)
            vector.drag = inertia + damping
