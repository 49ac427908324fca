"""The narrow phase's output: a manifold for each set of points between the same nodes, appended to `definition`.

Threads append in any order. A manifold's *rank* follows from its pair, and is what any order of solving is made from.
"""

from tachphys.core.tables import CONTACT
from tachphys.device.algebra import HUGE
from tachphys.device.language import Int, Real, Struct, Vec, formula, func, ti
from tachphys.device.memory import Memory, Row, slot
from tachphys.device.scan import scan
from tachphys.device.stages import Once, Stages


@formula
def new_point(m: Memory, index: Int) -> Struct:
    """With partitions, points wait in a table of their own until they are sorted."""
    return (m.found_point if m.has.partitions else m.point)[index]


@func
def open_manifold(m: Memory, p: Int, count: Int, nodes: Vec, weights: Vec, feature: Int, noise: Real) -> Int:
    """Add a manifold of `count` points to pair p, and return its row of `definition`, or −1 if a buffer is full.

    Side a is the pair's first proxy. `noise` is the rounding error of its gaps.
    """
    if ti.static(m.has.compact):  # the point has the manifold's row, and `points` counts the rows of `wall`
        count = ti.cast(nodes[1] >= m.world.moving_nodes, int)
    index, first = ti.atomic_add(m.world.constraints, 1), ti.atomic_add(m.world.points, count)
    if index >= m.world.constraint_capacity or first + count > m.world.point_capacity:
        index = -1
    else:
        pair, manifold = m.pair[p], m.definition[index]
        if ti.static(m.has.compact):
            manifold.wall = first * count
            if ti.static(not m.has.partitions):
                m.constraint[index].wall = first * count
        manifold.kind, manifold.source, manifold.ordinal, manifold.feature = CONTACT, p, pair.manifolds, feature
        manifold.body_a, manifold.body_b = m.proxy[pair.a].body, m.proxy[pair.b].body
        manifold.nodes, manifold.weights, manifold.noise = nodes, weights, noise
        manifold.first, manifold.last, manifold.most_depth = first, first + count, HUGE
        pair.manifolds += 1
    return index


@func
def set_point(point: Row, normal: Vec, lever_a: Vec, lever_b: Vec, gap: Real, feature: Int) -> None:
    point.normal = normal
    point.lever_a = lever_a
    point.lever_b = lever_b
    point.gap = gap
    point.feature = feature
    point.area = 0.0


@func
def _check_capacity(m: Memory) -> None:
    if m.world.constraints > m.world.constraint_capacity or m.world.points > m.world.point_capacity:
        ti.atomic_max(slot(m.world, "wanted", 1), m.world.constraints)
        ti.atomic_max(slot(m.world, "wanted", 2), m.world.points)
        m.world.halted = 1
        m.world.constraints = 0


@func
def rank_of(m: Memory, index: Int) -> Int:
    """Of a row of `definition`. Constraints that last keep their places, ahead of all contacts."""
    definition, rank = m.definition[index], index
    if definition.kind == CONTACT:
        rank = m.world.lasting + m.pair[definition.source].first_constraint + definition.ordinal
    return rank


@func
def note_ranks(m: Memory, p: Int) -> None:
    """Keep where a proxy's manifolds are, so that the next ones can find them when the pairs have changed."""
    proxy = m.proxy[p]
    first, last = 0, 0
    if proxy.pair_count > 0 and m.world.constraints > 0:
        first, last = m.pair[proxy.first_pair].first_constraint, m.world.constraints - m.world.lasting
        if proxy.first_pair + proxy.pair_count < m.world.pairs:
            last = m.pair[proxy.first_pair + proxy.pair_count].first_constraint
    proxy.first_constraint = m.world.lasting + first
    proxy.last_constraint = m.world.lasting + last


RANK_MANIFOLDS: Stages = (Once(_check_capacity), *scan("pair", "pairs", "manifolds", "first_constraint", "scanned"))
