"""Shares the solver's constraints among the CPU's threads, by cutting the scene into partitions.

A constraint belongs to the lower partition of its moving nodes, and may reach into the next. So all even partitions can
be solved at once, and then all odd ones. The few constraints that reach further come last, on one thread. Unlike
colours, partitions keep each thread's data together, and keep the order in which a load travels down a stack.

Small islands are never cut. They are dealt into *groups*, which follow the partitions in the table `partition`. One
thread solves a group in the order of its ranks, just as it would solve those islands in a scene of their own.
"""

from tachphys.collision.manifolds import rank_of
from tachphys.constraints.islands import is_small, island_of
from tachphys.constraints.linked_sides import leader_of
from tachphys.constraints.sides import node_count
from tachphys.core.positions import between, rough_position
from tachphys.core.tables import FOUND_POINT
from tachphys.device.algebra import TINY, dot, largest, limited, unit, zero
from tachphys.device.language import Int, Real, Vec, formula, func, ti
from tachphys.device.memory import Memory, column, store
from tachphys.device.stages import Each, Once, Stages

SLICES, RUNS = 512, 32
"""Partitions are made of whole slices. Constraints are counted and moved in runs of their ranks."""
_SCATTER = 40503
"""2¹⁶ over the golden ratio, which spreads roots evenly over the groups however regularly they are numbered."""
_NEARLY_AS_SPREAD = 0.7
"""Grains may be cut across any axis that has this share of the greatest variance."""


def partition_count(moving_nodes: int) -> int:
    """Such that two threads share each phase evenly, and the partitions of a compact heap are a few bodies thick."""
    return 4 * min(max(round(moving_nodes ** (1 / 3) / 12), 1), 16)


def island_group_count(movers: int, packs: bool) -> int:
    """So many that an island which needs many sweeps has few settled ones to pass over in each. Packs need many islands
    in a group to fill their lanes.
    """
    return min(max(2 * (movers // 400), 2), 128) if packs else min(max(movers // 8, 4), 128)


@formula
def all_parts(m: Memory) -> Int:
    return m.world.partitions + 1 + m.world.island_groups


@formula
def _slice_of(m: Memory, i: Int, axis: Vec, start: Real) -> Int:
    return ti.cast(limited(dot(rough_position(m, m.node[i]), axis) - start, 0, SLICES - 1), int)


@func
def _forget_packs(m: Memory) -> None:
    if ti.static(m.has.packs):
        for part in range(all_parts(m)):
            m.packing[part].planned = 0


@func
def _jumps(m: Memory) -> Vec:
    """Along each axis, the sum of the squared distances from one node to the next.

    Cuts across the axis with the least leave long runs of nodes together, which a large scene then fetches faster.
    """
    total = zero()
    for i in range(1, m.world.moving_nodes):
        total += between(m, m.node[i - 1], m.node[i]) ** 2
    return total


@func
def cut_partitions(m: Memory) -> None:
    """Of equal work, across the axis along which the large islands are most spread out. Any cut gives a sound solve."""
    _forget_packs(m)
    for i in range(m.world.moving_nodes):
        m.claim[i].load = 0
    shared = ti.min(m.partition[m.world.partitions].last, m.world.constraints)
    for k in range(shared):
        constraint = m.constraint[k]
        m.claim[constraint.nodes[0]].load += ti.max(constraint.last - constraint.first, 1)
    origin, total, mean, variance = rough_position(m, m.node[0]), 0, zero(), zero()
    for i in range(m.world.moving_nodes):
        m.claim[i].load += ti.cast(shared == 0, int)
        load, place = m.claim[i].load, rough_position(m, m.node[i]) - origin
        total, mean, variance = total + load, mean + load * place, variance + load * place * place
    mean /= total
    variance = variance / total - mean * mean
    merit = variance
    if ti.static(m.has.spheres):
        merit = ti.select(variance > _NEARLY_AS_SPREAD * largest(variance), 1 / (_jumps(m) + TINY), 0.0)
    axis = unit(ti.select(merit[0] == largest(merit), 0, ti.select(merit[1] == largest(merit), 1, 2)))
    axis *= SLICES / (5 * ti.sqrt(ti.max(largest(variance), TINY)))
    start = dot(origin + mean, axis) - SLICES / 2
    for k in range(SLICES):
        m.slice[k].load = 0
    for i in range(m.world.moving_nodes):
        m.slice[_slice_of(m, i, axis, start)].load += m.claim[i].load
    below = 0
    for k in range(SLICES):
        middle = (below + m.slice[k].load / 2) / total
        m.slice[k].partition = ti.min(ti.cast(middle * m.world.partitions, int), m.world.partitions - 1)
        below += m.slice[k].load
    for i in range(m.world.moving_nodes):
        m.claim[i].partition = m.slice[_slice_of(m, i, axis, start)].partition


@func
def _rank_constraint(m: Memory, index: Int) -> None:
    m.order[rank_of(m, index)].constraint = index


@func
def _runs(m: Memory) -> Int:
    return ti.min(m.world.constraints // 64 + 1, RUNS)


@formula
def _run_start(m: Memory, run: Int) -> Int:
    return ti.min(run * (m.world.constraints // _runs(m) + 1), m.world.constraints)


@formula
def _tally(m: Memory, run: Int, partition: Int) -> Int:
    return run * tally_stride(all_parts(m)) + partition


def tally_stride(parts: Int) -> Int:
    """Rows of `tally` for each run, with a cache line to spare."""
    return parts + 8


@func
def _count_run(m: Memory, run: Int) -> None:
    for partition in range(all_parts(m)):
        tally = m.tally[_tally(m, run, partition)]
        tally.constraints, tally.points = 0, 0
    for rank in range(_run_start(m, run), _run_start(m, run + 1)):
        constraint = m.definition[m.order[rank].constraint]
        nodes, lowest, highest = constraint.nodes, m.world.partitions, 0
        for k in ti.static(range(node_count(m))):
            if nodes[k] < m.world.moving_nodes:
                partition = m.claim[leader_of(m, nodes[k])].partition
                lowest, highest = ti.min(lowest, partition), ti.max(highest, partition)
        partition = ti.select(highest - lowest > 1, m.world.partitions, lowest)
        root = island_of(m, constraint)
        if is_small(m.island[root]):
            partition = m.world.partitions + 1 + ((((root & 0x7FFF) * _SCATTER) & 0xFFFF) * m.world.island_groups >> 16)
        m.leftover[rank].count = partition
        tally = m.tally[_tally(m, run, partition)]
        tally.constraints += 1
        tally.points += constraint.last - constraint.first


@func
def _place_runs(m: Memory) -> None:
    _forget_packs(m)
    constraints, points = 0, 0
    for partition in range(all_parts(m)):
        m.partition[partition].first = constraints
        for run in range(_runs(m)):
            tally = m.tally[_tally(m, run, partition)]
            first_constraint, first_point = constraints, points
            constraints, points = constraints + tally.constraints, points + tally.points
            tally.constraints, tally.points = first_constraint, first_point
        m.partition[partition].last = constraints


@func
def _store_run(m: Memory, run: Int) -> None:
    for rank in range(_run_start(m, run), _run_start(m, run + 1)):
        found, tally = m.definition[m.order[rank].constraint], m.tally[_tally(m, run, m.leftover[rank].count)]
        constraint, first, count = m.constraint[tally.constraints], tally.points, found.last - found.first
        constraint.definition, constraint.first, constraint.last = m.order[rank].constraint, first, first + count
        if ti.static(m.has.compact):
            constraint.wall = found.wall
        for k in range(count):
            point, found_point = m.point[first + k], m.found_point[found.first + k]
            for name in ti.static(FOUND_POINT):
                store(point, name, column(found_point, name))
        tally.constraints += 1
        tally.points += count


STORE_BY_PARTITION: Stages = (
    Each("constraints", _rank_constraint),
    Each(_runs, _count_run),
    Once(_place_runs),
    Each(_runs, _store_run),
)
"""Gives each definition its rows in the tables `constraint` and `point`, by partition and then by rank."""
