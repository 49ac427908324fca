"""Runs stages on all the CPU's threads within one launch.

Waking Taichi's threads for a loop takes longer than most loops of a step. A pool is woken once. Its first worker
follows the control flow and posts each loop in pieces; the others wait for pieces without sleeping. Everyone starts on
a share of their own, so that data stays in one core's cache, and then helps with the rest. No piece waits for a
particular worker, so a pool of any size gives the same result.
"""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from tachphys.device.algebra import limited, vec
from tachphys.device.arena import Arena
from tachphys.device.kernels import Context, memory_of
from tachphys.device.language import HAS_ROUTINES, ArrayKernel, Int, Ref, cpu_threads, func, routine, ti
from tachphys.device.memory import Memory
from tachphys.device.orders import DEEPEST, Plan, follow
from tachphys.device.schema import Table, whole
from tachphys.device.stages import Each, Stage, Stages, run_range

WORKER = Table(
    state=False,
    pieces=whole(),  # pieces of this worker's share that are not yet claimed
    share=whole(),  # pieces in a whole share
    hands=whole(),  # workers that have a share
    loop=whole(),
    count=whole(),
    dismissed=whole(),
    _after_post=whole(18),  # what different cores write lies in different cache lines
    waits=whole(),
    _after_waits=whole(19),
    pending=whole(),  # first row only: pieces not yet done
    size=whole(),  # first row only: the number of workers
    _after_pending=whole(18),
)
"""A schema needs it under the name `worker`, with a row for each thread that is worth using."""


@func
def _post(m: Memory, size: Int, loop: Int, count: Int) -> None:
    hands = ti.min(size, count)
    share = ti.min(limited(count // (8 * hands), 4, 16), count // hands)
    m.worker[0].pending = share * hands
    for k in range(hands):
        worker = m.worker[k]
        worker.share, worker.hands, worker.loop, worker.count = share, hands, loop, count
        ti.atomic_max(worker.pieces, share)


@func
def _piece_start(piece: Int, pieces: Int, count: Int) -> Int:
    """piece × count / pieces, without overflow."""
    return piece * (count // pieces) + piece * (count % pieces) // pieces


@func
def _do_pieces(m: Memory, plan: Ref, me: Int, size: Int) -> None:
    done, owner, looked = 0, me, 0
    while looked < size:
        worker, left = m.worker[owner], 0
        if worker.pieces > 0:
            left = ti.atomic_sub(worker.pieces, 1)
        if left > 0:  # the post cannot change until this piece is reported done
            loop, count, share = worker.loop, worker.count, worker.share
            piece, pieces = (owner + 1) * share - left, share * worker.hands
            first, last = _piece_start(piece, pieces, count), _piece_start(piece + 1, pieces, count)
            for k in ti.static(plan.loops):
                if loop == k:
                    run_range(m, plan.orders[k], first, last)
            done += 1
        else:
            owner, looked = ti.select(owner + 1 == size, 0, owner + 1), looked + 1
    if done > 0:
        ti.atomic_sub(m.worker[0].pending, done)


@func
def _wait(m: Memory, me: Int) -> None:
    """One turn of a spin wait. It also stops the compiler from hoisting the awaited read out of the loop."""
    ti.atomic_add(m.worker[me].waits, 1)


@func
def serve(m: Memory, plan: Ref, me: Int, size: Int) -> None:
    place, working = 0, True
    turns = vec(*[0] * DEEPEST)
    while working:
        if me == 0:
            count = 0
            place, count = follow(m, plan, place, turns)
            working = count > 0
            if working:
                _post(m, size, place - 1, count)
        else:
            while m.worker[me].pieces <= 0 and not m.worker[me].dismissed:
                _wait(m, me)
            working = not m.worker[me].dismissed
        _do_pieces(m, plan, me, size)
        if me == 0:
            while m.worker[0].pending > 0:
                _wait(m, me)
            ti.atomic_max(m.worker[0].pending, 0)  # orders the others' writes before what follows
    if me == 0:
        for k in range(1, size):
            m.worker[k].dismissed = 1
    else:
        m.worker[me].dismissed = 0


def _vectorised(context: Context, stage: Stage) -> Stage:
    if not (isinstance(stage, Each) and stage.vector and HAS_ROUTINES):
        return stage

    @routine
    def apart(reals: Any, ints: Any, i: Int):  # type: ignore[no-untyped-def]
        stage.work(memory_of(context, reals, ints), i)

    @func
    def work(m: Memory, i: Int) -> None:
        apart(m.arrays[0], m.arrays[1], i)

    return replace(stage, work=work)


def pool_kernel(context: Context, stages: Stages) -> ArrayKernel:
    plan = Plan(stages, lambda body: tuple(_vectorised(context, stage) for stage in body), share_brief=False)

    def pool(reals: Any, ints: Any):  # type: ignore[no-untyped-def]
        m = memory_of(context, reals, ints)
        ti.loop_config(block_dim=1)
        for worker in range(ti.select(m.world.stopped == 0, m.worker[0].size, 0)):
            serve(m, plan, worker, m.worker[0].size)

    return ArrayKernel(pool)


class PoolSize:
    """Chooses a pool's size. A worker that has lost its core to another program holds up all the rest."""

    _WINDOW, _LONGEST_PAUSE = 0.05, 30.0
    """In seconds of work: the window over which CPU use is measured, and the most before a full pool is tried again."""

    def __init__(self) -> None:
        self._threads = self.size = cpu_threads()
        self._wall = self._cpu = self._reduced_for = self._pause = 0.0
        self.disturbed = False
        """Set if the launch has waited for something else than its work."""

    @contextlib.contextmanager
    def measuring(self, arena: Arena) -> Iterator[int]:
        """Yields the size for the launch that is made in this block."""
        size = min(self.size, arena.capacities["worker"])
        wall, cpu = time.perf_counter(), time.process_time()
        yield size
        self._wall += time.perf_counter() - wall
        self._cpu += time.process_time() - cpu
        if self.disturbed:
            self._wall, self._cpu, self.disturbed = 0.0, 0.0, False
        elif self._wall > self._WINDOW:
            self._review(size, self._cpu / self._wall)
            self._wall = self._cpu = 0.0

    def launch(self, kernel: ArrayKernel, arena: Arena) -> int:
        with self.measuring(arena) as size:
            arena.write("worker", 0, 1, size=size)
            return kernel(*arena.hand_over())

    def _review(self, size: int, cores: float) -> None:
        if size > 1 and cores < 0.75 * size:
            self.size, self._reduced_for = max(1, min(round(cores), size - 1)), 0.0
            lost = self._wall * (1 - cores / size)
            self._pause = min(4 * (self._pause + lost), self._LONGEST_PAUSE)
        elif self.size == self._threads:
            self._pause = max(self._pause - self._wall, 0.0)
        else:
            self._reduced_for += self._wall
            if self._reduced_for >= self._pause:
                self.size = self._threads
