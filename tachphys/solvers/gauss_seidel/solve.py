"""The contact solve of one step: impacts, warm start, sweeps until nothing changes, and the easing of overlap.

Nothing is put to sleep: every constraint is solved at least once in every step.
"""

from tachphys.constraints.contact.manifold import depenetrate, finish, note_split_motion, prepare, relax, warm_start
from tachphys.constraints.contact.restitution import apply_rebound, bounce
from tachphys.core.tables import Features
from tachphys.device.algebra import limited
from tachphys.device.language import Bool, Int, func, ti
from tachphys.device.memory import Memory
from tachphys.device.stages import Each, Once, Repeat, Stages, only
from tachphys.solvers.gauss_seidel.sweeps import ended_rough, sweep_once, until_settled
from tachphys.solvers.gauss_seidel.tiles import SORT_CONSTRAINTS

_POINT_VISITS, _SWEEPS = 1.2e7, 3400
"""A simulated second may take this many of either. Short steps need few sweeps, as each starts from the last."""
_FEWEST_SWEEPS, _MOST_SWEEPS, _SAVINGS = 14, 4000, 800
_LONGEST_CHAIN = 128
"""In constraints. More are taken to be a pile, whose chains are short."""
_IMPACT_SWEEPS = 64
_DEPENETRATION_SWEEPS = 4


@func
def _usual_sweeps(m: Memory) -> Int:
    """Few points can afford the many sweeps that a heavy body on a light one needs."""
    afforded = ti.max(_POINT_VISITS / ti.max(m.world.points, 1), _SWEEPS) * m.world.dt
    if ti.static(m.has.solid_pairs):
        # A long chain of bodies at rest, such as an arch, sways and falls without sweeps as the square of its length.
        if m.world.constraints <= _LONGEST_CHAIN and m.world.fastest * m.world.dt < 1e-3 * m.world.grid_size:
            afforded = ti.max(afforded, m.world.constraints * m.world.constraints / 2)
    return ti.cast(limited(afforded, _FEWEST_SWEEPS, _MOST_SWEEPS), int)


@func
def _sweep_limit(m: Memory) -> Int:
    """Unless the scene sets one. Easy steps save sweeps up for a hard one, such as the first of a tall stack."""
    return ti.select(m.world.sweep_limit > 0, m.world.sweep_limit, _usual_sweeps(m) + (_SAVINGS - m.world.owed) // 2)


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
    m.world.unconverged += ended_rough(m)
    m.world.owed = limited(m.world.owed + m.world.sweep - m.world.first_sweep + 1 - _usual_sweeps(m), 0, _SAVINGS)


@func
def _any_split_motion(m: Memory) -> Bool:
    return m.world.overlapping != 0 or m.world.bouncy != 0


@func
def _halves(m: Memory) -> Int:
    return 1 + m.world.rebounding


@func
def _end_rebound(m: Memory) -> None:
    m.world.rebounding = 0


def _begin(has: Features) -> Stages:
    return *only(has.coloured, SORT_CONSTRAINTS), Once(_begin_step), Each("constraints", prepare, cost=6)


def _impacts(has: Features) -> Stages:
    return until_settled(bounce, has, lambda m: _IMPACT_SWEEPS)


def bounce_constraints(has: Features) -> Stages:
    """The impacts alone, for a step that another solver takes."""
    return *_begin(has), *_impacts(has)


def solve_constraints(has: Features) -> Stages:
    bounces = has.solids or has.grains
    settle = (*until_settled(relax, has, _sweep_limit), Once(_close_account))
    rebound = Repeat("rebounding", (*sweep_once(apply_rebound, has), Once(_end_rebound)))
    return (
        *_begin(has),
        *only(bounces, Repeat("bouncy", _impacts(has))),
        *sweep_once(warm_start, has),
        *((Repeat(_halves, (*settle, rebound)),) if bounces else settle),
        Each("constraints", finish, cost=6),
        Repeat("overlapping", until_settled(depenetrate, has, lambda m: _DEPENETRATION_SWEEPS)),
        Repeat(_any_split_motion, (Each("constraints", note_split_motion, cost=2),)),
    )
