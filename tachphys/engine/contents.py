"""The rows that a world starts with, gathered on the host before any device memory exists."""

from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tachphys.device.arena import Arena
from tachphys.state.tables import SCHEMA


class Contents:
    def __init__(self) -> None:
        self.counts: dict[str, int] = defaultdict(int)
        self._blocks: dict[str, list[tuple[int, dict[str, Any]]]] = defaultdict(list)

    def add(self, table: str, count: int, /, **columns: ArrayLike) -> int:
        """Append rows, and return the index of the first. Values broadcast; columns left out are zero."""
        self._blocks[table].append((count, columns))
        self.counts[table] += count
        return self.counts[table] - count

    def upload(self, arena: Arena) -> None:
        while self._blocks:
            table, blocks = self._blocks.popitem()
            columns = {
                name: np.concatenate(
                    [np.broadcast_to(given.get(name, 0), (count, *column.shape)) for count, given in blocks]
                )
                for name, column in SCHEMA.tables[table].columns.items()
                if any(name in given for _, given in blocks)
            }
            arena.write(table, 0, self.counts[table], **columns)
