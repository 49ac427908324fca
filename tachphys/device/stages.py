"""The control flow of a step, as data. The physics is written once, in these terms; `executors` decides how it runs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from tachphys.device.language import Int, Ref, Struct, formula, func, ti
from tachphys.device.memory import Memory

Count: TypeAlias = Callable[[Memory], Int] | str
"""A device function, or the name of a column of the world."""


@dataclass(frozen=True)
class Each:
    """`work(m, i)` for every i below a count. The calls must not depend on one another, nor change the count."""

    count: Count
    work: Callable[..., None]
    brief: bool = False
    """Whether it is too little work to be worth waking the CPU's threads for."""
    vector: bool = False
    """Whether the work is written for the CPU's vector units. At most one stage of a kernel; see `routine`."""
    cost: int = 1
    """Of one call, roughly, in hundreds of instructions. It decides where a GPU runs the loop, never the result."""
    joins: bool = False
    """Whether it is independent of the `Each` before it, so that a GPU can run the two as one loop."""
    ranged: bool = False
    """Whether the work is `work(m, first, last)`, for a range of items. Only the CPU runs that."""


@dataclass(frozen=True)
class EachTeam:
    """`work(m, team, k)` for every k below a count, by all the threads of one team. Only `teams` runs it.

    The work returns what it cost the team's first thread, in the units of `Each.cost`.
    """

    count: Count
    work: Callable[[Memory, Struct, Int], Int]


@dataclass(frozen=True)
class Once:
    work: Callable[[Memory], None]
    cost: int = 1
    """As for `Each`, of one of the items that it goes through."""


@dataclass(frozen=True)
class Repeat:
    """The body as many times as a count that is taken beforehand. A flag as the count makes this an `if`."""

    count: Count
    body: "Stages"
    seldom: bool = False
    """Whether many runs never enter it, so that the CPU compiles it only when one does."""


@dataclass(frozen=True)
class While:
    condition: Count
    body: "Stages"


@dataclass(frozen=True)
class Section:
    """Stages that an executor may compile apart from their neighbours, which keeps compile times short."""

    body: "Stages"
    rare: bool = False
    """Whether to put off compiling it until it is first reached, which many runs never do."""
    hot: bool = False
    """Whether it is small, and worth a slower compile."""


Stage: TypeAlias = Each | EachTeam | Once | Repeat | While | Section
Stages: TypeAlias = tuple[Stage, ...]


def section(*stages: Stage) -> Section:
    return Section(stages)


def only(condition: object, *stages: Stage) -> Stages:
    """The stages, if something that is known at compile time holds."""
    return stages if condition else ()


@formula
def evaluate(m: Memory, count: Count) -> Int:
    return ti.cast(getattr(m.world, count) if isinstance(count, str) else count(m), ti.i32)


@func
def run_range(m: Memory, stage: Ref, first: Int, last: Int) -> None:
    """Some items of an `Each`, on this thread."""
    if ti.static(stage.ranged):
        if first < last:
            stage.work(m, first, last)
    else:
        for i in range(first, last):
            stage.work(m, i)
