"""The ways to visit every constraint such that no two threads are ever at one moving node.

Work on a constraint gets a `sweep`: see `sides.new_sweep`. A sweep only visits constraints next to a node that has been
active since their last visit, so settled parts of a scene cost almost nothing while the rest converges.
"""

from collections.abc import Callable
from dataclasses import dataclass

from tachphys.constraints.sides import new_sweep
from tachphys.core.tables import COLOURS, OF_ISLANDS, OF_REST, TILINGS, Features
from tachphys.device.algebra import limited
from tachphys.device.language import Bool, Int, Ref, Struct, formula, func, ti
from tachphys.device.memory import Memory
from tachphys.device.stages import Count, Each, EachTeam, Once, Repeat, Stages, While, evaluate
from tachphys.device.teams import barrier
from tachphys.solvers.gauss_seidel.packs import PointWork, sweep_packs, unpack
from tachphys.solvers.gauss_seidel.partitions import all_parts
from tachphys.solvers.gauss_seidel.tiles import BATCHES, listed_tile, tilings

ConstraintWork = Callable[[Memory, Int, Struct], None]

_CONSTRAINT_COST = 8
"""Of one visit, in the units of `Each.cost`."""
_PASSES = 2 * TILINGS
"""Over tiles, in a usual solve. Each is a launch, in which a tile may take several sweeps."""
_MOST_SWEEPS_IN_A_PASS = 6
"""More would only settle each tile against its neighbours as they stood."""


@dataclass(frozen=True)
class PartWork:
    """Work on a constraint, and a quicker way to do it for a whole partition."""

    visit: ConstraintWork
    part: Callable[[Memory, Int, Struct], None]


def _whole(work: ConstraintWork | PointWork | PartWork) -> ConstraintWork:
    return work.visit if isinstance(work, PointWork | PartWork) else work


@formula
def _current_sweep(m: Memory) -> Struct:
    return new_sweep(m, m.world.sweep, m.world.sweep - 1)


@func
def _report(m: Memory, sweep: Struct) -> None:
    """A needless write would take the cache line from other threads."""
    if sweep.active and not m.world.unsettled:
        m.world.unsettled = 1


def _in_order(work: ConstraintWork, has: Features) -> Stages:
    @func
    def in_order(m: Memory) -> None:
        sweep = _current_sweep(m)
        for rank in range(m.world.constraints):
            work(m, m.order[rank].constraint, sweep)
        _report(m, sweep)

    @func
    def in_team(m: Memory, team: Struct, k: Int) -> Int:
        """Unlike a `Once`, this counts towards the length of a launch, which can end after it."""
        if team.lane == 0:
            in_order(m)
        return m.world.constraints * _CONSTRAINT_COST

    return (EachTeam(lambda m: 1, in_team) if has.teams else Once(in_order, _CONSTRAINT_COST),)


@formula
def _sweep_again(m: Memory, sweep: Struct) -> None:
    """For a thread or a team that takes several sweeps on its own."""
    for name, value in (("since", sweep.number), ("number", sweep.number + 1), ("is_first", 0), ("active", 0)):
        getattr(sweep, name)._assign(value)


@func
def _phases(m: Memory) -> Int:
    """Even partitions, odd partitions, and the constraints that fit none."""
    rest = m.partition[m.world.partitions]
    return 2 + ti.cast(rest.first < rest.last, int)


@func
def _partitions_in_phase(m: Memory) -> Int:
    return ti.select(m.world.batch < 2, m.world.partitions >> 1, 1)


@func
def _next_phase(m: Memory) -> None:
    m.world.batch = (m.world.batch + 1) % _phases(m)


def _by_partition(work: ConstraintWork | PointWork | PartWork, settles: bool) -> Stages:
    """If it `settles`, each group of small islands takes all its sweeps during the first of the partitions' sweeps."""
    visit = _whole(work)

    @func
    def parts(m: Memory) -> Int:
        is_due = m.world.batch == 0 and (ti.static(not settles) or m.world.sweep == m.world.first_sweep)
        return _partitions_in_phase(m) + ti.select(is_due, m.world.island_groups, 0)

    @func
    def in_part(m: Memory, k: Int) -> None:
        group, sweep, going = k - _partitions_in_phase(m), _current_sweep(m), True
        row = ti.select(m.world.batch < 2, 2 * k + m.world.batch, m.world.partitions)
        row = ti.select(group < 0, row, m.world.partitions + 1 + group)
        while going:
            if ti.static(isinstance(work, PointWork)):
                sweep_packs(m, row, sweep, work)
            elif ti.static(isinstance(work, PartWork)):
                work.part(m, row, sweep)  # type: ignore[union-attr]
            else:
                for index in range(m.partition[row].first, m.partition[row].last):
                    visit(m, index, sweep)
            going = ti.static(settles) and group >= 0 and sweep.active != 0 and sweep.number < m.world.last_sweep
            if going:
                _sweep_again(m, sweep)
                sweep.turn, sweep.next_turn = sweep.turn + 1, sweep.next_turn + 1
        if group < 0:
            _report(m, sweep)

    return (Repeat(_phases, (Each(parts, in_part, cost=_CONSTRAINT_COST), Once(_next_phase))),)


@func
def _colours(m: Memory) -> Int:
    return m.tile[0].colours


@func
def _threads_in_batch(m: Memory) -> Int:
    count = m.batch[m.world.batch].count
    return ti.select(m.world.batch == COLOURS, ti.min(count, 1), count)


@func
def _next_colour(m: Memory) -> None:
    m.world.batch = (m.world.batch + 1) % _colours(m)


def _by_colour(work: ConstraintWork) -> Stages:
    """A loop for each colour."""

    @func
    def in_batch(m: Memory, thread: Int) -> None:
        batch, sweep = m.batch[m.world.batch], _current_sweep(m)
        for seat in range(thread, ti.select(m.world.batch == COLOURS, batch.count, thread + 1)):
            work(m, m.batched[batch.first + seat].constraint, sweep)
        _report(m, sweep)

    return (Repeat(_colours, (Each(_threads_in_batch, in_batch), Once(_next_colour))),)


@func
def _sweep_tile(m: Memory, team: Struct, tile: Int, sweep: Struct, work: Ref, first_tile_only: Ref) -> Int:
    """One colour after another, with a barrier behind each. Returns the cost."""
    spent = 0
    for colour in range(m.tile[tile].colours):
        batch = m.batch[tile * BATCHES + colour]
        first, count, hands = batch.first, batch.count, ti.select(colour == COLOURS, 1, team.size)
        seat = ti.select(team.lane < hands, team.lane, count)
        while seat < count:
            entry = m.batched[first + seat]
            if ti.static(not first_tile_only) or entry.is_first:
                work(m, entry.constraint, sweep)
            seat, spent = seat + hands, spent + _CONSTRAINT_COST
        if count > 0:
            barrier(team)
    return spent


def _in_one_team(work: ConstraintWork) -> Stages:
    @func
    def in_team(m: Memory, team: Struct, k: Int) -> Int:
        sweep = _current_sweep(m)
        spent = _sweep_tile(m, team, 0, sweep, work, False)
        _report(m, sweep)
        return spent

    return (EachTeam(lambda m: 1, in_team),)


@func
def _tiles_in_turn(m: Memory) -> Int:
    return m.tiling[m.colouring[0].tiling].tiles


@func
def _all_tilings(m: Memory) -> Int:
    return ti.select(tilings(m), OF_REST + 1, 1)


@func
def _start_with_tile_zero(m: Memory) -> None:
    m.colouring[0].tiling = OF_REST


@func
def _next_tiling(m: Memory) -> None:
    m.colouring[0].tiling = (m.colouring[0].tiling + 1) % (OF_REST + 1)


def _once_in_tiles(work: ConstraintWork) -> Stages:
    @func
    def in_tile(m: Memory, team: Struct, k: Int) -> Int:
        return _sweep_tile(m, team, listed_tile(m, m.colouring[0].tiling, k).listed, _current_sweep(m), work, True)

    return Once(_start_with_tile_zero), Repeat(_all_tilings, (EachTeam(_tiles_in_turn, in_tile), Once(_next_tiling)))


def sweep_once(work: ConstraintWork | PartWork, has: Features, settles: bool = False) -> Stages:
    """`work` on every constraint, exactly once, unless this is one of the sweeps of a solve that `settles`."""
    visit = _whole(work)
    if has.tiled:
        return _once_in_tiles(visit)
    if has.coloured:
        return _in_one_team(visit) if has.teams else _by_colour(visit)
    return _by_partition(work, settles) if has.partitions else _in_order(visit, has)


@func
def _goes_on(m: Memory) -> Bool:
    return m.world.unsettled != 0 and m.world.sweep < m.world.last_sweep


@func
def _next_sweep(m: Memory) -> None:
    m.world.sweep += 1
    m.world.unsettled = 0


@func
def _plan_passes(m: Memory, limit: Int) -> None:
    """Here `unsettled` counts the passes that must change nothing, for every constraint to have been found settled.

    `limit` is for the large islands. The pass numbered −1 is that of the small ones, which take all their sweeps in it.
    """
    state = m.colouring[0]
    state.passes, state.limit = 0, m.world.last_sweep - m.world.sweep
    state.most_passes, state.sweeps = state.limit, 1
    if tilings(m):
        state.passes, state.limit = -1, limit
        sweeps = limit * TILINGS // (TILINGS - 1)  # a constraint lies whole in about three tilings of the four
        state.sweeps = limited((sweeps - 1) // _PASSES + 1, 2, _MOST_SWEEPS_IN_A_PASS)
        state.most_passes = ti.max((sweeps - 1) // state.sweeps + 1, limited(limit, TILINGS, _PASSES))
        if state.has_wide_body:  # its constraints in tile 0 must take turns with the others as in a plain solve
            state.most_passes, state.sweeps = ti.max(sweeps, _PASSES), 2
        m.world.unsettled = TILINGS + 1
    for tiling in range(OF_REST + 1):
        m.tiling[tiling].visited = m.world.sweep


@func
def _passes_go_on(m: Memory) -> Bool:
    return m.world.unsettled != 0 and m.colouring[0].passes < m.colouring[0].most_passes


@func
def _next_pass(m: Memory) -> None:
    state = m.colouring[0]
    m.world.sweep += 1
    m.world.unsettled -= 1
    state.first_sweep, state.tiling = m.world.sweep, ti.select(tilings(m), state.passes % TILINGS, OF_REST)
    if state.passes < 0:
        state.tiling = OF_ISLANDS
    state.passes += 1
    # The passes share out the limit evenly.
    state.turn = ti.select(state.passes > 1, state.next_turn, 0)
    state.next_turn = state.turn + (state.limit - state.turn) // (state.most_passes - state.passes + 1)


@func
def _parts_of_a_pass(m: Memory) -> Int:
    """A tiling of space is followed by tile 0."""
    return 1 + ti.cast(m.colouring[0].tiling < TILINGS, int)


@func
def _end_part(m: Memory) -> None:
    state = m.colouring[0]
    m.tiling[state.tiling].visited = state.first_sweep
    state.tiling = OF_REST


def _passes_over_tiles(work: ConstraintWork, shared_limit: Count) -> Stages:
    """Each tile sweeps on its own until it settles or has had its share, and then the next tiling takes over."""

    @func
    def plan(m: Memory) -> None:
        _plan_passes(m, evaluate(m, shared_limit))

    @func
    def settle_tile(m: Memory, team: Struct, k: Int) -> Int:
        state = m.colouring[0]
        tile, spent, going = listed_tile(m, state.tiling, k).listed, 0, True
        sweep = new_sweep(m, state.first_sweep, m.tiling[state.tiling].visited)
        is_alone, last = state.tiling == OF_ISLANDS, m.world.last_sweep
        if not is_alone:
            sweep.turn, sweep.next_turn, last = state.turn, state.next_turn, state.first_sweep + state.sweeps - 1
        if team.lane == 0:
            m.tile[tile].active = 0
        while going:
            spent += _sweep_tile(m, team, tile, sweep, work, False)
            if sweep.active:
                m.tile[tile].active = sweep.number
                if not is_alone:
                    m.world.unsettled = ti.max(tilings(m), 1)
            barrier(team)
            going = m.tile[tile].active == sweep.number and sweep.number < last
            if going:
                _sweep_again(m, sweep)
                if is_alone:
                    sweep.turn, sweep.next_turn = sweep.turn + 1, sweep.next_turn + 1
        if team.lane == 0:
            ti.atomic_max(m.world.sweep, sweep.number)
        return spent

    parts = Repeat(_parts_of_a_pass, (EachTeam(_tiles_in_turn, settle_tile), Once(_end_part)))
    return Once(plan), While(_passes_go_on, (Once(_next_pass), parts))


def until_settled(
    work: ConstraintWork | PointWork | PartWork, has: Features, limit: Count, shared_limit: Count | None = None
) -> Stages:
    """Sweeps until one changes nothing, or up to a limit. `shared_limit` is that of the large islands, if lower."""

    @func
    def begin(m: Memory) -> None:
        # Small islands may have used any number of the solve before, and numbers must keep rising at every node.
        m.world.sweep = ti.max(m.world.sweep, m.world.last_sweep)
        m.world.first_sweep = m.world.sweep + 1
        m.world.last_sweep = m.world.sweep + evaluate(m, limit)
        m.world.unsettled = 1

    @func
    def unpack_part(m: Memory, row: Int) -> None:
        unpack(m, row, work)

    if has.tiled:
        return Once(begin), *_passes_over_tiles(_whole(work), shared_limit or limit)
    if has.packs and isinstance(work, PointWork):
        sweeps = While(_goes_on, (Once(_next_sweep), *_by_partition(work, settles=True)))
        return Once(begin), sweeps, Each(all_parts, unpack_part)
    visit = work.visit if isinstance(work, PointWork) else work
    return Once(begin), While(_goes_on, (Once(_next_sweep), *sweep_once(visit, has, settles=True)))
