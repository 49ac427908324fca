"""Describes tables of named columns. A world's tables lie end to end in one array of reals and one of integers."""

import functools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

LINE = 16
"""Numbers in a cache line. Threads that step neighbouring worlds should not share one."""


@dataclass(frozen=True)
class Column:
    whole: bool
    shape: tuple[int, ...]

    @functools.cached_property
    def width(self) -> int:
        return math.prod(self.shape)


def real(*shape: int) -> Column:
    return Column(False, shape)


def whole(*shape: int) -> Column:
    return Column(True, shape)


RowFunction: TypeAlias = Callable[[Any, Any, Any], Any]
"""Takes the tables `m`, a row and its index."""


@dataclass(frozen=True)
class Constant:
    """The same in every row. What a kernel writes is dropped."""

    value: float | tuple[float, ...] = 0


@dataclass(frozen=True)
class Derived:
    """Worked out whenever it is read, and what a kernel writes is dropped. `on_host` does so for arrays of rows."""

    formula: RowFunction
    on_host: RowFunction | None = None


@dataclass(frozen=True)
class Moved:
    """Kept in the same row of another table, under the same name unless one is given."""

    table: str
    column: str | None = None


@dataclass(frozen=True)
class Sparse:
    """Kept in the row `index` of another table. Most rows name its row 0, which stays zero, and read `otherwise`."""

    table: str
    index: RowFunction
    otherwise: RowFunction | None = None


@dataclass(frozen=True)
class Bits:
    """A number that is not negative, kept in `count` bits of an integer in the same row of a table."""

    table: str
    column: str
    first: int
    count: int

    def of(self, word: Any) -> Any:
        return (word >> self.first) & (2**self.count - 1)

    def put(self, word: Any, value: Any) -> Any:
        """The integer with these bits changed."""
        return (word & ~((2**self.count - 1) << self.first)) | (value << self.first)


StandIn: TypeAlias = Constant | Derived | Moved | Sparse | Bits
"""Takes the place of a column in a table's rows. Kernel code reads and assigns it just as it would the column."""


class Table:
    """Rows of equal layout. `state` marks a table that a frame changes and the next one reads."""

    def __init__(self, *, state: bool, **columns: Column) -> None:
        self.state = state
        self.columns = columns
        self.stand_ins: dict[str, tuple[StandIn, Column]] = {}
        self.offsets: dict[str, int] = {}
        self.widths = [0, 0]
        """Reals and integers in a row."""
        self.places: dict[str, tuple[int, int | slice, tuple[int, ...]]] = {}
        """For NumPy: each column's array, its index in a row, and its shape."""
        for name, column in columns.items():
            self.offsets[name] = start = self.widths[column.whole]
            self.widths[column.whole] += column.width
            self.places[name] = (
                column.whole,
                slice(start, start + column.width) if column.shape else start,
                column.shape,
            )

    def changed(self, state: bool | None = None, /, **changes: Column | StandIn) -> "Table":
        """A copy in which some columns are added, have another shape, or give way to stand-ins."""
        stored = {name: each for name, each in (self.columns | changes).items() if isinstance(each, Column)}
        table = Table(state=self.state if state is None else state, **stored)
        table.stand_ins = {name: each for name, each in self.stand_ins.items() if name not in changes} | {
            name: (each, self.columns[name]) for name, each in changes.items() if not isinstance(each, Column)
        }
        return table


@dataclass(frozen=True)
class Packing:
    """How tables may take less memory than their capacities add up to."""

    rows_of: Mapping[str, str] = field(default_factory=dict)
    """Tables that have as many rows as another."""
    in_use: Mapping[str, str] = field(default_factory=dict)
    """The column of the single row that counts a table's rows. No others are saved. Not for exchanged tables."""
    shared: tuple[tuple[tuple[str, ...], ...], tuple[tuple[str, ...], ...]] = ((), ())
    """Groups of tables whose reals lie in the same place, and then those whose integers do. At most one is state."""


class Schema:
    """Named tables. The first has a single row at a fixed place; a directory before it says where each other starts."""

    def __init__(self, packing: Packing | None = None, /, **tables: Table) -> None:
        self.tables, self.packing = tables, packing or Packing()
        self.single = next(iter(tables))
        self.entries = {name: 2 * k for k, name in enumerate(tables)}
        """Where the directory holds a table's first real; its first integer is in the next slot."""
        self.directory_size = 2 * len(tables)
        self.world_count = self.directory_size
        """The slot that says how many worlds share the arrays."""
        self.first_whole = self.world_count + 1
        reals, wholes = tables[self.single].widths
        self.head = tuple(-(-size // LINE) * LINE for size in (reals, self.first_whole + wholes))
        """The reals and integers from one world's head to the next: its directory and its single row."""
        self.segments: list[tuple[tuple[str, ...], int, bool]] = []
        """The tables in each stretch of an array, the kind of that array, and whether one of them is state."""
        for kind, groups in enumerate(self.packing.shared):
            alone = [(name,) for name in tables if not any(name in group for group in groups)]
            self.segments += [(group, kind, any(tables[name].state for name in group)) for group in (*alone, *groups)]

    def capacities(self, given: Mapping[str, int]) -> dict[str, int]:
        """The rows of every table. One that is not given has one."""
        return {name: int(given.get(self.packing.rows_of.get(name, name), 1)) for name in self.tables}

    def sizes(self, capacities: Mapping[str, int]) -> list[int]:
        """The numbers in each of a world's `segments`."""
        rows = self.capacities(capacities)
        return [
            self.head[kind]
            if self.single in names
            else max([rows[name] * self.tables[name].widths[kind] for name in names])
            for names, kind, _ in self.segments
        ]

    def longest_array(self, capacities: Mapping[str, int]) -> int:
        """The reals or the integers that one world needs, whichever are more."""
        sizes = list(zip(self.sizes(capacities), self.segments, strict=True))
        return max(sum(size for size, (_, kind, _) in sizes if kind == which) for which in range(2))

    def size_in_bytes(self, capacities: Mapping[str, int], real_bytes: int) -> int:
        """The memory that one world needs, including its snapshot."""
        sizes = zip(self.sizes(capacities), self.segments, strict=True)
        return sum(size * (real_bytes, 4)[kind] * (1 + state) for size, (_, kind, state) in sizes)
