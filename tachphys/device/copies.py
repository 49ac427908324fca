"""Copies of some tables in every world of an arena: on the device, to go back to, and on the host, to read."""

from collections.abc import Sequence

import numpy as np

from tachphys.arrays import Ints
from tachphys.device.arena import Arena, NoRoomError, Records
from tachphys.device.buffers import Buffer, copy, copy_rows


class TableCopy:
    """Unlike the arena's own snapshot, it outlasts frames and growth."""

    def __init__(self, arena: Arena, tables: Sequence[str]) -> None:
        self._exchanges, self._capacities = arena.exchanges(), arena.capacities
        self._copies: list[tuple[Buffer, dict[str, tuple[int, int]]]] = []
        for kind in range(2):
            array, segments = arena.array(kind)
            # Tables that share their memory are copied once.
            names = {segments[name]: name for name in tables if segments[name][1]}
            try:
                kept = Buffer(array.dtype, max(arena.worlds * sum(size for _, size in names), 1))
            except RuntimeError as error:
                raise NoRoomError("The device has no room for a copy of the worlds. Use fewer.") from error
            places, end = {}, 0
            for (start, size), name in names.items():
                copy(array, start, kept, end, size * arena.worlds)
                places[name], end = (end, size), end + size * arena.worlds
            self._copies.append((kept, places))

    def put_back(self, arena: Arena, worlds: Ints) -> None:
        """`worlds` holds none twice. Rows that the tables have gained since are left as they are."""
        for kind, (kept, places) in enumerate(self._copies):
            array, segments = arena.array(kind)
            copy_rows(kept, array, [(*place, *segments[name]) for name, place in places.items()], worlds)
        if arena.capacities != self._capacities:  # the directories that were copied tell of the old arrays
            arena.set_exchanges(worlds, self._exchanges[worlds])


def read_logically(arena: Arena, name: str, exchanges: Ints) -> Records:
    """Like `Arena.read_all`, also for a table that kernels exchange. `exchanges` are the arena's."""
    rows, names, entries = arena.read_all(name), list(arena.schema.tables), exchanges[:, arena.schema.entries[name] + 1]
    for entry in np.unique(entries).tolist():
        if names[entry // 2] != name:
            there = entries == entry
            for block, other in zip(rows.blocks, arena.read_all(names[entry // 2]).blocks, strict=True):
                block[there] = other[there]
    return rows
