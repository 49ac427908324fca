"""The solve of one step: impacts, warm start, sweeps until nothing changes, and depenetration.

Nothing is put to sleep: every constraint is solved at least once in every step.
"""

from tachphys.constraints.contact import sphere_history, spheres
from tachphys.constraints.contact.depenetration import note_split_motion
from tachphys.constraints.contact.restitution import bounce
from tachphys.constraints.contact.sphere_bounces import rebound
from tachphys.core.tables import Features
from tachphys.core.tolerances.contact import DEPENETRATION_SWEEPS, IMPACT_SWEEPS
from tachphys.device.language import Bool, func
from tachphys.device.memory import Memory
from tachphys.device.stages import Each, Once, Repeat, Stages, only
from tachphys.solvers.gauss_seidel import granular
from tachphys.solvers.gauss_seidel.budget import plan_sweeps
from tachphys.solvers.gauss_seidel.granular import at_each, in_sweep
from tachphys.solvers.gauss_seidel.partitions import STORE_BY_PARTITION, cut_partitions
from tachphys.solvers.gauss_seidel.revisions import with_revisions
from tachphys.solvers.gauss_seidel.statics import balance_structures
from tachphys.solvers.gauss_seidel.sweeps import sweep_once, until_settled
from tachphys.solvers.gauss_seidel.tiles import SORT_CONSTRAINTS, forget_batches
from tachphys.solvers.gauss_seidel.visits import DEPENETRATE, RELAX, finish, prepare, warm_start


@func
def _begin_step(m: Memory) -> None:
    m.world.sweep, m.world.last_sweep, m.world.most_sweeps, m.world.most_shared_sweeps = 0, 0, 0, 0
    m.world.overlapping, m.world.balancing, m.world.rough = 0, 0, 0
    m.world.solves, m.world.solving, m.world.revised, m.world.has_patches = 0, 1, 0, 0
    m.world.hard_islands, m.world.hard_islands_now = m.world.hard_islands_now, 0


@func
def _count_unconverged(m: Memory) -> None:
    m.world.unconverged += m.world.rough
    m.world.rationed_time += m.world.starved * m.world.dt
    m.world.starved = 0


@func
def _any_split_motion(m: Memory) -> Bool:
    return m.world.overlapping != 0 or m.world.bouncy != 0


def plan_order(has: Features) -> Stages:
    """Due at the start of a frame, since what the threads' shares are made from is not kept between frames."""
    return *only(has.partitions, Once(cut_partitions)), *only(has.coloured, Once(forget_batches))


def order_definitions(has: Features) -> Stages:
    """Due before constraints are built from new definitions."""
    return *only(has.partitions, *STORE_BY_PARTITION), *only(has.coloured, Once(forget_batches))


def _prepare(has: Features) -> Stages:
    begin = Once(_begin_step), *only(has.spheres, Once(granular.begin_spheres))
    return *only(has.coloured, SORT_CONSTRAINTS), *begin, Each("constraints", at_each(has, prepare), cost=6)


def _impacts(has: Features) -> Stages:
    return until_settled(in_sweep(has, bounce, rebound), has, lambda m: IMPACT_SWEEPS)


def bounce_constraints(has: Features) -> Stages:
    """The impacts alone, for a step that another solver takes."""
    return *_prepare(has), *_impacts(has)


def solve_constraints(has: Features) -> Stages:
    if has.granular:
        return *only(has.coloured, SORT_CONSTRAINTS), *granular.solve_spheres(has)
    bounces = has.solids or has.grains
    relax = in_sweep(has, RELAX.visit, granular.relax_among_others) if has.spheres else RELAX
    depenetrate = in_sweep(has, DEPENETRATE.visit) if has.spheres else DEPENETRATE
    settle = until_settled(relax, has, "most_sweeps", "most_shared_sweeps")
    return (
        *_prepare(has),
        Each("movers", plan_sweeps, joins=True),
        *only(bounces, Repeat("bouncy", _impacts(has), seldom=True)),
        *sweep_once(in_sweep(has, warm_start, spheres.warm_start), has),
        *balance_structures(has),
        *with_revisions(settle, has),
        Once(_count_unconverged),
        *(granular.remove_overlaps(has) if has.spheres else ()),
        Each("constraints", at_each(has, finish, sphere_history.finish), cost=6),
        Repeat("overlapping", until_settled(depenetrate, has, lambda m: DEPENETRATION_SWEEPS)),
        Repeat(_any_split_motion, (Each("constraints", at_each(has, note_split_motion), cost=2),)),
    )
