"""Islands: the sets of movers that constraints join. Fixed bodies join nothing.

Each mover of `core.union_find` has a row of `island`. An island's figures are in that of its lowest one, its *root*.
"""

from tachphys.core.carriers import rider_groups
from tachphys.core.rotors import rotor_index
from tachphys.core.tables import FIXED, RIGID, Features
from tachphys.core.tolerances.contact import (
    AT_REST,
    EASY_SWEEPS,
    MOST_LENIENCY,
    MOST_POINTS_TO_RETRY,
    MOST_SAVED_VISITS,
    SAVED_FOR_RATIO,
    SAVED_SWEEPS,
    STRICT_POINTS,
    UNEQUAL_MASSES,
)
from tachphys.core.traffic_tables import listed_among, listed_item
from tachphys.core.union_find import find_root, mover_of, unite
from tachphys.device.algebra import from_bits, limited, vec
from tachphys.device.language import Bool, Int, Real, Ref, at, formula, func, ti
from tachphys.device.memory import Memory, Row, slot
from tachphys.device.stages import Each, Once, Stages, only

_SMALL_MOVERS, _SMALL_CONSTRAINTS = 100, 384
"""An island within both is solved whole by one thread, or one team. Threads could share little of it."""
_COUNTED = ("constraints", "points", "edges", "rigid_edges")


@formula
def _mover_a(m: Memory, definition: Row) -> Int:
    """Side a is never fixed, and a grain is always the first node of its side."""
    return mover_of(m, definition.body_a, at(definition.nodes, 0))


@formula
def island_of(m: Memory, definition: Row) -> Int:
    return m.island[_mover_a(m, definition)].root


@formula
def is_small(island: Row) -> Bool:
    return (island.movers <= _SMALL_MOVERS) & (island.constraints <= _SMALL_CONSTRAINTS) & (island.out_of_colours == 0)


@formula
def is_crowd(island: Row) -> Bool:
    return (island.movers > _SMALL_MOVERS) | (island.rationed != 0)


@formula
def may_retry(island: Row) -> Bool:
    """Whether an overlap in it is worth shorter steps. In a crowd it comes from a lack of sweeps, in every frame."""
    return (island.points < MOST_POINTS_TO_RETRY) & (island.crowded == 0)


@formula
def has_run_out(island: Row) -> Bool:
    """Whether its last solve in this step used all its sweeps."""
    return (island.ran_out != 0) | ((island.sweep_limit > 0) & (island.sweeps_used >= island.sweep_limit))


@formula
def leniency(m: Memory, constraint: Row) -> Real:
    """A factor on the constraint's tolerances, unless the scene sets one. The barrier model finds no islands."""
    if m.has.barrier:
        return 1.0
    factor = limited(m.island[constraint.island].points / STRICT_POINTS, 1.0, MOST_LENIENCY)
    return ti.select(m.world.tolerance > 0, 1.0, factor)


@formula
def is_at_rest(island: Row) -> Bool:
    return from_bits(island.travel) < AT_REST


@formula
def mass_ratio(island: Row) -> Real:
    return from_bits(island.heaviest) * from_bits(island.lightest)


@formula
def is_unequal(island: Row) -> Bool:
    """Whether a heavy rigid body may be bearing on a light one, in an island that can afford the work."""
    return (mass_ratio(island) > UNEQUAL_MASSES) & (island.rigid_edges > 0) & is_small(island) & (island.rationed == 0)


@formula
def savings(island: Row) -> Int:
    """The most sweeps that it can save up."""
    for_ratio = ti.min(SAVED_FOR_RATIO * mass_ratio(island), MOST_SAVED_VISITS / ti.max(island.points, 1))
    return ti.max(SAVED_SWEEPS, ti.cast(ti.select(is_unequal(island), for_ratio, 0.0), int))


@formula
def debt_after_solve(island: Row) -> Int:
    """The sweeps that it has taken beyond the usual number, those of its last solve included."""
    return limited(island.debt + island.sweeps_used - island.usual_sweeps, 0, savings(island))


@formula
def delay_after_solve(island: Row) -> Int:
    """An island that settled easily in its last solve is not tried for a static equilibrium in the next."""
    return ti.max(island.delay, ti.cast((island.sweeps_used > 0) & (island.sweeps_used <= EASY_SWEEPS), int))


@func
def _isolate(m: Memory, i: Int) -> None:
    island = m.island[i]
    before = m.island[island.root]
    # The debt is limited later, since that needs the figures which the root's call is clearing.
    island.carried_debt = ti.max(before.debt + before.sweeps_used - before.usual_sweeps, 0)
    island.carried_delay = delay_after_solve(before)
    island.driven, island.heaviest, island.lightest = 0, 0, 0
    island.parent, island.movers, island.travel, island.fastest, island.deepest = i, 0, 0, 0, 0
    island.constraints, island.points, island.edges, island.rigid_edges, island.out_of_colours = 0, 0, 0, 0, 0
    if ti.static(m.has.articulated):
        island.jointed = 0
        if i < m.world.bodies:
            member = m.member[rotor_index(m, m.body[i].node)]
            if member.link >= 0:
                island.parent = member.leader
                m.link_state[member.link].touched = 0


@func
def _clear_account(m: Memory, i: Int) -> None:
    island = m.island[i]
    island.debt, island.usual_sweeps, island.sweeps_used, island.delay = 0, 0, 0, 0


@func
def _unite(m: Memory, index: Int) -> None:
    definition = m.definition[index]
    if m.body[definition.body_b].kind != FIXED:
        unite(m.island, _mover_a(m, definition), mover_of(m, definition.body_b, definition.nodes[1]))


@formula
def _run_length(m: Memory) -> int:
    """A thread adds up a run of rows before it touches their island, or all threads would queue for a large one's."""
    return 8 if m.has.lanes == 1 else 256


@formula
def _runs(m: Memory, count: Int) -> Int:
    return (count + _run_length(m) - 1) // _run_length(m)


@func
def _add_counts(m: Memory, root: Int, counts: Ref) -> None:
    for k, name in ti.static(enumerate(_COUNTED)):
        if counts[k] > 0:
            ti.atomic_add(slot(m.island[root], name, 0), counts[k])


@func
def _count_constraints(m: Memory, run: Int) -> None:
    root, counts, last = 0, vec(0, 0, 0, 0), ti.min((run + 1) * _run_length(m), m.world.constraints)
    for index in range(run * _run_length(m), last + 1):
        definition, found = m.definition[ti.min(index, last - 1)], -1
        if index < last:
            found = find_root(m.island, _mover_a(m, definition))
        if found != root:
            _add_counts(m, root, counts)
            root, counts = found, vec(0, 0, 0, 0)
        kind_a, kind_b = m.body[definition.body_a].kind, m.body[definition.body_b].kind
        is_edge, is_rigid = ti.cast(kind_b != FIXED, int), ti.cast(kind_a == RIGID and kind_b == RIGID, int)
        counts += vec(1, definition.last - definition.first, is_edge, is_rigid)


@formula
def listed_movers(m: Memory) -> Int:
    return m.world.movers if m.has.spheres else listed_among(m, "movers")


@func
def _count_movers(m: Memory, run: Int) -> None:
    """An island starts with the greatest debt and delay of its movers."""
    root, count = 0, 0
    for k in range(run * _run_length(m), ti.min((run + 1) * _run_length(m), listed_movers(m))):
        i = k if ti.static(m.has.spheres) else listed_item(m, "bodies", k)
        mover, found = m.island[i], find_root(m.island, i)
        mover.root = found
        if mover.carried_debt > m.island[found].debt:
            ti.atomic_max(m.island[found].debt, mover.carried_debt)
        if mover.carried_delay > m.island[found].delay:
            ti.atomic_max(m.island[found].delay, mover.carried_delay)
        if found != root and count > 0:
            ti.atomic_add(m.island[root].movers, count)
            count = 0
        root, count = found, count + 1
    ti.atomic_add(m.island[root].movers, count)


@func
def _unite_riders(m: Memory, g: Int) -> None:
    unite(m.island, m.rider_group[g].pad, m.rider_group[g].carrier)


@func
def _note_riders(m: Memory, g: Int) -> None:
    m.island[m.island[m.rider_group[g].pad].root].driven = 1


def join_riders(has: Features) -> tuple[Stages, Stages]:
    """A pad is in its carrier's island, which is not one of rigid bodies alone. Due before and after `find_islands`."""
    return only(has.carriers, Each(rider_groups, _unite_riders)), only(has.carriers, Each(rider_groups, _note_riders))


FORGET_ISLANDS = Each("movers", _isolate, joins=True)
"""Due before `find_islands`. It is apart so that a GPU can run it with the broad phase, which saves a launch."""


@func
def _count_all(m: Memory) -> None:
    m.island[0].constraints = m.world.constraints


def find_islands(has: Features) -> Stages:
    if has.granular:
        return (Once(_count_all),)
    return (
        Each("constraints", _unite, cost=2),
        Each("movers", _clear_account, joins=True),
        Each(lambda m: _runs(m, m.world.constraints), _count_constraints, cost=3),
        Each(lambda m: _runs(m, listed_movers(m)), _count_movers, cost=3, joins=True),
    )
