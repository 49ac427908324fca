"""The tables of some worlds as the host sees them: allocation, reading, writing, snapshots and growth.

Each array starts with the worlds' heads, which hold their directories and their single rows. Then comes each table in
turn, with an equal segment of rows for every world, so that one copy reads a table of all of them.
"""

import contextlib
import copy as copying
from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tachphys.arrays import Ints
from tachphys.device.buffers import Buffer, copy, copy_rows
from tachphys.device.free_memory import free_bytes, gigabytes
from tachphys.device.language import runs_on_cpu
from tachphys.device.memory import ADDRESS_MASK
from tachphys.device.mirror import Mirror, Span
from tachphys.device.schema import LINE, Schema, Table
from tachphys.errors import SimulationError

_KINDS = range(2)
_ALWAYS_THERE = 10**8
"""Fewer bytes than this are allocated without a look at how many are free."""
_REMEDY = "Use fewer or coarser bodies."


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
        self._write_directory()

    def _allocate(self) -> None:
        schema, ends = self.schema, [0, 0]
        segments: dict[tuple[str, int], tuple[int, int]] = {}
        for state in (True, False):
            for name, table in schema.tables.items():
                for kind in _KINDS if table.state == state else ():
                    size = schema.head[kind] if name == schema.single else table.widths[kind] * self.capacities[name]
                    segments[name, kind] = ends[kind], size
                    ends[kind] += -(-size * self.worlds // LINE) * LINE  # so that no vector straddles two cache lines
            if state:
                state_sizes = list(ends)
        needed = sum(
            np.dtype(kind).itemsize * (size + saved)
            for kind, size, saved in zip(self.types, ends, state_sizes, strict=True)
        )
        problem = f"The scene's bodies and contacts need {gigabytes(needed)}"
        if max(ends) > ADDRESS_MASK:
            raise NoRoomError(f"{problem}, in tables past the limit of 2³⁰ numbers. {_REMEDY}")
        # Linux grants memory that it does not have, and kills the process when it is used.
        if needed > _ALWAYS_THERE and runs_on_cpu() and needed > (free := free_bytes()):
            raise NoRoomError(f"{problem} of memory, and {gigabytes(free)} is free. {_REMEDY}")
        try:
            self._buffers = [Buffer(kind, size) for kind, size in zip(self.types, ends, strict=True)]
            self._saved = [Buffer(kind, size) for kind, size in zip(self.types, state_sizes, strict=True)]
        except RuntimeError as error:
            raise NoRoomError(f"{problem}, and the device has no room for that. {_REMEDY}") from error
        self._segments, self._state_sizes = segments, state_sizes
        self._arrays = [buffer.device for buffer in self._buffers]
        spans = (Span(kind, start, size * self.worlds) for (_, kind), (start, size) in segments.items())
        self._mirror = Mirror(self._buffers, spans) if self._buffers[0].view is None else None
        starts, sizes = np.array([segments[name, kind] for name in schema.tables for kind in _KINDS]).T
        self._directory = (starts + sizes * np.arange(self.worlds)[:, None]).astype(np.int32)
        self._directory[:, 1] += schema.first_whole
        self._homes = self._directory.copy()

    def hand_over(self) -> list[Any]:
        """The reals and the integers, for a kernel that is about to be launched."""
        if self._mirror:
            self._mirror.hand_over()
        return self._arrays

    def _copy_out(self, kind: int, start: int, count: int) -> NDArray[Any]:
        if self._mirror:
            return self._mirror.read(kind, start, count)
        return self._view(kind)[start : start + count].copy()

    def _copy_in(self, kind: int, start: int, numbers: NDArray[Any]) -> None:
        if self._mirror:
            self._mirror.write(kind, start, numbers)
        else:
            self._view(kind)[start : start + len(numbers)] = numbers

    def _view(self, kind: int) -> NDArray[Any]:
        view = self._buffers[kind].view
        assert view is not None
        return view

    def _write_directory(self) -> None:
        with self._segment(self.schema.single, 1, changing=True) as heads:
            heads[:, : self.schema.directory_size] = self._directory
            heads[:, self.schema.world_count] = self.worlds

    def of(self, world: int) -> Self:
        """The same arrays, with `read` and `write` addressing another world. It holds until the arena grows."""
        view = copying.copy(self)
        view._world = world
        return view

    def refresh_directory(self) -> None:
        """Call before reading tables that kernels may have exchanged."""
        self._directory[self._world] = self._copy_out(1, self._world * self.schema.head[1], self.schema.directory_size)

    def _start(self, name: str, kind: int, first: int) -> int:
        start = self._directory[self._world, self.schema.entries[name] + kind]
        return int(start) + int(first) * self.schema.tables[name].widths[kind]

    def read(self, name: str, first: int = 0, count: int | None = None) -> Records:
        table = self.schema.tables[name]
        rows = int(self.capacities[name] - first if count is None else count)
        blocks = [
            self._copy_out(kind, self._start(name, kind, first), rows * width).reshape(rows, width)
            for kind, width in enumerate(table.widths)
        ]
        return Records(table, blocks)

    def write(self, name: str, first: int = 0, count: int | None = None, /, **columns: ArrayLike) -> None:
        """Set some columns of some rows, by default of all rows."""
        records = self.read(name, first, count)
        for column, values in columns.items():
            getattr(records, column)[...] = values
        for kind in {records.table.columns[column].whole for column in columns}:
            self._copy_in(kind, self._start(name, kind, first), records.blocks[kind].reshape(-1))

    @contextlib.contextmanager
    def _segment(self, name: str, kind: int, changing: bool, blank: bool = False) -> Iterator[NDArray[Any]]:
        """(worlds, numbers): on the CPU the memory itself, and otherwise a copy."""
        (start, size), buffer = self._segments[name, kind], self._buffers[kind]
        if buffer.view is not None:
            yield buffer.view[start : start + size * self.worlds].reshape(self.worlds, size)
            return
        count = size * self.worlds
        numbers = np.zeros(count, self.types[kind]) if blank else self._copy_out(kind, start, count)
        yield numbers.reshape(self.worlds, size)
        if changing:
            self._copy_in(kind, start, numbers)

    def _as_records(self, name: str, segments: list[NDArray[Any]]) -> Records:
        table = self.schema.tables[name]
        if name == self.schema.single:
            return Records(table, [segments[0], segments[1][:, self.schema.first_whole :]])
        shape = (self.worlds, self.capacities[name])
        return Records(
            table, [segment.reshape(*shape, width) for segment, width in zip(segments, table.widths, strict=True)]
        )

    def read_all(self, name: str) -> Records:
        """A copy, as (worlds, rows), or (worlds,) for the single row. Not for tables that kernels exchange."""
        segments = [
            self._copy_out(kind, start, size * self.worlds).reshape(self.worlds, size)
            for kind, (start, size) in enumerate((self._segments[name, 0], self._segments[name, 1]))
        ]
        return self._as_records(name, segments)

    @contextlib.contextmanager
    def editing(self, name: str, blank: bool = False) -> Iterator[Records]:
        """Like `read_all`, but changes reach the device. The rows must not be used after the block.

        With `blank`, what is not written may be lost, which saves a GPU the download.
        """
        with self._segment(name, 0, True, blank) as reals, self._segment(name, 1, True, blank) as wholes:
            yield self._as_records(name, [reals, wholes])

    def save(self) -> None:
        self.hand_over()
        for array, saved, size in zip(self._buffers, self._saved, self._state_sizes, strict=True):
            copy(array, 0, saved, 0, size)

    def restore(self, worlds: Ints) -> None:
        """Take some worlds back to the snapshot."""
        if not len(worlds):
            return
        self.hand_over()
        if len(worlds) == self.worlds:
            for array, saved, size in zip(self._buffers, self._saved, self._state_sizes, strict=True):
                copy(saved, 0, array, 0, size)
            return
        for kind in _KINDS:
            segments = [self._segments[name, kind] for name, table in self.schema.tables.items() if table.state]
            copy_rows(
                self._saved[kind],
                self._buffers[kind],
                [(*segment, *segment) for segment in segments if segment[1]],
                worlds,
            )

    def grow(self, capacities: Mapping[str, int]) -> None:
        """Give some tables more rows, keeping all contents. The snapshot is dropped if any table grows."""
        grown = {name: max(rows, int(capacities.get(name, 0))) for name, rows in self.capacities.items()}
        if grown == self.capacities:
            return
        with self._segment(self.schema.single, 1, changing=False) as heads:
            directory = heads[:, : self.schema.directory_size].copy()
        self.hand_over()
        old_buffers, old_segments, old_homes = self._buffers, self._segments, self._homes
        self.capacities, self._saved = grown, []
        self._allocate()
        self.hand_over()
        for kind in _KINDS:
            moves = [(*old_segments[name, kind], *self._segments[name, kind]) for name in self.schema.tables]
            copy_rows(
                old_buffers[kind], self._buffers[kind], [move for move in moves if move[1]], np.arange(self.worlds)
            )
        # Tables that kernels have swapped in the directory stay swapped.
        moved = np.flatnonzero((directory != old_homes).any(0))
        for entry in moved:
            for home in moved[moved % 2 == entry % 2]:
                there = directory[:, entry] == old_homes[:, home]
                self._directory[there, entry] = self._homes[there, home]
        self._write_directory()

    def release(self) -> None:
        self._buffers, self._saved, self._arrays, self._mirror = [], [], [], None
