"""One frame, from top to bottom: the stages of collision detection and of a step, and how they are launched."""

import functools
from dataclasses import dataclass

from tachphys.collision.broad import FIND_PAIRS
from tachphys.collision.links import FINISH_LINKS, RANK_LINKS
from tachphys.collision.narrow import BOUND, LINK_FACES, LINK_GRAINS, LINK_SOLIDS
from tachphys.contact.colouring import COLOUR_LINKS
from tachphys.contact.reactions import collect_deposits, fixed_bodies
from tachphys.contact.slabs import STORE_BY_SLAB, cut_slabs
from tachphys.contact.solver import solve_links
from tachphys.device.backends import find_device
from tachphys.device.language import Bool, Int, func
from tachphys.device.launcher import Kernels, Program
from tachphys.device.memory import Memory
from tachphys.device.runtime import Runtime
from tachphys.device.stages import Each, Kernel, Once, Repeat, Stages, While
from tachphys.device.unattended import UnattendedProgram
from tachphys.engine.implicit_step import implicit_steps
from tachphys.engine.measure import measure_chunk, report_solid, solid_count
from tachphys.integrators.driven import take_pose
from tachphys.integrators.rigid import accelerate_rigid, advance_rigid, rigid_movers
from tachphys.integrators.soft import accelerate_node, advance_node, place_node
from tachphys.materials.elements import corner_forces, force_threads, measure_element
from tachphys.state.tables import SCHEMA, Features
from tachphys.variational.common import Packer


@dataclass(frozen=True)
class Launch:
    """Which parts run on one thread. It depends on the scene and the backend, never on the number of threads."""

    serial_collision: bool
    serial_step: bool
    serial_solver: bool
    many_steps: bool = True
    """Whether steps follow each other in one loop. On one thread of a GPU, that might be too long a kernel."""
    few_threads: bool = False
    unattended: bool = False
    """Whether the device follows an explicit frame's control flow, so that the host reads nothing until its end."""
    lone: bool = False
    """Whether the scene is one soft body and planes."""
    crew: bool = False
    """Whether the CPU's threads take an explicit frame together, in one launch. It overrides the first three."""


def _only(condition: bool, *stages: Each | Once | Repeat | While | Kernel) -> Stages:
    return stages if condition else ()


@func
def _frame_goes_on(m: Memory) -> Bool:
    return (m.world.step < m.world.steps or m.world.stale_links != 0) and m.world.halted == 0


@func
def _can_step(m: Memory) -> Bool:
    return m.world.step < m.world.steps and (m.world.halted | m.world.stale_links) == 0


@func
def _count_step(m: Memory) -> None:
    m.world.step += 1
    m.world.links_stepped = 1
    # Links found afresh at the frame's end give its true overlap, and serve the next step too.
    if m.world.step == m.world.steps and m.world.pairs > 0:
        m.world.stale_links = 1


@func
def _advance_fixed(m: Memory, k: Int) -> None:
    """Two jobs in one loop, since each loop is a launch on a GPU."""
    collect_deposits(m, k)
    if k < m.world.drivers:
        take_pose(m, k)


@func
def _has_links(m: Memory) -> Bool:
    return m.world.links > 0


@func
def _has_no_links(m: Memory) -> Bool:
    return m.world.links == 0


@func
def _has_or_had_contact(m: Memory) -> Bool:
    return m.world.pairs > 0 or m.world.old_links > 0


def _step(has: Features, linked: bool, serial_solver: bool) -> Stages:
    """Forces, then contact, then motion."""
    rigid = has.solids or has.grains
    solve = Kernel(solve_links(has), serial_solver)
    return (
        *_only(has.soft, Each(force_threads, corner_forces, vector=True)),
        *_only(rigid, Each(rigid_movers, accelerate_rigid)),
        *_only(linked, Repeat(_has_links, (*_only(has.faces, Each("soft_nodes", accelerate_node)), solve))),
        *_only(has.soft, Each("soft_nodes", advance_node)),
        *_only(rigid, Each(rigid_movers, advance_rigid)),
        Once(_count_step),
        Each(fixed_bodies, _advance_fixed, brief=True),
    )


def _steps(has: Features, launch: Launch) -> Stages:
    """As many steps as the links hold for. A lone soft body seldom has any, and starts sooner without their code."""

    def kernel(linked: bool, rare: bool = False) -> Kernel:
        loop = While if launch.many_steps else Repeat
        return Kernel(
            (loop(_can_step, _step(has, linked, launch.serial_solver)),),
            launch.serial_step,
            rare,
            hot=has.soft and not linked,
            crew=launch.crew,
        )

    if has.links and launch.lone:
        return Repeat(_has_links, (kernel(True, rare=True),)), Repeat(_has_no_links, (kernel(False),))
    return (kernel(has.links),)


def _collide(has: Features, launch: Launch) -> Stages:
    def kernel(stages: Stages, rare: bool = launch.lone) -> Kernel:
        return Kernel(stages, launch.serial_collision, rare, crew=launch.crew)

    links = (
        *_only(has.solids, kernel(LINK_SOLIDS)),
        *_only(has.grains, kernel(LINK_GRAINS)),
        *_only(has.faces, kernel(LINK_FACES)),
        kernel((*RANK_LINKS, *_only(has.slabs, *STORE_BY_SLAB), *FINISH_LINKS)),
        *_only(has.coloured, kernel(COLOUR_LINKS)),
    )
    pairs = kernel((*BOUND, Repeat("stale_pairs", FIND_PAIRS)), rare=False)
    return _only(has.links, Repeat("stale_links", (pairs, Repeat(_has_or_had_contact, links))))


def _packer(serial: bool, crew: bool) -> Packer:
    return lambda *stages: Kernel(stages, serial, crew=crew)


def frame_stages(has: Features, launch: Launch) -> Stages:
    """Takes a frame's steps, and leaves the host's view of the result in the tables `world`, `chunk` and `report`."""
    serial = launch.serial_step and launch.many_steps
    if has.implicit:
        solving, colliding = _packer(serial, launch.crew), _packer(launch.serial_collision, launch.crew)
        steps = implicit_steps(has, solving, colliding, _collide(has, launch))
    else:
        steps = (While(_frame_goes_on, (*_collide(has, launch), *_steps(has, launch))),)
    begin = (
        Each("drivers", take_pose),
        *_only(has.soft, Each("soft_nodes", place_node)),
        *_only(has.slabs, Once(cut_slabs)),
    )
    end = (
        *_only(has.soft, Each("tetrahedra", measure_element)),
        *_only(has.soft or has.grains, Each("chunks", measure_chunk)),
        Each(solid_count, report_solid),
    )
    crew = launch.crew
    if crew and not (has.implicit or (launch.lone and has.links)):
        return (Kernel((*begin, *steps, *end), serial=True, crew=True),)
    return Kernel(begin, serial, crew=crew), *steps, Kernel(end, serial, crew=crew)


@functools.cache
def frame_program(has: Features, launch: Launch, runtime: Runtime, generation: int) -> Kernels:
    """It is shared by all simulations of one kind, until the runtime is started again."""
    software = find_device(runtime.backend).software
    program = UnattendedProgram if launch.unattended and not has.implicit else Program
    return program(frame_stages(has, launch), SCHEMA, has, software, launch.few_threads or software)
