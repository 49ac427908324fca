"""Turns stages into kernels and runs them: each loop spread over the device, or whole stretches on one thread."""

import itertools
import time
from collections.abc import Callable, Hashable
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
from tachphys.device.schema import Schema
from tachphys.device.stages import Count, Each, Kernel, Once, Repeat, Stages, While


class _Context(CompileTimeObject):
    def __init__(self, schema: Schema, features: Hashable, software: bool, few_threads: bool) -> None:
        self.on_cpu = runs_on_cpu()
        self.schema, self.features, self.software, self.few_threads = schema, features, software, few_threads


@formula
def _memory(context: _Context, reals: Any, ints: Any) -> Memory:
    return Memory(reals, ints, context.schema, context.features)


@formula
def _evaluate(m: Memory, count: Count) -> Int:
    return ti.cast(getattr(m.world, count) if isinstance(count, str) else count(m), ti.i32)


@formula
def _unless_stopped(m: Memory, count: Count) -> Int:
    return ti.select(m.world.stopped == 0, _evaluate(m, count), 0)


@func
def _watch_loops(context: _Context, m: Memory) -> None:
    """Mesa's software Vulkan driver silently ends a thread's loops after 65,535 turns in all. Notice if it has."""
    if ti.static(context.software):
        turns = 0
        while turns < m.world.stopped + 2:
            turns += 1 + (m.world.stopped & 2)
        if turns < 2:
            m.world.stopped = 1


@func
def _run_serially(m: Memory, stages: Ref) -> None:
    for k in ti.static(range(len(stages))):
        if ti.static(isinstance(stages[k], Each)):
            for i in range(_evaluate(m, stages[k].count)):
                stages[k].work(m, i)
        elif ti.static(isinstance(stages[k], Once)):
            stages[k].work(m)
        elif ti.static(isinstance(stages[k], Repeat)):
            for _ in range(_evaluate(m, stages[k].count)):
                _run_serially(m, stages[k].body)
        elif ti.static(isinstance(stages[k], While)):
            while _evaluate(m, stages[k].condition):
                _run_serially(m, stages[k].body)
        else:
            _run_serially(m, stages[k].body)


def _serial_kernel(context: _Context, stages: Stages, hot: bool) -> Any:
    def serial(reals: Any, ints: Any):  # type: ignore[no-untyped-def]
        m = _memory(context, reals, ints)
        if m.world.stopped == 0:  # a loop is spread over threads only at a kernel's top level
            _run_serially(m, stages)
            _watch_loops(context, m)

    return ArrayKernel(serial, polish=hot)


def _spread_kernel(context: _Context, stages: Any) -> Any:
    def spread(reals: Any, ints: Any):  # type: ignore[no-untyped-def]
        m = _memory(context, reals, ints)
        for k in ti.static(range(len(stages))):
            if ti.static(isinstance(stages[k], Each) and context.few_threads):
                # Mesa's software driver also loses work when a group's lanes leave nested loops at different times.
                ti.loop_config(block_dim=1 if ti.static(context.software) else 64)
                for thread in range(FEW_THREADS):
                    i, count = thread, _unless_stopped(m, stages[k].count)
                    while i < count:
                        stages[k].work(m, i)
                        i += FEW_THREADS
                    _watch_loops(context, m)
            elif ti.static(isinstance(stages[k], Each)):
                ti.loop_config(serialize=stages[k].brief and context.on_cpu)
                for i in range(_unless_stopped(m, stages[k].count)):
                    stages[k].work(m, i)
                    _watch_loops(context, m)
            elif m.world.stopped == 0:
                stages[k].work(m)

    return ArrayKernel(spread)


def _count_kernel(context: _Context, count: Count) -> Any:
    def ask(reals: Any, ints: Any) -> Int:
        m = _memory(context, reals, ints)
        return _unless_stopped(m, count)

    return ArrayKernel(ask, returns_int=True)


Call = Callable[[Arena], int | None]


class Program:
    """Stages made ready to run on any arena of one schema."""

    def __init__(self, stages: Stages, schema: Schema, features: Hashable, software: bool, few_threads: bool) -> None:
        self._context = _Context(schema, features, software, few_threads)
        self._usual: list[ArrayKernel] = []
        self._run = self._sequence(stages, rare=False)
        self.compile_seconds = 0.0

    def compile(self, arena: Arena) -> None:
        for kernel in self._usual:
            if not kernel.is_compiled:
                self._compile(kernel, arena)

    def __call__(self, arena: Arena) -> None:
        self._run(arena)

    def _compile(self, kernel: ArrayKernel, arena: Arena) -> None:
        """This includes a launch that does nothing, because that is when machine code is made."""
        began, table = time.perf_counter(), self._context.schema.single
        kernel.compile(*arena.arrays)
        stopped = arena.read(table).stopped
        arena.write(table, stopped=1)
        kernel(*arena.arrays)
        arena.write(table, stopped=stopped)
        self.compile_seconds += time.perf_counter() - began

    def _call(self, kernel: ArrayKernel, rare: bool) -> Call:
        if not rare:
            self._usual.append(kernel)

        def launch(arena: Arena) -> int:
            if not kernel.is_compiled:
                self._compile(kernel, arena)
            return kernel(*arena.arrays)

        return launch

    def _sequence(self, stages: Stages, rare: bool) -> Call:
        calls = []
        for flat, group in itertools.groupby(stages, lambda stage: isinstance(stage, Each | Once)):
            if flat:
                calls.append(self._call(_spread_kernel(self._context, tuple(group)), rare))
            else:
                calls += [self._control(stage, rare) for stage in group]

        def run(arena: Arena) -> None:
            for call in calls:
                call(arena)

        return run

    def _control(self, stage: Any, rare: bool) -> Call:
        if isinstance(stage, Kernel):
            if stage.serial:
                return self._call(_serial_kernel(self._context, stage.body, stage.hot), rare or stage.rare)
            return self._sequence(stage.body, rare or stage.rare)
        body = self._sequence(stage.body, rare)
        ask = self._call(
            _count_kernel(self._context, stage.count if isinstance(stage, Repeat) else stage.condition), rare
        )

        def repeat(arena: Arena) -> None:
            for _ in range(ask(arena) or 0):
                body(arena)

        def loop(arena: Arena) -> None:
            while ask(arena):
                body(arena)

        return repeat if isinstance(stage, Repeat) else loop
