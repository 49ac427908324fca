"""The rows that a world starts with, gathered on the host before any device memory exists."""

from collections import defaultdict
from typing import Any

from numpy.typing import ArrayLike

from tachphys.device.arena import Records


class Contents:
    def __init__(self) -> None:
        self.counts: dict[str, int] = defaultdict(int)
        self._blocks: dict[str, list[tuple[int, dict[str, Any]]]] = defaultdict(list)

    def add(self, table: str, count: int, /, **columns: ArrayLike) -> int:
        """Append rows, and return the index of the first. Values broadcast; columns left out are zero."""
        self._blocks[table].append((count, columns))
        self.counts[table] += count
        return self.counts[table] - count

    def upload(self, rows: Records, table: str) -> None:
        """Fill one world's rows of a table, which start as zeros."""
        first = 0
        for count, columns in self._blocks.get(table, ()):
            for name, values in columns.items():
                getattr(rows, name)[first : first + count] = values
            first += count

    @property
    def tables(self) -> list[str]:
        """Those that do not start as zeros."""
        return [table for table, blocks in self._blocks.items() if any(count and given for count, given in blocks)]
