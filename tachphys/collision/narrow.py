"""The narrow phase's loops: quick tests first, and then the manifolds of each pair that passes them."""

from collections.abc import Callable

from tachphys.collision.bounds import renew_bounds
from tachphys.collision.grains import are_grains_near, touch_grain
from tachphys.collision.margins import renew_margin
from tachphys.collision.merging import is_close
from tachphys.collision.solids import touch_solids
from tachphys.collision.spheres import may_spheres_meet, touch_spheres
from tachphys.core.tables import BODY_PROXY, GRAIN_PROXY
from tachphys.device.algebra import vec
from tachphys.device.language import Bool, Int, formula, func, ti
from tachphys.device.memory import Memory
from tachphys.device.stages import Each, Stages

_RUN = 64


@formula
def _first_pair(m: Memory, proxy: Int) -> Int:
    """Pairs are in the order of their first proxies: grains, then faces, then solids."""
    return ti.select(proxy < m.world.proxies, ti.min(m.proxy[proxy].first_pair, m.world.pairs), m.world.pairs)


@formula
def _pairs_of(m: Memory, kind: int) -> tuple[Int, Int]:
    starts = [0, _first_pair(m, m.world.first_face), _first_pair(m, m.world.first_solid), m.world.pairs]
    return starts[kind], starts[kind + 1]


@formula
def _run_length(m: Memory, kind: int) -> int:
    """Pairs of solids take long, so threads share them in short runs."""
    return 1 if m.has.lanes == 1 else _RUN // 8 if kind == BODY_PROXY else _RUN


def _collide(
    kind: int, tests: tuple[Callable[[Memory, Int], Bool], ...], touch: Callable[[Memory, Int], None], cost: int
) -> Each:
    """Most pairs fail a test, at random. On the CPU a thread sieves a run of them with no branch to mispredict."""

    @func
    def runs(m: Memory) -> Int:
        first, last = _pairs_of(m, kind)
        return (last - first + _run_length(m, kind) - 1) // _run_length(m, kind)

    @func
    def collide_run(m: Memory, run: Int) -> None:
        first, last = _pairs_of(m, kind)
        start = first + run * _run_length(m, kind)
        count, left = ti.min(last - start, _run_length(m, kind)), vec(*[0] * ti.static(_run_length(m, kind)))
        for k in range(count):
            m.pair[start + k].manifolds = 0
            left[k] = start + k
        for test in ti.static(tests):
            kept = 0
            for k in range(count):
                left[kept] = left[k]
                kept += test(m, left[k])
            count = kept
        for k in range(count):
            touch(m, left[k])

    return Each(runs, collide_run, cost=cost)


RENEW_MARGINS, RENEW_BOUNDS = Each("all_nodes", renew_margin), Each("proxies", renew_bounds, cost=2)
COLLIDE_GRAINS: Stages = (_collide(GRAIN_PROXY, (is_close, are_grains_near), touch_grain, cost=6),)
COLLIDE_SPHERES: Stages = (_collide(GRAIN_PROXY, (may_spheres_meet,), touch_spheres, cost=6),)
COLLIDE_SOLIDS: Stages = (_collide(BODY_PROXY, (is_close,), touch_solids, cost=80),)
