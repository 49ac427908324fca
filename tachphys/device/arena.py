"""A world's tables as the host sees them: allocation, reading, writing, snapshots and growth."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tachphys.device.language import FEW_THREADS, host_view, ti
from tachphys.device.memory import ADDRESS_MASK
from tachphys.device.schema import Schema, Table
from tachphys.errors import SimulationError


def _copy_slots(source, first, target, target_first, count):  # type: ignore[no-untyped-def]
    for k in range(count):
        target[target_first + k] = source[first + k]


def _copy_few_slots(source, first, target, target_first, count):  # type: ignore[no-untyped-def]
    for thread in range(FEW_THREADS):
        for turn in range((count - thread + FEW_THREADS - 1) // FEW_THREADS):
            k = thread + turn * FEW_THREADS
            target[target_first + k] = source[first + k]


_flat = ti.types.ndarray(ndim=1)
for _function in (_copy_slots, _copy_few_slots):
    _function.__annotations__ = {"source": _flat, "first": int, "target": _flat, "target_first": int, "count": int}
_copy_many, _copy_few = ti.kernel(_copy_slots), ti.kernel(_copy_few_slots)


class _Buffer:
    def __init__(self, dtype: type, size: int) -> None:
        self.device = ti.ndarray({"float32": ti.f32, "float64": ti.f64, "int32": ti.i32}[dtype.__name__], size)
        self.view = host_view(self.device, dtype)


def _copy(
    source: _Buffer | NDArray[Any], first: int, target: _Buffer | NDArray[Any], target_first: int, count: int
) -> None:
    ends = (source, target)
    source_view, target_view = (end.view if isinstance(end, _Buffer) else end for end in ends)
    if source_view is not None and target_view is not None:
        target_view[target_first : target_first + count] = source_view[first : first + count]
    else:
        source_array, target_array = (end.device if isinstance(end, _Buffer) else end for end in ends)
        kernel = _copy_few if count < 256 * FEW_THREADS else _copy_many
        kernel(source_array, first, target_array, target_first, count)


class Records:
    """A host copy of some rows. Each column is a NumPy view with the row as its first axis."""

    def __init__(self, table: Table, blocks: list[NDArray[Any]]) -> None:
        self.table, self.blocks = table, blocks

    def __getattr__(self, name: str) -> NDArray[Any]:
        column, offset = self.table.columns[name], self.table.offsets[name]
        block = self.blocks[column.whole]
        if not column.shape:
            return block[:, offset]
        return block[:, offset : offset + column.width].reshape(len(block), *column.shape)


class Arena:
    """The two device arrays of one world, and a snapshot of the part that is state."""

    def __init__(self, schema: Schema, capacities: Mapping[str, int], real_type: type) -> None:
        self.schema, self.types = schema, (real_type, np.int32)
        self.capacities = {name: capacities.get(name, 1) for name in schema.tables}
        self._allocate()

    def _allocate(self) -> None:
        ends = [0, self.schema.directory_size]
        directory = np.zeros(self.schema.directory_size, np.int64)
        for state in (True, False):
            for name, table in self.schema.tables.items():
                for kind in range(2) if table.state == state else ():
                    directory[self.schema.entries[name] + kind] = ends[kind]
                    ends[kind] += table.widths[kind] * self.capacities[name]
            if state:
                self._state_sizes = list(ends)
        if max(ends) > ADDRESS_MASK:
            raise SimulationError("The scene needs more than 2³⁰ numbers on the device. Use fewer or coarser bodies.")
        try:
            self._buffers = [_Buffer(kind, size) for kind, size in zip(self.types, ends, strict=True)]
            self._saved = [_Buffer(kind, size) for kind, size in zip(self.types, self._state_sizes, strict=True)]
        except RuntimeError as error:
            raise SimulationError(f"The device has no room for this scene: {error}") from None
        self._directory = directory.astype(np.int32)
        _copy(self._directory, 0, self._buffers[1], 0, len(directory))

    @property
    def arrays(self) -> list[Any]:
        """The reals and the integers, as kernels take them."""
        return [buffer.device for buffer in self._buffers]

    def refresh_directory(self) -> None:
        """Call before reading tables that kernels may have exchanged."""
        _copy(self._buffers[1], 0, self._directory, 0, len(self._directory))

    def _start(self, name: str, kind: int, first: int = 0) -> int:
        return int(self._directory[self.schema.entries[name] + kind]) + first * self.schema.tables[name].widths[kind]

    def read(self, name: str, first: int = 0, count: int | None = None) -> Records:
        table = self.schema.tables[name]
        count = self.capacities[name] - first if count is None else count
        blocks: list[NDArray[Any]] = [
            np.empty((count, width), kind) for width, kind in zip(table.widths, self.types, strict=True)
        ]
        for kind, block in enumerate(blocks):
            if block.size:
                _copy(self._buffers[kind], self._start(name, kind, first), block.reshape(-1), 0, block.size)
        return Records(table, blocks)

    def write(self, name: str, first: int = 0, count: int | None = None, /, **columns: ArrayLike) -> None:
        """Set some columns of some rows, by default of all rows."""
        records = self.read(name, first, count)
        for column, values in columns.items():
            getattr(records, column)[...] = values
        for kind in {records.table.columns[column].whole for column in columns}:
            block = records.blocks[kind]
            if block.size:
                _copy(block.reshape(-1), 0, self._buffers[kind], self._start(name, kind, first), block.size)

    def save(self) -> None:
        for array, saved, size in zip(self._buffers, self._saved, self._state_sizes, strict=True):
            _copy(array, 0, saved, 0, size)

    def restore(self) -> None:
        for array, saved, size in zip(self._buffers, self._saved, self._state_sizes, strict=True):
            _copy(saved, 0, array, 0, size)

    def grow(self, capacities: Mapping[str, int]) -> None:
        """Give some tables more rows, keeping all contents. The snapshot is dropped."""
        self.refresh_directory()
        old_arrays, old_capacities = self._buffers, self.capacities
        old_starts = {(name, kind): self._start(name, kind) for name in self.schema.tables for kind in range(2)}
        self.capacities = {name: max(rows, capacities.get(name, 0)) for name, rows in old_capacities.items()}
        self._saved = []
        self._allocate()
        for (name, kind), start in old_starts.items():
            size = old_capacities[name] * self.schema.tables[name].widths[kind]
            if size:
                _copy(old_arrays[kind], start, self._buffers[kind], self._start(name, kind), size)

    def release(self) -> None:
        self._buffers, self._saved = [], []
