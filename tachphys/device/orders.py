"""Stages as a flat list of *orders*, which are instructions with jumps, for kernels that follow the control flow
themselves.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tachphys.device.language import CompileTimeObject, Int, Ref, func, inline, ti
from tachphys.device.memory import Memory
from tachphys.device.stages import Count, Each, EachTeam, Once, Repeat, Section, Stages, While, evaluate, run_range

DEEPEST = 8
"""How many `Repeat`s may be nested."""
UNCOMPILED = -1
"""The count with which `follow` stops at a rare section that the plan leaves out."""


@dataclass(frozen=True)
class Jump:
    """Go to `target` if a count is zero."""

    target: int
    count: Count


@dataclass(frozen=True)
class Tally:
    """Set the loop counter of the `Repeat` at some depth."""

    depth: int
    count: Count


@dataclass(frozen=True)
class Turn:
    """Decrement that counter, or go to `target` if it is zero."""

    depth: int
    target: int


@dataclass(frozen=True)
class Rare:
    """The start of a rare section, which ends before `target`."""

    target: int


def _nothing(m: Memory) -> int:
    return 0


def _flatten(stages: Stages, adapt: Callable[[Stages], Stages], start: int, depth: int) -> list[Any]:
    """The orders for some stages, numbered from `start`. A stage that holds no others is one order."""
    orders: list[Any] = []
    for stage in adapt(stages):
        here = start + len(orders)
        if isinstance(stage, Section):
            body = _flatten(stage.body, adapt, here + stage.rare, depth)
            orders += [Rare(here + len(body) + 1)] * stage.rare + body
        elif isinstance(stage, While):
            body = _flatten(stage.body, adapt, here + 1, depth)
            orders += [Jump(here + len(body) + 2, stage.condition), *body, Jump(here, _nothing)]
        elif isinstance(stage, Repeat):
            assert depth < DEEPEST
            body = _flatten(stage.body, adapt, here + 2, depth + 1)
            orders += [Tally(depth, stage.count), Turn(depth, here + len(body) + 3), *body, Jump(here + 1, _nothing)]
        else:
            orders.append(stage)
    return orders


class Plan(CompileTimeObject):
    """The orders of one kernel. Plans of the same stages give each order the same place, with or without `rare`."""

    def __init__(self, stages: Stages, adapt: Callable[[Stages], Stages], share_brief: bool, rare: bool = True) -> None:
        """`adapt` may replace the stages of each body. `rare` is whether rare sections are compiled."""
        self.orders, self.rare = _flatten(stages, adapt, 0, 0), rare
        self.rare_places = {
            place
            for k, order in enumerate(self.orders)
            if isinstance(order, Rare)
            for place in range(k + 1, order.target)
        }
        self.places = [k for k in range(len(self.orders)) if rare or k not in self.rare_places]
        self.loops = [
            k
            for k in self.places
            if isinstance(order := self.orders[k], EachTeam)
            or (isinstance(order, Each) and (share_brief or not order.brief))
        ]
        """The indices of the orders that are parallel loops."""


@inline
def in_groups(places: list[int]) -> list[list[int]]:
    """Split n places into groups of about √n, so that a kernel finds one in about 2√n comparisons."""
    size = math.isqrt(len(places)) + 1
    return [places[k : k + size] for k in range(0, len(places), size)]


@func
def follow(m: Memory, plan: Ref, place: Int, turns: Ref) -> tuple[Int, Int]:
    """Carry out the orders up to a shared loop with something to do.

    Returns the place after that loop, and its count: 0 at the end of the orders.
    """
    count = 0
    while count == 0 and place < ti.static(len(plan.orders)):
        for group in ti.static(in_groups(plan.places)):
            if place <= group[-1] and count == 0:
                for k in ti.static(group):
                    if place == k and count == 0:
                        place += 1
                        if ti.static(k in plan.loops):
                            count = ti.max(evaluate(m, plan.orders[k].count), 0)
                        elif ti.static(isinstance(plan.orders[k], Each)):
                            run_range(m, plan.orders[k], 0, evaluate(m, plan.orders[k].count))
                        elif ti.static(isinstance(plan.orders[k], Once)):
                            plan.orders[k].work(m)
                        elif ti.static(isinstance(plan.orders[k], Rare)):
                            count = 0 if ti.static(plan.rare) else UNCOMPILED
                        elif ti.static(isinstance(plan.orders[k], Tally)):
                            turns[plan.orders[k].depth] = evaluate(m, plan.orders[k].count)
                        elif ti.static(isinstance(plan.orders[k], Turn)):
                            turns[plan.orders[k].depth] -= 1
                            if turns[plan.orders[k].depth] < 0:
                                place = plan.orders[k].target
                        elif evaluate(m, plan.orders[k].count) == 0:
                            place = plan.orders[k].target
    return place, count
