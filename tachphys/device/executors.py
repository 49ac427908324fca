"""The ways to run stages. None of them changes what a stage computes.

`Serial` and `WorkerPool` are for the CPU, `Teams` for CUDA, and `Spread` for Vulkan.
"""

import itertools
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, TypeAlias

from tachphys.device.arena import Arena
from tachphys.device.kernels import Context, Kernels, batch_kernel, count_kernel, serial_kernel, spread_kernel
from tachphys.device.language import ArrayKernel
from tachphys.device.pool import PoolSize, pool_kernel
from tachphys.device.schema import Schema
from tachphys.device.stages import Each, Once, Repeat, Section, Stages
from tachphys.device.teams import Teams, TeamsProgram


@dataclass(frozen=True)
class Serial:
    """One thread takes each section in one launch, which suits small scenes, where launches cost more than the work."""

    many_worlds: bool = False
    """Whether a thread takes each world of a batch through all the stages."""


@dataclass(frozen=True)
class WorkerPool:
    """The CPU's threads take each section together, in one launch. See `pool`."""


@dataclass(frozen=True)
class Spread:
    """Each loop is a parallel loop of its own, and the host makes every decision. It needs no barrier in a kernel."""

    few_threads: bool = False
    """Whether loops are short enough to share a fixed few threads."""


Executor: TypeAlias = Serial | WorkerPool | Spread | Teams
Call = Callable[[Arena], int | None]


class _HostDriven(Kernels):
    """For one world. The host follows the control flow between kernels."""

    def __init__(self, stages: Stages, context: Context, executor: Serial | WorkerPool | Spread) -> None:
        super().__init__(context)
        self._executor, self._pool_size = executor, PoolSize()
        self._run = self._sequence(stages, rare=False)

    def __call__(self, arena: Arena, steps: int) -> None:
        self._run(arena)

    def _call(self, kernel: ArrayKernel, rare: bool, pool: bool = False) -> Call:
        if not rare:
            self._usual.append(kernel)

        def launch(arena: Arena) -> int:
            if not kernel.is_compiled:
                self._compile_all([kernel], arena)
            return self._pool_size.launch(kernel, arena) if pool else kernel(*arena.hand_over())

        return launch

    def _sequence(self, stages: Stages, rare: bool) -> Call:
        calls, few_threads = [], isinstance(self._executor, Spread) and self._executor.few_threads
        for flat, group in itertools.groupby(stages, lambda stage: isinstance(stage, Each | Once)):
            if flat:
                calls.append(self._call(spread_kernel(self._context, tuple(group), few_threads), rare))
            else:
                calls += [self._control(stage, rare) for stage in group]

        def run(arena: Arena) -> None:
            for call in calls:
                call(arena)

        return run

    def _control(self, stage: Any, rare: bool) -> Call:
        if isinstance(stage, Section):
            if isinstance(self._executor, WorkerPool):
                return self._call(pool_kernel(self._context, stage.body), rare or stage.rare, pool=True)
            if isinstance(self._executor, Serial):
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


class _ThreadForEachWorld(Kernels):
    def __init__(self, stages: Stages, context: Context) -> None:
        super().__init__(context)
        self._usual.append(batch_kernel(context, stages))

    def __call__(self, arena: Arena, steps: int) -> None:
        self.compile(arena)
        self._usual[0](*arena.hand_over())


def program(executor: Executor, stages: Stages, schema: Schema, features: Hashable, software: bool = False) -> Kernels:
    """Stages made ready to run on any arena. `software` is whether a driver emulates the GPU."""
    context = Context(schema, features, software)
    if isinstance(executor, Teams):
        return TeamsProgram(stages, context, executor)
    if isinstance(executor, Serial) and executor.many_worlds:
        return _ThreadForEachWorld(stages, context)
    return _HostDriven(stages, context, executor)
