"""The contact solve of one step: impacts, warm start, sweeps until nothing changes, and the easing of overlap.

A sweep only visits links next to a node that the sweep before stirred, so settled parts of a scene cost almost nothing
while the rest converges. Nothing is put to sleep: every link is solved at least once in every step.
"""

from collections.abc import Callable

from tachphys.contact.relax import ease_apart, finish, note_shifts, prepare, relax, warm_start
from tachphys.contact.restitution import bounce, give_back
from tachphys.device.algebra import limited
from tachphys.device.language import Bool, Int, func, ti
from tachphys.device.memory import Memory
from tachphys.device.stages import Each, Once, Repeat, Stages, While
from tachphys.state.tables import COLOURS, Features

_POINT_VISITS, _SWEEPS = 1.2e7, 3400
"""A simulated second may take this many of either. Short steps need few sweeps, as each starts from the last."""
_FEWEST_SWEEPS, _MOST_SWEEPS, _SAVINGS = 14, 4000, 800
_LONGEST_CHAIN = 128
"""In links. More are taken to be a pile, whose chains are short."""
_IMPACT_SWEEPS = 64
_EASING_SWEEPS = 4

LinkWork = Callable[[Memory, Int], None]


@func
def _threads_in_batch(m: Memory) -> Int:
    count = m.batch[m.world.batch].count
    return ti.select(m.world.batch == COLOURS, ti.min(count, 1), count)


@func
def _next_batch(m: Memory) -> None:
    m.world.batch = (m.world.batch + 1) % m.world.batches


@func
def _phases(m: Memory) -> Int:
    """Even slabs, odd slabs, and the links that fit none."""
    return 2 + ti.cast(m.slab[m.world.slabs].first < m.world.links, int)


@func
def _slabs_in_phase(m: Memory) -> Int:
    return ti.select(m.world.batch < 2, m.world.slabs >> 1, 1)


@func
def _next_phase(m: Memory) -> None:
    m.world.batch = (m.world.batch + 1) % _phases(m)


def _sweep(work: LinkWork, has: Features) -> Stages:
    """`work` on every link, in an order that never has two threads at one node."""

    @func
    def in_order(m: Memory, rank: Int) -> None:
        work(m, m.order[rank].link)

    @func
    def in_batch(m: Memory, thread: Int) -> None:
        batch = m.batch[m.world.batch]
        for seat in range(thread, ti.select(m.world.batch == COLOURS, batch.count, thread + 1)):
            work(m, m.batched[batch.first + seat].link)

    @func
    def in_slab(m: Memory, k: Int) -> None:
        slab = m.slab[ti.select(m.world.batch < 2, 2 * k + m.world.batch, m.world.slabs)]
        for index in range(slab.first, slab.last):
            work(m, index)

    if has.slabs:
        return (Repeat(_phases, (Each(_slabs_in_phase, in_slab), Once(_next_phase))),)
    if has.coloured:
        return (Repeat("batches", (Each(_threads_in_batch, in_batch), Once(_next_batch))),)
    return (Each("links", in_order),)


@func
def _goes_on(m: Memory) -> Bool:
    return m.world.unsettled != 0 and m.world.sweep < m.world.last_sweep


@func
def _next_sweep(m: Memory) -> None:
    m.world.sweep += 1
    m.world.unsettled = 0


@func
def _usual_sweeps(m: Memory) -> Int:
    """Few points can afford the many sweeps that a heavy body on a light one needs."""
    afforded = ti.max(_POINT_VISITS / ti.max(m.world.points, 1), _SWEEPS) * m.world.dt
    if ti.static(m.has.solid_pairs):
        # A long chain of bodies at rest, such as an arch, sways and falls without sweeps as the square of its length.
        if m.world.links <= _LONGEST_CHAIN and m.world.fastest * m.world.dt < 1e-3 * m.world.grid_size:
            afforded = ti.max(afforded, m.world.links * m.world.links / 2)
    return ti.cast(limited(afforded, _FEWEST_SWEEPS, _MOST_SWEEPS), int)


@func
def _sweep_limit(m: Memory) -> Int:
    """Unless the scene sets one. Easy steps save sweeps up for a hard one, such as the first of a tall stack."""
    return ti.select(m.world.sweep_limit > 0, m.world.sweep_limit, _usual_sweeps(m) + (_SAVINGS - m.world.owed) // 2)


def _until_settled(work: LinkWork, has: Features, limit: int = 0) -> Stages:
    @func
    def begin(m: Memory) -> None:
        m.world.first_sweep = m.world.sweep + 1
        m.world.last_sweep = m.world.sweep + ti.select(limit > 0, limit, _sweep_limit(m))
        m.world.unsettled = 1

    return Once(begin), While(_goes_on, (Once(_next_sweep), *_sweep(work, has)))


@func
def _begin_step(m: Memory) -> None:
    m.world.sweep = 0
    m.world.overlapping = 0
    m.world.rebounding = 0
    m.world.last_rough_sweep = -1
    # What a sweep leaves undone, the next step's warm start takes up. Large scenes lean on that more.
    m.world.leniency = ti.select(m.world.relative_tolerance > 0, limited(m.world.points / 16, 1.0, 10.0), 1.0)


@func
def _close_account(m: Memory) -> None:
    m.world.unconverged += m.world.unsettled != 0 and m.world.last_rough_sweep == m.world.sweep
    m.world.owed = limited(m.world.owed + m.world.sweep - m.world.first_sweep + 1 - _usual_sweeps(m), 0, _SAVINGS)


@func
def _any_shifts(m: Memory) -> Bool:
    return m.world.overlapping != 0 or m.world.bouncy != 0


@func
def _halves(m: Memory) -> Int:
    return 1 + m.world.rebounding


@func
def _end_rebound(m: Memory) -> None:
    m.world.rebounding = 0


def bounce_links(has: Features) -> Stages:
    """The impacts alone, for a step that another solver takes."""
    return Once(_begin_step), Each("links", prepare), *_until_settled(bounce, has, _IMPACT_SWEEPS)


def solve_links(has: Features) -> Stages:
    bounces = has.solids or has.grains
    impacts = (Repeat("bouncy", _until_settled(bounce, has, _IMPACT_SWEEPS)),) if bounces else ()
    settle = (*_until_settled(relax, has), Once(_close_account))
    rebound = Repeat("rebounding", (*_sweep(give_back, has), Once(_end_rebound)))
    return (
        Once(_begin_step),
        Each("links", prepare),
        *impacts,
        *_sweep(warm_start, has),
        *((Repeat(_halves, (*settle, rebound)),) if bounces else settle),
        Each("links", finish),
        Repeat("overlapping", _until_settled(ease_apart, has, _EASING_SWEEPS)),
        Repeat(_any_shifts, (Each("links", note_shifts),)),
    )
