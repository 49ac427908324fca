"""Keeps Ctrl-C from landing in the middle of a write or a frame."""

import _signal  # type: ignore[import-not-found]
import contextlib
import signal
import threading
import time
from collections.abc import Iterator


@contextlib.contextmanager
def interrupts_deferred(patience: float | None = None) -> Iterator[list[int]]:
    """Holds back SIGINT and SIGTERM until the block ends, or for `patience` seconds. Yields the list of those held."""
    arrived: list[int] = []
    if threading.current_thread() is not threading.main_thread():
        yield arrived  # Python runs signal handlers only in the main thread.
        return
    # This runs in every frame, and `signal` spends ten times as long as `_signal` on trying to make enums of handlers.
    handlers = {number: _signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    # None is a handler that was installed from C, which Python could not put back.
    handlers = {number: handler for number, handler in handlers.items() if handler not in (None, signal.SIG_IGN)}
    reminder: threading.Timer | None = None
    deadline = float("inf")

    def hold(received: int, _: object) -> None:
        nonlocal reminder, deadline
        arrived.append(received)
        if time.monotonic() >= deadline:
            deliver()
        elif patience is not None and len(arrived) == 1:
            deadline = time.monotonic() + 0.9 * patience
            reminder = threading.Timer(patience, signal.raise_signal, [received])
            reminder.start()

    def deliver() -> None:
        if reminder:
            reminder.cancel()
        for number, handler in handlers.items():
            _signal.signal(number, handler)
        if arrived:
            first = arrived[0]
            arrived.clear()
            signal.raise_signal(first)

    for number in handlers:
        _signal.signal(number, hold)
    try:
        yield arrived
    finally:
        deliver()


class _Terminated(BaseException):
    pass


@contextlib.contextmanager
def termination_unwinding() -> Iterator[None]:
    """A SIGTERM that nobody handles still ends the process, but only after the block has cleaned up as on Ctrl-C."""
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return

    def unwind(received: int, _: object) -> None:
        raise _Terminated

    signal.signal(signal.SIGTERM, unwind)
    try:
        yield
    except _Terminated:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.raise_signal(signal.SIGTERM)
        raise
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
