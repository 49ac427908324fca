"""Restitution of rigid bodies and grains: the same impacts as in explicit steps, taken before the minimisation."""

from tachphys.constraints.reactions import accumulate, collect
from tachphys.constraints.sides import set_sides
from tachphys.core.carriers import is_carrier
from tachphys.core.friction import pair_friction, pair_restitution
from tachphys.core.implicit_tables import STATIC
from tachphys.core.rotors import rotor_of
from tachphys.core.tables import RIGID, Features
from tachphys.core.tolerances.implicit_contact import BOUNCE_SLOP, NEAR_DISTANCES
from tachphys.device.algebra import times, vec, zero
from tachphys.device.language import Bool, Int, func, ti
from tachphys.device.memory import Memory
from tachphys.device.stages import Each, Once, Repeat, Section, Stages, only
from tachphys.solvers.gauss_seidel.solve import bounce_constraints
from tachphys.solvers.implicit.common import turn_of, turn_of_grain
from tachphys.solvers.implicit.inertia import in_world
from tachphys.solvers.implicit.rolling import is_rolling_row


@func
def _make_constraints(m: Memory) -> None:
    """Under the barrier there are no constraints, so each run of contacts between the same two solids is made one."""
    constraints, points = 0, 0
    for c in range(m.solver[0].contacts):
        contact, last = m.contact[c], m.constraint[ti.max(constraints - 1, 0)]
        a, b = m.body[contact.body_a], m.body[contact.body_b]
        first, second = m.proxy[contact.proxies[0]].collider, m.proxy[contact.proxies[1]].collider
        friction, restitution = pair_friction(m, first, second), pair_restitution(m, first, second)
        bouncy = ti.min(a.kind, b.kind) >= RIGID and restitution > 0
        if bouncy and contact.gap < NEAR_DISTANCES * contact.distance and not is_rolling_row(m, contact):
            is_new = constraints == 0 or last.body_a != contact.body_a or last.body_b != contact.body_b
            if ti.static(m.has.parts):
                is_new = is_new or last.restitution != restitution or last.friction[1] != friction[1]
            if is_new:
                constraint = m.constraint[constraints]
                nodes, weights = vec(a.node, b.node, a.node, a.node), vec(1.0, -1.0, 0.0, 0.0)
                set_sides(m, constraint, contact.body_a, contact.body_b, nodes, weights, 0.0)
                constraint.friction, constraint.restitution = friction, restitution
                constraint.first, constraint.slop, constraint.rolling = points, contact.distance * BOUNCE_SLOP, 0.0
                constraint.patch_owner, constraint.rim_velocity = -1, 0.0
                m.order[constraints].constraint = constraints
                constraints += 1
            point = m.point[points]
            point.normal, point.lever_a, point.lever_b = contact.normal, contact.lever_a, contact.lever_b
            point.gap, point.impulse, point.sliding = contact.first_gap - contact.distance, zero(), 1
            points += 1
            m.constraint[constraints - 1].last = points
    m.world.constraints, m.world.points = constraints, points


@func
def _start_again(m: Memory) -> None:
    """If anything bounced, the step starts again with the new velocities."""
    if m.world.stale_contacts:
        m.solver[0].solving, m.solver[0].abandoned, m.world.stale_contacts = 0, 1, 0
        m.clock[0].attempts += 1


@func
def _ready(m: Memory, i: Int) -> None:
    """Bounces are found from the velocities that the step would end with."""
    node, node_state = m.node[i], m.node_state[i]
    node.active = -1
    if i >= m.world.soft_nodes:
        node.velocity += m.body[node_state.body].acceleration * m.world.dt
        node_state.incoming = node.velocity


@func
def _take(m: Memory, i: Int) -> None:
    node, node_state, unknown = m.node[i], m.node_state[i], m.unknown[i]
    body = m.body[node_state.body]
    if i >= m.world.soft_nodes:
        unknown.velocity += node.velocity - node_state.incoming
        unknown.split_move, node_state.split_move = node_state.split_move, zero()
        node.velocity = unknown.velocity
        if ti.static(m.has.spinning):
            if node.inverse_inertia > 0 and node.active >= 0:
                m.unknown[turn_of_grain(m, i)].velocity = node.spin / node.inverse_inertia
        if body.kind == RIGID and node.active >= 0:
            turn = m.unknown[turn_of(m, body)]
            momentum = times(in_world(body, body.rotation, 1 / body.inverse_moments), rotor_of(m, body).spin)
            if not is_carrier(m, node_state.body):
                accumulate(m.reaction[node_state.body], "moment", momentum - turn.velocity)
            turn.velocity = momentum
            turn.split_move, rotor_of(m, body).split_turn = rotor_of(m, body).split_turn, zero()


@func
def _collect(m: Memory, k: Int) -> None:
    collect(m, k, 0.0, 0.0, False)


@func
def _is_due(m: Memory) -> Bool:
    clock = m.clock[0]
    anything = m.solver[0].contacts if ti.static(m.has.barrier) else m.world.constraints
    return m.world.bouncy and anything > 0 and (clock.attempts | m.solver[0].rounds) == 0 and clock.rule != STATIC


def bounces(has: Features) -> Stages:
    """Bounces use the constraints, or under the barrier the contacts that the first guess ran into."""
    stages = (Each("moving_nodes", _ready), *bounce_constraints(has), Each("moving_nodes", _take))
    stages = (*stages, Each("accounts", _collect, brief=True, joins=True))
    if has.barrier:
        stages = (Once(_make_constraints), *stages, Once(_start_again))
    return only(has.solids or has.grains, Repeat(_is_due, (Section(stages, rare=True),)))
