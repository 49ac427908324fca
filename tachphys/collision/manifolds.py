"""Fills the contact buffer, and carries each contact's impulse and label over from the buffer before."""

from tachphys.core.friction import pair_friction
from tachphys.core.tables import RIGID, SOFT, UNCOLOURED
from tachphys.device.algebra import HUGE, across, cross, dot, length, square, zero
from tachphys.device.language import Int, Real, Struct, Vec, formula, func, ti
from tachphys.device.memory import Memory, Row, exchange, slot
from tachphys.device.scan import scan
from tachphys.device.stages import Each, Once, Stages


@func
def set_aside(m: Memory) -> None:
    """Make the current constraints the old ones."""
    exchange(m.constraint, m.old_constraint)
    exchange(m.point, m.old_point)
    exchange(m.order, m.old_order)
    m.world.old_constraints = m.world.constraints
    m.world.old_points = m.world.points
    m.world.constraints = 0
    m.world.points = 0
    m.world.stale_contacts = 0
    m.world.contacts_stepped = 0
    m.world.deepest = 0
    m.world.deepest_body = 0


@formula
def _new_constraint(m: Memory, index: Int) -> Struct:
    """With partitions, constraints wait in a table of their own until they are sorted."""
    return (m.definition if m.has.partitions else m.constraint)[index]


@formula
def new_point(m: Memory, index: Int) -> Struct:
    return (m.found_point if m.has.partitions else m.point)[index]


@func
def open_manifold(m: Memory, p: Int, count: Int, nodes: Vec, weights: Vec, feature: Int, noise: Real) -> Int:
    """Add a constraint of `count` points to pair p, and return its first point, or −1 if a buffer is full.

    Side a is the pair's first proxy. `noise` is the rounding error of its gaps.
    """
    index, first = ti.atomic_add(m.world.constraints, 1), ti.atomic_add(m.world.points, count)
    if index >= m.world.constraint_capacity or first + count > m.world.point_capacity:
        first = -1
    else:
        pair, constraint = m.pair[p], _new_constraint(m, index)
        constraint.nodes = nodes
        constraint.weights = weights
        constraint.first = first
        constraint.last = first + count
        constraint.pair = p
        constraint.ordinal = pair.manifolds
        constraint.feature = feature
        constraint.noise = noise
        pair.manifolds += 1
    return first


@func
def set_point(point: Row, normal: Vec, lever_a: Vec, lever_b: Vec, gap: Real, feature: Int) -> None:
    point.normal = normal
    point.lever_a = lever_a
    point.lever_b = lever_b
    point.gap = gap
    point.feature = feature


@func
def _check_room(m: Memory) -> None:
    if m.world.constraints > m.world.constraint_capacity or m.world.points > m.world.point_capacity:
        ti.atomic_max(slot(m.world, "wanted", 1), m.world.constraints)
        ti.atomic_max(slot(m.world, "wanted", 2), m.world.points)
        m.world.halted = 1
        m.world.constraints = 0


@func
def _inherit(m: Memory, constraint: Row, old: Row) -> None:
    """Each old point gives its impulse to the new one with its feature, or else the nearest, so no load is lost."""
    scale = m.body[constraint.body_a].radius
    constraint.torque = old.torque * m.world.step_ratio
    constraint.colour = old.colour
    for j in range(old.first, old.last):
        before = m.old_point[j]
        heir, nearest = constraint.first, HUGE
        for k in range(constraint.first, constraint.last):
            point = m.point[k]
            distance = square(point.lever_a - before.lever_a) + scale * scale * square(point.normal - before.normal)
            if point.feature == before.feature and point.feature >= 0:
                distance /= 4
            if distance < nearest:
                heir, nearest = k, distance
        point = m.point[heir]
        if dot(point.normal, before.normal) > 0.9 and dot(before.impulse, before.normal) > 0:
            point.impulse += before.impulse * m.world.step_ratio
            point.sliding = before.sliding


@formula
def _depth_bits(constraint: Row) -> Int:
    return ti.bit_cast(ti.cast(constraint.depth, ti.f32), ti.i32)


@func
def _done(m: Memory) -> None:
    m.world.step_ratio = 1.0


@func
def _name_deepest(m: Memory, index: Int) -> None:
    if m.world.deepest > 0 and _depth_bits(m.constraint[index]) == m.world.deepest:
        ti.atomic_max(m.world.deepest_body, m.constraint[index].body_a)


@func
def _complete(m: Memory, index: Int) -> None:
    constraint = m.constraint[index]
    pair = m.pair[constraint.pair]
    m.order[pair.first_constraint + constraint.ordinal].constraint = index
    constraint.body_a, constraint.body_b, constraint.partner = m.proxy[pair.a].body, m.proxy[pair.b].body, pair.b
    a, b = m.body[constraint.body_a], m.body[constraint.body_b]
    constraint.turns_a = a.kind >= RIGID
    constraint.turns_b = b.kind >= RIGID
    constraint.friction = pair_friction(m, a, b)
    constraint.restitution = ti.select(a.kind == SOFT or b.kind == SOFT, 0.0, ti.max(a.restitution, b.restitution))
    constraint.rolling = ti.select(a.kind == RIGID, ti.max(a.rolling_friction, b.rolling_friction), 0.0)
    constraint.torque = 0.0
    constraint.colour = UNCOLOURED
    nodes, weights = constraint.nodes, constraint.weights
    inverse_mass, velocity, size = 0.0, -b.belt, HUGE
    for k in ti.static(range(4)):
        node = m.node[nodes[k]]
        inverse_mass += weights[k] * weights[k] * node.inverse_mass
        velocity += weights[k] * node.velocity
        size = ti.min(size, m.node_state[nodes[k]].size)
    constraint.inverse_mass = inverse_mass
    constraint.slop = ti.max(ti.min(1e-4 * size, 1e-5), 2 * constraint.noise)
    depth = 0.0
    for k in range(constraint.first, constraint.last):
        point = m.point[k]
        point.impulse = zero()
        slip = across(velocity + cross(a.spin, point.lever_a) - cross(b.spin, point.lever_b), point.normal)
        # A point about which a body pivots is found anew a little further on, where it only seems to slip.
        point.sliding = length(slip) > m.world.slip_speed + 2 * square(a.spin - b.spin) * a.swing * m.world.dt
        depth = ti.max(depth, -point.gap)
    constraint.depth = depth
    bits = _depth_bits(constraint)
    if bits > m.world.deepest:
        ti.atomic_max(m.world.deepest, bits)
    owner = m.proxy[pair.a]
    for j in range(owner.first_constraint, owner.last_constraint):
        old = m.old_constraint[m.old_order[j].constraint]
        if old.partner == constraint.partner and old.feature == constraint.feature:
            _inherit(m, constraint, old)
            break


@func
def _note_constraints(m: Memory, p: Int) -> None:
    proxy = m.proxy[p]
    first, last = 0, 0
    if proxy.pair_count > 0 and m.world.constraints > 0:
        final = m.pair[proxy.first_pair + proxy.pair_count - 1]
        first, last = m.pair[proxy.first_pair].first_constraint, final.first_constraint + final.manifolds
    proxy.first_constraint = first
    proxy.last_constraint = last


RANK_CONSTRAINTS: Stages = (Once(_check_room), *scan("pair", "pairs", "manifolds", "first_constraint", "scanned"))
FINISH_CONSTRAINTS: Stages = (
    Each("constraints", _complete, cost=10),
    Each("constraints", _name_deepest),
    Each("proxies", _note_constraints, joins=True),
    Once(_done),
)
