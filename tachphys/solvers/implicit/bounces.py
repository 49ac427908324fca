"""Restitution of rigid bodies and grains: the same impacts as in explicit steps, taken before the minimisation."""

from tachphys.core.friction import pair_friction
from tachphys.core.implicit_tables import STATIC
from tachphys.core.tables import RIGID, Features
from tachphys.device.algebra import times, vec, zero
from tachphys.device.language import Bool, Int, func, ti
from tachphys.device.memory import Memory
from tachphys.device.stages import Each, Once, Repeat, Section, Stages, only
from tachphys.solvers.gauss_seidel.solve import bounce_links
from tachphys.solvers.implicit.common import turn_of
from tachphys.solvers.implicit.inertia import in_world


@func
def _link_contacts(m: Memory) -> None:
    """Under the barrier there are no links, so each run of contacts between the same two solids is made one."""
    links, points, distance = 0, 0, m.clock[0].distance
    for c in range(m.solver[0].contacts):
        contact, last = m.contact[c], m.link[ti.max(links - 1, 0)]
        a, b = m.body[contact.body_a], m.body[contact.body_b]
        if ti.min(a.kind, b.kind) >= RIGID and ti.max(a.restitution, b.restitution) > 0 and contact.gap < 2 * distance:
            if links == 0 or last.body_a != contact.body_a or last.body_b != contact.body_b:
                link = m.link[links]
                link.nodes, link.weights = ti.Vector([a.node, b.node, a.node, a.node]), vec(1.0, -1.0, 0.0, 0.0)
                link.body_a, link.body_b, link.turns_a, link.turns_b = contact.body_a, contact.body_b, 1, 1
                link.friction, link.restitution = pair_friction(m, a, b), ti.max(a.restitution, b.restitution)
                link.give = m.node[a.node].inverse_mass + m.node[b.node].inverse_mass
                link.first, link.slop, link.hover, link.rolling = points, distance / 2, 0.0, 0.0
                m.order[links].link = links
                links += 1
            point = m.point[points]
            point.normal, point.lever_a, point.lever_b = contact.normal, contact.lever_a, contact.lever_b
            point.gap, point.impulse, point.sliding = contact.first_gap - distance, zero(), 1
            points += 1
            m.link[links - 1].last = points
    m.world.links, m.world.points = links, points


@func
def _start_again(m: Memory) -> None:
    """With the new velocities, if anything bounced."""
    if m.world.stale_links:
        m.solver[0].solving, m.solver[0].abandoned, m.world.stale_links = 0, 1, 0
        m.clock[0].attempts += 1


@func
def _ready(m: Memory, i: Int) -> None:
    """Bounces are found from the velocities that the step would end with."""
    node, track = m.node[i], m.track[i]
    node.stirred = -1
    if i >= m.world.soft_nodes:
        node.velocity += m.body[track.body].acceleration * m.world.dt
        track.incoming = node.velocity


@func
def _take(m: Memory, i: Int) -> None:
    node, track, unknown = m.node[i], m.track[i], m.unknown[i]
    body = m.body[track.body]
    if i >= m.world.soft_nodes:
        unknown.velocity += node.velocity - track.incoming
        unknown.shift, track.shift = track.shift, zero()
        node.velocity = unknown.velocity
        if body.kind == RIGID and node.stirred >= 0:
            turn = m.unknown[turn_of(m, body)]
            turn.velocity = times(in_world(body, body.rotation, 1 / body.inverse_moments), body.spin)
            turn.shift, body.turn = body.turn, zero()


@func
def _is_due(m: Memory) -> Bool:
    clock = m.clock[0]
    anything = m.solver[0].contacts if ti.static(m.has.barrier) else m.world.links
    return m.world.bouncy and anything > 0 and (clock.attempts | m.solver[0].rounds) == 0 and clock.rule != STATIC


def bounces(has: Features) -> Stages:
    """They need links; or under the barrier, the contacts that the first guess ran into."""
    stages = (Each("moving_nodes", _ready), *bounce_links(has), Each("moving_nodes", _take))
    if has.barrier:
        stages = (Once(_link_contacts), *stages, Once(_start_again))
    return only(has.solids or has.grains, Repeat(_is_due, (Section(stages, rare=True),)))
