"""Bulky parts of a page wait in a file, so that a long replay takes no more memory than a short one."""

import base64
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any

_BLOCK_BYTES = 3 * 2**16
"""A multiple of three, so that the blocks' base64 joins up."""


@dataclass(frozen=True)
class Region:
    start: int
    size: int


class Spool:
    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._end = file, 0

    def reserve(self, size: int) -> Region:
        self._end += size
        return Region(self._end - size, size)

    def write(self, region: Region, offset: int, data: bytes) -> None:
        self._file.seek(region.start + offset)
        self._file.write(data)

    def json(self, data: Any) -> Iterator[str]:
        """`data`, which holds no text of the user's, in pieces. Each Region in it becomes its bytes in base64."""
        outline = json.dumps(data, default=lambda region: f"@{region.start}:{region.size}")
        *pieces, last = re.split(r"@([0-9]+):([0-9]+)", outline)
        for text, start, size in zip(pieces[::3], map(int, pieces[1::3]), map(int, pieces[2::3]), strict=True):
            yield text
            self._file.seek(start)
            for done in range(0, size, _BLOCK_BYTES):
                yield base64.b64encode(self._file.read(min(_BLOCK_BYTES, size - done))).decode()
        yield last
