"""One frame, from top to bottom: the stages of collision detection and of a step."""

from tachphys.bodies.driven import take_pose
from tachphys.bodies.readings import measure_chunk, report_solid, solid_count
from tachphys.bodies.rigid import accelerate_rigid, advance_rigid, rigid_movers
from tachphys.bodies.soft import accelerate_node, advance_node, place_node
from tachphys.collision.broad import FIND_PAIRS
from tachphys.collision.manifolds import FINISH_CONSTRAINTS, RANK_CONSTRAINTS
from tachphys.collision.narrow import BOUND, COLLIDE_FACES, COLLIDE_GRAINS, COLLIDE_SOLIDS
from tachphys.constraints.reactions import collect_deposits, fixed_bodies
from tachphys.core.tables import Features
from tachphys.device.language import Bool, Int, func
from tachphys.device.memory import Memory
from tachphys.device.stages import Each, Once, Repeat, Section, Stages, While, only
from tachphys.forces.tetrahedra import corner_forces, force_threads, measure_element
from tachphys.solvers.gauss_seidel.partitions import STORE_BY_PARTITION, cut_partitions
from tachphys.solvers.gauss_seidel.solve import solve_constraints
from tachphys.solvers.gauss_seidel.tiles import forget_batches
from tachphys.solvers.implicit.step import implicit_steps


@func
def _frame_goes_on(m: Memory) -> Bool:
    return (m.world.step < m.world.steps or m.world.stale_contacts != 0) and m.world.halted == 0


@func
def _can_step(m: Memory) -> Bool:
    return m.world.step < m.world.steps and (m.world.halted | m.world.stale_contacts) == 0


@func
def _count_step(m: Memory) -> None:
    m.world.step += 1
    m.world.contacts_stepped = 1
    # Constraints found afresh at the frame's end give its true overlap, and serve the next step too.
    if m.world.step == m.world.steps and m.world.pairs > 0:
        m.world.stale_contacts = 1


@func
def _advance_fixed(m: Memory, k: Int) -> None:
    collect_deposits(m, k)
    if k < m.world.drivers:
        take_pose(m, k)


@func
def _has_constraints(m: Memory) -> Bool:
    return m.world.constraints > 0


@func
def _has_no_constraints(m: Memory) -> Bool:
    return m.world.constraints == 0


@func
def _has_or_had_contact(m: Memory) -> Bool:
    return m.world.pairs > 0 or m.world.old_constraints > 0


def _step(has: Features, constrained: bool) -> Stages:
    """Forces, then contact, then motion."""
    rigid = has.solids or has.grains
    solve = (*only(has.faces, Each("soft_nodes", accelerate_node, cost=6)), *solve_constraints(has))
    return (
        *only(has.soft, Each(force_threads, corner_forces, vector=True, cost=8)),
        *only(rigid, Each(rigid_movers, accelerate_rigid, joins=True)),
        *only(constrained, Repeat(_has_constraints, solve)),
        *only(has.soft, Each("soft_nodes", advance_node, cost=8)),
        *only(rigid, Each(rigid_movers, advance_rigid, cost=3, joins=True)),
        Once(_count_step),
        Each(fixed_bodies, _advance_fixed, brief=True),
    )


def _steps(has: Features) -> Stages:
    """As many steps as the constraints hold for. A lone soft body seldom has any, so their code compiles late."""

    def steps(constrained: bool, rare: bool = False) -> Section:
        return Section((While(_can_step, _step(has, constrained)),), rare, hot=has.soft and not constrained)

    if has.constraints and has.lone:
        return Repeat(_has_constraints, (steps(True, rare=True),)), Repeat(_has_no_constraints, (steps(False),))
    return (steps(has.constraints),)


def _collide(has: Features) -> Stages:
    finish = (
        *RANK_CONSTRAINTS,
        *only(has.partitions, *STORE_BY_PARTITION),
        *FINISH_CONSTRAINTS,
        *only(has.coloured, Once(forget_batches)),
    )
    parts = (*[COLLIDE_SOLIDS] * has.solids, *[COLLIDE_GRAINS] * has.grains, *[COLLIDE_FACES] * has.faces, finish)
    constraints = tuple(Section(stages, rare=has.lone) for stages in parts)
    pairs = Section((*BOUND, Repeat("stale_pairs", FIND_PAIRS)))
    return only(has.constraints, Repeat("stale_contacts", (pairs, Repeat(_has_or_had_contact, constraints))))


def frame_stages(has: Features) -> Stages:
    """Takes a frame's steps, and leaves the host's view of the result in the tables `world`, `chunk` and `report`."""
    if has.implicit:
        steps = implicit_steps(has, _collide(has))
    else:
        steps = (While(_frame_goes_on, (*_collide(has), *_steps(has))),)
    begin = (
        Each("drivers", take_pose),
        *only(has.soft, Each("soft_nodes", place_node)),
        *only(has.partitions, Once(cut_partitions)),
        *only(has.coloured, Once(forget_batches)),
    )
    end = (
        *only(has.soft, Each("tetrahedra", measure_element, cost=8)),
        *only(has.soft or has.grains, Each("chunks", measure_chunk, cost=200)),
        Each(solid_count, report_solid, joins=has.soft or has.grains),
    )
    return Section(begin), *steps, Section(end)
