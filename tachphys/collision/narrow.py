"""The whole of collision detection: bounds, pairs when they are stale, and links for every pair."""

from tachphys.collision.bounds import overlap, renew_bounds
from tachphys.collision.faces import is_within_reach, touch_face
from tachphys.collision.grains import touch_grain
from tachphys.collision.links import set_aside
from tachphys.collision.reach import renew_reach
from tachphys.collision.solids import touch_solids
from tachphys.device.language import Bool, Int, func
from tachphys.device.memory import Memory
from tachphys.device.stages import Each, Once, Stages
from tachphys.state.tables import BODY_PROXY, FACE_PROXY, GRAIN_PROXY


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


@func
def _link_grains(m: Memory, p: Int) -> None:
    if m.proxy[m.pair[p].a].kind == GRAIN_PROXY and _is_close(m, p):
        touch_grain(m, p)


@func
def _link_faces(m: Memory, p: Int) -> None:
    if m.proxy[m.pair[p].a].kind == FACE_PROXY and _is_close(m, p) and is_within_reach(m, p):
        touch_face(m, p)


BOUND: Stages = (Once(set_aside), Each("all_nodes", renew_reach), Each("proxies", renew_bounds))
FORGET: Stages = (Each("pairs", _forget_links),)
LINK_SOLIDS: Stages = (Each("pairs", _link_solids),)
LINK_GRAINS: Stages = (Each("pairs", _link_grains),)
LINK_FACES: Stages = (Each("pairs", _link_faces),)
