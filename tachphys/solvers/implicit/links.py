"""Links in an implicit step: what the rest of the solver needs to know of them.

A link's two unknowns stay those of a rigid body. They are kept to the moves that its mechanism's tree allows, and the
nodes that are pinned to it to those of the link, because the preconditioner gives no other. See `link_stages`.
"""

from tachphys.core.carriers import is_carried
from tachphys.core.tolerances.implicit_joints import IMMOVABLE, LEAST_CONTACT_MOBILITY, LINK_MOBILITY
from tachphys.device.algebra import cross, dot, limited, zero
from tachphys.device.language import Bool, Int, Real, Vec, formula, func, let, ti
from tachphys.device.memory import Memory, Row, column, store
from tachphys.solvers.implicit.common import turn_of

MECHANISM_COST = 60


@formula
def is_link(m: Memory, body: Int) -> Bool:
    return m.body_link[body].link >= 0 if m.has.linked else False


@formula
def unknowns_of(m: Memory, link: Row) -> tuple[Int, Int]:
    """Its move and its turn."""
    body = m.body[link.body]
    return let(body.node), let(turn_of(m, body))


@formula
def island_of(m: Memory, mechanism: Row) -> Row:
    island: Row = m.step_island[m.step_island[m.link[mechanism.first_link].body].root]
    return island


@formula
def read_pair(m: Memory, body: Int, table: str, name: str) -> tuple[Vec, Vec]:
    """A column at a solid's two unknowns."""
    rows, solid = getattr(m, table), m.body[body]
    return let(column(rows[solid.node], name)), let(column(rows[turn_of(m, solid)], name))


@formula
def write_pair(m: Memory, body: Int, table: str, name: str, linear: Vec, angular: Vec) -> None:
    rows, solid, linear, angular = getattr(m, table), m.body[body], let(linear), let(angular)
    store(rows[solid.node], name, linear)
    store(rows[turn_of(m, solid)], name, angular)


@formula
def add_pair(m: Memory, body: Int, table: str, name: str, linear: Vec, angular: Vec) -> None:
    before = read_pair(m, body, table, name)
    write_pair(m, body, table, name, before[0] + linear, before[1] + angular)


@formula
def _usual_mobility(m: Memory, k: Int) -> Real:
    link = m.link[k]
    return 1 / ti.max(m.node[m.body[link.body].node].mass, m.linkage[link.mechanism].apparent_mass)


@func
def felt_inverse_mass(m: Memory, node: Int) -> Real:
    """That of a node for the stiffness of its contacts. A link may weigh nothing, and yet carry its mechanism."""
    inverse = m.node[node].inverse_mass
    if ti.static(m.has.linked):
        k = m.body_link[ti.select(is_carried(m, node), m.node_state[node].pin, m.node_state[node].body)].link
        if k >= 0:
            inverse = LINK_MOBILITY * _usual_mobility(m, k)
    return inverse


@func
def _mobility(m: Memory, contact: Row, a: Int, b: Int) -> Real:
    """Along the normal, with no row holding, for the links a and b; b may be −1. The later one's load climbs."""
    normal, total = contact.normal, 0.0
    force_a, moment_a = normal, cross(contact.lever_a - m.link[a].lever, normal)
    force_b, moment_b = -normal, cross(normal, contact.lever_b - m.link[ti.max(b, 0)].lever)
    while ti.max(a, b) >= 0:
        k = ti.max(a, b)
        link = m.link[k]
        force = ti.select(k == a, force_a, zero()) + ti.select(k == b, force_b, zero())
        moment = ti.select(k == a, moment_a, zero()) + ti.select(k == b, moment_b, zero())
        for back in range(link.last_freedom - link.first_freedom):
            freedom = m.freedom[link.last_freedom - 1 - back]
            mode = (dot(freedom.linear, force) + dot(freedom.angular, moment)) * freedom.scale
            force, moment, total = force - freedom.force * mode, moment - freedom.moment * mode, total + mode * mode
        moment += cross(link.arm, force)
        if k == a:
            a, b, force_a, moment_a = link.parent, ti.select(k == b, -1, b), force, moment
        else:
            b, force_b, moment_b = link.parent, force, moment
    return total


@func
def share_of_mobility(m: Memory, contact: Row) -> Real:
    """For a contact that only links can open, a factor on its inverse mass: 0 if their joints let nothing move it.

    Due while the trees are factored with their masses alone.
    """
    a, b, share = m.body_link[contact.body_a].link, m.body_link[contact.body_b].link, 1.0
    if a >= 0 and (b >= 0 or m.body[contact.body_b].node >= m.world.moving_nodes):
        share = _mobility(m, contact, a, b) / _usual_mobility(m, a)
        is_jointed = m.link[a].joint >= 0 or m.link[ti.max(b, 0)].joint >= 0
        share = ti.select(share < IMMOVABLE and is_jointed, 0.0, limited(share, LEAST_CONTACT_MOBILITY, 1.0))
    return share
