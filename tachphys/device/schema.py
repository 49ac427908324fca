"""Describes tables of named columns. A world's tables lie end to end in one array of reals and one of integers."""

import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass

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


class Table:
    """Rows of equal layout. `state` marks a table that a frame changes and the next one reads."""

    def __init__(self, *, state: bool, **columns: Column) -> None:
        self.state = state
        self.columns = columns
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


class Schema:
    """Named tables. The first has a single row at a fixed place; a directory before it says where each other starts."""

    def __init__(self, **tables: Table) -> None:
        self.tables = tables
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

    def longest_array(self, capacities: Mapping[str, int]) -> int:
        """The reals or the integers that one world needs, whichever are more."""
        return max(
            self.head[kind] + sum(capacities.get(name, 1) * table.widths[kind] for name, table in self.tables.items())
            for kind in range(2)
        )

    def size_in_bytes(self, capacities: Mapping[str, int], real_bytes: int) -> int:
        """The memory that one world needs, including its snapshot."""
        return 4 * self.head[1] + sum(
            capacities.get(name, 1) * (table.widths[0] * real_bytes + table.widths[1] * 4) * (1 + table.state)
            for name, table in self.tables.items()
        )
