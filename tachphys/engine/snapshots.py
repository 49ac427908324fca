"""Takes worlds back to the start of a frame, so that it can be taken again."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from tachphys.arrays import Bools, Ints
from tachphys.device.arena import Arena
from tachphys.device.kernels import Kernels

LONGEST_SPAN = 16
"""The most frames from one snapshot to the next, which are also the most that a retry has to repeat."""
_MOST_EDITS = 16
"""Between two frames. After more, a new snapshot costs less than keeping them."""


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


@dataclass(frozen=True)
class Edit:
    """What a caller has set between frames: some columns of one row, in some worlds."""

    table: str
    worlds: Ints
    row: int
    columns: dict[str, ArrayLike]
    """Values are (worlds, ...), or one number."""

    def copy(self) -> "Edit":
        return Edit(self.table, self.worlds.copy(), self.row, {name: np.array(v) for name, v in self.columns.items()})

    def write(self, arena: Arena, only: Bools) -> None:
        places = only[self.worlds]
        with arena.editing(self.table) as rows:
            for name, values in self.columns.items():
                getattr(rows, name)[self.worlds[places], self.row] = (
                    np.asarray(values)[places] if np.ndim(values) else values
                )


class Snapshots:
    """Copying a world costs as much as a step of a very simple one, and few frames are ever taken again.

    So with `sparse`, snapshots thin out while no world needs one, and a world that does repeats its frames since the
    last. That gives the same bits, provided that the host calls `note` or `forget` for all but the `Orders`.
    """

    def __init__(self, arena: Arena, program: Kernels, sparse: bool) -> None:
        self._arena, self._program = arena, program
        self._span, self._longest_span = 1, LONGEST_SPAN if sparse else 1
        self._since: list[tuple[list[Edit], Orders]] = []
        self._edits: list[Edit] = []

    def forget(self) -> None:
        """The next frame starts from a snapshot of its own."""
        self._since, self._edits, self._span = [], [], 1

    def note(self, edit: Edit) -> None:
        """Of a table that is state. It is made again in a world that repeats its frames."""
        if len(self._edits) == _MOST_EDITS:
            self.forget()
        elif 0 < len(self._since) < self._span:
            self._edits.append(edit.copy())

    def take_frame(self, orders: Orders) -> None:
        orders.write(self._arena)
        self._program.rewind(self._arena)
        if len(self._since) >= self._span:
            self._since, self._span = [], min(2 * self._span, self._longest_span)
        if not self._since:
            self._arena.save()
        self._since.append((self._edits, orders))
        self._edits = []
        self._program(self._arena, orders.most_steps)

    def go_back(self, which: Bools) -> None:
        """Leave these worlds as they were once the last frame's orders had been written."""
        if not which.any():
            return
        self._arena.restore(np.flatnonzero(which))
        for frame, (edits, orders) in enumerate(self._since if len(self._since) > 1 else (), 1):
            for edit in edits:
                edit.write(self._arena, which)
            orders.write(self._arena, which)
            if frame < len(self._since):
                self._program.rewind(self._arena)
                self._program(self._arena, orders.most_steps)
        self.forget()
