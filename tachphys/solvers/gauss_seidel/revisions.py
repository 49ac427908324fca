"""What may have a step solved again: the rebound of a braced impact, and loads that are to be spread over a patch."""

from tachphys.constraints.contact.pressure import move_loads, spread_load
from tachphys.constraints.contact.restitution import apply_rebound, hold_back
from tachphys.constraints.sides import store_velocities, velocities
from tachphys.core.tables import Features
from tachphys.core.tolerances.contact import MOST_SPREADS
from tachphys.device.language import Bool, Int, Struct, func, ti
from tachphys.device.memory import Memory
from tachphys.device.stages import Each, Once, Repeat, Stages, While, only
from tachphys.solvers.gauss_seidel.budget import plan_next_solve
from tachphys.solvers.gauss_seidel.sweeps import sweep_once


@func
def _may_spread(m: Memory) -> Bool:
    return m.world.has_patches != 0 and m.world.solves < MOST_SPREADS


@func
def _spread(m: Memory, index: Int) -> None:
    constraint = m.constraint[index]
    island = m.island[constraint.island]
    if constraint.patch_owner >= 0 and island.usual_sweeps > 0:
        if spread_load(m, index):
            m.world.revised, island.revised = 1, 1


@func
def _revise(m: Memory, index: Int, sweep: Struct) -> None:
    constraint = m.constraint[index]
    rebounds = constraint.rebound > 0 and m.world.solves == 1
    if m.island[constraint.island].revised and (rebounds or constraint.patch_owner >= 0):
        sides = velocities(m, constraint)
        if ti.static(m.has.solids):
            if constraint.patch_owner >= 0:
                move_loads(m, constraint, sides)
        if rebounds:
            if ti.static(m.has.articulated):
                hold_back(m, constraint, sweep)
            apply_rebound(m, constraint, sides)
        store_velocities(m, constraint, sides, sweep, True)


@func
def _end_solve(m: Memory) -> None:
    m.world.solving, m.world.revised, m.world.solves = m.world.revised, 0, m.world.solves + 1


def with_revisions(settle: Stages, has: Features) -> Stages:
    if not (has.solids or has.grains):
        return settle
    spread = only(has.solids, Repeat(_may_spread, (Each("constraints", _spread, cost=20),), seldom=True))
    revise = Repeat("solving", (*sweep_once(_revise, has), Each("movers", plan_next_solve)), seldom=True)
    return (While("solving", (*settle, *spread, Once(_end_solve), revise)),)
