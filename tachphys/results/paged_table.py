"""bodies.csv or joints.csv of any length, read a few frames at a time."""

import math
import os
import tempfile
import threading
import weakref
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tachphys.arrays import Floats
from tachphys.errors import SimulationError
from tachphys.results.bodies_csv import read_in_blocks
from tachphys.results.history import COLUMNS

_ROWS_AT_ONCE = 4096
_KEPT_IN_MEMORY_BYTES = 2**20


def frames_at_once(bodies: int) -> int:
    return max(_ROWS_AT_ONCE // bodies, 1)


class PagedTable:
    """Parses the text once, into a nameless file of doubles. Raises ValueError if the text is damaged."""

    def __init__(self, path: Path, bodies: int, columns: Sequence[str] = COLUMNS) -> None:
        self._shape, self._lock = (bodies, len(columns)), threading.Lock()
        # Beside the table if possible, as the system's temporary folder is often held in memory.
        place = str(path.parent) if os.access(path.parent, os.W_OK) else None
        self._file = tempfile.SpooledTemporaryFile(_KEPT_IN_MEMORY_BYTES, dir=place)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        times = []
        for block_times, rows in read_in_blocks(path, bodies, frames_at_once(bodies), columns):
            times.append(block_times)
            try:
                self._file.write(rows.tobytes())
            except OSError as error:
                raise SimulationError(f"{path}: no room for a working copy: {error.strerror}. Make room.") from None
        self.times: Floats = np.concatenate(times)

    def rows(self, start: int, stop: int) -> Floats:
        """(frames, bodies or joints, columns), read-only."""
        frame_bytes = 8 * math.prod(self._shape)
        with self._lock:
            self._file.seek(start * frame_bytes)
            data = self._file.read((stop - start) * frame_bytes)
        return np.frombuffer(data, np.float64).reshape(-1, *self._shape)
