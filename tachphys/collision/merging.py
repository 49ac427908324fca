"""Decides which pairs of parts make one manifold together.

Between two bodies, several manifolds converge far more slowly than one, and bounce one after the other. So the pairs of
their parts are *fellows*, whose points the *leader* collects, unless it matters how the load is split between them.

On a mechanism's link, parts that differ in friction are fellows too. The leader is then the one with the least, and
they are split before that much is needed: see `contact.twist`.
"""

from tachphys.collision.bounds import overlap
from tachphys.collision.colliders import Solid, part_count, ranks_of
from tachphys.core.friction import pair_friction, pair_restitution, pair_rolling_friction
from tachphys.core.tables import FIXED
from tachphys.device.algebra import square
from tachphys.device.language import Bool, Int, Struct, bundle, func, ti
from tachphys.device.memory import Memory, Row

ALONE, MERGED, MERGED_UNEVENLY, FOLLOWING = range(4)
"""The first three are the features of manifolds between solids. A pair that follows a leader has no manifold."""


@func
def is_close(m: Memory, p: Int) -> Bool:
    a, b = m.proxy[m.pair[p].a], m.proxy[m.pair[p].b]
    return (m.pair[p].b >= m.world.first_plane) | overlap(a.low, a.high, b.low, b.high)


@func
def fellowship(m: Memory, p: Int) -> Struct:
    """What pair p's fellows have in common, and the range of all the pairs that its first body owns."""
    a, b = m.proxy[m.pair[p].a], m.proxy[m.pair[p].b]
    collider = m.collider[a.collider]
    final = m.proxy[collider.last_proxy - 1]
    return bundle(
        first=m.proxy[collider.first_proxy].first_pair,
        last=final.first_pair + final.pair_count,
        partner=b.body,
        on_link=m.collider[a.body].is_link | m.collider[b.body].is_link,
        friction=pair_friction(m, a.collider, b.collider),
        restitution=pair_restitution(m, a.collider, b.collider),
        rolling=pair_rolling_friction(m, a.collider, b.collider),
        excess=0.0,
    )


@func
def is_fellow(m: Memory, fellows: Struct, q: Int) -> Bool:
    """Also sets `excess`: how much more friction pair q has."""
    a, b, belongs = m.proxy[m.pair[q].a], m.proxy[m.pair[q].b], False
    if b.body == fellows.partner and is_close(m, q):
        more = pair_friction(m, a.collider, b.collider) - fellows.friction
        fellows.excess = ti.select(more[1] != 0, more[1], more[0])
        belongs = fellows.excess == 0 or fellows.on_link != 0
        belongs = belongs and pair_restitution(m, a.collider, b.collider) == fellows.restitution
        belongs = belongs and pair_rolling_friction(m, a.collider, b.collider) == fellows.rolling
    return belongs


@func
def _is_in_flight(m: Memory, p: Int) -> Bool:
    load = 0.0
    first, last = ranks_of(m, m.pair[p].a)
    for rank in range(first, last):
        old = m.old_constraint[m.old_order[rank].constraint]
        for k in range(old.first, old.last):
            load += square(m.old_point[k].impulse)
    return load == 0


@func
def _is_load_split(m: Memory, p: Int, a: Solid, b: Solid, fellows: Struct) -> Bool:
    """Whether each part must bear its own share: against twist, or for the reactions of fixed supports."""
    is_split = m.node_state[a.node].twisted != 0 or square(a.torque) + square(b.torque) > 0
    is_split = is_split or (b.kind == FIXED and not fellows.on_link)
    if ti.static(not m.has.explicit):  # which takes the impacts of several manifolds one at a time
        if is_split and m.world.bouncy:
            is_split = not _is_in_flight(m, p)
    return is_split


@func
def role_of(m: Memory, p: Int, a: Solid, b: Solid, fellows: Struct, island: Row) -> Int:
    role = ALONE
    if part_count(m, a) * part_count(m, b) > 1:
        if island.crowded or not _is_load_split(m, p, a, b, fellows):
            for q in range(fellows.first, fellows.last):
                if is_fellow(m, fellows, q) and q != p:
                    if fellows.excess < 0 or (fellows.excess == 0 and q < p):
                        role = FOLLOWING
                        break
                    role = ti.max(role, ti.select(fellows.excess > 0, MERGED_UNEVENLY, MERGED))
    return role
