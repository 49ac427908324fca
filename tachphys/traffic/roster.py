"""The roster lists the grains that are present or due, so that an explicit step spends nothing on the others."""

from collections.abc import Callable
from dataclasses import replace

from tachphys.bodies.rigid import solid_movers
from tachphys.core.tables import Features
from tachphys.core.traffic_tables import BLOCKED, ROSTER_BLOCK, has_roster, listed_among, listed_item
from tachphys.device.language import Int, formula, func, ti
from tachphys.device.memory import Memory
from tachphys.device.scan import scan
from tachphys.device.stages import Count, Each, Once, Repeat, Section, Stage, Stages, While, only

_BEFORE_THE_GRAINS: dict[Count, Count] = {
    **dict.fromkeys(("all_nodes", "moving_nodes"), "soft_nodes"),
    **dict.fromkeys(("proxies", "first_plane", solid_movers), lambda m: 0),
    "movers": "bodies",
}
"""By the count of a loop that has an item for each grain: how many items come before those."""


@formula
def _grains(m: Memory) -> Int:
    return m.world.grain_end - m.world.soft_nodes


@func
def note_change(m: Memory, node: Int) -> None:
    """A grain has joined the roster or left it. It has no pairs, and those of the rest are to be found again."""
    m.world.stale_contacts, m.world.stale_pairs = ti.static(int(m.has.constraints)), 1
    if ti.static(has_roster(m.has)):
        if node < m.world.grain_end:
            grain = node - m.world.soft_nodes
            m.proxy[grain].pair_count = 0
            if ti.static(not m.has.spheres):
                m.island[m.world.bodies + grain].constraints = 0
            m.roster_block[grain // ROSTER_BLOCK].changed, m.world.roster_changed = 1, 1


@func
def _doubt_block(m: Memory, k: Int) -> None:
    m.roster_block[k].changed = 1


@func
def _count_block(m: Memory, k: Int) -> None:
    block = m.roster_block[k]
    if block.changed:
        count = 0
        for grain in range(k * ROSTER_BLOCK, ti.min((k + 1) * ROSTER_BLOCK, _grains(m))):
            count += m.presence[m.world.soft_nodes + grain].status <= BLOCKED
        block.changed, block.count = 0, count


@func
def _list_block(m: Memory, k: Int) -> None:
    row = m.roster_block[k].first
    if m.roster_block[k].count > 0:
        for grain in range(k * ROSTER_BLOCK, ti.min((k + 1) * ROSTER_BLOCK, _grains(m))):
            if m.presence[m.world.soft_nodes + grain].status <= BLOCKED:
                m.roster[row].grain = grain
                row += 1


@func
def _fit_grid(m: Memory) -> None:
    """The broad phase empties all its buckets each time, so it gets only as many as the listed grains need."""
    buckets = 2
    while buckets <= 2 * listed_among(m, "first_plane"):
        buckets *= 2
    m.world.buckets, m.world.roster_changed = buckets, 0


_LIST: Stages = (
    Each("roster_blocks", _count_block),
    *scan("roster_block", "roster_blocks", "count", "first", "listed"),
    Each("roster_blocks", _list_block, cost=2),
    Once(_fit_grid),
)


def begin_frame(has: Features) -> Stages:
    """The roster is not state."""
    return only(has_roster(has), Each("roster_blocks", _doubt_block), *_LIST)


def update(has: Features) -> Stages:
    return only(has_roster(has), Repeat("roster_changed", _LIST))


def _over_listed(count: Count, before: Count, work: Callable[..., None]) -> tuple[Count, Callable[..., None]]:
    @func
    def listed_count(m: Memory) -> Int:
        return listed_among(m, count)

    @func
    def listed_work(m: Memory, k: Int) -> None:
        work(m, listed_item(m, before, k))

    return listed_count, listed_work


def _passing_over(has: Features, stage: Stage) -> Stage:
    if isinstance(stage, Repeat | While | Section):
        return replace(stage, body=tuple(_passing_over(has, each) for each in stage.body))
    if has.spheres and isinstance(stage, Each) and stage.count == "movers":  # those are whole bodies
        return stage
    if isinstance(stage, Each) and stage.count in _BEFORE_THE_GRAINS and not stage.ranged:
        count, work = _over_listed(stage.count, _BEFORE_THE_GRAINS[stage.count], stage.work)
        return replace(stage, count=count, work=work)
    return stage


def passing_over_absent(has: Features, stages: Stages) -> Stages:
    """The same stages, whose loops over nodes, proxies and movers visit only the grains on the roster."""
    return tuple(_passing_over(has, each) for each in stages) if has_roster(has) else stages
