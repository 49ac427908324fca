"""The tables of some worlds as the host sees them: allocation, reading, writing, snapshots and growth.

Each array starts with the worlds' heads, which hold their directories and their single rows. Then comes each table in
turn, with an equal segment of rows for every world, so that one copy reads a table of all of them.
"""

import contextlib
import copy as copying
import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tachphys.arrays import Bools, Ints
from tachphys.device.buffers import Buffer, copy, copy_rows, move
from tachphys.device.free_memory import free_bytes, gigabytes
from tachphys.device.language import runs_on_cpu
from tachphys.device.memory import ADDRESS_MASK
from tachphys.device.mirror import Mirror, Span
from tachphys.device.schema import LINE, Bits, Constant, Derived, Moved, Schema, Table
from tachphys.errors import SimulationError

_KINDS = range(2)
_ALWAYS_THERE = 10**8
"""Fewer bytes than this are allocated without a look at how many are free."""
_MANY_NUMBERS = 2**18
"""From this many on, the CPU saves and moves only the rows that are in use."""
_REMEDY = "Use fewer or coarser bodies."


class NoRoomError(SimulationError):
    """The arrays cannot be as large as they need to be."""


class Records:
    """Some rows on the host. Each column is a NumPy view whose first axes are those of the rows."""

    def __init__(
        self, table: Table, blocks: list[NDArray[Any]], stand_in: Callable[["Records", str], Any] | None = None
    ) -> None:
        """`stand_in` gives the values of a column that the table does not store."""
        self.table, self.blocks, self._stand_in = table, blocks, stand_in

    def __getattr__(self, name: str) -> NDArray[Any]:
        if self._stand_in and name in self.table.stand_ins:
            values = np.asarray(self._stand_in(self, name))
            return np.broadcast_to(values, (len(self.blocks[0]), *self.table.stand_ins[name][1].shape))
        kind, place, shape = self.table.places[name]
        values = self.blocks[kind][..., place]
        return values.reshape(values.shape[:-1] + shape) if len(shape) > 1 else values

    def __getitem__(self, rows: Any) -> "Records":
        return Records(self.table, [block[rows] for block in self.blocks])


class _Tables:
    """The host's counterpart of a kernel's `m`: each attribute is a copy of a table."""

    def __init__(self, arena: "Arena") -> None:
        self._arena = arena

    def __getattr__(self, name: str) -> Records:
        return self._arena.read(name)


class Arena:
    """The two device arrays, and a snapshot of the part that is state. `read` and `write` address the first world."""

    def __init__(self, schema: Schema, capacities: Mapping[str, int], real_type: type, worlds: int = 1) -> None:
        self.schema, self.types, self.worlds = schema, (real_type, np.int32), worlds
        self.capacities = schema.capacities(capacities)
        self._world = 0
        self._allocate()
        self.set_exchanges(np.arange(worlds), np.arange(schema.directory_size)[None])

    def _allocate(self, held: int = 0) -> None:
        """`held` is the bytes that the old arrays will give back."""
        schema, ends = self.schema, [0, 0]
        segments: dict[tuple[str, int], tuple[int, int]] = {}
        sizes = schema.sizes(self.capacities)
        for state in (True, False):
            for (names, kind, is_state), size in zip(schema.segments, sizes, strict=True):
                if is_state == state:
                    segments |= {(name, kind): (ends[kind], size) for name in names}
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
        if needed > _ALWAYS_THERE and runs_on_cpu() and needed > (free := free_bytes() + held):
            raise NoRoomError(f"{problem} of memory, and {gigabytes(free)} is free. {_REMEDY}")
        try:
            self._buffers = [Buffer(kind, size) for kind, size in zip(self.types, ends, strict=True)]
            self._saved = [Buffer(kind, size) for kind, size in zip(self.types, state_sizes, strict=True)]
        except RuntimeError as error:
            raise NoRoomError(f"{problem}, and the device has no room for that. {_REMEDY}") from error
        self._segments, self._state_sizes = segments, state_sizes
        self._arrays = [buffer.device for buffer in self._buffers]
        self._is_large = self.worlds == 1 and self._buffers[0].view is not None and sum(ends) >= _MANY_NUMBERS
        self._snapshot: list[Span] = []
        spans = {Span(kind, start, size * self.worlds) for (_, kind), (start, size) in segments.items()}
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
        return Records(table, blocks, functools.partial(self._stand_in, first))

    def _stand_in(self, first: int, rows: Records, name: str) -> Any:
        how, count = rows.table.stand_ins[name][0], len(rows.blocks[0])
        if isinstance(how, Constant):
            return np.array(how.value, self.types[rows.table.stand_ins[name][1].whole])
        if isinstance(how, Moved):
            return getattr(self.read(how.table, first, count), how.column or name)
        if isinstance(how, Bits):
            return how.of(getattr(self.read(how.table, first, count), how.column))
        if isinstance(how, Derived) and how.on_host:
            return how.on_host(_Tables(self), rows, np.arange(first, first + count, dtype=np.int32))
        raise AttributeError(f"Only kernels can read {name}.")

    def rows_in_use(self, name: str) -> int:
        if counter := self.schema.packing.in_use.get(name):
            return min(int(getattr(self.read(self.schema.single), counter)[0]), self.capacities[name])
        return self.capacities[name]

    def borrow(self, name: str) -> Records:
        """The rows in use. On the CPU they are the memory itself, and so hold only until it changes."""
        rows, table = self.rows_in_use(name), self.schema.tables[name]
        if self._mirror:
            return self.read(name, 0, rows)
        parts = ((self._view(kind)[self._start(name, kind, 0) :], table.widths[kind]) for kind in _KINDS)
        return Records(table, [part[: rows * width].reshape(rows, width) for part, width in parts])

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
        rows, parts = self.capacities[name], zip(segments, table.widths, strict=True)
        return Records(table, [part[:, : rows * width].reshape(self.worlds, rows, width) for part, width in parts])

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

    def read_exchanged(
        self, names: tuple[str, str], second: Bools, worlds: Ints, rows: Ints, *columns: str
    ) -> list[NDArray[Any]]:
        """Some columns of some rows of two tables that kernels exchange. `second` marks the worlds that mean that one.

        Each is (rows,) or (rows, width), in Fortran order.
        """
        table, entry = self.schema.tables[names[0]], self.schema.entries[names[0]] + 1
        with self._segment(self.schema.single, 1, changing=False) as heads:
            is_in_second = second != (heads[:, entry] != self._homes[:, entry])
        sources = {}
        for kind in {table.places[column][0] for column in columns}:
            (start, size), (other, _) = (self._segments[name, kind] for name in names)
            if (numbers := self._buffers[kind].view) is None:
                numbers = np.concatenate([self._copy_out(kind, each, size * self.worlds) for each in (start, other)])
                start, other = 0, size * self.worlds
            firsts = np.where(is_in_second, other, start) + size * np.arange(self.worlds)
            sources[kind] = numbers, firsts[worlds] + rows * table.widths[kind]
        found = []
        for kind, place, _ in (table.places[column] for column in columns):
            numbers, starts = sources[kind]
            found.append(numbers.take(np.add.outer(np.arange(table.widths[kind])[place], starts)).T)
        return found

    @contextlib.contextmanager
    def viewing(self, name: str) -> Iterator[Records]:
        """Like `read_all`, with no copy on the CPU. The rows must not be changed, or used after the block."""
        with self._segment(name, 0, False) as reals, self._segment(name, 1, False) as wholes:
            yield self._as_records(name, [reals, wholes])

    def _state_in_use(self) -> list[Span]:
        if not (self._is_large and self.schema.packing.in_use):
            return [Span(kind, 0, size) for kind, size in enumerate(self._state_sizes)]
        spans = [Span(kind, 0, size) for kind, size in enumerate(self.schema.head)]
        for name, table in self.schema.tables.items():
            if table.state and name != self.schema.single:
                rows = self.rows_in_use(name)
                spans += [Span(kind, self._segments[name, kind][0], rows * table.widths[kind]) for kind in _KINDS]
        return spans

    def save(self) -> None:
        self.hand_over()
        self._snapshot = self._state_in_use()
        for kind, start, size in self._snapshot:
            copy(self._buffers[kind], start, self._saved[kind], start, size)

    def restore(self, worlds: Ints) -> None:
        """Take some worlds back to the snapshot."""
        if not len(worlds):
            return
        self.hand_over()
        if len(worlds) == self.worlds:
            for kind, start, size in self._snapshot:
                copy(self._saved[kind], start, self._buffers[kind], start, size)
            return
        for kind in _KINDS:
            segments = [self._segments[name, kind] for name, table in self.schema.tables.items() if table.state]
            copy_rows(
                self._saved[kind],
                self._buffers[kind],
                [(*segment, *segment) for segment in segments if segment[1]],
                worlds,
            )

    def grown(self, capacities: Mapping[str, int]) -> dict[str, int]:
        """The capacities after `grow`."""
        grown = dict(self.capacities)
        for name in capacities.keys() & grown.keys():
            leader = self.schema.packing.rows_of.get(name, name)
            grown[leader] = max(grown[leader], capacities[name])
        return self.schema.capacities(grown)

    def grow(self, capacities: Mapping[str, int]) -> None:
        """Give some tables more rows, keeping all contents. The snapshot is dropped if any table grows."""
        grown = self.grown(capacities)
        if grown == self.capacities:
            return
        exchanges = self.exchanges()
        self.hand_over()
        old_buffers, old_segments = self._buffers, self._segments
        self.capacities, self._saved = grown, []
        self._allocate(sum(np.dtype(old.dtype).itemsize * old.size for old in old_buffers) * self._is_large)
        self.hand_over()
        for kind, old in enumerate(old_buffers):
            moves = {(*old_segments[name, kind], *self._segments[name, kind]) for name in self.schema.tables}
            if self._is_large and old.view is not None:
                for start, size, new_start, _ in moves:
                    move(old.view[start : start + size], self._view(kind)[new_start:])
            else:
                copy_rows(old, self._buffers[kind], sorted(each for each in moves if each[1]), np.arange(self.worlds))
        self.set_exchanges(np.arange(self.worlds), exchanges)

    def exchanges(self) -> Ints:
        """(worlds, directory): the entry whose segment each one points at. Kernels swap some tables in this way."""
        with self._segment(self.schema.single, 1, changing=False) as heads:
            directory = heads[:, : self.schema.directory_size].copy()
        exchanges = np.tile(np.arange(self.schema.directory_size, dtype=np.int16), (self.worlds, 1))
        moved = np.flatnonzero((directory != self._homes).any(0))
        for entry in moved:
            for home in moved[moved % 2 == entry % 2]:
                exchanges[directory[:, entry] == self._homes[:, home], entry] = home
        return exchanges

    def set_exchanges(self, worlds: Ints, exchanges: Ints) -> None:
        self._directory[worlds] = directory = np.take_along_axis(self._homes[worlds], exchanges, 1)
        with self._segment(self.schema.single, 1, changing=True) as heads:
            heads[worlds, : self.schema.directory_size] = directory
            heads[:, self.schema.world_count] = self.worlds

    def array(self, kind: int) -> tuple[Buffer, dict[str, tuple[int, int]]]:
        """The reals or the integers, for copies on the device; and each table's start and its numbers in a world."""
        self.hand_over()
        return self._buffers[kind], {name: self._segments[name, kind] for name in self.schema.tables}

    def release(self) -> None:
        self._buffers, self._saved, self._arrays, self._mirror = [], [], [], None
