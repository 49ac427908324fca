"""Looks after Taichi's cache of compiled kernels before it is used.

Taichi writes it as the process ends, and crashes then if it cannot. It never removes the lock that a killed process
left, nor replaces a damaged entry, and silently compiles everything again in every later run.
"""

import contextlib
import hashlib
import logging
import os
import shutil
import struct
import tempfile
import time
import warnings
from collections.abc import Iterator
from pathlib import Path

from tachphys.device.language import CACHE_PATH, CACHE_SWITCH, kernel_cache_folder
from tachphys.errors import TachphysWarning

_LOG = logging.getLogger("tachphys.backend")
"""Gets the repairs. They leave nothing wrong with a run, so they are not among its warnings."""
_INDEX, _LOCK, _STAMP = "ticache.tcb", "ticache.lock", "tachphys.checked"
"""The stamp is ours. Entries that have not changed since its time are known to be whole."""
_INDEX_HEAD, _RECORD = struct.Struct("<Q3HQQ"), struct.Struct("<Q65sQ65sQqq")
"""The file's length, Taichi's version, the entries' bytes and their number. Each has its key twice, bytes and dates."""
_VERSION = [1, 7, 4]
_ENTRY_HEAD_BYTES, _DIGEST_BYTES = 24, 64
_LEAST_FREE_BYTES = 2**26
_STALE_SECONDS = 10.0
"""The holder of the lock keeps writing entries, each of which takes well under a second."""
_in_use: Path | None = None


def usable_cache() -> Path | None:
    """That of the runtime which was started last."""
    return _in_use


@contextlib.contextmanager
def sound_cache() -> Iterator[None]:
    """A runtime that starts in this block gets a cache that works, or none."""
    global _in_use
    _in_use = folder if (folder := kernel_cache_folder()) and is_usable(folder) else None
    if _in_use:
        yield
        return
    # Even with its cache off, Taichi makes the folder as it ends, and crashes if it cannot. It leaves nothing there.
    bypass = {CACHE_SWITCH: "0", CACHE_PATH: tempfile.gettempdir()}
    before = {name: os.environ[name] for name in bypass if name in os.environ}
    os.environ.update(bypass)
    try:
        yield
    finally:
        for name in bypass:
            del os.environ[name]
        os.environ.update(before)


def is_usable(folder: Path) -> bool:
    """Repairs the cache if need be, and warns if it cannot be used."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder) as trial:
            now = os.fstat(trial.fileno()).st_mtime  # by the file system's own clock
        if shutil.disk_usage(folder).free < _LEAST_FREE_BYTES:
            reason = "its disk is full"
        elif (folder / _INDEX).exists() and not os.access(folder / _INDEX, os.R_OK | os.W_OK):
            reason = f"no permission for {_INDEX}"
        else:
            _heal(folder, now)
            return True
    except OSError as error:
        reason = error.strerror or str(error)
    warnings.warn(
        f"The kernel cache {folder} cannot be written ({reason}), so every run compiles its kernels again. "
        f"Set {CACHE_PATH} to a folder that can be.",
        TachphysWarning,
        stacklevel=2,
    )
    return False


def _heal(folder: Path, now: float) -> None:
    if not _wait_for_lock(folder, now):
        return
    damaged, records = _inspect(folder)
    if damaged or records is None:
        # It may only be half written, so look again under Taichi's lock. If that is taken, a later run will look.
        try:
            (folder / _LOCK).touch(exist_ok=False)
        except FileExistsError:
            return
        try:
            _drop_damage(folder)
        finally:
            (folder / _LOCK).unlink(missing_ok=True)
    with contextlib.suppress(OSError):  # It may be another user's, which only costs time.
        (folder / _STAMP).touch()
        os.utime(folder / _STAMP, (now, now))


def _statuses(folder: Path) -> dict[str, os.stat_result]:
    found = {}
    for file in os.scandir(folder):
        with contextlib.suppress(FileNotFoundError):
            found[file.name] = file.stat()
    return found


def _wait_for_lock(folder: Path, now: float) -> bool:
    """Removes the lock if its holder is dead. False if a live one still has it."""
    began = time.monotonic()
    while (folder / _LOCK).exists():
        waited = time.monotonic() - began
        # Files dated in the future tell nothing, so they count as written when the wait began.
        times = [status.st_mtime for status in _statuses(folder).values()]
        last_write = max((now if each > now + 2 * _STALE_SECONDS else each for each in times), default=now)
        if now + waited - last_write > _STALE_SECONDS:
            (folder / _LOCK).unlink(missing_ok=True)
            _LOG.warning("Unlocked the kernel cache %s, which a run that was killed had left locked.", folder)
        elif waited > 2 * _STALE_SECONDS:
            return False
        else:
            time.sleep(0.05)
    return True


def _is_whole(entry: Path) -> bool:
    """An entry is a head with the lengths of two parts, those parts, and their SHA-256 in hexadecimal."""
    try:
        data = entry.read_bytes()
    except FileNotFoundError:
        return True  # Taichi has just dropped it, to keep the cache small.
    except OSError:
        return False
    parts = data[_ENTRY_HEAD_BYTES:-_DIGEST_BYTES]
    if not parts or data[:4] != b"TIC\0" or sum(struct.unpack_from("<QQ", data, 8)) != len(parts):
        return False
    return hashlib.sha256(parts).hexdigest().encode() == data[-_DIGEST_BYTES:]


def _read_index(folder: Path) -> dict[str, bytes] | None:
    """Each record by its entry's name, or None if the index is damaged."""
    try:
        data = (folder / _INDEX).read_bytes()
    except FileNotFoundError:
        return {}
    if len(data) < _INDEX_HEAD.size:
        return None
    length, *version, _, count = _INDEX_HEAD.unpack_from(data)
    if length != len(data):
        return None
    if version != _VERSION:
        return {}  # Taichi replaces that of another version by itself.
    if length != _INDEX_HEAD.size + count * _RECORD.size:
        return None
    records = {}
    for start in range(_INDEX_HEAD.size, length, _RECORD.size):
        key_length, key, same_length, same_key, *_ = _RECORD.unpack_from(data, start)
        if not (key.isalnum() and key == same_key and key_length == same_length == len(key)):
            return None
        records[f"{key.decode()}.tic"] = data[start : start + _RECORD.size]
    return records


def _inspect(folder: Path) -> tuple[set[str], dict[str, bytes] | None]:
    """The names of the entries that are damaged or missing, and the index."""
    records, files = _read_index(folder), _statuses(folder)
    checked = files[_STAMP].st_mtime if _STAMP in files else 0.0
    changed = [name for name, status in files.items() if max(status.st_mtime, status.st_ctime) >= checked]
    damaged = {name for name in changed if name.endswith(".tic") and not _is_whole(folder / name)}
    return damaged | (set(records or ()) - set(files)), records


def _drop_damage(folder: Path) -> None:
    damaged, records = _inspect(folder)
    if records is None:  # Entries are found only through the index.
        damaged, records = {_INDEX, *(entry.name for entry in folder.glob("*.tic"))}, {}
    if not damaged:
        return
    for name in damaged:
        (folder / name).unlink(missing_ok=True)
    if damaged & set(records):
        kept = [record for name, record in records.items() if name not in damaged]
        length, size = _INDEX_HEAD.size + len(kept) * _RECORD.size, sum(_RECORD.unpack(each)[4] for each in kept)
        (folder / _INDEX).write_bytes(_INDEX_HEAD.pack(length, *_VERSION, size, len(kept)) + b"".join(kept))
    _LOG.warning("Repaired the kernel cache %s, which was damaged. Its lost kernels are compiled once more.", folder)
