"""The broad phase: which proxies (grains, soft faces, whole rigid and fixed bodies) are near each other.

Each proxy goes in one cell of a hashed grid whose cells are about as wide as it is; the width doubles from level to
level. It then looks for partners on its own level and the coarser ones, a bounded number of cells on each, so the cost
is linear however mixed the sizes. Pairs come out sorted, so the order in which threads found them does not matter.
"""

from collections.abc import Callable

from tachphys.collision.bounds import bound_proxy, can_meet, nodes_of, overlap, set_cone
from tachphys.collision.reach import set_reach
from tachphys.device.algebra import largest, limited, vec
from tachphys.device.language import Bool, Int, Real, Ref, Struct, Vec, at, formula, func, let, ti
from tachphys.device.memory import Memory, Row, slot
from tachphys.device.stages import Each, Once, Stages, scan
from tachphys.state.tables import BODY_PROXY, FACE_PROXY, GRAIN_PROXY, GRID_LEVELS

_WIDTH_STEPS = 64


@formula
def _width(m: Memory, level: Int) -> Real:
    return m.world.grid_size * ti.cast(let(1) << level, float)


@formula
def _span(m: Memory) -> int:
    """How many cells wide a proxy may be. Faces overlap many of their neighbours, so finer cells pay for them."""
    return 2 if m.has.faces or m.has.barrier else 1


@formula
def _cell(position: Vec, width: Real) -> Vec:
    return ti.cast(limited(ti.floor(position / width), -1e9, 1e9), int)


@formula
def _bucket(m: Memory, place: Vec) -> Struct:
    """Neighbours along x get neighbouring buckets, which keeps a query within few cache lines."""
    x, y, z, level = (at(place, k) for k in range(4))
    return m.bucket[(x + y * 19349663 + z * 83492791 + level * 73856093) & (m.world.buckets - 1)]


@func
def _begin(m: Memory) -> None:
    m.world.grid_levels = 0
    m.world.pairs = 0
    m.world.stale_pairs = 0
    for level in range(GRID_LEVELS):
        m.level[level].widest = 0


@func
def _empty_bucket(m: Memory, k: Int) -> None:
    m.bucket[k].count = 0


@func
def _place(m: Memory, p: Int) -> None:
    proxy = m.proxy[p]
    proxy.pair_count = 0
    proxy.paired = 0
    room = proxy.room
    proxy.roomy_low = proxy.low - room
    proxy.roomy_high = proxy.high + room
    if proxy.kind == BODY_PROXY:
        track = m.track[m.body[proxy.body].node]
        proxy.allowance = track.reach + room
        track.roamed = 0.0
    if ti.static(m.has.faces):
        if proxy.kind == FACE_PROXY:
            set_cone(m, proxy)
    if p < m.world.first_plane:
        size = largest(proxy.roomy_high - proxy.roomy_low)
        level = 0
        while level < GRID_LEVELS - 1 and _width(m, level) * _span(m) < size:
            level += 1
        cell = _cell(proxy.roomy_low, _width(m, level))
        proxy.place = vec(cell[0], cell[1], cell[2], level)
        if not (m.world.grid_levels >> level) & 1:
            ti.atomic_or(m.world.grid_levels, 1 << level)
        steps = ti.cast(ti.min(size / _width(m, level), _span(m)) * _WIDTH_STEPS, int) + 1
        if steps > m.level[level].widest:
            ti.atomic_max(m.level[level].widest, steps)
        m.occupant[p].ordinal = ti.atomic_add(_bucket(m, proxy.place).count, 1)


@func
def _move_in(m: Memory, p: Int) -> None:
    proxy = m.proxy[p]
    occupant = m.occupant[_bucket(m, proxy.place).first + m.occupant[p].ordinal]
    occupant.proxy = p
    occupant.place = proxy.place
    occupant.low = proxy.roomy_low
    occupant.high = proxy.roomy_high


@func
def _consider(m: Memory, p: Int, q: Int, test: Ref) -> None:
    """The earlier proxy owns the pair. The host sorts them small before large, so that no list is long."""
    a, b = ti.min(p, q), ti.max(p, q)
    if test(m, m.proxy[a], m.proxy[b]):
        index = ti.atomic_add(m.world.pairs, 1)
        if index < m.world.pair_room:
            found = m.found_pair[index]
            found.a = a
            found.b = b
            found.ordinal = ti.atomic_add(m.proxy[a].pair_count, 1)


@func
def _look_around(m: Memory, k: Int, test: Ref) -> None:
    p = m.occupant[k].proxy
    low, high, own = m.occupant[k].low, m.occupant[k].high, m.occupant[k].place[3]
    for level in range(own, GRID_LEVELS):
        if m.world.grid_levels >> level == 0:
            break
        if (m.world.grid_levels >> level) & 1:
            width = _width(m, level)
            first, last = _cell(low - width * m.level[level].widest / _WIDTH_STEPS, width), _cell(high, width)
            last = ti.min(last, first + 2 * _span(m) + 1)  # bounds the loops even if a position is not a number
            if level == own:  # each pair on one level is found by the proxy in the lower layer of cells
                first[2] = m.occupant[k].place[2]
            for z in range(first[2], last[2] + 1):
                for y in range(first[1], last[1] + 1):
                    for x in range(first[0], last[0] + 1):
                        bucket = _bucket(m, vec(x, y, z, level))
                        beyond = ti.select(level == own and z == first[2], k + 1, 0)
                        for j in range(ti.max(bucket.first, beyond), bucket.first + bucket.count):
                            other = m.occupant[j]
                            if overlap(low, high, other.low, other.high):
                                place = other.place
                                if place[0] == x and place[1] == y and place[2] == z and place[3] == level:
                                    _consider(m, p, other.proxy, test)


@func
def _check_room(m: Memory) -> None:
    if m.world.pairs > m.world.pair_room:
        ti.atomic_max(slot(m.world, "wanted", 0), m.world.pairs)
        m.world.halted = 1
        m.world.pairs = 0


@func
def _file_pair(m: Memory, k: Int) -> None:
    found = m.found_pair[k]
    pair = m.pair[m.proxy[found.a].first_pair + found.ordinal]
    pair.a = found.a
    pair.b = found.b
    m.proxy[found.a].paired = 1
    m.proxy[found.b].paired = 1


@func
def _sort_partners(m: Memory, p: Int) -> None:
    """Shell's sort: insertion for the usual short list, and still quick for a long one."""
    first, count = m.proxy[p].first_pair, ti.select(m.world.halted, 0, m.proxy[p].pair_count)
    stride = count
    while stride > 1:
        stride = ti.max(stride // 3, 1)
        for k in range(first + stride, first + count):
            partner, j = m.pair[k].b, k
            while j - stride >= first:
                if m.pair[j - stride].b < partner:
                    break
                m.pair[j].b = m.pair[j - stride].b
                j -= stride
            m.pair[j].b = partner


@func
def _ready_node(m: Memory, i: Int) -> None:
    set_reach(m, i)
    m.track[i].watched = 0


@func
def _watch(m: Memory, p: Int) -> None:
    if m.proxy[p].paired or m.proxy[p].kind == GRAIN_PROXY:  # a grain's box depends on its heading
        nodes = nodes_of(m, m.proxy[p])
        for k in ti.static(range(3)):
            m.track[nodes[k]].watched = 1


def search_pairs(test: Callable[[Memory, Row, Row], Bool]) -> Stages:
    """List the proxies whose boxes (`low` to `high`, plus `room`) overlap, and that pass a further test."""

    @func
    def look_around(m: Memory, k: Int) -> None:
        _look_around(m, k, test)

    @func
    def look_at_planes(m: Memory, p: Int) -> None:
        for q in range(m.world.first_plane, m.world.proxies):
            _consider(m, p, q, test)

    return (
        Once(_begin),
        Each("buckets", _empty_bucket),
        Each("proxies", _place),
        *scan("bucket", "buckets", "count", "first", "scanned"),
        Each("first_plane", _move_in),
        Each("first_plane", look_around),
        Each("first_plane", look_at_planes),
        Once(_check_room),
        *scan("proxy", "proxies", "pair_count", "first_pair", "scanned"),
        Each("pairs", _file_pair),
        Each("proxies", _sort_partners),
    )


FIND_PAIRS: Stages = (
    Each("all_nodes", _ready_node),
    Each("proxies", bound_proxy),
    *search_pairs(can_meet),
    Each("proxies", _watch),
)
