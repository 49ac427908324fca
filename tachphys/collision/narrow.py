"""The whole of collision detection: bounds, pairs when they are stale, and links for every pair."""

from tachphys.collision.bounds import overlap, renew_bounds
from tachphys.collision.faces import is_within_reach, touch_face
from tachphys.collision.grains import touch_grain
from tachphys.collision.links import set_aside
from tachphys.collision.reach import renew_reach
from tachphys.collision.solids import touch_solids
from tachphys.device.language import Bool, Int, formula, func, ti
from tachphys.device.memory import Memory
from tachphys.device.stages import Each, Once, Stages


@func
def _is_close(m: Memory, p: Int) -> Bool:
    a, b = m.proxy[m.pair[p].a], m.proxy[m.pair[p].b]
    return m.pair[p].b >= m.world.first_plane or overlap(a.low, a.high, b.low, b.high)


@formula
def _first_pair(m: Memory, proxy: Int) -> Int:
    """Pairs are in the order of their first proxies: grains, then faces, then solids."""
    return ti.select(proxy < m.world.proxies, ti.min(m.proxy[proxy].first_pair, m.world.pairs), m.world.pairs)


@func
def _grain_pairs(m: Memory) -> Int:
    return _first_pair(m, m.world.first_face)


@func
def _face_pairs(m: Memory) -> Int:
    return _first_pair(m, m.world.first_solid) - _first_pair(m, m.world.first_face)


@func
def _solid_pairs(m: Memory) -> Int:
    return m.world.pairs - _first_pair(m, m.world.first_solid)


@func
def _link_grains(m: Memory, p: Int) -> None:
    m.pair[p].link_count = 0
    if _is_close(m, p):
        touch_grain(m, p)


@func
def _link_faces(m: Memory, k: Int) -> None:
    p = _first_pair(m, m.world.first_face) + k
    m.pair[p].link_count = 0
    if _is_close(m, p) and is_within_reach(m, p):
        touch_face(m, p)


@func
def _link_solids(m: Memory, k: Int) -> None:
    p = _first_pair(m, m.world.first_solid) + k
    m.pair[p].link_count = 0
    if _is_close(m, p):
        touch_solids(m, p)


BOUND: Stages = (Once(set_aside), Each("all_nodes", renew_reach), Each("proxies", renew_bounds))
LINK_GRAINS: Stages = (Each(_grain_pairs, _link_grains),)
LINK_FACES: Stages = (Each(_face_pairs, _link_faces),)
LINK_SOLIDS: Stages = (Each(_solid_pairs, _link_solids),)
