"""Symplectic Euler for the nodes of soft bodies: forces change the velocity, then contact clamps the displacement."""

from tachphys.collision.reach import note_travel
from tachphys.contact.nodes import clamp_node
from tachphys.device.algebra import times, zero
from tachphys.device.language import Int, func, ti
from tachphys.device.memory import Memory
from tachphys.state.positions import move
from tachphys.state.tables import NOT_PINNED, PINNED_IN_PLACE


@func
def accelerate_node(m: Memory, i: Int) -> None:
    node, track = m.node[i], m.track[i]
    velocity = zero()
    if track.pin == NOT_PINNED:
        body, dt = m.body[track.body], m.world.dt
        force = zero()
        for k in range(track.first_corner, track.last_corner):  # a gather in fixed order gives the same bits every run
            force += m.corner_force[m.corner[k].index].force
        acceleration = force * node.inverse_mass + body.acceleration
        drag = body.mass_damping
        velocity = node.velocity + (acceleration - drag * node.velocity) * (dt / (1 + drag * dt))
    elif track.pin != PINNED_IN_PLACE:
        base = m.body[track.pin]
        velocity = m.node[base.node].velocity + times(base.rotation_rate, m.rest[i].anchor)
    track.incoming = node.velocity
    track.free = velocity
    if ti.static(m.has.faces):
        # Links see the node as the fixed primitives held it in the last step, so that the two agree at rest.
        velocity += track.held
        node.stirred = -1
    node.velocity = velocity


@func
def advance_node(m: Memory, i: Int) -> None:
    node, track = m.node[i], m.track[i]
    dt = m.world.dt
    velocity = node.velocity
    if ti.static(m.has.faces):
        velocity = ti.select(node.stirred < 0, track.free, velocity - track.held)
    moved = velocity * dt
    if track.pin == NOT_PINNED:
        proposed = moved
        moved = clamp_node(m, i, proposed)
        held = zero()
        if track.touches > 0:
            held = moved / dt - velocity
            velocity = moved / dt
        track.held = held
        track.impulse += node.mass * (velocity - track.free)
    node.velocity = velocity
    moved += track.shift
    track.shift = 0.0
    move(m, node, moved)
    if ti.static(m.has.faces):
        note_travel(m, track, moved, 0.0)
