"""The whole of collision detection: bounds, pairs when they are stale, and links for every pair."""

from tachphys.collision.bounds import bound_proxy, overlap
from tachphys.collision.broad import FIND_PAIRS
from tachphys.collision.links import FINISH_LINKS, set_aside
from tachphys.collision.reach import set_reach
from tachphys.collision.solids import touch_solids
from tachphys.device.language import Bool, Int, func, ti
from tachphys.device.memory import Memory
from tachphys.device.stages import Each, Once, Stages
from tachphys.state.tables import BODY_PROXY


@func
def _is_close(m: Memory, p: Int) -> Bool:
    a, b = m.proxy[m.pair[p].a], m.proxy[m.pair[p].b]
    return m.pair[p].b >= m.world.first_plane or overlap(a.low, a.high, b.low, b.high)


@func
def _forget_links(m: Memory, p: Int) -> None:
    m.pair[p].link_count = 0


@func
def _link_solids(m: Memory, p: Int) -> None:
    if m.proxy[m.pair[p].a].kind == BODY_PROXY and _is_close(m, p):
        touch_solids(m, p)


BOUND: Stages = (Once(set_aside), Each("all_nodes", set_reach), Each("proxies", bound_proxy))
FORGET: Stages = (Each("pairs", _forget_links),)
LINK_SOLIDS: Stages = (Each("pairs", _link_solids),)
