"""Symplectic Euler for the nodes of soft bodies: forces change the velocity, then contact clamps the displacement."""

from collections.abc import Callable

from tachphys.collision.margins import note_travel
from tachphys.constraints.contact.nodes import clamp_node
from tachphys.constraints.reactions import new_tally, pass_on_pins, pass_on_touches, tally_pin
from tachphys.core.positions import move, refresh_fine
from tachphys.core.tables import NOT_PINNED, PINNED_IN_PLACE, Features
from tachphys.device.algebra import dot, times, vec, zero
from tachphys.device.language import Int, Struct, Vec, formula, func, ti
from tachphys.device.memory import Memory
from tachphys.device.stages import Each, Stages, only
from tachphys.forces.tetrahedra import node_force
from tachphys.model.records import FREE


@func
def _place_node(m: Memory, i: Int) -> None:
    """The host may have moved the node, so the integer position that elements read is worked out again."""
    refresh_fine(m, m.node[i], m.body[m.node_state[i].body])


@func
def _free_velocity(m: Memory, i: Int, tally: Struct) -> Vec:
    """v + dt (f / m + g − α v) in m/s, before any contact. A pinned node has the velocity of what it is pinned to."""
    node, node_state, dt = m.node[i], m.node_state[i], m.world.dt
    body, force = m.body[node_state.body], node_force(m, node_state, False)
    acceleration = force * node.inverse_mass + body.acceleration - body.mass_damping * node.velocity
    velocity = node.velocity + acceleration * dt
    if node_state.pin != NOT_PINNED:
        velocity = zero()
        if node_state.pin != PINNED_IN_PLACE:
            base = m.body[node_state.pin]
            velocity = m.node[base.node].velocity + times(base.rotation_rate, m.rest[i].anchor)
        tally_pin(m, tally, i, node.mass * (velocity - node.velocity - acceleration * dt) - force * dt)
    return velocity


@func
def _accelerate_node(m: Memory, i: Int, tally: Struct) -> None:
    """Give the solver the node's free velocity, plus what fixed primitives added to it in the last step.

    The clamp against those primitives acts only after the solve. Without its last reaction, the solver would see a
    resting node as falling, and would push on its other contacts to stop it.
    """
    node, node_state = m.node[i], m.node_state[i]
    velocity = _free_velocity(m, i, tally)
    node_state.incoming = node.velocity
    node_state.free = velocity
    node.velocity = velocity + node_state.held
    node.active = -1


@func
def _advance_node(m: Memory, i: Int, tally: Struct) -> None:
    """Propose the displacement v dt, clamp it against fixed primitives, and move the node."""
    node, node_state, dt = m.node[i], m.node_state[i], m.world.dt
    incoming, velocity, split_move, constrained = node.velocity, zero(), zero(), False
    if ti.static(m.has.faces):
        constrained = m.world.constraints > 0
    if constrained:
        incoming, velocity = node_state.incoming, node_state.free
        if node.active >= 0:
            # The solver has visited this node. The borrowed reaction is taken out, since the clamp gives a new one.
            velocity, split_move = node.velocity - node_state.held, node_state.split_move
            node_state.split_move = 0.0
    else:
        velocity = _free_velocity(m, i, tally)
    moved = velocity * dt
    # The sum of the components bounds the length, and needs no square root.
    travel = dot(ti.abs(moved) + ti.abs(split_move), vec(1.0, 1.0, 1.0)) + m.world.driven_speed * dt
    if node_state.clearance <= travel and node_state.pin == NOT_PINNED:
        moved, split_move = clamp_node(m, i, incoming, moved, split_move, tally)
        held = zero()
        if node_state.label != FREE:
            held = moved / dt - velocity
            velocity = moved / dt
        node_state.held = held
    clearance = node_state.clearance
    move(m, node, moved + split_move, m.body[node_state.body])
    node_state.clearance = clearance - travel
    node.velocity = velocity
    if ti.static(m.has.faces):
        note_travel(m, node_state, moved + split_move, travel, 0.0)


@formula
def _run_length(m: Memory) -> int:
    return 1 if m.has.lanes == 1 else 32


def _in_runs(work: Callable[[Memory, Int, Struct], None], cost: int) -> Each:
    """On the CPU a thread takes a run of nodes, and passes their reactions on together."""

    @func
    def runs(m: Memory) -> Int:
        return (m.world.soft_nodes + _run_length(m) - 1) // _run_length(m)

    @func
    def in_run(m: Memory, run: Int) -> None:
        tally = new_tally()
        for i in range(run * _run_length(m), ti.min((run + 1) * _run_length(m), m.world.soft_nodes)):
            work(m, i, tally)
        if ti.static(work != _accelerate_node):
            pass_on_touches(m, tally)
        pass_on_pins(m, tally)

    return Each(runs, in_run, cost=cost)


def begin_frame(has: Features) -> Stages:
    return only(has.soft, Each("soft_nodes", _place_node))


def accelerate(has: Features) -> Stages:
    """Without constraints, `advance` does this in the same loop."""
    return only(has.faces, _in_runs(_accelerate_node, cost=6))


def advance(has: Features) -> Stages:
    """Ends with the clamp against fixed primitives, so that no node is left inside one."""
    return only(has.soft, _in_runs(_advance_node, cost=8))
