"""Turns stages into kernels: each loop spread over the device, or whole stretches on one thread for each world."""

import abc
import time
from collections.abc import Hashable
from typing import Any

from tachphys.device.arena import Arena
from tachphys.device.language import (
    FEW_THREADS,
    ArrayKernel,
    CompileTimeObject,
    Int,
    Ref,
    formula,
    func,
    runs_on_cpu,
    ti,
)
from tachphys.device.memory import Memory
from tachphys.device.progress import compiling
from tachphys.device.schema import Schema
from tachphys.device.stages import Count, Each, Once, Repeat, Stages, While, evaluate, run_range

_TURNS = 128
"""A batch's worlds are dealt to threads in this many consecutive runs, since neighbours share cache lines."""


class Context(CompileTimeObject):
    def __init__(self, schema: Schema, features: Hashable, software: bool = False) -> None:
        self.on_cpu = runs_on_cpu()
        self.schema, self.features, self.software = schema, features, software


class Kernels(abc.ABC):
    """Some kernels of one context, which are compiled ahead unless they are rare."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._usual: list[ArrayKernel] = []
        self.compile_seconds = 0.0

    def compile(self, arena: Arena) -> None:
        self._compile_all([kernel for kernel in self._usual if not kernel.is_compiled], arena)

    def _compile_all(self, kernels: list[ArrayKernel], arena: Arena) -> None:
        if kernels:
            with compiling(len(kernels)) as note_one:
                for kernel in kernels:
                    self._compile(kernel, arena)
                    note_one()

    def rewind(self, arena: Arena) -> None:  # noqa: B027 (most executors keep no place on the device)
        """Call before each frame, along with the host's other writes, so that a GPU gets them all in one upload."""

    @abc.abstractmethod
    def __call__(self, arena: Arena, steps: int) -> None:
        """Take a frame. `steps` is the most that any world has been asked for."""

    def _compile(self, kernel: ArrayKernel, arena: Arena) -> None:
        """Compile a kernel and launch it with nothing to do, because machine code is only made at the first launch."""
        began, table = time.perf_counter(), self._context.schema.single
        kernel.compile(*arena.hand_over())
        with arena.editing(table) as world:
            stopped, world.stopped[:] = world.stopped.copy(), 1
        kernel(*arena.hand_over())
        with arena.editing(table) as world:
            world.stopped[:] = stopped
        self.compile_seconds += time.perf_counter() - began


@formula
def memory_of(context: Context, reals: Any, ints: Any, world: Int = 0) -> Memory:
    return Memory(reals, ints, context.schema, context.features, world)


@formula
def _unless_stopped(m: Memory, count: Count) -> Int:
    return ti.select(m.world.stopped == 0, evaluate(m, count), 0)


@func
def watch_loops(context: Context, m: Memory) -> None:
    """Mesa's software Vulkan driver silently ends a thread's loops after 65,535 turns in all. Notice if it has."""
    if ti.static(context.software):
        turns = 0
        while turns < m.world.stopped + 2:
            turns += 1 + (m.world.stopped & 2)
        if turns < 2:
            m.world.stopped = 1


@func
def run_serially(m: Memory, stages: Ref) -> None:
    for k in ti.static(range(len(stages))):
        if ti.static(isinstance(stages[k], Each)):
            run_range(m, stages[k], 0, evaluate(m, stages[k].count))
        elif ti.static(isinstance(stages[k], Once)):
            stages[k].work(m)
        elif ti.static(isinstance(stages[k], Repeat)):
            for _ in range(evaluate(m, stages[k].count)):
                run_serially(m, stages[k].body)
        elif ti.static(isinstance(stages[k], While)):
            while evaluate(m, stages[k].condition):
                run_serially(m, stages[k].body)
        else:
            run_serially(m, stages[k].body)


def serial_kernel(context: Context, stages: Stages, hot: bool) -> Any:
    def serial(reals: Any, ints: Any):  # type: ignore[no-untyped-def]
        m = memory_of(context, reals, ints)
        if m.world.stopped == 0:  # a loop is spread over threads only at a kernel's top level
            run_serially(m, stages)
            watch_loops(context, m)

    return ArrayKernel(serial, polish=hot)


def spread_kernel(context: Context, stages: Any, few_threads: bool) -> Any:
    def spread(reals: Any, ints: Any):  # type: ignore[no-untyped-def]
        m = memory_of(context, reals, ints)
        for k in ti.static(range(len(stages))):
            if ti.static(isinstance(stages[k], Each) and (few_threads or context.software)):
                # Mesa's software driver also loses work when a group's lanes leave nested loops at different times.
                ti.loop_config(block_dim=1 if ti.static(context.software) else 64)
                for thread in range(FEW_THREADS):
                    i, count = thread, _unless_stopped(m, stages[k].count)
                    while i < count:
                        stages[k].work(m, i)
                        i += FEW_THREADS
                    watch_loops(context, m)
            elif ti.static(isinstance(stages[k], Each)):
                ti.loop_config(serialize=stages[k].brief and context.on_cpu)
                for i in range(_unless_stopped(m, stages[k].count)):
                    stages[k].work(m, i)
                    watch_loops(context, m)
            elif m.world.stopped == 0:
                stages[k].work(m)

    return ArrayKernel(spread)


def count_kernel(context: Context, count: Count) -> Any:
    def ask(reals: Any, ints: Any) -> Int:
        m = memory_of(context, reals, ints)
        return _unless_stopped(m, count)

    return ArrayKernel(ask, returns_int=True)


def batch_kernel(context: Context, stages: Stages) -> ArrayKernel:
    """One thread takes each world through all the stages."""
    world_count = context.schema.world_count

    def batch(reals: Any, ints: Any):  # type: ignore[no-untyped-def]
        ti.loop_config(block_dim=1)
        for turn in range(_TURNS):
            run = (ints[world_count] + _TURNS - 1) // _TURNS
            for world in range(turn * run, ti.min(turn * run + run, ints[world_count])):
                m = memory_of(context, reals, ints, world)
                if m.world.stopped == 0:
                    run_serially(m, stages)

    return ArrayKernel(batch)
