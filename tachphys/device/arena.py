"""The tables of some worlds as the host sees them: allocation, reading, writing, snapshots and growth.

Each array starts with the worlds' heads, which hold their directories and their single rows. Then comes each table in
turn, with an equal slab of rows for every world, so that one copy reads a table of all of them.
"""

import contextlib
import copy as copying
from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tachphys.arrays import Ints
from tachphys.device.buffers import Buffer, copy, copy_rows
from tachphys.device.memory import ADDRESS_MASK
from tachphys.device.schema import LINE, Schema, Table
from tachphys.device.traffic import TRAFFIC
from tachphys.errors import SimulationError

_KINDS = range(2)


class NoRoomError(SimulationError):
    """The arrays cannot be as large as they need to be."""


class Records:
    """Some rows on the host. Each column is a NumPy view whose first axes are those of the rows."""

    def __init__(self, table: Table, blocks: list[NDArray[Any]]) -> None:
        self.table, self.blocks = table, blocks

    def __getattr__(self, name: str) -> NDArray[Any]:
        kind, place, shape = self.table.places[name]
        values = self.blocks[kind][..., place]
        return values.reshape(values.shape[:-1] + shape) if len(shape) > 1 else values

    def __getitem__(self, rows: Any) -> "Records":
        return Records(self.table, [block[rows] for block in self.blocks])


class Arena:
    """The two device arrays, and a snapshot of the part that is state. `read` and `write` address the first world."""

    def __init__(self, schema: Schema, capacities: Mapping[str, int], real_type: type, worlds: int = 1) -> None:
        self.schema, self.types, self.worlds = schema, (real_type, np.int32), worlds
        self.capacities = {name: capacities.get(name, 1) for name in schema.tables}
        self._world = 0
        self._allocate()

    def _allocate(self) -> None:
        schema, ends = self.schema, [0, 0]
        slabs: dict[tuple[str, int], tuple[int, int]] = {}
        for state in (True, False):
            for name, table in schema.tables.items():
                for kind in _KINDS if table.state == state else ():
                    size = schema.head[kind] if name == schema.single else table.widths[kind] * self.capacities[name]
                    slabs[name, kind] = ends[kind], size
                    ends[kind] += -(-size * self.worlds // LINE) * LINE  # so that no vector straddles two cache lines
            if state:
                state_sizes = list(ends)
        if max(ends) > ADDRESS_MASK:
            raise NoRoomError("The scene needs more than 2³⁰ numbers on the device. Use fewer or coarser bodies.")
        try:
            self._buffers = [Buffer(kind, size) for kind, size in zip(self.types, ends, strict=True)]
            self._saved = [Buffer(kind, size) for kind, size in zip(self.types, state_sizes, strict=True)]
        except RuntimeError as error:
            raise NoRoomError(f"The device has no room for this scene: {error}") from None
        self._slabs, self._state_sizes = slabs, state_sizes
        self.arrays: list[Any] = [buffer.device for buffer in self._buffers]
        """The reals and the integers, as kernels take them."""
        starts, sizes = np.array([slabs[name, kind] for name in schema.tables for kind in _KINDS]).T
        self._directory = (starts + sizes * np.arange(self.worlds)[:, None]).astype(np.int32)
        self._directory[:, 1] += schema.first_whole
        self._homes = self._directory.copy()
        self._write_directory()

    def _write_directory(self) -> None:
        with self._slab(self.schema.single, 1, changing=True) as heads:
            heads[:, : self.schema.directory_size] = self._directory
            heads[:, self.schema.world_count] = self.worlds

    def of(self, world: int) -> Self:
        """The same arrays, with `read` and `write` addressing another world. It holds until the arena grows."""
        view = copying.copy(self)
        view._world = world
        return view

    def refresh_directory(self) -> None:
        """Call before reading tables that kernels may have exchanged."""
        row = self._directory[self._world]
        copy(self._buffers[1], self._world * self.schema.head[1], row, 0, len(row))

    def _start(self, name: str, kind: int, first: int) -> int:
        start = self._directory[self._world, self.schema.entries[name] + kind]
        return int(start) + int(first) * self.schema.tables[name].widths[kind]

    def read(self, name: str, first: int = 0, count: int | None = None) -> Records:
        table = self.schema.tables[name]
        count = self.capacities[name] - first if count is None else count
        blocks: list[NDArray[Any]] = [
            np.empty((count, width), kind) for width, kind in zip(table.widths, self.types, strict=True)
        ]
        for kind, block in enumerate(blocks):
            copy(self._buffers[kind], self._start(name, kind, first), block.reshape(-1), 0, block.size)
        return Records(table, blocks)

    def write(self, name: str, first: int = 0, count: int | None = None, /, **columns: ArrayLike) -> None:
        """Set some columns of some rows, by default of all rows."""
        records = self.read(name, first, count)
        for column, values in columns.items():
            getattr(records, column)[...] = values
        for kind in {records.table.columns[column].whole for column in columns}:
            block = records.blocks[kind]
            copy(block.reshape(-1), 0, self._buffers[kind], self._start(name, kind, first), block.size)

    @contextlib.contextmanager
    def _slab(self, name: str, kind: int, changing: bool) -> Iterator[NDArray[Any]]:
        """(worlds, numbers): on the CPU the memory itself, and otherwise a copy."""
        (start, size), buffer = self._slabs[name, kind], self._buffers[kind]
        if buffer.view is not None:
            TRAFFIC.reads += 1  # as it would be on a GPU
            yield buffer.view[start : start + size * self.worlds].reshape(self.worlds, size)
            return
        numbers: NDArray[Any] = np.empty(size * self.worlds, self.types[kind])
        copy(buffer, start, numbers, 0, len(numbers))
        yield numbers.reshape(self.worlds, size)
        if changing:
            copy(numbers, 0, buffer, start, len(numbers))

    def _as_records(self, name: str, slabs: list[NDArray[Any]]) -> Records:
        table = self.schema.tables[name]
        if name == self.schema.single:
            return Records(table, [slabs[0], slabs[1][:, self.schema.first_whole :]])
        shape = (self.worlds, self.capacities[name])
        return Records(table, [slab.reshape(*shape, width) for slab, width in zip(slabs, table.widths, strict=True)])

    def read_all(self, name: str) -> Records:
        """A copy, as (worlds, rows), or (worlds,) for the single row. Not for tables that kernels exchange."""
        slabs: list[NDArray[Any]] = [np.empty((self.worlds, self._slabs[name, k][1]), self.types[k]) for k in _KINDS]
        for kind, slab in enumerate(slabs):
            copy(self._buffers[kind], self._slabs[name, kind][0], slab.reshape(-1), 0, slab.size)
        return self._as_records(name, slabs)

    @contextlib.contextmanager
    def editing(self, name: str) -> Iterator[Records]:
        """Like `read_all`, but changes reach the device. The rows must not be used after the block."""
        with self._slab(name, 0, changing=True) as reals, self._slab(name, 1, changing=True) as wholes:
            yield self._as_records(name, [reals, wholes])

    def save(self) -> None:
        for array, saved, size in zip(self._buffers, self._saved, self._state_sizes, strict=True):
            copy(array, 0, saved, 0, size)

    def restore(self, worlds: Ints) -> None:
        """Take some worlds back to the snapshot."""
        if not len(worlds):
            return
        if len(worlds) == self.worlds:
            for array, saved, size in zip(self._buffers, self._saved, self._state_sizes, strict=True):
                copy(saved, 0, array, 0, size)
            return
        for (name, kind), slab in self._slabs.items():
            if self.schema.tables[name].state:
                copy_rows(self._saved[kind], slab, self._buffers[kind], slab, worlds)

    def grow(self, capacities: Mapping[str, int]) -> None:
        """Give some tables more rows, keeping all contents. If any needs them, the snapshot is dropped."""
        grown = {name: max(rows, int(capacities.get(name, 0))) for name, rows in self.capacities.items()}
        if grown == self.capacities:
            return
        with self._slab(self.schema.single, 1, changing=False) as heads:
            directory = heads[:, : self.schema.directory_size].copy()
        old_buffers, old_slabs, old_homes = self._buffers, self._slabs, self._homes
        self.capacities, self._saved = grown, []
        self._allocate()
        for (name, kind), slab in old_slabs.items():
            copy_rows(old_buffers[kind], slab, self._buffers[kind], self._slabs[name, kind], np.arange(self.worlds))
        # Tables that kernels have exchanged stay so.
        moved = np.flatnonzero((directory != old_homes).any(0))
        for entry in moved:
            for home in moved[moved % 2 == entry % 2]:
                there = directory[:, entry] == old_homes[:, home]
                self._directory[there, entry] = self._homes[there, home]
        self._write_directory()

    def release(self) -> None:
        self._buffers, self._saved, self.arrays = [], [], []
