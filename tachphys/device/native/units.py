"""A program as *units* of machine code: one for each piece of work, and a driver that follows the control flow."""

import dataclasses
import itertools
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from types import FunctionType, ModuleType
from typing import Any

from tachphys.device.kernels import run_serially
from tachphys.device.language import Int, call_unit, formula, func, python_function, ti
from tachphys.device.memory import Memory
from tachphys.device.orders import Plan
from tachphys.device.pool import serve
from tachphys.device.schema import Schema
from tachphys.device.stages import Each, Once, Repeat, Section, Stages, While, evaluate, run_range

_OWN_UNIT = 4
"""The least `Each.cost` of a stage that is a unit by itself."""


@dataclass(frozen=True)
class Recipe:
    """All that another process needs to compile a program."""

    stages: Callable[[Any], Stages]
    """A module's function of the features."""
    tables: Callable[[Any], Schema]
    """Likewise."""
    features: Hashable
    precision: str
    pooled: bool
    """Whether the driver is that of a pool."""
    atomic: bool
    """Whether several threads may be in one world."""

    @property
    def schema(self) -> Schema:
        return self.tables(self.features)


@dataclass(frozen=True)
class Unit:
    work: Callable[[Memory, Int, Int, Int], None]
    """`work(m, part, first, last)`: a range of the items of one of its stages."""
    name: str
    identity: str
    """Units with the same one have the same code, if the features that they read are the same."""
    group: int
    """0 if it is compiled ahead. Others are compiled when one of their group is first reached."""
    cost: int


def identity(value: Any) -> str:
    """Names a function by its place in the source and all that it has closed over."""
    value = python_function(value)
    if isinstance(value, FunctionType):
        closed = [cell.cell_contents for cell in value.__closure__ or ()]
        code = value.__code__
        place = f"{value.__module__}.{code.co_qualname}:{code.co_firstlineno}:{max(code.co_positions(), key=str)}"
        return place + identity((*closed, value.__defaults__))
    if isinstance(value, ModuleType):
        return value.__name__
    if isinstance(value, tuple | list):
        return f"({','.join(map(identity, value))})"
    if dataclasses.is_dataclass(value):
        return type(value).__name__ + identity([getattr(value, field.name) for field in dataclasses.fields(value)])
    if value is None or isinstance(value, str | int | float):
        return repr(value)
    raise TypeError(f"A stage cannot close over a {type(value).__name__}.")


def _name(work: Any) -> str:
    """For a profiler."""
    function = python_function(work)
    inner = [python_function(cell.cell_contents) for cell in function.__closure__ or ()]
    names = [each.__name__ for each in (function, *inner) if isinstance(each, FunctionType)]
    return ".".join([function.__module__.rpartition(".")[2], *names])


def _unit(parts: dict[str, Each | Once], group: int) -> Unit:
    stages = tuple(parts.values())

    @func
    def work(m: Memory, part: Int, first: Int, last: Int) -> None:
        for k in ti.static(range(len(stages))):
            if ti.static(len(stages) == 1) or part == k:
                if ti.static(isinstance(stages[k], Once)):
                    stages[k].work(m)
                else:
                    run_range(m, stages[k], first, last)

    name = _name(stages[0].work) + "_etc" * (len(stages) > 1)
    return Unit(work, name, identity(list(parts)), group, sum(stage.cost for stage in stages))


def _while_running(condition: Any) -> Any:
    """A unit that could not be compiled does nothing, and its loop might never end."""
    return formula(lambda m: evaluate(m, condition) * (1 - m.world.stopped))


class _Sorting:
    """Sorts work into units. Each costs a twentieth of a second, so the small stages of one module share one."""

    def __init__(self) -> None:
        self.parts: dict[tuple[str, int], dict[str, Each | Once]] = {}
        """By the unit's work or module and its group, and then by their own work."""
        self._groups = itertools.count(1)

    def calling(self, stages: Stages, group: int) -> Stages:
        """The stages, with each piece of work replaced by a call to its unit."""
        calling: list[Any] = []
        for stage in stages:
            if isinstance(stage, Section):
                calling += self.calling(stage.body, next(self._groups) if stage.rare else group)
            elif isinstance(stage, Repeat):
                body = self.calling(stage.body, next(self._groups) if stage.seldom else group)
                calling.append(Repeat(stage.count, body))
            elif isinstance(stage, While):
                calling.append(While(_while_running(stage.condition), self.calling(stage.body, group)))
            else:
                assert isinstance(stage, Each | Once)
                calling.append(self._call(stage, group))
        return tuple(calling)

    def _call(self, stage: Each | Once, group: int) -> Each | Once:
        work = identity(stage.work)
        place = next((place for place, parts in self.parts.items() if work in parts and place[1] in (0, group)), None)
        place = place or (python_function(stage.work).__module__ if stage.cost < _OWN_UNIT else work, group)
        self.parts.setdefault(place, {}).setdefault(work, stage)
        numbers = list(self.parts).index(place), list(self.parts[place]).index(work)
        if isinstance(stage, Once):
            return Once(formula(lambda m: call_unit(*numbers, 0, 1)))
        return replace(stage, work=formula(lambda m, *span: call_unit(*numbers, *span)), ranged=True)


def units_of(recipe: Recipe) -> list[Unit]:
    """The driver is the last. That of a pool is given its worker and their number in place of a range."""
    stages, sorting = recipe.stages(recipe.features), _Sorting()
    calling = sorting.calling(stages, 0)
    units = [_unit(parts, group) for (_, group), parts in sorting.parts.items()]
    plan = Plan(calling, lambda body: body, share_brief=False)

    @func
    def drive(m: Memory, part: Int, worker: Int, size: Int) -> None:
        if ti.static(recipe.pooled):
            serve(m, plan, worker, size)
        elif m.world.stopped == 0:
            run_serially(m, calling)

    return [*units, Unit(drive, "driver", identity((recipe.pooled, stages)), group=0, cost=10)]
