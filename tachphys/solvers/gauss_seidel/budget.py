"""How many sweeps each island may take.

That depends on the island and the step. Other islands matter in one case only: see UNRATIONED_ISLANDS.
"""

from tachphys.constraints.islands import (
    debt_after_solve,
    delay_after_solve,
    has_run_out,
    is_at_rest,
    is_crowd,
    is_small,
    mass_ratio,
    savings,
)
from tachphys.core.tolerances.contact import (
    AFFORDABLE_STRUCTURE,
    AT_REST,
    FEWEST_SWEEPS,
    FEWEST_SWEEPS_A_SECOND,
    HALVING_FALL_SHARE,
    HIGHEST_RATIONED,
    LEAST_HARD_EDGES,
    LONGEST_CHAIN,
    LOOP_SHORTCUT,
    MOST_SWEEPS,
    POINT_VISITS,
    RATIONED_REST,
    RATIONING_POWER,
    SAVED_SWEEPS,
    SPENT_SAVINGS,
    UNRATIONED_ISLANDS,
    USUAL_HEIGHT,
)
from tachphys.device.algebra import from_bits, length, limited
from tachphys.device.language import Bool, Int, Real, formula, func, ti
from tachphys.device.memory import Memory, Row
from tachphys.solvers.gauss_seidel.statics import choose_balancing


@formula
def _chain_length(island: Row) -> Real:
    """In constraints. An arch or a tower has few closed loops. A pile has many, and its chains are short."""
    count = ti.cast(island.constraints, float)
    loops = ti.max(island.edges - island.movers + 1, 0)
    slender = ti.min(island.rigid_edges + 2, count - LOOP_SHORTCUT * loops)
    return ti.max(slender, ti.min(count, count * (AFFORDABLE_STRUCTURE / count) ** 4))


@formula
def _height(island: Row) -> Real:
    """In bodies: how many there are for each contact with a fixed one."""
    return island.movers / ti.max(island.constraints - island.edges, 1)


@formula
def _is_rationing(m: Memory) -> Bool:
    return (m.world.hard_islands > UNRATIONED_ISLANDS) & (m.world.sweep_limit == 0)


@func
def _fewest_sweeps(m: Memory, island: Row) -> Real:
    share = 1.0
    if ti.static(m.has.solid_pairs):
        if island.rigid_edges == island.edges and island.edges > 0 and not island.driven:
            body = m.body[island.root]
            fall = m.world.dt * ti.sqrt(length(body.acceleration) / body.size)
            share = ti.select(fall > 0, limited(fall / (2 * HALVING_FALL_SHARE), 0.5, 1.0), 1.0)
    return FEWEST_SWEEPS * share


@formula
def _ration(m: Memory, island: Row, afforded: Real, fewest: Real) -> Real:
    needed = fewest * mass_ratio(island) * ti.max(USUAL_HEIGHT / island.movers, (_height(island) / USUAL_HEIGHT) ** 4)
    return ti.max(needed, afforded * (UNRATIONED_ISLANDS / ti.max(m.world.hard_islands, 1)) ** RATIONING_POWER)


@func
def _usual_sweeps(m: Memory, island: Row) -> Int:
    afforded = ti.max(POINT_VISITS / ti.max(island.points, 1), FEWEST_SWEEPS_A_SECOND) * m.world.dt
    afforded, fewest = ti.min(afforded, MOST_SWEEPS), _fewest_sweeps(m, island)
    if ti.static(m.has.solid_pairs):
        if island.rationed:
            afforded = ti.min(afforded, _ration(m, island, afforded, fewest))
        # A load diffuses along a chain, so one at rest sways and falls without sweeps as the square of its length.
        # A longer one sways faster while it first takes up its weight.
        chain = _chain_length(island)
        if (
            island.rigid_edges > 0
            and not island.rationed
            and from_bits(island.travel) < AT_REST * ti.max(chain / USUAL_HEIGHT, 1.0)
        ):
            afforded = ti.max(afforded, ti.min(chain, LONGEST_CHAIN) ** 2 / 2)
    return ti.cast(ti.max(afforded, fewest), int)


@func
def _plan(m: Memory, island: Row, is_solved: Bool) -> None:
    island.debt, island.delay = debt_after_solve(island), delay_after_solve(island)
    usual, limit = 0, 0
    if is_solved:
        usual = _usual_sweeps(m, island)
        limit = ti.select(m.world.sweep_limit > 0, m.world.sweep_limit, usual + (savings(island) - island.debt) // 2)
    island.usual_sweeps, island.sweep_limit, island.sweeps_used, island.revised = usual, limit, 0, 0
    if limit > m.world.most_sweeps:
        ti.atomic_max(m.world.most_sweeps, limit)
    if ti.static(m.has.tiled):
        if limit > m.world.most_shared_sweeps and not is_small(island):
            ti.atomic_max(m.world.most_shared_sweeps, limit)


@func
def plan_sweeps(m: Memory, i: Int) -> None:
    island = m.island[i]
    island.rationed = 0
    if island.constraints > 0:
        if ti.static(m.has.solid_pairs):
            is_stack = island.rigid_edges >= LEAST_HARD_EDGES and from_bits(island.travel) > RATIONED_REST
            island.rationed = is_stack and _is_rationing(m) and _height(island) < HIGHEST_RATIONED
            is_spent = debt_after_solve(island) > SPENT_SAVINGS * SAVED_SWEEPS
            if is_stack and (is_spent or not is_at_rest(island)) and delay_after_solve(island) == 0:
                ti.atomic_add(m.world.hard_islands_now, 1)
        _plan(m, island, True)
        if island.rationed and island.debt > SPENT_SAVINGS * SAVED_SWEEPS:
            m.world.starved = 1
    island.crowded, island.ran_out = is_crowd(island), 0
    if ti.static(m.has.solid_pairs):
        choose_balancing(m, island)


@func
def plan_next_solve(m: Memory, i: Int) -> None:
    """Only the islands whose impulses were revised are solved again."""
    if m.island[i].constraints > 0:
        m.island[i].ran_out = has_run_out(m.island[i]) and not m.island[i].revised
        _plan(m, m.island[i], m.island[i].revised)
