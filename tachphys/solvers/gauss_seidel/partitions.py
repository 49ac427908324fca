"""Shares the solver's links among the CPU's threads, by cutting the scene into slabs.

A link belongs to the lower slab of its moving nodes, and may reach into the next. So all even slabs can be solved at
once, and then all odd ones. The few links that reach further come last, on one thread. Unlike colours, slabs keep
each thread's data together, and keep the order in which a load travels down a stack.
"""

from tachphys.constraints.sides import node_count
from tachphys.core.positions import rough_position
from tachphys.core.tables import FOUND_LINK, FOUND_POINT
from tachphys.device.algebra import TINY, dot, largest, limited, unit, zero
from tachphys.device.language import Int, Real, Vec, formula, func, ti
from tachphys.device.memory import Memory, column, store
from tachphys.device.stages import Each, Once, Stages

SLICES, RUNS = 512, 32
"""Slabs are made of whole slices. Links are counted and moved in runs of their ranks."""
_POINT_LOAD = 20
"""The work at a contact point, where that of a node is 1."""


def slab_count(moving_nodes: int) -> int:
    """Such that two threads share each phase evenly, and the slabs of a compact heap are a few bodies thick."""
    return 4 * min(max(round(moving_nodes ** (1 / 3) / 12), 1), 16)


@formula
def _slice_of(m: Memory, i: Int, axis: Vec, start: Real) -> Int:
    return ti.cast(limited(dot(rough_position(m, m.node[i]), axis) - start, 0, SLICES - 1), int)


@func
def cut_slabs(m: Memory) -> None:
    """Of equal work, across the axis along which the work is most spread out. Any cut gives a sound solve."""
    for i in range(m.world.moving_nodes):
        m.claim[i].load = 1
    for k in range(m.world.links):
        link = m.link[k]
        m.claim[link.nodes[0]].load += _POINT_LOAD * (link.last - link.first)
    origin, total, mean, variance = rough_position(m, m.node[0]), 0, zero(), zero()
    for i in range(m.world.moving_nodes):
        load, place = m.claim[i].load, rough_position(m, m.node[i]) - origin
        total, mean, variance = total + load, mean + load * place, variance + load * place * place
    mean /= total
    variance = variance / total - mean * mean
    axis = unit(ti.select(variance[0] == largest(variance), 0, ti.select(variance[1] == largest(variance), 1, 2)))
    axis *= SLICES / (5 * ti.sqrt(ti.max(largest(variance), TINY)))
    start = dot(origin + mean, axis) - SLICES / 2
    for k in range(SLICES):
        m.slice[k].load = 0
    for i in range(m.world.moving_nodes):
        m.slice[_slice_of(m, i, axis, start)].load += m.claim[i].load
    below = 0
    for k in range(SLICES):
        middle = (below + m.slice[k].load / 2) / total
        m.slice[k].slab = ti.min(ti.cast(middle * m.world.slabs, int), m.world.slabs - 1)
        below += m.slice[k].load
    for i in range(m.world.moving_nodes):
        m.claim[i].slab = m.slice[_slice_of(m, i, axis, start)].slab


@func
def _rank_link(m: Memory, index: Int) -> None:
    link = m.found_link[index]
    m.order[m.pair[link.pair].first_link + link.ordinal].link = index


@func
def _runs(m: Memory) -> Int:
    return ti.min(m.world.links // 64 + 1, RUNS)


@formula
def _run_start(m: Memory, run: Int) -> Int:
    return ti.min(run * (m.world.links // _runs(m) + 1), m.world.links)


@formula
def _tally(m: Memory, run: Int, slab: Int) -> Int:
    return run * tally_stride(m.world.slabs) + slab


def tally_stride(slabs: Int) -> Int:
    """Rows of `tally` for each run, with a cache line to spare."""
    return slabs + 9


@func
def _count_run(m: Memory, run: Int) -> None:
    for slab in range(m.world.slabs + 1):
        tally = m.tally[_tally(m, run, slab)]
        tally.links, tally.points = 0, 0
    for rank in range(_run_start(m, run), _run_start(m, run + 1)):
        link = m.found_link[m.order[rank].link]
        nodes, lowest, highest = link.nodes, m.world.slabs, 0
        for k in ti.static(range(node_count(m))):
            if nodes[k] < m.world.moving_nodes:
                slab = m.claim[nodes[k]].slab
                lowest, highest = ti.min(lowest, slab), ti.max(highest, slab)
        slab = ti.select(highest - lowest > 1, m.world.slabs, lowest)
        m.leftover[rank].count = slab
        tally = m.tally[_tally(m, run, slab)]
        tally.links += 1
        tally.points += link.last - link.first


@func
def _place_runs(m: Memory) -> None:
    links, points = 0, 0
    for slab in range(m.world.slabs + 1):
        m.slab[slab].first = links
        for run in range(_runs(m)):
            tally = m.tally[_tally(m, run, slab)]
            first_link, first_point = links, points
            links, points = links + tally.links, points + tally.points
            tally.links, tally.points = first_link, first_point
        m.slab[slab].last = links


@func
def _store_run(m: Memory, run: Int) -> None:
    for rank in range(_run_start(m, run), _run_start(m, run + 1)):
        found, tally = m.found_link[m.order[rank].link], m.tally[_tally(m, run, m.leftover[rank].count)]
        link, first, count = m.link[tally.links], tally.points, found.last - found.first
        for name in ti.static(FOUND_LINK):
            store(link, name, column(found, name))
        link.first, link.last = first, first + count
        for k in range(count):
            point, found_point = m.point[first + k], m.found_point[found.first + k]
            for name in ti.static(FOUND_POINT):
                store(point, name, column(found_point, name))
        tally.links += 1
        tally.points += count


STORE_BY_SLAB: Stages = (
    Each("links", _rank_link),
    Each(_runs, _count_run),
    Once(_place_runs),
    Each(_runs, _store_run),
)
"""Moves the links that were found into the tables `link` and `point`, by slab and then by rank."""
