"""Soft bodies pinned to rigid ones, in explicit steps.

A carrier and the nodes that are pinned to it are one rigid body, whose node lies at their common centre of mass. So a
pad may weigh any amount, and the solver needs to know nothing of it. Forces on those nodes go to the carrier, and the
nodes then follow it. What the host reads of a carrier is without them.
"""

from tachphys.collision.margins import note_travel
from tachphys.constraints.reactions import react_at_pin
from tachphys.core.carriers import carrier_count, rider_groups, to_own_centre
from tachphys.core.positions import between, move
from tachphys.core.rotors import rotor_of
from tachphys.core.tables import Features
from tachphys.device.algebra import cross, length, times, transpose_times, zero
from tachphys.device.language import Int, func
from tachphys.device.memory import Memory
from tachphys.device.stages import Each, Stages, only
from tachphys.forces.tetrahedra import node_force


@func
def _sum_forces(m: Memory, g: Int) -> None:
    """The carrier has already taken its own acceleration with the whole mass, so that share is left out."""
    group = m.rider_group[g]
    carrier, pad = m.body[group.carrier], m.body[group.pad]
    pull, force, torque = zero(), zero(), zero()
    for k in range(group.first, group.last):
        i = m.rider[k].node
        node = m.node[i]
        own = node_force(m, i, False) + node.mass * (pad.acceleration - pad.mass_damping * node.velocity)
        beyond = own - node.mass * carrier.acceleration
        pull, force = pull + own, force + beyond
        torque += cross(between(m, m.node[carrier.node], node), beyond)
    group.pull, group.force, group.torque = pull, force, torque


@func
def _accelerate(m: Memory, k: Int) -> None:
    carrier, force, torque = m.carrier[k], zero(), zero()
    for g in range(carrier.first_group, carrier.last_group):
        force += m.rider_group[g].force
        torque += m.rider_group[g].torque
    body, dt = m.body[carrier.body], m.world.dt
    node, rotor = m.node[body.node], rotor_of(m, body)
    node.velocity += force * (node.inverse_mass * dt)
    m.node_state[body.node].free = node.velocity
    rotor.momentum += torque * dt
    rotor.spin = times(rotor.inverse_inertia, rotor.momentum)
    rotor.free_spin = rotor.spin


@func
def _carry(m: Memory, g: Int) -> None:
    group = m.rider_group[g]
    carrier, impulse = m.body[group.carrier], zero()
    centre = m.node[carrier.node]
    for k in range(group.first, group.last):
        i = m.rider[k].node
        node, arm = m.node[i], times(carrier.rotation, m.rest[i].anchor)
        velocity, moved = centre.velocity + cross(rotor_of(m, carrier).spin, arm), between(m, node, centre) + arm
        impulse += node.mass * (velocity - node.velocity)
        node.velocity = velocity
        move(m, node, moved, m.body[group.pad])
        note_travel(m, m.node_state[i], moved, length(velocity) * m.world.dt, 0.0)
    react_at_pin(m, group.pad, group.carrier, impulse - group.pull * m.world.dt)


@func
def report_own_motion(m: Memory, k: Int) -> None:
    """Due after the carrier's row of `report` has been filled."""
    carrier = m.carrier[k]
    body, arm = m.body[carrier.body], to_own_centre(m, carrier.body)
    report = m.report[body.node - m.world.grain_end]
    report.offset += arm
    report.velocity += cross(report.spin, arm)
    report.momentum = times(body.rotation, times(carrier.own_inertia, transpose_times(body.rotation, report.spin)))


def accelerate(has: Features) -> Stages:
    """Due after the elements' forces and `rigid.accelerate`."""
    return only(has.carriers, Each(rider_groups, _sum_forces, cost=30), Each(carrier_count, _accelerate, brief=True))


def advance(has: Features) -> Stages:
    """Due after `rigid.advance`."""
    return only(has.carriers, Each(rider_groups, _carry, cost=30))
