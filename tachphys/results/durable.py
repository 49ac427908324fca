"""Files that survive a kill or a power cut whole, and the check that they did."""

import contextlib
import errno
import os
import time
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO

_BLOCK_BYTES = 2**20
_PAUSES = (0.01, 0.05, 0.2, 1.0)
"""In seconds. Windows replaces no file while a reader has it open, as a virus scanner or a viewer briefly may."""


def draft_name(name: str) -> str:
    """Where a file is written before it takes its place."""
    return f".{name[:80]}.new"


@contextlib.contextmanager
def written_whole(path: Path) -> Iterator[IO[bytes]]:
    """A draft that replaces `path` once the block has ended without an error and the disk has all of it."""
    draft = path.with_name(draft_name(path.name))
    try:
        with draft.open("w+b") as file:
            yield file
            flush_to_disk(file)
        _replace(draft, path)
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def _replace(draft: Path, path: Path) -> None:
    for pause in _PAUSES:
        with contextlib.suppress(PermissionError):
            draft.replace(path)
            return
        time.sleep(pause)
    draft.replace(path)


def flush_to_disk(file: IO[bytes]) -> None:
    file.flush()
    os.fsync(file.fileno())


def is_out_of_room(error: OSError) -> bool:
    return error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def checksum(file: IO[bytes], length: int) -> int:
    """The CRC-32 of the next `length` bytes, or of as many as there are."""
    total = 0
    while block := file.read(min(length, _BLOCK_BYTES)):
        total, length = zlib.crc32(block, total), length - len(block)
    return total
