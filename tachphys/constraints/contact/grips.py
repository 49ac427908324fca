"""Solves for the loads of two contacts at once, where one mechanism grips one rigid body.

Light jaws that are geared together stop a heavy part only if one presses harder while the other eases off. Either alone
just moves the jaws, so sweeps would need as many turns as the ratio of the masses. Each contact is therefore paired
with the one that its mechanism had last. They share both their movers, so no other thread can be at either.

Two rigid fingers can also rub against each other through the part, with any force, and every disturbance adds to that.
Real pads relax. So a grip whose friction is nearly used up *restarts*, with even pressure and only the friction that it
needs. If that does not help, it waits twice as long before the next time.
"""

from tachphys.constraints.contact.whole_patch import is_whole_patch
from tachphys.core.rotors import rotor_of
from tachphys.core.tables import RIGID
from tachphys.core.tolerances.joints import DEPENDENT_WAY, HELD_MOBILITY, SLOW_GRIP, STRAINED_GRIP
from tachphys.device.algebra import TINY, across, cross, dot, length, times, zero
from tachphys.device.language import Bool, Int, Real, Struct, bundle, formula, func, ti
from tachphys.device.memory import Memory, Row
from tachphys.mechanisms.reach import free_mobility, mode_count, mode_of_load, push_link


@formula
def is_grip(m: Memory, constraint: Row) -> Bool:
    """Whether a contact is between a link and a rigid body that is none."""
    has_other = ti.min(m.member[constraint.rotor_a].link, m.member[constraint.rotor_b].link) < 0
    return has_other & (m.body[constraint.body_b].kind == RIGID) & is_whole_patch(m, constraint)


@formula
def _state_of(m: Memory, constraint: Row) -> Row:
    link = m.link[ti.max(m.member[constraint.rotor_a].link, m.member[constraint.rotor_b].link, 0)]
    state: Row = m.mechanism_state[link.mechanism]
    return state


@formula
def _blank() -> Struct:
    """A contact's normal loads, as a wrench on its link and one on the body, for each unit of their sum."""
    return bundle(link=0, body=0, load=0.0, opening=0.0, force=zero(), on_link=zero(), on_body=zero())


@func
def _add_up(m: Memory, constraint: Row, grip: Struct) -> None:
    is_a = m.member[constraint.rotor_a].link >= 0
    grip.link = m.member[ti.select(is_a, constraint.rotor_a, constraint.rotor_b)].link
    grip.body = ti.select(is_a, constraint.body_b, constraint.body_a)
    for k in range(constraint.first, constraint.last):
        point = m.point[k]
        load = dot(point.impulse, point.normal)
        force = ti.select(is_a, load, -load) * point.normal
        grip.load, grip.opening, grip.force = grip.load + load, grip.opening + load * point.closing, grip.force + force
        grip.on_link += cross(ti.select(is_a, point.lever_a, point.lever_b), force)
        grip.on_body -= cross(ti.select(is_a, point.lever_b, point.lever_a), force)
    scale = 1 / (grip.load + TINY)
    grip.force, grip.on_link, grip.on_body = grip.force * scale, grip.on_link * scale, grip.on_body * scale
    link, body = m.body[m.link[grip.link].body], m.body[grip.body]
    grip.opening = grip.opening * scale + dot(grip.force, m.node[link.node].velocity - m.node[body.node].velocity)
    grip.opening += dot(grip.on_link, rotor_of(m, link).spin) + dot(grip.on_body, rotor_of(m, body).spin)


@formula
def _through_body(m: Memory, first: Struct, second: Struct) -> Real:
    body = m.body[first.body]
    turning = dot(first.on_body, times(rotor_of(m, body).inverse_inertia, second.on_body))
    return dot(first.force, second.force) * m.node[body.node].inverse_mass + turning


@func
def _add_load(m: Memory, constraint: Row, grip: Struct, load: Real) -> None:
    body = m.body[grip.body]
    node, rotor = m.node[body.node], rotor_of(m, body)
    push_link(m, m.link[grip.link], load * grip.force, load * grip.on_link, False)
    node.velocity -= load * node.inverse_mass * grip.force
    rotor.spin += times(rotor.inverse_inertia, load * grip.on_body)
    for k in range(constraint.first, constraint.last):
        point = m.point[k]
        point.impulse += load / grip.load * dot(point.impulse, point.normal) * point.normal


@func
def _balance(m: Memory, mechanism: Row, one: Row, other: Row) -> Real:
    """Returns the speed that was wrong."""
    first, second, wrong = _blank(), _blank(), 0.0
    _add_up(m, one, first)
    _add_up(m, other, second)
    if ti.min(first.load, second.load) > 0:
        own, others = _through_body(m, first, first), _through_body(m, second, second)
        shared = _through_body(m, first, second)
        for i in range(mode_count(mechanism)):
            of_first = mode_of_load(m, m.link[first.link], i, first.force, first.on_link)
            of_second = mode_of_load(m, m.link[second.link], i, second.force, second.on_link)
            own, shared, others = own + of_first**2, shared + of_first * of_second, others + of_second**2
            pending = m.mode[mechanism.first_mode + i].pending
            first.opening, second.opening = first.opening + of_first * pending, second.opening + of_second * pending
        # The other contact gives up this much for each unit that this one takes, and so stays as it is.
        given = shared / others
        mobility, opening = own - given * shared, first.opening - given * second.opening
        if mobility < SLOW_GRIP * own and ti.abs(opening) > one.tolerance:
            # A squeeze that a motor holds must be able to stall it.
            mobility += HELD_MOBILITY * free_mobility(m.link[first.link], first.force, first.on_link)
            load = ti.max(-opening / ti.max(mobility, DEPENDENT_WAY * own), -first.load)
            load = ti.select(given * load > second.load, second.load / given, load)
            _add_load(m, one, first, load)
            _add_load(m, other, second, -given * load)
            wrong = ti.abs(load) * mobility
    return wrong


@func
def balance_grip(m: Memory, index: Int) -> Real:
    """Due before a constraint's sides are loaded. Returns the square of the speed that was wrong."""
    constraint, wrong = m.constraint[index], 0.0
    a, b = m.member[constraint.rotor_a].link, m.member[constraint.rotor_b].link
    if is_grip(m, constraint):
        mechanism, load = m.mechanism[m.link[ti.max(a, b)].mechanism], 0.0
        for k in range(constraint.first, constraint.last):
            load += dot(m.point[k].impulse, m.point[k].normal)
        if load > 0:
            held = ti.select(a >= 0, constraint.body_b, constraint.body_a)
            if mechanism.last_held == held and mechanism.last_grip != index:
                wrong = _balance(m, mechanism, constraint, m.constraint[mechanism.last_grip])
            mechanism.last_grip, mechanism.last_held = index, held
    return wrong * wrong


@func
def note_strain(m: Memory, constraint: Row) -> None:
    """Due after the solve, for a grip."""
    used, allowed = 0.0, 0.0
    for k in range(constraint.first, constraint.last):
        point = m.point[k]
        used += length(across(point.impulse, point.normal))
        allowed += point.friction * dot(point.impulse, point.normal)
    if used > STRAINED_GRIP * allowed:
        state = _state_of(m, constraint)
        state.strained = 1


@func
def restart_grip(m: Memory, constraint: Row) -> Bool:
    """Due before the warm start, for a grip. Returns whether it restarts, and so is to be evened out."""
    state = _state_of(m, constraint)
    if state.restarting:
        carried = ti.select(m.member[constraint.rotor_a].link >= 0, state.carried, -state.carried)
        for k in range(constraint.first, constraint.last):
            point = m.point[k]
            share = across(carried, point.normal)
            sine = length(share)
            share /= ti.max(ti.sqrt(ti.max(1 - sine * sine, 0.0)), sine / (point.friction + TINY), TINY)
            point.impulse = dot(point.impulse, point.normal) * (point.normal + share)
    return state.restarting != 0
