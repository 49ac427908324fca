"""The solver's visits in a scene with grains, whose contacts with each other and with fixed bodies are `spheres`.

If there are no others, the scene is one island, and has a solve of its own with nothing that rigid bodies need.
"""

from collections.abc import Callable

from tachphys.constraints.contact import sphere_history, spheres
from tachphys.constraints.contact.sphere_bounces import rebound
from tachphys.constraints.sides import is_active, least_tolerance
from tachphys.core.tables import Features
from tachphys.core.tolerances.contact import CONVERGED_SHARE, MOST_SWEEPS, POINT_VISITS
from tachphys.core.tolerances.grains import CALM_GROWTH, GRAIN_GRID, GRAIN_PUSHES, GRAIN_SLOP, GRAIN_SWEEPS
from tachphys.device.language import Int, Real, Struct, formula, func, ti
from tachphys.device.memory import Memory
from tachphys.device.stages import Each, Once, Repeat, Stages, only
from tachphys.solvers.gauss_seidel.partitions import all_parts
from tachphys.solvers.gauss_seidel.sphere_packs import sweep_packs, unpack, warm_start_and_pack
from tachphys.solvers.gauss_seidel.sweeps import ConstraintWork, PartWork, sweep_once, until_settled

_Work = Callable[[Memory, Int], None]


def in_sweep(has: Features, work: ConstraintWork, of_spheres: ConstraintWork | None = None) -> ConstraintWork:
    """`work`, except at contacts of spheres, which get their own or none."""
    takes_spheres = of_spheres is not None

    @func
    def visit(m: Memory, index: Int, sweep: Struct) -> None:
        if not spheres.is_of_spheres(m, m.constraint[index]):
            work(m, index, sweep)
        elif ti.static(takes_spheres):
            of_spheres(m, index, sweep)  # type: ignore[misc]

    return visit if has.spheres else work


def at_each(has: Features, work: _Work, of_spheres: _Work | None = None) -> _Work:
    """The same for a loop in any order."""
    takes_spheres = of_spheres is not None

    @func
    def visit(m: Memory, index: Int) -> None:
        if not spheres.is_of_spheres(m, m.constraint[index]):
            work(m, index)
        elif ti.static(takes_spheres):
            of_spheres(m, index)  # type: ignore[misc]

    return visit if has.spheres else work


@formula
def _least_size(m: Memory) -> Real:
    return m.world.grid_size / GRAIN_GRID


@func
def begin_spheres(m: Memory) -> None:
    body = m.body[m.node_state[m.world.soft_nodes].body]
    usual = least_tolerance(body, body, _least_size(m)) + CONVERGED_SHARE * m.world.fastest
    m.world.mingles = m.node_state[m.world.soft_nodes].body != m.node_state[m.world.grain_end - 1].body
    m.world.grain_tolerance = ti.select(m.world.tolerance > 0, m.world.tolerance, usual)


@func
def _note_roughness(m: Memory, change: Real) -> None:
    """For the last sweep that a contact may take."""
    if change * m.world.dt**2 > (GRAIN_SLOP * _least_size(m)) ** 2 and not m.world.rough:
        m.world.rough = 1


@func
def relax_among_others(m: Memory, index: Int, sweep: Struct) -> None:
    constraint = m.constraint[index]
    island = m.island[constraint.island]
    if (sweep.turn < island.sweep_limit) & (sweep.is_first | is_active(m, constraint, sweep)):
        a, b, _, on_wall = spheres.sides_of(m, constraint)
        change = spheres.solve(m, constraint)
        active = change > m.world.grain_tolerance**2
        if active:
            a.active, sweep.active = sweep.number, 1
            if not on_wall:
                b.active = sweep.number
            if sweep.next_turn >= island.sweep_limit:
                _note_roughness(m, change)
        used = ti.min(sweep.next_turn + ti.cast(active, int), island.sweep_limit)
        if used > island.sweeps_used:
            ti.atomic_max(island.sweeps_used, used)


@func
def _note_change(m: Memory, sweep: Struct, change: Real) -> None:
    sweep.active |= ti.cast(change > m.world.grain_tolerance**2, int)
    if sweep.next_turn >= m.world.most_sweeps:
        _note_roughness(m, change)


@func
def _relax(m: Memory, index: Int, sweep: Struct) -> None:
    _note_change(m, sweep, spheres.solve(m, m.constraint[index]))


@func
def _relax_part(m: Memory, number: Int, sweep: Struct) -> None:
    _note_change(m, sweep, sweep_packs(m, number))


@func
def _depenetrate_among_others(m: Memory, index: Int, sweep: Struct) -> None:
    if spheres.is_of_spheres(m, m.constraint[index]):
        spheres.depenetrate(m, index, sweep)


def remove_overlaps(has: Features) -> Stages:
    return until_settled(
        spheres.depenetrate if has.granular else _depenetrate_among_others, has, lambda m: GRAIN_PUSHES
    )


@func
def _begin_step(m: Memory) -> None:
    world = m.world
    afforded = ti.min(POINT_VISITS * world.dt / world.constraints, MOST_SWEEPS)
    limit = ti.select(world.sweep_limit > 0, world.sweep_limit, ti.cast(ti.max(afforded, GRAIN_SWEEPS), int))
    world.sweep, world.last_sweep, world.rough, world.most_sweeps = 0, 0, 0, limit
    if world.step == 0:
        world.calm_constraints = world.constraints
    elif world.constraints > CALM_GROWTH * world.calm_constraints:
        world.lookahead = 0.0
    begin_spheres(m)


@func
def _count_unconverged(m: Memory) -> None:
    m.world.unconverged += m.world.rough


def solve_spheres(has: Features) -> Stages:
    return (
        Once(_begin_step),
        Repeat("bouncy", sweep_once(rebound, has), seldom=True),
        *sweep_once(PartWork(spheres.warm_start, warm_start_and_pack), has),
        *until_settled(PartWork(_relax, _relax_part), has, "most_sweeps"),
        *only(has.partitions, Each(all_parts, unpack, cost=4)),
        Once(_count_unconverged),
        *remove_overlaps(has),
        Each("constraints", sphere_history.finish, cost=4),
    )
