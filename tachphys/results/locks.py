"""Keeps two runs from writing in one folder. A lock goes with its process, so a killed run leaves none behind."""

import contextlib
import gc
import os
import sys
import time
import weakref
from pathlib import Path

LOCK_FILE = ".tachphys-lock"
"""Only on Windows, which cannot lock a folder."""
_LOCKS_FOLDERS = sys.platform != "win32"
_TRIES, _PAUSE_SECONDS = 5, 0.05
"""Another process may hold a lock for a moment, only to see whether it is free."""


class FolderInUseError(Exception):
    pass


class FolderLock:
    """Held until it is released or collected. Raises FolderInUseError if another is, even in this process."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.release: weakref.finalize[..., FolderLock]
        for attempt in range(_TRIES):
            with contextlib.suppress(FolderInUseError):
                if _LOCKS_FOLDERS:
                    self.release = weakref.finalize(self, _unlock_folder, _lock_folder(folder), os.getpid())
                else:
                    self.release = weakref.finalize(self, _unlock_file, _lock_file(folder), folder)
                _locks.add(self)
                return
            if attempt == 0:
                gc.collect()  # A simulation that was dropped without being closed writes no more.
            time.sleep(_PAUSE_SECONDS)
        raise FolderInUseError


_locks: weakref.WeakSet[FolderLock] = weakref.WeakSet()


def is_locked_here(folder: Path) -> bool:
    """Whether this process holds its lock."""
    return any(lock.release.alive and lock.folder.resolve() == folder.resolve() for lock in list(_locks))


def _lock_folder(folder: Path) -> int:
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        raise FolderInUseError from None
    except OSError:
        pass  # Some network file systems have no locks.
    return descriptor


def _unlock_folder(descriptor: int, owner: int) -> None:
    import fcntl

    # A forked child shares the lock. It must neither keep it once the run has ended, nor drop it before.
    if os.getpid() == owner:
        with contextlib.suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_UN)
    os.close(descriptor)


def _lock_file(folder: Path) -> int | None:
    """Windows deletes no file that is open, so one that cannot be deleted belongs to a live process."""
    try:
        (folder / LOCK_FILE).unlink(missing_ok=True)
    except PermissionError:
        raise FolderInUseError from None
    try:
        return os.open(folder / LOCK_FILE, os.O_CREAT | os.O_EXCL | os.O_WRONLY)
    except FileExistsError:
        raise FolderInUseError from None
    except PermissionError:
        return None  # Nothing can be written here, so nothing can be spoilt.


def _unlock_file(descriptor: int | None, folder: Path) -> None:
    if descriptor is not None:
        os.close(descriptor)
        with contextlib.suppress(OSError):
            (folder / LOCK_FILE).unlink()
