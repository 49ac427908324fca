"""One step of rigid bodies and grains. Angular momentum is the state, so free flight keeps it exactly."""

from tachphys.collision.margins import note_travel
from tachphys.constraints.reactions import accumulate, note_impulse
from tachphys.core.carriers import is_carrier
from tachphys.core.positions import move
from tachphys.core.rotors import rotor_index, rotor_of
from tachphys.core.tables import RIGID, Features
from tachphys.core.tolerances.contact import FREE_FLIGHT
from tachphys.core.tolerances.joints import SMALL_TURN
from tachphys.core.traffic_tables import is_present
from tachphys.device.algebra import (
    across,
    cross,
    dot,
    length,
    normalised,
    product,
    rotation_matrix,
    row,
    rows,
    square,
    times,
    transposed,
    turned,
    vec,
    zero,
)
from tachphys.device.language import Int, Quat, Real, Vec, at, formula, func, let, ti
from tachphys.device.memory import Memory, Row
from tachphys.device.stages import Each, Stages, only
from tachphys.mechanisms.unrest import note_unrest


@func
def solid_movers(m: Memory) -> Int:
    return m.world.moving_nodes - m.world.soft_nodes


@func
def _accelerate(m: Memory, k: Int) -> None:
    node, node_state = m.node[m.world.soft_nodes + k], m.node_state[m.world.soft_nodes + k]
    body, dt = m.body[node_state.body], m.world.dt
    node_state.incoming = node.velocity
    node.velocity += body.acceleration * dt
    node_state.free = node.velocity
    node.active = -1
    node_state.gripped, node_state.twisted = 0, 0
    if ti.static(m.has.spheres):  # their contacts do not tell
        node_state.gripped = body.kind != RIGID
    if body.kind == RIGID:
        rotor = rotor_of(m, body)
        rotor.momentum += body.torque * dt
        rotor.spin = times(rotor.inverse_inertia, rotor.momentum)
        rotor.free_spin = rotor.spin


@func
def _tumbled(body: Row, momentum: Vec, split_turn: Vec, dt: Real) -> Quat:
    """The orientation after turning freely for dt.

    The kinetic energy is that of a ball with the middle moment, plus a term about each of the other two axes. Each
    part alone is a steady rotation. Taking them in turn is symplectic, stable at any spin, and exact if two moments
    are equal.
    """
    orientation, inverse = body.orientation, body.inverse_moments
    if inverse[0] != inverse[2]:
        for part in range(3):
            axis = times(rotation_matrix(orientation), row(body.principal_axes, ti.select(part == 1, 2, 0)))
            excess = ti.select(part == 1, inverse[2] - inverse[1], (inverse[0] - inverse[1]) / 2)
            orientation = turned(orientation, axis * (excess * dot(axis, momentum) * dt))
    return turned(orientation, momentum * (inverse[1] * dt) + split_turn)


@formula
def _lost_turn(before: Quat, after: Quat, turn: Vec) -> Vec:
    """What rounding has left undone of a small turn.

    The next step takes it up. Otherwise a motor that is a hair off its target would keep its speed and never arrive.
    """
    change = let(after - before)
    axis, swing = (vec(*(at(each, k) for k in (1, 2, 3))) for each in (before, change))
    done = 2 * (at(before, 0) * swing - at(change, 0) * axis + cross(axis, swing))
    return ti.select(square(turn) < SMALL_TURN**2, turn - done, 0.0)


@func
def _turn(m: Memory, body: Row, reaction: Row, link: Int) -> Real:
    """Returns how far the surface moved."""
    rotor = rotor_of(m, body)
    principal = product(body.principal_axes, transposed(body.rotation))
    change = times(principal, rotor.spin - rotor.free_spin) / body.inverse_moments
    from_contact = times(transposed(principal), change)
    momentum = rotor.momentum + from_contact
    if ti.static(m.has.joints):
        if link >= 0:
            from_contact = m.link[link].contact_moment
    if not is_carrier(m, m.node_state[body.node].body):
        accumulate(reaction, "moment", from_contact)
    turn = rotor.spin * m.world.dt + rotor.split_turn
    orientation = _tumbled(body, momentum, rotor.split_turn, m.world.dt)
    rotation = rotation_matrix(orientation)
    principal, inverse = product(body.principal_axes, transposed(rotation)), body.inverse_moments
    scaled = rows(row(principal, 0) * inverse[0], row(principal, 1) * inverse[1], row(principal, 2) * inverse[2])
    rotor.inverse_inertia = product(transposed(principal), scaled)
    rotor.split_turn = _lost_turn(body.orientation, orientation, turn) if ti.static(m.has.joints) else 0.0
    body.orientation = orientation
    body.rotation = rotation
    rotor.momentum = momentum
    rotor.spin = times(rotor.inverse_inertia, momentum)
    return length(turn) * body.swing


@func
def _advance(m: Memory, k: Int) -> None:
    node, node_state = m.node[m.world.soft_nodes + k], m.node_state[m.world.soft_nodes + k]
    body, dt = m.body[node_state.body], m.world.dt
    from_contact, kick = node.velocity - node_state.free, body.acceleration * dt
    moved, link = node.velocity * dt + node_state.split_move, -1
    if ti.static(m.has.joints):
        link = m.member[rotor_index(m, m.world.soft_nodes + k)].link
        if link >= 0:  # joints gave it the rest, and have counted on its going straight
            from_contact, kick = m.link[link].contact_force / node.mass, zero()
        elif square(from_contact) <= FREE_FLIGHT**2 * square(kick) and is_present(m, m.world.soft_nodes + k):
            note_unrest(m)
    node_state.held = from_contact
    # In flight, or along a fixed surface with no friction, follow the parabola itself.
    if is_carrier(m, node_state.body):
        pass  # it keeps step with its pads, which do not
    elif square(from_contact) < FREE_FLIGHT**2 * square(kick):
        moved -= kick * (dt / 2)
    elif not node_state.gripped:
        moved -= across(kick, normalised(from_contact)) * (dt / 2)
    node_state.split_move = 0.0
    move(m, node, moved)
    swept = 0.0
    if ti.static(m.has.solids):
        if body.kind == RIGID:
            swept = _turn(m, body, m.reaction[node_state.body], link)
            if not is_carrier(m, node_state.body):
                note_impulse(m, node_state.body, node_state.impulse + node.mass * from_contact)
            node_state.impulse = 0.0
    note_travel(m, node_state, moved, length(moved) + swept, swept)


def accelerate(has: Features) -> Stages:
    return only(has.solids or has.grains, Each(solid_movers, _accelerate, joins=True))


def advance(has: Features) -> Stages:
    return only(has.solids or has.grains, Each(solid_movers, _advance, cost=3, joins=True))
