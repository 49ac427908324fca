"""One frame, from top to bottom: the stages of collision detection and of a step, and how they are launched."""

import functools
from dataclasses import dataclass

from tachphys.collision.broad import FIND_PAIRS
from tachphys.collision.links import FINISH_LINKS
from tachphys.collision.narrow import BOUND, FORGET, LINK_FACES, LINK_GRAINS, LINK_SOLIDS
from tachphys.contact.colouring import COLOUR_LINKS
from tachphys.contact.reactions import collect_deposits, fixed_bodies
from tachphys.contact.solver import solve_links
from tachphys.device.language import Bool, func, ti
from tachphys.device.launcher import Program
from tachphys.device.memory import Memory
from tachphys.device.runtime import Runtime
from tachphys.device.stages import Each, Kernel, Once, Repeat, Stages, While
from tachphys.engine.measure import measure_chunk, report_solid, solid_count
from tachphys.integrators.driven import take_pose
from tachphys.integrators.rigid import accelerate_rigid, advance_rigid, rigid_movers
from tachphys.integrators.soft import accelerate_node, advance_node, place_node
from tachphys.materials.elements import corner_forces, force_threads, measure_element
from tachphys.state.tables import SCHEMA, Features


@dataclass(frozen=True)
class Launch:
    """Which parts run on one thread. It depends on the scene and the backend, never on the number of threads."""

    serial_collision: bool
    serial_step: bool
    many_steps: bool
    """Whether one launch may take many steps. A GPU may give up on a long kernel."""
    few_threads: bool = False


def _only(condition: bool, *stages: Each | Once | Repeat | While | Kernel) -> Stages:
    return stages if condition else ()


@func
def _steps_left(m: Memory) -> Bool:
    return m.world.step < m.world.steps and m.world.halted == 0


@func
def _can_step(m: Memory) -> Bool:
    return _steps_left(m) and m.world.stale_links == 0


@func
def _count_step(m: Memory) -> None:
    m.world.step += 1
    m.world.links_stepped = 1


@func
def _has_links(m: Memory) -> Bool:
    return m.world.links > 0


@func
def _end_frame(m: Memory) -> None:
    """Links found afresh give the frame's true overlap, and serve the next step too."""
    if m.world.pairs > 0:
        m.world.stale_links = 1
    m.world.stale_links = ti.select(m.world.halted, 0, m.world.stale_links)


def _step(has: Features) -> Stages:
    rigid = has.solids or has.grains
    solve = (*_only(has.faces, Each("soft_nodes", accelerate_node)), *solve_links(has.coloured, bodies_bounce=rigid))
    return (
        *_only(has.soft, Each(force_threads, corner_forces)),
        *_only(rigid, Each(rigid_movers, accelerate_rigid)),
        *_only(has.links, Repeat(_has_links, solve)),
        *_only(has.soft, Each("soft_nodes", advance_node)),
        *_only(rigid, Each(rigid_movers, advance_rigid)),
        Each(fixed_bodies, collect_deposits),
        Once(_count_step),
        Each("drivers", take_pose),
    )


def _collide(has: Features, launch: Launch) -> Stages:
    def kernel(*stages: Each | Once | Repeat | While | Kernel) -> Kernel:
        return Kernel(stages, launch.serial_collision)

    pairs = (*BOUND, Repeat("stale_pairs", FIND_PAIRS), *FORGET)
    stages = (
        kernel(*pairs),
        *_only(has.solids, kernel(*LINK_SOLIDS)),
        *_only(has.grains, kernel(*LINK_GRAINS)),
        *_only(has.faces, kernel(*LINK_FACES)),
        kernel(*FINISH_LINKS),
        *_only(has.coloured, kernel(*COLOUR_LINKS)),
    )
    return _only(has.links, Repeat("stale_links", stages))


@dataclass(frozen=True)
class Programs:
    advance: Program
    """Takes the frame's steps."""
    observe: Program
    """Leaves the host's view of the present state in the tables `world`, `chunk` and `report`."""


@functools.cache
def programs(has: Features, launch: Launch, runtime: Runtime, generation: int) -> Programs:
    """Shared by all simulations of one kind, until the runtime is started again."""
    collide = _collide(has, launch)
    steps = (While(_can_step, _step(has)),) if launch.many_steps else (Repeat(_can_step, _step(has)),)
    advance = (
        Kernel((Each("drivers", take_pose), *_only(has.soft, Each("soft_nodes", place_node))), serial=launch.serial_step),
        While(_steps_left, (*collide, Kernel(steps, launch.serial_step))),
    )
    measures = (
        *_only(has.links, Once(_end_frame)),
        *_only(has.soft, Each("tetrahedra", measure_element)),
        *_only(has.soft or has.grains, Each("chunks", measure_chunk)),
        Each(solid_count, report_solid),
    )
    observe = (Kernel(measures, launch.serial_step and launch.many_steps), *collide)
    watch_loops = runtime.backend == "vulkan"
    return Programs(*(Program(stages, SCHEMA, has, watch_loops, launch.few_threads) for stages in (advance, observe)))
