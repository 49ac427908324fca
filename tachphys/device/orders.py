"""Stages as a flat list of orders with jumps, for kernels that follow the control flow themselves."""

from dataclasses import dataclass
from typing import Any

from tachphys.device.memory import Memory
from tachphys.device.stages import Count, Kernel, Repeat, Stages, While


@dataclass(frozen=True)
class Jump:
    """Go to `target` if a count is zero."""

    target: int
    count: Count


@dataclass(frozen=True)
class Tally:
    """Set the turns that are left of the `Repeat` at some depth."""

    depth: int
    count: Count


@dataclass(frozen=True)
class Turn:
    """Use up one of those turns, or go to `target` if none is left."""

    depth: int
    target: int


def _nothing(m: Memory) -> int:
    return 0


def flatten(stages: Stages, start: int = 0, depth: int = 0) -> list[Any]:
    """Any stage that holds no others is an order as it is. `start` is the place of the first."""
    orders: list[Any] = []
    for stage in stages:
        here = start + len(orders)
        if isinstance(stage, Kernel):
            orders += flatten(stage.body, here, depth)
        elif isinstance(stage, While):
            body = flatten(stage.body, here + 1, depth)
            orders += [Jump(here + len(body) + 2, stage.condition), *body, Jump(here, _nothing)]
        elif isinstance(stage, Repeat):
            body = flatten(stage.body, here + 2, depth + 1)
            orders += [Tally(depth, stage.count), Turn(depth, here + len(body) + 3), *body, Jump(here + 1, _nothing)]
        else:
            orders.append(stage)
    return orders


def successors(orders: list[Any], place: int) -> list[int]:
    """Where the order at a place can lead."""
    order = orders[place]
    if isinstance(order, Jump) and order.count is _nothing:
        return [order.target]
    return [place + 1, order.target] if isinstance(order, Jump | Turn) else [place + 1]
