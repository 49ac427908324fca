"""Rolling friction: a torque against the relative spin of two solids, of at most a lever δ times their normal force.

It is one more row of `contact`, after the points of its manifold. With R the smaller body's radius, the row's slip is
R × the relative turn, its force is the torque over R, and its coefficient is δ / R. It has no normal, so its slip
has three components, and either contact law then treats it as it does any other friction.
"""

from tachphys.core.friction import pair_rolling_friction
from tachphys.core.rotors import rotor_of
from tachphys.core.tables import RIGID
from tachphys.device.algebra import dot, trace, vec, zero
from tachphys.device.language import Bool, Int, Real, formula, func, ti
from tachphys.device.memory import Memory, Row
from tachphys.solvers.implicit.contacts import set_sides
from tachphys.solvers.implicit.links import is_link


@formula
def rolling_lever(m: Memory, pair: Row) -> Real:
    """For a pair of proxies. It is zero unless both are of solids."""
    a, b = m.proxy[pair.a], m.proxy[pair.b]
    are_solids = ti.min(m.body[a.body].kind, m.body[b.body].kind) >= RIGID
    return ti.select(are_solids, pair_rolling_friction(m, a.collider, b.collider), 0.0)


@formula
def is_rolling_row(m: Memory, contact: Row) -> Bool:
    return contact.rolling_radius > 0 if m.has.implicit.rolling else False


@func
def add_rolling_row(m: Memory, first: Int, c: Int, lever: Real) -> None:
    """Makes row c that of the points from `first` to before c. Its model then sets its slip, bound and multiplier."""
    contact, point = m.contact[c], m.contact[first]
    a, b = m.body[point.body_a], m.body[point.body_b]
    contact.normal, contact.lever_a, contact.lever_b, contact.force = zero(), zero(), zero(), zero()
    nodes = vec(a.node, b.node, a.node, a.node)
    if ti.static(m.has.spinning):
        nodes = vec(point.unknowns[0], point.unknowns[1], point.unknowns[0], point.unknowns[0])
    set_sides(m, contact, point.body_a, point.body_b, nodes, vec(0.0, 0.0, 0.0, 0.0))
    radius, stiffness = ti.select(b.kind == RIGID, ti.min(a.radius, b.radius), a.radius), 0.0
    for k in range(first, c):
        stiffness = ti.max(stiffness, m.contact[k].stiffness)
    contact.rolling_radius, contact.first_point, contact.stiffness = radius, first, stiffness
    contact.inverse_mass = (
        radius * radius * (trace(rotor_of(m, a).inverse_inertia) + trace(rotor_of(m, b).inverse_inertia)) / 3
    )
    if ti.static(m.has.spinning):
        contact.inverse_mass += radius * radius * (m.node[nodes[0]].inverse_inertia + m.node[nodes[1]].inverse_inertia)
    if ti.static(m.has.linked):
        if is_link(m, point.body_a) or is_link(m, point.body_b):
            contact.inverse_mass = point.inverse_mass
    contact.friction = lever / radius
    # At this gap neither model gives a normal force.
    contact.distance = point.distance
    contact.first_gap, contact.gap, contact.linear_below = point.distance, point.distance, point.distance
    contact.relaxation, contact.last_shortfall, contact.sticking_blend = 1 / (1 + contact.friction), 0.0, 0.0


@func
def normal_force(m: Memory, c: Int) -> Real:
    """The normal force that bounds a row's friction: its own, or for a rolling row the sum over its manifold."""
    contact = m.contact[c]
    total = dot(contact.force, contact.normal)
    if ti.static(m.has.implicit.rolling):
        if is_rolling_row(m, contact):
            for k in range(contact.first_point, c):
                total += dot(m.contact[k].force, m.contact[k].normal)
    return total
