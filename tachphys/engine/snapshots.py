"""Takes worlds back to the start of a frame, so that it can be taken again."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from tachphys.arrays import Bools
from tachphys.device.arena import Arena
from tachphys.device.kernels import Kernels

LONGEST_SPAN = 16
"""The most frames from one snapshot to the next, which are also the most that a retry has to repeat."""


@dataclass(frozen=True)
class Orders:
    """What the host writes into the table `world` before a frame. Arrays are (worlds,), and must not change later."""

    columns: dict[str, ArrayLike]
    renew: Bools
    """The worlds whose contacts must be found again."""
    most_steps: int

    def write(self, arena: Arena, only: Bools | None = None) -> None:
        """With `only`, the other worlds are stopped, and otherwise left as they are."""
        which = slice(None) if only is None else only
        renew = self.renew if only is None else self.renew & only
        with arena.editing("world") as world:
            if only is not None:
                world.stopped[:] = 1
            for name, values in self.columns.items():
                getattr(world, name)[which] = np.asarray(values)[which] if np.ndim(values) else values
            world.stale_contacts[renew] = world.stale_pairs[renew] = 1


class Snapshots:
    """Copying a world costs as much as a step of a very simple one, and few frames are ever taken again.

    So with `sparse`, snapshots thin out while no world needs one, and a world that does repeats its frames since the
    last. That gives the same bits, provided that the host calls `forget` if it writes more than the `Orders`.
    """

    def __init__(self, arena: Arena, program: Kernels, sparse: bool) -> None:
        self._arena, self._program = arena, program
        self._span, self._longest_span = 1, LONGEST_SPAN if sparse else 1
        self._since: list[Orders] = []

    def forget(self) -> None:
        """The next frame starts from a snapshot of its own."""
        self._since, self._span = [], 1

    def take_frame(self, orders: Orders) -> None:
        orders.write(self._arena)
        self._program.rewind(self._arena)
        if len(self._since) >= self._span:
            self._since, self._span = [], min(2 * self._span, self._longest_span)
        if not self._since:
            self._arena.save()
        self._since.append(orders)
        self._program(self._arena, orders.most_steps)

    def go_back(self, which: Bools) -> None:
        """Leave these worlds as they were once the last frame's orders had been written."""
        if not which.any():
            return
        self._arena.restore(np.flatnonzero(which))
        *earlier, last = self._since
        for orders in earlier:
            orders.write(self._arena, which)
            self._program.rewind(self._arena)
            self._program(self._arena, orders.most_steps)
        if earlier:
            last.write(self._arena, which)
        self.forget()
