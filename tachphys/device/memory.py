"""A world's tables as kernels see them: `m.node[i].velocity` reads and assigns like a field of a struct.

Kernels take two arrays whatever the scene, so launches are cheap and one compiled kernel serves every size.
A vector column is assigned whole; `row.velocity[0] = x` would only change a temporary.
"""

from typing import Any

from tachphys.device.language import CompileTimeObject, Int, Place, at, formula, inline, let, offset_from
from tachphys.device.schema import Moved, Schema, Table
from tachphys.device.stand_ins import stand_in

ADDRESS_MASK = 2**30 - 1
"""Tells the compiler that adding a column's offset cannot overflow, so that it folds into the load."""


def _past(start: Int, offset: int) -> Int:
    return start + offset if isinstance(start, int) else offset_from(start, offset)


class Row(CompileTimeObject):
    """One row of a table. Its index is fixed when it is made."""

    def __init__(self, m: "Memory", table: Table, starts: list[Any], index: Int = 0) -> None:
        self._memory, self._arrays, self._table, self._starts, self._index = m, m.arrays, table, starts, index

    def __getattr__(self, name: str) -> Any:
        if name in self._table.stand_ins:
            return stand_in(self._memory, self, self._index, name, *self._table.stand_ins[name])
        if name not in self._table.columns:
            raise AttributeError(name)
        column = self._table.columns[name]
        array, start, offset = self._arrays[column.whole], self._starts[column.whole], self._table.offsets[name]
        return Place([at(array, offset_from(start, offset + k)) for k in range(column.width)], column.shape)

    def __setattr__(self, name: str, value: Any) -> None:
        """Kernel code assigns through `Place`; this only lets mypy accept it."""
        object.__setattr__(self, name, value)


class Rows(CompileTimeObject):
    def __init__(self, m: "Memory", table: Table, entry: Int) -> None:
        self._memory, self.arrays, self.table, self.entry = m, m.arrays, table, entry

    def __getitem__(self, index: Int) -> Row:
        index = let(index)
        starts = [
            let((at(self.arrays[1], _past(self.entry, kind)) + index * width) & ADDRESS_MASK) if width else None
            for kind, width in enumerate(self.table.widths)
        ]
        return Row(self._memory, self.table, starts, index)


class Memory(CompileTimeObject):
    """All tables of one world. `has` holds what is known of the scene at compile time."""

    def __init__(self, reals: Any, ints: Any, schema: Schema, features: Any, world: Int = 0) -> None:
        self.arrays, self._schema = (reals, ints), schema
        self._heads = [
            world * size if isinstance(world, int) else let((world * size) & ADDRESS_MASK) for size in schema.head
        ]
        self.has = features

    def __getattr__(self, name: str) -> Any:
        if name not in self._schema.tables:
            raise AttributeError(name)
        table = self._schema.tables[name]
        if name == self._schema.single:
            return Row(self, table, [self._heads[0], _past(self._heads[1], self._schema.first_whole)])
        return Rows(self, table, _past(self._heads[1], self._schema.entries[name]))


@formula
def exchange(first: Rows, second: Rows) -> None:
    """Swap the contents of two tables of one layout and capacity, by swapping their directory entries."""
    for kind in range(2):
        a, b = at(first.arrays[1], _past(first.entry, kind)), at(second.arrays[1], _past(second.entry, kind))
        kept = let(a)
        a._assign(b)
        b._assign(kept)


@formula
def column(of: Row, name: str) -> Any:
    """A column chosen by name at compile time."""
    return getattr(of, name)


@formula
def store(into: Row, name: str, value: Any) -> None:
    getattr(into, name)._assign(value)


@inline
def slot(of: Row, name: str, k: Int) -> Any:
    """One entry of a vector column, to read, or as the target of an atomic operation."""
    if name in of._table.stand_ins:
        how, shape = of._table.stand_ins[name][0], of._table.stand_ins[name][1].shape
        if isinstance(how, Moved):
            return slot(getattr(of._memory, how.table)[of._index], how.column or name, k)
        return at(getattr(of, name), k) if shape else getattr(of, name)
    kind = of._table.columns[name].whole
    return at(of._arrays[kind], offset_from(of._starts[kind], of._table.offsets[name] + k))


@inline
def set_slot(of: Row, name: str, k: Int, value: Any) -> None:
    slot(of, name, k)._assign(value)
