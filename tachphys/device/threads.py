"""The CPU's threads."""

import contextlib
import functools
import itertools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait


def available_threads() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def spread_over_cores(thread_ids: set[int]) -> None:
    """Pin each worker to a core. Linux tends to wake them all on one, and a short loop ends before it moves them."""
    for thread_id, core in zip(sorted(thread_ids), itertools.cycle(sorted(os.sched_getaffinity(0))), strict=False):
        with contextlib.suppress(OSError):  # it may have ended
            os.sched_setaffinity(thread_id, {core})


@functools.cache
def _thread(number: int, core: int | None, process: int) -> ThreadPoolExecutor:
    """Threads do not outlive a fork, so each process has its own."""
    pin = None if core is None else functools.partial(os.sched_setaffinity, 0, {core})
    return ThreadPoolExecutor(1, f"tachphys-{number}", pin)


def on_threads(count: int, work: Callable[[int], None]) -> None:
    """`work(k)` for each k below `count`, all at once. It returns or raises only when all have ended.

    None runs on the caller's thread, where a Ctrl-C could be raised inside a call from machine code and be lost.
    """
    cores = sorted(os.sched_getaffinity(0))
    pinned = count == len(cores)
    calls = [_thread(k, cores[k] if pinned else None, os.getpid()).submit(work, k) for k in range(count)]
    try:
        for call in calls:
            call.result()
    except BaseException:
        wait(calls)
        raise
