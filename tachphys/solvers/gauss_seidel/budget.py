"""How many sweeps each island may take. That depends on the island and the step, and on nothing else in the scene."""

from tachphys.constraints.islands import debt_after_solve, delay_after_solve, is_small
from tachphys.core.tolerances.contact import (
    AFFORDABLE_STRUCTURE,
    CHAIN_SWEEPS,
    FEWEST_SWEEPS,
    FEWEST_SWEEPS_A_SECOND,
    LOOP_SHORTCUT,
    MOST_SWEEPS,
    POINT_VISITS,
    SAVED_SWEEPS,
    USUAL_CHAIN,
)
from tachphys.device.algebra import from_bits, limited
from tachphys.device.language import Bool, Int, Real, formula, func, ti
from tachphys.device.memory import Memory, Row
from tachphys.solvers.gauss_seidel.statics import choose_balancing


@formula
def _chain_length(island: Row) -> Real:
    """In constraints. An arch or a tower has few closed loops. A pile has many, and its chains are short."""
    count = ti.cast(island.constraints, float)
    loops = ti.max(island.edges - island.movers + 1, 0)
    slender = ti.min(island.rigid_edges + 2, count - LOOP_SHORTCUT * loops)
    return ti.max(slender, ti.min(count, AFFORDABLE_STRUCTURE**3 / (count * count)))


@func
def _usual_sweeps(m: Memory, island: Row) -> Int:
    afforded = ti.max(POINT_VISITS / ti.max(island.points, 1), FEWEST_SWEEPS_A_SECOND) * m.world.dt
    if island.rigid_edges > 0:
        chain = _chain_length(island)
        share, mass_ratio = chain / USUAL_CHAIN, from_bits(island.heaviest) * from_bits(island.lightest)
        afforded = ti.min(afforded, CHAIN_SWEEPS * mass_ratio * ti.max(1 / share, share**4))
        if not island.restless:
            # A load diffuses along a chain, so one at rest sways and falls without sweeps as the square of its length.
            afforded = ti.max(afforded, chain * chain / 2)
    return ti.cast(limited(afforded, FEWEST_SWEEPS, MOST_SWEEPS), int)


@func
def _plan(m: Memory, island: Row, is_solved: Bool) -> None:
    island.debt, island.delay = debt_after_solve(island), delay_after_solve(island)
    usual, limit = 0, 0
    if is_solved:
        usual = _usual_sweeps(m, island)
        limit = ti.select(m.world.sweep_limit > 0, m.world.sweep_limit, usual + (SAVED_SWEEPS - island.debt) // 2)
    island.usual_sweeps, island.sweep_limit, island.sweeps_used, island.rebounding = usual, limit, 0, 0
    if limit > m.world.most_sweeps:
        ti.atomic_max(m.world.most_sweeps, limit)
    if ti.static(m.has.tiled):
        if limit > m.world.most_shared_sweeps and not is_small(island):
            ti.atomic_max(m.world.most_shared_sweeps, limit)


@func
def plan_sweeps(m: Memory, i: Int) -> None:
    if m.island[i].constraints > 0:
        _plan(m, m.island[i], True)
    if ti.static(m.has.solid_pairs):
        choose_balancing(m, m.island[i])


@func
def plan_second_solve(m: Memory, i: Int) -> None:
    """After a braced impact. Only the islands that had one are solved again."""
    if m.island[i].constraints > 0:
        _plan(m, m.island[i], m.island[i].rebounding)
