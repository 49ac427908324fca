"""Symplectic Euler for the nodes of soft bodies: forces change the velocity, then contact clamps the displacement."""

from tachphys.collision.margins import note_travel
from tachphys.constraints.contact.nodes import clamp_node
from tachphys.core.positions import move, refresh_fine
from tachphys.core.tables import NOT_PINNED, PINNED_IN_PLACE
from tachphys.device.algebra import dot, times, vec, zero
from tachphys.device.language import Int, Vec, func, ti
from tachphys.device.memory import Memory
from tachphys.forces.tetrahedra import node_force
from tachphys.model.records import FREE


@func
def place_node(m: Memory, i: Int) -> None:
    refresh_fine(m, m.node[i], m.body[m.track[i].body])


@func
def _free_velocity(m: Memory, i: Int) -> Vec:
    node, track = m.node[i], m.track[i]
    velocity = zero()
    if track.pin == NOT_PINNED:
        body, dt = m.body[track.body], m.world.dt
        acceleration = node_force(m, track) * node.inverse_mass + body.acceleration - body.mass_damping * node.velocity
        velocity = node.velocity + acceleration * dt
    elif track.pin != PINNED_IN_PLACE:
        base = m.body[track.pin]
        velocity = m.node[base.node].velocity + times(base.rotation_rate, m.rest[i].anchor)
    return velocity


@func
def accelerate_node(m: Memory, i: Int) -> None:
    """Only in steps with links. These see the node as fixed primitives last held it, so that the two agree at rest."""
    node, track = m.node[i], m.track[i]
    velocity = _free_velocity(m, i)
    track.incoming = node.velocity
    track.free = velocity
    node.velocity = velocity + track.held
    node.stirred = -1


@func
def advance_node(m: Memory, i: Int) -> None:
    node, track, dt = m.node[i], m.track[i], m.world.dt
    incoming, velocity, shift, linked = node.velocity, zero(), zero(), False
    if ti.static(m.has.faces):
        linked = m.world.links > 0
    if linked:
        incoming, velocity = track.incoming, track.free
        if node.stirred >= 0:
            velocity, shift = node.velocity - track.held, track.shift
            track.impulse += node.mass * (velocity - track.free)
            track.shift = 0.0
    else:
        velocity = _free_velocity(m, i)
    moved = velocity * dt
    # The sum of the components bounds the length, and needs no square root.
    travel = dot(ti.abs(moved) + ti.abs(shift), vec(1.0, 1.0, 1.0)) + m.world.driven_speed * dt
    if track.clearance <= travel and track.pin == NOT_PINNED:
        moved, shift = clamp_node(m, i, incoming, moved, shift)
        held = zero()
        if track.label != FREE:
            held = moved / dt - velocity
            velocity = moved / dt
        track.held = held
        track.impulse += node.mass * held
    clearance = track.clearance
    move(m, node, moved + shift, m.body[track.body])
    track.clearance = clearance - travel
    node.velocity = velocity
    if ti.static(m.has.faces):
        note_travel(m, track, moved + shift, travel, 0.0)
