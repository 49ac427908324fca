"""Turns stages into kernels: each loop spread over the device, or whole stretches on one thread for each world."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

from tachphys.device.crew import Plan, serve
from tachphys.device.language import (
    FEW_THREADS,
    HAS_ROUTINES,
    ArrayKernel,
    CompileTimeObject,
    Int,
    Ref,
    formula,
    func,
    routine,
    runs_on_cpu,
    ti,
)
from tachphys.device.memory import Memory
from tachphys.device.schema import Schema
from tachphys.device.stages import Count, Each, Once, Repeat, Stages, While, evaluate

_TURNS = 128
"""Threads take a batch's worlds in this many runs of neighbours, which share lines of the cache."""


class Context(CompileTimeObject):
    def __init__(self, schema: Schema, features: Hashable, software: bool, few_threads: bool) -> None:
        self.on_cpu = runs_on_cpu()
        self.schema, self.features, self.software, self.few_threads = schema, features, software, few_threads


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
            for i in range(evaluate(m, stages[k].count)):
                stages[k].work(m, i)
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


def _vectorised(context: Context, stage: Each) -> Each:
    @routine
    def apart(reals: Any, ints: Any, i: Int):  # type: ignore[no-untyped-def]
        stage.work(memory_of(context, reals, ints), i)

    @func
    def work(m: Memory, i: Int) -> None:
        apart(m.arrays[0], m.arrays[1], i)

    return replace(stage, work=work)


def crew_kernel(context: Context, stages: Stages) -> Any:
    plan = Plan(stages, lambda stage: _vectorised(context, stage) if stage.vector and HAS_ROUTINES else stage)

    def crew(reals: Any, ints: Any):  # type: ignore[no-untyped-def]
        m = memory_of(context, reals, ints)
        ti.loop_config(block_dim=1)
        for member in range(ti.select(m.world.stopped == 0, m.member[0].size, 0)):
            serve(m, plan, member, m.member[0].size)

    return ArrayKernel(crew)


def spread_kernel(context: Context, stages: Any) -> Any:
    def spread(reals: Any, ints: Any):  # type: ignore[no-untyped-def]
        m = memory_of(context, reals, ints)
        for k in ti.static(range(len(stages))):
            if ti.static(isinstance(stages[k], Each) and context.few_threads):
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

    return ArrayKernel(spread, loops=sum(isinstance(stage, Each) for stage in stages))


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

    return ArrayKernel(batch, loops=1)
