"""Tells whoever listens that kernels are being compiled, and how far that has got."""

import contextlib
import itertools
import logging
import sys
from collections.abc import Callable, Iterator

_LOG = logging.getLogger("tachphys.compiling")
_listeners: list[Callable[[int, int], None]] = []


@contextlib.contextmanager
def listening(listener: Callable[[int, int], None]) -> Iterator[None]:
    """Within this block, `listener(done, total)` is called in place of the line on a terminal."""
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)


def _on_terminal(done: int, total: int) -> None:
    if sys.stderr and sys.stderr.isatty():
        line = f"tachphys: compiling kernels, {done} of {total}" if done < total else ""
        print(f"\r\x1b[K{line}", end="", file=sys.stderr, flush=True)


@contextlib.contextmanager
def compiling(total: int) -> Iterator[Callable[[], None]]:
    """Yields what to call after each of `total` kernels."""
    tell, done = _listeners[-1] if _listeners else _on_terminal, itertools.count(1)
    _LOG.info("Compiling %d kernels.", total)
    tell(0, total)
    try:
        yield lambda: tell(next(done), total)
    finally:
        tell(total, total)
