"""Runs stages: on one world, with the host deciding between kernels, or on many worlds with a thread for each."""

import abc
import itertools
import time
from collections.abc import Callable, Hashable
from typing import Any

from tachphys.device.arena import Arena
from tachphys.device.crew import Staffing
from tachphys.device.kernels import Context, batch_kernel, count_kernel, crew_kernel, serial_kernel, spread_kernel
from tachphys.device.language import ArrayKernel
from tachphys.device.schema import Schema
from tachphys.device.stages import Each, Kernel, Once, Repeat, Stages

Call = Callable[[Arena], int | None]


class Kernels(abc.ABC):
    """Some kernels of one context, which are compiled ahead unless they are rare."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._usual: list[ArrayKernel] = []
        self.compile_seconds = 0.0

    def compile(self, arena: Arena) -> None:
        for kernel in self._usual:
            if not kernel.is_compiled:
                self._compile(kernel, arena)

    @abc.abstractmethod
    def __call__(self, arena: Arena, steps: int) -> None:
        """Take a frame. `steps` is the most that any world has been asked for."""

    def _compile(self, kernel: ArrayKernel, arena: Arena) -> None:
        """This includes a launch that does nothing, because that is when machine code is made."""
        began, table = time.perf_counter(), self._context.schema.single
        kernel.compile(*arena.arrays)
        with arena.editing(table) as world:
            stopped, world.stopped[:] = world.stopped.copy(), 1
        kernel(*arena.arrays)
        with arena.editing(table) as world:
            world.stopped[:] = stopped
        self.compile_seconds += time.perf_counter() - began


class Program(Kernels):
    """Stages made ready to run on any arena of one world."""

    def __init__(self, stages: Stages, schema: Schema, features: Hashable, software: bool, few_threads: bool) -> None:
        super().__init__(Context(schema, features, software, few_threads))
        self._staffing = Staffing()
        self._run = self._sequence(stages, rare=False)

    def __call__(self, arena: Arena, steps: int) -> None:
        self._run(arena)

    def _call(self, kernel: ArrayKernel, rare: bool, crew: bool = False) -> Call:
        if not rare:
            self._usual.append(kernel)

        def launch(arena: Arena) -> int:
            if not kernel.is_compiled:
                self._compile(kernel, arena)
            return self._staffing.launch(kernel, arena) if crew else kernel(*arena.arrays)

        return launch

    def _sequence(self, stages: Stages, rare: bool) -> Call:
        calls = []
        for flat, group in itertools.groupby(stages, lambda stage: isinstance(stage, Each | Once)):
            if flat:
                calls.append(self._call(spread_kernel(self._context, tuple(group)), rare))
            else:
                calls += [self._control(stage, rare) for stage in group]

        def run(arena: Arena) -> None:
            for call in calls:
                call(arena)

        return run

    def _control(self, stage: Any, rare: bool) -> Call:
        if isinstance(stage, Kernel):
            if stage.crew:
                return self._call(crew_kernel(self._context, stage.body), rare or stage.rare, crew=True)
            if stage.serial:
                return self._call(serial_kernel(self._context, stage.body, stage.hot), rare or stage.rare)
            return self._sequence(stage.body, rare or stage.rare)
        body = self._sequence(stage.body, rare)
        ask = self._call(
            count_kernel(self._context, stage.count if isinstance(stage, Repeat) else stage.condition), rare
        )

        def repeat(arena: Arena) -> None:
            for _ in range(ask(arena) or 0):
                body(arena)

        def loop(arena: Arena) -> None:
            while ask(arena):
                body(arena)

        return repeat if isinstance(stage, Repeat) else loop


class BatchProgram:
    """Stages made ready to run on every world of an arena as one kernel, which suits the CPU."""

    def __init__(self, stages: Stages, schema: Schema, features: Hashable) -> None:
        self._kernel = batch_kernel(Context(schema, features, software=False, few_threads=False), stages)

    def __call__(self, arena: Arena, steps: int) -> None:
        if not self._kernel.is_compiled:
            self._kernel.compile(*arena.arrays)
        self._kernel(*arena.arrays)
