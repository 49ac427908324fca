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
    """Make the current links the old ones."""
    exchange(m.link, m.old_link)
    exchange(m.point, m.old_point)
    exchange(m.order, m.old_order)
    m.world.old_links = m.world.links
    m.world.old_points = m.world.points
    m.world.links = 0
    m.world.points = 0
    m.world.stale_links = 0
    m.world.links_stepped = 0
    m.world.deepest = 0
    m.world.deepest_body = 0


@formula
def _new_link(m: Memory, index: Int) -> Struct:
    """With slabs, links wait in a table of their own until they are sorted."""
    return (m.found_link if m.has.slabs else m.link)[index]


@formula
def new_point(m: Memory, index: Int) -> Struct:
    return (m.found_point if m.has.slabs else m.point)[index]


@func
def open_link(m: Memory, p: Int, count: Int, nodes: Vec, weights: Vec, feature: Int, noise: Real) -> Int:
    """Add a link of `count` points to pair p, and return its first point, or −1 if a buffer is full.

    Side a is the pair's first proxy. `noise` is the rounding error of its gaps.
    """
    index, first = ti.atomic_add(m.world.links, 1), ti.atomic_add(m.world.points, count)
    if index >= m.world.link_room or first + count > m.world.point_room:
        first = -1
    else:
        pair, link = m.pair[p], _new_link(m, index)
        link.nodes = nodes
        link.weights = weights
        link.first = first
        link.last = first + count
        link.pair = p
        link.ordinal = pair.link_count
        link.feature = feature
        link.hover = noise
        pair.link_count += 1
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
    if m.world.links > m.world.link_room or m.world.points > m.world.point_room:
        ti.atomic_max(slot(m.world, "wanted", 1), m.world.links)
        ti.atomic_max(slot(m.world, "wanted", 2), m.world.points)
        m.world.halted = 1
        m.world.links = 0


@func
def _inherit(m: Memory, link: Row, old: Row) -> None:
    """Each old point hands on to the new one with its id, or else to the nearest, so the link's total load is kept."""
    scale = m.body[link.body_a].radius
    link.torque = old.torque * m.world.step_ratio
    link.colour = old.colour
    for j in range(old.first, old.last):
        before = m.old_point[j]
        heir, nearest = link.first, HUGE
        for k in range(link.first, link.last):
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
def _depth_bits(link: Row) -> Int:
    return ti.bit_cast(ti.cast(link.depth, ti.f32), ti.i32)


@func
def _done(m: Memory) -> None:
    m.world.step_ratio = 1.0


@func
def _name_deepest(m: Memory, index: Int) -> None:
    if m.world.deepest > 0 and _depth_bits(m.link[index]) == m.world.deepest:
        ti.atomic_max(m.world.deepest_body, m.link[index].body_a)


@func
def _complete(m: Memory, index: Int) -> None:
    link = m.link[index]
    pair = m.pair[link.pair]
    m.order[pair.first_link + link.ordinal].link = index
    link.body_a, link.body_b, link.partner = m.proxy[pair.a].body, m.proxy[pair.b].body, pair.b
    a, b = m.body[link.body_a], m.body[link.body_b]
    link.turns_a = a.kind >= RIGID
    link.turns_b = b.kind >= RIGID
    link.friction = pair_friction(m, a, b)
    link.restitution = ti.select(a.kind == SOFT or b.kind == SOFT, 0.0, ti.max(a.restitution, b.restitution))
    link.rolling = ti.select(a.kind == RIGID, ti.max(a.rolling_friction, b.rolling_friction), 0.0)
    link.torque = 0.0
    link.colour = UNCOLOURED
    nodes, weights = link.nodes, link.weights
    give, velocity, size = 0.0, -b.belt, HUGE
    for k in ti.static(range(4)):
        node = m.node[nodes[k]]
        give += weights[k] * weights[k] * node.inverse_mass
        velocity += weights[k] * node.velocity
        size = ti.min(size, m.track[nodes[k]].size)
    link.give = give
    link.slop = ti.max(ti.min(1e-4 * size, 1e-5), 2 * link.hover)
    depth = 0.0
    for k in range(link.first, link.last):
        point = m.point[k]
        point.impulse = zero()
        slip = across(velocity + cross(a.spin, point.lever_a) - cross(b.spin, point.lever_b), point.normal)
        # A point about which a body pivots is found anew a little further on, where it only seems to slip.
        point.sliding = length(slip) > m.world.slip_speed + 2 * square(a.spin - b.spin) * a.swing * m.world.dt
        depth = ti.max(depth, -point.gap)
    link.depth = depth
    bits = _depth_bits(link)
    if bits > m.world.deepest:
        ti.atomic_max(m.world.deepest, bits)
    owner = m.proxy[pair.a]
    for j in range(owner.first_link, owner.last_link):
        old = m.old_link[m.old_order[j].link]
        if old.partner == link.partner and old.feature == link.feature:
            _inherit(m, link, old)
            break


@func
def _note_links(m: Memory, p: Int) -> None:
    proxy = m.proxy[p]
    first, last = 0, 0
    if proxy.pair_count > 0 and m.world.links > 0:
        final = m.pair[proxy.first_pair + proxy.pair_count - 1]
        first, last = m.pair[proxy.first_pair].first_link, final.first_link + final.link_count
    proxy.first_link = first
    proxy.last_link = last


RANK_LINKS: Stages = (Once(_check_room), *scan("pair", "pairs", "link_count", "first_link", "scanned"))
FINISH_LINKS: Stages = (
    Each("links", _complete, cost=10),
    Each("links", _name_deepest),
    Each("proxies", _note_links, joins=True),
    Once(_done),
)
