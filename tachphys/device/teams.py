"""A whole frame as one kernel, which the host launches again and again until the frame is over.

A *team* is a CUDA block, or a single thread. Each world has a team, whose first thread follows the control flow while
all of them share the loops, with a barrier after each. The launch ends when the team has worked long enough, and the
next one goes on from the world's *cursor*.

A world that has the device to itself may also *spread* a long loop. Its team posts the loop in the cursor and ends the
launch. In the next, every team does a share and then counts itself done, and whichever is last carries on with the
control flow. No team ever waits for another, so nothing depends on how many run at once.
"""

import math
import weakref
from dataclasses import dataclass
from typing import Any

import numpy as np

from tachphys.device.algebra import vec
from tachphys.device.arena import Arena
from tachphys.device.kernels import Context, Kernels, memory_of, watch_loops
from tachphys.device.language import ArrayKernel, Bool, CompileTimeObject, Int, Ref, Struct, bundle, formula, func, ti
from tachphys.device.memory import Memory
from tachphys.device.orders import DEEPEST, UNCOMPILED, Plan, follow, in_groups
from tachphys.device.schema import Table, whole
from tachphys.device.stages import Each, EachTeam, Stage, Stages, evaluate

CURSOR = Table(
    state=False,
    place=whole(),  # the next order
    count=whole(),  # the length of the loop before that order, if it is posted and has not run
    turns=whole(DEEPEST),
    done=whole(),  # teams that have done their share of this launch
    kernel=whole(),  # the one that goes on from here, or _OVER
    launches=whole(2),  # how many launches of each kernel the frame has needed so far
)
"""A schema needs it under the name `cursor`, with one row."""
_USUAL, _COMPLETE, _OVER = range(3)
"""The usual kernel leaves out the rare sections. Once a frame reaches one, the complete kernel takes the rest of it."""

WARP = 32
NEVER = 2**30
_LAUNCH_COST = 12
"""The cost of a launch, in the units of `Each.cost`. One unit takes a GPU's thread about a microsecond."""
_SPARE_LAUNCHES = 0.03
"""The share by which a frame is expected to need more launches for each step than the one before."""


@dataclass(frozen=True)
class Teams:
    size: int
    """Threads in a team: a power of two."""
    count: int
    """Teams in a launch."""
    spread_cost: int = NEVER
    """The least `Each.cost` of a loop that may be spread."""
    tiles: bool = False
    """Whether stages should share even the solve among teams, which changes its order."""
    budget: int = 200_000
    """What a team may do in one launch, in the units of `Each.cost`. A desktop's watchdog allows two seconds."""

    @property
    def spreads(self) -> bool:
        return self.spread_cost < NEVER


@formula
def barrier(team: Struct) -> None:
    """Waits for all the team's threads. What any of them wrote before, all of them can then read.

    Use no barrier that takes a value: LLVM copies its call into the branches before it, and threads miss each other.
    """
    if team.size > 1:
        ti.simt.block.sync()


def _as_one(first: Each, second: Each) -> Each:
    @func
    def count(m: Memory) -> Int:
        return evaluate(m, first.count) + evaluate(m, second.count)

    @func
    def work(m: Memory, i: Int) -> None:
        firsts = evaluate(m, first.count)
        if i < firsts:
            first.work(m, i)
        else:
            second.work(m, i - firsts)

    return Each(count, work, cost=max(first.cost, second.cost))


def join_loops(stages: Stages) -> Stages:
    joined: list[Stage] = []
    for stage in stages:
        if isinstance(stage, Each) and stage.joins and joined and isinstance(before := joined[-1], Each):
            joined[-1] = _as_one(before, stage)
        else:
            joined.append(stage)
    return tuple(joined)


class _Job(CompileTimeObject):
    """What one kernel is compiled for."""

    def __init__(self, context: Context, teams: Teams, plan: Plan, kernel: int) -> None:
        self.context, self.teams, self.plan, self.kernel = context, teams, plan, kernel
        self.of_teams = [k for k in plan.loops if isinstance(plan.orders[k], EachTeam)]
        self.of_threads = [k for k in plan.loops if k not in self.of_teams]
        self.costly = [k for k in self.of_threads if plan.orders[k].cost > 1]


@func
def _do_share(m: Memory, job: Ref, team: Struct, loop: Int, count: Int, share: Int, shares: Int) -> Int:
    """Run this thread's part of a loop. Returns the cost of an `EachTeam`; that of an `Each` is known beforehand."""
    spent, i = 0, share * team.size + team.lane
    if i < count:
        for group in ti.static(in_groups(job.of_threads)):
            if group[0] <= loop <= group[-1]:
                for k in ti.static(group):
                    if loop == k:
                        while i < count:
                            job.plan.orders[k].work(m, i)
                            i += shares * team.size
    for k in ti.static(job.of_teams):
        if loop == k:
            i = share
            while i < count:
                spent += job.plan.orders[k].work(m, team, i)
                i += shares
    return spent


@func
def _weigh(job: Ref, loop: Int, count: Int) -> tuple[Int, Bool]:
    """What a loop would cost one team, and whether it is worth a launch to spread it."""
    cost = 1
    for k in ti.static(job.costly):
        cost = ti.select(loop == k, job.plan.orders[k].cost, cost)
    total = ti.min((count - 1) // job.teams.size + 1, job.teams.budget) * cost
    spread = (cost >= job.teams.spread_cost) & (count > job.teams.size) & (total >= _LAUNCH_COST)
    for k in ti.static(job.of_teams):
        if loop == k:
            total, spread = 1, count > 1
    return total, spread


@formula
def _fence(job: _Job) -> None:
    """Orders this team's reads and writes against those of other teams. On the CPU an atomic operation does."""
    if not job.context.on_cpu:
        ti.simt.grid.memfence()


@func
def _is_last_to_finish(m: Memory, job: Ref) -> Bool:
    _fence(job)
    last = ti.atomic_add(m.cursor[0].done, 1) == job.teams.count - 1
    if last:
        _fence(job)
        m.cursor[0].done = 0
    return last


@func
def _lead(m: Memory, job: Ref, place: Int, may_spread: Bool, spent: Int) -> tuple[Int, Int, Int]:
    """Returns the place after the team's next loop, that loop's count, and what has been spent with it.

    The count is 0 if the team has no more to do for this world in this launch.
    """
    cursor = m.cursor[0]
    turns, count = cursor.turns, 0
    place, count = follow(m, job.plan, place, turns)
    cursor.turns = turns
    cost, spread = _weigh(job, place - 1, count)
    if count <= 0 or (spread and may_spread) or spent > job.teams.budget:
        cursor.place, cursor.count = place, ti.max(count, 0)
        cursor.kernel = ti.select(count == 0, _OVER, ti.select(count == UNCOMPILED, _COMPLETE, job.kernel))
        count, cost = 0, 0
    return place, count, spent + cost + 1


@formula
def new_team(size: int, lane: Int) -> Struct:
    """One thread's view of its team."""
    team = bundle(lane=lane)
    team.size = size
    return team


@func
def _take_turn(arrays: Ref, job: Ref, notice: Ref, thread: Int, world: Int, together: Bool, spent: Int) -> Int:
    """A thread does its part of one world in this launch. Returns what its team has spent in all.

    If the teams work `together`, the cursor changes only after all have read it and counted themselves done.
    """
    first = memory_of(job.context, arrays[0], arrays[1], world)
    place, count, fresh, zero = first.cursor[0].place, first.cursor[0].count, True, 0
    busy = (first.cursor[0].kernel == job.kernel) & (first.world.stopped == 0)
    share, shares = ti.select(together, thread // job.teams.size, 0), ti.select(together, job.teams.count, 1)
    idle = spent > job.teams.budget  # the team's other worlds have used up this launch
    count = ti.select(idle, 0, count)
    while busy:
        # Adding a zero that LLVM cannot see through stops it from keeping every stage's addresses in registers at once.
        m = memory_of(job.context, arrays[0], arrays[1], world + zero)
        team = new_team(job.teams.size, (thread + zero) & (job.teams.size - 1))
        spent += _do_share(m, job, team, place - 1, count, share, shares)
        barrier(team)
        if team.lane == 0:
            leads = True
            if ti.static(job.teams.spreads):
                if fresh and together:
                    leads = _is_last_to_finish(m, job)
            if fresh and leads:
                m.cursor[0].launches += vec(job.kernel == _USUAL, job.kernel == _COMPLETE)
            if leads and not idle:
                place, count, spent = _lead(m, job, place, together, spent)
            else:
                count = 0
            notice[0], notice[1], notice[2], notice[3] = place, count, spent, 0
        barrier(team)
        place, count, spent, zero = notice[0], notice[1], notice[2], notice[3]
        fresh, busy, share, shares = False, count > 0, 0, 1
    watch_loops(job.context, first)
    return spent


def _teams_kernel(job: _Job) -> ArrayKernel:
    context, teams, world_count = job.context, job.teams, job.context.schema.world_count
    # Mesa's software driver loses work when a group's lanes leave nested loops at different times.
    block = teams.size if teams.size > 1 or context.software or context.on_cpu else WARP

    @formula
    def new_notice() -> Any:
        """The shared memory through which a team's first thread tells the others what comes next."""
        return ti.simt.block.SharedArray((4,), ti.i32) if teams.size > 1 else vec(0, 0, 0, 0)

    def frame(reals: Any, ints: Any):  # type: ignore[no-untyped-def]
        ti.loop_config(block_dim=block)
        for thread in range(teams.count * teams.size):
            notice, spent = new_notice(), 0
            together = ints[world_count] == 1 if ti.static(teams.spreads) else False
            world = ti.select(together, 0, thread // teams.size)
            while world < ints[world_count]:
                spent = _take_turn((reals, ints), job, notice, thread, world, together, spent)
                world += teams.count

    return ArrayKernel(frame)


class TeamsProgram(Kernels):
    """The host launches as often as it expects a frame to need, and only then looks whether the frame is over."""

    def __init__(self, stages: Stages, context: Context, teams: Teams) -> None:
        super().__init__(context)
        usual = Plan(stages, join_loops, share_brief=True, rare=False)
        plans = [usual, Plan(stages, join_loops, share_brief=True)] if usual.rare_places else [usual]
        self._kernels = [_teams_kernel(_Job(context, teams, plan, k)) for k, plan in enumerate(plans)]
        self._usual.append(self._kernels[_USUAL])
        self._last_frame: weakref.WeakKeyDictionary[Arena, tuple[int, list[int]]] = weakref.WeakKeyDictionary()

    def _expected_launches(self, arena: Arena, steps: int) -> list[int]:
        before, launches = self._last_frame.get(arena, (1, [1, 0]))
        usual, complete = (n if n <= 1 else math.ceil((1 + _SPARE_LAUNCHES) * n * steps / before) for n in launches)
        return [max(usual, 1), complete]

    def rewind(self, arena: Arena) -> None:
        with arena.editing("cursor", blank=True) as cursor:
            cursor.blocks[1][:] = 0

    def __call__(self, arena: Arena, steps: int) -> None:
        self.compile(arena)
        launches, more = self._expected_launches(arena, steps), 1
        while any(launches):
            for kernel, count in zip(self._kernels, launches, strict=False):
                if count and not kernel.is_compiled:
                    self._compile_all([kernel], arena)
                arrays = arena.hand_over()
                for _ in range(count):
                    kernel(*arrays)
            cursor = arena.read_all("cursor")[:, 0]
            waiting = cursor.kernel[arena.read_all(arena.schema.single).stopped == 0]
            needed = cursor.launches.max(0).tolist()
            more = max(2 * more, sum(needed) // 16)
            launches = [more * bool(np.any(waiting == k)) for k in (_USUAL, _COMPLETE)]
        if steps:
            self._last_frame[arena] = steps, needed
