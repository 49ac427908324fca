"""The ways to visit every constraint such that no two threads are ever at one moving node.

Work on a constraint gets a `sweep`: see `sides.new_sweep`. A sweep only visits constraints next to a node that has been
active since their last visit, so settled parts of a scene cost almost nothing while the rest converges.
"""

from collections.abc import Callable

from tachphys.constraints.sides import new_sweep
from tachphys.core.tables import COLOURS, TILINGS, Features
from tachphys.device.algebra import limited
from tachphys.device.language import Bool, Int, Ref, Struct, formula, func, ti
from tachphys.device.memory import Memory
from tachphys.device.stages import Count, Each, EachTeam, Once, Repeat, Stages, While, evaluate
from tachphys.device.teams import barrier
from tachphys.solvers.gauss_seidel.tiles import BATCHES, listed_tile, tilings

ConstraintWork = Callable[[Memory, Int, Struct], None]

_CONSTRAINT_COST = 8
"""Of one visit, in the units of `Each.cost`."""
_PASSES = 2 * TILINGS
"""Over tiles, in a usual solve. Each is a launch, in which a tile may take several sweeps."""
_MOST_SWEEPS_IN_A_PASS = 6
"""More would only settle each tile against its neighbours as they stood."""


@formula
def _current_sweep(m: Memory) -> Struct:
    return new_sweep(m, m.world.sweep, m.world.sweep - 1)


@func
def _report(m: Memory, sweep: Struct) -> None:
    """A needless write would take the cache line from other threads."""
    if sweep.active and not m.world.unsettled:
        m.world.unsettled = 1
    if sweep.rough and m.world.last_rough_sweep < sweep.number:
        m.world.last_rough_sweep = sweep.number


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

    return (EachTeam(lambda m: 1, in_team) if has.teams else Once(in_order),)


@func
def _phases(m: Memory) -> Int:
    """Even partitions, odd partitions, and the constraints that fit none."""
    return 2 + ti.cast(m.partition[m.world.partitions].first < m.world.constraints, int)


@func
def _partitions_in_phase(m: Memory) -> Int:
    return ti.select(m.world.batch < 2, m.world.partitions >> 1, 1)


@func
def _next_phase(m: Memory) -> None:
    m.world.batch = (m.world.batch + 1) % _phases(m)


def _by_partition(work: ConstraintWork) -> Stages:
    @func
    def in_partition(m: Memory, k: Int) -> None:
        partition, sweep = (
            m.partition[ti.select(m.world.batch < 2, 2 * k + m.world.batch, m.world.partitions)],
            _current_sweep(m),
        )
        for index in range(partition.first, partition.last):
            work(m, index, sweep)
        _report(m, sweep)

    return (Repeat(_phases, (Each(_partitions_in_phase, in_partition), Once(_next_phase))),)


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
    return tilings(m) + 1


@func
def _start_with_tile_zero(m: Memory) -> None:
    m.colouring[0].tiling = TILINGS


@func
def _next_tiling(m: Memory) -> None:
    m.colouring[0].tiling = (m.colouring[0].tiling + 1) % (TILINGS + 1)


def _once_in_tiles(work: ConstraintWork) -> Stages:
    @func
    def in_tile(m: Memory, team: Struct, k: Int) -> Int:
        return _sweep_tile(m, team, listed_tile(m, m.colouring[0].tiling, k).listed, _current_sweep(m), work, True)

    return Once(_start_with_tile_zero), Repeat(_all_tilings, (EachTeam(_tiles_in_turn, in_tile), Once(_next_tiling)))


def sweep_once(work: ConstraintWork, has: Features) -> Stages:
    """`work` on every constraint, exactly once."""
    if has.tiled:
        return _once_in_tiles(work)
    if has.coloured:
        return _in_one_team(work) if has.teams else _by_colour(work)
    return _by_partition(work) if has.partitions else _in_order(work, has)


@func
def _goes_on(m: Memory) -> Bool:
    return m.world.unsettled != 0 and m.world.sweep < m.world.last_sweep


@func
def _next_sweep(m: Memory) -> None:
    m.world.sweep += 1
    m.world.unsettled = 0


@func
def _plan_passes(m: Memory) -> None:
    """Here `unsettled` counts the passes that must stir nothing, for every constraint to have been found settled."""
    state, limit = m.colouring[0], m.world.last_sweep - m.world.sweep
    state.passes, state.most_passes, state.sweeps = 0, limit, 1
    if tilings(m):
        sweeps = limit * TILINGS // (TILINGS - 1)  # a constraint lies whole in about three tilings of the four
        state.sweeps = limited((sweeps - 1) // _PASSES + 1, 2, _MOST_SWEEPS_IN_A_PASS)
        state.most_passes = ti.max((sweeps - 1) // state.sweeps + 1, limited(limit, TILINGS, _PASSES))
        if (
            state.has_wide_body
        ):  # its constraints in tile 0 must then take turns with the others as often as in a plain solve
            state.most_passes, state.sweeps = ti.max(sweeps, _PASSES), 2
        m.world.unsettled = TILINGS
    for tiling in range(TILINGS + 1):
        m.tiling[tiling].visited = m.world.sweep


@func
def _passes_go_on(m: Memory) -> Bool:
    return m.world.unsettled != 0 and m.colouring[0].passes < m.colouring[0].most_passes


@func
def _next_pass(m: Memory) -> None:
    state = m.colouring[0]
    m.world.sweep += 1
    m.world.unsettled -= 1
    state.first_sweep, state.tiling = m.world.sweep, ti.select(tilings(m), state.passes % TILINGS, TILINGS)
    state.passes += 1


@func
def _parts_of_a_pass(m: Memory) -> Int:
    """One tiling, and then tile 0."""
    return 1 + ti.min(tilings(m), 1)


@func
def _end_part(m: Memory) -> None:
    state = m.colouring[0]
    m.tiling[state.tiling].visited = state.first_sweep
    state.tiling = TILINGS


def _passes_over_tiles(work: ConstraintWork) -> Stages:
    """Each tile sweeps on its own until it settles or has had its share, and then the next tiling takes over."""

    @func
    def settle_tile(m: Memory, team: Struct, k: Int) -> Int:
        state = m.colouring[0]
        tile, spent, going = listed_tile(m, state.tiling, k).listed, 0, True
        sweep = new_sweep(m, state.first_sweep, m.tiling[state.tiling].visited)
        if team.lane == 0:
            m.tile[tile].active = 0
        while going:
            spent += _sweep_tile(m, team, tile, sweep, work, False)
            if sweep.active:
                m.tile[tile].active, m.world.unsettled = sweep.number, ti.max(tilings(m), 1)
            barrier(team)
            going = m.tile[tile].active == sweep.number and sweep.number + 1 < state.first_sweep + state.sweeps
            if going:
                sweep.since, sweep.number = sweep.number, sweep.number + 1
                sweep.is_first, sweep.active = 0, 0
        if sweep.rough:
            m.world.last_rough_sweep = state.first_sweep
        if team.lane == 0:
            ti.atomic_max(m.world.sweep, sweep.number)
        return spent

    parts = Repeat(_parts_of_a_pass, (EachTeam(_tiles_in_turn, settle_tile), Once(_end_part)))
    return Once(_plan_passes), While(_passes_go_on, (Once(_next_pass), parts))


@formula
def ended_rough(m: Memory) -> Bool:
    """Whether the last sweep moved a point by more than its slop. Of a pass over tiles, any sweep counts."""
    last = m.colouring[0].first_sweep if m.has.tiled else m.world.sweep
    return (m.world.unsettled != 0) & (m.world.last_rough_sweep == last)


def until_settled(work: ConstraintWork, has: Features, limit: Count) -> Stages:
    """Sweeps until one stirs nothing, or up to a limit."""

    @func
    def begin(m: Memory) -> None:
        m.world.first_sweep = m.world.sweep + 1
        m.world.last_sweep = m.world.sweep + evaluate(m, limit)
        m.world.unsettled = 1

    if has.tiled:
        return Once(begin), *_passes_over_tiles(work)
    return Once(begin), While(_goes_on, (Once(_next_sweep), *sweep_once(work, has)))
