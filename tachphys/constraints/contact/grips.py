"""Solves for the loads of two contacts at once, where one mechanism grips one rigid body.

Light jaws that are geared together stop a heavy part only if one presses harder while the other eases off. Either alone
just moves the jaws, so sweeps would need as many turns as the ratio of the masses. Each contact is therefore paired
with the one that its mechanism had last. They share both their movers, so no other thread can be at either.
"""

from tachphys.constraints.contact.whole_patch import is_whole_patch
from tachphys.core.rotors import rotor_of
from tachphys.core.tables import CONTACT, RIGID
from tachphys.core.tolerances.joints import DEPENDENT_WAY, SLOW_GRIP
from tachphys.device.algebra import TINY, cross, dot, limited, times, zero
from tachphys.device.language import Int, Real, Struct, bundle, formula, func, ti
from tachphys.device.memory import Memory, Row
from tachphys.mechanisms.reach import mode_count, mode_of_load, push_link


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
        if DEPENDENT_WAY * own < mobility < SLOW_GRIP * own and given > 0 and ti.abs(opening) > one.tolerance:
            load = limited(-opening / mobility, -first.load, second.load / given)
            _add_load(m, one, first, load)
            _add_load(m, other, second, -given * load)
            wrong = ti.abs(load) * mobility
    return wrong


@func
def balance_grip(m: Memory, index: Int) -> Real:
    """Due before a constraint's sides are loaded. Returns the square of the speed that was wrong."""
    constraint, wrong = m.constraint[index], 0.0
    a, b = m.member[constraint.rotor_a].link, m.member[constraint.rotor_b].link
    is_grip = constraint.kind == CONTACT and ti.min(a, b) < 0 and m.body[constraint.body_b].kind == RIGID
    if is_grip and is_whole_patch(m, constraint):
        mechanism, load = m.mechanism[m.link[ti.max(a, b)].mechanism], 0.0
        for k in range(constraint.first, constraint.last):
            load += dot(m.point[k].impulse, m.point[k].normal)
        if load > 0:
            held = ti.select(a >= 0, constraint.body_b, constraint.body_a)
            if mechanism.last_held == held and mechanism.last_grip != index:
                wrong = _balance(m, mechanism, constraint, m.constraint[mechanism.last_grip])
            mechanism.last_grip, mechanism.last_held = index, held
    return wrong * wrong
